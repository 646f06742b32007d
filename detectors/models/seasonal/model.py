"""A level with a trend, the profiles, and as much of the latest departure as tends to last.

    usual    = level + trend * time + hourly + daily + weekly profile
    expected = usual + a weighted sum of the last departure and two averages of it

This is Holt-Winters with three seasons and an autoregressive error, made robust by clipping what it learns from.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import Record, inlined
from detectors.features.floats import clip
from detectors.models.seasonal.profiles import (
    DAILY,
    HOURLY,
    SEASONS,
    WEEKLY,
    close_bin,
    gather,
    locate,
    read,
    settle_first_day,
)
from detectors.pace import Pace
from detectors.settings import DAY, HOUR, MINUTE

SEASONAL = np.dtype(
    [
        ("level", "f8"),
        ("trend", "f8"),  # for each second
        ("first", "f8"),  # the first value
        ("level_at", "i8"),
        ("born_at", "i8"),
        ("samples", "i8"),
        ("season", "f4"),  # a moving average of the profiles' sum
        ("recent", "f4", (3,)),  # the last departure, and a quick and a slow average
        ("weights", "f4", (3,)),  # how much of each carries over, beyond the next slower one
        ("scale", "f4"),
        ("spread", "f4"),  # the mean size of a departure
        ("run", "i2"),  # steps in a row with a sudden departure
        ("settled", "i2"),  # whether the first day is over
        ("seasons", SEASONS),
    ],
    align=True,
)
_QUICK, _SLOW = 0.23, 0.066  # the shares by which the averages in `recent` move in a step
_TREND = 0.22  # just under a quarter, so that level and trend do not swing
_SWAY = 0.2  # of a sharp change in the profiles, whose size is never known exactly
_WIDE = 3.0  # mean departures; the profiles take no more from one value, and twice as much is a large departure
_CLIPPED = 0.5  # of a large error; the profiles take no more of an error
_BRIEF = 20 * MINUTE  # a longer excursion is no hourly job
_RELEARN = 0.6  # the daily profile's gain after a shift, which may have changed its amplitude
_RELEARN_FOR, _RELEARN_FADE = 2 * DAY, 3 * HOUR  # a gain that set in at once would leave a step in the profile


@inlined
def begin(state: Record, time: int, value: float) -> None:
    state.level = state.first = value
    state.level_at = state.born_at = time
    state.samples = 1
    state.weights[0], state.weights[1], state.weights[2] = 0.3, 0.8, 1.0


@inlined
def usual_at(
    state: Record, plans: NDArray[Any], pace: Pace, time: int, clock: int, shifted_at: int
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
            gain = max(gain, _relearning(time - shifted_at) * (cycle == DAILY))
            needed = 2 if cycle == WEEKLY or state.samples * pace.step < 3 * plan.period else 3
            close_bin(seasons, cycle, plan, gain, needed, cycle != DAILY or state.settled > 0)
            seasons.cycles[cycle].bin = index
        offset, higher, lower = read(seasons, cycle, plan, index, passed)
        season, up, down = season + offset, up + higher, down + lower
    sway = _SWAY * abs(season - state.season)
    return level_at(state, time) + season, up + sway, down + sway


@inlined
def _relearning(since_shift: int) -> float:
    return _RELEARN * min(since_shift, _RELEARN_FADE, _RELEARN_FOR + _RELEARN_FADE - since_shift) / _RELEARN_FADE


@inlined
def level_at(state: Record, time: int) -> float:
    return float(state.level + state.trend * (time - state.level_at))


@inlined
def carried(state: Record) -> float:
    """The part of the latest departures that is expected to last for another step."""
    recent, weights = state.recent, state.weights
    return float(weights[0] * (recent[0] - recent[1]) + weights[1] * (recent[1] - recent[2]) + weights[2] * recent[2])


@inlined
def profiles_at(state: Record, plans: NDArray[Any], clock: int) -> float:
    total = 0.0
    for cycle in range(3):
        total += _profile_at(state, plans, cycle, clock)
    return total


@inlined
def _profile_at(state: Record, plans: NDArray[Any], cycle: int, clock: int) -> float:
    if not plans[cycle].bins:
        return 0.0
    index, passed = locate(plans[cycle], clock)
    return read(state.seasons, cycle, plans[cycle], index, passed)[0]


@inlined
def to_other_clock(state: Record, plans: NDArray[Any], clock: int, other: int) -> float:
    """How much higher the profiles are at the clock `other`.

    On a day off, the weekly profile cancels the daily one. What is left at their edges is no sign of another clock.
    """
    distance = profiles_at(state, plans, other) - profiles_at(state, plans, clock)
    weekly = min(_profile_at(state, plans, WEEKLY, clock), _profile_at(state, plans, WEEKLY, other))
    return distance if -weekly < abs(distance) / 2 else 0.0


@inlined
def learn(
    state: Record,
    plans: NDArray[Any],
    pace: Pace,
    time: int,
    usual: float,
    departure: float,
    provisional: float,
    shape: float,
    reach: float,
    precedent: float,
    held: bool,
    storm: bool,
) -> None:
    """`reach` is the size of a large error at this time. A value that is `held` teaches nothing unless it keeps
    returning, and then no more than its `precedent`. `provisional` is a shift that the level has only just taken.
    In a `storm`, the profiles learn nothing.
    """
    recent, level, lead, seasons = state.recent, level_at(state, time), carried(state), state.seasons
    state.samples += 1
    state.season += 0.3 * (usual - level - state.season)
    limit = max(_WIDE * state.spread, _CLIPPED * reach)
    clipped = 0.0 if held else lead + clip(departure - lead, _CLIPPED * reach)
    unclipped = clip(clipped, 2 * limit)
    large = held or abs(departure + provisional) > max(2 * _WIDE * state.spread, reach)
    whole, sudden = clip(departure + provisional, precedent + limit), abs(departure - recent[2]) > reach
    state.run = state.run + (state.run * pace.step <= _BRIEF) if sudden else 0
    if state.run * pace.step <= _BRIEF and not storm:
        # All hours share this profile, so a noisy one counts for less.
        trusted = _CLIPPED * reach / max(shape, 1.0) ** 3
        gather(
            seasons,
            HOURLY,
            plans[HOURLY],
            clip(departure - recent[2], precedent + limit),
            0.0 if held else clip(departure - recent[1], trusted),
            sudden,
        )
    if not state.settled:  # the level is still on its way, so the daily profile is kept against the first value
        gather(
            seasons,
            DAILY,
            plans[DAILY],
            departure + level - state.first,
            (lead if held else clipped) + level - state.first,
            held,
        )
    elif not storm:
        gather(seasons, DAILY, plans[DAILY], whole, clip(clipped, limit), large)
        if time - state.born_at > 2 * DAY:
            gather(seasons, WEEKLY, plans[WEEKLY], whole, unclipped, large)
    if held:
        return
    _reweigh(state, pace, departure - lead)
    pull = clip(departure, 2 * limit) if state.settled else departure
    state.spread += max(pace.level / 2, 1 / state.samples) * (min(abs(departure), limit) - state.spread)
    state.level = level + pull * (pace.level if state.settled else max(pace.level, 1 / state.samples))
    state.trend += _TREND * pace.level**2 * pull / pace.step
    state.level_at = time
    recent[0] = departure
    recent[1] += _QUICK * (departure - recent[1])
    recent[2] += _SLOW * (departure - recent[2])


@inlined
def move_level(state: Record, time: int, distance: float) -> None:
    state.level, state.level_at = level_at(state, time) + distance, time
    state.recent[0] = state.recent[1] = state.recent[2] = 0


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
    state.settled, state.spread = 1, min(state.spread, state.scale)
    close_bin(state.seasons, DAILY, plan, 1.0, 2, False)
    rise = settle_first_day(state.seasons, DAILY, plan, locate(plan, clock)[0]) if plan.bins else 0.0
    if rise:
        state.level, state.level_at, state.trend = level_at(state, time) + recent[1], time, rise / DAY
        recent[0], recent[1], recent[2] = recent[0] - recent[1], 0, 0
