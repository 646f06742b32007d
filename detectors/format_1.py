"""Reads the `baseline` and the `judge` of the first release into today's components.

The model carries over as it was. The judge kept other statistics than the features do, so these are estimates, and lean
to the wide side: the series' own values replace them within days.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Arrays, Floats, State
from detectors.features.extremes import DAYS, MEMORY_DAYS, NOTHING
from detectors.features.floats import SMALLEST
from detectors.features.residuals import BURST, ERROR, EXCURSION, LANES, LEVEL, RESIDUALS, ROUGHNESS
from detectors.features.schedule import HOURS
from detectors.features.yardsticks import BLOCKS, FAST, MEAN, MEDIAN, RECENT, RECORD, TAIL, THIRD
from detectors.scoring.units import UNITS
from detectors.scoring.warmup import FIRST_VALUES
from detectors.settings import DAY, HOUR
from detectors.state import RECORDS
from detectors.table import copy_fields, with_room

_SUDDEN, _BRIEF, _LASTING, _NOISY, _HIGH, _LOW, _FLAT = range(7)  # the judge's views
_LARGEST = 1e30  # it could not tell values beyond this, or its inverse, apart
# It summed up each block by a view's fourth-power mean. For Gaussian noise, these are multiples of that.
_MAXIMUM, _TAIL, _RMS, _MEAN, _MEAN_ROUGHNESS = 2.3, 2.1, 1.0, 0.4, 0.8
_LONE_PEAK = 4.0  # and this is the maximum of a block with a single spike
_RECORD = 1.5  # of the third highest block maximum
_RMS_OF_MEAN = 1.25
_LONGEST_RUN_ODDS = 1e-3  # the longest pause that was seen had about this chance


def from_judge(saved: State, owner: str, step: int) -> Arrays:
    """Every detector has the seasonal model now, so a trained one starts from what `auto` knew."""
    baseline, judge = saved["auto/baseline"], saved["auto/judge"]
    new = {name: with_room(len(judge), record) for name, record in {**RECORDS, "units": UNITS}.items()}
    copy_fields(new["seasonal"], baseline)
    copy_fields(new["averages"], judge["views"])
    copy_fields(new["incident"], judge["incident"])
    new["incident"]["away_at"], new["incident"]["held"] = judge["incident"]["flagged_at"], judge["held"]
    new["warmup"]["samples"] = np.maximum(baseline["samples"], FIRST_VALUES)
    new["warmup"]["seen_at"] = np.maximum(judge["seen_at"], baseline["born_at"])
    new["units"]["held"], new["units"]["magnitude"] = judge["samples"].clip(max=2**30), np.frexp(baseline["level"])[1]
    new["flatline"]["run"], new["flatline"]["longest"] = judge["views"]["still"], judge["limits"]["records"][:, _FLAT]
    _seasonal(new["seasonal"], judge)
    _averages(new["averages"], baseline, judge["views"])
    _noise(new["noise"], judge, step)
    _yardsticks(new["yardsticks"], judge["limits"])
    _schedule(new["schedule"], judge)
    _extremes(new["extremes"], judge, step)
    size = np.maximum(abs(baseline["first"]), abs(baseline["level"]))
    unusable = (baseline["samples"] == 0) | (size >= _LARGEST) | ((baseline["first"] != 0) & (size < 1 / _LARGEST))
    for array in new.values():
        array[unusable] = np.zeros((), array.dtype)
    return new


def packed(sizes: NDArray[Any]) -> NDArray[np.int16]:
    return (sizes.astype(np.float32).view(np.int32) >> 16).astype(np.int16)


def _seasonal(seasonal: NDArray[Any], judge: NDArray[Any]) -> None:
    seasons = seasonal["seasons"]
    seasons["cycles"]["whole"] = seasons["cycles"]["sum"]
    seasons["bins"].view(np.int32)[...] &= ~7  # no bin has a run of large departures yet
    seasonal["spread"] = judge["noise"] + judge["limits"]["typical"][:, _LASTING]


def _averages(averages: NDArray[Any], baseline: NDArray[Any], views: NDArray[Any]) -> None:
    averages["previous"], averages["departure"] = views["last"], baseline["recent"][:, 0]
    averages["burst"], averages["drift"] = views["brief"], views["lasting"]
    averages["level"], averages["plateau"] = views["last"] - views["mean"], views["lasting"]
    averages["roughness"] = _MEAN_ROUGHNESS * views["rough"]


def _noise(noise: NDArray[Any], judge: NDArray[Any], step: int) -> None:
    noise["mean"] = np.maximum(_RMS_OF_MEAN * judge["noise"], _RMS * judge["limits"]["typical"][:, _SUDDEN])
    shape = (judge["noise_by_time"] + SMALLEST) / (judge["noise"][:, None] + SMALLEST)
    known = (judge["samples"] * step > DAY)[:, None] & (judge["noise_by_time"] > 0)
    noise["by_hour"] = (known * shape * noise["mean"][:, None]).repeat(2, axis=1)
    pause = judge["limits"]["records"][:, _FLAT, 1]
    noise["repeats"] = (pause >= 1) * _LONGEST_RUN_ODDS ** (1 / np.maximum(pause, 1))


def _by_lane(views: Floats) -> Floats:
    """From the judge's views on the last axis, which had no sides."""
    sudden, brief, lasting, noisy, high, low = (views[..., view] for view in range(_FLAT))
    both = [sudden, np.sqrt(2) * sudden, np.hypot(sudden, 1.5 * brief), brief, lasting, noisy]
    return np.asarray(np.stack([*both, high, 2 * lasting, *both, low, 2 * lasting], axis=-1) + SMALLEST)


def _block_maxima(limits: NDArray[Any]) -> Floats:
    """By row, block and view."""
    means = limits["past"].swapaxes(1, 2)[:, :BLOCKS]
    return np.asarray(np.clip(limits["records"][:, None, :_FLAT, 1], _MAXIMUM * means, _LONE_PEAK * means))


def _yardsticks(yardsticks: NDArray[Any], limits: NDArray[Any]) -> None:
    sizes, typical = yardsticks["sizes"], _by_lane(limits["typical"])
    blocks, maxima = limits["stretches"].clip(1, BLOCKS), _by_lane(_block_maxima(limits))
    yardsticks["blocks"], yardsticks["doublings"], yardsticks["maxima"] = blocks, limits["doublings"], packed(maxima)
    ranked, rows = -np.sort(-maxima, axis=1), np.arange(len(limits))
    sizes[:, MEDIAN] = ranked[rows, blocks // 2]
    sizes[:, THIRD] = np.maximum(ranked[rows, np.minimum(blocks - 1, 2)], sizes[:, MEDIAN])
    share = np.where(np.arange(LANES) % RESIDUALS == ROUGHNESS, _MEAN_ROUGHNESS, _MEAN)
    sizes[:, MEAN] = sizes[:, FAST] = share * typical
    sizes[:, TAIL] = sizes[:, RECENT] = _TAIL * typical
    records = np.maximum(_by_lane(limits["records"].swapaxes(1, 2)), sizes[:, None, THIRD])
    # The judge kept the errors of the first days, before the profiles had learned how far the series goes every day.
    learned = records <= sizes[:, None, MEDIAN, LEVEL::RESIDUALS].max(axis=-1, keepdims=True)
    learned &= np.isin(np.arange(LANES) % RESIDUALS, (ERROR, EXCURSION, BURST))
    records = np.where(learned, np.minimum(records, _RECORD * sizes[:, None, THIRD]), records)
    yardsticks["records"], sizes[:, RECORD] = packed(records), records[:, 1]


def _schedule(schedule: NDArray[Any], judge: NDArray[Any]) -> None:
    """The hours of an incident under way are left out, or it would be its own precedent."""
    seen, since = judge["schedule"]["seen"].swapaxes(2, 3).reshape(-1, 2, HOURS), judge["incident"]["since"]
    hours_ago = (judge["schedule"]["hour"][:, None] - 1 - np.arange(HOURS)) % HOURS
    lasted = np.where(since > 0, (judge["seen_at"] - since) // HOUR + 1, 0)
    under_way = (hours_ago > 0) & (hours_ago <= lasted[:, None])
    schedule["seen"] = packed(seen * ~under_way[:, None])
    schedule["eventful"] = (seen > 0).any(axis=1).mean(axis=1)


def _extremes(extremes: NDArray[Any], judge: NDArray[Any], step: int) -> None:
    """The days before are filled with its two records and its everyday maximum. No reason will cite them."""
    limits, now = judge["limits"], judge["seen_at"] // HOUR
    extremes["origin"], extremes["known_from"] = judge["views"]["mean"], now + 1
    extremes["now"] = now - 24  # so that a day turns, and they are ranked, at the next step
    ago = ((now // 24)[:, None] - np.arange(DAYS))[:, None] % DAYS
    everyday = np.median(_block_maxima(limits)[..., _HIGH:], axis=1)[..., None]
    first, second = np.split(limits["records"][:, _HIGH:_FLAT], 2, axis=2)
    reach = np.where(ago == 1, first, np.where(ago <= 3, second, np.minimum(everyday, second)))
    days = np.minimum(judge["samples"] * step // DAY, MEMORY_DAYS - 1)[:, None, None]
    extremes["reach"] = np.where((ago >= 1) & (ago <= days), reach, NOTHING)
