"""What `min_deviation` must not hide. The prediction follows a slow drift, and a frozen value, so each error is small.

drift   the value less its profiles, from where that stood before the hidden flags began
frozen  the distance that the series would usually have covered, up to its usual range
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import Record, compiled, inlined
from detectors.contract import Floats, Ints, Kind, Measure
from detectors.settings import DAY, HOUR

TOTALS = np.dtype(
    [
        *((name, "f8") for name in ("previous", "pace", "covered", "lowest", "highest")),
        *((name, "f8") for name in ("anchor", "smoothed", "furthest")),  # the last is signed, and 0 without a drift
        *((name, "i8") for name in ("samples", "hidden", "furthest_at", "shown_at")),
    ]
)
_ANCHOR, _RANGE_MEMORY, _SMOOTHING = 6 * HOUR, 4 * DAY, 8
_PACE_MEMORY = 200  # steps
_FEWEST_HIDDEN = 2  # flags; one is a blip
_RETURNED = 0.5  # of the furthest that it had gone
_STOPPED = 6 * HOUR  # without getting further
_CYCLE_KNOWN = 5 * DAY  # until the profiles have settled, a daily cycle or sawtooth looks like a drift


@compiled
def measure_totals(
    rows: NDArray[Any],
    step: int,
    adapt_after: int,
    times: Ints,
    values: Floats,
    expected: Floats,
    seasons: Floats,
    least: Floats,
    deviations: Floats,
    scores: Floats,
    kinds: NDArray[np.int8],
    reasons: NDArray[Any],
) -> None:
    """Raises `deviations` to the totals. A drift that was hidden is flagged when it reaches `least`, even if by then
    the model has accepted it.
    """
    for row in range(len(values)):
        state = rows[row]
        for column, time in enumerate(times):
            value, flagged = values[row, column], scores[row, column] > 1
            plain = value - seasons[row, column]
            if not np.isfinite(plain):
                continue
            state.samples += 1
            covered = _covered(state, step, value, flagged)
            if kinds[row, column] == Kind.FLAT.value:
                deviations[row, column] = max(deviations[row, column], covered)
                continue
            hidden = flagged and deviations[row, column] <= least[row, column]
            total = _drift(state, step, time, plain, flagged, hidden)
            if abs(total) > least[row, column]:
                state.shown_at = state.shown_at or time
                settled, along = state.samples * step > _CYCLE_KNOWN, (value - expected[row, column]) * total > 0
                if (hidden or not flagged) if settled else (hidden and along):
                    deviations[row, column], scores[row, column] = abs(total), abs(total) / least[row, column]
                    kinds[row, column] = Kind.SHIFT_UP.value if total > 0 else Kind.SHIFT_DOWN.value
                    reasons[row, column].measure = Measure.DRIFT.value
                    reasons[row, column].multiple = scores[row, column]
            if state.shown_at and time - state.shown_at >= adapt_after:
                _forget_drift(state)


@inlined
def _covered(state: Record, step: int, value: float, flagged: bool) -> float:
    if state.samples == 1:
        state.previous = state.lowest = state.highest = value
    state.covered = state.covered + state.pace if value == state.previous else 0.0
    if not flagged:
        state.pace += (abs(value - state.previous) - state.pace) / min(state.samples, _PACE_MEMORY)
        shrunk = (state.highest - state.lowest) * step / (_RANGE_MEMORY + step) / 2
        state.lowest, state.highest = min(state.lowest + shrunk, value), max(state.highest - shrunk, value)
    state.previous = value
    return float(min(state.covered, state.highest - state.lowest))


@inlined
def _drift(state: Record, step: int, time: int, plain: float, flagged: bool, hidden: bool) -> float:
    """The total, once flags have been hidden for long enough, or 0."""
    state.smoothed += (plain - state.smoothed) / min(state.samples, _SMOOTHING)
    distance = state.smoothed - state.anchor
    if hidden and not state.furthest:
        state.furthest, state.furthest_at = distance, time
    if not state.furthest:
        if not flagged:
            state.anchor += (plain - state.anchor) * max(step / (_ANCHOR + step), 1 / state.samples)
        return 0.0
    state.hidden += hidden
    if distance / state.furthest > 1:
        state.furthest, state.furthest_at = distance, time
    if distance / state.furthest < _RETURNED or time - state.furthest_at > max(_STOPPED, _SMOOTHING * step):
        _forget_drift(state)
    if state.hidden < _FEWEST_HIDDEN:
        return 0.0
    # The present value must agree, so that the flags end with their cause.
    return float(distance * ((plain - state.anchor) / distance > _RETURNED))


@inlined
def _forget_drift(state: Record) -> None:
    state.anchor, state.furthest, state.hidden, state.shown_at = state.smoothed, 0.0, 0, 0
