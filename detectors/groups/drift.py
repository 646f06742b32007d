"""What a member's errors against its peers add up to. All figures are in standard deviations."""

import math
from typing import Any

import numpy as np

from detectors.compiled import inlined
from detectors.features.floats import clip
from detectors.groups.following import ALIKE, LEARNED

DRIFT = np.dtype(
    [
        *((name, "f4") for name in ("error", "smoothed", "variance", "jump_variance")),
        *((name, "f4") for name in ("recent_error", "recent_jump_variance", "surprise")),
        ("surprise_age", "i4"),
        ("apart", "i4"),  # steps for which it has been away from its peers
    ]
)
_WHITE = 1 / (2 * ALIKE - 1)  # the variance that smoothing leaves of white noise
_COUNTED = 10.0  # so that one spike is no drift
_APART = 4.0


@inlined
def track(drift: Any, error: float, count: int, window: int) -> float:
    """Smooth the error of a fit that rests on `count` steps, and return how unusual the result is."""
    if count < ALIKE:
        drift.error = drift.smoothed = drift.surprise = drift.apart = 0
        return 0.0
    error = clip(error, _COUNTED)
    jump, drift.error = error - drift.error, error
    drift.smoothed += (error - drift.smoothed) / ALIKE
    # Errors that hardly change from step to step, as in a random walk, have shown little of how far they go.
    usual = max(drift.variance, _WHITE) + 2 * ALIKE / (1 + count * min(drift.jump_variance, 2.0))
    distance = abs(drift.smoothed) / math.sqrt(usual)
    drift.apart = drift.apart + 1 if distance > (_APART / 2 if drift.apart else _APART) else 0

    drift.recent_error += (error - drift.recent_error) * 2 / window
    drift.recent_jump_variance += (jump**2 - drift.recent_jump_variance) * 2 / window
    drift.surprise_age += 1
    surprise = max(distance, abs(jump) / math.sqrt(drift.jump_variance + 1 / count))
    if surprise > drift.surprise or drift.surprise_age > 2 * window:
        drift.surprise, drift.surprise_age = surprise, 0
    if is_learning(drift):
        weight = 1 / (count - ALIKE + 1)
        drift.variance += weight * (min(drift.smoothed**2, LEARNED**2 * usual) - drift.variance)
        drift.jump_variance += weight * (jump**2 - drift.jump_variance)
    return float(distance)


@inlined
def is_learning(drift: Any) -> bool:
    """Brief excursions are part of what is normal. One that lasts is not."""
    return bool(drift.apart <= ALIKE)


@inlined
def unrest_of(drift: Any, window: int) -> float:
    """How unlike itself the member has been of late: in one step, in its level, and in its roughness."""
    level = drift.recent_error**2 * window / (2 * ALIKE * max(drift.variance, _WHITE))
    roughness = math.log((drift.recent_jump_variance + 1e-3) / (drift.jump_variance + 1e-3)) ** 2 * window / 3
    return math.sqrt(drift.surprise**2 + level + roughness)
