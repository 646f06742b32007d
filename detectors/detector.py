"""A detector is a model that predicts, with the features and the scorer that all detectors share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Block, Detector, Floats, Kind, Layout, Scores, State
from detectors.loop import SCRATCH, TRACE, Ahead, run_block
from detectors.models.seasonal.clock_change import clock_changes
from detectors.models.seasonal.profiles import plan_cycles
from detectors.pace import Pace
from detectors.scoring.scorer import HEADS
from detectors.scoring.strictness import Verdicts, apply_settings, settings_layout
from detectors.scoring.thresholds import threshold_layout, with_threshold
from detectors.scoring.units import UNITS, in_units
from detectors.scoring.weights import shipped_weights
from detectors.settings import Settings
from detectors.state import RECORDS, Components

_NO_TRACE = np.zeros((0, 0), TRACE)


class Predictor(Protocol):
    @property
    def layout(self) -> Layout: ...

    def predict(self, state: State, block: Block) -> Floats:
        """Each step's prediction from the trusted values before it, or NaN."""


class Auto(Detector):
    """The seasonal model, with the features and the scorer."""

    def __init__(self, settings: Settings, weights: NDArray[Any] | None = None) -> None:
        self._settings, self._pace = settings, Pace.of(settings)
        self._plans = plan_cycles(settings.step)
        self._weights = shipped_weights() if weights is None else weights

    @property
    def layout(self) -> Layout:
        return {
            "units": UNITS,
            **RECORDS,
            **threshold_layout(self._settings.threshold),
            **settings_layout(self._settings),
        }

    def run(
        self,
        state: State,
        block: Block,
        predict: Callable[[Block], Floats] | None = None,
        trace: NDArray[Any] = _NO_TRACE,
        ahead: Ahead | None = None,
    ) -> Scores:
        """With `predict`, its predictions are judged. Where it has none, the features only learn.

        The first horizon of `ahead` must be 0.
        """
        if ahead is None:
            wanted = int("totals" in state)
            ahead = Ahead.asking(np.zeros(wanted, np.int64), np.tile(block.clock, (wanted, 1)), len(block.values))
        settings, pace = self._settings, self._pace
        values, units = in_units(state["units"], block.values, pace)
        verdicts = Verdicts.blank(values.shape)
        if predict:
            trusted = np.where(block.trusted == block.values, values, block.trusted / (1 if units is None else units))
            verdicts.expected[:] = predicted = predict(replace(block, values=values, trusted=trusted))
        changes = np.zeros_like(block.times) if settings.zoned else clock_changes(block.times)
        components, times = Components(*(state[name] for name in RECORDS)), (block.times, block.clock, changes)
        scratch = np.zeros(1, SCRATCH)
        scratch["heads"] = HEADS
        scratch["explained_above"] = (settings.threshold.method == "auto") / settings.sensitivity
        run_block(components, self._plans, pace, self._weights, *times, values, verdicts, scratch, trace, ahead)
        if predict:
            for figures in verdicts[:4]:
                figures[np.isnan(predicted)] = np.nan
        incidents = (verdicts.score > 1) & (verdicts.kind != Kind.FLAT)
        verdicts = with_threshold(state, settings.threshold, values, verdicts)
        if units is not None:
            for figures in (*verdicts[:3], *ahead.levels, *ahead.seasons):
                figures *= units
        trusted = np.where(incidents, verdicts.expected, block.values)
        return apply_settings(settings, state, block, verdicts, ahead.seasons, trusted)


class ModelDetector(Detector):
    """Another model's predictions, judged as `auto` judges its own."""

    def __init__(self, model: Predictor, settings: Settings) -> None:
        self._model, self._judge = model, Auto(settings)

    @property
    def layout(self) -> Layout:
        if shared := self._model.layout.keys() & self._judge.layout.keys():
            raise ValueError(f"the scorer has an array called {min(shared)!r}; give the model's another name")
        return {**self._model.layout, **self._judge.layout}

    def run(self, state: State, block: Block) -> Scores:
        return self._judge.run(state, block, partial(self._model.predict, state))
