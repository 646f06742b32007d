"""Series and their samples, as sources hand them to the engine."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from detectors.contract import Flags, Floats, Ints

# With `missing: zero`, a series that has not appeared yet has been 0 all along. This row learns that for all of them.
UNSEEN = b'{"":""}'

_decode_labels = msgspec.json.Decoder(dict[str, str]).decode


def key_of(labels: Mapping[str, str]) -> bytes:
    """A series' identity: its labels as sorted JSON. An empty label is the same as none."""
    return msgspec.json.encode({name: value for name, value in sorted(labels.items()) if value})


def labels_of(key: bytes) -> dict[str, str]:
    return _decode_labels(key)


class Suspects(NamedTuple):
    """The series of a frame that a gap in scraping may have touched."""

    keys: list[bytes]
    odd: Flags  # by series and step
    doubted: Flags  # by series: it was lacking samples before the frame


class Questions(NamedTuple):
    """What the engine needs to know about a frame before it scores it."""

    silent: list[bytes]  # whose fate is unknown
    suspects: Suspects | None


class Coverage(NamedTuple):
    keys: list[bytes]
    samples: Floats  # behind each value, over those that would be without a gap; by series and step
    settled: int  # steps; in those after them, samples may yet arrive


@dataclass(frozen=True)
class Frame:
    """Consecutive steps of some series, a row for each key."""

    keys: list[bytes]  # distinct, from key_of
    times: Ints  # Unix seconds, one step apart
    values: Floats  # NaN where the sample is absent or not finite
    present: Flags  # a NaN or infinite sample is present: it is skipped, but it is not silence
    fates: Mapping[bytes, NDArray[np.int8]] = field(default_factory=dict)  # of silent series: a Fate for each step
    limits: Mapping[str, Floats] = field(default_factory=dict)  # by each limit that is a query
    conditions: Mapping[str, Frame] = field(default_factory=dict)  # the answer to each `when` of `exclude`
    coverage: Coverage | None = None  # of the suspects
    overflow: int = 0  # series beyond the limit, which were not kept

    def first(self, steps: int) -> Frame:
        """Some of its series may have no sample in these steps."""
        return replace(
            self,
            times=self.times[:steps],
            values=self.values[:, :steps],
            present=self.present[:, :steps],
            fates={key: fates[:steps] for key, fates in self.fates.items()},
            limits={query: limits[:, :steps] for query, limits in self.limits.items()},
            conditions={query: answer.first(steps) for query, answer in self.conditions.items()},
            coverage=self.coverage and self.coverage._replace(samples=self.coverage.samples[..., :steps]),
        )

    def held(self, steps: int, step: int) -> Frame:
        """At a finer step, with each sample standing for so many of them."""
        return replace(
            self,
            times=self.times[0] + step * np.arange(steps * len(self.times)),
            values=self.values.repeat(steps, axis=1),
            present=self.present.repeat(steps, axis=1),
            limits={query: limits.repeat(steps, axis=1) for query, limits in self.limits.items()},
            conditions={query: answer.held(steps, step) for query, answer in self.conditions.items()},
        )


@dataclass(frozen=True, eq=False)
class Roster:
    """Which series is in which row. It never changes: the same object means the same series."""

    keys: NDArray[np.object_]  # None for a free row

    @classmethod
    def of(cls, keys: Iterable[bytes | None]) -> Self:
        return cls(np.fromiter(keys, dtype=object))

    def __len__(self) -> int:
        return len(self.keys)

    def labels(self, row: int) -> dict[str, str]:
        return labels_of(self.keys[row])

    def changed_since(self, earlier: Roster) -> Ints:
        """The rows that are new, freed or given to another series."""
        if self is earlier:
            return np.empty(0, np.int64)
        shared = min(len(self), len(earlier))
        return np.append(np.flatnonzero(self.keys[:shared] != earlier.keys[:shared]), np.arange(shared, len(self)))


def pack_keys(roster: Roster) -> NDArray[np.uint8]:
    """A roster as an array that can be saved. JSON holds no raw newline."""
    return np.frombuffer(b"\n".join([*(key or b"" for key in roster.keys), b""]), np.uint8)


def unpack_keys(packed: NDArray[np.uint8]) -> list[bytes | None]:
    return [key or None for key in packed.tobytes().split(b"\n")[:-1]]
