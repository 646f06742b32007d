"""Series fade in and out when their query looks back over a range.

`rate(x[5m])` rises for five minutes after a series begins and sinks for five before it ends, be it because a pod was
replaced or Prometheus was down. So the first steps are left out, and evidence counts only if it outlasts the range.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Floats

STARTING = np.dtype(np.int32)  # steps since the member last had no value


def member_record(steps: int) -> np.dtype[Any]:
    return np.dtype([("next", "i4"), ("past", "f4", (steps,))])


@compiled
def risen(members: NDArray[np.int32], values: Floats, steps: int) -> Floats:
    """The values, without the first few after each absence."""
    kept = np.empty_like(values)
    for row in range(len(values)):
        for column in range(values.shape[1]):
            members[row] = 0 if np.isnan(values[row, column]) else min(members[row] + 1, steps + 1)
            kept[row, column] = values[row, column] if members[row] > steps else np.nan
    return kept


@compiled
def lasting(members: NDArray[Any], still: Floats, evidence: Floats) -> Floats:
    """The evidence of a range earlier, as far as it `still` holds."""
    least = np.empty_like(evidence)
    for row in range(len(evidence)):
        member = members[row]
        for column in range(evidence.shape[1]):
            least[row, column] = np.minimum(still[row, column], member.past[member.next])
            member.past[member.next] = evidence[row, column]
            member.next = (member.next + 1) % len(member.past)
    return least
