"""Dividing the work between several exporters that share one configuration."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2b
from typing import Self

from exporter.config.groups import GroupConfig
from exporter.config.root import Config
from exporter.config.signals import SignalConfig
from exporter.errors import InputError
from exporter.names import REPLICA_LABEL

_MAX_SHARDS = 1000


@dataclass(frozen=True)
class Shard:
    index: int = 0
    count: int = 1
    replica: int | None = None  # where several processes do the same share

    @classmethod
    def parse(cls, text: str, replicas: int = 1) -> Self:
        """`1/3`, or `exporter-1/3`, as a StatefulSet names its pods. With replicas, 3/3 is 0/3 again."""
        if replicas < 1:
            raise InputError("--replicas must be 1 or more")
        match = re.fullmatch(r"(?:.+-)?([0-9]{1,9})/([0-9]{1,9})", text)
        if not match or int(match[1]) >= replicas * int(match[2]) or int(match[2]) > _MAX_SHARDS:
            last = f"{replicas}N-1" if replicas > 1 else "N-1"
            raise InputError(
                f"--shard: {text!r} is not I/N with I from 0 to {last} and N up to {_MAX_SHARDS}, like 0/3"
            )
        replica, index = divmod(int(match[1]), int(match[2]))
        return cls(index, int(match[2]), replica if replicas > 1 else None)

    @property
    def labels(self) -> dict[str, str]:
        return {} if self.replica is None else {REPLICA_LABEL: str(self.replica)}

    def owns(self, name: str) -> bool:
        return _owner(name, self.count) == self.index

    def share_of(self, config: Config) -> Config:
        """This shard's signals and groups. A signal keeps its `shard_by` only if it is split by that label."""
        signals: dict[str, SignalConfig] = {}
        for names in _tied_by_groups(config):
            labels = {config.signals[name].shard_by for name in names}
            label = labels.pop() if len(labels) == 1 and self.count > 1 else None
            if label and all(label in group.by for group in config.groups.values() if group.signals[0] in names):
                signals |= {name: config.signals[name] for name in names}
            elif self.owns(min(names)):
                signals |= {name: config.signals[name].model_copy(update={"shard_by": None}) for name in names}
        return replace(
            config,
            signals={name: self._labelled(signals[name]) for name in config.signals if name in signals},
            groups={
                name: self._labelled(group) for name, group in config.groups.items() if group.signals[0] in signals
            },
        )

    def _labelled[Entry: (SignalConfig, GroupConfig)](self, entry: Entry) -> Entry:
        return entry.model_copy(update={"labels": {**entry.labels, **self.labels}})


@lru_cache(maxsize=1 << 16)
def _owner(name: str, count: int) -> int:
    """Rendezvous hashing: one more shard takes its share from the others, and nothing else moves."""
    return max(range(count), key=lambda index: blake2b(f"{index}/{name}".encode(), digest_size=8).digest())


def _tied_by_groups(config: Config) -> set[frozenset[str]]:
    tied: Mapping[str, frozenset[str]] = {name: frozenset([name]) for name in config.signals}
    for group in config.groups.values():
        together = frozenset[str]().union(*(tied[name] for name in group.signals))
        tied = {**tied, **dict.fromkeys(together, together)}
    return set(tied.values())
