"""How far each view of a series goes on normal days, and so how far is too far.

No distribution is assumed. Time is cut into stretches, and each is summed up by the fourth-power mean of a view,
which follows its tail. A quantile over the stretches ignores the few that held an incident.
"""

import numpy as np

from detectors.compiled import Record, codes, inlined
from detectors.settings import DAY, HOUR

SUDDEN, BRIEF, LASTING, NOISY, HIGH, LOW, FLAT = codes(7)
_VIEWS = 7
_STRETCHES = 16

LIMITS = np.dtype(
    [
        ("power", "f8", (_VIEWS,)),  # sum of fourth powers in the open stretch
        ("past", "f4", (FLAT, _STRETCHES)),  # newest first
        ("typical", "f4", (FLAT,)),  # the quantile of `past`
        ("peak", "f4", (_VIEWS,)),  # since the last revision
        ("records", "f4", (_VIEWS, 2)),  # the two highest peaks, slowly forgotten
        ("limit", "f4", (_VIEWS,)),
        ("filled", "i4"),
        ("stretches", "i2"),
        ("doublings", "i2"),
    ],
    align=True,
)

_STRETCH_SECONDS, _STRETCH_STEPS = 14 * HOUR, 85  # a full stretch has at least both
_FORGET = 0.008  # of a record, in each stretch
_ONE_RECORD = 11.0  # the most that the highest record counts, in knees: one incident must not hide the next
_SKEWED = 0.17  # the mean sign of the errors from which on a series is lopsided
_SKEW_ROOM = 0.55  # and gets this much more room for its long tail

# A limit is `margin` times the size that a share `rank` of the stretches exceed. It grows with the `first` and
# `second` powers of the two records, where these are over `knee` times that size. It is at most `ceiling` times the
# highest record, so a series that is spiky but bounded is still watched, and at least `floor` times the sudden limit.
_RULES = np.array(
    [
        (0.45, 5.5, 12.7, 0.16, 0.32, np.inf, 0.0),  # SUDDEN
        (0.2, 3.7, 0.9, 0.3, 0.8, 1.33, 0.21),  # BRIEF
        (0.2, 3.0, 1.2, 0.8, 0.8, 1.55, 0.1),  # LASTING
        (0.2, 2.4, 2.0, 0.3, 0.5, np.inf, 0.5),  # NOISY
        (0.2, 1.9, 1.5, 0.55, 0.8, 1.5, 0.95),  # HIGH
        (0.2, 1.9, 1.5, 0.55, 0.8, 1.5, 0.95),  # LOW
    ],
    [(name, "f8") for name in ("rank", "margin", "knee", "first", "second", "ceiling", "floor")],
)


@inlined
def note(limits: Record, view: int, size: float) -> None:
    limits.peak[view] = max(limits.peak[view], size)
    limits.power[view] += (size * size) ** 2


@inlined
def advance(limits: Record, step: int) -> bool:
    """Count a step, and say whether it ended a stretch. Stretches start short, and double as history grows."""
    limits.filled += 1
    full = max(_STRETCH_SECONDS // step, _STRETCH_STEPS)
    length = min(2 << limits.doublings, full)
    if limits.filled < length:
        return False
    merge = limits.stretches == _STRETCHES and length < full
    kept = _STRETCHES // 2 if merge else min(limits.stretches, _STRETCHES - 1)
    for view in range(FLAT):
        past = limits.past[view]
        for i in range(kept * merge):
            past[i] = (np.float64(past[2 * i]) ** 4.0 / 2 + np.float64(past[2 * i + 1]) ** 4.0 / 2) ** 0.25
        for i in range(kept):
            past[kept - i] = past[kept - i - 1]
        past[0] = (limits.power[view] / length) ** 0.25
        limits.power[view] = 0
    for view in range(_VIEWS):
        for place in range(2):
            limits.records[view, place] *= 1 - _FORGET * max(length / full, 0.25)
    limits.stretches, limits.filled = kept + 1, 0
    limits.doublings += merge
    return True


@inlined
def accept_noise(limits: Record, size: float) -> None:
    """From now on, sudden errors of this size are typical."""
    for i in range(_STRETCHES):
        limits.past[SUDDEN, i] = max(limits.past[SUDDEN, i], size)


@inlined
def revise(limits: Record, samples: int, age: int, skew: float) -> None:
    """Enter the latest peaks in the records, and set the limits anew."""
    records, limit = limits.records, limits.limit
    for view in range(_VIEWS):
        records[view, 1] = max(records[view, 1], min(records[view, 0], limits.peak[view]))
        records[view, 0] = max(records[view, 0], limits.peak[view])
        limits.peak[view] = 0
    if age < 3 * DAY:  # the daily cycle is still being learned
        records[LASTING, 0] = records[LASTING, 1] = 0
    doubt = 1 + 17 / samples
    for view in range(FLAT):
        rule, past = _RULES[view], limits.past[view]
        # What has gone on for three stretches is typical, whatever came before.
        typical = max(_quantile(limits, view, rule.rank), min(past[0], min(past[1], past[2]))) + 1e-36
        first = min(max(records[view, 0] / typical / rule.knee, 1.0), _ONE_RECORD) ** rule.first
        second = max(records[view, 1] / typical / rule.knee, 1.0) ** rule.second
        ceiling = rule.ceiling * max(records[view, 0], 2 * typical) * (1 + 100 / samples)
        size = min(rule.margin * typical * first * second * doubt, ceiling)
        size *= 1 + _SKEW_ROOM * min(abs(skew) / _SKEWED, 1.0) ** 2 * (view == SUDDEN)
        limits.typical[view], limit[view] = typical, max(size, rule.floor * limit[SUDDEN])
    if age < DAY:  # its whole range has not been seen
        limit[HIGH] = limit[LOW] = np.inf
    limit[FLAT] = 2 * records[FLAT, 1] * doubt


@inlined
def _quantile(limits: Record, view: int, share: float) -> float:
    """The size that this share of the stretches exceed."""
    past, count = limits.past[view], limits.stretches
    place = share * (count - 1)
    upper = lower = np.inf
    for i in range(count):
        higher = 0
        for j in range(count):
            higher += past[j] > past[i]
        if higher <= place:
            upper = min(upper, past[i])
        if higher <= place + 1:
            lower = min(lower, past[i])
    return float(upper + (place - int(place)) * (lower - upper))
