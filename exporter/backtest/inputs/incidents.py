"""A list of known incidents."""

from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from exporter.backtest.inputs.table import find_table
from exporter.backtest.inputs.text import TextFile, folded, name_of
from exporter.backtest.inputs.times import looks_like_time, parse_times
from exporter.backtest.request import Dialect
from exporter.errors import InputError

_SUFFIXES = ("", "time", "date", "at", "timestamp", "utc")
_STARTS = {word + suffix for word in ("start", "started", "begin", "from", "opened") for suffix in _SUFFIXES}
_ENDS = {word + suffix for word in ("end", "ended", "to", "until", "stop", "resolved") for suffix in _SUFFIXES}


@dataclass(frozen=True)
class Incident:
    start: float
    end: float
    source: str  # the folded name of a file or signal; empty for any
    series: str  # folded; empty for any


def read_incidents(path: Path, dialect: Dialect) -> list[Incident]:
    table = find_table(TextFile(path, dialect.encoding), _STARTS | _ENDS)
    cells = table.cells(as_text=True).fillna("").map(str.strip)
    for column in table.find(["verdict"]):  # as `verdict list` writes them
        cells = cells[cells[column].map(folded) != "normal"]
    if cells.empty:
        raise InputError("there are no incidents below the header")
    starts, ends = table.find(_STARTS), table.find(_ENDS)
    if not any(table.names):
        dated = [column for column, cell in enumerate(cells.iloc[0]) if looks_like_time(cell)]
        starts, ends = dated[:1], dated[1:]
    if len(starts) != 1 or len(ends) != 1:
        raise InputError(f"expected one column named start and one named end, but there are {table.names[:20]}")
    # Read as one column, in the order of the file, so that a date in either settles how both are written.
    written = cells[starts + ends].to_numpy().ravel()
    written[1::2] = np.where(written[1::2] == "", written[::2], written[1::2])
    distinct = pd.Series(pd.unique(written))
    times = dict(zip(distinct, parse_times(distinct, dialect).tolist(), strict=True))

    def texts(*words: str) -> list[str]:
        columns = table.find(words)
        return [folded(cell) for cell in cells[columns[0]]] if columns else [""] * len(cells)

    incidents = []
    rows = zip(cells.index, written[::2], written[1::2], texts("file", "signal"), texts("series"), strict=True)
    for line, start, end, source, series in rows:
        for text in (start, end):
            if np.isnan(times[text]):
                raise InputError(f"line {line}: {text[:50]!r} is not a time; write it like 2027-03-04 15:00:00")
        if times[end] < times[start]:
            raise InputError(f"line {line}: the incident ends before it starts")
        source = name_of(PureWindowsPath(source).name) if table.find(["file"]) else source
        incidents.append(Incident(times[start], times[end], source, series))
    return list(dict.fromkeys(incidents))
