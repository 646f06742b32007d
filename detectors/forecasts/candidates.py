"""The simple forecasts. Each is a pattern at the target time, plus some average of the present departure from it.

    none       0
    seasonal   the profiles of `auto`, which know of holidays, of hourly jobs and of weeks before the last
    days       the median of the last seven days
    like days  the median of the working days among them, or of the weekend
    yesterday  the latest day
    last week  the same day of the week

The last one continues the steady trend of the departure from the profiles, if it has one.
"""

import math
from typing import NamedTuple

import numpy as np

from detectors.compiled import Record, inlined
from detectors.contract import Floats, Ints
from detectors.features.floats import SMALLEST, clip
from detectors.forecasts.week import at_this_hour, bucket_seconds, note_value, recent_median, week_record
from detectors.ranks import quantile
from detectors.settings import DAY, HOUR, LEARNING, MINUTE, WEEK
from detectors.trends import LEVEL, STALLED, STRIDES, add_value, block_means, bucket_widths, since_block, steady_change

CANDIDATE_NAMES = (
    *("value", "mean of 15m", "mean of 1h", "median of 3h", "median of 1d"),
    *("usual", "seasonal + departure", "seasonal + 15m", "seasonal + 1h", "seasonal + 6h"),
    *("days", "days + departure", "days + median of 45m", "days + median of 3h"),
    *("like days", "like days + 1h", "yesterday + 1h", "last week", "last week + 1h", "trend"),
)
CANDIDATES = len(CANDIDATE_NAMES)
TREND, _UNTRENDED = CANDIDATE_NAMES.index("trend"), CANDIDATE_NAMES.index("seasonal + departure")
_SPANS = (15 * MINUTE, HOUR, 15 * MINUTE, HOUR, 6 * HOUR, HOUR, HOUR, HOUR)  # of the averages, in the order above
_ABSURD = 10.0  # times the largest recent change in a step
_EPOCH_CLOCK, _FURTHEST_ZONE = 3 * DAY, 14 * HOUR  # Unix time began on a Thursday
_BUCKETS, _FEW_BUCKETS = 12, 3
_LASTS = 4.0  # blocks; a trend is continued for as long again as it has been seen
_TREND = np.dtype([(name, "f4") for name in ("change", "mean", "unevenness")])  # the mean is the last block's
_EVEN = 0.05  # of a change; a trend is never taken to be more even than this
_NEXT_SCALE = 0.6  # of a change; on one ramp, the next finer scale sees two thirds of it or more
_EVEN_RAMP, _LARGE_RAMP = 0.3, 2.0  # a ramp counts in part from here, and in full from twice this


def past_record(step: int) -> np.dtype[np.void]:
    """All figures are offsets from the first value, because float32 cannot follow a large level."""
    return np.dtype(
        [
            ("week", week_record(step)),
            ("levels", LEVEL, (len(bucket_widths(step)),)),
            ("trends", _TREND, (len(bucket_widths(step)) * len(STRIDES),)),
            ("departures", "f4", (_BUCKETS,)),  # from the days' median, by bucket, newest first
            ("averages", "f8", (len(_SPANS),)),
            ("medians", "f8", (4,)),
            *((name, "f8") for name in ("origin", "value", "jump", "departure", "from_days", "trend", "trend_steps")),
            ("evenness", "f8"),
            ("samples", "i8"),
        ]
    )


class Grid(NamedTuple):
    step: int
    bucket: int  # seconds
    widths: Ints  # of the trends' buckets

    @classmethod
    def of(cls, step: int) -> Grid:
        return cls(step, bucket_seconds(step), bucket_widths(step))


class Patterns(NamedTuple):
    """At one time."""

    usual: float
    season: float
    days: float
    like_days: float
    yesterday: float
    last_week: float


@inlined
def patterns_at(
    past: Record, grid: Grid, now: int, time: int, clock: int, usual: float, season: float, scratch: Floats
) -> Patterns:
    """Where earlier days are unknown, or no guide, the usual value stands in."""
    days, like_days, yesterday, last_week = at_this_hour(past.week, grid.bucket, grid.step, now, time, clock, scratch)
    if _is_holiday(time, clock) or np.isnan(days):
        days = like_days = yesterday = last_week = usual
    return Patterns(usual, season, days, like_days, yesterday, usual if np.isnan(last_week) else last_week)


@inlined
def _is_holiday(time: int, clock: int) -> bool:
    """Its clock reads as a Sunday, which no time zone accounts for."""
    return abs((clock - time - _EPOCH_CLOCK + WEEK // 2) % WEEK - WEEK // 2) > _FURTHEST_ZONE


@inlined
def plausible(past: Record, step: int, value: float) -> float:
    """One absurd value must not sit in the averages for days. One that lasts gets through within a few steps."""
    change = clip(value - past.value, _ABSURD * past.jump if past.jump and past.samples > LEARNING else np.inf)
    past.jump = max(past.jump * (1 - step / (WEEK + step)), abs(change))
    return float(past.value + change)


@inlined
def observe(past: Record, grid: Grid, time: int, value: float, now: Patterns, scratch: Floats) -> None:
    past.samples += 1
    past.value, past.departure, past.from_days = value, value - now.season, value - now.days
    patterns = 0.0, 0.0, now.season, now.season, now.season, now.like_days, now.yesterday, now.last_week
    for at, pattern in enumerate(patterns):
        rate = min(max(grid.step / _SPANS[at], 1 / past.samples), 1.0)
        past.averages[at] += rate * (value - pattern - past.averages[at])
    departures = past.departures
    if note_value(past.week, time // grid.bucket, value):
        for age in range(_BUCKETS - 1, 0, -1):
            departures[age] = departures[age - 1] if past.samples > 1 else past.from_days
        past.medians[0] = recent_median(past.week, _BUCKETS, scratch)
        past.medians[1] = recent_median(past.week, max(DAY // grid.bucket, _BUCKETS), scratch)
    departures[0] += (past.from_days - departures[0]) / past.week.count
    for at, count in enumerate((_FEW_BUCKETS, _BUCKETS)):
        for age in range(count):
            scratch[age] = departures[age]
        past.medians[2 + at] = quantile(scratch, count, 0.5)
    _find_trend(past, grid, time // grid.step)


@inlined
def _find_trend(past: Record, grid: Grid, tick: int) -> None:
    """The largest of those that the series is still on."""
    past.trend, past.trend_steps, past.evenness, finer = 0.0, 1.0, 0.0, 0.0
    for at, width in enumerate(grid.widths):
        level = past.levels[at]
        closed = add_value(level, width, tick, past.departure)
        for offset, stride in enumerate(STRIDES):
            trend, steps = past.trends[len(STRIDES) * at + offset], stride * width
            if closed:
                means = block_means(level, stride)
                trend.change, trend.mean = steady_change(means), means[3]
                trend.unevenness = abs(means[3] - 2 * means[2] + means[1]) + abs(means[2] - 2 * means[1] + means[0])
            if abs(trend.change) > abs(past.trend):
                behind = ((steps - 1) / 2 + since_block(level, width, tick)) / steps
                behind -= (past.departure - trend.mean) / trend.change
                if behind < STALLED:
                    # The widest blocks reach back to before a ramp began, so the next finer ones may vouch for it.
                    vouched = finer if past.trend / trend.change > _NEXT_SCALE else -np.inf
                    finer = -math.log(trend.unevenness / abs(trend.change) + abs(behind) + _EVEN)
                    past.trend, past.trend_steps, past.evenness = trend.change, steps, max(finer, vouched)


@inlined
def fill_candidates(candidates: Floats, past: Record, then: Patterns, steps: float) -> None:
    """For so many steps ahead."""
    means, medians, season, days = past.averages, past.medians, then.season, then.days
    trend = past.trend * min(steps / past.trend_steps, _LASTS)
    for at, candidate in enumerate(
        (
            *(past.value, means[0], means[1], medians[0], medians[1]),
            *(then.usual, season + past.departure, season + means[2], season + means[3], season + means[4]),
            *(days, days + past.from_days, days + medians[2], days + medians[3]),
            *(then.like_days, then.like_days + means[5], then.yesterday + means[6]),
            *(then.last_week, then.last_week + means[7], season + past.departure + trend),
        )
    ):
        candidates[at] = candidate


@inlined
def trend_context(past: Record, steps: float, scale: float) -> tuple[float, float, float]:
    """How large the trend is, how even it is, and how far it is carried."""
    return math.asinh(abs(past.trend) / scale), past.evenness, math.log1p(steps / past.trend_steps) * (past.trend != 0)


@inlined
def ramp_share(past: Record, candidates: Floats, errors: Record) -> float:
    """From 0 to 1: how surely the series is on a ramp that is even, and far larger than what it usually does."""
    size = abs(candidates[TREND] - candidates[_UNTRENDED]) / (errors[_UNTRENDED] + SMALLEST)
    return float(min(max(past.evenness / _EVEN_RAMP - 1, 0.0), 1.0) * min(max(size / _LARGE_RAMP - 1, 0.0), 1.0))
