"""How suddenly each member has become anomalous. Members that do so together point to one event."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Floats

MEMBER = np.dtype([("error", "f8"), ("variance", "f8"), ("score", "f4"), ("onset", "f4"), ("count", "i4")])
LARGEST_JOLT = 15.0  # standard deviations
_SMOOTHING, _RECENT, _MEMORY = 2.5, 5, 1000  # steps


@compiled
def onsets(members: NDArray[Any], scores: Floats, errors: Floats) -> Floats:
    """The geometric mean of the rise in a member's score and the jolt in its error.

    The score knows what is usual at this hour, but also rises with slow drift. The jolt knows only what is sudden.
    """
    onset = np.full_like(scores, np.nan)
    for row in range(len(scores)):
        member = members[row]
        for column in range(scores.shape[1]):
            if np.isnan(scores[row, column] + errors[row, column]):
                continue
            member.count = min(member.count + 1, _MEMORY)
            rise, jolt = scores[row, column] - member.score, errors[row, column] - member.error
            member.score += rise / min(member.count, _RECENT)
            member.error += jolt / min(member.count, _RECENT)
            if member.count > 4 * _RECENT:
                size = min(abs(jolt) / (math.sqrt(member.variance) + 1e-300), LARGEST_JOLT)
                member.onset += (max(rise, 0.0) * size - member.onset) / _SMOOTHING
                onset[row, column] = math.sqrt(member.onset)
            member.variance += (min(jolt**2, 1e300) - member.variance) / member.count
    return onset
