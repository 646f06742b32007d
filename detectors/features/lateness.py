"""For how many steps a job has been missing, and how late it has been before.

A step is missing if the profiles stand out from the noise, and the value has gone more than half way back to the level.
"""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.features.floats import pack, unpack

LATENESS = np.dtype([("run", "i2"), ("longest", "i2")])  # `longest` is packed
_LONGEST_RUN = 30_000


@inlined
def count_missing(lateness: Record, season: float, departure: float, surprise: float, in_incident: bool) -> None:
    """Take in a step. A run that was flagged is a precedent only if the job came in the end."""
    if abs(season) > surprise and -departure / season > 0.5:
        lateness.run = min(lateness.run + 1, _LONGEST_RUN)
    else:
        if abs(season) > surprise or not in_incident:
            lateness.longest = max(lateness.longest, pack(lateness.run))
        lateness.run = 0


@inlined
def fade_lateness(lateness: Record, kept: float) -> None:
    lateness.longest = pack(kept * unpack(lateness.longest))
