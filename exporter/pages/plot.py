"""The geometry of a plot, which plot.html draws as SVG. Positions are percentages of the plot's width and height."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np

from detectors.contract import Flags, Floats, Ints
from detectors.settings import DAY, HOUR, MINUTE
from exporter.pages.wording import figure

_MOST_COLUMNS = 500  # longer lines are thinned to each column's lowest and highest point
_MOST_TICKS = 7
_CLOCK_TICKS = [1, 5, 15, 30, *(MINUTE * n for n in (1, 2, 5, 10, 15, 30)), *(HOUR * n for n in (1, 2, 3, 6, 12))]
_CLOCK_TICKS += [DAY * n for n in (1, 2, 4, 7, 14, 28, 91, 182, 365, 730, 1826, 3652, 36525)]


@dataclass(frozen=True)
class Plot:
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    band: str  # SVG paths, as are the next three
    reference: str
    line: str
    marks: str


def time_plot(times: Ints, values: Floats, expected: Floats, lower: Floats, upper: Floats, marked: Flags) -> Plot:
    """Values over their prediction and band, with the marked steps shaded."""
    edges = np.linspace(0, len(times), min(len(times), _MOST_COLUMNS), endpoint=False).astype(np.int64)
    span = max(int(times[-1] - times[0]), 1)
    x = 100 * (times[edges] - times[0]) / span
    lows, highs = np.fmin.reduceat(values, edges), np.fmax.reduceat(values, edges)
    expected, lower, upper = _means(expected, edges), np.fmin.reduceat(lower, edges), np.fmax.reduceat(upper, edges)
    scale = _Scale(np.r_[lows, highs, expected], np.r_[lower, upper])
    falling = np.r_[values[edges[1:]], values[-1]] < values[edges]
    extremes = np.c_[np.where(falling, highs, lows), np.where(falling, lows, highs)].ravel()
    line = _line(x.repeat(2), scale(extremes)) if len(edges) < len(times) else _line(x, scale(values))
    band = "".join(
        _points(np.r_[x[run], x[run][::-1]], scale(np.r_[upper[run], lower[run][::-1]])) + "Z"
        for run in _runs(np.isfinite(lower) & np.isfinite(upper))
    )
    margin = max(50 / len(edges), 0.15)
    marks = "".join(
        f"M{x[run][0] - margin:.2f} 0V100H{x[run][-1] + margin:.2f}V0Z"
        for run in _runs(np.logical_or.reduceat(marked, edges))
    )
    return Plot(_clock_ticks(int(times[0]), span), scale.ticks, band, _line(x, scale(expected)), line, marks)


def curve_plot(line: Sequence[float], reference: Sequence[float]) -> Plot:
    """Two curves over 1, 2, 3..., such as losses over epochs."""
    scale = _Scale(np.r_[line, reference], np.empty(0))
    x = np.linspace(0, 100, len(line))
    ticks = [(float(x[n]), str(n + 1)) for n in range(0, len(line), math.ceil(len(line) / _MOST_TICKS))]
    return Plot(ticks, scale.ticks, "", _line(x, scale(np.array(reference))), _line(x, scale(np.array(line))), "")


class _Scale:
    """A vertical axis that shows all of `data`, and as much of `context` as does not squash it."""

    def __init__(self, data: Floats, context: Floats) -> None:
        data, context = (line[np.isfinite(line)].clip(-1e300, 1e300) for line in (data, context))
        low, high = (float(data.min()), float(data.max())) if len(data) else (0.0, 1.0)
        shown = np.r_[low, high, context.clip(2 * low - high, 2 * high - low)]
        low, high = (float(shown.min()), float(shown.max())) if shown.any() else (0, 1)
        margin = (high - low) / 20 if high - low > max(1e-12 * abs(high), 1e-300) else max(abs(high) / 20, 1e-290)
        self._low, self._high = low - margin, high + margin
        rough = (self._high - self._low) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        spacing = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        levels = spacing * np.arange(math.ceil(self._low / spacing), self._high / spacing, dtype=np.float64)
        self.ticks = list(zip(self(levels).tolist(), (figure(level, spacing) for level in levels), strict=True))

    def __call__(self, values: Floats) -> Floats:
        return np.asarray(np.interp(values, (self._low, self._high), (100, 0)))


def _clock_ticks(start: int, span: int) -> list[tuple[float, str]]:
    spacing = next(spacing for spacing in _CLOCK_TICKS if span / spacing < _MOST_TICKS)
    ticks = []
    for time in range(-(-start // spacing) * spacing, start + span + 1, spacing):
        form = "%b %d" if time % DAY == 0 else "%H:%M" if spacing >= MINUTE else "%H:%M:%S"
        text = datetime.fromtimestamp(time, UTC).strftime("%F" if spacing > 28 * DAY else form)
        ticks.append((100 * (time - start) / span, text))
    return ticks


def _means(line: Floats, edges: Ints) -> Floats:
    known = np.isfinite(line)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.add.reduceat(np.where(known, line, 0), edges) / np.add.reduceat(known, edges, dtype=np.int64)


def _runs(flags: Flags) -> list[slice]:
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return [slice(start, end) for start, end in pairwise(changes)][::2]


def _line(x: Floats, y: Floats) -> str:
    """Broken at gaps. `h0` makes a lone point a dot."""
    return "".join(_points(x[run], y[run]) + "h0" for run in _runs(np.isfinite(y)))


def _points(x: Floats, y: Floats) -> str:
    return "M" + " ".join(f"{across:.4g} {down:.3g}" for across, down in zip(x.tolist(), y.tolist(), strict=True))
