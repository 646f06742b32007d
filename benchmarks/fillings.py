"""Generated disks and memories, as shares of their limits: some run out, and some only look as if they might."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from detectors.contract import Floats
from detectors.settings import DAY, HOUR, MINUTE
from training.timeline import Timeline

DAYS, JUDGED_FROM = 28, 14 * DAY  # the first two weeks are the history that the exporter reads at its start


@dataclass(frozen=True)
class Filling:
    pods: Floats  # by series and step. A row is NaN outside its life; each inherits from an earlier one.
    start: int = 0  # the steps at which the fatal ramp begins, and reaches the limit; 0 if there is none
    end: int = 0


def _traffic(line: Timeline) -> Floats:
    """With a mean near 1."""
    daily = 1 + line.rng.uniform(0.3, 0.85) * np.sin(2 * np.pi * (line.t / DAY + line.rng.random()))
    return np.asarray(
        daily * np.where(line.t // DAY % 7 >= 5, 0.7, 1.1) * np.exp(0.15 * line.gaussian(HOUR / line.step))
    )


def _growth(line: Timeline, seconds: float, pace: Floats | None = None) -> Floats:
    """Reaches 1 in about this time."""
    return np.cumsum(_traffic(line) if pace is None else pace) * line.step / seconds


def _ripple(line: Timeline) -> Floats:
    return line.spread(1e-4, 6e-3) * line.gaussian(line.spread(0.3, 30))


def _quiet(line: Timeline) -> Floats:
    return line.rng.uniform(0.15, 0.75) + _ripple(line)


def _rotation(line: Timeline, highest: float = 0.93) -> Floats:
    period, logs = line.rng.choice([6 * HOUR, DAY, DAY, DAY, 7 * DAY]), _growth(line, 1)
    rotated = (line.t + line.rng.integers(period)) % period < line.step
    kept = logs - np.maximum.accumulate(logs * rotated)
    peak = line.rng.uniform(highest - 0.3, highest)
    return np.asarray(peak + line.rng.uniform(0.05, peak - 0.1) * (kept / kept.max() - 1) + _ripple(line))


def _clean_ups(line: Timeline) -> Floats:
    """Images arrive in lumps, until the kubelet deletes some at 85%."""
    room = line.rng.choice([0.05, 0.05, 0.15, 0.3])
    pulls = line.rng.poisson(_traffic(line) * line.step / line.spread(10 * MINUTE, 8 * HOUR))
    pulled = np.cumsum(pulls * line.rng.exponential(line.spread(0.002, 0.015), line.size))
    return np.asarray(0.85 - room + pulled % room + _ripple(line) / 5)


def _heap(line: Timeline, highest: float = 0.92) -> Floats:
    peak, cycles = line.rng.uniform(highest - 0.25, highest), _growth(line, line.spread(3 * MINUTE, 4 * HOUR))
    sizes = line.rng.uniform(0.9, 1, int(cycles[-1]) + 1)[cycles.astype(int)]
    return np.asarray(peak + line.rng.uniform(0.1, peak - 0.15) * (sizes * (cycles % 1) - 1) + _ripple(line) / 2)


def _database(line: Timeline) -> Floats:
    grown = _growth(line, line.spread(60 * DAY, 400 * DAY))
    return np.asarray(line.rng.uniform(0.7, 0.95) + grown - grown[-1] + _ripple(line))


def _nearly_full(line: Timeline) -> Floats:
    """Temporary files come and go."""
    lasting = np.ones(max(int(line.spread(5 * MINUTE, 3 * HOUR)) // line.step, 1))
    files = np.convolve(line.rng.random(line.size) < line.step / line.spread(HOUR, DAY), lasting, "same")
    return np.asarray(0.9 + np.minimum(files * line.spread(0.002, 0.02), 0.05) + _ripple(line))


def _pods(line: Timeline, highest: float = 0.9) -> Floats:
    """One after another, each warming up: most level off gradually, and some fill a cache at a steady rate."""
    starts = np.r_[0, np.sort(line.rng.integers(1, line.size, line.rng.integers(4, 16))), line.size]
    level, warming, steady = line.rng.uniform(0.4, highest), line.spread(2 * MINUTE, 3 * HOUR), line.chance(0.25)
    pods = np.full((len(starts) - 1, line.size), np.nan)
    for pod, start, end in zip(pods, starts, starts[1:], strict=False):
        age = np.arange(end - start) * line.step / warming
        share = np.minimum(age / 2, 1) if steady else -np.expm1(-age)
        pod[start:end] = level * line.rng.uniform(0.96, 1.03) * (0.2 + 0.8 * share)
    return pods + _ripple(line)


def _harmless(make: Callable[[Timeline], Floats], line: Timeline) -> Filling:
    return Filling(np.atleast_2d(make(line)))


def _running_out(
    make: Callable[[Timeline], Floats], shortest: float, longest: float, follows_traffic: bool, line: Timeline
) -> Filling:
    pods, seconds = np.atleast_2d(make(line)), line.spread(shortest, longest)
    start = int(line.rng.integers(JUDGED_FROM, JUDGED_FROM + 4 * DAY)) // line.step
    if len(pods) > 1:  # the leak comes with a deployment
        pods[:, start:], first = np.nan, pods[0][np.isfinite(pods[0])]
        pods = np.vstack([pods, np.full(line.size, np.nan)])
        pods[-1, start:] = np.r_[first[: line.size // 4], np.median(first[-60:]) + _ripple(line)][: line.size - start]
    grown = _growth(line, seconds, None if follows_traffic else np.ones(line.size))
    pods[-1, start:] += (grown[start:] - grown[start]) * (1 - np.nanmax(pods[:, start - DAY // line.step : start + 1]))
    end = start + int(np.argmax(np.r_[pods[-1, start:] >= 1, True]))
    pods[:, end:] = np.nan
    return Filling(pods, start, end)


HARMLESS = {
    "log rotation": partial(_harmless, _rotation),
    "image clean-ups": partial(_harmless, _clean_ups),
    "garbage-collected heap": partial(_harmless, _heap),
    "pods warming up": partial(_harmless, _pods),
    "database that grows for months": partial(_harmless, _database),
    "disk that sits at 90%": partial(_harmless, _nearly_full),
}
EXHAUSTIONS = {
    "steady ramp": partial(_running_out, _quiet, 4 * HOUR, 6 * DAY, False),
    "sudden ramp": partial(_running_out, _quiet, 15 * MINUTE, 4 * HOUR, False),
    "leak that follows traffic": partial(_running_out, _quiet, 2 * HOUR, 4 * DAY, True),
    "ramp over log rotation": partial(_running_out, partial(_rotation, highest=0.8), HOUR, 3 * DAY, False),
    "leak in a heap": partial(_running_out, partial(_heap, highest=0.8), 4 * HOUR, 3 * DAY, True),
    "leak in a new pod": partial(_running_out, partial(_pods, highest=0.75), HOUR, 2 * DAY, True),
    "ramp on a disk at 90%": partial(_running_out, _nearly_full, HOUR, 4 * DAY, False),
    "database that fills its disk": partial(_running_out, _database, 3 * DAY, 9 * DAY, True),
}


def generate(
    make: Callable[[Timeline], Filling], seed: int, number: int, step: int = MINUTE
) -> tuple[Timeline, Filling]:
    line = Timeline(np.random.default_rng([seed, number]), step, DAYS * DAY // step)
    return line, make(line)
