"""How large each residual has been, on each side. No distribution is assumed.

    MEAN    the mean size over a week
    FAST    the mean size over 20 steps
    RECENT  the highest peak, fading over 100 steps
    TAIL    the 99th percentile, tracked by stochastic approximation
    MEDIAN  the median of the last 8 block maxima; a block is half a day, and at least 48 steps
    THIRD   the third highest of them
    RECORD  the third highest block maximum of all, fading by half in five weeks, or sooner for a young series

Only RECENT can be set by one or two incidents, so they do not blind a series. A peak counts only once it has passed, so
that the start of an incident is no precedent for the rest of it. Blocks start short, and double until they are whole.
"""

import numpy as np

from detectors.compiled import Record, codes, inlined
from detectors.features.floats import pack, top_three, unpack
from detectors.features.residuals import BURST, DRIFT, ERROR, EXCURSION, LANES, LEVEL, PLATEAU, RESIDUALS, STEP
from detectors.settings import HOUR

MEAN, FAST, RECENT, TAIL, MEDIAN, THIRD, RECORD = codes(7)
YARDSTICK_NAMES = ("mean", "fast", "recent", "tail", "median", "third", "record")
KINDS, BLOCKS = len(YARDSTICK_NAMES), 8

YARDSTICKS = np.dtype(
    [
        ("sizes", "f4", (KINDS, LANES)),
        ("peak", "f4", (LANES,)),  # that has not passed yet
        ("open", "i2", (LANES,)),  # the highest peak in the block under way; this and the next two are packed
        ("maxima", "i2", (BLOCKS, LANES)),  # newest first
        ("records", "i2", (2, LANES)),  # the two above RECORD
        ("filled", "i4"),  # steps in the block under way
        ("blocks", "i1"),
        ("doublings", "i1"),
        ("storm", "i2"),  # blocks for which new noise may be a storm that passes, and so sets no records
    ]
)
_BLOCK_SECONDS, _BLOCK_STEPS = 12 * HOUR, 48
_FAST, _RECENT_KEPT, _RECORD_FADE = np.float32(1 / 20), np.float32(0.99), 0.01
_QUICKEST_FADE = 0.35  # in a block; at long steps, five weeks are only a few samples
_TAIL_SHARE, _TAIL_GAIN = 0.01, 0.05  # of the steps that exceed it; how far each of those raises it
_PASSED = np.float32(0.5)  # a peak has passed when the residual is back at this share of it
_OUTLIER = np.float32(10)  # means; a larger size counts as this many, unless such sizes are common
_SYMMETRY = 1.5  # steps up and down that are this near in size belong together, as the start and end of a job do
_LONG_AFTER = 3  # doublings, which make 16 steps
_ZERO = np.float32(0)


@inlined
def begin_yardsticks(yardsticks: Record, spread: float) -> None:
    yardsticks.blocks = 1
    for lane in range(LANES):
        yardsticks.sizes[MEAN, lane], yardsticks.sizes[RECORD, lane] = spread / 2, spread
        yardsticks.records[0, lane] = yardsticks.records[1, lane] = pack(spread)
    raise_maxima(yardsticks, spread)


@inlined
def note_peaks(yardsticks: Record, sizes: Record) -> None:
    """All that is learned during an incident. `sizes` are by lane."""
    for lane in range(LANES):
        yardsticks.peak[lane] = max(yardsticks.peak[lane], sizes[lane])


@inlined
def note_sizes(yardsticks: Record, sizes: Record, rate: float) -> None:
    known, peak, share = yardsticks.sizes, yardsticks.peak, np.float32(rate)
    gain = min(max(20 * rate, _TAIL_GAIN), 0.5)  # quicker while the series is young
    rise, fall = np.float32(1 + gain), np.float32(1 - gain * _TAIL_SHARE)
    for lane in range(LANES):
        size, mean, fast = sizes[lane], known[MEAN, lane], known[FAST, lane]
        counted = min(size, max(_OUTLIER * max(mean, fast), known[RECORD, lane]))
        mean += share * (counted - mean)
        tail = max(known[TAIL, lane], mean)
        passed = peak[lane] if size < _PASSED * peak[lane] else _ZERO
        known[MEAN, lane], known[FAST, lane] = mean, fast + _FAST * (counted - fast)
        known[TAIL, lane] = tail * (rise if size > tail else fall)
        known[RECENT, lane] = max(known[RECENT, lane] * _RECENT_KEPT, max(passed, mean))
        yardsticks.open[lane] = max(yardsticks.open[lane], pack(passed))
        peak[lane] = max(peak[lane] - passed, size)


@inlined
def whole_block(step: int) -> int:
    return max(_BLOCK_SECONDS // step, _BLOCK_STEPS)


@inlined
def count_step(yardsticks: Record, step: int, samples: int) -> bool:
    """Close the block if this step fills it, and say so."""
    yardsticks.filled += 1
    length = 2 << np.int64(yardsticks.doublings)
    if yardsticks.filled < length and yardsticks.filled * step < max(_BLOCK_SECONDS, _BLOCK_STEPS * step):
        return False
    maxima, known, records, whole = yardsticks.maxima, yardsticks.sizes, yardsticks.records, whole_block(step)
    if yardsticks.blocks == BLOCKS and length < whole:
        yardsticks.blocks, yardsticks.doublings = BLOCKS // 2, yardsticks.doublings + 1
        for block in range(BLOCKS // 2):
            for lane in range(LANES):
                maxima[block, lane] = max(maxima[2 * block, lane], maxima[2 * block + 1, lane])
    for lane in range(LANES):
        highest = max(yardsticks.open[lane], pack(yardsticks.peak[lane]))
        yardsticks.open[lane] = yardsticks.peak[lane] = 0
        for block in range(BLOCKS - 1, 0, -1):
            maxima[block, lane] = maxima[block - 1, lane]
        maxima[0, lane] = highest
        # A young model errs more than it will later, so its records fade as fast as its history grows.
        young = (lane % RESIDUALS not in (STEP, LEVEL)) / (samples + length)
        fade = max(min(_RECORD_FADE * step / _BLOCK_SECONDS, _QUICKEST_FADE / whole), young)
        kept = 1 - fade * yardsticks.filled
        third = min(known[RECORD, lane], unpack(records[1, lane]))
        top = kept * unpack(records[0, lane]), kept * unpack(records[1, lane]), kept * third
        first, second, known[RECORD, lane] = top_three(top, np.float64(unpack(highest)) * (not yardsticks.storm))
        records[0, lane], records[1, lane] = pack(first), pack(second)
    yardsticks.blocks, yardsticks.filled = min(yardsticks.blocks + 1, BLOCKS), 0
    yardsticks.storm = max(yardsticks.storm - 1, 0)
    _rank_maxima(yardsticks)
    for lane in range(LANES):
        known[RECORD, lane] = max(known[RECORD, lane], known[THIRD, lane] * (yardsticks.storm > 0))
        if has_long_blocks(yardsticks):  # a wild period would stay in these for weeks after it has ended
            known[MEAN, lane] = min(known[MEAN, lane], known[THIRD, lane] / 2)
            known[TAIL, lane] = min(known[TAIL, lane], known[THIRD, lane])
    return True


@inlined
def has_long_blocks(yardsticks: Record) -> bool:
    """In a block of a few steps, the maximum may be less than the noise, or 0."""
    return bool(yardsticks.doublings >= _LONG_AFTER)


@inlined
def raise_maxima(yardsticks: Record, size: float) -> None:
    """From now on, this size is an everyday maximum."""
    for lane in range(LANES):
        for block in range(BLOCKS):
            yardsticks.maxima[block, lane] = max(yardsticks.maxima[block, lane], pack(size))
        for kind in range(MEDIAN, RECORD + (yardsticks.storm > 0)):
            yardsticks.sizes[kind, lane] = max(yardsticks.sizes[kind, lane], size)


@inlined
def forget_departures(yardsticks: Record) -> None:
    """On the first day the daily cycle itself was a departure. Cap the long memories of that at the size of a step."""
    known, records = yardsticks.sizes, yardsticks.records
    for first in range(0, LANES, RESIDUALS):
        for lane in (first + EXCURSION, first + BURST, first + DRIFT, first + PLATEAU):
            for kind in (MEAN, TAIL, RECORD):
                known[kind, lane] = min(known[kind, lane], known[kind, first + STEP])
            for place in range(2):
                records[place, lane] = min(records[place, lane], records[place, first + STEP])


@inlined
def everyday_error(yardsticks: Record) -> float:
    """The largest error of an ordinary block, on either side."""
    return float(max(yardsticks.sizes[MEDIAN, ERROR], yardsticks.sizes[MEDIAN, RESIDUALS + ERROR]))


@inlined
def one_way_step(yardsticks: Record, side: int) -> float:
    """The size of a jump that keeps coming in one direction only, as in a sawtooth."""
    own, opposite = RESIDUALS * side + STEP, RESIDUALS * (1 - side) + STEP
    return float(max(yardsticks.sizes[RECORD, own] - _SYMMETRY * yardsticks.sizes[RECORD, opposite], 0.0))


@inlined
def _rank_maxima(yardsticks: Record) -> None:
    maxima, blocks = yardsticks.maxima, yardsticks.blocks
    for lane in range(LANES):
        median = third = np.iinfo(np.int16).max
        for block in range(blocks):
            higher = 0
            for other in range(blocks):
                higher += maxima[other, lane] > maxima[block, lane]
            median = min(median, maxima[block, lane]) if higher <= blocks // 2 else median
            third = min(third, maxima[block, lane]) if higher <= 2 else third
        yardsticks.sizes[MEDIAN, lane], yardsticks.sizes[THIRD, lane] = unpack(median), unpack(max(third, median))
