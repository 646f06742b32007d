"""Which members are responsible for a score above 1, and so what kind of anomaly it is."""

from typing import NamedTuple

import numpy as np

from detectors.contract import Flags, Floats, Ints, Kind, Kinds
from detectors.groups.contract import MISSING, NAMED, Seating
from detectors.groups.features import BONDED, DISTANCE, ONSET, REGROUPED, SCORE
from detectors.groups.health import Health
from detectors.groups.scorer import Head

# Both ends of a link have the same evidence. The one that has behaved less like itself is the one that changed.
_TIED, _UNREST = 0.8, 0.05
_LATELY = 17.0  # makes the mean of a score vary by chance as much as the unrest does
_BY_DISTANCE = 0.5  # it lasts for hours, so it says less of who is behind what has just begun
_FAULT = 100.0  # a fault is certain, and may be the cause of what the networks see
_LEAST = 0.3  # of the first member's share
_INVOLVED = 0.6  # of the highest own score or onset; from 1 on, a member is involved in any case


class Blame(NamedTuple):
    """See GroupScores."""

    kind: Kinds
    members: Ints
    shares: Floats
    responsible: Ints


def blame(
    seating: Seating, flagged: Flags, scores: Floats, evidence: Floats, health: Health, unrest: Floats, lately: Floats
) -> Blame:
    """`unrest` is from the comparison with peers, and `lately` is the mean of each member's own score."""
    shape, (rows, bounds) = flagged.shape, seating
    found = Blame(
        np.zeros(shape, np.int8), np.full((*shape, NAMED), -1), np.zeros((*shape, NAMED)), np.zeros(shape, int)
    )
    for group in np.flatnonzero(flagged.any(axis=1)):
        seats, columns = rows[bounds[group, 0] : bounds[group, -1]], np.flatnonzero(flagged[group])
        cells, heads = np.ix_(seats, columns), np.nan_to_num(scores[:, group, columns])
        ours, heads, fault = (
            np.nan_to_num(evidence[:, seats[:, None], columns]),
            heads * (heads > 1),
            health.fault[cells],
        )
        by_own = heads[: Head.APART].max(axis=0)
        links = np.maximum(ours[REGROUPED], ours[BONDED])
        unlike = np.hypot(unrest[cells], _LATELY * np.nan_to_num(lately[cells]))
        own = ours[SCORE] ** 2 + ours[ONSET] ** 2
        weights = (
            (fault > 0) * (_FAULT + fault)
            + heads[Head.LABELLED] ** 2 * _part(own + (_BY_DISTANCE * ours[DISTANCE]) ** 2)
            + heads[[Head.CROWD, Head.ALONE]].max(axis=0) ** 2 * _part(own)
            + (heads[Head.APART] * _part(ours[DISTANCE])) ** 2
            + (heads[Head.LINKS] * np.minimum(_part(links), _TIED) * (1 + _UNREST * unlike)) ** 2
        )
        responsible = weights > _LEAST * weights.max(axis=0)
        ranked = np.argsort(-weights, axis=0, kind="stable")[:NAMED]
        named, places = np.take_along_axis(responsible, ranked, 0), (group, columns, slice(len(ranked)))
        found.members[places] = np.where(named, seats[ranked], -1).T
        found.shares[places] = (named * np.take_along_axis(weights, ranked, 0) / (weights.sum(axis=0) + 1e-300)).T
        found.responsible[group, columns] = responsible.sum(axis=0)
        kinds = {
            Kind.MISSING: ((fault > 0) & (health.status[cells] == MISSING)).any(axis=0),
            Kind.FLAT: fault.any(axis=0),
            Kind.WIDESPREAD: (by_own > 0) & _many(np.maximum(ours[SCORE], ours[ONSET]), health.size[group, columns]),
            Kind.CORRELATION: heads.argmax(axis=0) == Head.LINKS,
        }
        found.kind[group, columns] = np.select(list(kinds.values()), list(kinds), Kind.DIVERGED)
    return found


def _part(evidence: Floats) -> Floats:
    """Of the strongest member's, at each step."""
    return np.asarray(evidence / (evidence.max(axis=0) + 1e-300))


def _many(own: Floats, size: Ints) -> Flags:
    involved = np.count_nonzero(own > np.minimum(_INVOLVED * own.max(axis=0), 1), axis=0)
    return np.asarray(involved >= np.maximum(np.sqrt(size), 2))
