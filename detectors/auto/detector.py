"""The default detector: the baseline and the calibration in one loop, so that an incident is never learned."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.auto.baseline import BASELINE, begin, carried, learn, level_at, usual_at
from detectors.auto.seasons import locate, plan_cycles, read
from detectors.calibration.judge import LEARNING, judge
from detectors.calibration.pace import Pace
from detectors.calibration.scoring import Calibration, Verdicts, bounded, enter
from detectors.compiled import compiled
from detectors.contract import Block, Detector, Floats, Ints, Layout, Scores, State
from detectors.settings import DAY, Settings


class Auto(Detector):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._calibration = Calibration(settings)
        self._plans = plan_cycles(settings.step)

    @property
    def layout(self) -> Layout:
        return {"baseline": BASELINE, **self._calibration.layout}

    def run(self, state: State, block: Block) -> Scores:
        verdicts, pace = Verdicts.blank(block.values.shape), self._calibration.pace
        _run(state["baseline"], state["judge"], self._plans, pace, block.times, block.clock, block.values, verdicts)
        return self._calibration.present(state, block.values, verdicts)

    def forecast(self, state: State, now: int, time: int, clock: int) -> Floats:
        """What each series is expected to be at `time`, which reads `clock`. `now` is the last step that was run."""
        values, pace = np.full(len(state["baseline"]), np.nan), self._calibration.pace
        # A departure fades within hours, while the level takes a day to follow it.
        lasting = float(np.exp(-4 * pace.level * (time - now) / pace.step))
        _forecast(state["baseline"], state["judge"], self._plans, time, clock, lasting, values)
        return values.clip(self._settings.lowest, self._settings.highest)


@compiled
def _run(
    baselines: NDArray[Any],
    judges: NDArray[Any],
    plans: NDArray[Any],
    pace: Pace,
    times: Ints,
    clocks: Ints,
    values: Floats,
    verdicts: Verdicts,
) -> None:
    for row in range(len(values)):
        baseline, state = baselines[row], judges[row]
        for column in range(len(times)):
            time, clock, value = times[column], clocks[column], bounded(values[row, column])
            if not baseline.samples:
                if not np.isnan(value):
                    begin(baseline, time, value)
                continue
            shifted = state.incident.former != 0 and time - state.incident.accepted_at < 2 * DAY
            usual, up, down = usual_at(baseline, plans, pace, time, clock, shifted)
            expected = verdicts.expected[row, column] = usual + carried(baseline)
            verdict = judge(state, pace, time, clock, value, expected, usual, up, down)
            enter(verdicts, row, column, verdict)
            if not np.isnan(value):
                learn(baseline, plans, pace, time, usual, value - usual, verdict)


@compiled
def _forecast(
    baselines: NDArray[Any],
    judges: NDArray[Any],
    plans: NDArray[Any],
    time: int,
    clock: int,
    lasting: float,
    values: Floats,
) -> None:
    for row in range(len(values)):
        baseline = baselines[row]
        if baseline.samples > LEARNING:
            values[row] = level_at(baseline, time) + lasting * baseline.weights[2] * judges[row].views.local
            for cycle in range(3):
                if plans[cycle].bins:
                    index, passed = locate(plans[cycle], clock)
                    values[row] += read(baseline.seasons, cycle, plans[cycle], index, passed)[0]
