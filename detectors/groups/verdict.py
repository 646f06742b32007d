"""From the members' evidence to the group's score, its cause, and the members responsible."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Flags, Floats, Ints, Kinds
from detectors.groups.contract import NAMED, GroupBlock, Status
from detectors.groups.health import Health
from detectors.groups.options import GroupOptions
from detectors.groups.reach import close_step, peaks_record


class Evidence(NamedTuple):
    """A matrix of members by steps for each view. NaN where a member has nothing to say."""

    crowd: Floats
    own: Floats
    distance: Floats
    regrouped: Floats
    bonded: Floats


_CROWD, _OWN, _DISTANCE, _REGROUPED, _BONDED = range(_VIEWS := len(Evidence._fields))
_KINDS = np.array([10, 8, 8, 9, 9])
MARGINS = np.array([1.5, 2.0, 1.4, 1.5, 1.3])
FLOORS = np.array([0.5, 1.5, 5.5, 1.0, 0.75])
GROUP = np.dtype(
    [("peaks", peaks_record(_VIEWS)), *((name, "i8") for name in ("steps", "size", "resized", "calm"))], align=True
)
_FEWEST_STEPS = 110
_RESIZED = 0.02


class Verdict(NamedTuple):
    score: Floats
    kind: Kinds
    members: Ints
    shares: Floats
    debug: Floats


def judge(
    groups: NDArray[Any],
    block: GroupBlock,
    health: Health,
    judged: Flags,
    evidence: Evidence,
    unrest: Floats,
    options: GroupOptions,
) -> Verdict:
    named = (*judged.shape, NAMED)
    verdict = Verdict(
        np.full(judged.shape, np.nan),
        np.zeros(judged.shape, np.int8),
        np.full(named, -1),
        np.zeros(named),
        np.zeros((*judged.shape, 2, _VIEWS)),
    )
    settings = options.settings
    _judge(
        groups,
        *block.seating,
        health,
        judged,
        np.stack(evidence),
        unrest,
        settings.step,
        options.window,
        settings.adapt_after // settings.step,
        settings.sensitivity,
        MARGINS,
        FLOORS,
        verdict,
    )
    return verdict


@compiled
def _judge(
    groups,
    rows,
    bounds,
    health,
    judged,
    evidence,
    unrest,
    step,
    window,
    adapt_steps,
    sensitivity,
    margins,
    floors,
    verdict,
):
    views, scores, blame = np.zeros(_VIEWS), np.zeros(_VIEWS), np.zeros(len(rows))
    strongest = np.zeros(_VIEWS)
    for index in range(len(bounds)):
        group, seats = groups[index], rows[bounds[index, 0] : bounds[index, -1]]
        peaks = group.peaks
        for column in range(judged.shape[1]):
            if not judged[index, column]:
                continue
            group.steps += 1
            size = health.size[index, column]
            fault, faulty, count, total = 0.0, 0, 0, 0.0
            strongest[:] = 0
            for row in seats:
                size -= health.status[row, column] == Status.MISSING.value
                if health.fault[row, column] > fault:
                    fault, faulty = health.fault[row, column], health.status[row, column]
                for view in range(_VIEWS):
                    if evidence[view, row, column] > strongest[view]:
                        strongest[view] = evidence[view, row, column]
                if not np.isnan(evidence[_CROWD, row, column]):
                    count += 1
                    total += evidence[_CROWD, row, column]
            views[:] = strongest
            views[_CROWD] = total / count if count > 1 else 0.0
            if abs(size - group.size) >= _RESIZED * group.size:
                group.resized, group.calm, group.size = group.steps if group.size else 0, 0, size
            for view in range(_VIEWS):
                limit = max(margins[view] * peaks.reach[view] * (1 + 100 / group.steps), floors[view])
                scores[view] = sensitivity * views[view] / limit
            if group.resized:
                group.calm = group.calm + 1 if max(scores[_CROWD], scores[_OWN]) < 0.7 else 0
                if group.calm > 2 * window or group.steps - group.resized > adapt_steps + 2 * window:
                    group.resized = 0
            if group.resized or health.absent[index, column] >= _RESIZED * size:
                for view in (_CROWD, _OWN, _REGROUPED):
                    views[view] = scores[view] = 0
            if not health.news[index, column]:
                views[:] = scores[:] = 0
            if group.steps < _FEWEST_STEPS + 10:
                scores[:] = 0
            verdict.debug[index, column, 0] = scores
            verdict.debug[index, column, 1] = views
            if not fault:
                for view in range(_VIEWS):
                    peaks.open[view] = max(peaks.open[view], views[view])
                close_step(peaks, step)
            top = np.argmax(scores)
            score = max(scores[top], fault)
            if fault or group.steps >= _FEWEST_STEPS + 10:
                verdict.score[index, column] = score
            if score > 1:
                verdict.kind[index, column] = _KINDS[top] if not fault else 6 if faulty == Status.FLAT.value else 7
                for seat, row in enumerate(seats):
                    blame[seat] = (2 * health.fault[row, column]) ** 2
                    for view in range(_VIEWS):
                        if scores[view] > 1 and evidence[view, row, column] > 0:
                            part = scores[view] * evidence[view, row, column] / strongest[view]
                            if view >= _REGROUPED:
                                part *= 1 + 0.05 * unrest[row, column]
                            blame[seat] += part**2
                total = blame[: len(seats)].sum()
                for rank in range(NAMED):
                    seat = np.argmax(blame[: len(seats)])
                    if blame[seat] <= 0.3 * verdict.shares[index, column, 0] * total:
                        break
                    verdict.members[index, column, rank], verdict.shares[index, column, rank] = (
                        seats[seat],
                        blame[seat] / total,
                    )
                    blame[seat] = 0
