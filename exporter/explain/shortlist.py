"""Keeps the few series that moved most, of any number that pass by."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from detectors.contract import Floats
from detectors.onsets import Shifts, quantiles, shifts
from exporter.explain.meanings import TRAFFIC
from exporter.explain.measures import Measures
from exporter.explain.window import Window
from exporter.incidents.entities import Entity, Labels, call_in

_MOST_KEPT = 3000
_TRIED = 3  # every third span is enough to tell whether a series is worth keeping


def harmful(measures: Measures, moved: Shifts) -> Floats:
    """The strength of each move, weighted by its direction."""
    return np.asarray(moved.strength * np.where(moved.rose, *measures.weights))


class Shortlist:
    def __init__(self, window: Window, entity_of: Callable[[Labels], Entity]) -> None:
        self.seen = 0
        self.traffic = Counter[Entity]()  # usual requests a second, by the metric that counts most
        self._window, self._entity_of = window, entity_of
        self._parts: list[Measures] = []

    def offer(self, measures: Measures) -> None:
        self.seen += len(measures.rows)
        measures = self._window.binned(measures)
        self._count_traffic(measures)
        moving = np.fmin.reduce(measures.values, axis=1) < np.fmax.reduce(measures.values, axis=1)
        self._parts.append(measures.chosen(np.flatnonzero(moving)))
        if sum(len(part.rows) for part in self._parts) > 4 * _MOST_KEPT:
            self._parts = [self.kept()]

    def kept(self) -> Measures:
        every = Measures.joined(self._parts)
        if len(every.rows) <= _MOST_KEPT:
            return every
        moves = (shifts(every.values, span, every.least_noise) for span in self._window.spans[::_TRIED])
        strongest = np.array([harmful(every, moved) for moved in moves]).max(axis=0)
        return every.chosen(np.sort(np.argsort(-strongest, kind="stable")[:_MOST_KEPT]))

    def _count_traffic(self, measures: Measures) -> None:
        rows = [row for row, each in enumerate(measures.rows) if each.meaning is TRAFFIC and not call_in(each.labels)]
        sums = Counter[Entity]()
        for row, level in zip(rows, np.nan_to_num(quantiles(measures.values[rows], 0.75)[0]).tolist(), strict=True):
            sums[self._entity_of(measures.rows[row].labels)] += level
        for entity, level in sums.items():
            self.traffic[entity] = max(self.traffic[entity], level)
