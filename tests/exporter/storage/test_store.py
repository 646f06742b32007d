import errno
import os
import random
import resource
import shutil
import subprocess
import sys
import time
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays_of
from numpy.lib.format import write_array

from detectors.table import Table
from exporter.errors import RunError
from exporter.storage import Store, archive

RECORD = np.dtype([("seen", "?"), ("level", "f8"), ("profile", "f4", (2, 3)), ("inner", [("n", "i2")])], align=True)
NAME = "signal/api cpu"


def sample():
    records = np.zeros(3, RECORD)
    records["level"] = [np.nan, 5e11, -0.0]
    records["profile"] = np.arange(6).reshape(2, 3)
    return {
        "auto/state": records,
        "position": np.array(1_800_000_000),
        "keys é": np.frombuffer(b'{"a":"b"}', np.uint8),
        "none": np.zeros((0, 4), np.float32),
    }


def assert_same(loaded, saved):
    assert list(loaded) == list(saved)
    for name, array in saved.items():
        found = loaded[name]
        assert (found.dtype, found.shape, found.tobytes()) == (array.dtype, array.shape, array.tobytes())
        assert found.flags.writeable and found.flags.c_contiguous and found.flags.aligned


def files(folder):
    return sorted(path for path in folder.iterdir() if path.suffix != ".lock")


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path)) as store:
        yield store


def test_round_trip(store):
    assert store.load(NAME) is None
    grid = np.arange(24.0).reshape(4, 6)
    for arrays in (sample(), {}, {"transposed": grid.T, "strided": grid[::2, 1:], "": np.zeros(0, RECORD)}):
        store.save(NAME, arrays)
        assert_same(store.load(NAME), arrays)


def test_format_1_stays_readable(store, tmp_path):
    shutil.copytree(Path(__file__).with_name("format-1"), tmp_path, dirs_exist_ok=True)
    assert_same(store.load(NAME), sample())


def test_objects_are_never_pickled_or_unpickled(store, tmp_path, monkeypatch, caplog):
    with pytest.raises(ValueError, match="pickle"):
        store.save(NAME, {"keys": np.array([object()])})
    assert not files(tmp_path)
    with monkeypatch.context() as careless:
        careless.setattr(archive.npy, "write_array", lambda file, array, **_: write_array(file, array))
        store.save(NAME, {"keys": np.array([None])})
    assert store.load(NAME) is None
    assert "Python objects" in caplog.text


def test_any_name_gets_its_own_plain_file(store, tmp_path):
    names = ["a", "A", "a/b", "a-b", "a b", "../a", "", ".", "é", "e\u0301", "\0", "\udc80", "x" * 999, "x" * 1000]
    for number, name in enumerate(names):
        store.save(name, {"number": np.array(number)})
    assert [store.load(name)["number"] for name in names] == list(range(len(names)))
    assert len({path.name.lower() for path in files(tmp_path) if path.name.isascii()}) == len(names)


def test_one_writer(store, tmp_path):
    with pytest.raises(RunError, match="another process keeps its state in"):
        Store(tmp_path)
    store.close()
    Store(tmp_path).close()


def test_an_unusable_folder(tmp_path):
    (tmp_path / "file").touch()
    for folder in (tmp_path / "file", tmp_path / "file" / "below"):
        with pytest.raises(RunError, match=r"cannot keep state in .*([Nn]ot a (folder|directory))"):
            Store(folder)


def test_damaged_and_newer_files_are_kept(store, tmp_path, caplog, monkeypatch):
    store.save(NAME, sample())
    (path,) = files(tmp_path)
    path.write_bytes(damaged := path.read_bytes()[:-1])
    assert store.load(NAME) is None and store.load(NAME) is None
    with monkeypatch.context() as later_release:
        later_release.setattr(archive, "VERSION", 3)
        store.save(NAME, sample())
    newer = path.read_bytes()
    assert store.load(NAME) is None
    store.save(NAME, {})
    assert [aside.read_bytes() for aside in files(tmp_path)[1:]] == [damaged, newer]
    first, second = caplog.messages
    assert "checksum" in first and "format 3" in second and f"{path}.set-aside-2" in second


def test_a_file_that_cannot_be_set_aside_is_not_overwritten(store, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store.save(NAME, sample())
    content = files(tmp_path)[0].read_bytes()
    with monkeypatch.context() as full_disk:
        full_disk.setattr(Path, "rename", refuse)
        store.set_aside(NAME, "it does not fit")
        assert store.load(NAME) is None
        with pytest.raises(OSError):
            store.save(NAME, {})
    store.save(NAME, {})
    assert files(tmp_path)[1].read_bytes() == content


def test_prune_removes_only_our_old_unused_files(store, tmp_path):
    for name in ("kept", "old", "aside"):
        store.save(name, {})
    store.set_aside("aside", "a test")
    for foreign in ("notes.state", "x.tmp"):
        (tmp_path / foreign).touch()
    for path in tmp_path.iterdir():
        os.utime(path, (time.time() - 15 * 86400,) * 2)
    store.save("recent", {})
    before = set(tmp_path.iterdir())
    store.prune(["kept"])
    store.close()
    Store(tmp_path).close()
    assert [path.name[:4] for path in before - set(tmp_path.iterdir())] == ["old-"]


def test_a_full_disk_leaves_the_old_file(store, tmp_path):
    store.save(NAME, sample())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            store.save(NAME, {"large": np.zeros(1 << 20)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(files(tmp_path)) == 1
    assert_same(store.load(NAME), sample())


def test_no_second_copy_in_memory(store):
    # Not one-dimensional, as tracemalloc would count the untouched room behind a table's rows.
    records = np.ones((2, 10_000), [("profile", "f4", 1250)])
    tracemalloc.start()
    store.save(NAME, {"records": records})
    _, saving = tracemalloc.get_traced_memory()
    store.load(NAME)
    _, loading = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert saving < 0.4 * records.nbytes and loading < 1.1 * records.nbytes


def test_a_loaded_table_grows_in_place(store):
    store.save(NAME, sample())
    loaded, table = store.load(NAME), Table({"auto/state": RECORD})
    table.adopt(loaded)
    table.grow(6)
    rows = table.state()["auto/state"]
    assert rows.ctypes.data == loaded["auto/state"].ctypes.data
    assert rows.tobytes() == sample()["auto/state"].tobytes() + bytes(3 * RECORD.itemsize)


def test_kill_9_never_leaves_an_unreadable_state(tmp_path):
    # In a process of its own, because forking one with threads is unsafe.
    result = subprocess.run([sys.executable, Path(__file__).with_name("kill_savers.py"), tmp_path], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    assert int(result.stdout) >= 10, "too few kills fell in the middle of a save"


def test_every_truncation_and_every_flipped_byte_is_noticed(store, tmp_path):
    store.save(NAME, sample())
    (path,) = files(tmp_path)
    good, rng = path.read_bytes(), random.Random(0)
    for at in range(len(good)):
        for bad in (good[:at], good[:at] + bytes([good[at] ^ rng.randrange(1, 256)]) + good[at + 1 :]):
            path.write_bytes(bad)
            assert store.load(NAME) is None
            files(tmp_path)[0].unlink()


@settings(max_examples=60)
@given(
    arrays=st.dictionaries(
        st.text("ab/é ", max_size=4),
        arrays_of.arrays(
            arrays_of.scalar_dtypes() | st.just(RECORD), arrays_of.array_shapes(min_dims=0, min_side=0, max_side=3)
        ),
        max_size=3,
    ),
    start=st.floats(0, 1),
    removed=st.integers(0, 40),
    inserted=st.binary(max_size=40),
)
def test_a_file_reads_as_saved_or_not_at_all(tmp_path_factory, arrays, start, removed, inserted):
    folder = tmp_path_factory.mktemp("state")
    with closing(Store(folder)) as store:
        store.save(NAME, arrays)
        assert_same(store.load(NAME), arrays)
        (path,) = files(folder)
        good = path.read_bytes()
        at = int(start * len(good))
        path.write_bytes(spliced := good[:at] + inserted + good[at + removed :])
        assert (store.load(NAME) is None) == (spliced != good)
