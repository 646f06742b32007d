"""The state file: a signature, the format's version, named arrays in numpy's .npy format, and a CRC-32 of it all."""

import os
import struct
from collections.abc import Mapping
from io import BufferedReader
from typing import Any, BinaryIO

import numpy as np
from isal.isal_zlib import crc32
from numpy.lib import format as npy
from numpy.typing import NDArray

from detectors.contract import Arrays
from detectors.table import with_room

VERSION = 2  # earlier formats differ only in their arrays, which their owners migrate
_SIGNATURE = b"anomaly-exporter state\n"
_NUMBER = struct.Struct("<I")
_CHUNK_BYTES = 4 << 20


class _Checksummed:
    """Not a real file, so numpy writes it in chunks, each copied before it is summed."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.checksum = 0

    def write(self, data: bytes) -> None:
        self.checksum = crc32(data, self.checksum)
        self._file.write(data)


def write(file: BinaryIO, arrays: Mapping[str, NDArray[Any]]) -> None:
    output = _Checksummed(file)
    output.write(_SIGNATURE + _NUMBER.pack(VERSION))
    for array in (np.array(list(arrays), dtype=np.str_), *arrays.values()):
        npy.write_array(output, np.ascontiguousarray(array) if np.isfortran(array) else array, allow_pickle=False)
    file.write(_NUMBER.pack(output.checksum))


def read(file: BufferedReader) -> Arrays:
    """Raises ValueError, with the reason, unless the file is whole and no newer than this release."""
    start = len(_SIGNATURE) + _NUMBER.size
    end = os.fstat(file.fileno()).st_size - _NUMBER.size
    if end < start or file.read(len(_SIGNATURE)) != _SIGNATURE:
        raise ValueError("it is cut short, or not a state file")
    (version,) = _NUMBER.unpack(file.read(_NUMBER.size))
    if not 1 <= version <= VERSION:
        raise ValueError(f"it has format {version}, and this release reads formats up to {VERSION}")
    file.seek(0)
    checksum = 0
    for offset in range(0, end, _CHUNK_BYTES):
        checksum = crc32(file.read(min(_CHUNK_BYTES, end - offset)), checksum)
    if file.read() != _NUMBER.pack(checksum):
        raise ValueError("its checksum is wrong")
    file.seek(start)
    return {str(name): _read_array(file) for name in _read_array(file)}


def _read_array(file: BufferedReader) -> NDArray[Any]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file, max_header_size=1 << 20)
    if dtype.hasobject:
        raise ValueError("it holds Python objects")
    # Records are a table's rows, which must be able to grow without being copied.
    array = with_room(shape[0], dtype) if dtype.names and len(shape) == 1 else np.empty(shape, dtype)
    if file.readinto(array.reshape(-1).view(np.uint8).data) != array.nbytes:
        raise ValueError("an array is cut short")
    return array
