"""The band's width on one side: a fitted function of yardsticks that are known before the value comes.

width = the largest of 8 reasons to be wide; each is the smaller of two weighted sums, so that it needs both
"""

import numpy as np

from detectors.compiled import Record, inlined, summing
from detectors.features.extremes import FAMILIAR, room
from detectors.features.floats import fading
from detectors.features.residuals import ERROR, EXCURSION, RESIDUALS, STEP
from detectors.features.schedule import EVER_NEAR, HABIT_NEAR, uneventful
from detectors.features.yardsticks import FAST, MEDIAN, RECENT, RECORD, TAIL, THIRD, one_way_step
from detectors.settings import DAY

BAND_INPUT_NAMES = (
    *("noise", "fast", "recent", "tail", "median", "third", "record", "opposite median", "opposite record"),
    *("scheduled", "ever near", "habit near", "opposite habit near", "rare schedule", "long tail"),
    *("one-way step", "familiar", "edge", "lopsided", "granularity", "sparse record"),
    *("few samples", "unsettled", "long incident"),
)
BAND_INPUTS, BAND_SUMS = len(BAND_INPUT_NAMES), 16  # the compiler vectorises no fewer sums
_LONE = 3.0  # a single peak counts up to this many times what has been seen often, so that it cannot blind a series
_GAUSSIAN_THIRD = 2.8  # usual errors; the third highest block maximum of Gaussian noise
_ZERO = np.float32(0)


@inlined
def fill_band_inputs(inputs: Record, series: Record, outlook: Record, side: int) -> None:
    """In the order of BAND_INPUT_NAMES."""
    known, shape, own, other = series.yardsticks.sizes, outlook.shape, RESIDUALS * side, RESIDUALS * (1 - side)
    here, opposite = series.schedule.precedents[side], series.schedule.precedents[1 - side]
    median, record = known[MEDIAN, own + ERROR] * shape, known[RECORD, own + ERROR] * shape
    seldom = uneventful(series.schedule)
    inputs[0], inputs[1] = outlook.noise, known[FAST, own + ERROR] * shape
    inputs[2], inputs[3] = min(known[RECENT, own + ERROR] * shape, _LONE * record), known[TAIL, own + ERROR] * shape
    inputs[4], inputs[5], inputs[6] = median, known[THIRD, own + ERROR] * shape, record
    inputs[7], inputs[8] = known[MEDIAN, other + ERROR] * shape, known[RECORD, other + ERROR] * shape
    inputs[9], inputs[10] = outlook.scheduled[side], min(here[EVER_NEAR], _LONE * known[RECORD, own + STEP])
    inputs[11], inputs[12], inputs[13] = here[HABIT_NEAR], opposite[HABIT_NEAR], outlook.scheduled[side] * seldom
    inputs[14], inputs[15] = (
        max(inputs[5] - _GAUSSIAN_THIRD * outlook.noise, 0.0),
        one_way_step(series.yardsticks, side),
    )
    inputs[16] = min(room(series.extremes, side, FAMILIAR, outlook.expected), known[RECORD, own + EXCURSION])
    inputs[17], inputs[18] = outlook.edge[side], max(median - inputs[7], 0.0)
    inputs[19], inputs[20] = outlook.granularity, series.noise.repeats * max(record, inputs[8])
    inputs[21] = (record + outlook.noise) * fading(outlook.samples, 100)
    inputs[22] = (median + outlook.noise) * max(fading(outlook.age, DAY), outlook.unsettled)
    inputs[23] = median * (1 - fading(outlook.incident_steps, 12))


@summing
def band_width(weights: Record, inputs: Record, sums: Record) -> float:
    """`sums` is room for BAND_SUMS numbers, which the processor works out side by side."""
    for row in range(BAND_SUMS):
        total = _ZERO
        for at in range(BAND_INPUTS):
            total += weights.band[at, row] * inputs[at]
        sums[row] = total
    widest = _ZERO
    for row in range(0, BAND_SUMS, 2):
        widest = max(widest, min(sums[row], sums[row + 1]))
    return float(widest)
