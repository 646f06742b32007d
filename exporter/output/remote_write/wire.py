"""The protocol buffer of a write request.

A series with one sample is a head, which holds its labels and can be kept, and a tail of fixed size.
"""

from collections.abc import Mapping
from functools import lru_cache

import cramjam
import numpy as np
from numpy.typing import NDArray

from detectors.contract import Floats

Heads = NDArray[np.object_]

STALE = np.array(0x7FF0000000000002, np.uint64).view(np.float64)
# Six bytes of milliseconds last until the year 2109.
_TAIL = np.dtype([("value", "<f8"), ("time_tag", "u1"), ("time", "u1", 6)])
_SAMPLE_START = bytes([0x12, 1 + _TAIL.itemsize, 0x09])


def head(labels: Mapping[str, str]) -> bytes:
    fields = b"".join([_label(name, value) for name, value in sorted(labels.items()) if value]) + _SAMPLE_START
    return b"\x0a" + _varint(len(fields) + _TAIL.itemsize) + fields


def request(heads: Heads, values: Floats, milliseconds: int) -> bytes:
    """The compressed body."""
    tails = np.empty(len(heads), _TAIL)
    tails["value"] = values
    tails["time_tag"] = 0x10
    tails["time"] = [milliseconds >> shift & 0x7F | (0x80 if shift < 35 else 0) for shift in range(0, 42, 7)]
    parts = [b""] * (2 * len(heads))
    parts[::2] = heads.tolist()
    parts[1::2] = tails.view(f"V{_TAIL.itemsize}").tolist()
    return bytes(cramjam.snappy.compress_raw(b"".join(parts)))


@lru_cache(maxsize=4096)
def _label(name: str, value: str) -> bytes:
    return _field(0x0A, _field(0x0A, name.encode()) + _field(0x12, value.encode()))


def _field(tag: int, content: bytes) -> bytes:
    return bytes([tag]) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
