"""Users' text and figures as CSV cells."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from numpy.typing import NDArray

_FORMULA = re.compile(r"(?![+-]?[0-9]+(\.[0-9]+)?\Z)(\s*[=+\-@]|[\t\r])")
# Spreadsheets in some countries split at semicolons, which would start a new cell.
_SPECIAL = re.compile(r'[",;\t\r\n]')


def text_cell(text: str) -> bytes:
    """Quoted as needed, and after an apostrophe if a spreadsheet would run it as a formula."""
    if _FORMULA.match(text):
        text = f"'{text}"
    if _SPECIAL.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode()


def number_cells(columns: Sequence[NDArray[Any]]) -> list[bytes]:
    """Each row's figures in full precision, with commas between them. NaN is an empty cell."""
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    return msgspec.json.encode(rows)[2:-2].replace(b"null", b"").split(b"],[") if rows else []
