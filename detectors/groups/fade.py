"""Evidence counts only if it lasts longer than a query's range.

`rate(x[5m])` sinks for five minutes before a series ends, be it because a pod was removed or Prometheus went down.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Floats


def member_record(steps: int) -> np.dtype[Any]:
    return np.dtype([("next", "i4"), ("past", "f4", (steps,))])


@compiled
def lasting(members: NDArray[Any], evidence: Floats) -> Floats:
    """The lesser of each figure and the one a range earlier."""
    least = np.empty_like(evidence)
    for row in range(len(evidence)):
        member = members[row]
        for column in range(evidence.shape[1]):
            now, before = evidence[row, column], member.past[member.next]
            least[row, column] = now if np.isnan(now) else min(now, before)
            member.past[member.next] = 0 if np.isnan(now) else now
            member.next = (member.next + 1) % len(member.past)
    return least
