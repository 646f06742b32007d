"""How long a series has been away from normal, and when that becomes the new normal."""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.features.floats import top_three
from detectors.settings import HOUR

INCIDENT = np.dtype(
    [
        ("since", "i8"),  # 0 outside an incident, which ends after an hour back at normal
        ("flagged_at", "i8"),
        ("away_at", "i8"),  # when it was last flagged, or had drifted far
        ("accepted_at", "i8"),
        ("shift", "f4"),  # the incident's departure
        ("former", "f4"),  # where the level was before a shift was accepted, from where it is now
        ("steps", "f4", (3,)),  # the three largest since the incident's onset
        ("held", "i4"),  # steps in a row that the model has not learned from
    ]
)
RETURNED = 0.3  # a value is back at a level if it has this share of the way left
_REMEMBER = 36 * HOUR  # a return to the former level is no anomaly for this long
_ONSET = 5  # steps; a rate takes a few to show a change in full
_SHIFT_RATE, _ABSURD = 0.3, 10


@inlined
def former_level(incident: Record, time: int) -> float:
    """It fades in the second half of the time for which it is remembered."""
    return float(incident.former * max(min(2 - 2 * (time - incident.accepted_at) / _REMEMBER, 1.0), 0.0))


@inlined
def note_step(incident: Record, steps_since_onset: float, size: float) -> None:
    steps = incident.steps
    if steps_since_onset > _ONSET:
        top = np.float64(steps[0]), np.float64(steps[1]), np.float64(steps[2])
        steps[0], steps[1], steps[2] = top_three(top, size)
    else:
        steps[0] = steps[1] = steps[2] = 0


@inlined
def adapt(incident: Record, time: int, patience: int, away: bool, departure: float, reach: float) -> float:
    """Accept an incident that has lasted for `patience`, or take that back. Gives the distance that the level moves."""
    if away:
        if not incident.since:
            incident.since, incident.shift = time, departure
        incident.away_at = time
        # Averaged over noise, but an absurd value in the middle of an incident must leave no trace.
        absurd = abs(incident.shift) > _ABSURD * abs(departure) or abs(departure) > _ABSURD * abs(incident.shift)
        incident.shift = departure if absurd else incident.shift + _SHIFT_RATE * (departure - incident.shift)
        if time - incident.since >= patience:
            incident.former, incident.accepted_at, incident.since = -incident.shift, time, 0
            return float(incident.shift)
    elif time - incident.away_at >= min(HOUR, patience):
        incident.since = 0
    if abs(former_level(incident, time)) > reach and abs(departure - incident.former) < RETURNED * abs(departure):
        moved, incident.former = incident.former, 0.0
        return float(moved)
    return 0.0
