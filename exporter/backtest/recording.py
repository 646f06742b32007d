"""Results arrive a block of steps at a time, and are wanted a series at a time. In between they wait on disk."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.contract import REASON, Ints
from detectors.summaries import LINES
from exporter.series import UNSEEN, Roster

# `start`, `kind` and `reason` are the open episode's. A group's value is its entropy.
STEP = np.dtype([*((line, "f8") for line in LINES), ("start", "i8"), ("kind", "i1"), ("reason", REASON)])
_NOTHING = np.array((*[np.nan] * len(LINES), 0, 0, (0, 0, 0)), STEP)
_CELLS_A_READ = 1_000_000


@dataclass(frozen=True)
class Tracks:
    """Some series from their first step to their last."""

    numbers: range
    times: Ints
    steps: NDArray[Any]  # of STEP, by series and time


class _Block(NamedTuple):
    offset: int
    time: int
    steps: int
    numbers: Ints  # rising


class Recording:
    """Numbers series in the order in which they appear."""

    def __init__(self, path: Path, step: int) -> None:
        self.keys: list[bytes] = []
        self.step = step
        self.start = self.end = 0
        self._path = path
        self._blocks: list[_Block] = []
        self._known: dict[bytes, int] = {}
        self._roster: Roster | None = None
        self._rows = self._numbers = np.empty(0, np.int64)

    def seat(self, roster: Roster) -> tuple[Ints, Ints]:
        """The roster's rows that hold a series, in the order that `add` takes them, and those series' numbers."""
        if roster is not self._roster:
            rows = np.flatnonzero(roster.keys.astype(bool) & (roster.keys != UNSEEN))
            numbers = np.array([self._number(key) for key in roster.keys[rows]], np.int64)
            self._roster, self._rows, self._numbers = roster, rows[numbers.argsort()], np.sort(numbers)
        return self._rows, self._numbers

    def add(self, times: Ints, steps: NDArray[Any]) -> None:
        with self._path.open("ab") as file:
            self._blocks.append(_Block(file.tell(), int(times[0]), len(times), self._numbers))
            file.write(steps.view(np.uint8).data)
        self.start, self.end = self._blocks[0].time, int(times[-1])

    def __iter__(self) -> Iterator[Tracks]:
        stride = max(_CELLS_A_READ // ((self.end - self.start) // self.step + 1), 1)
        for first in range(0, len(self.keys), stride):
            yield self.read(range(first, min(first + stride, len(self.keys))))

    def read(self, numbers: range) -> Tracks:
        bounds = [(block, block.numbers.searchsorted([numbers.start, numbers.stop]).tolist()) for block in self._blocks]
        spans = [(block, first, last) for block, (first, last) in bounds if first < last]
        earliest, latest = spans[0][0], spans[-1][0]
        times = np.arange(earliest.time, latest.time + latest.steps * self.step, self.step)
        # Copying whole records as bytes is several times as fast as field by field.
        record = np.dtype((np.void, STEP.itemsize))
        steps = np.full((len(numbers), len(times)), _NOTHING.view(record))
        with self._path.open("rb") as file:
            for block, first, last in spans:
                file.seek(block.offset + first * block.steps * STEP.itemsize)
                stored = np.frombuffer(file.read((last - first) * block.steps * STEP.itemsize), record)
                column = (block.time - earliest.time) // self.step
                rows = block.numbers[first:last] - numbers.start
                steps[rows, column : column + block.steps] = stored.reshape(-1, block.steps)
        return Tracks(numbers, times, steps.view(STEP))

    def _number(self, key: bytes) -> int:
        if key not in self._known:
            self._known[key] = len(self.keys)
            self.keys.append(key)
        return self._known[key]
