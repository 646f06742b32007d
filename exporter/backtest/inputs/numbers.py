"""Numbers as Grafana and spreadsheets format them: `1.234,5`, `(12)`, `45%`, `1.2 GiB`, `250 ms`."""

import math
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from detectors.contract import Floats
from detectors.settings import DAY, HOUR, MINUTE, WEEK
from exporter.backtest.inputs.table import Table
from exporter.errors import InputError

_NUMBER = re.compile(
    r"(?P<before>[-+(]?[$€£¥]? ?-?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?:[eE](?P<exponent>[-+]?\d{1,3}))?"
    r" ?(?P<unit>[^\d\s.,:()+-][^\d()]*?)?(?P<after>[-)]?)"
)
_WRITTEN_WITH = {
    "point": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{2,3})*[,' ]\d{3})(?:\.\d*)?"),
    "comma": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d*)?"),
}
_TO_PLAIN = {"point": str.maketrans("", "", ",' "), "comma": str.maketrans(",", ".", ".' ")}
_WORDS = {
    "true": 1,
    "false": 0,
    **{sign + word: math.inf for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")},
}
_SECONDS = {"ns": "1e-9", "μs": "1e-6", "us": "1e-6", "ms": "1e-3", "s": 1, "sec": 1, "second": 1, "min": MINUTE}
_SECONDS |= {
    "minute": MINUTE,
    "h": HOUR,
    "hr": HOUR,
    "hour": HOUR,
    "d": DAY,
    "day": DAY,
    "week": WEEK,
    "year": 365 * DAY,
}
_PREFIXES: dict[str, int | str] = {"Mil": 10**6, "Bil": 10**9, "Tri": 10**12, "k": 1000, "m": "1e-3", "μ": "1e-6"}
_PREFIXES |= {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
_PREFIXES |= {letter: 1000**power for power, letter in enumerate("KMGTP", 1)}
_PREFIXED = re.compile(rf"({'|'.join(_PREFIXES)})( .+|[Bbp]/s|[Bb](?:ps|it)?|Wh?|Hz|V|A|J|(?<!m))")


class _Number(NamedTuple):
    negative: bool
    digits: str
    exponent: str
    unit: str


@dataclass(frozen=True)
class Numbers:
    values: Floats  # a row for each of `columns`
    columns: list[int]  # those that are left out hold text


def parse_numbers(table: Table, cells: pd.DataFrame, decimal: str | None) -> Numbers:
    """Each distinct text is read once. Units with prefixes become bytes, seconds and the like; 45% is 45."""
    codes, uniques = pd.factorize(cells.to_numpy(object).T.ravel())
    codes = codes.reshape(cells.shape[::-1])  # -1, for an empty cell, picks what is appended to each list below
    texts = [unicodedata.normalize("NFKC", text).strip().replace("−", "-").replace("’", "'") for text in uniques]
    parts = [_split(text) for text in texts]
    numeric = np.array(
        [bool(part) or text.lower() in _WORDS for part, text in zip(parts, texts, strict=True)] + [False]
    )
    wordy = ~numeric & np.array([*map(bool, texts), False])
    kept = wordy[codes].sum(axis=1) <= numeric[codes].sum(axis=1)
    codes, columns = codes[kept], cells.columns[kept].tolist()

    def quote(row: int, column: int) -> str:
        return f"{uniques[codes[row, column]][:50]!r} (line {cells.index[column]}, {table.names[columns[row]]!r})"

    def find(code: int) -> str:
        return quote(*np.argwhere(codes == code)[0])

    used = {code: part for code in np.unique(codes).tolist() if code >= 0 and (part := parts[code])}
    misfits = {
        mark: [code for code, part in used.items() if not pattern.fullmatch(part.digits)]
        for mark, pattern in _WRITTEN_WITH.items()
    }
    if not decimal:
        decimal = min(misfits, key=lambda mark: len(misfits[mark]))
        marks = ".," if table.separator == ";" else ","
        unclear = next((code for code, part in used.items() if any(mark in part.digits for mark in marks)), None)
        if unclear is not None and not any(misfits.values()):
            raise InputError(f"{find(unclear)} could have decimals or thousands; give --decimal point or comma")
    if misfits[decimal]:
        raise InputError(f"{find(misfits[decimal][0])} is not a number with a decimal {decimal}, as the others are")
    if wordy[codes].any():
        raise InputError(f"{quote(*np.argwhere(wordy[codes])[0])} is not a number; correct it or empty the cell")

    values = np.array([*(_WORDS.get(text.lower(), np.nan) for text in texts), np.nan], float)
    values[list(used)] = [_value(part, decimal) for part in used.values()]
    units = pd.factorize(np.array([*((part and _unit(part.unit)[1]) or None for part in parts), None], object))[0][codes]
    if len(odd := np.argwhere((units >= 0) & (units != units.max(axis=1, keepdims=True, initial=-1)))):
        other = quote(odd[0, 0], int(units[odd[0, 0]].argmax()))
        raise InputError(f"{quote(*odd[0])} and {other} have different units; export the data unformatted")
    return Numbers(values[codes], columns)


def _split(text: str) -> _Number | None:
    match = _NUMBER.fullmatch(text)
    if not match or ("(" in match["before"]) != (match["after"] == ")"):
        return None
    digits = match["digits"]
    if not any(pattern.fullmatch(digits) for pattern in _WRITTEN_WITH.values()):
        return None
    return _Number(
        "-" in match["before"] or bool(match["after"]), digits, match["exponent"] or "0", match["unit"] or ""
    )


def _value(number: _Number, decimal: str) -> float:
    plain = f"{'-' * number.negative}{number.digits.translate(_TO_PLAIN[decimal])}e{number.exponent}"
    return float(Decimal(plain) * _unit(number.unit)[0]) if number.unit else float(plain)


@cache
def _unit(unit: str) -> tuple[Decimal, str]:
    """The factor and the base unit. An unknown unit is its own base, which is harmless if a whole column has it."""
    if seconds := _SECONDS.get(unit) or _SECONDS.get(unit.removesuffix("s")):
        return Decimal(seconds), "s"
    if prefixed := _PREFIXED.fullmatch(unit):
        return Decimal(_PREFIXES[prefixed[1]]), prefixed[2].strip()
    return Decimal(1), unit
