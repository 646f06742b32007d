"""What the model and the features may learn from a step, given its verdict."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import Record, inlined
from detectors.features.extremes import note_value
from detectors.features.flatline import close_block
from detectors.features.floats import SMALLEST
from detectors.features.lateness import fade_lateness
from detectors.features.noise import cap_noise, note_change, note_error, reset_noise
from detectors.features.outlook import REACH, ROOM
from detectors.features.residuals import (
    DOWN,
    DRIFT,
    ERROR,
    EXCURSION,
    LANES,
    PLATEAU,
    RESIDUALS,
    STEP,
    UP,
    follow_shift,
    learn_normal,
)
from detectors.features.schedule import EVER_NEAR, note_departure
from detectors.features.yardsticks import (
    BLOCKS,
    MEAN,
    MEDIAN,
    RECORD,
    THIRD,
    count_step,
    everyday_error,
    has_long_blocks,
    note_peaks,
    note_sizes,
    raise_maxima,
    whole_block,
)
from detectors.models.seasonal.clock_change import weigh_clocks
from detectors.models.seasonal.model import learn, move_level
from detectors.pace import Pace
from detectors.scoring.incidents import adapt, note_step
from detectors.scoring.warmup import note_nearer
from detectors.settings import HOUR, LEARNING

# A value, and what became of it.
OBSERVATION = np.dtype(
    [
        *((name, "f8") for name in ("value", "change")),
        *((name, "f8") for name in ("departure", "error")),  # each beyond its allowance
        ("side", "i8"),
        ("routine", "?"),  # a rare routine accounts for it
        ("flagged", "?"),
        ("held", "?"),  # the model must not follow it
    ],
    align=True,
)
_DRIFTED = 2.0  # everyday maxima; this much drift is accepted as a shift in time, even if it is not flagged
_STORM = 0.25  # of an accepted shift; with more noise than this, it is the noise that has changed
_PROVISIONAL = 12 * HOUR
_YOUNG_PATIENCE = 20  # steps; a series that is still learning may have started in an incident
_LOUDEST = 0.6  # of the everyday maximum error; the noise is never more
_SPARSE_PEAK = 0.2  # of the third highest, or of one unit; it stands in for that where most blocks have none


@inlined
def learn_step(series: Record, plans: NDArray[Any], pace: Pace, outlook: Record, seen: Record, sizes: Record) -> None:
    """This uses up `sizes`."""
    warmup, incident, known = series.warmup, series.incident, series.yardsticks.sizes
    warmup.samples, warmup.seen_at = warmup.samples + 1, outlook.time
    if not seen.flagged:
        note_nearer(warmup, abs(seen.value - outlook.expected) < abs(seen.value - outlook.fallback))
    incident.held = incident.held + 1 if seen.held else 0
    own = RESIDUALS * seen.side
    drifted = series.seasonal.settled and sizes[own + DRIFT] > _DRIFTED * known[THIRD, own + DRIFT] + outlook.noise
    _teach_model(series, plans, pace, outlook, seen)
    _teach_features(series, pace, outlook, seen, sizes, _teach_schedule(series, outlook, seen))
    if seen.flagged:
        incident.flagged_at = outlook.time
    note_step(incident, outlook.incident_steps, abs(seen.change))
    patience = min(pace.adapt_after, _YOUNG_PATIENCE * pace.step) if outlook.samples < LEARNING else pace.adapt_after
    distance = adapt(
        incident, outlook.time, patience, seen.flagged or drifted, seen.value - outlook.usual, outlook.reach
    )
    if incident.accepted_at == outlook.time:
        _accept_noise(series, outlook)
    if distance:
        move_level(series.seasonal, outlook.time, distance)
        follow_shift(series.averages, distance)


@inlined
def _teach_model(series: Record, plans: NDArray[Any], pace: Pace, outlook: Record, seen: Record) -> None:
    departure = seen.value - outlook.usual
    if outlook.other:
        weigh_clocks(series.clock, pace.step, departure, outlook.other, outlook.reach)
        departure = seen.departure if abs(outlook.other) > outlook.reach else departure
    provisional = _provisional_shift(series.incident, outlook)
    side = UP if departure + provisional > 0 else DOWN
    jump = series.yardsticks.sizes[RECORD, RESIDUALS * side + STEP]
    precedent = ROOM * max(series.schedule.precedents[side, EVER_NEAR], jump)
    about = outlook.time, outlook.usual, departure, provisional, outlook.shape
    learn(series.seasonal, plans, pace, *about, outlook.reach, precedent, seen.held, series.yardsticks.storm > 0)


@inlined
def _provisional_shift(incident: Record, outlook: Record) -> float:
    """A shift that has only just been accepted may yet turn out to be a weekend, which the profiles should learn."""
    return float(
        -incident.former * (outlook.time - incident.accepted_at < _PROVISIONAL and abs(incident.former) > outlook.reach)
    )


@inlined
def _teach_schedule(series: Record, outlook: Record, seen: Record) -> bool:
    """Enter an abrupt excursion. True if the schedule had foreseen it."""
    means = series.yardsticks.sizes[MEAN]
    surprise = REACH * max(outlook.noise, series.noise.mean / 2) + outlook.tiny
    swing = means[EXCURSION] + means[RESIDUALS + EXCURSION]
    abrupt = abs(seen.departure - series.averages.local) > max(surprise, REACH * swing)
    if outlook.samples >= LEARNING or seen.held:
        # On the first day, the daily cycle itself is a departure.
        size = seen.departure if abrupt and series.seasonal.settled else seen.error * (abs(seen.error) > surprise)
        note_departure(series.schedule, size + _provisional_shift(series.incident, outlook))
    return bool(abrupt and abs(seen.departure) < ROOM * outlook.scheduled[UP if seen.departure > 0 else DOWN])


@inlined
def _teach_features(series: Record, pace: Pace, outlook: Record, seen: Record, sizes: Record, scheduled: bool) -> None:
    yardsticks, known, samples = series.yardsticks, series.yardsticks.sizes, series.warmup.samples
    rate, learning = max(pace.slow, 1 / samples), outlook.samples < LEARNING
    active = seen.flagged if learning else outlook.in_incident > 0
    note_value(series.extremes, seen.value)
    note_change(series.noise, seen.value, abs(seen.change), rate)
    for residual in (DRIFT, PLATEAU):  # a series that wanders one way may wander the other
        sizes[residual] = sizes[RESIDUALS + residual] = max(sizes[residual], sizes[RESIDUALS + residual])
    if scheduled:  # a job must not blind the rest of the day
        for residual in (ERROR, EXCURSION):
            sizes[residual] = sizes[RESIDUALS + residual] = SMALLEST
    elif not active and not (seen.routine and abs(seen.error) > outlook.reach):
        often = outlook.shape * known[RECORD, ERROR + RESIDUALS * (seen.error < 0)]
        most = max(2 * outlook.reach, often, series.noise.quantum * learning)
        note_error(series.noise, outlook.clock, min(abs(seen.error), most), rate, pace.step, samples)
    if seen.flagged or active:
        note_peaks(yardsticks, sizes)
        return
    note_sizes(yardsticks, sizes, rate)
    if not scheduled:
        pull = known[MEDIAN, RESIDUALS * seen.side + EXCURSION] / 2 + outlook.noise
        learn_normal(series.averages, seen.value, seen.change, seen.departure, pull, rate)
    if count_step(yardsticks, pace.step, samples):
        close_block(series.flatline)
        fade_lateness(series.lateness, samples / (samples + whole_block(pace.step)))
        if has_long_blocks(yardsticks):
            sparse = _SPARSE_PEAK * max(known[THIRD, ERROR], series.noise.quantum)
            cap_noise(series.noise, _LOUDEST * max(everyday_error(yardsticks), sparse))


@inlined
def _accept_noise(series: Record, outlook: Record) -> None:
    """What the series did again and again during the incident is normal now."""
    churn, known, step = series.averages.churn, series.yardsticks.sizes, series.incident.steps[2]
    if churn > 2 * outlook.noise:
        reset_noise(series.noise, churn)
        if churn > _STORM * abs(series.incident.shift):
            if outlook.samples < LEARNING:  # the first values were alike by chance
                series.incident.former = series.incident.accepted_at = 0
            else:
                series.yardsticks.storm = BLOCKS
        for lane in range(LANES):
            known[MEAN, lane] = max(known[MEAN, lane], churn / 2)
    if step > max(known[MEDIAN, STEP], known[MEDIAN, RESIDUALS + STEP]):
        raise_maxima(series.yardsticks, np.float64(step))
