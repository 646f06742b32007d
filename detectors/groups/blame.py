"""Which members are responsible for a score above 1."""

import numpy as np

from detectors.compiled import compiled
from detectors.contract import Flags, Floats, Ints, Kind
from detectors.groups.contract import NAMED, Seating
from detectors.groups.views import KINDS

_OF_PAIRS = KINDS == Kind.CORRELATION
# Both ends of a link have the same evidence. The one that has behaved less like itself is the one that changed.
_TIED, _UNREST = 0.8, 0.05
_FAULT = 2.0  # a fault is certain, and may be the cause of what the other views show
_LEAST = 0.3  # of the first member's share


def blame(
    seating: Seating, flagged: Flags, scores: Floats, evidence: Floats, fault: Floats, unrest: Floats
) -> tuple[Ints, Floats]:
    """See GroupScores.members and GroupScores.shares."""
    members, shares = np.full((*flagged.shape, NAMED), -1), np.zeros((*flagged.shape, NAMED))
    groups, columns = np.nonzero(flagged)
    _blame(*seating, groups, columns, scores, evidence, fault, unrest, members, shares)
    return members, shares


@compiled
def _blame(
    rows: Ints,
    bounds: Ints,
    groups: Ints,
    columns: Ints,
    scores: Floats,
    evidence: Floats,
    fault: Floats,
    unrest: Floats,
    members: Ints,
    shares: Floats,
) -> None:
    for index in range(len(groups)):
        group, column = groups[index], columns[index]
        seats = rows[bounds[group, 0] : bounds[group, -1]]
        weights = np.empty(len(seats))
        for seat, row in enumerate(seats):
            weights[seat] = (_FAULT * fault[row, column]) ** 2
        for view in range(len(scores)):
            if scores[view, group, column] > 1:
                strongest = 0.0
                for row in seats:
                    strongest = np.fmax(strongest, evidence[view, row, column])
                for seat, row in enumerate(seats):
                    part = np.fmax(evidence[view, row, column], 0.0) / strongest
                    if _OF_PAIRS[view]:
                        part = min(part, _TIED) * (1 + _UNREST * unrest[row, column])
                    weights[seat] += (scores[view, group, column] * part) ** 2
        total = weights.sum()
        for rank in range(NAMED):
            seat = int(np.argmax(weights))
            if weights[seat] / total <= _LEAST * shares[group, column, 0]:
                break
            members[group, column, rank], shares[group, column, rank] = seats[seat], weights[seat] / total
            weights[seat] = 0
