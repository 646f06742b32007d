"""Noticing that the configuration has changed, however it was replaced."""

import stat
import time
from contextlib import suppress
from pathlib import Path

from exporter.config.load import MAX_BYTES
from exporter.config.source import config_files
from exporter.errors import InputError

# Seconds between looks. A change is seen and confirmed within four.
_PAUSE, _PAUSE_TO_CONFIRM = 3, 0.9


class FileWatch:
    """Compares contents, because a ConfigMap changes by swapping a symbolic link further up the path."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._accepted = self._latest = self._content()
        self.due_at = time.monotonic() + _PAUSE

    def accept(self) -> None:
        """Call just before reading the file, so that this content is not reported again."""
        self._accepted = self._latest = self._content()

    def changed(self) -> bool:
        """True once new content has stood for two looks in a row: an editor may be half-way through writing it."""
        if time.monotonic() < self.due_at:
            return False
        previous, self._latest = self._latest, self._content()
        is_new = self._latest != self._accepted and any(self._latest.values())
        self.due_at = time.monotonic() + (_PAUSE_TO_CONFIRM if is_new else _PAUSE)
        return is_new and self._latest == previous

    def _content(self) -> dict[Path, bytes]:
        try:
            return {path: _read(path) for path in config_files(self._path)}
        except InputError:
            return {}


def _read(path: Path) -> bytes:
    with suppress(OSError):
        # A pipe can be read only once, and that is for the loader.
        status = path.stat()
        if stat.S_ISREG(status.st_mode):
            with path.open("rb", buffering=0) as file:
                return file.read(min(status.st_size, MAX_BYTES) + 1)
    return b""
