"""Figures, times and series as text."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

_PREFIXES = {-3: "n", -2: "µ", 0: "", 1: "k", 2: "M", 3: "G", 4: "T", 5: "P"}


def figure(value: float, resolution: float | None = None) -> str:
    """A number with the digits that it takes to show a difference of `resolution`; by default, three."""
    if not math.isfinite(value):
        return "-"
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    last = math.floor(math.log10(resolution)) if resolution else magnitude - 2
    digits = min(max(magnitude - last, 0), 15)
    thousands = 0 if -4 <= magnitude < 4 or (digits > 4 and magnitude > 0) else magnitude // 3
    if thousands not in _PREFIXES or magnitude > 17:
        return f"{value:.{digits + 1}g}"
    text = f"{value / 1000**thousands:,.{max(digits - magnitude + 3 * thousands, 0)}f}"
    return (text.rstrip("0").rstrip(".") if "." in text else text) + _PREFIXES[thousands]


def moment(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%F %T}".removesuffix(":00")


def printable(text: str) -> str:
    """Labels could otherwise move a terminal's cursor, or colour it."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def series_name(labels: Mapping[str, str]) -> str:
    """As Prometheus writes a series."""
    escaped = {ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n"}
    pairs = ",".join(f'{name}="{value.translate(escaped)}"' for name, value in labels.items() if name != "__name__")
    metric = labels.get("__name__", "")
    return f"{metric}{{{pairs}}}" if pairs or not metric else metric


def alike(values: Iterable[float], difference: float) -> list[str]:
    """Numbers to be read side by side: all rounded at one place, which is fine enough to show this difference."""
    values = list(values)
    largest = max((abs(value) for value in values[:2] if math.isfinite(value)), default=0) or 1
    resolution = max(min(difference or largest, largest / 10) / 10, largest / 1e13, 1e-300)
    place = math.floor(math.log10(resolution))
    return [figure(round(value, -place), 10.0**place) for value in values]


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
