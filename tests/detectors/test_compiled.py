"""Compiles in a copy of the package, in processes of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import detectors

CALLER = (
    "from detectors.compiled import compiled\nfrom detectors.part import part\n@compiled\ndef whole(): return part()"
)
PART = "from detectors.compiled import inlined\n@inlined\ndef part(): return {}"


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "detectors"
    package.mkdir()
    shutil.copy(Path(detectors.__file__).with_name("compiled.py"), package)
    for name, source in {"__init__": "", "caller": CALLER, "part": PART.format(1)}.items():
        (package / f"{name}.py").write_text(source)
    return package


def call(package, **variables):
    """The result, and how often it came from the cache."""
    code = "from detectors.caller import whole; print(whole(), len(whole.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONPATH": str(package.parent)} | variables
    return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=package.parent, env=environment).split()


def test_the_cache_is_used_until_an_import_changes(package):
    assert call(package) == [b"1", b"0"]
    assert call(package) == [b"1", b"1"]
    (package / "part.py").write_text(PART.format(2))
    assert call(package) == [b"2", b"0"]


def test_works_with_nowhere_to_write(package):
    (package / "__pycache__").touch()  # a file in the way stops root too
    assert call(package, XDG_CACHE_HOME=str(package / "__pycache__")) == [b"1", b"0"]
