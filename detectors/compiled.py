"""The one way in which loops over time are compiled."""

import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np

type Record = Any  # one row of a structured array, whose fields compiled code reads as attributes

# numba looks for BLAS, which no kernel here calls, and loading that would take 30 MB.
if (_BLAS := "scipy.linalg.cython_blas") not in sys.modules:
    sys.modules[_BLAS] = cast(Any, None)
    import_module("numba.np.arraymath")
    del sys.modules[_BLAS]

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from detectors\.([\w.]+) import", re.MULTILINE)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile at the first call, and keep the machine code on disk if there is a place for it."""
    chosen = numba.config.CACHE_DIR
    root = _cache_root(chosen)
    # numba notices a change in the function's own file only, so each version of its imports gets a folder.
    numba.config.CACHE_DIR = str(root / _fingerprint(Path(function.__code__.co_filename))) if root else chosen
    try:
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy", cache=root is not None))
    finally:
        numba.config.CACHE_DIR = chosen


def inlined[Function: Callable[..., Any]](function: Function, fastmath: set[str] | bool = False) -> Function:
    """For a part of a compiled function. Python cannot call it, which halves the time that it takes to compile."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "no_rewrites": True, "forceinline": True}
    return cast(Function, numba.njit(function, error_model="numpy", fastmath=fastmath, **options))


def summing[Function: Callable[..., Any]](function: Function) -> Function:
    """As `inlined`, and free to add in any order, which lets the processor add several numbers at once."""
    return inlined(function, fastmath={"reassoc", "contract", "nsz"})


def codes(count: int) -> tuple[int, ...]:
    """Constants that count from 0. For each Python int that a function is called with, numba would compile it anew."""
    return cast(tuple[int, ...], tuple(np.arange(count, dtype=np.int64)))


@cache
def _cache_root(chosen: str) -> Path | None:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111 (never raises)
    for root in [Path(chosen)] if chosen else [_PACKAGE / "__pycache__" / "compiled", user_cache / "anomaly-exporter"]:
        with suppress(OSError):
            if root.is_absolute() or chosen:
                root.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=root).close()
                return root
    return None


@cache
def _fingerprint(path: Path) -> str:
    """A digest of a module and of all that it imports from this package."""
    source = path.read_bytes()
    imported = (_PACKAGE / f"{name.decode().replace('.', '/')}.py" for name in _IMPORT.findall(source))
    digests = "".join(_fingerprint(module) for module in imported if module.exists())
    return hashlib.sha256(source + digests.encode()).hexdigest()[:16]
