"""The one way in which loops over time are compiled."""

import hashlib
import re
import sys
from collections.abc import Callable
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
_CACHE = Path(numba.config.CACHE_DIR or _PACKAGE / "__pycache__" / "compiled")  # NUMBA_CACHE_DIR
_IMPORT = re.compile(rb"^from detectors\.([\w.]+) import", re.MULTILINE)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile at the first call, and keep the machine code on disk if there is a place for it."""
    options = {"nogil": True, "error_model": "numpy"}
    # numba notices a change in the function's own file only, so each version of its imports gets a folder.
    numba.config.CACHE_DIR = str(_CACHE / _fingerprint(Path(function.__code__.co_filename)))
    try:
        return cast(Function, numba.njit(function, cache=True, **options))
    except RuntimeError:  # nothing can be written, as on a read-only root
        return cast(Function, numba.njit(function, **options))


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
def _fingerprint(path: Path) -> str:
    """A digest of a module and of all that it imports from this package."""
    source = path.read_bytes()
    imported = (_PACKAGE / f"{name.decode().replace('.', '/')}.py" for name in _IMPORT.findall(source))
    digests = "".join(_fingerprint(module) for module in imported if module.exists())
    return hashlib.sha256(source + digests.encode()).hexdigest()[:16]
