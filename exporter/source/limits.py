"""Gives each series its limit from the answer to the limit's query. They match if the labels that both have agree."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from detectors.contract import Floats, Ints
from exporter.series import Frame, labels_of

_Names = frozenset[str]
_MOST_MATCHES = 8  # for one series; that is enough to show that it is ambiguous, and bounds the work


@dataclass
class LimitMatcher:
    """The pairs are worked out again only when either side's series change."""

    _keys: tuple[list[bytes], list[bytes]] = ([], [])
    _pairs: Ints = field(default_factory=lambda: np.zeros((2, 0), np.int64))

    def match(self, frame: Frame, limits: Frame) -> tuple[Floats, str]:
        """NaN where there is none, or several that differ. Also says what is amiss."""
        if self._keys != (frame.keys, limits.keys):
            self._keys, self._pairs = (frame.keys, limits.keys), _pairs(frame.keys, limits.keys)
        (rows, others), (lowest, highest) = self._pairs, np.full((2, *frame.values.shape), np.nan)
        np.fmin.at(lowest, rows, limits.values[others])
        np.fmax.at(highest, rows, limits.values[others])
        problem = ""
        if frame.keys and not len(rows):
            problem = "no series has a limit: the labels that it shares with the query's series must agree"
        elif ambiguous := np.count_nonzero((lowest < highest).any(axis=1)):
            problem = f"{ambiguous} series match several limits, and get none; narrow the limit's query"
        return np.where(lowest == highest, lowest, np.nan), problem


def _pairs(series: list[bytes], limits: list[bytes]) -> Ints:
    """A row of series, over a row of the limits that they match."""
    pairs = []
    limits_by_names = _by_names(limits)
    for names, ours in _by_names(series).items():
        for other_names, theirs in limits_by_names.items():
            shared, found = sorted(names & other_names), defaultdict(list)
            if other_names and not shared:  # it is about something else
                continue
            for row, labels in theirs:
                found[tuple(labels[name] for name in shared)].append(row)
            for row, labels in ours:
                pairs += [
                    (row, other) for other in found.get(tuple(labels[name] for name in shared), ())[:_MOST_MATCHES]
                ]
    return np.array(pairs, np.int64).reshape(-1, 2).T


def _by_names(keys: list[bytes]) -> dict[_Names, list[tuple[int, dict[str, str]]]]:
    grouped = defaultdict(list)
    for row, labels in enumerate(map(labels_of, keys)):
        grouped[frozenset(labels) - {"__name__"}].append((row, labels))
    return grouped
