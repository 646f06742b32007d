"""The two plain thresholds: the mean size of past errors plus a number of their standard deviations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Floats, Kind, Layout, Measure, State
from detectors.features.floats import resolution
from detectors.scoring.strictness import Verdicts
from detectors.scoring.units import LARGEST
from detectors.settings import LEARNING, Threshold


def threshold_layout(threshold: Threshold) -> Layout:
    if threshold.method == "auto":
        return {}
    window = threshold.window if threshold.method == "rolling" else 0
    return {"errors": np.dtype([("count", "i8"), ("mean", "f8"), ("squares", "f8"), ("last", "f8", (window or 1,))])}


def with_threshold(state: State, threshold: Threshold, values: Floats, verdicts: Verdicts) -> Verdicts:
    """Judge each error by the errors before it instead: all of them (`static`), or a window (`rolling`)."""
    if threshold.method == "auto":
        return verdicts
    widths, expected, reason = np.full_like(values, np.nan), verdicts.expected, np.zeros_like(verdicts.reason)
    _fill(state["errors"], threshold.method == "rolling", float(threshold.sigmas), values, expected, widths)
    score, kind = abs(values - expected) / widths, np.where(values > expected, Kind.SPIKE, Kind.DIP).astype(np.int8)
    reason["measure"], reason["multiple"] = Measure.THRESHOLD, np.minimum(score, LARGEST)
    reason["record_days"] = verdicts.reason["record_days"]
    return Verdicts(expected, widths, widths.copy(), score, kind, reason)


@compiled
def _fill(rows: NDArray[Any], rolling: bool, sigmas: float, values: Floats, expected: Floats, widths: Floats) -> None:
    for row in range(len(values)):
        state = rows[row]
        window = len(state.last)
        for column in range(values.shape[1]):
            count = min(state.count, window) if rolling else state.count
            if count >= (min(window, LEARNING) if rolling else LEARNING):
                past = state.last[:count]
                mean, variance = (past.mean(), past.var()) if rolling else (state.mean, state.squares / count)
                widths[row, column] = mean + sigmas * np.sqrt(variance) + resolution(expected[row, column])
            size = abs(values[row, column] - expected[row, column])
            if size < LARGEST:
                state.last[state.count % window] = size
                state.count += 1
                difference = size - state.mean
                state.mean += difference / state.count
                state.squares += difference * (size - state.mean)
