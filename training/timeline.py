"""What generated series are built from."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.signal import lfilter

from detectors.contract import Flags, Floats, Ints
from detectors.settings import DAY, HOUR, MINUTE, WEEK

_STEPS = (15, 30, 60, 60, 60, 120, 300, 300, 300, 300, 600, 900, 1800, 3600, 3600)
_MOST_STEPS, _MOST_DAYS = 22_000, 75
_WINDOWS = (2, 3, 4, 5, 5, 5, 8)  # steps
A_MONDAY = 1_704_067_200


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """As likely in one order of magnitude as in another."""
    return float(np.exp(rng.uniform(np.log(low), np.log(max(low, high)))))


class Timeline:
    """The steps of one series, and random things to build it from."""

    def __init__(self, rng: np.random.Generator, step: int = 0, size: int = 0) -> None:
        """Without a step and a size, they are drawn."""
        self.rng = rng
        self.step = step or int(rng.choice(_STEPS) if rng.random() > 0.03 else rng.choice([6 * HOUR, DAY]))
        self.spread = partial(log_uniform, rng)
        longest = min(_MOST_STEPS, max(_MOST_DAYS * DAY // self.step, 1000))
        young = self.chance(0.2)
        self.size = size or int(self.spread(300, longest / 3) if young else longest * rng.uniform(0.4, 0.8))
        first = A_MONDAY + int(rng.integers(0, 52 * WEEK)) // self.step * self.step
        self.times: Ints = first + self.step * np.arange(self.size)
        self.t = self.times - A_MONDAY
        self.age = self.times - first
        self.window = int(rng.choice(_WINDOWS)) if self.chance(0.55 if self.step <= 2 * MINUTE else 0.05) else 1

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def gaussian(self, memory: float = 0.0) -> Floats:
        """Noise of size 1 that forgets its past over `memory` steps."""
        kept = np.exp(-1 / memory) if memory else 0.0
        start = [kept * self.rng.normal()]
        return np.asarray(lfilter([np.sqrt(1 - kept**2)], [1, -kept], self.rng.normal(size=self.size), zi=start)[0])

    def noise(self) -> Floats:
        """Of a size near 1: white or lasting, bounded or with long tails."""
        rng, noise = self.rng, self.gaussian(self.spread(0.3, 8) if self.chance(0.45) else 0)
        form = rng.random()
        if form < 0.12:
            noise = noise / np.sqrt(rng.chisquare(freedom := rng.uniform(7, 15), self.size) / freedom)
        elif form < 0.3:
            noise = np.expm1((skew := rng.uniform(0.15, 0.55)) * noise) / skew
        elif form < 0.35:
            noise = rng.uniform(-1.7, 1.7, self.size)
        if self.chance(0.25):
            noise = noise + self.spread(0.3, 4) * self.gaussian(self.spread(10, 300))
        return noise

    def windowed(self, values: Floats) -> Floats:
        """As a rate over a window of several steps."""
        width = self.window
        return np.convolve(np.r_[[values[0]] * (width - 1), values], np.ones(width) / width, "valid")


@dataclass
class Background:
    values: Floats
    mean: Floats  # what could have been foreseen
    scale: Floats  # of the noise at each step
    novel: Flags  # where something normal happens for the first times, so that an alert is no mistake
    stress: Floats | float = 1.0  # on steps at which something normal happens that is too rare to be learned otherwise
    window: int = 1  # steps that a sudden change takes to show in full
