"""Noticing that a file has changed, however it was replaced."""

import stat
from pathlib import Path

from exporter.config.load import MAX_BYTES


class FileWatch:
    """Compares contents, because a ConfigMap changes by swapping a symbolic link further up the path."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._accepted = self._latest = self._content()

    @property
    def pause(self) -> float:
        """Seconds until the next look. A change is seen and confirmed within four."""
        return 3 if self._latest == self._accepted or not self._latest else 0.9

    def accept(self) -> None:
        """Call just before reading the file, so that this content is not reported again."""
        self._accepted = self._latest = self._content()

    def changed(self) -> bool:
        """True once new content has stood for two calls in a row: an editor may be half-way through writing it."""
        previous, self._latest = self._latest, self._content()
        return bool(self._latest) and self._latest == previous != self._accepted

    def _content(self) -> bytes:
        try:
            # A pipe can be read only once, and that is for the loader.
            status = self._path.stat()
            if stat.S_ISREG(status.st_mode):
                with self._path.open("rb", buffering=0) as file:
                    return file.read(min(status.st_size, MAX_BYTES) + 1)
        except OSError:
            pass
        return b""
