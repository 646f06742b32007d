"""Where steps fall in a signal's week."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np

from detectors.contract import Flags, Ints
from detectors.settings import DAY, MINUTE, WEEK
from exporter.config.exclusions import Exclusion
from exporter.config.signals import SignalConfig

_EPOCH_WEEKDAY, _SUNDAY = 3, 6
_CLOCK_CHANGES_EVERY = 15 * MINUTE  # at the finest, in any zone


class Calendar:
    def __init__(self, signal: SignalConfig) -> None:
        self._zone = None if signal.timezone == "UTC" else ZoneInfo(signal.timezone)
        self._holidays = [(day - date(1970, 1, 1)).days for day in signal.holidays]

    def clock(self, times: Ints) -> Ints:
        """Seconds since Monday 00:00 local time, with a holiday read as Sunday."""
        days, seconds = np.divmod(times + self._offsets(times), DAY)
        weekdays = (days + _EPOCH_WEEKDAY) % 7
        if self._holidays:
            weekdays[np.isin(days, self._holidays)] = _SUNDAY
        return np.asarray(weekdays * DAY + seconds)

    def covered(self, entry: Exclusion, times: Ints) -> Flags:
        """By its period and its weekly schedule, as far as it has them."""
        inside = np.ones(len(times), bool)
        if period := entry.period(self._zone or ZoneInfo("UTC")):
            inside &= (period[0] <= times) & (times <= period[1])
        if weekly := entry.weekly:
            clock = times + self._offsets(times) + _EPOCH_WEEKDAY * DAY
            inside &= np.any([(clock - start) % WEEK < length for start, length in weekly], axis=0)
        return inside

    def _offsets(self, times: Ints) -> Ints | int:
        if self._zone is None:
            return 0
        moments, positions = np.unique(times - times % _CLOCK_CHANGES_EVERY, return_inverse=True)
        offsets = [datetime.fromtimestamp(moment, self._zone).utcoffset() for moment in moments.tolist()]
        return np.array(offsets, "timedelta64[s]").astype(np.int64)[positions]
