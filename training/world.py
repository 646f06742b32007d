"""What situations are built from, and how they become cases."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from detectors.contract import Flags, Floats, Ints
from detectors.settings import DAY, HOUR, MINUTE, WEEK
from training.case import Case, Incident
from training.timeline import A_MONDAY

COPIES = 10
_HELD_STEPS = 3  # drawn from a fault that must stay flagged
FAULT = 17 * DAY + 13 * HOUR  # a Thursday afternoon, in the third week


class World:
    """Seconds since a Monday's midnight, and things to build series from."""

    def __init__(self, step: int = 5 * MINUTE, days: float = 21, seed: int = 0) -> None:
        self.step, self.t = step, np.arange(0, int(days * DAY), step)
        self.rng, self.shape = np.random.default_rng(seed), (COPIES, len(self.t))
        self.wave = np.sin(2 * np.pi * (self.t - 8 * HOUR) / DAY)
        self.workday = self.t % WEEK < 5 * DAY

    def noise(self, size: float = 1.0, memory: float = 0.0) -> Floats:
        return np.asarray(lfilter([np.sqrt(1 - memory**2)], [1, -memory], self.rng.normal(0, size, self.shape)))

    def counts(self, mean: Floats | float) -> Ints:
        return self.rng.poisson(mean, self.shape)

    def during(self, start: Ints | float, length: float, every: int | None = None) -> Flags:
        since = (self.t - start) % every if every else self.t - start
        return (since >= 0) & (since < length)

    def each_day(self, choices: Sequence[float]) -> NDArray[Any]:
        return self.rng.choice(choices, (COPIES, self.t[-1] // DAY + 1))[:, self.t // DAY]

    def cycle(self) -> Floats:
        return np.asarray(50 + 15 * self.wave + self.noise())

    def office(self, ahead: int = 0) -> Floats:
        """Its clock is `ahead` of the world's."""
        busy = self.during(-ahead, 5 * DAY, WEEK) & self.during(8.25 * HOUR - ahead, 9.5 * HOUR, DAY)
        return (20 + 50 * busy) * (1 + self.noise(0.04))

    def job(self, start: Ints | float, length: float, every: int) -> Ints:
        return 40 * self.during(start, length, every)

    def since(self, start: int) -> Ints:
        return np.maximum(self.t - start, 0)


@dataclass(frozen=True)
class Situation:
    make: Callable[[World], Any]
    length: float = 0  # of the fault, if there is one
    within: float = 0  # it must be flagged this soon after its start; 0 is the first step
    held: float = 0  # and on most steps for this long
    start: float = FAULT
    step: int = 5 * MINUTE
    days: float = 21
    judged_from: float = 14 * DAY
    stress: float = 1  # how much a false alert counts in the fit
    by_rule: bool = False  # a plain rule finds the fault, so the scorer need not

    def quiet(self, world: World) -> Flags:
        aftermath = max(3 * self.step, 15 * MINUTE) if self.length else 0
        return (world.t >= self.judged_from) & ~world.during(self.start, self.length + aftermath)

    def cases(self, name: str, seed: int) -> Iterator[Case]:
        world = World(self.step, self.days, seed)
        first, held = int(self.start // self.step), int(self.held // self.step)
        for values in self.make(world) + np.zeros(world.shape):
            lasting = first + world.rng.permutation(held)[:_HELD_STEPS]
            incidents = [Incident(slice(at, at + 1), None, 1 / _HELD_STEPS) for at in lasting]
            if self.length and not self.by_rule:
                incidents.append(Incident(slice(first, first + int(self.within // self.step) + 1), None))
            yield Case(
                "situations", name, self.step, A_MONDAY + world.t, values, self.quiet(world), incidents, self.stress
            )
