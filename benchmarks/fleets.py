"""Generated fleets and their faults."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from detectors.contract import Floats
from detectors.settings import DAY


def _noise(rng: Generator, shape: tuple[int, ...], memory: float) -> Floats:
    """Of variance 1; `memory` is the correlation from one step to the next."""
    return np.asarray(lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape)))


def independent(rng: Generator, members: int, steps: int, step: int) -> Floats:
    """Each has a level and a spread of its own. In half of the fleets, each has its own daily cycle too."""
    phases = 2 * np.pi * (np.arange(steps) * step / DAY + rng.random((members, 1)))
    swings = rng.choice([0, 3]) * np.sin(phases) + _noise(rng, (members, steps), rng.choice([0, 0.5, 0.9]))
    return np.asarray(rng.uniform(30, 70, (members, 1)) + rng.uniform(1, 3, (members, 1)) * swings)


def balanced(rng: Generator, members: int, steps: int, step: int) -> Floats:
    """Unequal shares of one load, which has a daily cycle and wanders. Each adds noise of 0.5% to 3%."""
    load = (
        50 - 20 * np.cos(2 * np.pi * np.arange(steps) * step / DAY) + 3 * _noise(rng, (steps,), rng.uniform(0.5, 0.98))
    )
    noise = rng.choice([0.005, 0.015, 0.03]) * _noise(rng, (members, steps), rng.choice([0, 0.5]))
    return np.asarray(load * rng.uniform(0.8, 1.2, (members, 1)) * (1 + noise))


FLEETS = {"independent": independent, "balanced": balanced}


@dataclass(frozen=True)
class Fault:
    within: int  # it must be flagged in this many steps
    values: Callable[[Floats, Floats, float], Floats]  # from the member's, another's, and a distance


FAULTS = {
    "freezes": Fault(10, lambda own, other, distance: np.full_like(own, own[0])),
    "vanishes": Fault(10, lambda own, other, distance: own * np.nan),
    "diverges": Fault(60, lambda own, other, distance: own + distance * np.minimum(np.arange(60) / 30, 1)),
    "tracks another": Fault(60, lambda own, other, distance: other + 0.05 * (own - own.mean())),
}


def with_fault(rng: Generator, fleet: str, fault: Fault, values: Floats, start: int) -> tuple[int, Floats]:
    """A member, and the fleet's steps from `start` in which its fault must be flagged."""
    member, other = rng.choice(len(values), 2, replace=False)
    faulty = values[:, start : start + fault.within].copy()
    distance = 0.25 * faulty[member].mean() if fleet == "balanced" else 8 * values[member].std()
    faulty[member] = fault.values(faulty[member], faulty[other], rng.choice([-1, 1]) * distance)
    return int(member), faulty
