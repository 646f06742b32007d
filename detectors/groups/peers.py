"""How far each member is from where its peers say that it should be."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled, inlined
from detectors.contract import Flags, Floats, Ints
from detectors.features.floats import clip
from detectors.groups.contract import AWAY, FLAT, LIVE, ZERO, GroupBlock, Statuses
from detectors.groups.drift import DRIFT, is_learning, track, unrest_of
from detectors.groups.evidence import matters
from detectors.groups.following import ALIKE, FEWEST_STEPS, FIT, learn, predict
from detectors.groups.health import Health
from detectors.groups.options import GroupOptions
from detectors.ranks import quantile

MEMBER = np.dtype([("fit", FIT), ("drift", DRIFT), ("counted", "?")], align=True)
_TURNOVER = 0.1  # of the peers: the level that they share then means something else, and is learned afresh
_NORMAL_MEDIAN = 0.6745  # of |z|
_QUIETEST = 0.6  # of the usual scatter; members that idle together must not magnify the one that works


def compare_peers(
    members: NDArray[Any], levels: Floats, block: GroupBlock, health: Health, options: GroupOptions
) -> tuple[Floats, Floats]:
    """Each member's distance from its peers and its unrest, both in standard deviations."""
    distance, unrest = np.full_like(block.values, np.nan), np.zeros_like(block.values)
    durations = options.adapt_steps, options.window
    (rows, bounds), signals, status, news = block.seating, options.signals, health.status, health.news
    _compare(members, levels, rows, bounds, signals, block.values, status, news, *durations, distance, unrest)
    return distance, unrest


@compiled
def _compare(
    members: NDArray[Any],
    levels: Floats,
    rows: Ints,
    bounds: Ints,
    signals: NDArray[Any],
    values: Floats,
    status: Statuses,
    news: Flags,
    adapt_steps: int,
    window: int,
    distance: Floats,
    unrest: Floats,
) -> None:
    reporting, figures = np.empty(len(rows), np.int64), np.empty(len(rows))
    errors, deviations = np.empty(len(rows)), np.empty(len(rows))
    for group in range(len(bounds)):
        for signal in range(levels.shape[1]):
            for column in range(values.shape[1]):
                if not news[group, column]:
                    continue
                size = count = grown = changed = ZERO
                for seat in range(bounds[group, signal], bounds[group, signal + 1]):
                    row = rows[seat]
                    member = members[row]
                    member.fit.count *= status[row, column] != AWAY
                    counted = member.fit.count >= FEWEST_STEPS and status[row, column] < FLAT
                    changed, member.counted = changed + (counted != member.counted), counted
                    if not np.isnan(values[row, column]):
                        reporting[size], size = row, size + 1
                        grown += counted and status[row, column] == LIVE
                if size < 2:
                    continue
                for index in range(size):
                    row = reporting[index]
                    member = members[row]
                    if changed:
                        _loosen(member, max(1 - changed / size / _TURNOVER, 0.0))
                    figures[count] = values[row, column] - member.fit.offset
                    count += status[row, column] == LIVE and (member.counted if grown else member.fit.count > 0)
                level, reach = _trimmed_mean(figures, count, errors) if count else (levels[group, signal], 0.0)
                levels[group, signal], count = level, ZERO
                for index in range(size):
                    row = reporting[index]
                    errors[index], deviations[index] = predict(members[row].fit, values[row, column], level)
                    figures[count] = abs(errors[index]) / deviations[index]
                    count += status[row, column] == LIVE and members[row].fit.count >= ALIKE
                scatter = _scatter(figures, count)
                for index in range(size):
                    row = reporting[index]
                    fit, drift, deviation = members[row].fit, members[row].drift, scatter * deviations[index]
                    away = track(drift, errors[index] / deviation, fit.count, window)
                    if fit.count >= FEWEST_STEPS:
                        away *= matters(signals[signal], values[row, column], values[row, column] - errors[index])
                        distance[row, column], unrest[row, column] = away, unrest_of(drift, window)
                    if drift.apart > adapt_steps:
                        fit.count = 0
                    elif is_learning(drift) and status[row, column] != FLAT:
                        learn(fit, errors[index], deviation, level, reach)


@inlined
def _loosen(member: Any, kept: float) -> None:
    member.fit.count = max(int(kept * member.fit.count), min(member.fit.count, FEWEST_STEPS))
    member.drift.smoothed *= kept


@inlined
def _trimmed_mean(numbers: Floats, count: int, scratch: Floats) -> tuple[float, float]:
    """The mean, with outliers drawn in to the returned distance from the median."""
    middle, total = quantile(numbers, count, 0.5), 0.0
    for index in range(count):
        scratch[index] = abs(numbers[index] - middle)
    reach = 2 * quantile(scratch, count, 0.5) / _NORMAL_MEDIAN
    for index in range(count):
        total += clip(numbers[index] - middle, reach)
    return middle + total / count, reach


@inlined
def _scatter(errors: Floats, count: int) -> float:
    """How far off the peers are, over the usual, as far as that is beyond chance. Noise rises and falls with load."""
    if count < 4:
        return 1.0
    ratio, chance = quantile(errors, count, 0.5) / _NORMAL_MEDIAN, 1 + 2 / math.sqrt(count)
    return max(ratio / chance, min(ratio * chance, 1.0), _QUIETEST)
