"""What `auto` expects: a level with a trend, the profiles, and as much of the latest departure as tends to last."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.auto.seasons import HOURLY, SEASONS, close_bin, gather, locate, read, settle_first_day
from detectors.calibration.judge import DAILY, EXCUSED, HELD, ORDINARY, WEEKLY, Verdict
from detectors.calibration.pace import Pace
from detectors.compiled import Record, inlined
from detectors.settings import DAY

BASELINE = np.dtype(
    [
        ("level", "f8"),
        ("trend", "f8"),  # for each second
        ("first", "f8"),  # the first value
        ("level_at", "i8"),
        ("born_at", "i8"),
        ("samples", "i8"),
        ("settled", "i4"),  # whether the first day is over
        ("season", "f4"),  # a moving average of the profiles' sum
        ("recent", "f4", (3,)),  # the last departure, and a quick and a slow average
        ("weights", "f4", (3,)),  # how much of each carries over, beyond the next slower one
        ("scale", "f4"),
        ("seasons", SEASONS),
    ],
    align=True,
)
_QUICK, _SLOW = 0.23, 0.066  # the shares by which the averages in `recent` move in a step
_TREND = 0.22  # just under a quarter, so that level and trend do not swing
_SWAY = 0.2  # of a sharp change in the profiles, whose size is never known exactly
_RELEARN = 0.6  # the daily profile's gain after a shift, which may have changed its amplitude
_TAME = 0.35  # the share of the band at which errors are cut off for the profiles


@inlined
def begin(state: Record, time: int, value: float) -> None:
    state.level = state.first = value
    state.level_at = state.born_at = time
    state.samples = 1
    state.weights[0], state.weights[1], state.weights[2] = 0.3, 0.8, 1.0


@inlined
def usual_at(
    state: Record, plans: NDArray[Any], pace: Pace, time: int, clock: int, shifted: bool
) -> tuple[float, float, float]:
    """Move on to a step. Gives its usual value, and how far above and below that it is unsure."""
    seasons = state.seasons
    if not state.settled and time - state.born_at >= DAY:
        _settle(state, plans, time, clock)
    season = up = down = 0.0
    for cycle in range(3):
        plan = plans[cycle]
        if not plan.bins:
            continue
        index, passed = locate(plan, clock)
        if index != seasons.cycles[cycle].bin:
            # A young profile is a plain mean.
            gain = 1 / ((1.5 if cycle == WEEKLY else 1.0) + state.samples * pace.step // plan.period)
            gain = max(gain, _RELEARN * (shifted and cycle == DAILY))
            close_bin(seasons, cycle, plan, gain, cycle != DAILY or state.settled > 0)
            seasons.cycles[cycle].bin = index
        offset, higher, lower = read(seasons, cycle, plan, index, passed)
        season, up, down = season + offset, up + higher, down + lower
    sway = _SWAY * abs(season - state.season)
    return level_at(state, time) + season, up + sway, down + sway


@inlined
def level_at(state: Record, time: int) -> float:
    return float(state.level + state.trend * (time - state.level_at))


@inlined
def carried(state: Record) -> float:
    """The part of the latest departures that is expected to last for another step."""
    recent, weights = state.recent, state.weights
    return float(weights[0] * (recent[0] - recent[1]) + weights[1] * (recent[1] - recent[2]) + weights[2] * recent[2])


@inlined
def learn(
    state: Record, plans: NDArray[Any], pace: Pace, time: int, usual: float, departure: float, verdict: Verdict
) -> None:
    recent, level, lead = state.recent, level_at(state, time), carried(state)
    state.samples += 1
    state.season += 0.3 * (usual - level - state.season)
    if verdict.moved:
        state.level, state.level_at = level + verdict.moved, time
        recent[0] = recent[1] = recent[2] = 0
    if verdict.role == HELD:
        return
    if verdict.role == ORDINARY:
        error = departure - lead
        _reweigh(state, pace, error)
        if not np.isnan(verdict.score):
            error = min(max(error, -_TAME * verdict.below), _TAME * verdict.above)
        if not verdict.score > 1:
            seasons = state.seasons
            gather(seasons, HOURLY, plans[HOURLY], lead + error - recent[2], False)
            # On its first day the level is still on its way, so the daily profile is kept against the first value.
            gather(seasons, DAILY, plans[DAILY], lead + error + (0 if state.settled else level - state.first), False)
            if time - state.born_at > 2 * DAY:
                gather(seasons, WEEKLY, plans[WEEKLY], lead + error, False)
        state.level = level + departure * (pace.level if state.settled else max(pace.level, 1 / state.samples))
        state.trend += _TREND * pace.level**2 * departure / pace.step
        state.level_at = time
    elif verdict.role != EXCUSED:
        gather(state.seasons, verdict.role, plans[verdict.role], departure, True)
    recent[0] = departure
    recent[1] += _QUICK * (departure - recent[1])
    recent[2] += _SLOW * (departure - recent[2])


@inlined
def _reweigh(state: Record, pace: Pace, error: float) -> None:
    """A step of gradient descent on the error's size, which a spike cannot drag as it would least squares."""
    recent, weights = state.recent, state.weights
    last, quick, slow = recent[0] - recent[1], recent[1] - recent[2], recent[2]
    state.scale += max(0.02, 1 / state.samples) * (abs(last) + abs(quick) + abs(error) - state.scale)
    if state.scale > 0:
        rate = max(pace.weights, 2 / (state.samples / 5 + 20)) * np.sign(error)
        weights[0] = min(max(weights[0] + rate * min(max(2 * last / state.scale, -2.0), 2.0), 0.0), 1.0)
        weights[1] = min(max(weights[1] + rate * min(max(2 * quick / state.scale, -2.0), 2.0), 0.0), 1.2)
        weights[2] = min(max(weights[2] + rate * slow / (abs(slow) + state.scale), 0.0), 1.0)


@inlined
def _settle(state: Record, plans: NDArray[Any], time: int, clock: int) -> None:
    plan, recent = plans[DAILY], state.recent
    state.settled = 1
    close_bin(state.seasons, DAILY, plan, 1.0, False)
    rise = settle_first_day(state.seasons, DAILY, plan, locate(plan, clock)[0]) if plan.bins else 0.0
    if rise:
        state.level, state.level_at, state.trend = level_at(state, time) + recent[1], time, rise / DAY
        recent[0], recent[1], recent[2] = recent[0] - recent[1], 0, 0
