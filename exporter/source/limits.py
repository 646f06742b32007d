"""Gives each series its limit from the answer to the limit's query."""

from dataclasses import dataclass, field

import numpy as np

from detectors.contract import Floats, Ints
from exporter.series import Frame
from exporter.source.matching import matching_rows


@dataclass
class LimitMatcher:
    """The pairs are worked out again only when either side's series change."""

    _keys: tuple[list[bytes], list[bytes]] = ([], [])
    _pairs: Ints = field(default_factory=lambda: np.zeros((2, 0), np.int64))

    def match(self, frame: Frame, limits: Frame) -> tuple[Floats, str]:
        """NaN where there is none, or several that differ. Also says what is amiss."""
        if self._keys != (frame.keys, limits.keys):
            self._keys, self._pairs = (frame.keys, limits.keys), matching_rows(frame.keys, limits.keys)
        (rows, others), (lowest, highest) = self._pairs, np.full((2, *frame.values.shape), np.nan)
        np.fmin.at(lowest, rows, limits.values[others])
        np.fmax.at(highest, rows, limits.values[others])
        problem = ""
        if frame.keys and not len(rows):
            problem = "no series has a limit: the labels that it shares with the query's series must agree"
        elif ambiguous := np.count_nonzero((lowest < highest).any(axis=1)):
            problem = f"{ambiguous} series match several limits, and get none; narrow the limit's query"
        return np.where(lowest == highest, lowest, np.nan), problem
