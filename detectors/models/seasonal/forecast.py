"""The usual value at a later time, plus a fading share of the present departure."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Floats, Ints
from detectors.models.seasonal.model import level_at, profiles_at
from detectors.pace import Pace
from detectors.settings import WEEK

_FADE = 4  # a departure fades within hours, this many times as fast as the level follows it


def forecast(
    states: NDArray[Any], departures: NDArray[Any], plans: NDArray[Any], pace: Pace, now: int, time: int, clocks: Ints
) -> Floats:
    lasting = np.exp(-_FADE * pace.level * (time - now) / pace.step)
    values = np.asarray(lasting * states["weights"][:, 2] * departures, np.float64)
    _add_usual(states, plans, time, clocks % WEEK, values)
    return values


@compiled
def _add_usual(states: NDArray[Any], plans: NDArray[Any], time: int, clocks: Ints, values: Floats) -> None:
    for row in range(len(values)):
        values[row] += level_at(states[row], time) + profiles_at(states[row], plans, clocks[row])
