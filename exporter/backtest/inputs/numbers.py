"""Numbers as Grafana and spreadsheets format them: `1.234,5`, `(12)`, `45%`, `1.2 GiB`, `250 ms`."""

import math
import re
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd

from detectors.contract import Flags, Floats
from detectors.settings import DAY, HOUR, MINUTE, WEEK
from exporter.backtest.inputs.table import Table
from exporter.errors import InputError

_NUMBER = re.compile(
    r"^(?P<before>[-+(]?[$€£¥]? ?-?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?:[eE](?P<exponent>[-+]?\d{1,3}))?"
    r" ?(?P<unit>[^\d\s.,:()+-][^\d()]*?)?(?P<after>[-)]?)\Z"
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


def parse_numbers(table: Table, cells: pd.DataFrame, decimal: str | None) -> dict[int, Floats]:
    """The columns that are not mostly text. Units with prefixes become bytes, seconds and the like; 45% is 45."""
    codes, distinct = pd.factorize(cells.to_numpy(object, na_value="").T.ravel())  # so that each text is read once
    texts = pd.Series(distinct, dtype=object).str.normalize("NFKC").str.strip().str.translate(_TYPOGRAPHY)
    parts, values = texts.str.extract(_NUMBER).fillna(""), texts.str.lower().map(_WORDS).to_numpy(float, copy=True)
    whole = (parts.digits != "") & (parts.before.str.startswith("(") == (parts.after == ")"))
    fits = {mark: (whole & parts.digits.str.fullmatch(form)).to_numpy(bool) for mark, form in _WRITTEN_WITH.items()}
    numbers = fits["point"] | fits["comma"]
    wordy, codes = ~numbers & np.isnan(values) & (texts != "").to_numpy(), codes.reshape(cells.shape[::-1])
    kept = wordy[codes].sum(axis=1) <= (numbers | ~np.isnan(values))[codes].sum(axis=1)
    codes, columns = codes[kept], cells.columns.to_numpy()[kept].tolist()

    def refuse(odd: Flags, problem: str) -> None:
        for column, row in np.argwhere(odd)[:1]:
            text, name = texts[codes[column, row]][:50], table.names[columns[column]]
            raise InputError(f"{text!r} (line {cells.index[row]}, column {name!r}) {problem}")

    refuse(wordy[codes], "is not a number; correct it or empty the cell")
    # One decimal mark holds for the whole file.
    misfits = {mark: (numbers & ~fitting)[codes] for mark, fitting in fits.items()}
    if not (decimal or misfits["point"].any() or misfits["comma"].any()):
        doubtful = numbers & parts.digits.str.contains("[.,]" if table.separator == ";" else ",").to_numpy(bool)
        refuse(doubtful[codes], "could have decimals or thousands; give --decimal point or comma")
    decimal = decimal or min(misfits, key=lambda mark: misfits[mark].sum())
    refuse(misfits[decimal], f"does not fit the file's decimal {decimal}")
    values[fits[decimal]] = [_value(decimal, *part) for part in parts[fits[decimal]].itertuples(index=False)]
    units = np.where(numbers & (values != 0), pd.factorize(parts.unit.map(lambda unit: _unit(unit)[1]))[0], -1)[codes]
    odd = (units >= 0) & (units != units.max(axis=1, keepdims=True, initial=-1))
    refuse(odd, "and others in its column have different units; export the data unformatted")
    return dict(zip(columns, values[codes], strict=True))


def _value(decimal: str, before: str, digits: str, exponent: str, unit: str, after: str) -> float:
    plain = f"{'-' * ('-' in before or bool(after))}{digits.translate(_TO_PLAIN[decimal])}e{exponent or 0}"
    return float(Decimal(plain) * _unit(unit)[0]) if unit else float(plain)


@cache
def _unit(unit: str) -> tuple[Decimal, str]:
    """The factor and the base unit. An unknown unit is its own base, which is harmless if a whole column has it."""
    if seconds := _SECONDS.get(unit) or _SECONDS.get(unit.removesuffix("s")):
        return Decimal(seconds), "s"
    if prefixed := _PREFIXED.fullmatch(unit):
        return Decimal(_PREFIXES[prefixed[1]]), prefixed[2].strip()
    return Decimal(1), unit
