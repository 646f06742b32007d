"""Times as files and people write them."""

import re
import warnings

import numpy as np
import pandas as pd

from detectors.contract import Floats
from detectors.settings import DAY
from exporter.backtest.request import Dialect
from exporter.errors import InputError

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = rf"""
    \d{{4}}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d) | \d{{8}}(?=T)
  | (?:[a-z]{{3,9}},?\ )? (?: \d\d?[-.\ ]+{_MONTH}[-,\ ]+(?:\d{{4}}|\d\d) | {_MONTH}\ +\d\d?,?\ \d{{4}} )
"""
_CLOCK = r"(?:T|,?\ +(?:@\ |at\ )?)\d\d?:?\d\d[\w:.+\-\s()]*(?:(?<=:\d\d),\d{3})?"
_WRITTEN = re.compile(rf"\s*(?:{_DATE})(?:{_CLOCK})?\s*", re.VERBOSE | re.IGNORECASE)
_EPOCH = re.compile(r"\s*(?:\d{10,19}(?:[.,]\d+)?|\d[.,]\d+e\+?(?:0?9|1[258]))\s*", re.IGNORECASE)
_YEAR_LAST = re.compile(r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b,?")
_OFFSET = re.compile(r"(?:Z|UTC|GMT|:\d\d(?:\.\d+)? ?[+-]\d\d:?(?:\d\d)?)$", re.IGNORECASE)
# What JavaScript, Go and Kibana add. Left in, `GMT+0100` would be read with the opposite sign.
_TRIMMINGS = re.compile(r" \(.*\)$|(?:GMT|UTC)(?=[+-])|(?<=[+-]\d{4}) [A-Z]+$|@ ")
_SPREADSHEET_EPOCH = 25569  # 1970-01-01, as a serial number
_LATEST = 7_258_118_400  # 2200-01-01


def looks_like_time(cell: str) -> bool:
    return bool(_EPOCH.fullmatch(cell) or _WRITTEN.fullmatch(cell))


def parse_times(cells: pd.Series, dialect: Dialect) -> Floats:
    """Unix seconds, and NaN where a cell holds no time."""
    if pd.api.types.is_numeric_dtype(cells):
        seconds = _from_numbers(cells.to_numpy(float), dialect)
    else:
        texts = pd.Series([str(cell).strip() for cell in cells.tolist()], dtype=object)
        written = np.fromiter(map(bool, map(_WRITTEN.fullmatch, texts.tolist())), bool, len(texts))
        numbers = pd.to_numeric(texts[~written].str.replace(",", "."), errors="coerce").to_numpy(float)
        seconds = np.empty(len(texts))
        seconds[~written] = _from_numbers(numbers, dialect)
        seconds[written] = _from_dates(texts[written], dialect)
    return np.where((seconds >= 0) & (seconds < _LATEST), seconds, np.nan)


def _from_numbers(numbers: Floats, dialect: Dialect) -> Floats:
    known = numbers[np.isfinite(numbers)]
    if len(known) and known.min() > 30_000 and known.max() < 70_000:
        serial = np.rint((numbers - _SPREADSHEET_EPOCH) * DAY)
        return _localised(pd.DatetimeIndex(pd.to_datetime(serial, unit="s")), dialect)
    for digits, form in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if len(known) and known.min() > 1.99 * 10 ** (digits - 1) and known.max() < 2.1 * 10 ** (digits - 1):
            return _localised(pd.to_datetime([f"{n:.0f}" for n in numbers], format=form, errors="coerce"), dialect)
    return numbers / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], numbers)


def _from_dates(texts: pd.Series, dialect: Dialect) -> Floats:
    texts = _year_first(texts, dialect)
    wordy = np.fromiter((len(text) > 25 for text in texts.tolist()), bool, len(texts))
    texts = texts.mask(wordy, texts[wordy].str.replace(_TRIMMINGS, "", regex=True))
    aware = np.fromiter((bool(_OFFSET.search(text, 12)) for text in texts.tolist()), bool, len(texts))
    seconds = np.empty(len(texts))
    seconds[aware] = _seconds(_parse(texts[aware]))
    seconds[~aware] = _localised(_parse(texts[~aware]).tz_localize(None), dialect)
    return seconds


def _year_first(texts: pd.Series, dialect: Dialect) -> pd.Series:
    dates = {date[0]: date for text in texts.tolist() if (date := _YEAR_LAST.match(text))}
    if not dates:
        return texts
    order = dialect.date_order or _date_order(list(dates.values()))
    day, month = (1, 3) if order == "dmy" else (3, 1)
    iso = {text: f"20{date[4]}"[-4:] + f"-{date[month]:0>2}-{date[day]:0>2}" for text, date in dates.items()}
    return texts.str.replace(_YEAR_LAST, lambda date: iso[date[0]], regex=True)


def _date_order(dates: list[re.Match[str]]) -> str:
    day_first = next((date[0] for date in dates if int(date[1]) > 12 or date[2] == "."), None)
    month_first = next((date[0] for date in dates if int(date[3]) > 12), None)
    if day_first and month_first:
        raise InputError(f"{day_first} has the day first, and {month_first} the month; write all dates one way")
    if not (day_first or month_first) and (unclear := [date[0] for date in dates if int(date[1]) != int(date[3])]):
        raise InputError(f"the date {unclear[0]} could have the day or the month first; give --date-order dmy or mdy")
    return "mdy" if month_first else "dmy"


def _parse(texts: pd.Series) -> pd.DatetimeIndex:
    times = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if (others := times.isna()).any():
        # The lenient parser would swap an impossible month with the day, and guess at zones such as IST.
        lenient = texts[others & ~texts.str.contains(r"^\d{4}\D(?:1[3-9]|[2-9]\d)|\d ?(?!UTC|GMT)[A-Z]{3,5}$")]
        with warnings.catch_warnings(action="ignore"):
            times = times.fillna(pd.to_datetime(lenient, format="mixed", errors="coerce", utc=True).dt.as_unit("us"))
    return pd.DatetimeIndex(times)


def _localised(times: pd.DatetimeIndex, dialect: Dialect) -> Floats:
    """The hour that comes twice when clocks go back is taken in the order of the rows."""
    known = times.dropna()
    summer = ~times.duplicated("first" if len(known) < 2 or known[0] <= known[-1] else "last")
    return _seconds(times.tz_localize(dialect.timezone, ambiguous=summer, nonexistent="NaT"))


def _seconds(times: pd.DatetimeIndex) -> Floats:
    return np.where(times.isna(), np.nan, times.tz_convert(None).to_numpy("datetime64[us]").astype(np.int64) / 1e6)
