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
