"""A climb towards the limit, at one scale of `trends.py`. Values are signed so that the limit lies above.

    time left = (limit - the level that the peaks have reached) / rate

A climb is believed for about as long again as it has lasted, and not if it is slowing down so much that it will level
off below the limit.
"""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.trends import STALLED, block_means, block_top, steady_change

CLIMB = np.dtype(
    [
        ("rate", "f4"),  # for each step; 0 if there is no climb
        ("mean", "f4"),  # of the last block
        ("crest", "f4"),  # how far peaks stand above the trend, as in a garbage-collected heap
        ("plateau", "f4"),  # where it will level off
    ]
)
_CRESTS_DEEP = 2.5  # how far below its peaks a value may be


@inlined
def measure_climb(climb: Record, level: Record, stride: int, steps: int) -> None:
    """`steps` are those of a block."""
    means = block_means(level, stride)
    rise = max(steady_change(means), 0.0)
    climb.rate, climb.mean = rise / steps, means[3]
    if not rise:
        return
    above = min(block_top(level, stride, 0) - means[3], block_top(level, stride, 1) - means[2])
    climb.crest = max(above - climb.rate * (steps - 1) / 2, 0.0)
    early, middle, late = means[1] - means[0], means[2] - means[1], means[3] - means[2]
    slowing = max(late / middle, np.sqrt(late / early))
    climb.plateau = means[3] + late * slowing / (1 - slowing) if slowing < 1 else np.inf


@inlined
def steps_left(climb: Record, value: float, limit: float, steps: int, since: int, patience: int) -> float:
    """Infinite if the value has left the climb. `since` counts from the end of the last block."""
    peaks = climb.mean + climb.rate * ((steps - 1) / 2 + since) + climb.crest
    highest = value + _CRESTS_DEEP * climb.crest
    if highest < peaks - climb.rate * min(STALLED * steps, patience):
        return np.inf
    return float(max(limit - min(max(peaks, value), highest), 0.0) / climb.rate)
