"""Finds out how late a query's samples arrive: it counts those of the last half hour, and later counts them again."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from detectors.contract import Floats, Ints
from detectors.settings import HOUR, MINUTE
from exporter.source.coverage import Fetch
from exporter.source.failures import SourceError
from exporter.source.inputs import Reading

LATEST = 15 * MINUTE  # later samples are not waited for. This is also the time between two counts.
_SLOT = 15  # seconds, or a step if that is shorter
_SLOWEST_SCRAPE = MINUTE  # if nothing arrives for so long, nothing is on its way
_SURE_FOR = 20  # slots; a signal is not held up more often


class _Count(NamedTuple):
    at: float
    times: Ints  # at which the slots end
    samples: Floats


class Lateness:
    def __init__(self, reading: Reading, step: int, allowed: float) -> None:
        """Lateness up to `allowed` is waited for anyway."""
        self.seconds = 0.0
        self.due_at = 0.0 if reading.inputs else math.inf  # of the next count
        self.holding = False  # the newest steps wait for it
        self._slot, self._allowed = min(step, _SLOT), allowed
        counts = (f"count_over_time({each.selector((), self._slot)})" for each in reading.inputs)
        self._query = f"sum({' or '.join(counts)})"
        self._earlier: _Count | None = None
        self._found = deque[tuple[float, float]]()  # when, and how late
        self._sure_until = 0.0

    def hold(self, now: float) -> bool:
        """Samples are lacking in the newest steps. True if they may only be late, which the next counts will show."""
        self.holding = now >= self._sure_until
        if self.holding:
            self.due_at = min(self.due_at, self._earlier.at + self._slot if self._earlier else now)
        return self.holding

    def count(self, fetch: Fetch, now: float) -> None:
        times = int(now) // self._slot * self._slot - np.arange(0, 2 * LATEST + MINUTE, self._slot)[::-1]
        try:
            count = _Count(now, times, np.nansum(fetch(self._query, times).values, axis=0))
        except SourceError:
            self.holding, self.due_at, self._sure_until = False, now + LATEST, now + LATEST
            return
        earlier, self.due_at = self._earlier, now + self._slot
        if earlier:
            grown = times[count.samples > np.interp(times, earlier.times, earlier.samples, left=np.inf, right=0)]
            if not len(grown) and now - earlier.at < _SLOWEST_SCRAPE:
                return
            late = len(grown) and grown[0] <= earlier.times[-1]
            confirmed = self._note(now, min(math.ceil(earlier.at - grown[0]) + self._slot, LATEST) if late else 0)
            if now - earlier.at <= 2 * _SLOWEST_SCRAPE:
                self.holding, self._sure_until = False, now + _SURE_FOR * self._slot
            if confirmed and not self.holding:
                self.due_at = now + LATEST
        self._earlier = count

    def _note(self, now: float, seconds: float) -> bool:
        """A finding holds for an hour once a second one confirms it, so one backlog does not delay every alert."""
        self._found.append((now, seconds))
        while self._found[0][0] < now - HOUR:
            self._found.popleft()
        confirmed = [0, *sorted(found for _, found in self._found)][-2]
        self.seconds = max(seconds, confirmed)
        return seconds <= max(confirmed, self._allowed)
