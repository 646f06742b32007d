"""A signal's series as they come and go: who has a row, and what a new row starts from."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Flags, Ints, Layout
from detectors.presence import PRESENCE
from detectors.table import Table
from exporter.config.groups import PeersBy
from exporter.config.signals import SignalConfig
from exporter.engine import silence
from exporter.engine.index import SeriesIndex
from exporter.engine.variants import Variants
from exporter.engine.workloads import donors_for, last_of_their_kind, workload_of
from exporter.series import UNSEEN, Frame


class Population:
    def __init__(self, variants: Variants, peers_by: PeersBy, learned: Layout, other: Layout) -> None:
        """Heirs inherit the `learned` arrays, and start the `other` ones afresh."""
        signal = variants.base.signal
        self._signal, self._variants, self._peers_by = signal, variants, peers_by
        self.has_heirs = any(each.inherit_by for each in signal.variants)
        self._learned = list(learned)
        self._hidden = int(signal.missing == "zero")
        self.table = Table({**learned, **other, "presence": PRESENCE})
        self.index = SeriesIndex([UNSEEN] * self._hidden)
        self.table.grow(self._hidden)

    @property
    def presence(self) -> NDArray[Any]:
        return self.table.state()["presence"]

    def restore(self, keys: Iterable[bytes | None]) -> None:
        """Name the rows of a table that has adopted saved arrays, under limits and workloads that may have changed."""
        self.index = SeriesIndex(keys)
        rows = np.flatnonzero(self.presence["held_until"])
        self._assign_workloads(rows)
        by_use = rows[np.lexsort((-self.presence["samples"][rows], -self.presence["last_seen"][rows]))]
        self._remove(by_use[self._signal.max_series :])

    def admit(self, keys: list[bytes], now: int, hold_until: int) -> Ints:
        """The row of each key, or -1 for a series that is refused."""
        rows = self.index.find(keys)
        unknown = np.flatnonzero(rows < 0)
        if not len(unknown):
            return rows
        unknown_keys = [keys[position] for position in unknown.tolist()]
        new = list(dict.fromkeys(unknown_keys))
        if (excess := len(new) - self._room) > 0:
            self._remove(silence.longest_silent(self.presence, now, self._signal.step, rows[rows >= 0], excess))
        if new := new[: self._room]:
            added = self.index.add(new)
            self.table.grow(len(self.index.roster))
            self._start(added, hold_until)
            rows[unknown] = self.index.find(unknown_keys)
        return rows

    def silent_in(self, frame: Frame) -> list[bytes]:
        """The series that may be missed at some step of the next frame."""
        rows = self.index.find(frame.keys)
        if len(rows) == len(self.index.rows) and frame.present.all() and (rows >= 0).all():
            return []
        new, known = silence.to_explain(self.presence, rows, frame, self._signal.step)
        return [*compress(frame.keys, new), *self.index.roster.keys[known]]

    def inherit(self, heirs: Ints, now: int, scored: Flags, calm: Flags) -> None:
        """Start series at their first sample from what another of their workload has learned."""
        heirs = heirs[[bool(signal.inherit_by) for signal in self._settings_of(heirs)]]
        donors = donors_for(self.presence, heirs, scored, calm)
        heirs, donors = heirs[donors >= 0], donors[donors >= 0]
        self.table.inherit(heirs, donors, self._learned)
        self.presence["grace_until"][heirs] = [now + signal.grace for signal in self._settings_of(heirs)]

    def forget(self, now: int, coming: Ints | None = None) -> None:
        """The rows in `coming` keep their names: their series may have samples in the rest of the frame."""
        rows = silence.forgotten(self.presence, now, self._signal.step, sparse=bool(self._hidden))
        if not len(rows):
            return
        if self.has_heirs and self._signal.limits:
            rows = np.setdiff1d(rows, last_of_their_kind(self.presence, now))
        if coming is not None:
            self._start(np.intersect1d(rows, coming), now)
            rows = np.setdiff1d(rows, coming)
        self._remove(rows)

    @property
    def _room(self) -> int:
        return max(self._signal.max_series + self._hidden - len(self.index.rows), 0)

    def _start(self, rows: Ints, hold_until: int) -> None:
        self.table.reset(rows)
        self.presence["held_until"][rows] = hold_until
        self._assign_workloads(rows)
        if self._hidden:
            self.table.inherit(rows, np.zeros_like(rows), self._learned)

    def _assign_workloads(self, rows: Ints) -> None:
        pairs = zip(self.index.roster.keys[rows], self._settings_of(rows), strict=True)
        self.presence["workload"][rows] = [workload_of(key, signal.inherit_by, self._peers_by) for key, signal in pairs]

    def _settings_of(self, rows: Ints) -> list[SignalConfig]:
        return [self._variants.of(key).signal for key in self.index.roster.keys[rows]]

    def _remove(self, rows: Ints) -> None:
        self.index.remove(rows)
        self.table.reset(rows)
