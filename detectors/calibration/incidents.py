"""How long a series has been flagged, and when its departure becomes the new normal."""

import numpy as np

from detectors.calibration.pace import Pace
from detectors.compiled import Record, inlined
from detectors.settings import DAY, HOUR, MINUTE

INCIDENT = np.dtype(
    [
        ("since", "i8"),  # 0 outside an incident, which ends after an hour without a flag
        ("flagged_at", "i8"),
        ("accepted_at", "i8"),
        ("shift", "f4"),  # the incident's departure
        ("former", "f4"),  # where the level was before a shift was accepted, from where it is now
    ]
)
_REMEMBER = 36 * HOUR  # a return to the former level is no anomaly for this long


@inlined
def former_level(incident: Record, time: int) -> float:
    return float(incident.former * max(min(2 - 2 * (time - incident.accepted_at) / _REMEMBER, 1.0), 0.0))


@inlined
def patience(incident: Record, pace: Pace, time: int, age: int) -> tuple[float, float]:
    """How many times their limits the averaged views may be, and the lasting one."""
    # What barely passes its limit is worth an alert, but not for hours.
    tired = 1 + 0.5 * min((time - incident.since) / (45 * MINUTE), 1.0) * (incident.since != 0)
    # The usual value is in doubt for a few days after the start, and after a shift.
    settled_for = min(age, time - incident.accepted_at) + pace.step
    return tired, tired + (2.5 * DAY / settled_for) ** 2


@inlined
def has_recovered(incident: Record, pace: Pace, time: int, departure: float, width: float) -> bool:
    """A clear departure has just ended. Averages that still held it would flag the steps after it."""
    just_flagged = incident.since != 0 and time - incident.flagged_at <= 2 * pace.step
    return bool(just_flagged and abs(incident.shift) > 0.5 * width and abs(departure) < 0.3 * abs(incident.shift))


@inlined
def adapt(incident: Record, pace: Pace, time: int, flagged: bool, departure: float, may_return: bool) -> float:
    """Accept an incident that has lasted, or take that back. Gives the distance by which the level moves."""
    if flagged:
        if not incident.since:
            incident.since, incident.shift = time, departure
        incident.flagged_at = time
        incident.shift += 0.2 * (departure - incident.shift)
        if time - incident.since >= pace.adapt_after:
            incident.former, incident.accepted_at, incident.since = -incident.shift, time, 0
            return float(incident.shift)
    elif time - incident.flagged_at >= HOUR:
        incident.since = 0
    if may_return and abs(departure - incident.former) < 0.3 * abs(departure):
        moved, incident.former = incident.former, 0.0
        return float(moved)
    return 0.0
