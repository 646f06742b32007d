"""Follows a change to or from summer time on a signal that names no time zone.

For four days after clocks have changed somewhere, the profiles are read both as before and an hour off. Either is
normal, and the series takes the reading that has been nearer to its values.
"""

from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np

from detectors.compiled import Record, inlined
from detectors.contract import Ints
from detectors.features.floats import clip
from detectors.settings import DAY, HOUR, MINUTE

CLOCK = np.dtype(
    [
        ("offset", "i2"),  # seconds that the series' clock is ahead of the signal's
        ("other", "i2"),  # from there to the other reading; 0 when there is none
        ("evidence", "f4"),  # for how many seconds the other reading has been nearer
    ]
)
_ZONES = ("America/New_York", "Europe/Berlin", "Australia/Sydney", "Pacific/Auckland", "America/Santiago")
_OPEN_DAYS = 4  # the day of the change is a Sunday, and Monday may be a holiday
_CONVINCING = 40 * MINUTE  # of values that clearly fit the other reading, and at least two of them
_FURTHEST = 3 * HOUR  # a young series may have taken a change that was not its own
_FITS = 0.3  # of the distance between the readings


def clock_changes(times: Ints) -> Ints:
    """For each step, the seconds by which clocks have just been put forward somewhere, or 0."""
    first = int(times[0]) // DAY
    by_day = np.array([_change_before(day) for day in range(first, int(times[-1]) // DAY + 1)], np.int64)
    return by_day[times // DAY - first]


@cache
def _change_before(day: int) -> int:
    earlier, later = (datetime.fromtimestamp((day + days) * DAY, UTC) for days in (1 - _OPEN_DAYS, 1))
    for zone in map(ZoneInfo, _ZONES):
        before, after = (time.astimezone(zone).utcoffset() or timedelta() for time in (earlier, later))
        if before != after:
            return int((after - before).total_seconds())
    return 0


@inlined
def consider_change(state: Record, change: int) -> None:
    if not change:
        state.other, state.evidence = 0, 0.0
    elif not state.other and abs(state.offset + change) <= _FURTHEST:
        state.other = change


@inlined
def weigh_clocks(state: Record, step: int, departure: float, to_other: float, reach: float) -> None:
    """Take in a value, given its departure from the usual one and the distance from that to the other reading."""
    here, there = abs(departure), abs(departure - to_other)
    # Readings that are near each other tell nothing, and a value that fits neither is an incident.
    if abs(to_other) > reach and min(here, there) < max(reach, _FITS * abs(to_other)):
        vote = clip((here - there) / reach, 1.0)
        state.evidence = max(state.evidence + vote * min(step, _CONVINCING // 2 + 1), 0.0)
    if state.evidence > _CONVINCING:
        state.offset, state.other, state.evidence = state.offset + state.other, -state.other, 0.0
