"""How one member follows the level that its peers share: a running regression, with a gain near 0 if it does not."""

import math
from typing import Any

import numpy as np

from detectors.compiled import inlined
from detectors.features.floats import clip

_MOMENTS = ("mean", "mean_level", "covariance", "level_variance", "variance")
FIT = np.dtype(
    [
        *((name, "f8") for name in _MOMENTS),
        ("offset", "f8"),  # from the shared level, so that this stays put when members come and go
        ("value", "f8"),
        ("resolution", "f8"),  # the smallest change that it has made: an error below that is rounding
        ("count", "i8"),
    ]
)
FEWEST_STEPS, _MEMORY = 60, 2000
ALIKE = 8  # steps that are taken to be one observation, since neighbouring errors are correlated
LEARNED = 3.0  # standard deviations: the most that one step can teach
_TINY = 1e-300


@inlined
def predict(fit: Any, value: float, level: float) -> tuple[float, float]:
    """The value's error, and the standard deviation of such errors."""
    change, fit.value = abs(value - fit.value) if fit.count else 0.0, value
    if 0 < change < (fit.resolution or np.inf):
        fit.resolution = change
    doubt = fit.variance / max(fit.count, 1) + _TINY  # the gain is 1 until the data say otherwise
    expected = fit.mean + (fit.covariance + doubt) / (fit.level_variance + doubt) * (level - fit.mean_level)
    rounding = max(fit.resolution, 1e-9 * abs(fit.mean), _TINY)
    return value - expected, max(math.sqrt(fit.variance * _leverage(fit, level)), rounding)


@inlined
def _leverage(fit: Any, level: float) -> float:
    """The gain is only so well known, so errors are larger far from the levels that have been seen."""
    if fit.count < ALIKE:
        return 1.0
    return float(1 + ALIKE * (level - fit.mean_level) ** 2 / (fit.count * fit.level_variance + fit.variance + _TINY))


@inlined
def learn(fit: Any, error: float, deviation: float, level: float, reach: float) -> None:
    """From the value last predicted. `reach` is how far from the shared level a peer still counts in full."""
    value = fit.value
    if not fit.count:
        fit.offset, fit.mean, fit.mean_level = value - level, value, level
        fit.covariance = fit.level_variance = fit.variance = error = 0.0
    elif fit.count >= FEWEST_STEPS:
        learned = clip(error, LEARNED * deviation)
        value, error = value - error + learned, learned
    squared = error**2 / _leverage(fit, level)
    fit.count = min(fit.count + 1, _MEMORY)
    weight, own, shared = 1 / fit.count, value - fit.mean, level - fit.mean_level
    fit.offset += weight * clip(value - level - fit.offset, reach)
    fit.mean += weight * own
    fit.mean_level += weight * shared
    fit.covariance = (1 - weight) * (fit.covariance + weight * own * shared)
    fit.level_variance = (1 - weight) * (fit.level_variance + weight * shared**2)
    fit.variance += weight * (squared - fit.variance)
