"""A fitted model as a detector: it predicts, keeps history to be fitted on, and takes over the results."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.calibration.scoring import Calibration
from detectors.contract import Arrays, Block, Detector, Flags, Ints, Layout, Scores, State
from detectors.settings import Settings
from detectors.trained.history import history_record, recall, record
from detectors.trained.model import Fit, Model
from detectors.trained.shifts import SHIFTS, without_shifts

_LAST_RUN = np.dtype([("step", "i8"), ("samples", "i8")])
_PROGRESS = np.dtype(
    [
        ("unscored", "i8"),  # samples that came while there was no model, so that the calibration has not seen them
        ("ticket", "i8"),  # 1 + the row's place in the run under way; a reset clears it and an heir shares it
    ]
)
_CELLS_A_RUN, _CELLS_A_REPLAY = 8_100_000, 250_000  # these bound the memory of training

Clock = Callable[[Ints], Ints]  # gives Block.clock for times


@dataclass(frozen=True)
class Result:
    time: int  # the last step that the run saw
    fit: Fit | None  # None if the run only calibrated series for the shared model
    shared: Arrays
    state: Arrays  # of the run's rows, at `time`


class TrainedDetector(Detector):
    """`prepare` copies what a training run needs, so scoring can go on until `install` swaps its result in."""

    def __init__(self, model: Model, settings: Settings, history_steps: int, retrain_every: int) -> None:
        self.model = model
        self._step, self._adapt_after = settings.step, settings.adapt_after
        self._calibration = Calibration(settings)
        self._history_steps = history_steps
        self._retrain_every = retrain_every
        self._last_shared_run = np.zeros(1, _LAST_RUN)

    @property
    def layout(self) -> Layout:
        own = {"history": history_record(self._history_steps), "progress": _PROGRESS, "last_run": _LAST_RUN}
        return {**own, "shifts": SHIFTS, **self.model.layout, **self._calibration.layout}

    def run(self, state: State, block: Block, frozen: Flags | bool = False) -> Scores:
        """`frozen` marks incidents whose values are trusted all the same. They too are kept out of training."""
        level, shift = without_shifts(state["shifts"], block, self._adapt_after)
        record(state["history"], level, self._step, frozen)
        expected, ready = self.model.predict(state, level) + shift, self.model.ready(state)
        if not ready.all():
            state["progress"]["unscored"] += np.isfinite(block.values).sum(axis=1) * ~ready
        if not ready.any():
            lower, upper, score = (expected.copy() for _ in range(3))
            return Scores(expected, lower, upper, score, np.zeros(expected.shape, np.int8), block.values)
        return self._calibration.run(state, block, expected)

    def prepare(self, state: State, now: int, clock: Clock, head_start: State) -> Callable[[], Result] | None:
        """The training run that is due after the step `now`, if any. Only the newest one may be installed.

        A first calibration builds on the arrays in `head_start`: the history is too short to show what weeks reach.
        """
        history, uncalibrated = state["history"], self._uncalibrated(state)
        usable = history["samples"] >= self.model.fewest_samples
        usable &= history["newest"] > now // self._step - self._history_steps
        if not usable.any():
            return None
        if self.model.shared:
            refit = self._due(self._last_shared_run, history["samples"][usable].max(), history["newest"].max(), now)[0]
            wanted = usable & (refit | uncalibrated & self.model.ready(state))
        else:
            refit, wanted = True, usable & self._due(state["last_run"], history["samples"], history["newest"], now)
        if not wanted.any():
            return None
        rows = np.random.default_rng(now).permutation(np.flatnonzero(wanted))
        most = min(self.model.rows_a_run, _CELLS_A_RUN // self._history_steps)
        rows = np.sort(rows[np.argsort(~uncalibrated[rows], kind="stable")][:most])
        state["progress"]["ticket"] = 0
        state["progress"]["ticket"][rows] = 1 + np.arange(len(rows))
        times = now - self._step * np.arange(self._history_steps)[::-1]
        taken = _take(state, rows)
        _clear(taken, list(self._calibration.layout))
        return partial(deepcopy(self)._train, taken | _take(head_start, rows), times, clock(times), bool(refit))

    def install(self, state: State, result: Result, now: int, clock: Clock) -> None:
        rows = np.flatnonzero(state["progress"]["ticket"])
        learned = _take(result.state, state["progress"]["ticket"][rows] - 1)
        if not self.model.shared:
            first = max(result.time, now - self._history_steps * self._step) + self._step
            if len(times := np.arange(first, now + 1, self._step)):
                self.model.predict(learned, self._recall(state["history"][rows], times, clock(times)))
            for name in (*self.model.layout, "last_run"):
                state[name][rows] = learned[name]
        elif result.fit:
            self.model.restore(result.shared)
            self._last_shared_run = result.shared["last_shared_run"]
        calibrated = self._uncalibrated(learned) & self.model.ready(learned)
        for name in self._calibration.layout:
            state[name][rows[calibrated]] = learned[name][calibrated]
        state["progress"]["unscored"][rows[calibrated]] = 0

    def export(self) -> Arrays:
        own = {"identity": np.array(self.model.identity), "last_shared_run": self._last_shared_run}
        return self.model.export() | own

    def restore(self, state: State, saved: State) -> bool:
        """False if `saved` was fitted with other options: then only the history is kept, to fit from at once."""
        if str(saved.get("identity")) == self.model.identity:
            self.model.restore(saved)
            self._last_shared_run = saved["last_shared_run"]
            return True
        _clear(state, [*self._calibration.layout, "last_run", *([] if self.model.shared else self.model.layout)])
        state["progress"]["unscored"] = state["history"]["samples"]
        return False

    def _due(self, last_run: NDArray[Any], samples: Ints, newest: Ints, now: int) -> Flags:
        """Whenever the history has doubled, and then on the schedule."""
        doubled = np.minimum(samples, self._history_steps) >= 2 * last_run["samples"]
        old = now - last_run["step"] * self._step >= self._retrain_every
        return np.asarray((doubled | old) & (newest > last_run["step"]))

    def _uncalibrated(self, state: State) -> Flags:
        return np.asarray(state["progress"]["unscored"] >= self.model.fewest_samples)

    def _recall(self, history: NDArray[Any], times: Ints, clock: Ints) -> Block:
        values = recall(history, times, self._step)
        return Block(times, clock, values, values)

    def _train(self, state: Arrays, times: Ints, clock: Ints, refit: bool) -> Result:
        history, now = state.pop("history"), int(times[-1])
        state["last_run"]["step"], state["last_run"]["samples"] = now // self._step, history["samples"]
        fit = None
        if refit:
            fit = self.model.fit(state, self._recall(history, times, clock))
            self._last_shared_run[0] = now // self._step, history["samples"].max()
        # Running the history through the model calibrates it, and brings a series' own model up to the present.
        needed = np.flatnonzero(self._uncalibrated(state) | (not self.model.shared))
        size = max(1, _CELLS_A_REPLAY // len(times))
        for rows in (needed[start : start + size] for start in range(0, len(needed), size)):
            part, past = _take(state, rows), self._recall(history[rows], times, clock)
            if self.model.shared:
                _clear(part, list(self.model.layout))
            expected = self.model.predict(part, past)
            if self._uncalibrated(part).any():
                shift = part["shifts"]["total"][:, None]
                self._calibration.run(part, replace(past, values=past.values + shift), expected + shift)
            for name in part:
                state[name][rows] = part[name]
        return Result(now, fit, self.export(), state)


def _take(state: State, rows: Ints) -> Arrays:
    return {name: array[rows] for name, array in state.items()}


def _clear(state: State, names: list[str]) -> None:
    for name in names:
        state[name][:] = np.zeros((), state[name].dtype)
