"""Numbers as Grafana and spreadsheets format them: `1.234,5`, `(12)`, `45%`, `1.2 GiB`, `250 ms`."""

import math
import re
import unicodedata
from decimal import Decimal
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from detectors.contract import Flags, Floats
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
_TYPOGRAPHY = str.maketrans("−’", "-'")
_TO_PLAIN = {"point": str.maketrans("", "", ",' "), "comma": str.maketrans(",", ".", ".' ")}
_WORDS = {
    "true": 1,
    "false": 0,
    **{sign + word: math.inf for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")},
}
_SECONDS: dict[str, int | str] = {"ns": "1e-9", "μs": "1e-6", "us": "1e-6", "ms": "1e-3", "s": 1, "sec": 1, "second": 1}
_SECONDS |= {"min": MINUTE, "minute": MINUTE, "h": HOUR, "hour": HOUR, "day": DAY, "week": WEEK, "year": 365 * DAY}
_PREFIXES: dict[str, int | str] = {"Mil": 10**6, "Bil": 10**9, "Tri": 10**12, "k": 1000, "m": "1e-3", "μ": "1e-6"}
_PREFIXES |= {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
_PREFIXES |= {letter: 1000**power for power, letter in enumerate("KMGTP", 1)}
_PREFIXED = re.compile(rf"({'|'.join(_PREFIXES)})( .+|[Bbp]/s|[Bb](?:ps|it)?|Wh?|Hz|V|A|J|(?<!m))")


class _Number(NamedTuple):
    negative: bool
    digits: str
    exponent: str
    unit: str
    marks: list[str]  # the decimal marks that the digits fit


def parse_numbers(table: Table, cells: pd.DataFrame, decimal: str | None) -> dict[int, Floats]:
    """The columns that are not mostly text. Units with prefixes become bytes, seconds and the like; 45% is 45."""
    grid = _Texts(table, cells)
    parts = [_split(text) for text in grid.texts]
    words = [_WORDS.get(text.lower(), math.nan) for text in grid.texts]
    numeric = np.array(list(map(bool, parts)), bool) | ~np.isnan(words)
    wordy = ~numeric & np.array(list(map(bool, grid.texts)), bool)
    grid.keep(wordy[grid.codes].sum(axis=1) <= numeric[grid.codes].sum(axis=1))
    if len(odd := np.argwhere(wordy[grid.codes])):
        raise InputError(f"{grid.quote(*odd[0])} is not a number; correct it or empty the cell")

    numbers = {code: part for code in np.unique(grid.codes).tolist() if (part := parts[code])}
    decimal = _decimal_mark(grid, numbers, decimal, ".," if table.separator == ";" else ",")
    values = np.array(words, float)
    values[list(numbers)] = [_value(number, decimal) for number in numbers.values()]
    _check_units(grid, {code: _unit(number.unit)[1] for code, number in numbers.items() if values[code]})
    return dict(zip(grid.columns, values[grid.codes], strict=True))


class _Texts:
    """Cells as positions in a list of distinct texts, so that each text is read once."""

    def __init__(self, table: Table, cells: pd.DataFrame) -> None:
        codes, distinct = pd.factorize(cells.to_numpy(object, na_value="").T.ravel())
        self.codes = codes.reshape(cells.shape[::-1])  # by column and row
        self.texts = [unicodedata.normalize("NFKC", text).strip().translate(_TYPOGRAPHY) for text in distinct]
        self.columns: list[int] = cells.columns.to_numpy().tolist()
        self._names, self._lines = table.names, cells.index

    def keep(self, columns: Flags) -> None:
        self.codes, self.columns = self.codes[columns], list(compress(self.columns, columns))

    def quote(self, column: int, row: int) -> str:
        text = self.texts[self.codes[column, row]][:50]
        return f"{text!r} (line {self._lines[row]}, column {self._names[self.columns[column]]!r})"

    def find(self, code: int) -> str:
        return self.quote(*np.argwhere(self.codes == code)[0])


def _decimal_mark(grid: _Texts, numbers: dict[int, _Number], given: str | None, doubtful: str) -> str:
    """One for the whole file. If every number fits both, a `doubtful` character in any makes the file ambiguous."""
    misfits = {mark: [code for code, number in numbers.items() if mark not in number.marks] for mark in _WRITTEN_WITH}
    decimal = given or min(misfits, key=lambda mark: len(misfits[mark]))
    if misfits[decimal]:
        raise InputError(f"{grid.find(misfits[decimal][0])} does not fit the file's decimal {decimal}")
    if not given and not any(misfits.values()):
        for code, number in numbers.items():
            if any(mark in number.digits for mark in doubtful):
                raise InputError(f"{grid.find(code)} could have decimals or thousands; give --decimal point or comma")
    return decimal


def _check_units(grid: _Texts, bases: dict[int, str]) -> None:
    kinds = np.full(len(grid.texts), -1)
    kinds[list(bases)] = pd.factorize(np.array(list(bases.values()), object))[0]
    kinds = kinds[grid.codes]
    if len(odd := np.argwhere((kinds >= 0) & (kinds != kinds.max(axis=1, keepdims=True, initial=-1)))):
        other = grid.quote(odd[0, 0], int(kinds[odd[0, 0]].argmax()))
        raise InputError(f"{grid.quote(*odd[0])} and {other} have different units; export the data unformatted")


def _split(text: str) -> _Number | None:
    match = _NUMBER.fullmatch(text)
    if not match or ("(" in match["before"]) != (match["after"] == ")"):
        return None
    marks = [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(match["digits"])]
    negative = "-" in match["before"] or bool(match["after"])
    return _Number(negative, match["digits"], match["exponent"] or "0", match["unit"] or "", marks) if marks else None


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
