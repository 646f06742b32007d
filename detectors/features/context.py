"""The scorer's other inputs: what kind of series this is, and how well it is known. Each lies between -1 and 1."""

from detectors.compiled import Record, inlined
from detectors.features.extremes import FAMILIAR, room
from detectors.features.floats import fading
from detectors.features.residuals import DRIFT, EXCURSION, RESIDUALS, UP
from detectors.features.schedule import uneventful
from detectors.features.yardsticks import MEAN, MEDIAN, RECORD, THIRD
from detectors.settings import DAY, MINUTE, WEEK

CONTEXT_NAMES = (
    *("upwards", "zero", "against the climb", "short step", "long step"),
    *("hardly any samples", "few samples", "first day", "first days", "first weeks"),
    *("long incident", "unsettled", "just accepted"),
    *("quiet hour", "very quiet hour", "seasonal", "eventful", "idle", "repeats", "persistence"),
    *("lopsided", "short tail", "steady peaks", "stationary"),
)


@inlined
def describe(series: Record, outlook: Record, side: int, value: float) -> tuple[float, ...]:
    """In the order of CONTEXT_NAMES."""
    known, climb, tiny = series.yardsticks.sizes, series.averages.climb, outlook.tiny
    own, opposite, level = RESIDUALS * side, RESIDUALS * (1 - side), outlook.usual - outlook.season
    third = known[THIRD, own + EXCURSION] + tiny
    return (
        1.0 * (side == UP),
        1.0 * (value == 0),
        (2 * side - 1) * climb / (abs(climb) + outlook.noise + tiny),
        fading(outlook.step, 2 * MINUTE),
        1 - fading(outlook.step, 30 * MINUTE),
        fading(outlook.samples, 100),
        fading(outlook.samples, 1000),
        1.0 * (outlook.age <= DAY),
        fading(outlook.age, 2 * DAY),
        fading(outlook.age, WEEK),
        1 - fading(outlook.incident_steps, 12),
        outlook.unsettled,
        outlook.unsettled**4,
        2 * fading(outlook.shape, 1) - 1,
        fading(outlook.shape, 0.25),
        1 - fading(abs(outlook.season), outlook.reach),
        1 - uneventful(series.schedule),
        max(1 - 2 * abs(level) / (room(series.extremes, UP, FAMILIAR, level) + tiny), 0.0),
        1.0 * series.noise.repeats,
        1.0 * series.seasonal.weights[0],
        2 * fading(known[THIRD, opposite + EXCURSION] + tiny, third) - 1,
        fading(third, 20 * (known[MEAN, own + EXCURSION] + tiny)),
        fading(known[RECORD, own + EXCURSION], known[MEDIAN, own + EXCURSION] + outlook.floor),
        fading(known[THIRD, own + DRIFT], outlook.noise + outlook.floor),
    )
