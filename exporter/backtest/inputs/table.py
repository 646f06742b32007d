"""Finds the table in a CSV file: its separator, its header and its rows."""

import csv
import re
import warnings
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from exporter.backtest.inputs.text import HEAD_LINES, LONGEST_LINE, SEPARATORS, TextFile, folded
from exporter.backtest.inputs.times import looks_like_time
from exporter.errors import InputError

_EMPTY_CELLS_ALLOWED = 25_000_000  # a spreadsheet may write all of its million rows
_COMMENTS = ("# ", "```", "#group", "#datatype", "#default")  # the last three are InfluxDB's
_NO_FIGURE = ["", "-", "--", "–", "—", "?", "n/a", "na", "nan", "null", "none", "undefined", "no data", "<na>", "nat"]
_NO_FIGURE += ["#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
_EMPTY = sorted({spell(word) for word in _NO_FIGURE for spell in (str.lower, str.upper, str.capitalize)} | {"NaN"})


class _Row(NamedTuple):
    last_line: int
    cells: list[str]
    dated: bool


@dataclass(frozen=True)
class Table:
    names: list[str]  # of the columns; empty where there is none
    separator: str
    file: TextFile
    first_line: int  # of the body
    width: int

    def cells(self, as_text: bool) -> pd.DataFrame:
        """Columns by position and rows by line number, without empty rows, comments and repeats of the header."""
        try:
            with self.file.open() as text, warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                for _ in range(self.first_line - 1):
                    text.readline()
                cells = pd.read_csv(
                    text,
                    sep=self.separator,
                    names=range(self.width + 1),  # pandas reads in pieces, and would cut a piece's first row to size
                    dtype=object if as_text else None,
                    keep_default_na=False,
                    na_values=_EMPTY,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                )
        except pd.errors.ParserError as error:
            place = re.search(r"line (\d+)|row (\d+)", str(error))
            line = f"line {self.first_line + int(place[1] or int(place[2]) + 1) - 1}" if place else "a line"
            fault = "a quote that is never closed" if "EOF" in str(error) else "more cells than the header"
            raise InputError(f"{line} has {fault}") from None
        cells.index += self.first_line
        wanted = ~cells.isna().to_numpy().all(axis=1)
        if not pd.api.types.is_numeric_dtype(cells[0]):
            wanted &= ~cells[0].astype(str).str.startswith(_COMMENTS).to_numpy(bool)
        for column in [column for column, name in enumerate(self.names) if name][:1]:
            wanted &= (cells[column] != self.names[column]).to_numpy(bool)
        cells = cells if wanted.all() else cells.iloc[np.flatnonzero(wanted)]
        if (surplus := cells.iloc[:, len(self.names) :].notna().any(axis=1)).any():
            raise InputError(f"line {surplus.idxmax()} has more cells than the header; put numbers like 1,5 in quotes")
        return cells.iloc[:, : len(self.names)]

    def named(self, flag: str, name: str) -> int:
        if folded(name) not in (names := list(map(folded, self.names))):
            raise InputError(f"{flag}: no column is named {name!r}; there are {self.names[:20]}")
        return names.index(folded(name))

    def find(self, words: Container[str]) -> list[int]:
        """The columns that are named by one of the words."""
        return [column for column, name in enumerate(self.names) if word_of(name) in words]


def word_of(name: str) -> str:
    """`Start time (UTC)` is `starttime`."""
    return re.sub(r"[(\[].*|[\W_]", "", folded(name))


def find_table(file: TextFile, header_words: Container[str]) -> Table:
    """`header_words` are column names that tell the header from titles."""
    if file.longest_line > LONGEST_LINE:
        raise InputError("a line is longer than 16 MiB; split the file by columns")
    lines = [line[0] for line in islice(re.finditer(r".*\n|.+", file.head), HEAD_LINES)]
    if not file.head.strip():
        raise InputError("the file is empty")

    def is_named(row: _Row) -> bool:
        return not row.dated and any(word_of(cell) in header_words for cell in row.cells)

    def fit(rows: list[_Row]) -> tuple[int, int]:
        dated = sum(row.dated and len(row.cells) > 1 for row in rows)
        return dated, len(next(filter(is_named, rows), _Row(0, [], False)).cells)

    samples = {separator: _rows(lines, separator) for separator in SEPARATORS}
    separator = max(samples, key=lambda separator: fit(samples[separator]))
    rows = samples[separator]
    dated = [row for row in rows if row.dated]
    above = rows[: rows.index(dated[len(dated) // 2])] if dated else list(filter(is_named, rows))
    if not (above or dated):
        raise InputError("no column of times was found; expected CSV with a time column, or a query_range reply")
    header = max(
        (row for row in above if is_named(row) or (not row.dated and len(row.cells) > 1)),
        key=lambda row: (is_named(row), sum(bool(re.search(r"[^\W\d]", cell)) for cell in row.cells), row.last_line),
        default=None,
    )
    # Exports that were joined have the header more than once.
    skipped = next(row for row in rows if row.cells == header.cells).last_line if header else dated[0].last_line - 1
    names = header.cells if header else [""] * len(dated[0].cells)
    width = max(len(row.cells) for row in rows)
    if file.lines * width > max(_EMPTY_CELLS_ALLOWED, 20 * file.filled):
        raise InputError(f"{file.lines:,} lines of {width:,} cells, nearly all of them empty; remove the empty ones")
    return Table(names, separator, file, skipped + 1, width)


def _rows(lines: list[str], separator: str) -> list[_Row]:
    rows, reader = [], csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # under the wrong separator, a wide line is one enormous cell
        for cells in reader:
            if not "".join(cells[:1]).lower().startswith(("sep=", *_COMMENTS[2:])):
                rows.append(_Row(reader.line_num, [cell.strip() for cell in cells], any(map(looks_like_time, cells))))
    return rows
