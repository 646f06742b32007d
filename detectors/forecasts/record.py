"""How the forecasts for one horizon have fared. A sample of them waits here for its outcomes."""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.contract import Floats
from detectors.forecasts.candidates import CANDIDATES
from detectors.settings import DAY, HOUR

_SLOTS = 12
_PENDING = np.dtype([("due", "i8"), ("lower", "f4"), ("upper", "f4"), ("candidates", "f4", (CANDIDATES,))])
RECORD = np.dtype(
    [
        ("pending", _PENDING, (_SLOTS,)),
        *((name, "f4", (CANDIDATES,)) for name in ("slow", "fast")),  # each candidate's mean error
        ("widening", "f4", (2,)),  # of the interval below and above, as a logarithm
        *((name, "i8") for name in ("stored", "settled", "outcomes", "next_at", "made_at")),
        ("latest", "f8", (3,)),  # the forecast and its bounds, as made at `made_at`
    ]
)
BEYOND = 0.05  # of the outcomes, on each side of the interval
_SLOW, _FAST = 5 * DAY, 6 * HOUR
_SLOWEST_RATE, _FASTEST_RATE = 0.1, 0.5  # the highest of each, for long horizons
_LOUDEST = 30.0  # mean errors; one absurd value must not widen the interval for weeks
_WIDENING, _MOST_WIDENING = 0.06, 2.0  # for each outcome beyond the interval, and in all
_SPARSE, _QUICKEST = HOUR // 4, 0.25  # outcomes that come less often count for more, up to this


@inlined
def spacing(horizon: int, step: int) -> int:
    return -(-horizon // (step * (_SLOTS - 1))) * step


@inlined
def store(record: Record, time: int, horizon: int, step: int, candidates: Floats, lower: float, upper: float) -> None:
    if time < record.next_at or record.stored - record.settled == _SLOTS:
        return
    pending, gap = record.pending[record.stored % _SLOTS], spacing(horizon, step)
    pending.due, pending.lower, pending.upper = time + horizon, lower, upper
    for at in range(CANDIDATES):
        pending.candidates[at] = candidates[at]
    # At even gaps, the sample might always meet an hourly job, or always miss it.
    record.stored, record.next_at = record.stored + 1, time + gap + step * (gap > step and record.stored % 7 == 0)


@inlined
def settle(record: Record, time: int, horizon: int, step: int, value: float) -> None:
    """A miss widens its side of the interval, and a hit narrows it a little: adaptive conformal inference."""
    while record.settled < record.stored and record.pending[record.settled % _SLOTS].due <= time:
        pending, gap = record.pending[record.settled % _SLOTS], spacing(horizon, step)
        record.settled += 1
        if time - pending.due >= step:
            continue
        record.outcomes += 1
        slow = max(min(gap / _SLOW, _SLOWEST_RATE), 1 / record.outcomes)
        fast, outcome = max(min(gap / _FAST, _FASTEST_RATE), slow), np.float32(value)
        for at in range(CANDIDATES):
            error = min(
                abs(outcome - pending.candidates[at]), _LOUDEST * max(record.slow[at], record.fast[at]) or np.inf
            )
            record.slow[at] += slow * (error - record.slow[at])
            record.fast[at] += fast * (error - record.fast[at])
        for side, missed in enumerate((outcome < pending.lower, outcome > pending.upper)):
            widening = record.widening[side] + min(_WIDENING * np.sqrt(1 + gap / _SPARSE), _QUICKEST) * (
                missed - BEYOND
            )
            record.widening[side] = min(max(widening, -_MOST_WIDENING), _MOST_WIDENING)
