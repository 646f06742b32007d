"""What the group detector takes and gives. Matrices have a row for each member or group, and a column for each step."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Floats, Ints, Kinds
from detectors.presence import Codes

NAMED = 5  # members that are held responsible at one step, at most
RESIZED = 0.02  # of the members: their load is then felt by the others
# A counter that starts at a literal 0 has every function that it is passed to compiled twice.
ZERO = cast(int, np.int64(0))
type Statuses = NDArray[np.int8]


def ring(steps: int, dtype: str) -> np.dtype[Any]:
    """Kernels take the field `ring` as a plain matrix, so that they are not compiled again for each length."""
    return np.dtype([("ring", dtype, (steps,))])


class Status(IntEnum):
    """What a member is doing at one step."""

    AWAY = 0  # it has no value, and that is no fault
    LIVE = 1
    IDLE = 2  # constant, as it often is
    FLAT = 3
    MISSING = 4


AWAY, LIVE, IDLE, FLAT, MISSING = map(int, Status)  # for compiled code


class Seating(NamedTuple):
    """Which rows belong together. A group's members that come from one signal are peers."""

    rows: Ints  # of all members, by group and then by signal
    bounds: Ints  # the peers of group g and signal s are rows[bounds[g, s] : bounds[g, s + 1]]


@dataclass(frozen=True)
class GroupBlock:
    """Consecutive steps of every member. Steps may have been skipped since the previous block."""

    times: Ints
    clock: Ints  # see Block.clock
    seating: Seating
    values: Floats
    standing: Codes
    # Each member's own, from the default detector.
    scores: Floats
    expected: Floats
    widths: Floats  # of its band, on the side where the value is


@dataclass(frozen=True)
class GroupScores:
    entropy: Floats  # in bits
    score: Floats  # above 1 is anomalous; NaN while learning, and where no member reports
    kind: Kinds
    members: Ints  # by group, step and rank: the rows responsible for a score above 1, then -1
    shares: Floats  # of those members
    responsible: Ints  # how many are, named or not
    census: Ints  # by group and Status, at the last step
