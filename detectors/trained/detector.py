"""A fitted model as a detector: it predicts, keeps history to be fitted on, and takes over the results."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Arrays, Block, Detector, Flags, Floats, Ints, Layout, Scores, State
from detectors.detector import Auto
from detectors.settings import Settings
from detectors.trained.history import history_record, recall, record
from detectors.trained.model import Fit, Model
from detectors.trained.shifts import SHIFTS, without_shifts

_LAST_RUN = np.dtype([("step", "i8"), ("samples", "i8")])
TICKET = np.dtype([("place", "i8")])  # 1 + the row's place in the run under way; a reset clears it, an heir shares it
_CELLS_A_RUN, _CELLS_A_REPLAY = 8_100_000, 250_000  # these bound the memory of training

Clock = Callable[[Ints], Ints]  # gives Block.clock for times


@dataclass(frozen=True)
class Result:
    time: int  # the last step that the run saw
    fit: Fit
    shared: Arrays
    state: Arrays  # of the run's rows, at `time`; empty for a shared model


class TrainedDetector(Detector):
    """`prepare` copies what a training run needs, so scoring can go on until `install` swaps its result in."""

    def __init__(self, model: Model, settings: Settings, history_steps: int, retrain_every: int) -> None:
        self.model = model
        self._step, self._adapt_after = settings.step, settings.adapt_after
        self._judge = Auto(settings)
        self._history_steps = history_steps
        self._retrain_every = retrain_every
        self._last_shared_run = np.zeros(1, _LAST_RUN)

    @property
    def layout(self) -> Layout:
        own = {"history": history_record(self._history_steps), "ticket": TICKET, "last_run": _LAST_RUN}
        return {**own, "shifts": SHIFTS, **self.model.layout, **self._judge.layout}

    def judging_by(self, settings: Settings) -> Self:
        """For scoring some series differently. The model is shared."""
        other = copy(self)
        other._adapt_after, other._judge = settings.adapt_after, Auto(settings)
        return other

    def run(self, state: State, block: Block, frozen: Flags | bool = False) -> Scores:
        """`frozen` marks incidents whose values are trusted all the same. They too are kept out of training."""

        def predict(scaled: Block) -> Floats:
            level, shift = without_shifts(state["shifts"], scaled, self._adapt_after)
            record(state["history"], level, self._step, frozen)
            return self.model.predict(state, level) + shift

        return self._judge.run(state, block, predict)

    def prepare(self, state: State, now: int, clock: Clock) -> Callable[[], Result] | None:
        """The training run that is due after the step `now`, if any. Only the newest one may be installed."""
        history = state["history"]
        wanted = history["samples"] >= self.model.fewest_samples
        wanted &= history["newest"] > now // self._step - self._history_steps
        if not self.model.shared:
            wanted &= self._due(state["last_run"], history["samples"], history["newest"], now)
        elif wanted.any():
            wanted &= self._due(self._last_shared_run, history["samples"][wanted].max(), history["newest"].max(), now)
        if not wanted.any():
            return None
        rows = np.random.default_rng(now).permutation(np.flatnonzero(wanted))
        most = min(self.model.rows_a_run, _CELLS_A_RUN // self._history_steps)
        rows = np.sort(rows[np.argsort(self.model.ready(state)[rows], kind="stable")][:most])
        state["ticket"]["place"] = 0
        state["ticket"]["place"][rows] = 1 + np.arange(len(rows))
        times = now - self._step * np.arange(self._history_steps)[::-1]
        taken = {name: state[name][rows] for name in ("history", "last_run", *self.model.layout)}
        return partial(deepcopy(self)._train, taken, times, clock(times))

    def install(self, state: State, result: Result, now: int, clock: Clock) -> None:
        if self.model.shared:
            self.model.restore(result.shared)
            self._last_shared_run = result.shared["last_shared_run"]
            return
        rows = np.flatnonzero(state["ticket"]["place"])
        learned = _take(result.state, state["ticket"]["place"][rows] - 1)
        first = max(result.time, now - self._history_steps * self._step) + self._step
        if len(times := np.arange(first, now + 1, self._step)):
            self.model.predict(learned, self._recall(state["history"][rows], times, clock(times)))
        for name, array in learned.items():
            state[name][rows] = array

    def export(self) -> Arrays:
        own = {"identity": np.array(self.model.identity), "last_shared_run": self._last_shared_run}
        return self.model.export() | own

    def restore(self, state: State, saved: State) -> bool:
        """False if `saved` was fitted with other options: then only the history is kept, to fit from at once."""
        if str(saved.get("identity")) == self.model.identity:
            self.model.restore(saved)
            self._last_shared_run = saved["last_shared_run"]
            return True
        for name in ("last_run", *([] if self.model.shared else self.model.layout)):
            state[name][:] = np.zeros((), state[name].dtype)
        return False

    def _due(self, last_run: NDArray[Any], samples: Ints, newest: Ints, now: int) -> Flags:
        """Whenever the history has doubled, and then on the schedule."""
        doubled = np.minimum(samples, self._history_steps) >= 2 * last_run["samples"]
        old = now - last_run["step"] * self._step >= self._retrain_every
        return np.asarray((doubled | old) & (newest > last_run["step"]))

    def _recall(self, history: NDArray[Any], times: Ints, clock: Ints) -> Block:
        values = recall(history, times, self._step)
        return Block(times, clock, values, values)

    def _train(self, state: Arrays, times: Ints, clock: Ints) -> Result:
        history, now = state.pop("history"), int(times[-1])
        state["last_run"]["step"], state["last_run"]["samples"] = now // self._step, history["samples"]
        fit = self.model.fit(state, self._recall(history, times, clock))
        self._last_shared_run[0] = now // self._step, history["samples"].max()
        if self.model.shared:
            return Result(now, fit, self.export(), {})
        # Running the history through a series' own model brings it up to the present.
        size = max(1, _CELLS_A_REPLAY // len(times))
        for rows in (slice(start, start + size) for start in range(0, len(history), size)):
            self.model.predict(_take(state, rows), self._recall(history[rows], times, clock))
        return Result(now, fit, self.export(), state)


def _take(state: State, rows: Ints | slice) -> Arrays:
    return {name: array[rows] for name, array in state.items()}
