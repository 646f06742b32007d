"""The fitted scorer: nine small networks, each for one family of faults.

    score = 2 ^ (the highest of their outputs)

Each has two hidden layers. Every weight on a path from a comparison to the output is positive. A quarter of the units
are max(0, x), and the others min(0, x). So it can say "this or that" and "this and that", but a larger size never
lowers the score, and a larger yardstick never raises it.
"""

from enum import IntEnum

import numpy as np

from detectors.compiled import Record, inlined, summing
from detectors.features.comparisons import COMPARISON_NAMES
from detectors.features.context import CONTEXT_NAMES
from detectors.features.residuals import BURST, DRIFT, ERROR, EXCURSION, RESIDUALS, ROUGHNESS
from detectors.features.yardsticks import MEAN


class Head(IntEnum):
    RECURRING = 0  # what operators call an incident although it has happened before
    SUDDEN = 1  # a spike, a shift or an outage beyond all that the series does
    SLOW = 2  # a small shift or a swell
    FLAPPING = 3
    UNTIMELY = 4  # the load of another hour or day
    ABSENT = 5  # a job that did not run
    QUIET_HOUR = 6  # what would be noise at another time of day
    LEAK = 7
    STEEP = 8  # a shift or an outage that takes a few steps, as a rate shows it


INPUT_NAMES = COMPARISON_NAMES + CONTEXT_NAMES
HEADS, INPUTS, FIRST, SECOND = len(Head), len(INPUT_NAMES), 8, 4
CONVEX = 4  # one unit in this many
# Nine steps in ten are so calm that the networks are not asked: no residual is this many times its mean.
_CALM, _CALM_ROUGHNESS, _FADE_IN = 6.0, 1.5, 0.2
_ZERO = np.float32(0)


@inlined
def attention(yardsticks: Record, sizes: Record, side: int, floor: float) -> float:
    """The share of the networks' score that counts. It rises from 0 to 1, so that the score has no jump."""
    own, means = RESIDUALS * side, yardsticks.sizes[MEAN]
    highest = sizes[ROUGHNESS] / (_CALM_ROUGHNESS * means[ROUGHNESS] + floor)
    for residual in (ERROR, EXCURSION, BURST, DRIFT):
        highest = max(highest, sizes[own + residual] / (_CALM * means[own + residual] + floor))
    return float(min(max((highest - 1) / _FADE_IN, 0.0), 1.0))


@inlined
def network_score(weights: Record, inputs: Record, hidden: Record, heads: int) -> float:
    """With a constant for `heads`, the compiler would write the loop out, which takes it seconds."""
    highest = np.float32(-np.inf)
    for head in range(heads):
        highest = max(highest, head_output(weights, head, inputs, hidden))
    return float(np.exp2(highest))


@summing
def head_output(weights: Record, head: int, inputs: Record, hidden: Record) -> np.float32:
    """In octaves. `hidden` is room for FIRST numbers."""
    for unit in range(FIRST):
        total = weights.first_bias[head, unit]
        for at in range(len(inputs)):
            total += weights.first[head, unit, at] * inputs[at]
        hidden[unit] = max(total, _ZERO) if unit < FIRST // CONVEX else min(total, _ZERO)
    octaves: np.float32 = weights.last_bias[head]
    for unit in range(SECOND):
        total = weights.second_bias[head, unit]
        for at in range(FIRST):
            total += weights.second[head, unit, at] * hidden[at]
        octaves += weights.last[head, unit] * (max(total, _ZERO) if unit < SECOND // CONVEX else min(total, _ZERO))
    return octaves
