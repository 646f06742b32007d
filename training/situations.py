"""Situations that every fit must get right: what must stay quiet, and what must be flagged.

The scorer learns from them, and the tests run them with other noise. So they say nothing about accuracy elsewhere.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.signal import lfilter

from detectors.contract import Floats
from detectors.settings import DAY, HOUR, MINUTE, WEEK
from training.case import Case
from training.world import FAULT, Situation, World


def _lasting(make: Callable[[World], Any], length: float, **options: Any) -> Situation:
    """A fault that must be flagged at once, and until it ends."""
    return replace(Situation(make, length, within=10 * MINUTE, held=length), **options)


def _late_job(w: World) -> Any:
    return 10 + w.noise() + w.job(2 * HOUR + w.each_day([0, 300]), 45 * MINUTE, DAY) * w.each_day([0.9, 1, 1.1])


def _again(w: World, *earlier: int) -> Floats:
    return w.cycle() + 25 * sum(w.during(FAULT - ago, HOUR) for ago in (0, *earlier))


def _failing_share(w: World, share: Floats | float, at_night: float = 5) -> Floats:
    """Of a few requests a step at night, and of thousands by day."""
    requests = w.counts(at_night + 2000 * ((1 + w.wave) / 2) ** 4)
    return w.rng.binomial(requests, share) / np.where(requests > 0, requests, np.nan)


def _orders(w: World, lost: Any) -> Floats:
    """Up to two a second, as a rate over five minutes, on days that differ."""
    demand = (1.2 + 0.8 * w.wave) * (1 + w.noise(0.035, 0.975)) * (1 + w.noise(0.05, 0.999))
    return np.asarray(lfilter(np.ones(5) / 5, [1.0], w.counts(w.step * demand * (1 - lost)) / w.step))


def _stalled(w: World) -> Any:
    """For one step, where the cycle is steepest."""
    return np.sin(2 * np.pi * (w.t - w.step * (w.t == FAULT + w.step)) / HOUR) + w.noise(0.03)


_MINUTES: dict[str, Any] = {"step": MINUTE, "days": 10, "judged_from": 7 * DAY, "start": 8 * DAY + 13 * HOUR}
_HOURS: dict[str, Any] = {"step": HOUR, "days": 42, "judged_from": 35 * DAY, "start": 38 * DAY + 13 * HOUR}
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
    "office in the west": Situation(lambda w: w.office(5 * DAY - 7 * HOUR), days=28, judged_from=21 * DAY),
    "office in the east": Situation(lambda w: w.office(5 * DAY + 11 * HOUR), days=28, judged_from=21 * DAY),
    "cycle of a little over an hour, on its first day": Situation(
        lambda w: 100 * np.sin(w.t / 600 + w.each_day(range(6))) + w.noise(),
        step=MINUTE,
        days=0.9,
        judged_from=6 * HOUR,
    ),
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
    "failures that are erratic at night": Situation(lambda w: _failing_share(w, 0.02)),
    "the night's only request fails": Situation(
        lambda w: _failing_share(w, 0.007, 2), days=28, judged_from=21 * DAY, stress=5
    ),
    "disk that is cleaned every three days": Situation(lambda w: 40 + 50 * (w.t / (3 * DAY) % 1) + w.noise(0.1)),
    "count that rarely moves": Situation(lambda w: 80 + (w.counts(0.002) - w.counts(0.002)).cumsum(axis=1)),
    "random walk": Situation(lambda w: w.noise().cumsum(axis=1)),
    "monthly job": Situation(
        lambda w: 10 + w.noise() + w.job(4 * DAY + 22 * HOUR, HOUR, 30 * DAY), days=66, judged_from=59 * DAY
    ),
    "job that moves by half an hour": Situation(
        lambda w: 10 + w.noise() + w.job(2 * HOUR + w.each_day(range(0, 2100, 300)), 20 * MINUTE, DAY)
    ),
    "job that starts later every day": Situation(lambda w: 10 + w.noise() + w.job(HOUR, 30 * MINUTE, DAY + 4 * MINUTE)),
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
    "stall in a steep cycle": Situation(_stalled, 300, start=FAULT + 300),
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
    "office that never opens": Situation(
        lambda w: np.where(w.during(_NIGHT, DAY), 20 + w.noise(), w.office()),
        2 * DAY,
        within=45 * MINUTE,
        held=2 * HOUR,
        start=_NIGHT + 6.25 * HOUR,
    ),
    "morning traffic that never comes": Situation(
        lambda w: np.where(w.during(_NIGHT, DAY), 35 + w.noise(), w.cycle()), 2 * DAY, within=5 * HOUR, start=_NIGHT
    ),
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
    "unpunctual job did not run": Situation(
        lambda w: 10 + w.noise(2) + w.job(FAULT + w.each_day([0, 300]), 25 * MINUTE, DAY) * ~w.during(FAULT, HOUR),
        30 * MINUTE,
        within=20 * MINUTE,
    ),
    "brief unpunctual job did not run": Situation(
        lambda w: 5 + w.noise(0.5) + w.job(FAULT + w.each_day([0, 300]), 15 * MINUTE, DAY) * ~w.during(FAULT, HOUR),
        20 * MINUTE,
        within=20 * MINUTE,
    ),
    "weekly job did not run": Situation(
        lambda w: 10 + w.noise() + w.job(FAULT, HOUR, WEEK) * (w.t < FAULT), HOUR, within=30 * MINUTE
    ),
    "short job did not run": Situation(
        lambda w: 10 + w.noise() + w.job(FAULT, 5 * MINUTE, DAY) * ~w.during(FAULT, HOUR), 300
    ),
    "same hour as a week ago": _lasting(
        lambda w: w.cycle() + 25 * (w.during(FAULT, HOUR) | w.during(FAULT - WEEK, HOUR)), HOUR
    ),
    "failures by day that would be nothing at night": Situation(
        lambda w: _failing_share(w, 0.02 + 0.15 * w.during(FAULT, HOUR)), HOUR, within=10 * MINUTE
    ),
    "40% fewer orders": Situation(
        lambda w: _orders(w, 0.4 * w.during(_MINUTES["start"], 45 * MINUTE)),
        45 * MINUTE,
        within=10 * MINUTE,
        **_MINUTES,
    ),
    "after garbage as the first value": Situation(
        lambda w: np.where(w.t == 0, 1e12, w.cycle() + 20 * w.during(2 * DAY, 300)),
        300,
        start=2 * DAY,
        days=3,
        judged_from=0,
    ),
    "after garbage while learning": Situation(
        lambda w: np.where(w.during(HOUR, 900), -1e9, w.cycle() + 20 * w.during(2 * DAY, 300)),
        300,
        start=2 * DAY,
        days=3,
        judged_from=0,
    ),
    "in the hour of an old blip": _lasting(
        lambda w: _again(w) + 30 * (w.during(FAULT - 4 * DAY, 300) * 1 - w.during(FAULT - 4 * DAY + 300, 300)), HOUR
    ),
    "a week after two wild days": Situation(
        lambda w: _again(w) + w.noise(100) * w.during(7 * DAY, 2 * DAY), HOUR, within=10 * MINUTE, judged_from=16 * DAY
    ),
    "leak": Situation(lambda w: 500 + w.noise() + w.since(FAULT) / HOUR * 0.7, 4 * DAY, within=12 * HOUR),
    "slow drift under a cycle": Situation(lambda w: w.cycle() + w.since(FAULT) / HOUR * 0.3, 4 * DAY, within=DAY),
    "frozen": Situation(
        lambda w: np.where(w.during(FAULT, 3 * HOUR), 50, 50 + w.noise()), 3 * HOUR, within=HOUR, by_rule=True
    ),
    "flapping": Situation(lambda w: w.cycle() + w.noise(5) * w.during(FAULT, 2 * HOUR), 2 * HOUR, within=HOUR),
}


def situation_cases(seed: int) -> list[Case]:
    return [case for name, situation in (QUIET | FAULTS).items() for case in situation.cases(name, seed)]
