"""What one step's error cannot show: a departure that builds up or lasts, a new extreme, noise, a frozen value."""

import numpy as np

from detectors.calibration.limits import BRIEF, FLAT, HIGH, LASTING, LOW, NOISY, SUDDEN, note
from detectors.calibration.pace import Pace
from detectors.compiled import Record, inlined
from detectors.contract import Kind
from detectors.settings import MINUTE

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
        ("climb", "f4"),  # in one direction
        ("still", "i4"),  # steps since it last did
    ]
)
_BRIEF, _LASTING, _ROUGH = 1 / 3.5, 1 / 12, 1 / 8  # the share by which each average moves in a step
_PULL = 0.4  # of the band
_FLAT_STEPS, _FLAT_SECONDS = 6, 15 * MINUTE  # a shorter pause is never a frozen value


@inlined
def follow(views: Record, limits: Record, pace: Pace, value: float, departure: float, error: float) -> None:
    """Take in a step. Its pull is limited, so that no single value can raise an average over its limit."""
    pull = _PULL * limits.limit[SUDDEN] if limits.stretches > 2 else np.inf
    departure = min(max(departure, views.brief - pull), views.brief + pull)
    views.brief += _BRIEF * (departure - views.brief)
    views.lasting += _LASTING * (departure - views.lasting)
    jump = min(abs(error - views.error), 2.3 * limits.limit[NOISY] if limits.stretches > 2 else np.inf)
    views.rough += _ROUGH * (jump - views.rough)
    views.rough_now += 0.5 * (jump - views.rough_now)
    change = abs(value - views.last)
    views.climb += 0.05 * (min(max(value - views.last, -pull), pull) - views.climb)
    views.churn += 0.05 * (change - views.churn)
    views.still = min(views.still + 1, pace.adapt_after // pace.step + 1) if change <= resolution(value) else 0
    views.last, views.error = value, error


@inlined
def sizes(views: Record, shape: float) -> tuple[float, float, float, float]:
    """The brief, lasting, noisy and extreme views. Each needs the latest steps to agree, so it ends with its cause."""
    brief = _agreed(views.brief - views.local, 1.2 * views.brief)
    lasting = _agreed(views.lasting, 1.5 * views.brief)
    return brief / shape, lasting / shape, np.float64(min(views.rough, views.rough_now)), views.last - views.mean


@inlined
def note_sizes(views: Record, limits: Record, shape: float, sudden: float, scheduled: bool) -> None:
    brief, lasting, noisy, extreme = sizes(views, shape)
    if not scheduled:
        # A smooth climb can be predicted almost exactly, but one more step of it is no surprise.
        note(limits, SUDDEN, max(abs(sudden) / shape, abs(views.climb)))
        note(limits, BRIEF, abs(brief))
        note(limits, LASTING, abs(lasting))
        note(limits, NOISY, noisy)
    note(limits, HIGH if extreme > 0 else LOW, abs(extreme))
    note(limits, FLAT, np.float64(views.still))


@inlined
def weigh(
    views: Record,
    limits: Record,
    pace: Pace,
    leeway: tuple[float, float],
    shape: float,
    sudden: float,
    departure: float,
) -> tuple[float, int]:
    """The score and kind, given the error's signed score. Only views on the departure's side count."""
    brief, lasting, noisy, extreme = sizes(views, shape)
    limit, tiny = limits.limit, resolution(views.last)
    brief = abs(brief) / (limit[BRIEF] * leeway[0] + tiny) if brief * departure > 0 else 0.0
    lasting = abs(lasting) / (limit[LASTING] * leeway[1] + tiny) if lasting * departure > 0 else 0.0
    noisy = noisy / (limit[NOISY] * leeway[0] + tiny) if departure else 0.0
    # An extreme counts only as far as it was not foreseen, as a job or the peak of the day is.
    furthest = limit[HIGH if extreme > 0 else LOW] + tiny
    unforeseen = extreme * departure > 0 and abs(extreme - departure) < furthest
    extreme = (
        min(abs(extreme) / furthest, 2 * abs(departure) / (limit[SUDDEN] * shape + limit[LASTING] + tiny)) * unforeseen
    )
    extreme /= leeway[0]
    flat = views.still / max(limit[FLAT], _FLAT_STEPS, _FLAT_SECONDS / pace.step)
    flat *= views.still * pace.step <= pace.adapt_after

    # Three views of one spike: together they say more than the strongest alone.
    spike = max(np.sqrt(np.sqrt(sudden**4 + extreme**4 + 0.3 * brief**4)), brief)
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
