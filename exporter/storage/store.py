"""A folder of state files, with one writer."""

import fcntl
import hashlib
import itertools
import logging
import os
import re
import tempfile
import time
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from detectors.contract import Arrays
from exporter.errors import RunError
from exporter.storage import archive

log = logging.getLogger(__name__)

KEEP_UNUSED_SECONDS = 14 * 86400
_STATE_FILES = f"*-{'[0-9a-f]' * 24}.state"


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unmoved: set[Path] = set()  # to be set aside, so not to be overwritten
        with ExitStack() as opened:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                lock = opened.enter_context((folder / "anomaly-exporter.lock").open("ab"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for unfinished in folder.glob(f"{_STATE_FILES}.*.tmp"):
                    unfinished.unlink()
            except BlockingIOError:
                raise RunError(f"another process keeps its state in {folder}; give each its own folder") from None
            except FileExistsError:
                raise RunError(f"cannot keep state in {folder}: it is not a folder") from None
            except OSError as error:
                raise RunError(f"cannot keep state in {folder}: {error.strerror}") from None
            self._lock = opened.pop_all()

    def save(self, name: str, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Replaces the file whole, or raises OSError and leaves it as it was."""
        path = self._path(name)
        if path in self._unmoved:
            self._move_aside(path)
        descriptor, temporary = tempfile.mkstemp(dir=self._folder, prefix=f"{path.name}.", suffix=".tmp")
        try:
            with os.fdopen(descriptor, "wb") as file:
                archive.write(file, arrays)
                file.flush()
                os.fsync(file)
            Path(temporary).replace(path)
        finally:
            Path(temporary).unlink(missing_ok=True)
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def load(self, name: str) -> Arrays | None:
        """None if nothing was saved, or if the file is unusable, which sets it aside."""
        path = self._path(name)
        if path in self._unmoved:
            return None
        try:
            with path.open("rb") as file:
                return archive.read(file)
        except FileNotFoundError:
            pass
        except OSError as error:
            self.set_aside(name, f"it cannot be read: {error.strerror}")
        except ValueError as error:
            self.set_aside(name, str(error))
        return None

    def set_aside(self, name: str, reason: str) -> None:
        """Keeps the file under a name that is never read, written or pruned."""
        path = self._path(name)
        self._unmoved.add(path)
        try:
            fate = f"it is kept as {self._move_aside(path)}"
        except OSError as error:
            fate = f"{path} cannot be renamed: {error.strerror}"
        log.warning("the saved state of %s is not used, because %s; %s", name, reason, fate)

    def remove(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def prune(self, keep: Collection[str]) -> None:
        """Removes the files of other names that have long gone unwritten."""
        for path in set(self._folder.glob(_STATE_FILES)) - set(map(self._path, keep)) - self._unmoved:
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > KEEP_UNUSED_SECONDS:
                    path.unlink()
                    log.info("removed %s, which is no longer in use", path)

    def close(self) -> None:
        self._lock.close()

    def _path(self, name: str) -> Path:
        readable = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:64].strip("-")
        digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:24]
        return self._folder / f"{readable or 'state'}-{digest}.state"

    def _move_aside(self, path: Path) -> Path:
        names = (path.with_name(f"{path.name}.set-aside-{number}") for number in itertools.count(1))
        target = next(name for name in names if not os.path.lexists(name))
        with suppress(FileNotFoundError):
            path.rename(target)
        self._unmoved.discard(path)
        return target
