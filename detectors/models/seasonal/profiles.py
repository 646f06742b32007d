"""The hourly, daily and weekly profiles. Each counts only as far as it has been right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import Record, codes, inlined
from detectors.settings import DAY, HOUR, MINUTE, WEEK

_CONFIRMED = 0.8  # how far a bin moves towards an excursion that keeps returning
_FILLED, _LONGEST = 0.8, 3  # the share of a bin that such an excursion fills; the longest run that a bin counts
_CHANCE, _PROOF = 0.17, 0.85  # a profile's weight goes from 0 to 1 as the share of it that came true does between these

_SEEN = 1e-37  # tells a bin that saw no offset from one that saw nothing
HOURLY, DAILY, WEEKLY = codes(3)
_CYCLE = np.dtype(
    [
        ("fit", "f8"),  # the two sums of a regression of what happened on what the profile said
        ("power", "f8"),
        ("weight", "f4"),
        ("sum", "f4"),  # of the offsets seen in the open bin
        ("whole", "f4"),  # the same, not clipped
        ("count", "i2"),
        ("large", "i2"),  # how many were far above the usual value, less those far below
        ("bin", "i2"),
    ],
    align=True,
)
SEASONS = np.dtype([("cycles", _CYCLE, (3,)), ("bins", "f4", (60 + 288 + 336,))], align=True)
_PLAN = np.dtype(
    [(name, "i8") for name in ("period", "first", "bins")]
    + [(name, "f8") for name in ("per_second", "half_step", "slack", "gain", "keep")]
)


def plan_cycles(step: int) -> NDArray[Any]:
    """Where each profile's bins lie and how it learns. A period of under two steps has no bins."""
    plans, first = [], 0
    for period, finest, slack, gain, memory in (
        (HOUR, MINUTE, MINUTE, 0.03, DAY),
        (DAY, 5 * MINUTE, 5 * MINUTE, 0.16, 4 * DAY),
        (WEEK, 30 * MINUTE, 5 * MINUTE, 0.4, 2 * WEEK),
    ):
        width = max(finest, step)
        bins = -(-period // width) if 2 * step <= period else 0
        late = max(slack, step) / width if step <= 5 * MINUTE else 0
        plans.append((period, first, bins, 1 / width, step / width / 2, late, gain, 1 - width / memory))
        first += period // finest
    return np.array(plans, _PLAN)


@inlined
def locate(plan: Record, clock: int) -> tuple[int, float]:
    """The bin, and the share of it that has passed."""
    place = (clock % plan.period + 0.01) * plan.per_second
    return int(place), place - int(place)


@inlined
def read(seasons: Record, cycle: int, plan: Record, index: int, passed: float) -> tuple[float, float, float]:
    """A profile's offset, and how much higher and lower it is if things happen a little early or late."""
    here = seasons.bins[plan.first + index]
    before = seasons.bins[plan.first + (index if index else plan.bins) - 1] - here
    after = seasons.bins[plan.first + (index + 1 if index + 1 < plan.bins else 0)] - here
    # The lesser of the two slopes: a ramp is smooth, and an edge stays sharp.
    slope = max(min(-before, after), 0.0) + min(max(-before, after), 0.0)
    offset = here + slope * (min(passed, 1 - 2 * plan.half_step) + plan.half_step - 0.5)
    before, after = before * (passed < plan.slack), after * (passed >= 1 - plan.slack)
    weight = seasons.cycles[cycle].weight
    return weight * offset, weight * max(before, after, 0.0), -weight * min(before, after, 0.0)


@inlined
def gather(seasons: Record, cycle: int, plan: Record, departure: float, clipped: float, large: bool) -> None:
    """Add a departure from the usual value to the open bin, both whole and as far as it may be trusted."""
    state = seasons.cycles[cycle]
    if plan.bins:
        said = state.weight * seasons.bins[plan.first + state.bin]
        state.whole += departure + said
        state.sum += clipped + said
        state.count += 1
        state.large += large * (1 if departure > 0 else -1)


@inlined
def close_bin(seasons: Record, cycle: int, plan: Record, least_gain: float, needed: int, trial: bool) -> None:
    """Move the open bin towards what it gathered. With `trial`, the profile's weight depends on how near it was.

    A large departure is taken whole once the bin has had it `needed` times in a row.
    """
    state = seasons.cycles[cycle]
    if state.count:
        said = np.float64(seasons.bins[plan.first + state.bin])
        # A job that fills only a part of its bin is left to the schedule: the bin's mean would be wrong throughout.
        side = np.sign(state.large) * (abs(state.large) >= _FILLED * state.count)
        streak = _streak(said)
        streak = min(max(streak * (streak * side > 0) + side, -_LONGEST), _LONGEST)
        confirmed = _CONFIRMED * (abs(streak) >= needed)
        seen = np.float64(state.whole if confirmed else state.sum) / state.count
        offset = said + max(plan.gain, least_gain, confirmed) * (seen - said) + _SEEN
        seasons.bins[plan.first + state.bin] = with_streak(offset, streak)
        if trial:
            # A confirmed excursion speaks for the profile, and a bin that has not been tried yet against it.
            sure = 2 * confirmed * seen * seen
            state.fit = state.fit * plan.keep + said * seen + sure
            state.power = state.power * plan.keep + (said * said if said else 0.3 * seen * seen) + sure
            state.weight = min(max((state.fit / (state.power + 1e-300) - _CHANCE) / (_PROOF - _CHANCE), 0.0), 1.0)
    state.sum = state.whole = state.count = state.large = 0


@inlined
def with_streak(offset: float, streak: int) -> np.float32:
    """A bin keeps its run of large departures in the three lowest bits of its offset, to save memory."""
    return np.int32(np.float32(offset).view(np.int32) & ~7 | streak & 7).view(np.float32)


@inlined
def _streak(offset: float) -> int:
    return int((np.float32(offset).view(np.int32) + 4 & 7) - 4)


@inlined
def settle_first_day(seasons: Record, cycle: int, plan: Record, index: int) -> float:
    """Take the line and the mean out of a first day that began in bin `index`. Gives its rise, if it was all rise."""
    day = seasons.bins[plan.first : plan.first + plan.bins]
    last = total = power = 0.0
    for passed in range(len(day)):  # a bin that was not seen is like the one before
        at = (index + passed) % len(day)
        last = day[at] if day[at] and passed else last
        day[at] = with_streak(last, _streak(day[at]))
        total += last
    for passed in range(len(day)):
        at = (index + passed) % len(day)
        line = total / len(day) + last * (passed - (len(day) - 1) / 2) / len(day)
        day[at] = with_streak(day[at] - line, _streak(day[at]))
        power += np.float64(day[at]) ** 2
    seasons.cycles[cycle].power = 0.05 * power  # so that the weight rises over an hour or so, not at once
    return last if last * last > 25 * power / len(day) else 0.0
