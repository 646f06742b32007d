"""The default detector."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.calibration import Calibration
from detectors.compiled import compiled
from detectors.contract import Block, Floats, Layout, Scores, State
from detectors.settings import Settings

_BASELINE = np.dtype([("count", "f8"), ("level", "f8")])


class Auto:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._calibration = Calibration(settings)

    @property
    def layout(self) -> Layout:
        return {"baseline": _BASELINE, **self._calibration.layout}

    def run(self, state: State, block: Block) -> Scores:
        expected = np.full_like(block.values, np.nan)
        _predict(state["baseline"], block.values, expected)
        return self._calibration.run(state, block, expected)

    def forecast(self, state: State, now: int, time: int, clock: int) -> Floats:
        """What each series is expected to be at `time`, which reads `clock`. `now` is the last step that was run."""
        rows = state["baseline"]
        return np.where(rows["count"] > 60, rows["level"].clip(self._settings.lowest, self._settings.highest), np.nan)


@compiled
def _predict(rows: NDArray[Any], values: Floats, expected: Floats) -> None:
    for row in range(len(values)):
        state = rows[row]
        for column in range(values.shape[1]):
            if state.count:
                expected[row, column] = state.level
            if not np.isnan(values[row, column]):
                state.count += 1
                state.level += (values[row, column] - state.level) / min(state.count, 10)
