"""A frozen value. This is a plain rule, and no input of the scorer:

score = steps without a change / max(twice the second longest such run, 20 mean runs, 6 steps, 15 minutes)
"""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.pace import Pace
from detectors.settings import MINUTE

FLATLINE = np.dtype([("run", "i4"), ("open", "i4"), ("longest", "f4", (2,))])  # `open` is the longest in this block
_FEWEST_STEPS, _SHORTEST = 6, 15 * MINUTE
_MARGIN = 2.0
_MEAN_RUNS = 20  # rare events never pause so long by chance, however few of them have been seen
_YOUTH = 100  # samples; a series this young may not have shown half of its longest pause yet
_KEPT = 0.995  # of the longest runs, in each block


@inlined
def flatline_score(flatline: Record, moved: bool, repeats: float, pace: Pace, samples: int) -> float:
    """Take in a step. A value that stays frozen for `adapt_after` has become normal."""
    step, adapt_after = pace.step, pace.adapt_after
    flatline.run = 0 if moved else flatline.run + (flatline.run * step <= adapt_after)
    flatline.open = max(flatline.open, flatline.run)
    if not 0 < flatline.run * step <= adapt_after:
        return 0.0
    usual = _MARGIN * flatline.longest[1] * (1 + _YOUTH / samples)
    by_chance = _MEAN_RUNS * repeats / (1 - repeats)
    return float(flatline.run / max(usual, by_chance, float(_FEWEST_STEPS), _SHORTEST / step))


@inlined
def close_block(flatline: Record) -> None:
    longest = flatline.longest
    longest[1] = max(_KEPT * longest[1], min(longest[0], flatline.open))
    longest[0] = max(_KEPT * longest[0], flatline.open)
    flatline.open = 0
