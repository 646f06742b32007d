"""Tells a gap in scraping from a change in a series, by the samples behind its value.

Counting those costs the server as much as the query does, so it is asked for only where a series moves oddly. If
samples are lacking there, the series is in doubt until they are back, and its values are withheld.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import Record, compiled, inlined
from detectors.contract import Flags, Floats
from detectors.features.floats import clip, resolution
from detectors.settings import DAY, HOUR


class Response(IntEnum):
    """What a query's value does when samples are lacking."""

    NONE = 0  # a gauge keeps its value, until it vanishes
    NOISE = 1  # a ratio or a quantile stays right, but rests on less
    SINKS = 2  # a rate or a sum falls in proportion
    MOVES = 3  # as `1 - rate(x[5m])` does


GAPS = np.dtype(
    [
        ("last", "f8"),
        ("slope", "f8"),
        ("moved", "f8"),  # the last few unexpected changes together
        ("sizes", "f8", (2,)),  # the mean size of an unexpected change, and of `moved`
        ("before", "f8"),  # the value before the doubt began
        ("whole", "f4"),  # the samples behind a value then; 0 if there is no doubt
        ("doubted", "f4"),  # for so many seconds
        ("lacking", "f4"),  # the share of them at the last step
        ("most_lacking", "f4"),
        ("samples", "i4"),
        ("present", "?"),
    ],
    align=True,
)
_ODD = 4.5  # mean sizes, or 3.6 deviations of normal noise: well inside any band
_KEPT, _SLOPE_GAIN, _SIZE_GAIN = 0.8, 1 / 8, 1 / 64
_UNKNOWN_FOR = 10  # changes; before that, any would look odd
_AWAKENING = 0.01  # of a change; it lets the sizes of a series that never moved grow from 0
_THIN = 0.5  # of the samples; with more, a ratio is at most 1.4 times as noisy as usual
_JITTER = 0.25  # one sample of four
_UNEVEN = 3  # a target may carry this many times its share of a sum
# A target that is out for longer is gone, and the rest is judged. If no series has a value, Prometheus itself is out.
_PATIENCE, _PATIENCE_IN_THE_DARK = HOUR, DAY


def odd_steps(rows: NDArray[Any], values: Floats, response: Response, sparse: bool) -> Flags:
    """Where a gap may have begun. This moves `rows` on, and needs no count of samples."""
    return _run(rows, values, None, 0, response, sparse)


def withheld_steps(
    rows: NDArray[Any], values: Floats, samples: Floats | None, step: int, response: Response, sparse: bool
) -> Flags:
    """`samples` are those behind each value, over those that would be without a gap; NaN where they are not known.

    An absent value is NaN, also where a `sparse` signal will read it as 0.
    """
    return _run(rows, values, samples, step, response, sparse)


def _run(
    rows: NDArray[Any], values: Floats, samples: Floats | None, step: int, response: Response, sparse: bool
) -> Flags:
    marks, samples = np.zeros(values.shape, bool), np.empty((0, 0, 0)) if samples is None else samples
    _follow(rows, values, samples, np.isnan(values).all(axis=0), step, int(response), sparse, marks)
    return marks


@compiled
def _follow(
    rows: NDArray[Any],
    values: Floats,
    samples: Floats,
    dark: Flags,
    step: int,
    response: int,
    sparse: bool,
    marks: Flags,
) -> None:
    enough = _THIN if response <= Response.NOISE else 1.0
    for row in range(len(rows)):
        series = rows[row]
        for column in range(values.shape[1]):
            value = values[row, column]
            odd = _is_odd(series, value, response)
            if not step:
                marks[row, column] = odd
                continue
            behind, whole = (samples[0, row, column], samples[1, row, column]) if len(samples) else (np.nan, np.nan)
            if odd and not series.whole and behind < enough * whole:
                series.whole, series.before = whole, series.last - series.moved
                series.doubted = series.lacking = series.most_lacking = 0
            if series.whole and (sparse or not np.isnan(value)):
                series.doubted += step * (_PATIENCE / _PATIENCE_IN_THE_DARK if dark[column] else 1.0)
                lacking = np.float32(1 - behind / series.whole)
                in_time = series.doubted <= max(_PATIENCE, 2 * step)
                marks[row, column] = (
                    lacking > 1 - enough and in_time and _is_due_to_gap(series, value, lacking, response)
                )
                series.whole *= marks[row, column]


@inlined
def _is_due_to_gap(series: Record, value: float, lacking: np.float32, response: int) -> bool:
    # A window holds a sample more at some steps, so a count may settle just below the one before the gap.
    settled = series.lacking <= lacking < min(_JITTER, series.most_lacking / 2)
    series.lacking, series.most_lacking = lacking, max(series.most_lacking, lacking)
    reach = _UNEVEN * lacking * abs(series.before) + _ODD * series.sizes[1]
    return not (settled or (response == Response.SINKS and abs(value - series.before) > reach))


@inlined
def _is_odd(series: Record, value: float, response: int) -> bool:
    was_present, series.present = series.present, not np.isnan(value)
    if not series.present:
        return bool(was_present)
    change, series.last = value - series.last - series.slope, value
    if not was_present:
        series.moved = 0
        return False
    series.moved, series.samples = _KEPT * series.moved + change, series.samples + 1
    gain, odd = max(1 / series.samples, _SIZE_GAIN), False
    for which, size in enumerate((change, series.moved)):
        usual = _ODD * series.sizes[which] + resolution(value)
        odd |= abs(size) > usual and (response != Response.SINKS or size * (value - size) < 0)
        # A gap must not widen what is usual, or the next one would be missed.
        counted = clip(size, max(usual, _AWAKENING * abs(size))) if gain == _SIZE_GAIN else size
        series.sizes[which] += gain * (abs(counted) - series.sizes[which])
        series.slope += _SLOPE_GAIN * counted * (which == 0)
    return bool(odd and response != Response.NONE and series.samples > _UNKNOWN_FOR)
