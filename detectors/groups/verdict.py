"""Scores each view against what the group's normal days reach."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Flags, Floats
from detectors.groups.health import Health
from detectors.groups.options import GroupOptions
from detectors.groups.reach import close_step, peaks_record
from detectors.groups.views import FLOORS, MARGINS, OWN, RANKS, TOGETHER, UPSET_BY_SCALING, VIEWS
from detectors.settings import DAY

_VIEWS = len(VIEWS)
GROUP = np.dtype(
    [
        ("peaks", peaks_record(_VIEWS)),
        ("seen", "i8", (_VIEWS,)),  # steps for which each view has had a figure
        ("late", "f8"),  # members, on average
        *((name, "i8") for name in ("steps", "size", "unsettled", "calm")),
    ],
    align=True,
)
_LEARNING = 120  # steps
_FEWEST_SEEN = 40
_YOUTH = 100  # steps: a reach that rests on so few is doubled
_RESIZED = 0.02  # of the members: their load is then on the others
_USUALLY_LATE, _MEMORY = 3, 1000
_CALM = 0.7


def score_views(groups: NDArray[Any], views: Floats, health: Health, judged: Flags, options: GroupOptions) -> Floats:
    """A score for each view, group and step. NaN while learning."""
    scores, settings = np.full_like(views, np.nan), options.settings
    settling = options.window, options.adapt_steps
    _score(groups, views, health, judged, settings.step, *settling, scores)
    return settings.sensitivity * scores


@compiled
def _score(
    groups: NDArray[Any],
    views: Floats,
    health: Health,
    judged: Flags,
    step: int,
    calm_steps: int,
    adapt_steps: int,
    scores: Floats,
) -> None:
    for index in range(len(groups)):
        group = groups[index]
        for column in range(judged.shape[1]):
            if not judged[index, column]:
                continue
            group.steps += 1
            size = health.size[index, column] - health.missing[index, column]
            if abs(size - group.size) >= _RESIZED * group.size:
                group.unsettled, group.calm, group.size = (adapt_steps + calm_steps) * (group.size > 0), 0, size
            # Members that are late may turn out to have been removed.
            leaving = health.late[index, column] >= _RESIZED * size + _USUALLY_LATE * group.late
            group.late += (min(health.late[index, column], 1 + 2 * group.late) - group.late) / _MEMORY
            group.calm += 1
            for view in range(_VIEWS):
                figure, score = views[view, index, column], 0.0
                if health.news[index, column] and not np.isnan(figure):
                    limit = max(
                        MARGINS[view] * group.peaks.reach[view] * (1 + _YOUTH / (group.seen[view] + 1)), FLOORS[view]
                    )
                    score = figure / limit if group.seen[view] >= _FEWEST_SEEN else 0.0
                    if TOGETHER[view]:  # a crowd is anomalous only if somebody in it is
                        score = min(score, views[OWN, index, column])
                    if leaving or (group.unsettled and UPSET_BY_SCALING[view]):
                        group.calm *= score < _CALM
                        score = 0.0
                    else:
                        group.seen[view] += 1
                        # An incident must not blind the group to the next, but a first day's habits must be learned.
                        taught = min(figure, limit) if group.seen[view] * step > DAY else figure
                        group.peaks.open[view] = max(group.peaks.open[view], taught)
                if group.steps >= _LEARNING:
                    scores[view, index, column] = score
            group.unsettled = max(group.unsettled - 1, 0) if group.calm < calm_steps else 0
            close_step(group.peaks, step, RANKS)
