"""Last week's excursions, hour by hour, so that one which keeps a schedule is known when it returns."""

import numpy as np

from detectors.compiled import Record, codes, inlined
from detectors.settings import DAY, HOUR, MINUTE

# The precedents are daily up, down and either, then weekly up and down.
UP, DOWN, _EITHER, _WEEKLY = codes(4)
SCHEDULE = np.dtype(
    [
        ("seen", "f4", (2, 24, 7)),  # the largest excursion by side, hour and weekday
        ("open", "f4", (2,)),  # the same for the hour under way
        ("precedents", "f4", (3, 5)),  # for the previous, this and the next hour
        ("hour", "i2"),  # of the week, counted from 1
        ("watched", "i2"),  # whether the hour under way has had a value
    ]
)
_SLACK = 15 * MINUTE  # a job may run this much early or late
_ROOM = 1.15  # and be this much larger than before
_HABIT_ROOM = 1.3  # a habit varies from day to day


@inlined
def turn_to(schedule: Record, clock: int, age: int) -> None:
    """File the hour that has ended, and look up the precedents of the new one."""
    seen, precedents, hour = schedule.seen, schedule.precedents, clock // HOUR
    for side in range(2):
        if schedule.watched:
            seen[side, (schedule.hour - 1) % 24, (schedule.hour - 1) // 24] = schedule.open[side]
        schedule.open[side] = 0
    schedule.hour, schedule.watched = hour + 1, 0
    for kind in range(5):
        precedents[0, kind] = precedents[1, kind]
    for ahead in range(2):
        weekday, of_day = (hour + ahead) // 24 % 7, (hour + ahead) % 24
        for kind in range(3):
            first = second = third = 0.0
            for day in range(7):
                size = max(seen[UP, of_day, day] * (kind != DOWN), seen[DOWN, of_day, day] * (kind != UP))
                first, second, third = max(first, size), max(second, min(first, size)), max(third, min(second, size))
            # Three days of seven make a habit, which a weekend does not. A young series has had fewer days.
            habit = third if age >= 4 * DAY else second if age >= 2 * DAY else first
            precedents[1 + ahead, kind] = _ROOM * min(first, _HABIT_ROOM * habit)
        for day in range(7):  # both sides in one hour is a job that moved, and once is enough to expect that again
            moved = _ROOM * _HABIT_ROOM * min(seen[UP, of_day, day], seen[DOWN, of_day, day])
            precedents[1 + ahead, _EITHER] = max(precedents[1 + ahead, _EITHER], moved)
        for side in range(2):
            precedents[1 + ahead, _WEEKLY + side] = _ROOM * seen[side, of_day, weekday]


@inlined
def precedent(schedule: Record, side: int, clock: int, step: int) -> tuple[float, float, float]:
    """How large an excursion may be at this time: as a daily habit, as a weekly one, and for any reason."""
    into = clock % HOUR
    near = 1 if step > _SLACK else 0 if into < _SLACK else 2 if into >= HOUR - _SLACK else 1
    now, close = schedule.precedents[1], schedule.precedents[near]
    weekly = max(now[_WEEKLY + side], close[_WEEKLY + side])
    # A daily job that is early is also missing from its usual time, so a habit on either side excuses both.
    return max(now[side], close[side]), weekly, max(weekly, now[_EITHER], close[_EITHER])
