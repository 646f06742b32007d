"""What one step's error cannot show: a departure that builds up or lasts, a new extreme, noise, a frozen value."""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.contract import Kind
from detectors.limits import BRIEF, FLAT, HIGH, LASTING, LOW, NOISY, SUDDEN, note
from detectors.pace import Pace
from detectors.settings import DAY, MINUTE

VIEWS = np.dtype(
    [
        ("last", "f8"),  # the previous value
        ("mean", "f8"),  # of the values, over days
        ("brief", "f4"),  # moving averages of the departure from the usual value
        ("lasting", "f4"),
        ("local", "f4"),  # what `brief` is compared with; it stands still in an incident
        ("error", "f4"),  # the previous one
        ("rough", "f4"),  # moving averages of how much the error changes
        ("rough_now", "f4"),
        ("churn", "f4"),  # and of how much the value changes
        ("still", "i4"),  # steps since it last did
    ]
)
_LGATE = 2.1
_BGATE = 1.2
_GATE = 3.72
_EARLY = 1.5
_TIRE = 0.5
_PB = 0.3
_JCLIP = 2.28
_ROUGH = 0.125
_FLAT_STEPS, _FLAT_SECONDS = 6, 15 * MINUTE  # a shorter pause is never a frozen value


@inlined
def follow(views: Record, limits: Record, pace: Pace, value: float, departure: float, error: float) -> None:
    """Take in a step whose departure and error have been cut off at the band, so that no single value counts much."""
    views.brief += pace.brief * (departure - views.brief)
    views.lasting += pace.lasting * (departure - views.lasting)
    jump = min(abs(error - views.error), _JCLIP * limits.limit[NOISY] if limits.stretches > 2 else np.inf)
    views.rough += _ROUGH * (jump - views.rough)
    views.rough_now += 0.5 * (jump - views.rough_now)
    change = abs(value - views.last)
    views.churn += 0.05 * (change - views.churn)
    views.still = min(views.still + 1, pace.adapt_after // pace.step + 1) if change <= resolution(value) else 0
    views.last, views.error = value, error


@inlined
def sizes(views: Record, shape: float) -> tuple[float, float, float, float]:
    """The brief, lasting, noisy and extreme views. Each needs the latest steps to agree, so it ends with its cause."""
    brief = _agreed(views.brief - views.local, _BGATE * views.brief)
    lasting = _agreed(views.lasting, _LGATE * views.brief)
    return brief / shape, lasting / shape, np.float64(min(views.rough, views.rough_now)), views.last - views.mean


@inlined
def note_sizes(views: Record, limits: Record, shape: float, sudden: float, scheduled: bool) -> None:
    brief, lasting, noisy, extreme = sizes(views, shape)
    if not scheduled:
        note(limits, SUDDEN, abs(sudden) / shape)
        note(limits, BRIEF, abs(brief))
        note(limits, LASTING, abs(lasting))
        note(limits, NOISY, noisy)
    note(limits, HIGH if extreme > 0 else LOW, abs(extreme))
    note(limits, FLAT, np.float64(views.still))


@inlined
def weigh(
    views: Record, limits: Record, pace: Pace, age: int, tired: float, shape: float, sudden: float, departure: float
) -> tuple[float, int]:
    """The score and kind, given the signed score of the error. Only views that share the departure's side count."""
    brief, lasting, noisy, extreme = sizes(views, shape)
    limit, tiny = limits.limit, resolution(views.last)
    brief = abs(brief) / (limit[BRIEF] + tiny) if brief * departure > 0 else 0.0
    # What is usual cannot be known before a few daily cycles have passed.
    lasting = (
        abs(lasting) / (limit[LASTING] * (1 + _EARLY * DAY / age + _TIRE * tired) + tiny)
        if lasting * departure > 0
        else 0.0
    )
    noisy = noisy / (limit[NOISY] + tiny) if departure else 0.0
    furthest = limit[HIGH if extreme > 0 else LOW] + tiny
    unforeseen = extreme * departure > 0 and abs(extreme - departure) < furthest
    extreme = min(abs(extreme) / furthest, _GATE * abs(departure) / (limit[SUDDEN] * shape + tiny)) * unforeseen
    flat = views.still / max(limit[FLAT], _FLAT_STEPS, _FLAT_SECONDS / pace.step)
    flat *= views.still * pace.step <= pace.adapt_after

    # Three views of one spike: together they say more than the strongest alone.
    spike = max(np.sqrt(np.sqrt(sudden**4 + extreme**4 + _PB * brief**4)), brief)
    score = max(spike, lasting, noisy, flat)
    rising = sudden > 0 if abs(sudden) > 1 else departure > 0
    if noisy > 1 or noisy == score:
        return score, Kind.NOISY.value
    if abs(sudden) > 1 or spike == score:
        return score, Kind.SPIKE.value if rising else Kind.DIP.value
    if flat == score:
        return score, Kind.FLAT.value
    return score, Kind.SHIFT_UP.value if rising else Kind.SHIFT_DOWN.value


@inlined
def resolution(value: float) -> float:
    """Smaller differences are rounding."""
    return 1e-13 * abs(value) + 1e-30


@inlined
def _agreed(size: float, bound: float) -> float:
    return max(min(size, bound), 0.0) + min(max(size, bound), 0.0)
