"""Users' text and figures as CSV cells."""

import csv
import io
import re

import msgspec

from detectors.contract import Floats

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def text_cell(text: str) -> bytes:
    """Quoted as needed, and after an apostrophe if a spreadsheet would run it as a formula."""
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    line = io.StringIO()
    csv.writer(line).writerow([text, ""])
    return line.getvalue().removesuffix(",\r\n").encode()


def number_cells(rows: Floats) -> list[bytes]:
    """Each row's figures in full precision, with commas between them. NaN is an empty cell."""
    return msgspec.json.encode(rows.tolist())[2:-2].replace(b"null", b"").split(b"],[") if len(rows) else []
