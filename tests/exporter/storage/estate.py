"""The series behind the saved state of `signal/weeks`: 18 days before the save, and a week after. Never change them."""

import numpy as np

from tests.exporter.frames import frame_of

OPTIONS = {"name": "weeks", "step": "5m"}
HOUR, DAY = 12, 288  # steps
SAVED_AFTER = 17 * DAY + 13 * HOUR
OUTAGE = slice(SAVED_AFTER - 2 * HOUR, SAVED_AFTER + HOUR)


def _series():
    rng, t = np.random.RandomState(0), np.arange(SAVED_AFTER + 7 * DAY)  # its numbers never change
    wave, office = np.sin(2 * np.pi * (t / DAY - 0.3)), (t % DAY // HOUR >= 9) & (t % DAY // HOUR < 18)
    series = {
        "cycle": 50 + 15 * wave + rng.normal(size=len(t)),
        "office": (20 + 50 * (office & (t // DAY % 7 < 5))) * rng.normal(1, 0.04, len(t)),
        "daily job": 10 + 40 * (t % DAY // 6 == 5) + rng.normal(size=len(t)),
        "weekly job": 10 + 40 * (t % (7 * DAY) // HOUR == 120) + rng.normal(size=len(t)),
        "latency": rng.lognormal(-2, 0.4, len(t)),
        "rare errors": rng.poisson(0.03, len(t)) / 300,
        "disk": 7e11 + rng.normal(1e6, 3e6, len(t)).cumsum(),
        "heap": rng.uniform(0.8, 1.2, len(t)).cumsum() % 37,
        "constant": np.ones(len(t)),
        "new": np.where(t >= SAVED_AFTER - 8 * HOUR, rng.normal(50, 1, len(t)), np.nan),
        "newborn": np.where(t >= SAVED_AFTER - 2, rng.normal(50, 1, len(t)), np.nan),
        "outage": 50 + 15 * wave + rng.normal(size=len(t)),
    }
    series["outage"][OUTAGE] = 0
    return series


def past():
    return frame_of([({"kind_of": name}, values[:SAVED_AFTER]) for name, values in _series().items()], step=300)


def future():
    return frame_of([({"kind_of": name}, values[SAVED_AFTER:]) for name, values in _series().items()], SAVED_AFTER, 300)


FLEET_OPTIONS = {"step": 300, "query": "rate(load[5m])", "method": "article"}
FLEET_SAVED_AFTER = 9 * DAY


def fleet():
    """The members behind the saved state of `signal/load` and `group/fleet`."""
    rng, t = np.random.RandomState(0), np.arange(FLEET_SAVED_AFTER + 3 * DAY)
    values = (50 + 15 * np.sin(2 * np.pi * t / DAY) + rng.normal(size=len(t))) * rng.normal(1, 0.02, (6, len(t)))
    values[0, FLEET_SAVED_AFTER - 55 : FLEET_SAVED_AFTER + 10] = 45
    return values
