"""Turns any model's errors into scores and bands."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Block, Floats, Kind, Layout, Scores, State
from detectors.settings import Settings

_CALIBRATION = np.dtype([("count", "f8"), ("spread", "f8")])


class Calibration:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @property
    def layout(self) -> Layout:
        return {"calibration": _CALIBRATION}

    def run(self, state: State, block: Block, expected: Floats) -> Scores:
        settings = self._settings
        width = np.full_like(expected, np.nan)
        _widths(state["calibration"], block.values - expected, width)
        expected = expected.clip(settings.lowest, settings.highest)
        least = np.maximum(settings.min_absolute, max(settings.min_relative, 1e-9) * abs(expected)) + 1e-300
        width = np.maximum(width / settings.sensitivity, least)
        error = block.values - expected
        score = abs(error) / width
        kind = np.where(score > 1, np.where(error > 0, Kind.SPIKE, Kind.DIP), Kind.NONE).astype(np.int8)
        lower, upper = np.maximum(expected - width, settings.lowest), np.minimum(expected + width, settings.highest)
        return Scores(expected, lower, upper, score, kind, np.where(score > 1, expected, block.values))


@compiled
def _widths(rows: NDArray[Any], errors: Floats, widths: Floats) -> None:
    for row in range(len(errors)):
        state = rows[row]
        for column in range(errors.shape[1]):
            if state.count >= 60:
                widths[row, column] = 7 * state.spread
            if not np.isnan(errors[row, column]):
                state.count += 1
                state.spread += (abs(errors[row, column]) - state.spread) / min(state.count, 1000)
