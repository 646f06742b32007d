"""The highest and lowest value of each of the last 32 days.

FURTHEST  the furthest that the last 28 whole days went on a side
FAMILIAR  the third furthest: it has been there on three days
COMMON    how far a third of those days went
MONTHLY   the highest value of 28 to 31 days ago that fell near this hour. Lows have none: an outage is no job.
"""

import numpy as np

from detectors.compiled import Record, codes, inlined
from detectors.features.residuals import DOWN, UP
from detectors.settings import DAY, HOUR

FURTHEST, FAMILIAR, COMMON, MONTHLY = codes(4)
DAYS, MEMORY_DAYS = 32, 28
NOTHING = np.float32(-3e38)

EXTREMES = np.dtype(
    [
        ("origin", "f8"),  # days hold distances from this, because float32 cannot follow a large level
        ("reach", "f4", (2, DAYS)),  # upwards and downwards, by day of the epoch; NOTHING on a day without samples
        ("hours", "u1", (DAYS,)),  # in which each day's highest value fell
        ("precedents", "f4", (2, 4)),
        ("now", "i4"),  # the hour under way, counted from the epoch
        ("known_from", "i4"),  # the first hour of which nothing is missing here
    ]
)
_NEAR_HOURS = 3  # a long job peaks in any of its hours
_ROUNDING = 1e-6  # of float32, with room


@inlined
def turn_day(extremes: Record, time: int, level: float) -> None:
    """If a new hour has begun, look up its precedents. A new day takes the place of the oldest."""
    now, reach = time // HOUR, extremes.reach
    if now == extremes.now:
        return
    today, passed = now // 24, now // 24 - extremes.now // 24
    if not extremes.now:
        extremes.known_from = now + 1
    if passed:
        for side in range(2):
            moved = (level - extremes.origin) * (1 - 2 * side)
            for ago in range(DAYS):
                day = (today - ago) % DAYS
                reach[side, day] = NOTHING if ago < passed else reach[side, day] - moved
            _rank_days(extremes, side, today)
        extremes.origin = level
    monthly = NOTHING
    for ago in range(MEMORY_DAYS, DAYS):
        day = (today - ago) % DAYS
        if abs(now % 24 - extremes.hours[day]) <= _NEAR_HOURS:
            monthly = max(monthly, reach[UP, day])
    extremes.precedents[UP, MONTHLY], extremes.precedents[DOWN, MONTHLY] = monthly, NOTHING
    extremes.now = now


@inlined
def _rank_days(extremes: Record, side: int, today: int) -> None:
    reach, days = extremes.reach[side], 0
    for day in range(DAYS):
        days += reach[day] > NOTHING / 2 and (today - day) % DAYS <= MEMORY_DAYS
    furthest = familiar = common = -NOTHING if days else NOTHING
    for day in range(DAYS):
        if reach[day] > NOTHING / 2 and (today - day) % DAYS <= MEMORY_DAYS:
            further = 0
            for other in range(DAYS):
                further += (reach[other] > reach[day]) & ((today - other) % DAYS <= MEMORY_DAYS)
            furthest = reach[day] if further == 0 else furthest
            familiar = min(familiar, reach[day]) if further <= 2 else familiar
            common = min(common, reach[day]) if further <= max(days // 3, 2) else common
    precedents = extremes.precedents[side]
    precedents[FURTHEST], precedents[FAMILIAR], precedents[COMMON] = furthest, familiar, common


@inlined
def room(extremes: Record, side: int, precedent: int, reference: float) -> float:
    """How far a precedent lies beyond the reference, on its side."""
    return max(extremes.precedents[side, precedent] - (reference - extremes.origin) * (1 - 2 * side), 0.0)


@inlined
def note_value(extremes: Record, value: float) -> None:
    today = extremes.now // 24 % DAYS
    for side in range(2):
        reach = (value - extremes.origin) * (1 - 2 * side)
        if reach > extremes.reach[side, today]:
            extremes.reach[side, today] = reach
            extremes.hours[today] = extremes.now % 24 if side == UP else extremes.hours[today]


@inlined
def record_days(extremes: Record, side: int, time: int, value: float) -> int:
    """For how many days, at least, no value has been as far on this side. Call it before `note_value`."""
    reach, today = (value - extremes.origin) * (1 - 2 * side), extremes.now // 24
    ago = 0
    while ago <= MEMORY_DAYS and extremes.reach[side, (today - ago) % DAYS] < reach - _ROUNDING * abs(reach):
        ago += 1
    return int(max(min(ago - 1, (time - extremes.known_from * HOUR) // DAY), 0))
