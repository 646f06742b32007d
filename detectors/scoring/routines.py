"""Three routines that come too seldom for a series to learn them from its yardsticks. They are plain rules.

    a monthly job     a day's high that stood out 28 to 31 days ago, near this hour
    a weekly job      an excursion near this hour in both of the last two weeks, or a pause such as a weekend
    a sawtooth reset  a jump against the climb, of a size that keeps coming in that direction only

The band covers a routine, and the score within it is at most 1.
"""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.features.outlook import CHANCE_CLIMB, ROOM
from detectors.features.schedule import HABIT_NEAR, LAST_WEEK, WEEKLY
from detectors.features.yardsticks import one_way_step

_BY_CHANCE = 0.06  # where a larger share of hours has an excursion, two meet in the same hour of the week by chance


@inlined
def routine_reach(series: Record, outlook: Record, side: int) -> float:
    """How far from the usual value a routine may go now, or 0."""
    precedents, averages, sign = series.schedule.precedents, series.averages, 1 - 2 * side
    weekly = np.float64(precedents[side, WEEKLY])
    habit = max(precedents[0, HABIT_NEAR], precedents[1, HABIT_NEAR])
    pause = sign * outlook.season < -weekly / 2
    late = pause and precedents[1 - side, LAST_WEEK] > weekly / 2  # the work was not left out, but done afterwards
    weekly *= habit < weekly / 2 and not late and (pause or series.schedule.eventful < _BY_CHANCE)
    reset = one_way_step(series.yardsticks, side) * (-sign * averages.climb > CHANCE_CLIMB * averages.churn)
    return float(ROOM * max(outlook.monthly[side], weekly, reset))
