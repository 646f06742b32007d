"""Opening a user's file."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from exporter.errors import InputError

MOST_CHARACTERS = 1 << 30
_EXTENSIONS = re.compile(r"(?<=.)(\.(csv|tsv|txt|json))?(\.gz)?$", re.IGNORECASE)


def read_text(path: Path, encoding: str) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            too_long = path.stat().st_size > MOST_CHARACTERS
            text = "" if too_long else file.read(MOST_CHARACTERS + 1)
    except UnicodeError:
        raise InputError(f"not {encoding} text; save it as CSV, or give --encoding, such as utf-16 or cp1252") from None
    except LookupError:
        raise InputError(f"--encoding: {encoding!r} is not a text encoding") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if too_long or len(text) > MOST_CHARACTERS:
        raise InputError("more than 1 GiB of text; split it by columns, or read from Prometheus")
    return text.removeprefix("\ufeff")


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
