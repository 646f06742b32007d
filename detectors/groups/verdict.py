"""Scores each view against what the group's normal days reach, except while the group is changing its size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled, inlined
from detectors.contract import Flags, Floats
from detectors.groups.health import Health
from detectors.groups.options import GroupOptions
from detectors.groups.reach import close_step, reach_record
from detectors.groups.views import CROWD, FLOORS, MARGINS, OWN, RANKS, TOGETHER, UPSETS, VIEWS, Upset
from detectors.settings import DAY

_VIEWS = len(VIEWS)
GROUP = np.dtype(
    [
        ("maxima", reach_record(_VIEWS)),
        ("seen", "i8", (_VIEWS,)),  # steps for which each view has had a figure
        ("upset_until", "i8", (len(Upset),)),
        ("late", "f8"),  # members, on average
        *((name, "i8") for name in ("steps", "size", "settled_size")),
    ],
    align=True,
)
_LEARNING, _FEWEST_SEEN = 120, 40  # steps, for the group and for each view
_YOUTH = 100  # steps: a reach that rests on so few is doubled
_NEARLY = 0.8
_NOISE = 0.8  # of a view's floor: what noise alone reaches in half a day
_RESIZED = 0.02  # of the members: their load is then felt by the others
_USUALLY_LATE, _LATE_MEMORY = 3, 1000


def score_views(groups: NDArray[Any], views: Floats, health: Health, judged: Flags, options: GroupOptions) -> Floats:
    """A score for each view, group and step. NaN while learning."""
    scores = np.full_like(views, np.nan)
    _score(
        groups,
        views,
        health,
        judged,
        options.settings.step,
        options.window,
        options.adapt_steps,
        options.fade_steps > 0,
        scores,
    )
    return options.settings.sensitivity * scores


@compiled
def _score(
    groups: NDArray[Any],
    views: Floats,
    health: Health,
    judged: Flags,
    step: int,
    window: int,
    adapt_steps: int,
    fades: bool,
    scores: Floats,
) -> None:
    for index in range(len(groups)):
        group = groups[index]
        for column in range(judged.shape[1]):
            if not judged[index, column]:
                if fades and group.steps:  # every member has sunk, and will rise again
                    _upset(group, 2 * window, max(2 * window, group.upset_until[Upset.LEVELS.value] - group.steps))
                continue
            group.steps += 1
            _note_size(group, health.size[index, column] - health.missing[index, column], window, adapt_steps)
            waiting = _may_be_shrinking(group, health.late[index, column]) or not health.news[index, column]
            for view in range(_VIEWS):
                figure, score = views[view, index, column], 0.0
                if not (waiting or np.isnan(figure) or group.steps < group.upset_until[UPSETS[view]]):
                    score = _calibrate(group, view, figure, step)
                    if TOGETHER[view]:
                        score = min(score, _support(views[CROWD, index, column], views[OWN, index, column]))
                if group.steps >= _LEARNING:
                    scores[view, index, column] = score
            close_step(group.maxima, step, RANKS)


@inlined
def _note_size(group: Any, size: int, window: int, adapt_steps: int) -> None:
    if not group.size:
        group.size = size
    if abs(size - group.size) >= _RESIZED * group.size:
        if group.steps >= group.upset_until[Upset.LEVELS.value]:
            group.settled_size = group.size
        as_before = abs(size - group.settled_size) < _RESIZED * size
        _upset(group, 2 * window, 2 * window + (0 if as_before else adapt_steps))
        group.size = size


@inlined
def _upset(group: Any, links: int, levels: int) -> None:
    group.upset_until[Upset.LINKS.value] = group.steps + links
    group.upset_until[Upset.LEVELS.value] = group.steps + levels


@inlined
def _may_be_shrinking(group: Any, late: int) -> bool:
    """More members are late than failed scrapes explain."""
    unusual = late >= _RESIZED * group.size + _USUALLY_LATE * group.late
    group.late += (min(late, 1 + 2 * group.late) - group.late) / _LATE_MEMORY
    return bool(unusual)


@inlined
def _support(crowd: float, highest: float) -> float:
    """A crowd counts only if some member is nearly anomalous by itself.

    If all score alike, they follow one load and are no more evidence than one series: that takes twice the score.
    """
    alike = crowd / highest if highest > 0 else 0.0
    return highest / (_NEARLY * (1 + alike**4))


@inlined
def _calibrate(group: Any, view: int, figure: float, step: int) -> float:
    group.seen[view] += 1
    seen = group.seen[view]
    limit = max(MARGINS[view] * group.maxima.reach[view] * (1 + _YOUTH / seen), FLOORS[view])
    if not TOGETHER[view]:
        # Where some member goes beyond mere noise on most days, as among a machine's signals, one more says little.
        limit *= max(group.maxima.median[view] / (_NOISE * FLOORS[view]), 1.0) ** 2
    # An incident must not blind the group to the next, but the habits of its first day must be learned in full.
    group.maxima.open[view] = max(group.maxima.open[view], min(figure, limit) if seen * step > DAY else figure)
    return float(figure / limit) if seen >= _FEWEST_SEEN else 0.0
