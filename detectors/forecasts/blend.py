"""A network that weighs the candidates, from their past errors and from how far apart they are now.

    forecast = sum of softmax(network - log of the slow errors) * candidates
    bounds   = forecast -+ doubt * exp(two more outputs)
    doubt    = the weighted mean of the candidates' slow errors, and of their distances from the forecast

The scale is the candidates' mean error, so the inputs mean the same in any unit. No weight is negative, so a forecast
never lies outside the candidates. A clear ramp takes the weight by rule: past errors say nothing of what has only just
begun, and such ramps are too rare for the network to learn well.
"""

import math

import numpy as np

from detectors.compiled import Record, inlined, summing
from detectors.features.floats import SMALLEST, fading, log2
from detectors.forecasts.candidates import CANDIDATES, TREND, ramp_share, trend_context
from detectors.ranks import quantile
from detectors.settings import HOUR

CONTEXT = 8
INPUTS, HIDDEN, OUTPUTS = 3 * CANDIDATES + CONTEXT, 64, CANDIDATES + 2
WEIGHTS = np.dtype(
    [
        ("first", "f4", (HIDDEN, INPUTS)),
        ("first_bias", "f4", (HIDDEN,)),
        ("last", "f4", (OUTPUTS, HIDDEN)),
        ("last_bias", "f4", (OUTPUTS,)),
    ]
)
# What the network sees at a step. The offsets are the candidates' from their median, the base. They and the slow
# errors are over the scale.
VIEW = np.dtype(
    [
        ("inputs", "f4", (INPUTS,)),
        *((name, "f4", (CANDIDATES,)) for name in ("offsets", "errors")),
        *((name, "f8") for name in ("ramp", "base", "scale")),
    ]
)
WORK = np.dtype(
    [("seen", VIEW), ("candidates", "f8", (CANDIDATES,)), ("hidden", "f4", (HIDDEN,)), ("outputs", "f4", (OUTPUTS,))]
)
_FLOOR = 0.01  # of the scale; smaller errors count as the same
_DISAGREEMENT = 0.1  # of the candidates' spread, which the scale includes so that a sudden change stays in range
_SLOW_POWER = 2.0
RAMP_DOUBT = 0.2  # of the way that it is carried, since it may end
MOST_WIDTH = 6.0  # as a logarithm


@inlined
def look(work: Record, past: Record, record: Record, horizon: int, step: int, scratch: Record) -> None:
    """Fill in the view."""
    view, spread, error = work.seen, 0.0, 0.0
    for at in range(CANDIDATES):
        scratch[at] = work.candidates[at]
    view.base = quantile(scratch, CANDIDATES, 0.5)
    for at in range(CANDIDATES):
        spread, error = spread + abs(work.candidates[at] - view.base), error + record.slow[at]
    youth = fading(record.outcomes, 3)
    view.scale = ((1 - youth) * error + (youth + _DISAGREEMENT) * spread) / CANDIDATES + SMALLEST
    view.ramp = ramp_share(past, work.candidates, record.slow) * (1 - youth)
    for at in range(CANDIDATES):
        view.offsets[at] = offset = (work.candidates[at] - view.base) / view.scale
        view.errors[at] = (1 - youth) * record.slow[at] / view.scale + youth
        view.inputs[at] = _SLOW_POWER * log2(record.slow[at] / view.scale + _FLOOR) * (1 - youth)
        view.inputs[CANDIDATES + at] = log2(record.fast[at] / view.scale + _FLOOR) * (1 - youth)
        view.inputs[2 * CANDIDATES + at] = math.copysign(log2(1 + 3 * abs(offset)), offset)
    times = (
        math.log(max(horizon, step) / HOUR) / 2,
        math.log(HOUR / step) / 3,
        youth,
        fading(past.samples * step, 72 * HOUR),
    )
    trend = trend_context(past, horizon / step, view.scale)
    for at, context in enumerate((*times, *trend, math.log(spread / CANDIDATES / view.scale + _FLOOR))):
        view.inputs[3 * CANDIDATES + at] = context


@summing
def _outputs(work: Record, weights: Record) -> None:
    for unit in range(HIDDEN):
        total = weights.first_bias[unit]
        for at in range(INPUTS):
            total += weights.first[unit, at] * work.seen.inputs[at]
        work.hidden[unit] = max(total, np.float32(0))
    for unit in range(OUTPUTS):
        total = weights.last_bias[unit]
        for at in range(HIDDEN):
            total += weights.last[unit, at] * work.hidden[at]
        work.outputs[unit] = total


@inlined
def blend(work: Record, weights: Record) -> tuple[float, float, float]:
    """The forecast, and the interval's width below and above it."""
    _outputs(work, weights)
    view, outputs, highest, total, offset = work.seen, work.outputs, np.float32(-np.inf), 0.0, 0.0
    for at in range(CANDIDATES):
        outputs[at] -= view.inputs[at]
        highest = max(highest, outputs[at])
    for at in range(CANDIDATES):
        outputs[at] = np.exp(outputs[at] - highest)
        total += outputs[at]
    for at in range(CANDIDATES):
        outputs[at] = (1 - view.ramp) * outputs[at] / total + view.ramp * (at == TREND)
        offset += outputs[at] * view.offsets[at]
    doubt = 0.0
    for at in range(CANDIDATES):
        doubt += outputs[at] * (view.errors[at] + abs(view.offsets[at] - offset)) * view.scale
    doubt += view.ramp * RAMP_DOUBT * abs(view.offsets[TREND]) * view.scale
    below, above = np.exp(min(outputs[CANDIDATES], MOST_WIDTH)), np.exp(min(outputs[CANDIDATES + 1], MOST_WIDTH))
    return view.base + view.scale * offset, doubt * below, doubt * above
