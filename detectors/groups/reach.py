"""How far each view of a group goes on normal days: a high quantile of its maxima over half-days.

No distribution is assumed. The stretches begin short and double, so that there is a figure from the start.
"""

from typing import Any

import numpy as np

from detectors.compiled import inlined
from detectors.contract import Floats
from detectors.groups.ranks import quantile
from detectors.settings import HOUR

_STRETCHES = 24
_LONGEST, _FEWEST_STEPS = 12 * HOUR, 32


def reach_record(views: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("open", "f4", (views,)),  # the maxima of the current stretch, for callers to raise
            ("past", "f4", (views, _STRETCHES)),  # the oldest first
            ("reach", "f4", (views,)),
            ("median", "f4", (views,)),
            *((name, "i4") for name in ("count", "filled", "doublings")),
        ]
    )


@inlined
def close_step(maxima: Any, step: int, ranks: Floats) -> None:
    """`ranks` is the share of stretches that go beyond each view's reach."""
    longest, length = max(_LONGEST // step, _FEWEST_STEPS), 2 << maxima.doublings
    maxima.filled += 1
    if maxima.filled < min(length, longest):
        return
    merge = maxima.count == _STRETCHES and length < longest
    kept = _STRETCHES // 2 if merge else min(maxima.count, _STRETCHES - 1)
    scratch = np.empty(_STRETCHES)
    for view in range(len(ranks)):
        past = maxima.past[view]
        for index in range(kept):
            past[index] = max(past[2 * index], past[2 * index + 1]) if merge else past[index + maxima.count - kept]
        past[kept], maxima.open[view] = maxima.open[view], 0
        for index in range(kept + 1):
            scratch[index] = past[index]
        maxima.reach[view] = quantile(scratch, kept + 1, 1 - ranks[view])
        maxima.median[view] = quantile(scratch, kept + 1, 0.5)
    maxima.count, maxima.filled, maxima.doublings = kept + 1, 0, maxima.doublings + merge
