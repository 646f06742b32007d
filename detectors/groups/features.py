"""The group scorer's inputs: statistics of the members' evidence, each compared with the yardsticks of its own past.

Yardsticks and comparison are those of a single series. Evidence is notable from about 1, which is a yardstick too.
"""

import math

import numpy as np

from detectors.compiled import Record, codes, inlined
from detectors.contract import Floats, Ints
from detectors.features.comparisons import levelled
from detectors.features.floats import SMALLEST, fading
from detectors.features.residuals import LANES
from detectors.features.yardsticks import KINDS, THIRD, YARDSTICK_NAMES
from detectors.groups.contract import ZERO
from detectors.ranks import quantile
from detectors.settings import DAY

# See evidence.py for the first three, peers.py for the distance, and structure.py for the last two.
EVIDENCE_NAMES = ("score", "onset", "jump", "distance", "regrouped", "bonded")
SCORE, ONSET, JUMP, DISTANCE, REGROUPED, BONDED = codes(len(EVIDENCE_NAMES))
STATISTICS = ("highest", "second", "median", "mean")  # the mean is of the squares
_POOLED = [f"{statistic} {evidence}" for evidence in EVIDENCE_NAMES for statistic in STATISTICS]
POOLED, LASTING = len(_POOLED), 2 * len(STATISTICS)
SIZE_NAMES = (*_POOLED, *(f"lasting {name}" for name in _POOLED[:LASTING]))
SIZES = len(SIZE_NAMES)
BANKS = SIZES // LANES  # records of yardsticks
COMPARISON_NAMES = tuple(f"{size} / {yardstick}" for yardstick in (*YARDSTICK_NAMES, "one") for size in SIZE_NAMES)
# Members that are often far apart are no true peers, and one more excursion of theirs means less.
_USUAL = SIZE_NAMES.index("highest distance"), SIZE_NAMES.index("mean distance")
CONTEXT_NAMES = (
    *("few members", "many members", "hardly any samples", "few samples", "first days"),
    *(f"usual {SIZE_NAMES[at]}" for at in _USUAL),
)
INPUT_NAMES = COMPARISON_NAMES + CONTEXT_NAMES
COMPARISONS, INPUTS = len(COMPARISON_NAMES), len(INPUT_NAMES)
_LASTING_RATE = 1 / 4
_AGREEMENT = 1.5  # an average counts up to this many times the present step, so that it ends with it
_FLOOR = np.float32(0.02)  # added to every yardstick: a group that has never stirred is not infinitely quiet


@inlined
def pool(sizes: Record, evidence: Floats, seats: Ints, column: int, figures: Floats) -> None:
    """Fill the first POOLED sizes, with NaN where no member has that evidence. `figures` is room for the members."""
    for kind in range(len(evidence)):
        count, highest, second, squares = ZERO, 0.0, 0.0, 0.0
        for row in seats:
            figure = figures[count] = evidence[kind, row, column]
            if not np.isnan(figure):
                count, squares = count + 1, squares + figure**2
                highest, second = max(highest, figure), max(second, min(highest, figure))
        median = quantile(figures, count, 0.5) if count > 1 else 0.0
        for at, size in enumerate((highest, second, median, math.sqrt(squares / max(count, 2)))):
            sizes[len(STATISTICS) * kind + at] = size + SMALLEST if count else np.nan


@inlined
def smooth(sizes: Record, averages: Record) -> None:
    """Fill the other sizes."""
    for at in range(LASTING):
        size = sizes[POOLED + at] = sizes[at]
        if not np.isnan(size):
            averages[at] += _LASTING_RATE * (size - averages[at])
            sizes[POOLED + at] = min(averages[at], _AGREEMENT * size)


@inlined
def fill_inputs(inputs: Record, sizes: Record, banks: Record, members: int, samples: int, step: int) -> None:
    """`sizes` has no NaN."""
    for bank in range(BANKS):
        known, first = banks[bank].sizes, LANES * bank
        for kind in range(KINDS):
            for lane in range(LANES):
                inputs[SIZES * kind + first + lane] = levelled(sizes[first + lane], known[kind, lane] + _FLOOR)
    for at in range(SIZES):
        inputs[SIZES * KINDS + at] = levelled(sizes[at], np.float32(1))
    size, age = (fading(members, 5), 1 - fading(members, 100)), (fading(samples, 100), fading(samples, 1000))
    for at, context in enumerate((*size, *age, fading(samples * step, 2 * DAY))):
        inputs[COMPARISONS + at] = context
    for at, usual in enumerate(_USUAL, INPUTS - len(_USUAL)):
        inputs[at] = levelled(banks[usual // LANES].sizes[THIRD, usual % LANES], np.float32(1))
