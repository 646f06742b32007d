"""How long a member usually pauses, be it by repeating a value or by having none."""

import math
from typing import Any

import numpy as np

from detectors.compiled import inlined

PATIENCE = 8  # steps: the shortest pause that can be a fault
HABIT = np.dtype(
    [
        ("run", "i4"),  # steps in the current pause
        ("count", "i4"),
        ("share", "f4"),  # of steps that are part of a pause
        ("longest", "f4"),
        ("second_longest", "f4"),
    ]
)
_FEWEST_STEPS, _MEMORY = 20, 2000
_CHANCE = 1e-9  # that a pause of the limit's length is a run of coincidences
_STREAKS = 100  # steps added for a member that nearly always pauses: real pauses come in streaks, unlike coincidences
_SLACK = 3


@inlined
def observe(habit: Any, paused: bool, fading: float) -> None:
    if habit.run < PATIENCE:  # so that one long pause does not pass for a habit
        habit.count = min(habit.count + 1, _MEMORY)
        habit.share += (paused - habit.share) / habit.count
    if paused:
        habit.run += 1
    else:
        habit.second_longest = fading * max(habit.second_longest, min(habit.run, habit.longest))
        habit.longest = fading * max(habit.longest, habit.run)
        habit.run = 0


@inlined
def is_known(habit: Any) -> bool:
    return bool(habit.count - min(habit.run, PATIENCE) >= _FEWEST_STEPS)


@inlined
def overdue(habit: Any) -> float:
    """Steps since the current pause became too long, counting from 1; otherwise 0."""
    if habit.run < PATIENCE or not is_known(habit):
        return 0.0
    share = (habit.share * habit.count - PATIENCE + 1) / (habit.count - PATIENCE + 2)
    if share > 0.5 and habit.longest >= PATIENCE - 1:  # it does not normally vary, or report
        return 0.0
    by_chance = math.log(_CHANCE) / math.log(max(share, _CHANCE)) + _STREAKS * share
    # The longest pause may have been an incident. Twice is a habit.
    return float(max(habit.run + 1 - math.ceil(max(PATIENCE, by_chance, _SLACK * habit.second_longest)), 0))
