"""Pairs the series of two replies. They match if the labels that both have agree."""

from collections import defaultdict

import numpy as np

from detectors.contract import Ints
from exporter.series import labels_of

_Names = frozenset[str]
_MOST_MATCHES = 8  # for one series; that is enough to show that it is ambiguous, and bounds the work


def matching_rows(series: list[bytes], others: list[bytes]) -> Ints:
    """A row of series, over a row of the others that they match."""
    pairs = []
    others_by_names = _by_names(others)
    for names, ours in _by_names(series).items():
        for other_names, theirs in others_by_names.items():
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
