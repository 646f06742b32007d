"""What to send for a signal, a group or the exporter itself: its samples, and stale markers for what has gone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from prometheus_client import CollectorRegistry

from detectors.contract import Flags, Floats
from exporter.engine.results import Sheet
from exporter.output.labels import Labeller
from exporter.output.remote_write import wire


@dataclass(frozen=True)
class Samples:
    heads: wire.Heads
    values: Floats

    @classmethod
    def of(cls, values: Mapping[bytes, float]) -> Self:
        return cls(np.fromiter(values, object), np.fromiter(values.values(), np.float64))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        parts = parts or [cls.of({})]
        return cls(np.concatenate([part.heads for part in parts]), np.concatenate([part.values for part in parts]))

    def ending(self, earlier: Samples) -> Samples:
        """These samples, and a stale marker for each earlier series that is not among them."""
        heads = self.heads.tolist()
        # Heads are kept from step to step, so this mostly compares addresses.
        if heads == (before := earlier.heads.tolist()):
            return self
        gone = np.fromiter(set(before).difference(heads), object)
        return self.join([self, type(self)(gone, np.full(len(gone), wire.STALE))])


def health_samples(registry: CollectorRegistry, defaults: Mapping[str, str]) -> Samples:
    values = {
        wire.head({**defaults, **sample.labels, "__name__": sample.name}): sample.value
        for family in registry.collect()
        for sample in family.samples
        if sample.name != f"{family.name}_created"
    }
    return Samples.of(values)


class SheetEncoder:
    """Keeps the heads of one sheet's series, so that a step encodes only those that are new."""

    def __init__(self, defaults: Mapping[str, str]) -> None:
        self._defaults = defaults
        self._labeller = Labeller(utf8=False)
        self._columns: dict[frozenset[tuple[str, str]], tuple[wire.Heads, Flags]] = {}

    def samples(self, sheet: Sheet) -> Samples:
        changed = self._labeller.update(sheet)
        kept, self._columns = self._columns, {}
        parts = []
        for column in sheet.columns:
            own = {**column.labels, "__name__": column.gauge}
            heads, encoded = np.empty(len(sheet.roster), object), np.zeros(len(sheet.roster), bool)
            if earlier := kept.get(key := frozenset(own.items())):
                shared = min(len(heads), len(earlier[0]))
                heads[:shared], encoded[:shared] = earlier[0][:shared], earlier[1][:shared]
                heads[changed], encoded[changed] = None, False
            present = np.isfinite(column.values)
            for row in np.flatnonzero(present & ~encoded).tolist():
                heads[row] = wire.head({**self._defaults, **self._labeller.labels(row), **own})
            self._columns[key] = heads, encoded | present
            parts.append(Samples(heads[present], column.values[present]))
        return Samples.join(parts)
