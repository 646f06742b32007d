"""Opening a user's file."""

import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from exporter.errors import InputError

MOST_CHARACTERS, LONGEST_LINE = 1 << 30, 1 << 24
HEAD_LINES = 100
SEPARATORS = ";\t|,"
_CHUNK = 1 << 20
_EXTENSIONS = re.compile(r"(?<=.)(\.(csv|tsv|txt|json))?(\.gz)?$", re.IGNORECASE)


class TextFile:
    """It is read through once to check and measure it, and then as often as needed. Its text is never held whole."""

    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self._encoding = path, encoding
        self._piped: bytes | None = None
        self.head = ""  # its start
        self.lines = self.longest_line = self.filled = 0  # the last two in characters; separators fill nothing
        try:
            if path.is_fifo():  # it can be read only once
                with path.open("rb") as pipe:
                    self._piped = pipe.read(MOST_CHARACTERS + 1)
            _check_length(path.stat().st_size)
            self._measure()
        except UnicodeError:
            raise InputError(
                f"not {encoding} text; save it as CSV, or give --encoding, such as utf-16 or cp1252"
            ) from None
        except LookupError:
            raise InputError(f"--encoding: {encoding!r} is not a text encoding") from None
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with self._path.open("rb") if self._piped is None else io.BytesIO(self._piped) as raw:
            data: Any = gzip.open(raw) if self._path.suffix.lower() == ".gz" else raw  # noqa: SIM115 (closed below)
            with io.TextIOWrapper(data, self._encoding) as text:
                yield text

    def chunks(self) -> Iterator[str]:
        with self.open() as text:
            yield text.read(_CHUNK).removeprefix("\ufeff")
            yield from iter(partial(text.read, _CHUNK), "")

    def _measure(self) -> None:
        characters = line = 0
        for chunk in self.chunks():
            _check_length(characters := characters + len(chunk))
            if self.lines < HEAD_LINES and len(self.head) < 2 * LONGEST_LINE:
                self.head += chunk
            breaks = chunk.count("\n")
            self.lines, self.filled = self.lines + breaks, self.filled + len(chunk) - breaks
            self.filled -= sum(chunk.count(separator) for separator in SEPARATORS if separator in chunk)
            # A line within one chunk is short enough.
            self.longest_line = max(self.longest_line, line + (chunk.find("\n") if breaks else len(chunk)))
            line = len(chunk) - chunk.rfind("\n") - 1 + line * (not breaks)


def _check_length(characters: int) -> None:
    if characters > MOST_CHARACTERS:
        raise InputError("more than 1 GiB of text; split it by columns, or read from Prometheus")


def name_of(file_name: str) -> str:
    return _EXTENSIONS.sub("", file_name, count=1)


def folded(name: str) -> str:
    """The form in which names are compared."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


@contextmanager
def blaming(culprit: object) -> Iterator[None]:
    """Puts a file's or a flag's name before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{culprit}: {error}") from None
