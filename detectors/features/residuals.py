"""Eight signed residuals. Each shows another way in which a series can go wrong.

With x the value, d = x - usual its departure from the seasonal model, avg(n) an exponential average over n steps,
shape the noise at this hour, and local = avg(45) of d, which stands still during an incident:

    ERROR      (x - expected) / shape           a spike or an outage
    STEP       x - previous x                   the same, with no model in between
    EXCURSION  d - local                        a change that took a few steps, which the prediction has followed
    BURST      (avg(4) of d - local) / shape    a burst too low to show in one step
    DRIFT      avg(16) of d                     a small shift, or a leak
    ROUGHNESS  avg(8) of |d - previous d|       flapping; it has no sign, and counts on both sides
    LEVEL      avg(2) of x, less its mean       a new high or low
    PLATEAU    avg(16) of x - profiles - mean   a high or low that lasts, and that the level may have followed

An average counts only as far as the present step agrees with it, so that it ends with its cause.
"""

import numpy as np

from detectors.compiled import Record, codes, inlined
from detectors.features.floats import SMALLEST, clip

ERROR, STEP, EXCURSION, BURST, DRIFT, ROUGHNESS, LEVEL, PLATEAU = codes(8)
RESIDUAL_NAMES = ("error", "step", "excursion", "burst", "drift", "roughness", "level", "plateau")
RESIDUALS = len(RESIDUAL_NAMES)
UP, DOWN = codes(2)
LANES = 2 * RESIDUALS  # sizes are kept by lane: the residuals upwards, and then downwards

AVERAGES = np.dtype(
    [
        ("previous", "f8"),
        ("mean", "f8"),  # of the values, over days
        *((name, "f4") for name in ("local", "burst", "drift", "roughness", "level", "plateau")),
        ("departure", "f4"),  # the previous one
        ("change", "f4"),  # and how much it had changed
        ("climb", "f4"),  # avg(16) of the step
        ("churn", "f4"),  # avg(16) of the step's size
    ]
)
_LOCAL, _BURST, _DRIFT, _ROUGHNESS, _LEVEL = 1 / 45, 1 / 4, 1 / 16, 1 / 8, 1 / 2
_AGREEMENT = 1.5  # an average counts up to this many times the present step, which is noisier
_PLATEAU_PULL = 4  # large errors; it follows a shift sooner than the other averages
_ENDED = 0.3  # a clear burst is over when a step falls below this share of it


@inlined
def measure(averages: Record, sizes: Record, outlook: Record, value: float, departure: float, error: float) -> None:
    """Take in a step, and fill `sizes` by lane. No value pulls an average by more than a large error."""
    shape, reach = outlook.shape, outlook.reach
    step, excursion, burst = value - averages.previous, departure - averages.local, averages.burst - averages.local
    if abs(burst) > 0.5 * reach and excursion / burst < _ENDED:
        averages.burst = averages.drift = averages.local
    change = abs(departure - averages.departure)
    # An edge is one large change, and flapping is many in a row.
    flapping = min(change, np.float64(averages.change), reach)
    averages.roughness += _ROUGHNESS * (flapping - averages.roughness)
    averages.burst += _BURST * clip(departure - averages.burst, reach)
    averages.drift += _DRIFT * clip(averages.burst - averages.drift, reach)
    level = value - averages.mean
    plateau = level - outlook.season
    averages.level += _LEVEL * (level - averages.level)
    averages.plateau += _DRIFT * clip(plateau - averages.plateau, _PLATEAU_PULL * reach + abs(averages.plateau))
    averages.churn += _DRIFT * (min(abs(step), np.float64(averages.change)) - averages.churn)

    sizes[ERROR], sizes[STEP], sizes[EXCURSION] = error / shape, step, excursion
    sizes[BURST] = _lesser(averages.burst - averages.local, _AGREEMENT * excursion) / shape
    sizes[DRIFT] = _lesser(averages.drift, _AGREEMENT * _lesser(averages.burst, 2 * departure))
    sizes[LEVEL], sizes[PLATEAU] = _lesser(averages.level, level), _lesser(averages.plateau, _AGREEMENT * plateau)
    for residual in range(RESIDUALS):
        sizes[RESIDUALS + residual] = max(-sizes[residual], SMALLEST)
        sizes[residual] = max(sizes[residual], SMALLEST)
    roughness = min(np.float64(averages.roughness), _AGREEMENT * max(change, np.float64(averages.change)))
    sizes[ROUGHNESS] = sizes[RESIDUALS + ROUGHNESS] = roughness + SMALLEST
    averages.previous, averages.departure, averages.change = value, departure, change


@inlined
def learn_normal(averages: Record, value: float, step: float, departure: float, pull: float, mean_rate: float) -> None:
    """Move the references. No value counts as further off than `pull`."""
    averages.local += _LOCAL * clip(departure - averages.local, pull)
    averages.climb += _DRIFT * (clip(step, pull) - averages.climb)
    averages.mean += mean_rate * (value - averages.mean)


@inlined
def follow_shift(averages: Record, distance: float) -> None:
    averages.mean += distance
    averages.departure -= distance
    averages.local = averages.burst = averages.drift = averages.level = averages.plateau = 0


@inlined
def _lesser(size: float, bound: float) -> float:
    """The one nearer to zero, or zero if their signs differ."""
    return max(min(size, bound), 0.0) + min(max(size, bound), 0.0)
