"""Takes the shifts that `auto` has accepted out of a series: to a model they would be errors that last for hours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Block, Floats, Ints
from detectors.settings import DAY

SHIFTS = np.dtype(
    [
        ("total", "f8"),
        ("latest", "f8"),
        ("latest_at", "i8"),
        ("held_since", "i8"),  # 0 unless the last value was held back
        ("departure", "f8"),  # of the values that are being held back
        ("trusted", "f8"),  # the last
    ]
)
_MAY_RETURN_FOR = 2 * DAY


def without_shifts(shifts: NDArray[Any], block: Block, adapt_after: int) -> tuple[Block, Floats]:
    """The block at its first level, and what to add to a prediction for it."""
    totals = np.empty((len(shifts), len(block.times) + 1))
    _follow(shifts, block.times, block.values, block.trusted, adapt_after // 2, totals)
    if totals.any():
        block = Block(block.times, block.clock, block.values - totals[:, 1:], block.trusted - totals[:, 1:])
    return block, totals[:, :-1]


@compiled
def _follow(rows: NDArray[Any], times: Ints, values: Floats, trusted: Floats, lasting: int, totals: Floats) -> None:
    for row in range(len(rows)):
        shifts = rows[row]
        totals[row, 0] = shifts.total
        for column, time in enumerate(times):
            value, taken = values[row, column], trusted[row, column]
            if value == taken:
                jump = taken - shifts.trusted
                if shifts.held_since and time - shifts.held_since >= lasting and _is_like(jump, shifts.departure):
                    shifts.total += shifts.departure
                    shifts.latest, shifts.latest_at = shifts.departure, time
                elif time - shifts.latest_at < _MAY_RETURN_FOR and _is_like(jump, -shifts.latest):
                    shifts.total -= shifts.latest
                    shifts.latest = 0
                shifts.held_since, shifts.trusted = 0, taken
            elif np.isfinite(value - taken):
                shifts.departure += (value - taken - shifts.departure) * (0.2 if shifts.held_since else 1.0)
                shifts.held_since, shifts.trusted = shifts.held_since or time, taken
            totals[row, column + 1] = shifts.total


@compiled
def _is_like(jump: float, shift: float) -> bool:
    return abs(jump - shift) < 0.5 * abs(shift)
