"""One step of the calibration: draws the band, scores the value, and decides what may be learned from it."""

from typing import NamedTuple

import numpy as np

from detectors.calibration.incidents import INCIDENT, adapt, former_level, has_recovered, patience
from detectors.calibration.limits import BRIEF, LASTING, LIMITS, SUDDEN, accept_noise, advance, revise
from detectors.calibration.pace import Pace
from detectors.calibration.schedule import DOWN, SCHEDULE, UP, precedent, turn_to
from detectors.calibration.views import VIEWS, follow, note_sizes, resolution, weigh
from detectors.compiled import Record, codes, inlined
from detectors.settings import DAY, HOUR

LEARNING = 60  # samples before the first score
LARGEST = 1e30  # values are cut off here, so that float32 can hold their differences
# What a value is to a model: ordinary, a daily or weekly excursion, one that may be either, or an incident.
ORDINARY, DAILY, WEEKLY, EXCUSED, HELD = codes(5)

_PARTS = 12  # of the day, each with its own noise
JUDGE = np.dtype(
    [
        ("samples", "i8"),
        ("seen_at", "i8"),
        ("held", "i4"),  # steps in a row
        ("outside", "i4"),  # the side on which the band was left, until the error is small again
        ("noise", "f4"),  # the mean size of an error
        ("skew", "f4"),  # the mean sign of an error
        ("noise_by_time", "f4", (_PARTS,)),
        ("incident", INCIDENT),
        ("views", VIEWS),
        ("limits", LIMITS),
        ("schedule", SCHEDULE),
    ],
    align=True,
)
_BY_TIME = 0.6  # how far the band follows the noise at this time of day
_LOCAL = 1 / 45  # the share by which the recent normal moves in a step
_SURPRISE = 3.0  # typical sizes, from which on a move is an excursion
_ALIKE = 0.35  # an excursion repeats its precedent if it reaches this share of it
_CALM = 0.25  # an error within this share of the band is back to normal


class Verdict(NamedTuple):
    above: float  # the band, from the expected value
    below: float
    score: float
    kind: int
    role: int
    moved: float  # how far the level has moved for good


@inlined
def judge(
    state: Record,
    pace: Pace,
    time: int,
    clock: int,
    value: float,
    expected: float,
    usual: float,
    up: float,
    down: float,
) -> Verdict:
    """`usual` is what a model expects without the last few values. It is unsure of that by `up` and `down`."""
    views, limits, schedule, incident = state.views, state.limits, state.schedule, state.incident
    age = state.samples * pace.step
    if clock // HOUR + 1 != schedule.hour:
        turn_to(schedule, clock, age)
    shape, width = _width(state, pace, time, clock, expected)
    former = former_level(incident, time)
    up, down = up + max(former, 0.0), down + max(-former, 0.0)

    # After an incident or a gap, a return to normal is no surprise.
    lead, back_up, back_down = expected - usual, 0.0, 0.0
    if incident.since or time - state.seen_at > 2 * pace.step:
        back_up, back_down = max(views.local - lead, -lead, 0.0), max(lead - views.local, lead, 0.0)
    rise, fall = precedent(schedule, UP, clock, pace.step), precedent(schedule, DOWN, clock, pace.step)
    known_up, known_down = rise[2], fall[2]
    above = up + max(width + back_up, known_up - lead if known_up else 0.0)
    below = down + max(width + back_down, known_down + lead if known_down else 0.0)
    if state.samples < LEARNING:
        above, below, width = np.nan, np.nan, np.inf
    if np.isnan(value):
        return Verdict(above, below, np.nan, 0, HELD, 0.0)

    if state.samples == 0:
        views.mean = views.last = value
    state.samples, state.seen_at = state.samples + 1, time

    # The departure is from the usual value and the error from the expected one, each less what is in doubt.
    whole = value - usual
    departure, error = _beyond(whole, up, down), _beyond(value - expected, up + back_up, down + back_down)
    daily, weekly, known = rise if whole > 0 else fall
    excused, outside = abs(departure) < known, abs(error) > width
    surprise = _SURPRISE * (limits.typical[SUDDEN] + limits.typical[BRIEF]) + resolution(value)
    role = ORDINARY
    if excused and (outside or ((whole - views.local) * np.sign(whole) > surprise and abs(whole) > _ALIKE * known)):
        role = DAILY if weekly <= abs(whole) < daily else WEEKLY if daily <= abs(whole) < weekly else EXCUSED
    elif outside:
        role = HELD
    _remember(state, whole - former, whole - former if former else departure, surprise, outside)

    if state.outside * error < _CALM * width * abs(state.outside):  # back in the band: the averages start afresh
        views.brief = views.lasting = views.local
        state.outside = 0
    if has_recovered(incident, pace, time, whole, width):
        views.brief = views.lasting = views.local = 0
    if outside:
        state.outside = 1 if error > 0 else -1
    scheduled = ORDINARY < role < HELD
    cut = 0.0 if scheduled else min(max(error, -width), width)
    tame = views.local if scheduled else departure - (error - cut)
    follow(views, limits, pace, value, tame, cut / shape)
    sudden = (value - expected) / (above if value > expected else below)
    leeway = patience(incident, pace, time, age)
    score, kind = weigh(views, limits, pace, leeway, shape, sudden, 0.0 if excused else departure)
    if state.samples <= LEARNING:
        score = np.nan

    state.held = state.held + 1 if role == HELD else 0
    due = False
    if state.held <= 2:  # however long an incident lasts, it is one event
        note_sizes(views, limits, shape, error, scheduled)
        due = advance(limits, pace.step)
    if role != HELD:
        views.mean += max(pace.slow, 1 / state.samples) * (value - views.mean)
    if role == ORDINARY:
        views.local += _LOCAL * (tame - views.local)
        _learn_noise(state, pace, clock, cut)
    was_open = incident.since != 0
    if was_open and score <= 1 and views.brief * views.lasting < 0:
        views.lasting = 0
    moved = adapt(incident, pace, time, score > 1, whole, abs(former) > width)
    if incident.accepted_at == time:
        accept_noise(limits, 0.6 * views.churn)
    if moved:
        views.mean += moved
        views.brief = views.lasting = views.local = state.held = 0
    if due or (was_open and not incident.since):
        revise(limits, state.samples, age, state.skew * pace.heed_skew)
    return Verdict(above, below, score, kind, HELD if moved else role, moved)


@inlined
def _width(state: Record, pace: Pace, time: int, clock: int, expected: float) -> tuple[float, float]:
    """How noisy this time of day is, and how large an error may be now."""
    limits, tiny = state.limits, resolution(expected)
    # The noise of a sparse series is known poorly, so the padding keeps its shape near 1.
    padding = 0.1 * np.float64(limits.typical[SUDDEN]) ** 2 / (state.noise + tiny) + tiny
    shape = 1 + _BY_TIME * (state.noise_by_time[clock * _PARTS // DAY % _PARTS] - state.noise) / (state.noise + padding)
    if state.samples * pace.step <= DAY:
        shape = 1.0
    width = limits.limit[SUDDEN] * shape + tiny
    if time - state.seen_at > pace.step:  # unseen, the series may have wandered
        width = max(width, min(width * np.sqrt((time - state.seen_at) / pace.step), limits.limit[LASTING]))
    return shape, width


@inlined
def _learn_noise(state: Record, pace: Pace, clock: int, error: float) -> None:
    size = abs(error)
    state.skew += (np.sign(error) - state.skew) / min(state.samples + 100, 3000)
    rate, part = max(pace.slow, 1 / state.samples), clock * _PARTS // DAY % _PARTS
    state.noise += rate * (size - state.noise)
    if state.samples * pace.step <= DAY or state.noise_by_time[part] == 0:
        state.noise_by_time[part] = state.noise
    else:
        state.noise_by_time[part] += min(rate * _PARTS, 0.2) * (size - state.noise_by_time[part])


@inlined
def _remember(state: Record, size: float, departure: float, surprise: float, outside: bool) -> None:
    """Enter an excursion in the schedule if it came abruptly."""
    schedule = state.schedule
    schedule.watched = 1
    if state.samples > 12 and (outside or abs(departure - state.views.local) > surprise):
        side = UP if size > 0 else DOWN
        schedule.open[side] = max(schedule.open[side], abs(size))


@inlined
def _beyond(size: float, up: float, down: float) -> float:
    return max(size - up, 0.0) + min(size + down, 0.0)
