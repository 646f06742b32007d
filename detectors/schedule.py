"""Last week's excursions, hour by hour, so that one which keeps a schedule is known when it returns."""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.settings import DAY, HOUR, MINUTE

UP, DOWN = np.arange(2)
SCHEDULE = np.dtype(
    [
        ("seen", "f4", (2, 24, 7)),  # the largest excursion by side, hour and weekday
        ("open", "f4", (2,)),  # the same for the hour under way
        ("daily", "f4", (2, 3)),  # precedents by side, for the previous, this and the next hour
        ("weekly", "f4", (2, 3)),
        ("hour", "i2"),  # of the week, counted from 1
        ("watched", "i2"),  # whether the hour under way has had a value
    ]
)
_SLACK = 15 * MINUTE  # a job may run this much early or late
_ROOM = 1.15
_DCAP = 1.3


@inlined
def turn_to(schedule: Record, clock: int, age: int) -> None:
    """File the hour that has ended, and look up the precedents of the new one."""
    hour = clock // HOUR
    for side in range(2):
        if schedule.watched:
            schedule.seen[side, (schedule.hour - 1) % 24, (schedule.hour - 1) // 24] = schedule.open[side]
        schedule.open[side] = 0
        schedule.daily[side, 0], schedule.weekly[side, 0] = schedule.daily[side, 1], schedule.weekly[side, 1]
        for ahead in range(2):
            days = schedule.seen[side, (hour + ahead) % 24]
            first = second = third = 0.0
            for size in days:
                first, second, third = max(first, size), max(second, min(first, size)), max(third, min(second, size))
            # Three days of seven make a habit, which a weekend does not. A young series has had fewer days.
            habit = third if age >= 4 * DAY else second if age >= 2 * DAY else first
            schedule.daily[side, 1 + ahead] = _ROOM * min(first, _DCAP * habit)
            schedule.weekly[side, 1 + ahead] = _ROOM * days[(hour + ahead) // 24 % 7]
    schedule.hour, schedule.watched = hour + 1, 0


@inlined
def precedents(schedule: Record, side: int, clock: int, step: int) -> tuple[float, float]:
    """How large an excursion may be at this time, as a daily habit and as a weekly one."""
    into = clock % HOUR
    near = 1 if step > _SLACK else 0 if into < _SLACK else 2 if into >= HOUR - _SLACK else 1
    daily, weekly = schedule.daily, schedule.weekly
    return max(daily[side, 1], daily[side, near]), max(weekly[side, 1], weekly[side, near])
