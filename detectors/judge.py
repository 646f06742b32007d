"""One step of the calibration: draws the band, scores the value, and decides what may be learned from it."""

from typing import NamedTuple

import numpy as np

from detectors.compiled import Record, inlined
from detectors.limits import BRIEF, LASTING, LIMITS, SUDDEN, accept_noise, advance, revise
from detectors.pace import Pace
from detectors.schedule import DOWN, SCHEDULE, UP, precedents, turn_to
from detectors.settings import DAY, HOUR
from detectors.views import VIEWS, follow, note_sizes, resolution, weigh

LEARNING = 60  # samples before the first score
LARGEST = 1e30  # values are cut off here, so that float32 can hold their differences
# What a value is to a model: ordinary, part of a daily or weekly excursion, or something to learn nothing from.
ORDINARY, DAILY, WEEKLY, HELD = np.arange(4)

_PARTS = 12  # of the day, each with its own noise
JUDGE = np.dtype(
    [
        ("samples", "i8"),
        ("seen_at", "i8"),
        ("flagged_since", "i8"),  # 0 outside an incident
        ("flagged_at", "i8"),
        ("accepted_at", "i8"),
        ("shift", "f4"),  # the incident's departure
        ("former", "f4"),  # where the level was before a shift was accepted, from where it is now
        ("held", "i4"),  # steps in a row
        ("outside", "i4"),  # the side on which the band was left, until the error is small again
        ("noise", "f4"),  # the mean size of an error
        ("tilt", "f4"),  # the mean sign of an error
        ("noise_by_time", "f4", (_PARTS,)),
        ("views", VIEWS),
        ("limits", LIMITS),
        ("schedule", SCHEDULE),
    ],
    align=True,
)
_A_HOUR = 0.524
_PAD = 0.103
_NOTE = 2.69
_NOTE2 = 2.5
_LIKE = 0.365
_FORMER_BOTH = 0.191
_CALM = 0.257
_HOLD = 1.07
_CHURN = 0.591
_REMEMBER = 36 * HOUR  # a return to the former level is no anomaly for this long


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
    views, limits, schedule = state.views, state.limits, state.schedule
    age = state.samples * pace.step
    if clock // HOUR + 1 != schedule.hour:
        turn_to(schedule, clock, age)
    shape, width = _width(state, pace, time, clock, expected)
    former = state.former * max(min(2 - 2 * (time - state.accepted_at) / _REMEMBER, 1.0), 0.0)
    up, down = up + max(former, -_FORMER_BOTH * former), down + max(-former, _FORMER_BOTH * former)

    # After an incident or a gap, a return to normal is no surprise.
    lead, back_up, back_down = expected - usual, 0.0, 0.0
    if state.flagged_since or time - state.seen_at > 2 * pace.step:
        back_up, back_down = max(views.local - lead, -lead, 0.0), max(lead - views.local, lead, 0.0)
    daily_up, weekly_up = precedents(schedule, UP, clock, pace.step)
    daily_down, weekly_down = precedents(schedule, DOWN, clock, pace.step)
    # A daily job that is early is also missing from its usual time, so its precedent serves both sides.
    known_up, known_down = max(daily_up, daily_down, weekly_up), max(daily_up, daily_down, weekly_down)
    above = up + max(width + back_up, known_up - lead if known_up else 0.0)
    below = down + max(width + back_down, known_down + lead if known_down else 0.0)
    if state.samples < LEARNING:
        above, below, width = np.nan, np.nan, np.inf
    if np.isnan(value):
        return Verdict(above, below, np.nan, 0, HELD, 0.0)

    if state.samples == 0:
        views.mean = views.last = value
    state.samples, state.seen_at = state.samples + 1, time
    whole = value - usual
    departure, error = _beyond(whole, up, down), _beyond(value - expected, up + back_up, down + back_down)
    daily, known = (daily_up, known_up) if whole > 0 else (daily_down, known_down)
    excused, outside = abs(departure) < known, abs(error) > width
    surprise = _NOTE2 * (limits.typical[SUDDEN] + limits.typical[BRIEF]) + resolution(value)
    role = ORDINARY
    if excused and (outside or ((whole - views.local) * np.sign(whole) > surprise and abs(whole) > _LIKE * known)):
        role = DAILY if abs(departure) < daily else WEEKLY
    elif abs(error) > width * (1.0 if state.held else _HOLD):
        role = HELD
    _remember(state, age, whole - former, whole - former if former else departure, surprise, outside)

    if state.outside * error < _CALM * width * abs(state.outside):  # back in the band: the averages start afresh
        views.brief = views.lasting = views.local
        state.outside = 0
    if outside:
        state.outside = 1 if error > 0 else -1
    scheduled = role == DAILY or role == WEEKLY
    cut = 0.0 if scheduled else min(max(error, -width), width)
    tame = views.local if scheduled else departure - (error - cut)
    follow(views, limits, pace, value, tame, cut / shape)
    sudden = (value - expected) / (above if value > expected else below)
    score, kind = weigh(
        views,
        limits,
        pace,
        min(age, time - state.accepted_at) + pace.step,
        min((time - state.flagged_since) / (HOUR * 0.75), 1.0) if state.flagged_since else 0.0,
        shape,
        sudden,
        0.0 if excused else departure,
    )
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
        views.local += pace.local * (tame - views.local)
        _learn_noise(state, pace, clock, cut)
    in_incident = state.flagged_since != 0
    moved = _adapt(state, pace, time, score > 1, whole, abs(former) > width)
    if due or (in_incident and not state.flagged_since):
        revise(limits, state.samples, state.noise, state.tilt, age < 3 * DAY)
    return Verdict(above, below, score, kind, HELD if moved else role, moved)


@inlined
def _width(state: Record, pace: Pace, time: int, clock: int, expected: float) -> tuple[float, float]:
    """How noisy this time of day is, and how large an error may be now."""
    limits, tiny = state.limits, resolution(expected)
    # The noise of a sparse series is known poorly, so the padding keeps its shape near 1.
    padding = _PAD * np.float64(limits.typical[SUDDEN]) ** 2 / (state.noise + tiny) + tiny
    shape = 1 + _A_HOUR * (state.noise_by_time[clock * _PARTS // DAY % _PARTS] - state.noise) / (state.noise + padding)
    if state.samples * pace.step <= DAY:
        shape = 1.0
    width = limits.limit[SUDDEN] * shape + tiny
    if time - state.seen_at > pace.step:  # unseen, the series may have wandered
        width = max(width, min(width * np.sqrt((time - state.seen_at) / pace.step), limits.limit[LASTING]))
    return shape, width


@inlined
def _learn_noise(state: Record, pace: Pace, clock: int, error: float) -> None:
    size = abs(error)
    state.tilt += (np.sign(error) - state.tilt) / min(state.samples + 100, 3000)
    rate, part = max(pace.slow, 1 / state.samples), clock * _PARTS // DAY % _PARTS
    state.noise += rate * (size - state.noise)
    if state.samples * pace.step <= DAY or state.noise_by_time[part] == 0:
        state.noise_by_time[part] = state.noise
    else:
        state.noise_by_time[part] += min(rate * _PARTS, 0.2) * (size - state.noise_by_time[part])


@inlined
def _remember(state: Record, age: int, size: float, departure: float, surprise: float, outside: bool) -> None:
    """Enter an excursion in the schedule if it came abruptly or went far."""
    schedule, typical = state.schedule, state.limits.typical
    schedule.watched = 1
    far = age > 2 * DAY and abs(departure) > _NOTE * (typical[SUDDEN] + typical[LASTING])
    if state.samples > 12 and (outside or far or abs(departure - state.views.local) > surprise):
        side = UP if size > 0 else DOWN
        schedule.open[side] = max(schedule.open[side], abs(size))


@inlined
def _adapt(state: Record, pace: Pace, time: int, flagged: bool, departure: float, may_return: bool) -> float:
    """Accept an incident that has lasted, or take that back. Gives the distance by which the level moves."""
    moved = 0.0
    if flagged:
        if not state.flagged_since:
            state.flagged_since, state.shift = time, departure
        state.flagged_at = time
        state.shift += 0.2 * (departure - state.shift)
        if time - state.flagged_since >= pace.adapt_after:
            moved = state.shift
            state.former, state.accepted_at, state.flagged_since = -moved, time, 0
            accept_noise(state.limits, _CHURN * state.views.churn)
    elif time - state.flagged_at >= HOUR:
        state.flagged_since = 0
    elif state.views.brief * state.views.lasting < 0:
        state.views.lasting = 0
    if not moved and may_return and abs(departure - state.former) < 0.3 * abs(departure):
        moved, state.former = state.former, 0.0
    if moved:
        state.views.mean += moved
        state.views.brief = state.views.lasting = state.views.local = state.held = 0
    return moved


@inlined
def _beyond(size: float, up: float, down: float) -> float:
    return max(size - up, 0.0) + min(size + down, 0.0)
