"""A series with the right answer for it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from detectors.contract import Block, Flags, Floats, Ints
from detectors.settings import DAY, WEEK

_FIRST_MONDAY = 4 * DAY
MADE = ("generated", "situations", "injected")  # the sources whose labels are right by construction


class Incident(NamedTuple):
    steps: slice  # one of them should be flagged
    head: int | None  # None leaves it to any of them
    worth: float = 1.0


@dataclass
class Case:
    source: str  # one of MADE, or the name of a set
    name: str  # cases of one name come from the same file or machine, and are held out together
    step: int
    times: Ints
    values: Floats  # by member and step, for a group
    quiet: Flags  # where a flag is a false alert
    incidents: list[Incident] = field(default_factory=list)
    stress: Floats | float = 1.0  # how much a false alert counts at each step

    @property
    def block(self) -> Block:
        values = np.ascontiguousarray(self.values[None])
        return Block(self.times, (self.times - _FIRST_MONDAY) % WEEK, values, values)
