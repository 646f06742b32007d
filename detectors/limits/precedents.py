"""Climbs that turned back by themselves, as at a log rotation, a clean-up or a garbage collection.

Two such turns are a habit. A climb that is like them in length and speed is expected to turn back too, until it has
used up much of the room that they left. Room is the distance to the limit.
"""

import numpy as np

from detectors.compiled import Record, inlined
from detectors.settings import WEEK

TURNS = np.dtype(
    [
        ("rooms", "f4", (2,)),  # the two least, or 0
        ("rate", "f4"),  # the highest
        *((name, "f4") for name in ("open_room", "open_rate", "open_mean")),  # of the climb under way, at its furthest
    ]
)
SPARE = 0.6  # of the room that precedents left; peaks vary, so a climb is excused until this much is left
NEAR_MISS = 0.03  # of the whole range; a climb that came so near has run out, or as good as
_LAST_STEPS = 1.5  # and so has one that was this many steps away at its last sample
_FASTER = 2.0
_HALF_LIFE = 12 * WEEK  # a monthly clean-up is still a habit


@inlined
def note_approach(turns: Record, room: float, rate: float, mean: float) -> None:
    if not turns.open_rate:
        turns.open_room, turns.open_mean = room, mean
    turns.open_rate, turns.open_mean = max(turns.open_rate, rate), max(turns.open_mean, mean)


@inlined
def has_turned(turns: Record, mean: float, steps: int) -> bool:
    """Whether a block has given back a block's rise."""
    return bool(turns.open_rate > 0 and mean < turns.open_mean - turns.open_rate * steps)


@inlined
def close_turn(turns: Record, span: float) -> None:
    room, rooms = turns.open_room, turns.rooms
    if turns.open_rate and room > max(NEAR_MISS * span, _LAST_STEPS * turns.open_rate):
        first, second = rooms[0] or np.inf, rooms[1] or np.inf
        rooms[0], rooms[1] = min(first, room), min(second, max(first, room)) if rooms[0] else 0
        turns.rate = max(turns.rate, turns.open_rate)
    turns.open_rate = 0


@inlined
def fade_turns(turns: Record, seconds: int) -> None:
    for at in range(2):
        turns.rooms[at] *= 1 + np.log(2) * seconds / _HALF_LIFE


@inlined
def is_habit(turns: Record, room: float, rate: float) -> bool:
    return bool(0 < SPARE * turns.rooms[1] < room and rate <= _FASTER * turns.rate)
