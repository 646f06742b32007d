"""The scorer's main inputs. Each compares a size with a yardstick, and so means the same for any unit and any series:

    log2((size + yardstick / 64) / (yardstick + size / 64))

That is 0 where they are equal, and levels off at -6 and 6. Only the side on which the value lies is compared.
"""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.features.extremes import COMMON, FAMILIAR, FURTHEST, room
from detectors.features.floats import log2, unpack
from detectors.features.residuals import BURST, DRIFT, ERROR, EXCURSION, RESIDUAL_NAMES, RESIDUALS, ROUGHNESS
from detectors.features.schedule import EVER_NEAR, HABIT, HABIT_NEAR, WEEKLY
from detectors.features.yardsticks import KINDS, RECORD, YARDSTICK_NAMES, one_way_step

# In the order of `_pairs`. The prominence is how far the profiles are from the level, and the shortfall is the part of
# a departure that goes back towards the level, as when a job does not run.
_PAIRS = {
    "departure": (
        *("habit", "scheduled", "ever near", "weekly", "monthly", "opposite habit near", "opposite ever near"),
        *("furthest", "familiar", "common", "prominence"),
    ),
    "error": ("noise", "edge", "one-way step"),
    "excursion": ("noise", "reach", "edge", "one-way step", "granularity", "familiar", "common"),
    "burst": ("noise", "edge", "scheduled", "ever near"),
    "drift": ("noise", "habit near", "prominence"),
    "roughness": ("noise",),
    "shortfall": ("noise",),
    "lasting shortfall": ("prominence",),
    "missing steps": ("longest lateness",),
}
COMPARISON_NAMES = (
    *(f"{size} / {yardstick}" for yardstick in (*YARDSTICK_NAMES, "opposite record") for size in RESIDUAL_NAMES),
    *(f"{size} / {yardstick}" for size, yardsticks in _PAIRS.items() for yardstick in yardsticks),
)
COMPARISONS = len(COMPARISON_NAMES)
TERMS = np.dtype([("sizes", "f4", (COMPARISONS,)), ("yardsticks", "f4", (COMPARISONS,))])
_LEVELLING = np.float32(1 / 64)


@inlined
def compare(
    inputs: Record, terms: Record, series: Record, outlook: Record, sizes: Record, side: int, departure: float
) -> None:
    """Fill the first COMPARISONS inputs."""
    over, under, known = terms.sizes, terms.yardsticks, series.yardsticks.sizes
    own, opposite = RESIDUALS * side, RESIDUALS * (1 - side)
    for kind in range(KINDS + 1):
        for residual in range(RESIDUALS):
            yardstick = known[kind, own + residual] if kind < KINDS else known[RECORD, opposite + residual]
            over[RESIDUALS * kind + residual], under[RESIDUALS * kind + residual] = sizes[own + residual], yardstick
    at = RESIDUALS * (KINDS + 1)
    for size, yardstick in _pairs(series, outlook, sizes, side, departure):
        over[at], under[at] = size, yardstick
        at += 1
    floor = np.float32(outlook.floor)
    for at in range(COMPARISONS):
        inputs[at] = levelled(over[at], under[at] + floor)


@inlined
def levelled(size: np.float32, yardstick: np.float32) -> np.float32:
    return log2(np.float32((size + _LEVELLING * yardstick) / (yardstick + _LEVELLING * size)))


@inlined
def _pairs(
    series: Record, outlook: Record, sizes: Record, side: int, departure: float
) -> tuple[tuple[float, float], ...]:
    here, opposite, extremes = series.schedule.precedents[side], series.schedule.precedents[1 - side], series.extremes
    own, sign, usual, normal = RESIDUALS * side, 1 - 2 * side, outlook.usual, outlook.usual + series.averages.local
    away, error, burst = (
        max(sign * departure, 0.0),
        sizes[own + ERROR] * outlook.shape,
        sizes[own + BURST] * outlook.shape,
    )
    excursion, drift = np.float64(sizes[own + EXCURSION]), np.float64(sizes[own + DRIFT])
    noise, edge, prominence = outlook.noise, outlook.edge[side], abs(outlook.season)
    one_way, ever_near = one_way_step(series.yardsticks, side), np.float64(here[EVER_NEAR])
    standing = max(-sign * outlook.season, 0.0)
    return (
        (away, np.float64(here[HABIT])),
        (away, outlook.scheduled[side]),
        (away, ever_near),
        (away, np.float64(here[WEEKLY])),
        (away, outlook.monthly[side]),
        (away, np.float64(opposite[HABIT_NEAR])),
        (away, np.float64(opposite[EVER_NEAR])),
        (away, room(extremes, side, FURTHEST, usual)),
        (away, room(extremes, side, FAMILIAR, usual)),
        (away, room(extremes, side, COMMON, usual)),
        (away, prominence),
        (error, noise),
        (error, edge),
        (error, one_way),
        (excursion, noise),
        (excursion, outlook.reach),
        (excursion, edge),
        (excursion, one_way),
        (excursion, outlook.granularity),
        (excursion, room(extremes, side, FAMILIAR, normal)),
        (excursion, room(extremes, side, COMMON, normal)),
        (burst, noise),
        (burst, edge),
        (burst, outlook.scheduled[side]),
        (burst, ever_near),
        (drift, noise),
        (drift, np.float64(here[HABIT_NEAR])),
        (drift, prominence),
        (np.float64(sizes[ROUGHNESS]), noise),
        (min(away, standing), min(noise, np.float64(series.noise.mean))),
        (min(burst, standing), prominence),
        (series.lateness.run * outlook.reach, (unpack(series.lateness.longest) + 0.5) * outlook.reach),
    )
