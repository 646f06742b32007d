"""The recent normal values of each series, kept for training."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Block, Flags, Floats, Ints


def history_record(steps: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("samples", "i8"),  # ever recorded
            ("newest", "i8"),  # the last sample's step, counted from the epoch
            ("origin", "f8"),  # the ring holds offsets from this, because float32 cannot follow a large level
            ("ring", "f4", (steps,)),
        ],
        align=True,
    )


def record(history: NDArray[Any], block: Block, step: int, frozen: Flags | bool = False) -> None:
    """Incidents become gaps."""
    _record(history, block.times // step, block.values, (block.values == block.trusted) & np.logical_not(frozen))


def recall(history: NDArray[Any], times: Ints, step: int) -> Floats:
    values = np.full((len(history), len(times)), np.nan)
    _recall(history, times // step, values)
    return values


@compiled
def _record(rows: NDArray[Any], steps: Ints, values: Floats, normal: Flags) -> None:
    for row in range(len(rows)):
        history = rows[row]
        ring = history.ring
        for column, now in enumerate(steps):
            value = values[row, column]
            if not normal[row, column]:
                continue
            if not history.samples:
                ring[:] = np.nan
                history.origin, history.newest = value, now
            for skipped in range(max(history.newest + 1, now - len(ring)), now):
                ring[skipped % len(ring)] = np.nan
            if now // len(ring) != history.newest // len(ring):
                for position in range(len(ring)):
                    ring[position] += history.origin - value
                history.origin = value
            ring[now % len(ring)] = value - history.origin
            history.newest = now
            history.samples += 1


@compiled
def _recall(rows: NDArray[Any], steps: Ints, values: Floats) -> None:
    for row in range(len(rows)):
        history = rows[row]
        ring = history.ring
        for column, then in enumerate(steps):
            if history.samples and 0 <= history.newest - then < len(ring) and np.isfinite(ring[then % len(ring)]):
                values[row, column] = history.origin + ring[then % len(ring)]
