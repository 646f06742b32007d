"""Series fade in and out when their query looks back over a range.

`rate(x[5m])` rises for five minutes after a series begins and sinks for five before it ends, be it because a pod was
replaced or Prometheus was down. So the first steps are left out, and evidence counts only if it outlasts the range.
"""

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Floats, Ints

STARTING = np.dtype(np.int32)  # steps since the member last had no value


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
def lasting(past: NDArray[np.float32], ticks: Ints, still: Floats, evidence: Floats) -> Floats:
    """The evidence of a range earlier, as far as it `still` holds."""
    least = np.empty_like(evidence)
    for row in range(len(evidence)):
        for column in range(len(ticks)):
            place = ticks[column] % past.shape[1]
            least[row, column] = np.minimum(still[row, column], past[row, place])
            past[row, place] = evidence[row, column]
    return least
