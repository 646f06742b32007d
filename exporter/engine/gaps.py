"""Keeps the steps that a gap in scraping has distorted from the detectors."""

from itertools import compress

import numpy as np

from detectors.contract import Flags, Floats, Layout
from detectors.gaps import GAPS, Response, odd_steps, withheld_steps
from exporter.config.signals import SignalConfig
from exporter.engine.population import Population
from exporter.engine.seating import SeatedFrame
from exporter.series import Frame, Suspects
from exporter.source.inputs import reading_of


class GapWatch:
    def __init__(self, signal: SignalConfig) -> None:
        reading = reading_of(signal.query)
        self._step, self._response, self._sparse = signal.step, reading.response, signal.missing == "zero"
        watched = reading.inputs and (self._response != Response.NONE or self._sparse)
        self.distorts = self._response > Response.NOISE or self._sparse  # a little more noise teaches nothing wrong
        self.layout: Layout = {"gaps": GAPS} if watched else {}

    def suspects(self, population: Population, frame: Frame) -> Suspects | None:
        """Those whose samples must be counted for the next frame. This changes nothing."""
        if not self.layout:
            return None
        known, rows = population.table.state()["gaps"], population.index.find(frame.keys)
        seated = np.flatnonzero(rows >= 0)
        # Those that are not in the frame matter if they have just vanished, or will be read as 0.
        absent = known["present"] | (known["whole"] > 0) & self._sparse
        absent[rows[seated]] = False
        values = np.vstack([frame.values, np.full((np.count_nonzero(absent), len(frame.times)), np.nan)])
        state = np.zeros(len(values), GAPS)
        state[seated], state[len(rows) :] = known[rows[seated]], known[absent]
        doubted, odd = state["whole"] > 0, odd_steps(state, values, self._response, self._sparse)
        chosen = doubted | odd.any(axis=1)
        if not chosen.any():
            return None
        keys = compress([*frame.keys, *population.index.roster.keys[absent]], chosen.tolist())
        return Suspects(list(keys), odd[chosen], doubted[chosen])

    def withheld(self, population: Population, seated: SeatedFrame, steps: slice, values: Floats) -> Flags:
        if not self.layout:
            return np.zeros(values.shape, bool)
        rows = population.table.state()["gaps"]
        return withheld_steps(rows, values, seated.samples(steps), self._step, self._response, self._sparse)
