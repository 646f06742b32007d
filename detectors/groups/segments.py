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
    wander = np.median(abs(entropy[window:] - entropy[:-window])) if len(times) > window else entropy.std()
    penalty = 2 * np.log(len(times)) * window * max(wander, _ROUNDING) ** 2
    cuts, pending = [0, len(times)], [(0, len(times))]
    while pending:
        first, last = pending.pop()
        if cut := _best_cut(entropy[first:last], penalty):
            cuts.append(first + cut)
            pending += [(first, first + cut), (first + cut, last)]
    return [
        Segment(int(times[first]), int(times[last - 1]), float(entropy[first:last].mean()))
        for first, last in pairwise(sorted(cuts))
    ]


def _best_cut(entropy: Floats, penalty: float) -> int:
    """One end of the stretch that stands out most from the rest, or 0. A dip in the middle needs two cuts to show."""
    count = len(entropy)
    sums = np.r_[0, np.cumsum(entropy - entropy.mean())]
    ends = np.arange(_SHORTEST, count - _SHORTEST + 1)
    if not len(ends):
        return 0
    cut = int(ends[np.argmax(sums[ends] ** 2 / (ends * (count - ends)))])
    others = np.r_[0, ends[abs(ends - cut) >= _SHORTEST]]
    lengths = abs(others - cut)
    gain = (sums[others] - sums[cut]) ** 2 * count / (lengths * (count - lengths))
    return cut if gain.max() > penalty else 0
