"""Pairs the series of two replies. They match if the labels that both have agree."""

from collections import defaultdict

import numpy as np

from detectors.contract import Ints
from exporter.series import labels_of

_Names = frozenset[str]
_MOST_MATCHES = 8  # for one series; that is enough to show that it is ambiguous, and bounds the work


def matching_rows(series: list[bytes], others: list[bytes], whole: bool = False) -> Ints:
    """A row of series, over a row of the others that they match. With `whole`, a series must have all their labels."""
    pairs = []
    others_by_names = _by_names(others)
    for names, ours in _by_names(series).items():
        for other_names, theirs in others_by_names.items():
            shared, found = sorted(names & other_names), defaultdict(list)
            if (other_names and not shared) or (whole and other_names - names):  # it is about something else
                continue
            for row, labels in theirs:
                found[tuple(labels[name] for name in shared)].append(row)
            for row, labels in ours:
                pairs += [
                    (row, other) for other in found.get(tuple(labels[name] for name in shared), ())[:_MOST_MATCHES]
                ]
    return np.array(pairs, np.int64).reshape(-1, 2).T


def lacking_labels(series: list[bytes], others: list[bytes]) -> list[str]:
    """Those that some of the others have, and none of the series."""
    names = {name for key in others for name in labels_of(key)} - {"__name__"} if series else set()
    return sorted(name for name in names if not any(f'"{name}":'.encode() in key for key in series))


def _by_names(keys: list[bytes]) -> dict[_Names, list[tuple[int, dict[str, str]]]]:
    grouped = defaultdict(list)
    for row, labels in enumerate(map(labels_of, keys)):
        grouped[frozenset(labels) - {"__name__"}].append((row, labels))
    return grouped
