"""How far each view of a series goes on normal days, and so how far is too far.

No distribution is assumed. Time is cut into stretches, and each is summed up by the fourth-power mean of a view,
which follows its tail. A quantile over the stretches ignores the few that held an incident.
"""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.settings import HOUR

SUDDEN, BRIEF, LASTING, NOISY, HIGH, LOW, FLAT = np.arange(
    7
)  # not Python's int, for each of which numba compiles a callee anew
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

_RANK = 0.414
_RANK_S = 0.2
_M0 = 5.6
_M1 = 3.77
_M2 = 3.2
_M3 = 1.88
_M4 = 2.38
_FL1 = 0.242
_FL2 = 0.1
_FL3 = 1.0
_FL4 = 0.6
_GA = 0.324
_GB = 0.251
_GA_S = 0.34
_GB_S = 0.343
_GA_X = 0.713
_KNEE = 19.3
_KNEE_S = 2.44
_KNEE_X = 1.46
_TOPCAP = 5.39
_FORGET = 0.00948
_YOUTH = 17.1
_OTHER_X = 0.554
_BLOCK_H = 14.0
_BLOCK_N = 80.0
_HEAVYCAP = 2.0
_ETA = 0.05
_ETA_S = 0.0
_TILT = 0.302
_KNEE_L = 1.7
_C1 = 1.3
_C2 = 1.5
_C3 = 1.35

_GA_L = 0.7
_RANK_L = 0.25


@inlined
def note(limits: Record, view: int, size: float) -> None:
    limits.peak[view] = max(limits.peak[view], size)
    limits.power[view] += (size * size) ** 2


@inlined
def advance(limits: Record, step: int) -> bool:
    """Count a step, and say whether it ended a stretch. Stretches start short, and double as history grows."""
    limits.filled += 1
    full = max(int(_BLOCK_H * HOUR) // step, int(_BLOCK_N))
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
def revise(limits: Record, samples: int, noise: float, tilt: float, fresh: bool) -> None:
    """Set the limits anew. `noise` is the mean size of a sudden error."""
    # The fourth-power mean of normal noise is 1.65 times its mean size. A heavier tail needs more room.
    tail = min(max(_quantile(limits, SUDDEN, 0.5) / (1.65 * noise + 1e-36), 1.0), _HEAVYCAP)
    limit = limits.limit
    for view in range(_VIEWS):
        records, peak = limits.records[view], limits.peak[view]
        records[1] = max(records[1], min(records[0], peak))
        records[0] = max(records[0], peak)
        limits.peak[view] = 0
        if fresh and view == LASTING:
            records[0] = records[1] = 0
        if view == FLAT:
            limit[view] = 2 * records[1] * (1 + _YOUTH / samples)
            continue
        past = limits.past[view]
        typical = (
            max(
                _quantile(limits, view, (_RANK if view == 0 else _RANK_L if view == 2 else _RANK_S)),
                min(past[0], past[1], past[2]),
            )
            + 1e-36
        )
        limits.typical[view] = typical
        knee = (_KNEE, _KNEE_S, _KNEE_L, _KNEE_S, _KNEE_X, _KNEE_X)[view]
        first = min(max(records[0] / typical / knee, 1.0), _TOPCAP) ** (_GA, _GA_S, _GA_L, _GA_S, _GA_X, _GA_X)[view]
        second = max(records[1] / typical / knee, 1.0) ** (_GB if view == 0 else _GB_S)
        limit[view] = (
            (_M0, _M1, _M2, _M4, _M3, _M3)[view]
            * typical
            * first
            * second
            * (1 + _YOUTH / samples)
            * tail ** (_ETA if view == 0 else _ETA_S)
        )
        if view == SUDDEN:
            limit[view] = limit[view] * (1 + _TILT * min(abs(tilt) / 0.2, 1.0) ** 2)
        limit[view] = max(limit[view], (0.0, _FL1, _FL2, _FL4, _FL3, _FL3)[view] * limit[SUDDEN])
        if view > 0 and view != NOISY:
            limit[view] = min(
                limit[view], (0.0, _C1, _C2, 0.0, _C3, _C3)[view] * max(records[0], typical * 2) * (1 + 60 / samples)
            )
    limit[HIGH], limit[LOW] = max(limit[HIGH], _OTHER_X * limit[LOW]), max(limit[LOW], _OTHER_X * limit[HIGH])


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
    return upper + (place - int(place)) * (lower - upper)
