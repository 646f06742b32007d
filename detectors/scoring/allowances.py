"""Where a value may also be, because the prediction is in doubt. Residuals and the band begin beyond that."""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.features.outlook import CHANCE_CLIMB, ROOM
from detectors.features.residuals import DRIFT, ERROR, EXCURSION, RESIDUALS
from detectors.features.yardsticks import MEDIAN
from detectors.scoring.incidents import RETURNED, former_level
from detectors.scoring.warmup import unproven
from detectors.settings import HOUR

_GAP = 2  # steps; after a longer one, a series may have wandered
_WHITE = 1.5  # for white noise, the everyday excursion and drift add up to about this many everyday errors


@inlined
def usual_allowance(series: Record, outlook: Record, side: int) -> float:
    """The level before an accepted shift, the other clock, and a trend that nobody saw go on."""
    sign, unseen = 1 - 2 * side, outlook.time - series.warmup.seen_at - outlook.step
    former, other = former_level(series.incident, outlook.time), ROOM * outlook.other
    return float(max(sign * former, 0.0) + max(sign * other, 0.0) + max(-sign * series.seasonal.trend * unseen, 0.0))


@inlined
def error_allowance(series: Record, outlook: Record, side: int) -> float:
    """On top of that: a return to normal is no error, nor is the seasonal model's value, unless another beats it."""
    known, averages, incident = series.yardsticks.sizes, series.averages, series.incident
    sign, own = 1 - 2 * side, RESIDUALS * side
    unseen = (outlook.time - series.warmup.seen_at) / outlook.step
    back = max(sign * (outlook.usual + averages.local - outlook.expected), 0.0)
    if unseen > _GAP or outlook.time - incident.flagged_at < HOUR or outlook.in_incident:
        # The prediction has stood still, while the series may have wandered or climbed as it does on other days.
        error = known[MEDIAN, own + ERROR] * outlook.shape
        wander = error * (np.sqrt(unseen if unseen > _GAP else incident.held + 1) - 1)
        wander = wander if unseen > _GAP else min(wander, RETURNED * abs(incident.shift))
        wander = min(wander, max(known[MEDIAN, own + EXCURSION] + known[MEDIAN, own + DRIFT] - _WHITE * error, 0.0))
        climb = max(sign * averages.climb - CHANCE_CLIMB * averages.churn, 0.0)
        # It may also have stopped on the incident's first steps, which a slow average has hardly followed.
        back = max(back, sign * (outlook.usual - outlook.expected) + max(sign * series.seasonal.recent[2], 0.0))
        back += wander + climb * (unseen if unseen > _GAP else incident.held)
    elif outlook.scheduled[1 - side] > outlook.reach:  # the prediction may have followed a job
        back = max(back, sign * (outlook.usual - outlook.expected))
    else:  # a series that swings every day does not jump back, unless it rests most of the time
        swing = known[MEDIAN, RESIDUALS - own + EXCURSION] * (1 - series.noise.repeats)
        back = min(back, max(2 * back - swing, 0.0))
    return float(max(back, sign * (outlook.fallback - outlook.expected) * unproven(series.warmup)))
