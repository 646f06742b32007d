"""How far a series has come. It starts from the median of its first values, so that garbage among them does no harm."""

import numpy as np

from detectors.compiled import Record, inlined

FIRST_VALUES = 5
WARMUP = np.dtype(
    [
        ("first", "f8", (FIRST_VALUES,)),
        ("samples", "i8"),
        ("seen_at", "i8"),
        ("wins", "i2"),  # of _ALL: how often the detector's model has lately been nearer than the seasonal one
    ]
)
_ALL, _LATELY = 30_000, 100
_EVEN, _PROVEN = 0.6, 0.8  # shares of wins


@inlined
def collect(warmup: Record, time: int, value: float) -> bool:
    """Keep the first values, in order. True when there are enough."""
    first, place = warmup.first, warmup.samples
    while place and first[place - 1] > value:
        first[place] = first[place - 1]
        place -= 1
    first[place], warmup.samples, warmup.seen_at = value, warmup.samples + 1, time
    return bool(warmup.samples == FIRST_VALUES)


@inlined
def median_and_spread(warmup: Record) -> tuple[float, float]:
    """The spread is the narrowest range that holds three of the five."""
    first = warmup.first
    return first[2], min(first[2] - first[0], first[3] - first[1], first[4] - first[2])


@inlined
def note_nearer(warmup: Record, model_won: bool) -> None:
    warmup.wins += (_ALL * model_won - warmup.wins) // _LATELY


@inlined
def unproven(warmup: Record) -> float:
    """1 until the detector's model beats the seasonal one, and 0 once it clearly does."""
    return float(min(max((_PROVEN - warmup.wins / _ALL) / (_PROVEN - _EVEN), 0.0), 1.0))
