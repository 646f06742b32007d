"""Puts every series on one scale, from its past alone: distance from its recent level, in usual distances."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Floats, Ints

SCALER = np.dtype(
    [
        ("samples", "i8"),
        ("step", "i8"),  # of the last sample
        ("gap", "i8"),  # steps between the last two samples
        ("level", "f8"),
        ("scale", "f8"),
        ("last", "f8"),  # scaled
    ]
)
_LEVEL_MEMORY, _SCALE_MEMORY = 16, 500  # samples
_LIMIT = 6.0
_SETTLED_AFTER = 10  # samples
_LONG_GAP = 12  # steps


@dataclass(frozen=True)
class Scaled:
    """A step's prediction is `level + scale * y`, where y follows the first `before` of the row's `values`."""

    values: NDArray[np.float32]  # each row's samples without the gaps between them, padded at the end
    counts: Ints
    before: Ints
    level: Floats  # NaN where nothing should be predicted
    scale: Floats


def scale(scalers: NDArray[Any], steps: Ints, values: Floats) -> Scaled:
    shape = values.shape
    scaled = Scaled(
        np.zeros(shape, np.float32), np.zeros(len(values), int), np.empty(shape, int), np.empty(shape), np.empty(shape)
    )
    _scale(scalers, steps, values, *vars(scaled).values())
    return scaled


@compiled
def _scale(
    scalers: NDArray[Any],
    steps: Ints,
    values: Floats,
    scaled: NDArray[np.float32],
    counts: Ints,
    before: Ints,
    levels: Floats,
    scales: Floats,
) -> None:
    for row in range(len(scalers)):
        scaler = scalers[row]
        for column, step in enumerate(steps):
            value, gap = values[row, column], step - scaler.step
            # The series may have moved anywhere during a gap that is unusual for it.
            lost = scaler.samples == 0 or gap > max(_LONG_GAP, 4 * scaler.gap)
            levels[row, column] = np.nan if lost or scaler.samples < _SETTLED_AFTER else scaler.level
            scales[row, column], before[row, column] = scaler.scale, counts[row]
            if np.isnan(value):
                continue
            if lost or not np.isfinite(value - scaler.level):
                scaler.level = value - scaler.last * scaler.scale
            else:
                _follow(scaler, value)
            scaler.gap = gap if scaler.samples else 1
            scaler.samples, scaler.step = scaler.samples + 1, step
            scaled[row, counts[row]] = scaler.last
            counts[row] += 1


@compiled
def _follow(scaler: Any, value: float) -> None:
    distance = value - scaler.level
    if scaler.scale == 0:
        scaler.scale = abs(distance)
    scaled = min(max(distance / scaler.scale, -_LIMIT), _LIMIT) if distance else 0.0
    if abs(scaled) == _LIMIT and scaled == scaler.last:  # twice in a row is a shift, not a spike
        scaler.level, scaler.last = value, 0.0
    else:
        scaler.level += scaled * scaler.scale / min(scaler.samples + 1, _LEVEL_MEMORY)
        scaler.last = scaled
    scaler.scale *= np.sqrt(1 + (scaled * scaled - 1) / min(scaler.samples + 1, _SCALE_MEMORY))
