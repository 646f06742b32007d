"""How a group is judged."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from detectors.settings import Settings

_FEWEST_ADAPT_STEPS = 8
# What a group takes from each of its signals. `ignored` is the sign of the deviations that do not matter, or 0.
SIGNAL = np.dtype([("reports_missing", "?"), ("ignored", "f8"), ("min_absolute", "f8"), ("min_relative", "f8")])


@dataclass(frozen=True)
class GroupOptions:
    settings: Settings
    window: int
    min_correlation: float
    method: Literal["robust", "article"]
    max_members: int
    fade_steps: int  # for which a series fades before it ends, because its query looks back over a range
    scales: bool  # members may be added and removed on purpose
    signals: NDArray[Any]  # of SIGNAL

    @property
    def adapt_steps(self) -> int:
        """After which a fault has become normal. However coarse the step, it is reported for a few of them."""
        return max(self.settings.adapt_after // self.settings.step, _FEWEST_ADAPT_STEPS)
