"""What a detector keeps for each series: one record for each component."""

from typing import Any, NamedTuple

import numpy as np

from detectors.features.extremes import EXTREMES
from detectors.features.flatline import FLATLINE
from detectors.features.lateness import LATENESS
from detectors.features.noise import NOISE
from detectors.features.residuals import AVERAGES
from detectors.features.schedule import SCHEDULE
from detectors.features.yardsticks import YARDSTICKS
from detectors.models.seasonal.clock_change import CLOCK
from detectors.models.seasonal.model import SEASONAL
from detectors.scoring.incidents import INCIDENT
from detectors.scoring.warmup import WARMUP


class Components(NamedTuple):
    """The arrays of all series, or the records of one."""

    warmup: Any
    seasonal: Any
    clock: Any
    averages: Any
    yardsticks: Any
    noise: Any
    schedule: Any
    extremes: Any
    lateness: Any
    flatline: Any
    incident: Any


RECORDS: dict[str, np.dtype[Any]] = Components(
    WARMUP, SEASONAL, CLOCK, AVERAGES, YARDSTICKS, NOISE, SCHEDULE, EXTREMES, LATENESS, FLATLINE, INCIDENT
)._asdict()
