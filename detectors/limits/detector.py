"""The time until a series reaches its limit, and a score that is above 1 while that is soon."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import Record, compiled, inlined
from detectors.contract import REASON, Block, Floats, Ints, Kind, Layout, Measure, Scores, State
from detectors.features.floats import clip
from detectors.limits.climbs import CLIMB, measure_climb, steps_left
from detectors.limits.precedents import (
    NEAR_MISS,
    SPARE,
    TURNS,
    close_turn,
    fade_turns,
    has_turned,
    is_habit,
    note_approach,
)
from detectors.scoring.units import LARGEST
from detectors.settings import HOUR, WEEK, Settings
from detectors.trends import LEVEL, STRIDES, add_value, bucket_widths, since_block

_TRUSTED = 3.0  # blocks ahead. A climb that is a quarter from its end must be believed, at any scale.
_TRUSTED_OVER_DAYS = 90.0  # growth from day to day is no part of a daily cycle, and tends to go on
_WATCHED = 2.0  # times further: a climb that is this near becomes a precedent, and one that was announced stays so
_LINGERS = 1.5  # times `warn_before`, for one that was announced
_NEIGHBOURS = 2  # scales on each side whose habits count
_GENERATION = 1.25  # the room that forebears left grows by this with each heir that does not need it
_PATIENCE = 2 * HOUR  # a climb that is this far behind has stopped, unless it is measured in days
_RAN_OUT, _RELIEVED = 0.05, 0.3  # of the span; a fall from one room to the other is a restart, which ends all trends
_LIMIT_KEPT = HOUR  # while its query has no value
_SIDE_MEMORY = 2 * WEEK
_SIDES = {"above": 1, "below": -1, "both": 0}


class _Rules(NamedTuple):
    step: int
    warn_before: int
    side: int  # 1 for a ceiling, -1 for a floor, and 0 to go by where the series mostly is


class Exhaustion:
    def __init__(self, settings: Settings, warn_before: int) -> None:
        self._rules = _Rules(settings.step, warn_before, _SIDES[settings.direction])
        self._widths = bucket_widths(settings.step)
        scales = len(STRIDES) * len(self._widths)
        # What the pods of a workload have in common, and what is each one's own.
        self.inherited: Layout = {
            "habits": np.dtype(
                [
                    ("turns", TURNS, (scales,)),
                    ("calm_room", "f4"),  # the least room at which it has lived, unannounced
                    ("forebears_room", "f4"),  # and those from which it inherited
                ]
            )
        }
        self.own: Layout = {
            "course": np.dtype(
                [
                    ("levels", LEVEL, (len(self._widths),)),
                    ("climbs", CLIMB, (scales,)),
                    *((name, "f8") for name in ("limit", "span", "seconds_left")),  # the span is from 0 or further
                    *((name, "i8") for name in ("limit_at", "below", "side", "announced_until")),
                    ("ran_out", "?"),
                ],
                align=True,
            )
        }

    def run(self, state: State, block: Block, limits: Floats) -> tuple[Scores, Floats]:
        """Also gives the seconds left, which are NaN unless the series is heading for its limit."""
        shape, rules = block.values.shape, self._rules
        left, score, lower, upper = (np.full(shape, np.nan) for _ in range(4))
        lines = block.values, limits, left, score, lower, upper
        _run(state["course"], state["habits"], self._widths, rules, block.times, *lines)
        flagged, reason = score > 1, np.zeros(shape, REASON)
        reason["measure"][flagged], reason["multiple"][flagged] = Measure.TIME_LEFT, left[flagged]
        kind = flagged * np.int8(Kind.RUNNING_OUT)
        return Scores(np.full(shape, np.nan), lower, upper, score, kind, block.trusted, reason), left


def latest_seconds_left(state: State) -> Floats:
    return np.where(state["course"]["side"], state["course"]["seconds_left"], np.nan)


def limit_line(lower: Floats, upper: Floats) -> Floats:
    """The limit is the band's one edge."""
    return np.where(np.isfinite(upper), upper, lower)


@compiled
def _run(
    courses: NDArray[Any],
    all_habits: NDArray[Any],
    widths: Ints,
    rules: _Rules,
    times: Ints,
    values: Floats,
    limits: Floats,
    left: Floats,
    scores: Floats,
    lower: Floats,
    upper: Floats,
) -> None:
    for row in range(len(values)):
        course, habits = courses[row], all_habits[row]
        for column, time in enumerate(times):
            value, course.seconds_left = values[row, column], np.nan
            if not np.isnan(limits[row, column]):
                course.limit, course.limit_at = limits[row, column], time
            if np.isnan(value) or not course.limit_at or time - course.limit_at > max(_LIMIT_KEPT, 3 * rules.step):
                continue
            _choose_side(course, habits, widths, rules, value)
            if not course.side:
                continue
            lower[row, column], upper[row, column] = (
                (-np.inf, course.limit) if course.side > 0 else (course.limit, np.inf)
            )
            value, limit = clip(course.side * value, LARGEST), clip(course.side * course.limit, LARGEST)
            left[row, column], scores[row, column] = _judge(course, habits, widths, rules, time, value, limit)
            course.seconds_left = left[row, column]


@inlined
def _choose_side(course: Record, habits: Record, widths: Ints, rules: _Rules, value: float) -> None:
    """A series that has been at its limit from the start, as a full read-only image is, has none."""
    course.below = clip(course.below + np.sign(course.limit - value), _SIDE_MEMORY // rules.step)
    side = rules.side or np.int64(np.sign(course.below))
    if side == course.side or side * (course.limit - value) <= 0:
        return
    for scale in range(len(course.climbs)):
        turns = habits.turns[scale]
        close_turn(turns, abs(course.limit))  # the series that it inherited from may have ended in a climb
        if course.side:
            turns.rooms[0] = turns.rooms[1] = 0
    _begin_again(course)
    least = min(habits.calm_room or np.inf, _GENERATION * habits.forebears_room or np.inf)
    habits.forebears_room = least if least < np.inf and not course.side else 0
    habits.calm_room, course.side, course.span = 0, side, 0.0


@inlined
def _begin_again(course: Record) -> None:
    for climb in course.climbs:
        climb.rate = 0
    for level in course.levels:
        level.end = level.sum = level.count = 0
    course.ran_out = False


@inlined
def _judge(
    course: Record, habits: Record, widths: Ints, rules: _Rules, time: int, value: float, limit: float
) -> tuple[float, float]:
    """The seconds left, and the score."""
    room, tick, announced = limit - value, time // rules.step, time <= course.announced_until
    course.span = max(course.span, abs(limit), room)
    if course.ran_out and room > _RELIEVED * course.span:
        _begin_again(course)
    course.ran_out |= announced and room < _RAN_OUT * course.span
    patience = max(_PATIENCE // rules.step, 2)
    soonest = 0.0 if room <= 0 else np.inf
    for at, width in enumerate(widths):
        level = course.levels[at]
        closed = add_value(level, width, tick, value)
        for offset, stride in enumerate(STRIDES):
            scale, steps = len(STRIDES) * at + offset, stride * width
            climb, turns = course.climbs[scale], habits.turns[scale]
            daily = at == len(widths) - 1 and not offset  # its blocks are days
            turns.open_room = min(turns.open_room, room)
            if closed:
                measure_climb(climb, level, stride, steps)
                if has_turned(turns, climb.mean, steps):
                    close_turn(turns, course.span)
                if daily:
                    for each in habits.turns:
                        fade_turns(each, width * rules.step)
            if not climb.rate:
                continue
            ahead = steps_left(
                climb, value, limit, steps, since_block(level, width, tick), steps if daily else patience
            )
            if ahead <= _WATCHED * _TRUSTED * steps:
                note_approach(turns, room, climb.rate, climb.mean)
            trusted = _TRUSTED_OVER_DAYS if daily else _TRUSTED * (_WATCHED if announced else 1)
            believed = ahead <= trusted * steps and (announced or climb.plateau + climb.crest > limit)
            if believed and ahead < soonest and not _is_excused(habits, scale, room, climb.rate):
                soonest = ahead
    seconds = soonest * rules.step
    score = (rules.warn_before * (_LINGERS if announced else 1) + rules.step) / (seconds + rules.step)
    if score > 1:
        course.announced_until, habits.calm_room = time + max(HOUR // 4, 2 * rules.step), 0
    elif not announced and room > NEAR_MISS * course.span:
        habits.calm_room = min(habits.calm_room or np.inf, room)
    return seconds if seconds < np.inf else np.nan, score


@inlined
def _is_excused(habits: Record, scale: int, room: float, rate: float) -> bool:
    excused = 0 < SPARE * habits.forebears_room < room
    for near in range(max(scale - _NEIGHBOURS, 0), min(scale + _NEIGHBOURS + 1, len(habits.turns))):
        excused |= is_habit(habits.turns[near], room, rate)
    return bool(excused)
