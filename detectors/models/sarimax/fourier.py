"""Regressors for seasons that are too long for seasonal orders."""

import numpy as np

from detectors.contract import Floats, Ints
from detectors.settings import DAY, WEEK

_FEWEST_SEASONS = 1.5  # with less, a pattern cannot be told from a trend


class Fourier:
    def __init__(self, step: int, daily: int, weekly: int) -> None:
        """A wave is left out if the step is too long to follow it, or if the day has it already."""
        waves = [(DAY, k) for k in range(1, daily + 1)] + [(WEEK, k) for k in range(1, weekly + 1)]
        waves = [
            (season, k) for season, k in waves if season / k > 2 * step and (season == DAY or k % 7 or k > 7 * daily)
        ]
        self._seasons = np.array([season for season, _ in waves]).repeat(2)
        self._frequencies = np.array([2 * np.pi * k / season for season, k in waves]).repeat(2)
        self.size = 2 * len(waves)

    def at(self, clock: Ints) -> Floats:
        """A row for each regressor: a sine and a cosine for each wave, the day's first."""
        phases = np.arange(self.size) % 2 * np.pi / 2
        return np.asarray(np.sin(np.outer(self._frequencies, clock) + phases[:, None]))

    def choices(self, seconds: int) -> list[int]:
        """How many of the first regressors a history this long may use: none, the day's, or all."""
        seen = (season for season in (DAY, WEEK) if seconds >= _FEWEST_SEASONS * season)
        return sorted({0, *(int(np.sum(self._seasons <= season)) for season in seen)})
