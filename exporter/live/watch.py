"""Noticing that a file has changed, however it was replaced."""

from pathlib import Path

from exporter.config.load import MAX_BYTES


class FileWatch:
    """Compares contents, because a ConfigMap changes by swapping a symbolic link further up the path."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._accepted = self._latest = self._content()

    def accept(self) -> None:
        """Call just before reading the file, so that this content is not reported again."""
        self._accepted = self._content()

    def changed(self) -> bool:
        """True once new content has stood for two calls in a row: an editor may be half-way through writing it."""
        previous, self._latest = self._latest, self._content()
        return bool(self._latest) and self._latest == previous != self._accepted

    def _content(self) -> bytes:
        try:
            # A pipe can be read only once, and that is for the loader.
            if self._path.is_file():
                with self._path.open("rb") as file:
                    return file.read(MAX_BYTES + 1)
        except OSError:
            pass
        return b""
