"""Series and their samples, as sources hand them to the engine."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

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


@dataclass(frozen=True)
class Frame:
    """Consecutive steps of some series, a row for each key."""

    keys: list[bytes]  # distinct, from key_of
    times: Ints  # Unix seconds, one step apart
    values: Floats  # NaN where the sample is absent or not finite
    present: Flags  # a NaN or infinite sample is present: it is skipped, but it is not silence
    fates: Mapping[bytes, NDArray[np.int8]] = field(default_factory=dict)  # of silent series: a Fate for each step
    limits: Floats | None = None  # where the signal's limit is a query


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
