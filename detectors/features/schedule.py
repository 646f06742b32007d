"""What this time of day and of the week has seen, so that an excursion which keeps a schedule is known.

Each hour of the last week keeps its largest abrupt departure from the usual value, on each side. "Near" is this
hour and the one on either side of it, which allows for a job that starts early or late.

    HABIT       the third highest of the seven days, in this hour
    HABIT_NEAR  the same, near this hour
    EVER_NEAR   the highest of the seven days, near this hour
    LAST_WEEK   a week ago, near this hour
    WEEKLY      the same, if the week before that had at least half as much, or was not seen
"""

import numpy as np

from detectors.compiled import Record, codes, inlined
from detectors.features.floats import SMALLEST, fading, pack, ranked, top_three, unpack
from detectors.settings import HOUR

HABIT, HABIT_NEAR, EVER_NEAR, LAST_WEEK, WEEKLY = codes(5)
HOURS = 7 * 24

SCHEDULE = np.dtype(
    [
        ("seen", "i2", (2, HOURS)),  # packed; negated if the week before had nothing like it, and 0 if not seen
        ("open", "f4", (2,)),  # the same for the hour under way
        ("precedents", "f4", (2, 5)),
        ("eventful", "f4"),  # the share of hours that had an excursion
        ("hour", "i2"),  # of the week, counted from 1
    ]
)
_REPEATED = 0.5
_SOME_EVENTS = 0.15  # of the hours: a few jobs a day


@inlined
def turn_hour(schedule: Record, clock: int, rank: int) -> None:
    """Look up the precedents of the hour that has begun, and file the last. A habit takes rank + 1 days."""
    hour, seen = clock // HOUR, schedule.seen
    eventful = max(schedule.open[0], schedule.open[1]) > 2 * SMALLEST
    schedule.eventful += (eventful - schedule.eventful) / HOURS
    for side in range(2):
        before = schedule.precedents[side, LAST_WEEK]
        here = (0.0, 0.0, 0.0)
        near = (0.0, 0.0, 0.0)
        for day in range(7):
            then = hour + 24 * day
            earlier, same, later = (
                seen[side, (then - 1) % HOURS],
                seen[side, then % HOURS],
                seen[side, (then + 1) % HOURS],
            )
            highest = np.float64(unpack(max(abs(earlier), abs(same), abs(later))))
            here, near = top_three(here, np.float64(unpack(abs(same)))), top_three(near, highest)
            if day == 0:
                schedule.precedents[side, LAST_WEEK] = highest
                schedule.precedents[side, WEEKLY] = unpack(max(earlier, same, later, np.int16(0)))
        schedule.precedents[side, HABIT] = ranked(here, rank)
        schedule.precedents[side, HABIT_NEAR] = ranked(near, rank)
        schedule.precedents[side, EVER_NEAR] = max(near)
        size, ended = schedule.open[side], schedule.hour - 1
        if size:
            repeated = seen[side, ended] == 0 or before >= _REPEATED * size
            seen[side, ended] = pack(size) if repeated else -pack(size)
        schedule.open[side] = 0
    schedule.hour = hour + 1


@inlined
def uneventful(schedule: Record) -> float:
    """1 for a series without excursions, and near 0 for one that has them all day."""
    return fading(schedule.eventful, _SOME_EVENTS)


@inlined
def note_departure(schedule: Record, departure: float) -> None:
    schedule.open[0] = max(schedule.open[0], max(departure, np.float64(SMALLEST)))
    schedule.open[1] = max(schedule.open[1], max(-departure, np.float64(SMALLEST)))
