"""Figures, times and series as text."""

import math
from collections.abc import Mapping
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


def series_name(labels: Mapping[str, str]) -> str:
    """As Prometheus writes a series."""
    escaped = {ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n"}
    pairs = ",".join(f'{name}="{value.translate(escaped)}"' for name, value in labels.items() if name != "__name__")
    metric = labels.get("__name__", "")
    return f"{metric}{{{pairs}}}" if pairs or not metric else metric
