"""What a plot shows. static/plots.js draws it, on the exporter's page and in reports alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from detectors.contract import Floats, Ints

IN_A_REPORT = 300  # columns; longer lines are thinned to each column's lowest and highest point
ON_THE_PAGE = 11_000  # two weeks of minutes stay whole
_DIGITS = 5  # of a band, beside the spread of the values


class Span(NamedTuple):
    start: int
    end: int
    kind: Literal["episode", "false", "known", "goes", "comes", "change"]


class Plot(msgspec.Struct, omit_defaults=True):
    """NaN becomes null."""

    times: list[int]
    lines: dict[str, list[float]]  # `value`, and any of `expected`, `lower`, `upper`, `score` and horizons
    spans: list[Span] = []
    horizons: dict[str, int] = {}  # the lines that are drawn so many seconds later
    names: dict[str, str] = {}  # of lines that stand for something else
    step: int = 0  # 0 if `times` only count
    thinned: bool = False


def time_plot(
    times: Ints,
    lines: Mapping[str, Floats],
    spans: Iterable[Span] = (),
    columns: int = IN_A_REPORT,
    names: Mapping[str, str] | None = None,
) -> Plot:
    """Every point that is kept is a real step, with its exact value."""
    values = lines["value"]
    kept = _extremes(values, columns) if len(times) > 2 * columns else np.arange(len(times))
    spread = np.nan_to_num(np.fmax.reduce(values) / 2 - np.fmin.reduce(values) / 2)
    decimals = _DIGITS - int(np.log10(spread)) if 1e-100 < spread < 1e100 else None
    shown = {"value": values[kept].tolist()}
    for name, line in lines.items():
        if name != "value" and np.isfinite(line).any():
            places = 4 if name == "score" else decimals
            shown[name] = (line[kept] if places is None else line[kept].clip(-1e200, 1e200).round(places)).tolist()
            shown[name] = np.where(np.isfinite(line[kept]), shown[name], np.nan).tolist()
    step, thinned = int(times[1] - times[0]) if len(times) > 1 else 1, len(kept) < len(times)
    joined = _joined(spans, (times[-1] - times[0]) / columns * thinned)
    return Plot(times[kept].tolist(), shown, joined, {}, dict(names or {}), step, thinned)


def curve_plot(line: Sequence[float], reference: Sequence[float]) -> Plot:
    """Losses by epoch."""
    lines, names = {"value": list(line), "expected": list(reference)}, {"value": "training", "expected": "validation"}
    return Plot(list(range(1, len(line) + 1)), lines, names=names)


def _extremes(values: Floats, columns: int) -> Ints:
    width = -(-len(values) // columns)
    padded = np.r_[values, np.full(-len(values) % width, np.nan)].reshape(-1, width)
    ends = (np.where(np.isnan(padded), np.inf, sign * padded).argmin(axis=1) for sign in (1, -1))
    return np.unique(np.r_[0, len(values) - 1, *(width * np.arange(len(padded)) + each for each in ends)])


def _joined(spans: Iterable[Span], closer_than: float) -> list[Span]:
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.kind, span.start)):
        if joined and joined[-1].kind == span.kind and span.start - joined[-1].end < closer_than:
            joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
        else:
            joined.append(span)
    return joined
