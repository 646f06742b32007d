"""Patterns that a user has called normal. A run of flags that stays within one is not flagged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from detectors.contract import Floats, Ints, Kind, Scores
from detectors.settings import Settings

# No two nightly jobs are alike, so a pattern allows for more than was seen. Twice the size is clearly worse.
_LARGER, _LONGER = 1.5, 2


@dataclass(frozen=True)
class Pattern:
    """Sizes count from what was expected at the first step, since the prediction comes to follow a shift."""

    rise: float
    fall: float
    share_left: float  # of a positive level, at the lowest. At night, a total outage is a small fall.
    seconds: int
    flat: bool
    since: int  # it holds for steps after this

    @classmethod
    def of(cls, usual: float, highest: float, lowest: float, seconds: int, flat: bool, since: int) -> Self:
        share_left = min(lowest / usual, 1) if usual > 0 and lowest > 0 else 0
        return cls(max(highest - usual, 0), max(usual - lowest, 0), share_left, seconds, flat, since)

    def bounds(self, usual: float) -> tuple[float, float]:
        floor = usual * self.share_left / _LARGER if self.share_left and usual > 0 else -math.inf
        return max(usual - _LARGER * self.fall, floor), usual + _LARGER * self.rise

    def covers(self, other: Self) -> bool:
        sizes = other.rise <= _LARGER * self.rise and other.fall <= _LARGER * self.fall
        return sizes and other.share_left >= self.share_left / _LARGER and other.seconds <= _LONGER * self.seconds


@dataclass
class Run:
    """Flags of one series, with pauses no longer than an episode's."""

    start: int = 0
    last: int = 0
    usual: float = 0
    band: tuple[float, float] = 0, 0
    fitting: Sequence[Pattern] = ()

    def tolerate(
        self, patterns: Sequence[Pattern], settings: Settings, times: Ints, values: Floats, scores: Scores, row: int
    ) -> None:
        """Lowers the row's scores to 1 for as long as the whole run fits a pattern."""
        flagged = (scores.score[row] > 1) & (times > min(pattern.since for pattern in patterns))
        for at in np.flatnonzero(flagged).tolist():
            time = int(times[at])
            # A verdict on an episode that is still going on begins a new run.
            if time - self.last > settings.close_after + settings.step or any(
                self.last <= p.since < time for p in patterns
            ):
                self.start, self.fitting = time, [pattern for pattern in patterns if pattern.since < time]
                self.usual, self.band = scores.expected[row, at], (scores.lower[row, at], scores.upper[row, at])
            self.last, flat = time, scores.kind[row, at] == Kind.FLAT
            self.fitting = [p for p in self.fitting if p in patterns and self._fits(p, values[row, at], flat)]
            if self.fitting:
                scores.score[row, at], scores.kind[row, at] = 1, Kind.NONE

    def _fits(self, pattern: Pattern, value: float, flat: bool) -> bool:
        lowest, highest = pattern.bounds(self.usual)
        inside = min(lowest, self.band[0]) <= value <= max(highest, self.band[1])
        return inside and self.last - self.start <= _LONGER * pattern.seconds and (pattern.flat or not flat)
