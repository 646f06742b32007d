"""The last week of a series, as means over a quarter of an hour."""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.contract import Floats
from detectors.ranks import quantile
from detectors.settings import DAY, MINUTE, WEEK

_FINEST = 15 * MINUTE
_NEIGHBOURS = 2  # on each side of a bucket, to tell an edge from a slope
_WEEKEND = 5 * DAY  # on the clock
_SHARP = 3.0  # an edge is this many times the changes on its two sides


def bucket_seconds(step: int) -> int:
    return max(step, _FINEST)


def week_record(step: int) -> np.dtype[np.void]:
    buckets = WEEK // bucket_seconds(step) + 2 * _NEIGHBOURS + 2
    return np.dtype([("bucket", "i8"), ("count", "i8"), ("means", "f4", (buckets,))])


@inlined
def note_value(week: Record, bucket: int, value: float) -> bool:
    """True if the value is the first of its bucket."""
    means, fresh = week.means, bucket != week.bucket
    if fresh:
        for passed in range(max(week.bucket + 1, bucket - len(means) + 1), bucket + 1):
            means[passed % len(means)] = np.nan
        week.bucket, week.count, means[bucket % len(means)] = bucket, 0, 0
    week.count += 1
    means[bucket % len(means)] += (value - means[bucket % len(means)]) / week.count
    return bool(fresh)


@inlined
def _mean(week: Record, bucket: int) -> float:
    return float(week.means[bucket % len(week.means)]) if 0 <= week.bucket - bucket < len(week.means) else np.nan


@inlined
def value_at(week: Record, width: int, step: int, time: int) -> float:
    """Within a bucket, a slope is drawn as a line, and an edge is put where it explains the bucket's mean."""
    bucket, part = time // width, step / width
    here = _mean(week, bucket)
    if part == 1:
        return here
    before, after, passed = _mean(week, bucket - 1), _mean(week, bucket + 1), time / width - bucket
    if not (here - before) * (after - here) > 0:
        return here
    if abs(after - before) > _SHARP * (abs(before - _mean(week, bucket - 2)) + abs(_mean(week, bucket + 2) - after)):
        edge = (after - here) / (after - before)
        return before + (after - before) * min(max((passed + part - edge) / part, 0.0), 1.0)
    return here + (after - before) / 2 * (passed + part / 2 - 0.5)


@inlined
def at_this_hour(
    week: Record, width: int, step: int, now: int, time: int, clock: int, scratch: Floats
) -> tuple[float, float, float, float]:
    """At the time of day of `time`, which reads `clock`, over the last seven days.

    Gives the median of all, that of the like ones (working days, or the weekend), the latest, and the same weekday.
    """
    first, count, alike, latest, weekday = max(-((now - time) // DAY), 1), 0, 0, np.nan, np.nan
    for days in range(first, first + 7):
        value = scratch[count] = scratch[7 + alike] = value_at(week, width, step, time - days * DAY)
        if not np.isnan(value):
            count, alike = count + 1, alike + (((clock - days * DAY) % WEEK < _WEEKEND) == (clock < _WEEKEND))
        latest, weekday = value if np.isnan(latest) else latest, weekday if days % 7 else value
    median = quantile(scratch, count, 0.5) if count else np.nan
    return median, quantile(scratch[7:], alike, 0.5) if alike else median, latest, weekday


@inlined
def recent_median(week: Record, buckets: int, scratch: Floats) -> float:
    count = 0
    for age in range(buckets):
        scratch[count] = _mean(week, week.bucket - age)
        count += not np.isnan(scratch[count])
    return quantile(scratch, count, 0.5)
