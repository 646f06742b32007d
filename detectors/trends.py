"""Steady rises and falls, over spans from eight steps to six days.

A series is averaged into buckets whose widths double from one level to the next. Two or three buckets make a block,
and a scale is a size of block. Its last four blocks give three changes. A trend needs all three to agree, which a jump,
a spike or noise does not bring about.
"""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.contract import Ints
from detectors.features.floats import pack, unpack
from detectors.settings import HOUR

STRIDES = (2, 3)  # buckets in a block, so that each scale is at most half as large again as the one before
_BUCKETS = 4 * max(STRIDES)
LEVEL = np.dtype(
    [
        ("end", "i8"),  # the tick after the open bucket; a tick counts steps from the epoch
        ("sum", "f8"),
        ("top", "f4"),
        ("count", "i4"),
        ("means", "f4", (_BUCKETS,)),  # newest first
        ("excesses", "i2", (_BUCKETS,)),  # of each bucket's highest value over its mean, packed
    ]
)
STALLED = 0.75  # of a block's change; a value this far behind a trend has left it
_WIDEST = 12 * HOUR  # two make a day, so a daily cycle cancels out
_AGREEMENT = 0.35  # of the median change; the least of the three must reach this


def bucket_widths(step: int) -> Ints:
    """In steps, narrowest first."""
    return np.unique(np.ceil(_WIDEST / step / 2.0 ** np.arange(17))).astype(np.int64)


@inlined
def add_value(level: Record, width: int, tick: int, value: float) -> bool:
    """True if a bucket has closed. The past before the first value, and in a gap, is taken to be flat."""
    closed = False
    if tick >= level.end:
        if not level.end:
            level.means[0] = value
        for _ in range(min((tick - level.end) // width + 1, _BUCKETS)):
            _close(level)
        level.end, closed = (tick // width + 1) * width, True
    level.top = max(level.top, value) if level.count else value
    level.sum, level.count = level.sum + value, level.count + 1
    if tick == level.end - 1:
        _close(level)
        level.end, closed = level.end + width, True
    return closed


@inlined
def _close(level: Record) -> None:
    for at in range(_BUCKETS - 1, 0, -1):
        level.means[at], level.excesses[at] = level.means[at - 1], level.excesses[at - 1]
    if level.count:
        level.means[0] = level.sum / level.count
        level.excesses[0] = pack(max(level.top - level.means[0], np.float32(0)))
    level.sum, level.count = 0.0, 0


@inlined
def since_block(level: Record, width: int, tick: int) -> int:
    """Steps since the last one of the latest block."""
    return int(tick - (level.end - width - 1))


@inlined
def block_means(level: Record, stride: int) -> tuple[float, float, float, float]:
    """Oldest first."""
    first = second = third = last = 0.0
    for at in range(stride):
        first, second = first + level.means[3 * stride + at], second + level.means[2 * stride + at]
        third, last = third + level.means[stride + at], last + level.means[at]
    return first / stride, second / stride, third / stride, last / stride


@inlined
def block_top(level: Record, stride: int, age: int) -> float:
    top = -np.inf
    for at in range(age * stride, (age + 1) * stride):
        top = max(top, level.means[at] + unpack(level.excesses[at]))
    return top


@inlined
def steady_change(means: tuple[float, float, float, float]) -> float:
    """From one block to the next: the lesser of the median change and the latest, or 0 if they disagree."""
    sign = np.sign(means[3] - means[2])
    early, middle, late = sign * (means[1] - means[0]), sign * (means[2] - means[1]), sign * (means[3] - means[2])
    least, median = min(early, middle, late), max(min(early, middle), min(max(early, middle), late))
    return float(sign * min(median, late) * (least > _AGREEMENT * median > 0))
