"""How strictly a signal is judged. The same settings apply to every detector."""

import math
from dataclasses import dataclass
from typing import Literal

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 7 * 86400
LEARNING = 60  # samples before the first score


@dataclass(frozen=True)
class Threshold:
    """`auto` learns what normal days reach. `static` and `rolling` are mean + sigmas * deviation of past errors."""

    method: Literal["auto", "static", "rolling"] = "auto"
    sigmas: float = 3.0
    window: int = 40  # errors that `rolling` looks back on


@dataclass(frozen=True)
class Settings:
    """Durations are in seconds. Only `step` may change the meaning of what has been learned."""

    step: int
    sensitivity: float = 1.0
    direction: Literal["both", "above", "below"] = "both"
    min_absolute: float = 0.0
    min_relative: float = 0.0
    lowest: float = -math.inf
    highest: float = math.inf
    open_after: int = 0
    close_after: int = 10 * MINUTE
    adapt_after: int = 6 * HOUR
    threshold: Threshold = Threshold()
    zoned: bool = False  # whether the clock is that of a named time zone, and so knows of summer time
