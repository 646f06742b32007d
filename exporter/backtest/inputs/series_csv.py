"""Which columns of a CSV file are its time, its labels and its series."""

import re
from collections.abc import Callable
from unicodedata import normalize

import numpy as np
import pandas as pd

from detectors.contract import Floats, Ints
from detectors.settings import DAY
from exporter.backtest.inputs.numbers import parse_numbers
from exporter.backtest.inputs.samples import Samples
from exporter.backtest.inputs.table import Table, find_table, word_of
from exporter.backtest.inputs.text import TextFile
from exporter.backtest.inputs.times import is_written_time, looks_like_time, parse_times
from exporter.backtest.request import Dialect
from exporter.errors import InputError
from exporter.pages.wording import series_name

_TIME_WORDS = ["timestamp", "datetime", "time", "date", "ts", "ds", "epoch", "unixtime", "timestampms", "timems"]
_LABEL_WORDS = {"series", "metric", "name", "instance", "host", "hostname", "node", "pod", "job", "service"}
_ROW_WORDS = {"", "id", "index", "row", "unnamed0"}
_CLOCK, _DIGIT, _SPACES = map(re.compile, (r"\s*\d\d?:\d\d", r"\W*\d", r"[^\S\n\t]|[\u200b\ufeff]"))
_MOST_REPEATS = 0.25  # as a share of the rows


def read_series(text: TextFile, dialect: Dialect, note: Callable[[str], None]) -> Samples:
    table = find_table(text, [word_of(dialect.time_column)] if dialect.time_column else _TIME_WORDS)
    # Where a point may separate thousands, the CSV parser must not read 1.234 by itself.
    as_text = table.separator == ";" or dialect.decimal == "comma"
    cells = table.cells(as_text)
    if cells.empty:
        raise InputError("there are no rows below the header")
    stamps, clocks = _time_cells(table, cells, dialect)
    times = _times(stamps, dialect, note)
    lines, times = cells.index[np.isfinite(times)], times[np.isfinite(times)]
    cells = (cells if len(lines) == len(cells) else cells.loc[lines]).drop(columns=clocks)
    if not as_text and (dialect.label_columns or any(dtype.kind not in "if" for dtype in cells.dtypes)):
        cells, as_text = table.cells(as_text=True).loc[lines, cells.columns], True
    numbers, labels = _series_and_labels(table, cells, times, dialect, as_text)
    used = {*numbers, *labels, *clocks}
    if left := [repr(name) for column, name in enumerate(table.names) if name and column not in used]:
        note(f"left out the columns {', '.join(left[:10])}; --column and --label-column choose otherwise")
    if all(np.isnan(line).all() for line in numbers.values()):
        raise InputError("no column holds numbers")
    names = [table.names[column] or f"column {column + 1}" for column in numbers]
    parts, names = _parts(cells[labels], [table.names[column] for column in labels], names)
    del cells, stamps  # so that each column is freed once it is copied
    values = np.empty((len(numbers), len(times)))
    for row, column in enumerate(list(numbers)):
        values[row] = numbers.pop(column)
    _check_repeats(times, parts, values, lines, note)
    return Samples(names, times, parts, values)


def _series_and_labels(
    table: Table, cells: pd.DataFrame, times: Floats, dialect: Dialect, as_text: bool
) -> tuple[dict[int, Floats], list[int]]:
    chosen = [table.named("--column", name) for name in dialect.columns]
    labels = [table.named("--label-column", name) for name in dialect.label_columns]
    if not set(labels) <= set(rest := cells.columns.to_numpy().tolist()):
        raise InputError("--label-column names the column of times")
    rest = [column for column in rest if column not in labels]
    rest = [at for at in rest if at in chosen or not _is_bookkeeping(table, at, cells[at], times, dialect)] or rest
    # Of those that were not chosen, only text may still matter.
    rest = [at for at in rest if not chosen or at in chosen or not _mostly(cells[at].dropna()[:9], _DIGIT.match)]
    numbers = parse_numbers(table, cells[rest], dialect.decimal) if as_text else {n: cells[n].to_numpy() for n in rest}
    if not labels and (texts := [column for column in rest if column not in numbers]):
        repeating = pd.Index(times).duplicated().mean() > _MOST_REPEATS
        likely = (column for column in texts if repeating or word_of(table.names[column]) in _LABEL_WORDS)
        labels = [column for column in likely if _label(cells[column]).nunique() > 1]
    return {column: line for column, line in numbers.items() if not chosen or column in chosen}, labels


def _time_cells(table: Table, cells: pd.DataFrame, dialect: Dialect) -> tuple[pd.Series, list[int]]:
    """The timestamps, and the columns that hold times rather than series."""
    head = cells.head(9)
    if dialect.time_column:
        return cells[column := table.named("--time-column", dialect.time_column)], [column]
    named = sorted(table.find(_TIME_WORDS), key=lambda column: _TIME_WORDS.index(word_of(table.names[column])))
    dated = [column for column in named if _mostly(head[column], looks_like_time)]
    if dated and (hours := [column for column in named if _mostly(head[column], _CLOCK.match)]):
        stamps = cells[dated[0]].astype(str).str.strip() + " " + cells[hours[0]].astype(str).str.strip()
        return stamps, [*dated, hours[0]]
    if dated:
        return cells[dated[0]], dated
    found = [column for column in range(len(table.names)) if _mostly(head[column], looks_like_time)]
    written = [column for column in found if pd.to_numeric(head[column], errors="coerce").isna().all()]
    candidates = written or named[:1] or found
    if len(candidates) != 1:
        choice = " or ".join(repr(table.names[column]) for column in candidates[:3])
        problem = f"the time could be {choice}" if candidates else "no column of times was found"
        raise InputError(f"{problem}; name it with --time-column")
    return cells[candidates[0]], candidates


def _mostly(cells: pd.Series, test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(str(cell))) for cell in cells.tolist()) >= len(cells)


def _times(stamps: pd.Series, dialect: Dialect, note: Callable[[str], None]) -> Floats:
    """Rows without a time are units, totals or remarks if they stand above or below the others."""
    times = parse_times(stamps, dialect)
    good = np.isfinite(times)
    inside = np.maximum.accumulate(good) & np.maximum.accumulate(good[::-1])[::-1]
    for row in np.flatnonzero(~good).tolist():
        cell = "" if pd.isna(stamps.iloc[row]) else str(stamps.iloc[row]).strip()
        if inside[row] or not good.any() or (cell[:1].isdigit() and row < len(good) - 1):
            raise InputError(
                f"line {stamps.index[row]}: {cell[:50]!r} is not a time in {dialect.timezone}; "
                "write it like 2027-03-04 15:00:00, with an offset such as +01:00 if needed, or as Unix time"
            )
    if not good.all():
        note(f"left out rows without a time: line {', '.join(map(str, stamps.index[~good][:10]))}")
    return times


def _is_bookkeeping(table: Table, column: int, cells: pd.Series, times: Floats, dialect: Dialect) -> bool:
    """A column that is empty and unnamed, numbers the rows or InfluxDB's tables, or holds times."""
    name, head = word_of(table.names[column]), cells.iloc[:9]
    if name in ("result", "table", "start", "stop") and len(table.find(("result", "table", "time"))) == 3:
        return True
    if name in _ROW_WORDS and (name or column == 0 or cells.isna().all()):
        return bool(cells.isna().all() or (np.diff(np.sort(pd.to_numeric(cells, errors="coerce"))) == 1).all())
    if not looks_like_time(first := str(head.iloc[0])):
        return False
    return bool(is_written_time(first) or (abs(parse_times(head, dialect) - times[:9]) < DAY).all())


def _label(cells: pd.Series) -> pd.Series:
    """What looks alike must not tell series apart: kinds of space, and ways to encode an accent."""
    plain = {text: _SPACES.sub(" ", normalize("NFC", text)).strip() for text in cells.fillna("").unique()}
    return cells.fillna("").map(plain)


def _parts(labels: pd.DataFrame, headers: list[str], names: list[str]) -> tuple[Ints, list[str]]:
    """The part that each row belongs to, and the names of all parts' series."""
    if labels.empty:
        return np.zeros(len(labels), np.int64), names
    parts, found = pd.MultiIndex.from_frame(labels.apply(_label)).factorize(sort=True)
    if labels.shape[1] == len(names) == 1 and names != ["_value"]:
        return parts, [values[0] for values in found]
    label_sets = [dict(zip(headers, values, strict=True)) for values in found]
    return parts, [series_name({**label_set, "__name__": name}) for label_set in label_sets for name in names]


def _check_repeats(times: Floats, parts: Ints, values: Floats, lines: pd.Index, note: Callable[[str], None]) -> None:
    order = np.lexsort((times, parts))
    repeats = np.flatnonzero((np.diff(times[order]) == 0) & (np.diff(parts[order]) == 0))
    earlier, later = values[:, order[repeats]], values[:, order[repeats + 1]]
    clashes = order[repeats + 1][((earlier < later) | (earlier > later)).any(axis=0)]
    if not len(clashes):
        return
    first = lines[int(clashes.min())]
    found = f"rows repeat a timestamp with other values ({len(clashes):,} of them, from line {first})"
    # Grafana cuts times to whole seconds, which is the shortest step anyway.
    by_second = 2 * np.sum(np.diff(seconds := np.unique(times)) == 1) >= len(seconds)
    if len(clashes) > _MOST_REPEATS * len(times) and not by_second:
        raise InputError(f"{found}; keep the timestamps' full precision, or tell series apart with --label-column")
    note(f"{found}, and are left out" + "; if a clock went back, give --timezone" * (not by_second))
