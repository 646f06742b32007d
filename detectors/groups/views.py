"""The ways in which a group can be unusual. Each pools one kind of evidence about its members."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from detectors.compiled import compiled
from detectors.contract import Floats, Ints, Kind


class Upset(IntEnum):
    """What a view rests on that changes with the size of the group, and so for how long it is then ignored."""

    NOTHING = 0
    LINKS = 1  # until the change has left the window
    LEVELS = 2  # until each member's new load has become its normal


class View(NamedTuple):
    kind: Kind
    together: bool  # it is the root mean square of the members' evidence, not the largest
    upset: Upset
    rank: float  # the share of normal half-days that go beyond its reach
    margin: float  # times its reach is a score of 1
    floor: float  # and no less than this is, in the units of the evidence


# Only the first view is sharp. The others stay up for hours, so they must go beyond nearly all that the group has done.
VIEWS = {
    # See crowd.py.
    "onset": View(Kind.WIDESPREAD, True, Upset.LEVELS, rank=0.3, margin=1.15, floor=0.7),
    # The members' own scores.
    "crowd": View(Kind.WIDESPREAD, True, Upset.LEVELS, rank=0.05, margin=1.5, floor=0.4),
    "own": View(Kind.DIVERGED, False, Upset.LEVELS, rank=0.05, margin=1.5, floor=1.5),
    # Standard deviations from the peers: see peers.py.
    "distance": View(Kind.DIVERGED, False, Upset.NOTHING, rank=0.05, margin=1.35, floor=5.5),
    # Changes of Fisher's z, where 0.75 takes a correlation of 0.5 to 0.86: see structure.py.
    "regrouped": View(Kind.CORRELATION, False, Upset.LINKS, rank=0.05, margin=1.35, floor=1.0),
    "bonded": View(Kind.CORRELATION, False, Upset.LINKS, rank=0.05, margin=1.4, floor=0.75),
}
CROWD, OWN = map(list(VIEWS).index, ("crowd", "own"))
# Each field of View, for all views.
KINDS, TOGETHER, UPSETS, RANKS, MARGINS, FLOORS = map(np.array, zip(*VIEWS.values(), strict=True))


@compiled
def pool(evidence: Floats, rows: Ints, bounds: Ints, together: bool) -> Floats:
    """From members by steps to groups by steps. NaN where too few members have anything to say."""
    pooled, counts = np.zeros((len(bounds), evidence.shape[1])), np.empty(evidence.shape[1], np.int64)
    for group in range(len(bounds)):
        for column in range(len(counts)):
            counts[column] = 0
        for seat in range(bounds[group, 0], bounds[group, -1]):
            for column in range(len(counts)):
                figure, so_far = evidence[rows[seat], column], pooled[group, column]
                if not np.isnan(figure):
                    counts[column] += 1
                    pooled[group, column] = so_far + figure**2 if together else max(so_far, figure)
        for column in range(len(counts)):
            if counts[column] <= together:
                pooled[group, column] = np.nan
            elif together:
                pooled[group, column] = math.sqrt(pooled[group, column] / counts[column])
    return pooled
