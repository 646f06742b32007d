"""Forecasts for some horizons at every step, each with an interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Block, Floats, Forecasts, Ints, Layout, State
from detectors.forecasts.blend import VIEW, WORK, blend, look
from detectors.forecasts.candidates import Grid, fill_candidates, observe, past_record, patterns_at, plausible
from detectors.forecasts.record import RECORD, settle, store
from detectors.loop import Ahead
from detectors.pace import Pace
from detectors.scoring.units import UNITS, in_units
from detectors.scoring.weights import FORECAST_WEIGHTS_FILE, shipped_weights
from detectors.settings import DAY, Settings

_NO_TRACE = np.zeros((0, 0, 0), VIEW)


class Forecaster:
    def __init__(self, settings: Settings, horizons: Sequence[int], weights: NDArray[Any] | None = None) -> None:
        self._settings, self._grid, self._pace = settings, Grid.of(settings.step), Pace.of(settings)
        self._weights = shipped_weights(FORECAST_WEIGHTS_FILE) if weights is None else weights
        # It needs the seasonal model's view so far ahead.
        self.seconds = np.array([0, *(max(horizon, 1) for horizon in horizons)])
        self._names = [f"after {horizon}s" for horizon in horizons]
        self.layout: Layout = {"units": UNITS, "past": past_record(settings.step), **dict.fromkeys(self._names, RECORD)}

    def run(self, state: State, block: Block, answer: Ahead, trace: NDArray[Any] = _NO_TRACE) -> list[Forecasts]:
        """By horizon. `auto` has given the answer, for `seconds`."""
        values, units = in_units(state["units"], block.values, self._pace)
        if units is not None:
            answer = answer._replace(levels=answer.levels / units, seasons=answer.seasons / units)
        # One array for all horizons, so that their number needs no new compilation.
        records = np.stack([state[name].view((np.void, RECORD.itemsize)) for name in self._names], axis=1).view(RECORD)
        lines, work = np.full((len(self._names), 3, *values.shape), np.nan), np.zeros(1, WORK)
        _run(state["past"], records, self._weights, self._grid, block.times, values, answer, work, lines, trace)
        lines = (lines if units is None else lines * units).clip(self._settings.lowest, self._settings.highest)
        records["latest"], records["made_at"] = lines[..., -1].transpose(2, 0, 1), block.times[-1]
        for at, name in enumerate(self._names):
            state[name][:] = records[:, at]
        return [Forecasts(*three) for three in lines]

    def latest(self, state: State, now: int) -> list[Forecasts]:
        """Those of the last step."""
        records = (state[name] for name in self._names)
        return [Forecasts(*np.where(record["made_at"] == now, record["latest"].T, np.nan)) for record in records]


@compiled
def _run(
    pasts: NDArray[Any],
    records: NDArray[Any],
    weights: NDArray[Any],
    grid: Grid,
    times: Ints,
    values: Floats,
    ahead: Ahead,
    works: NDArray[Any],
    lines: Floats,
    trace: NDArray[Any],
) -> None:
    work, scratch = works[0], np.empty(DAY // grid.bucket + len(works[0].candidates))
    for row in range(len(values)):
        past = pasts[row]
        for column, time in enumerate(times):
            if not past.samples:
                past.origin = values[row, column]
            value = values[row, column] - past.origin
            for at, seconds in enumerate(ahead.seconds):
                season = ahead.seasons[at, row, column]
                usual = ahead.levels[at, row, column] + season - past.origin
                if np.isnan(usual):
                    break
                then = patterns_at(past, grid, time, time + seconds, ahead.clocks[at, column], usual, season, scratch)
                if not at:
                    if np.isnan(value):
                        past.value, past.departure, past.from_days = usual, usual - season, 0.0
                    else:
                        value = plausible(past, grid.step, value)
                        observe(past, grid, time, value, then, scratch)
                    continue
                record = records[row, at - 1]
                if not np.isnan(value):
                    settle(record, time, seconds, grid.step, value)
                fill_candidates(work.candidates, past, then, seconds / grid.step)
                look(work, past, record, seconds, grid.step, scratch)
                forecast, below, above = blend(work, weights[0])
                lower = forecast - below * np.exp(record.widening[0])
                upper = forecast + above * np.exp(record.widening[1])
                if not np.isnan(value):
                    store(record, time, seconds, grid.step, work.candidates, lower, upper)
                for line, figure in enumerate((forecast, lower, upper)):
                    lines[at - 1, line, row, column] = past.origin + figure
                if len(trace):
                    trace[at - 1, row, column] = work.seen
                    trace[at - 1, row, column].base += past.origin
