"""How noisy each hour of the day is, and how the series moves at all.

    shape = sqrt((mean error^2 in this hour + padding^2) / (mean error^2 + padding^2))

The noise of a sparse series is known poorly. So the more steps repeat the previous value, the larger the padding, and
the more an hour borrows from its neighbours.
"""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.features.floats import SMALLEST, resolution
from detectors.settings import DAY, HOUR

NOISE = np.dtype(
    [
        ("mean", "f4"),  # the root mean square of the errors
        ("by_hour", "f4", (24,)),
        ("shape", "f4"),  # as it was when this hour began, so that an incident does not widen its own yardstick
        ("repeats", "f4"),  # the share of steps with no change
        ("quantum", "f4"),  # the smallest change there has been
    ]
)
_PADDING = 0.01  # of the mean, for a series that never repeats a value
_BORROWED = 0.1  # of the way to the two hours on either side, where those are noisier
_NEVER_ALL = 1.01  # keeps the padding finite for a constant
_PRIOR_SAMPLES = 6  # at long steps, an hour starts with so many of the mean
_HOUR_DAYS, _HOUR_SAMPLES = 7, 25  # an hour's noise is averaged over at least this many days and samples
_COUNTS = 20  # quanta; from this level on, a series is a count for which one more or less means nothing


@inlined
def turn_shape(noise: Record, clock: int) -> None:
    padding = _PADDING * noise.mean / (_NEVER_ALL - noise.repeats) ** 3 + SMALLEST
    hour, around = clock // HOUR % 24, 0.0
    for apart in (-2, -1, 1, 2):
        around += np.float64(noise.by_hour[(hour + apart) % 24]) ** 2 / 4
    here = np.float64(noise.by_hour[hour]) ** 2
    squares = here + min(_BORROWED + noise.repeats, 1.0) * max(around - here, 0.0)
    noise.shape = np.sqrt((squares + padding**2) / (np.float64(noise.mean) ** 2 + padding**2)) if here else 1.0


@inlined
def granularity(noise: Record, expected: float) -> float:
    """The size of one unit, for a count that is large and rarely moves. Otherwise next to nothing."""
    return float(min(noise.quantum, abs(expected) / _COUNTS) * noise.repeats)


@inlined
def note_error(noise: Record, clock: int, size: float, rate: float, step: int, samples: int) -> None:
    noise.mean = _towards(noise.mean, size, rate)
    hour, an_hour = clock // HOUR % 24, max(HOUR / step, 1.0)
    if samples * step > DAY:  # before that, the errors are those of a model without a daily profile
        if not noise.by_hour[hour]:
            noise.by_hour[hour] = noise.mean
        days = min(samples * step / DAY, max(_HOUR_DAYS, _HOUR_SAMPLES / an_hour))
        noise.by_hour[hour] = _towards(
            noise.by_hour[hour], size, 1 / (an_hour * (days - 0.5) + max(_PRIOR_SAMPLES - an_hour, 1))
        )


@inlined
def reset_noise(noise: Record, size: float) -> None:
    noise.mean, noise.shape = size, 1.0
    for hour in range(24):
        noise.by_hour[hour] = size


@inlined
def cap_noise(noise: Record, highest: float) -> None:
    """A wild period would stay in a mean of squares for weeks after it has ended."""
    if noise.mean > highest:
        kept = highest / noise.mean
        for hour in range(24):
            noise.by_hour[hour] *= kept
        noise.mean = highest


@inlined
def _towards(root_mean_square: float, size: float, rate: float) -> float:
    return float(np.sqrt((1 - rate) * np.float64(root_mean_square) ** 2 + rate * size * size))


@inlined
def note_change(noise: Record, value: float, change: float, rate: float) -> None:
    moved = change > resolution(value)
    noise.repeats += rate * ((0.0 if moved else 1.0) - noise.repeats)
    if moved and not 0 < noise.quantum < change:
        noise.quantum = change
