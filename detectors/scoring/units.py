"""Brings each series into the range that float32 state can hold, by a power of two, which loses nothing.

Nearly every series keeps the unit 1. One that starts outside the range gets another at once. One that leaves the range
for good gets the unit that puts its values back where they were, so that it is judged on as before.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled, inlined
from detectors.contract import Floats
from detectors.pace import Pace
from detectors.settings import DAY

UNITS = np.dtype([("exponent", "i2"), ("magnitude", "i2"), ("held", "i4"), ("strays", "i4")])
LARGEST = 1e33  # scaled values are cut off here, so that float32 can hold sums of them
_HIGHEST, _LOWEST = 1e30, 1e-22  # below that, float32 cannot hold the last digits of a value
_FADED_AFTER = 28 * DAY  # a decaying average passes through every tiny value, and comes back


def in_units(units: NDArray[Any], values: Floats, pace: Pace) -> tuple[Floats, Floats | None]:
    """The scaled values, and the unit of each, or None if all are 1."""
    scaled, exponents = np.empty_like(values), np.zeros(values.shape, np.int16)
    if _scale(units, values, pace.adapt_after // pace.step, _FADED_AFTER // pace.step, scaled, exponents):
        return scaled, np.ldexp(1.0, exponents)
    return scaled, None


@compiled
def _scale(
    rows: NDArray[Any], values: Floats, most_high: int, most_low: int, scaled: Floats, exponents: NDArray[np.int16]
) -> bool:
    any_unit = False
    for row in range(len(values)):
        state = rows[row]
        for column in range(values.shape[1]):
            given = values[row, column]
            value = given * 2.0 ** float(-state.exponent) if state.exponent else given
            if _LOWEST <= abs(value) <= _HIGHEST:
                state.magnitude, state.held, state.strays = _exponent(value), min(state.held + 1, most_low), 0
            elif abs(given) > 0:
                state.strays += 1
                if state.strays > min(state.held, most_high if abs(value) > 1 else most_low):
                    state.exponent = min(max(_exponent(given) - state.magnitude, -1022), 1022)
                    state.held, state.strays, value = 0, 0, given * 2.0 ** float(-state.exponent)
            scaled[row, column] = LARGEST if value > LARGEST else -LARGEST if value < -LARGEST else value
            exponents[row, column] = state.exponent
            any_unit |= state.exponent != 0
    return any_unit


@inlined
def _exponent(value: float) -> int:
    return int((np.float64(value).view(np.int64) >> 52 & 0x7FF) - 1023)
