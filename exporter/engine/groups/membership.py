"""Which series are members of which group, as they come and go."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Arrays, Ints, Layout
from detectors.groups.contract import Seating
from detectors.table import Table, prefixed
from exporter.config.groups import GroupConfig
from exporter.engine.index import SeriesIndex
from exporter.series import UNSEEN, Roster, key_of, labels_of, pack_keys, unpack_keys

# Members sit in the order of their keys' digests, so the order in which they came changes no sum and no tie.
_SEAT = np.dtype([("taken", "?"), ("group", "i8"), ("signal", "i8"), ("source_row", "i8"), ("digest", "u8")])


class Member(NamedTuple):
    signal: str
    labels: dict[str, str]


def group_key(group: GroupConfig, series: bytes) -> bytes:
    labels = labels_of(series)
    return key_of({name: labels.get(name, "") for name in group.by})


class Membership:
    """Members of all the signals share one table, and groups have another."""

    def __init__(self, group: GroupConfig, member_layout: Layout, group_layout: Layout) -> None:
        self._group = group
        self.rosters = [Roster.of([])] * len(group.signals)
        self.members = Table({**prefixed("members/", member_layout), "seats": _SEAT})
        self.groups = Table(prefixed("groups/", group_layout))
        self.index = SeriesIndex()  # of the groups
        self._arrange()

    def update(self, rosters: list[Roster]) -> None:
        earlier, self.rosters = self.rosters, rosters
        if rosters == earlier:
            return
        for signal, new in enumerate([self._follow(signal, known) for signal, known in enumerate(earlier)]):
            self._seat(signal, new)
        empty = self.index.roster.keys.astype(bool)
        empty[self.seats["group"][self.seats["taken"]]] = False
        self.index.remove(np.flatnonzero(empty))
        self.groups.reset(np.flatnonzero(empty))
        self._arrange()

    @property
    def seats(self) -> np.ndarray:
        return self.members.state()["seats"]

    def gather(self, matrices: list[NDArray[Any]], blank: float = np.nan) -> NDArray[Any]:
        """The signals' matrices as one, with a row for each member."""
        gathered = np.full((self.members.size, matrices[0].shape[1]), blank, matrices[0].dtype)
        for rows, sources, matrix in zip(self._rows, self._sources, matrices, strict=True):
            gathered[rows] = matrix[sources]
        return gathered

    def export(self) -> Arrays:
        keys = {f"keys/{name}": pack_keys(roster) for name, roster in self._named_rosters().items()}
        return {**self.members.state(), **self.groups.state(), **keys, "group_keys": pack_keys(self.index.roster)}

    def restore(self, saved: Arrays) -> bool:
        if not (self.members.fits(saved) and self.groups.fits(saved)):
            return False
        self.members.adopt(saved)
        self.groups.adopt(saved)
        self.rosters = [Roster.of(unpack_keys(saved[f"keys/{name}"])) for name in self._group.signals]
        self.index = SeriesIndex(unpack_keys(saved["group_keys"]))
        self._arrange()
        return True

    def _named_rosters(self) -> Mapping[str, Roster]:
        return dict(zip(self._group.signals, self.rosters, strict=True))

    def _follow(self, signal: int, earlier: Roster) -> Ints:
        """Free the seats of those that left, and give the rows of newcomers. A signal that learns again moves rows."""
        roster, seats, sources = self.rosters[signal], self._rows[signal], self._sources[signal]
        changed = roster.changed_since(earlier)
        new = {
            key: row for key, row in zip(roster.keys[changed], changed.tolist(), strict=True) if key and key != UNSEEN
        }
        moved = np.isin(sources, changed) | (sources >= len(roster))
        rows = np.array([new.pop(key, -1) for key in earlier.keys[sources[moved]]], np.int64)
        self.seats["source_row"][seats[moved]] = rows
        self.members.reset(seats[moved][rows < 0])
        return np.fromiter(new.values(), np.int64)

    def _seat(self, signal: int, sources: Ints) -> None:
        keys = self.rosters[signal].keys[sources]
        group_keys = [group_key(self._group, key) for key in keys]
        if new := [key for key in dict.fromkeys(group_keys) if key not in self.index.rows]:
            self.index.add(new)
            self.groups.grow(len(self.index.roster))
        self.members.grow(int(self.seats["taken"].sum()) + len(keys))
        seats = self.seats
        rows = np.flatnonzero(~seats["taken"])[: len(keys)]
        seats["taken"][rows], seats["signal"][rows], seats["source_row"][rows] = True, signal, sources
        seats["group"][rows] = self.index.find(group_keys)
        seats["digest"][rows] = np.frombuffer(b"".join(blake2b(key, digest_size=8).digest() for key in keys), "<u8")

    def _arrange(self) -> None:
        seats, signals = self.seats, len(self.rosters)
        rows = np.flatnonzero(seats["taken"])
        self._rows = [rows[seats["signal"][rows] == signal] for signal in range(signals)]
        self._sources = [seats["source_row"][rows] for rows in self._rows]
        peers = seats["group"][rows] * signals + seats["signal"][rows]
        order = np.lexsort((seats["digest"][rows], peers))
        firsts = np.arange(self.groups.size)[:, None] * signals + np.arange(signals + 1)
        self.seating = Seating(rows[order], np.searchsorted(peers[order], firsts))
        self.names = Names(self._group.signals, self.rosters, seats["signal"].copy(), seats["source_row"].copy())


class Names(NamedTuple):
    """Who is in each row of the members' table. It never changes."""

    signals: tuple[str, ...]
    rosters: list[Roster]
    signal: Ints
    source_row: Ints

    def of(self, rows: Ints) -> list[Member]:
        """The members in these rows; -1 is nobody."""
        places = zip(self.signal[rows[rows >= 0]].tolist(), self.source_row[rows[rows >= 0]].tolist(), strict=True)
        return [Member(self.signals[signal], self.rosters[signal].labels(row)) for signal, row in places]
