"""How far each member is from where its peers say that it should be.

Peers share one level. Each follows it with an offset and a gain of its own, which is near 0 if they are independent.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled
from detectors.contract import Flags, Floats, Ints
from detectors.groups.contract import GroupBlock, Status, Statuses
from detectors.groups.health import Health
from detectors.groups.options import GroupOptions

MEMBER = np.dtype(
    [
        *((name, "f8") for name in ("offset", "mean", "mean_level", "covariance", "level_variance", "variance")),
        *(
            (name, "f4")
            for name in ("error", "drift", "drift_variance", "jump_variance", "recent_jumps", "recent_error", "unrest")
        ),
        *((name, "i4") for name in ("count", "apart", "unrest_age")),
    ],
    align=True,
)
_AWAY, _LIVE, _IDLE, _FLAT, _MISSING = map(int, Status)
_FEWEST_STEPS, _MEMORY = 60, 1000
_SMOOTHING = 8  # steps
_WHITE_DRIFT = 1 / (2 * _SMOOTHING - 1)  # the variance that smoothing leaves of white noise
# In standard deviations:
_LEARNED = 4.0  # the most that one step can teach
_COUNTED = 10.0  # the most that one step can add to the drift
_APART = 4.5
_NORMAL_MEDIAN = 0.6745  # of |z|


def compare_peers(
    members: NDArray[Any], levels: Floats, block: GroupBlock, health: Health, options: GroupOptions
) -> tuple[Floats, Floats]:
    """Each member's distance from its peers, and its largest recent surprise, both in standard deviations."""
    distance, unrest = np.full_like(block.values, np.nan), np.zeros_like(block.values)
    durations = options.settings.adapt_after // options.settings.step, 2 * options.window
    _compare(members, levels, *block.seating, block.values, health.status, health.news, *durations, distance, unrest)
    return distance, unrest


@compiled
def _compare(
    members: NDArray[Any],
    levels: Floats,
    rows: Ints,
    bounds: Ints,
    values: Floats,
    status: Statuses,
    news: Flags,
    adapt_steps: int,
    unrest_steps: int,
    distance: Floats,
    unrest: Floats,
) -> None:
    scratch, errors = np.empty(len(rows)), np.empty(len(rows))
    for group in range(len(bounds)):
        for signal in range(levels.shape[1]):
            seats = rows[bounds[group, signal] : bounds[group, signal + 1]]
            for column in range(values.shape[1]):
                if not news[group, column]:
                    continue
                count = reporting = 0
                for row in seats:
                    if status[row, column] == _AWAY:
                        members[row].count = 0
                    elif not np.isnan(values[row, column]):
                        reporting += 1
                        if status[row, column] == _LIVE and members[row].count:
                            errors[count] = values[row, column] - members[row].offset
                            count += 1
                if reporting < 2:
                    continue
                reach = 0.0
                if count:
                    levels[group, signal], reach = _trimmed_mean(errors[:count], scratch[:count])
                level, count = levels[group, signal], 0
                for seat, row in enumerate(seats):
                    errors[seat] = values[row, column] - _expected(members[row], level)
                    if members[row].count >= _SMOOTHING and status[row, column] == _LIVE and not np.isnan(errors[seat]):
                        scratch[count] = abs(errors[seat]) / _deviation(members[row], level)
                        count += 1
                # When all are further off than usual, as under a load that they have never seen, none stands out.
                scatter = (
                    max(_median(scratch[:count]) / _NORMAL_MEDIAN / (1 + 2 / math.sqrt(count)), 1.0)
                    if count > 3
                    else 1.0
                )
                for seat, row in enumerate(seats):
                    member, value = members[row], values[row, column]
                    if not np.isnan(value):
                        away = _track(member, errors[seat] / _deviation(member, level) / scatter, unrest_steps)
                        if member.count >= _FEWEST_STEPS:
                            distance[row, column] = away
                        unrest[row, column] = _unrest(member, unrest_steps)
                        if member.apart > adapt_steps:
                            member.count = 0
                        elif member.apart <= _SMOOTHING and status[row, column] != _FLAT:
                            _learn(member, value, errors[seat], level, reach, scatter)


@compiled
def _median(numbers: Floats) -> float:
    return float(np.median(numbers))


@compiled
def _trimmed_mean(numbers: Floats, scratch: Floats) -> tuple[float, float]:
    """The mean, with outliers drawn in to the returned distance from the median."""
    middle = _median(numbers)
    for index, number in enumerate(numbers):
        scratch[index] = abs(number - middle)
    reach, total = 2 * _median(scratch) / _NORMAL_MEDIAN, 0.0
    for number in numbers:
        total += _clip(number - middle, reach)
    return middle + total / len(numbers), reach


@compiled
def _clip(number: float, limit: float) -> float:
    return min(max(number, -limit), limit)


@compiled
def _expected(member: Any, level: float) -> float:
    doubt = member.variance / max(member.count, 1) + 1e-300  # the gain is 1 until the data say otherwise
    return float(
        member.mean + (member.covariance + doubt) / (member.level_variance + doubt) * (level - member.mean_level)
    )


@compiled
def _deviation(member: Any, level: float) -> float:
    """Of the error, allowing for how little is known of the gain far from the levels that have been seen."""
    leverage = (
        _SMOOTHING
        * (level - member.mean_level) ** 2
        / (member.count * member.level_variance + member.variance + 1e-300)
    )
    return math.sqrt(member.variance * (1 + leverage)) + 1e-9 * abs(member.mean) + 1e-150


@compiled
def _track(member: Any, error: float, unrest_steps: int) -> float:
    """Smooth the standardised error into a drift, and return how unusual that is."""
    if member.count < _SMOOTHING:
        member.error = member.drift = member.unrest = member.apart = 0
        return 0.0
    error = _clip(error, _COUNTED)
    jump, member.error = error - member.error, error
    member.drift += (error - member.drift) / _SMOOTHING
    # A young member's variance rests on few independent drifts.
    usual = max(member.drift_variance, _WHITE_DRIFT) + _SMOOTHING / member.count
    away = abs(member.drift) / math.sqrt(usual)
    member.apart = member.apart + 1 if away > (_APART / 2 if member.apart else _APART) else 0
    surprise = max(away, abs(jump) / math.sqrt(member.jump_variance + 1 / member.count))
    member.recent_jumps += (jump**2 - member.recent_jumps) * 4 / unrest_steps
    member.recent_error += (error - member.recent_error) * 4 / unrest_steps
    member.unrest_age += 1
    if surprise > member.unrest or member.unrest_age > unrest_steps:
        member.unrest, member.unrest_age = surprise, 0
    if member.apart <= _SMOOTHING:
        weight = 1 / (member.count - _SMOOTHING + 1)
        member.drift_variance += weight * (min(member.drift**2, _LEARNED**2 * usual) - member.drift_variance)
        member.jump_variance += weight * (jump**2 - member.jump_variance)
    return float(away)


@compiled
def _unrest(member, unrest_steps):
    spread = math.log((member.recent_jumps + 1e-3) / (member.jump_variance + 1e-3)) ** 2 * unrest_steps / 6
    level = member.recent_error**2 / (max(member.drift_variance, _WHITE_DRIFT) * 4 * _SMOOTHING / unrest_steps)
    return math.sqrt(member.unrest**2 + spread + level)


@compiled
def _learn(member: Any, value: float, error: float, level: float, reach: float, scatter: float) -> None:
    if not member.count:
        member.offset, member.mean, member.mean_level = value - level, value, level
        member.covariance = member.level_variance = member.variance = error = 0.0
    elif member.count >= _FEWEST_STEPS and member.variance > 0:
        learned = _clip(error, _LEARNED * scatter * _deviation(member, level))
        value, error = value - error + learned, learned
    leverage = (
        (_deviation(member, level) ** 2 / member.variance)
        if member.variance > 0 and member.count >= _SMOOTHING
        else 1.0
    )
    member.count = min(member.count + 1, _MEMORY)
    weight = 1 / member.count
    member.offset += weight * _clip(value - level - member.offset, reach)
    own, shared = value - member.mean, level - member.mean_level
    member.mean += weight * own
    member.mean_level += weight * shared
    member.covariance = (1 - weight) * (member.covariance + weight * own * shared)
    member.level_variance = (1 - weight) * (member.level_variance + weight * shared**2)
    member.variance += weight * (error**2 / leverage - member.variance)
