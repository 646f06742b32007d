"""What every detector takes and gives.

Matrices have a row for each series and a column for each step. NaN means "no figure".
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Flags = NDArray[np.bool_]
type Kinds = NDArray[np.int8]
type Arrays = dict[str, NDArray[Any]]

# The record that one series keeps in each named array. All zeros is a series that has learned nothing.
type Layout = Mapping[str, np.dtype[Any]]
type State = Mapping[str, NDArray[Any]]


class Kind(IntEnum):
    """Why a series is anomalous."""

    NONE = 0
    SPIKE = 1
    DIP = 2
    SHIFT_UP = 3
    SHIFT_DOWN = 4
    NOISY = 5
    FLAT = 6
    # For groups only.
    MISSING = 7
    DIVERGED = 8
    CORRELATION = 9
    WIDESPREAD = 10
    # For series with a limit.
    RUNNING_OUT = 11


# The evidence at a flagged step.
REASON = np.dtype(
    [
        ("multiple", "f4"),  # the measure over its usual size; infinite if that is 0. Or seconds.
        ("measure", "i1"),  # a Measure
        ("record_days", "i1"),  # for how long there was no value as high or, if negative, as low
    ]
)


class Reason(NamedTuple):
    """One REASON."""

    multiple: float = 0.0
    measure: int = 0
    record_days: int = 0


class Measure(IntEnum):
    """What was most unusual about a flagged step."""

    NONE = 0
    ERROR = 1  # its distance from the prediction
    DEPARTURE = 2  # its distance from the usual value for this time
    ROUGHNESS = 3  # how much it changes from step to step
    FROZEN = 4  # how long it has not changed
    THRESHOLD = 5  # its distance from the prediction, over a `static` or `rolling` threshold
    TIME_LEFT = 6  # how soon it will reach its limit
    DRIFT = 7  # how far it has moved in all, over `min_deviation`


@dataclass(frozen=True)
class Block:
    """Consecutive steps of every series. Steps may have been skipped since the previous block."""

    times: Ints  # Unix seconds, one step apart
    clock: Ints  # seconds since Monday 00:00 local time; a holiday reads as Sunday
    values: Floats  # C-contiguous; finite, or NaN where there is nothing to learn or judge
    trusted: Floats  # the values with incidents replaced by what was expected, so that models do not follow an outage


@dataclass(frozen=True)
class Scores:
    """A detector's verdict on a block. The prediction and its band never depend on the value beside them."""

    expected: Floats
    lower: Floats
    upper: Floats
    score: Floats  # above 1 is anomalous; NaN while learning and where there is no value
    kind: Kinds  # a Kind, wherever the score is above 1
    trusted: Floats  # see Block.trusted
    reason: NDArray[Any]  # of REASON


class Forecasts(NamedTuple):
    """What was expected, at each step, of one horizon later. The bounds are to hold nine outcomes in ten."""

    value: Floats
    lower: Floats
    upper: Floats


class Detector(Protocol):
    """Warm-up, a live step and a backtest are all this one call, and give the same numbers."""

    @property
    def layout(self) -> Layout: ...

    def run(self, state: State, block: Block) -> Scores:
        """Score the block, then learn from it by changing `state` in place."""
