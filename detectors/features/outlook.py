"""What is known of a step before its value comes. The band is drawn from this alone."""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.features.extremes import FAMILIAR, MONTHLY, room, turn_day
from detectors.features.floats import resolution
from detectors.features.noise import granularity, turn_shape
from detectors.features.schedule import HABIT_NEAR, WEEKLY, turn_hour
from detectors.features.yardsticks import everyday_error
from detectors.settings import DAY, HOUR, MINUTE

# Pairs are by side.
OUTLOOK = np.dtype(
    [
        *((name, "i8") for name in ("time", "clock", "step", "samples", "age")),
        ("expected", "f8"),  # by the detector's model
        ("fallback", "f8"),  # by the seasonal model, which for `auto` is the same
        ("usual", "f8"),  # by the seasonal model, without the last few values
        ("season", "f8"),  # the profiles' part of that
        ("other", "f8"),  # from there to the usual value on the other clock, just after clocks have changed
        ("edge", "f8", (2,)),  # how far the profiles rise and fall around now
        ("shape", "f8"),  # of the noise at this hour
        ("noise", "f8"),  # the usual size of an error at this hour
        ("reach", "f8"),  # the size of a large one
        ("tiny", "f8"),  # smaller sizes are rounding
        ("floor", "f8"),  # added to every yardstick: a side that has never moved is not infinitely quiet
        ("granularity", "f8"),
        ("monthly", "f8", (2,)),  # the size of an excursion at this time a month ago
        ("scheduled", "f8", (2,)),  # the largest excursion that the day, the week or the month accounts for
        ("incident_steps", "f8"),
        ("in_incident", "i8"),  # a flag is so recent that nothing should be learned about what is normal
        ("unsettled", "f8"),  # 1 when a shift has just been accepted, and a half a day later
    ]
)
REACH = 5.0  # usual errors; noise hardly ever goes further
ROOM = 1.4  # a job may be this much larger than its precedent
CHANCE_CLIMB = 0.3  # of the mean step; noise alone climbs by this much
_FLOOR_QUANTA, _FLOOR_NOISE = 0.1, 0.03
_AFTERMATH = 10 * MINUTE


@inlined
def look_ahead(outlook: Record, series: Record) -> None:
    """Fill in the rest, given the times and the predictions."""
    noise, schedule, incident = series.noise, series.schedule, series.incident
    outlook.samples = series.warmup.samples
    outlook.age = outlook.samples * outlook.step
    if outlook.clock // HOUR + 1 != schedule.hour:
        # Three days of seven make a habit, which a weekend does not. A young series has had fewer days.
        turn_hour(schedule, outlook.clock, min(outlook.age // (2 * DAY), 2))
        turn_shape(noise, outlook.clock)
    turn_day(series.extremes, outlook.time, outlook.usual - outlook.season)
    outlook.tiny, outlook.shape = resolution(outlook.expected), noise.shape
    outlook.noise = noise.mean * outlook.shape
    outlook.reach = max(REACH * outlook.noise, outlook.shape * everyday_error(series.yardsticks)) + outlook.tiny
    outlook.floor = outlook.tiny + _FLOOR_QUANTA * noise.quantum * noise.repeats**2 + _FLOOR_NOISE * outlook.noise
    outlook.granularity = granularity(noise, outlook.expected)
    outlook.incident_steps = (
        (outlook.time - incident.since) / outlook.step if 0 < incident.since <= incident.flagged_at else 0.0
    )
    outlook.in_incident = incident.since and outlook.time - incident.flagged_at <= max(_AFTERMATH, 2 * outlook.step)
    outlook.unsettled = DAY / (DAY + outlook.time - incident.accepted_at) if incident.accepted_at else 0.0
    for side in range(2):
        monthly = room(series.extremes, side, MONTHLY, outlook.usual)
        # Every day has its extreme. A monthly job stands out from those of the other days.
        monthly *= monthly > outlook.reach + ROOM * room(series.extremes, side, FAMILIAR, outlook.usual)
        weekly = max(schedule.precedents[side, HABIT_NEAR], schedule.precedents[side, WEEKLY])
        outlook.monthly[side], outlook.scheduled[side] = monthly, max(monthly, np.float64(weekly))
