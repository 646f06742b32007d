"""Generated series that have a right answer: what must stay quiet, and what must be flagged."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from detectors.auto.detector import Auto
from detectors.settings import DAY, HOUR, MINUTE, WEEK, Settings
from tests.detectors.fitted import block_of, fresh_state

COPIES = 10
FAULT = 17 * DAY + 13 * HOUR  # a Thursday afternoon, in the third week


class World:
    """Seconds since a Monday's midnight, and things to build series from."""

    def __init__(self, step=5 * MINUTE, days=21, seed=0):
        self.step, self.t = step, np.arange(0, int(days * DAY), step)
        self.rng, self.shape = np.random.default_rng(seed), (COPIES, len(self.t))
        self.wave = np.sin(2 * np.pi * (self.t - 8 * HOUR) / DAY)
        self.workday = self.t % WEEK < 5 * DAY

    def noise(self, size=1.0, memory=0.0):
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], self.rng.normal(0, size, self.shape))

    def counts(self, mean):
        return self.rng.poisson(mean, self.shape)

    def during(self, start, length, every=None):
        since = (self.t - start) % every if every else self.t - start
        return (since >= 0) & (since < length)

    def each_day(self, choices):
        return self.rng.choice(choices, (COPIES, self.t[-1] // DAY + 1))[:, self.t // DAY]

    def cycle(self):
        return 50 + 15 * self.wave + self.noise()

    def office(self):
        busy = self.workday & self.during(8.25 * HOUR, 9.5 * HOUR, DAY)
        return (20 + 50 * busy) * (1 + self.noise(0.04))

    def job(self, start, length, every):
        return 40 * self.during(start, length, every)

    def since(self, start):
        return np.maximum(self.t - start, 0)


def score(values, step=5 * MINUTE, **settings):
    detector, block = Auto(Settings(step, **settings)), block_of(values, step=step)
    return detector.run(fresh_state(detector, len(block.values)), block)


@dataclass(frozen=True)
class Situation:
    make: Callable
    length: float = 0  # of the fault, if there is one
    within: float = 0  # it must be flagged this soon after its start; 0 is the first step
    held: float = 0  # and on most steps for this long
    start: float = FAULT
    step: int = 5 * MINUTE
    days: float = 21
    judged_from: float = 14 * DAY

    def outcome(self, seed=0):
        """How many copies were caught, and the false alerts of all. One that lasts counts again each hour."""
        world = World(self.step, self.days, seed)
        flags = (score(self.make(world) + np.zeros(world.shape), self.step).score > 1) & (world.t >= self.judged_from)
        caught = COPIES
        if self.length:
            in_time = flags[:, world.during(self.start, self.within + self.step)].any(axis=1)
            held = world.during(self.start, self.held)
            caught = (in_time & (flags[:, held].sum(axis=1) >= 0.8 * held.sum())).sum()
            flags &= ~world.during(self.start, self.length + max(3 * self.step, 15 * MINUTE))
        copies, steps = np.nonzero(flags)
        return int(caught), len(set(zip(copies, world.t[steps] // HOUR, strict=True)))


def _lasting(make, length, **options):
    """A fault that must be flagged at once, and until it ends."""
    return Situation(make, length, **{"within": 10 * MINUTE, "held": length} | options)


def _late_job(w):
    return 10 + w.noise() + w.job(2 * HOUR + w.each_day([0, 300]), 45 * MINUTE, DAY) * w.each_day([0.9, 1, 1.1])


def _again(w, *earlier):
    return w.cycle() + 25 * sum(w.during(FAULT - ago, HOUR) for ago in (0, *earlier))


_MINUTES = {"step": MINUTE, "days": 10, "judged_from": 7 * DAY, "start": 8 * DAY + 13 * HOUR}
_HOURS = {"step": HOUR, "days": 42, "judged_from": 35 * DAY, "start": 38 * DAY + 13 * HOUR}
_NIGHT, _MORNING = 17 * DAY + 2 * HOUR, 10 * HOUR

QUIET = {
    "daily cycle": Situation(World.cycle),
    "daily cycle, from its first hour": Situation(World.cycle, days=7, judged_from=0),
    "daily cycle with gaps": Situation(
        lambda w: np.where((w.noise() > 1) | w.during(FAULT, 9 * HOUR), np.nan, w.cycle())
    ),
    "days of differing height": Situation(lambda w: (100 + 50 * w.wave) * (1 + w.noise(0.06, 0.997)) + w.noise(2)),
    "office hours": Situation(World.office),
    "office hours, hourly": Situation(World.office, **_HOURS),
    "gentler weekends": Situation(lambda w: (100 + np.where(w.workday, 60, 20) * w.wave) * (1 + w.noise(0.03))),
    "hourly job": Situation(lambda w: 10 + w.noise() + w.job(7 * MINUTE, 3 * MINUTE, HOUR), **_MINUTES),
    "daily job that starts late": Situation(_late_job),
    "job on workdays": Situation(lambda w: 10 + w.noise() + w.job(3.25 * HOUR, 20 * MINUTE, DAY) * w.workday),
    "weekly job": Situation(lambda w: 10 + w.noise() + w.job(2 * DAY + 2 * HOUR, HOUR, WEEK)),
    "short weekly job": Situation(lambda w: 10 + w.noise() + w.job(2 * DAY + 10 * MINUTE, 15 * MINUTE, WEEK)),
    "growth with a daily cycle": Situation(lambda w: (100 + 40 * w.wave) * (1 + w.t / (25 * DAY)) + w.noise(3)),
    "filling disk": Situation(lambda w: 7e11 + (1e6 + w.noise(3e6)).cumsum(axis=1)),
    "uptime, from its first hour": Situation(lambda w: w.t, days=7, judged_from=0),
    "sine without noise": Situation(lambda w: w.wave, judged_from=3 * DAY),
    "counter": Situation(lambda w: w.counts(100 + 50 * w.wave).cumsum(axis=1)),
    "wandering": Situation(lambda w: 50 + w.noise(5, 0.98) + w.noise()),
    "garbage collection": Situation(
        lambda w: (1 + w.noise(0.1)).cumsum(axis=1) % 47, step=15, days=3, judged_from=2 * DAY
    ),
    "noise that grows with the level": Situation(lambda w: w.counts(30 + 28 * w.wave)),
    "saturated each day": Situation(lambda w: np.minimum(85 + 25 * w.wave + w.noise(3), 100)),
    "replica count": Situation(lambda w: np.round(6 + 3 * w.wave + w.noise(0.3, 0.9))),
    "skewed latency": Situation(lambda w: np.exp(w.noise(0.45))),
    "rare errors": Situation(lambda w: w.counts(0.01), **_MINUTES),
    "constant with rounding": Situation(lambda w: 0.7 * (1 + w.noise(1e-16))),
}

FAULTS = {
    "spike": Situation(lambda w: w.cycle() + 15 * w.during(FAULT, 300), 300),
    "dip": Situation(lambda w: w.cycle() - 15 * w.during(FAULT, 300), 300),
    "spike on a level of 5e11": Situation(lambda w: 5e11 + w.noise() + 40 * w.during(FAULT, 300), 300),
    "spike after ten hours": Situation(
        lambda w: w.cycle() + 30 * w.during(_MORNING, 300), 300, start=_MORNING, days=0.5, judged_from=0
    ),
    "spike, each second": Situation(
        lambda w: 50 + w.noise() + 20 * w.during(2 * HOUR, 1), 1, start=2 * HOUR, step=1, days=0.1, judged_from=0
    ),
    "spike, hourly": Situation(lambda w: w.cycle() + 15 * w.during(_HOURS["start"], HOUR), HOUR, **_HOURS),
    "a workday like a Sunday, daily": Situation(
        lambda w: 60 + 40 * (w.workday & ~w.during(282 * DAY, DAY)) + w.noise(2),
        DAY,
        start=282 * DAY,
        step=DAY,
        days=300,
        judged_from=250 * DAY,
    ),
    "spike beside a job": Situation(lambda w: _late_job(w) + 20 * w.during(FAULT, 300), 300),
    "spike in the quiet night": Situation(
        lambda w: (100 + 90 * w.wave) * (1 + w.noise(0.05)) + 45 * w.during(_NIGHT, 300), 300, start=_NIGHT
    ),
    "outage": _lasting(lambda w: w.cycle() * ~w.during(FAULT, 4 * HOUR), 4 * HOUR),
    "outage, each minute": _lasting(
        lambda w: w.cycle() / (1 + w.during(_MINUTES["start"], 2 * HOUR)), 2 * HOUR, **_MINUTES
    ),
    "outage, hourly": _lasting(lambda w: w.cycle() * ~w.during(_HOURS["start"], 5 * HOUR), 5 * HOUR, **_HOURS),
    "outage that outlasts adapt_after": _lasting(
        lambda w: w.cycle() * ~w.during(FAULT, 10 * HOUR), 10 * HOUR, held=6 * HOUR
    ),
    "empty office": _lasting(lambda w: np.where(w.during(FAULT, 2 * HOUR), 20 + w.noise(), w.office()), 2 * HOUR),
    "busy Saturday": _lasting(
        lambda w: w.office() + 50 * w.during(FAULT + 2 * DAY, 2 * HOUR), 2 * HOUR, start=FAULT + 2 * DAY
    ),
    "saturation": _lasting(lambda w: np.where(w.during(FAULT, 2 * HOUR), 100, w.cycle()), 2 * HOUR),
    "down for the second time": _lasting(lambda w: ~(w.during(FAULT, HOUR) | w.during(FAULT - 90 * HOUR, HOUR)), HOUR),
    "burst of rare errors": _lasting(lambda w: w.counts(0.02 + 10 * w.during(FAULT, HOUR)), HOUR),
    "small shift": Situation(lambda w: 50 + w.noise() + 4 * w.during(FAULT, 3 * HOUR), 3 * HOUR, within=HOUR),
    "new level": _lasting(lambda w: w.cycle() - 20 * (w.t >= FAULT), 7 * HOUR, held=6 * HOUR),
    "twice the traffic": Situation(lambda w: w.cycle() * (1 + (w.t >= FAULT)), DAY),
    "noisier for good": Situation(lambda w: 50 + w.noise() * (1 + 4 * (w.t >= FAULT)), 2 * DAY, within=HOUR),
    "same as yesterday": _lasting(lambda w: _again(w, DAY), HOUR, judged_from=17 * DAY),
    "fourth in a week": _lasting(lambda w: _again(w, 29 * HOUR, 68 * HOUR, 6 * DAY), HOUR, judged_from=17 * DAY),
    "small after a huge one": _lasting(
        lambda w: _again(w) + 5000 * w.during(FAULT - 50 * HOUR, 3 * HOUR), HOUR, judged_from=16 * DAY
    ),
    "after an incident while learning": Situation(
        lambda w: 50 + w.noise() + 60 * w.during(HOUR, HOUR) + 25 * w.during(2 * DAY, HOUR),
        HOUR,
        start=2 * DAY,
        days=4,
        judged_from=8 * HOUR,
    ),
    "hourly job did not run": Situation(
        lambda w: 10 + w.noise() + w.job(0, 5 * MINUTE, HOUR) * ~w.during(_MINUTES["start"], HOUR),
        5 * MINUTE,
        within=4 * MINUTE,
        **_MINUTES,
    ),
    "daily job did not run": Situation(
        lambda w: 10 + w.noise() + w.job(FAULT, 30 * MINUTE, DAY) * ~w.during(FAULT, HOUR), 1800, within=20 * MINUTE
    ),
    "weekly job did not run": Situation(
        lambda w: 10 + w.noise() + w.job(FAULT, HOUR, WEEK) * (w.t < FAULT), HOUR, within=30 * MINUTE
    ),
    "leak": Situation(lambda w: 500 + w.noise() + w.since(FAULT) / HOUR * 0.7, 4 * DAY, within=12 * HOUR),
    "slow drift under a cycle": Situation(lambda w: w.cycle() + w.since(FAULT) / HOUR * 0.3, 4 * DAY, within=DAY),
    "frozen": Situation(lambda w: np.where(w.during(FAULT, 3 * HOUR), 50, 50 + w.noise()), 3 * HOUR, within=HOUR),
    "flapping": Situation(lambda w: w.cycle() + w.noise(5) * w.during(FAULT, 2 * HOUR), 2 * HOUR, within=HOUR),
}
