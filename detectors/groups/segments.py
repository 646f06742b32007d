"""Cuts a group's history into stretches of steady entropy. It looks ahead, so it is for reports, not for scores."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from detectors.contract import Floats, Ints

_SHORTEST = 5  # steps
_ROUNDING = 1e-6  # bits


@dataclass(frozen=True)
class Segment:
    start: int  # the first and the last step
    end: int
    entropy: float  # the mean, in bits


def segments(times: Ints, entropy: Floats, window: int = 50) -> list[Segment]:
    """Binary segmentation: cut where the means on either side differ by more than entropy's wandering explains."""
    known = np.isfinite(entropy)
    times, entropy = times[known], entropy[known]
    if not len(times):
        return []
    # Steps less than a window apart share their data, so a window counts as one observation.
    later, earlier = entropy[window:], entropy[:-window]
    changes = abs(later - earlier)[(later > 0) == (earlier > 0)]  # a fall to 0 is a fault, not wandering
    # Entropy that takes few values is unchanged most of the time, so the median alone can be 0.
    wander = max(np.median(changes), changes.mean() / 2) if len(changes) else entropy.std()
    penalty = 2 * np.log(len(times)) * window * max(wander, _ROUNDING) ** 2
    cuts, pending = [0, len(times)], [(0, len(times))]
    while pending:
        first, last = pending.pop()
        if inner := [first + cut for cut in _cuts(entropy[first:last], penalty)]:
            cuts += inner
            pending += pairwise([first, *inner, last])
    return [
        Segment(int(times[first]), int(times[last - 1]), float(entropy[first:last].mean()))
        for first, last in pairwise(sorted(cuts))
    ]


def _cuts(entropy: Floats, penalty: float) -> list[int]:
    """The ends of the stretch that stands out most from the rest, if it does so by enough."""
    count = len(entropy)
    if count < 2 * _SHORTEST:
        return []
    sums = np.r_[0, np.cumsum(entropy - entropy.mean())]
    places = np.r_[0, _SHORTEST : count - _SHORTEST + 1, count]
    # A brief stretch is found only from nearby.
    oddest = places[abs(places - abs(np.diff(sums)).argmax()).argmin()]
    gain, ends = max(_widest(sums, places, int(start)) for start in (0, oddest))
    return sorted(set(ends) - {0, count}) if gain > penalty else []


def _widest(sums: Floats, places: Ints, start: int) -> tuple[float, tuple[int, int]]:
    ends, gain, count = (start, start), np.zeros(1), len(sums) - 1
    for _ in range(4):  # hold one end, and move the other
        others = places[(abs(places - ends[1]) >= _SHORTEST) & (abs(places - ends[1]) < count)]
        lengths = abs(others - ends[1])
        gain = (sums[others] - sums[ends[1]]) ** 2 * count / (lengths * (count - lengths))
        ends = ends[1], int(others[gain.argmax()])
    return float(gain.max()), ends
