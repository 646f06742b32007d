"""Which series has which row."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np

from detectors.contract import Ints
from exporter.series import Roster


class SeriesIndex:
    def __init__(self, keys: Iterable[bytes | None] = ()) -> None:
        self.roster = Roster.of(keys)
        self.rows: dict[bytes, int] = {key: row for row, key in enumerate(self.roster.keys) if key}
        self._free = [row for row, key in enumerate(self.roster.keys) if not key]

    def find(self, keys: list[bytes]) -> Ints:
        """The row of each key, or -1."""
        return np.fromiter(map(self.rows.get, keys, repeat(-1)), np.int64, len(keys))

    def add(self, keys: list[bytes]) -> Ints:
        size = len(self.roster)
        reused = [self._free.pop() for _ in range(min(len(keys), len(self._free)))]
        rows = np.array([*reused, *range(size, size + len(keys) - len(reused))], np.int64)
        self.rows.update(zip(keys, rows.tolist(), strict=True))
        grown = np.concatenate([self.roster.keys, np.full(len(keys) - len(reused), None)])
        grown[rows] = Roster.of(keys).keys
        self.roster = Roster(grown)
        return rows

    def remove(self, rows: Ints) -> None:
        if not len(rows):
            return
        keys = self.roster.keys.copy()
        for key in keys[rows]:
            del self.rows[key]
        keys[rows] = None
        self._free += rows.tolist()
        self.roster = Roster(keys)
