"""Text that is compressed once, in pieces, and joined into one gzip stream for each scrape at no further cost."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from isal import isal_zlib

_RAW_DEFLATE = -15
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LAST_BLOCK = b"\x03\0"


@dataclass(frozen=True)
class Deflated:
    data: bytes
    crc: int
    size: int

    @classmethod
    def of(cls, text: bytes) -> Self:
        compressor = isal_zlib.compressobj(1, wbits=_RAW_DEFLATE)
        # A full flush ends on a byte boundary and leaves the stream open, so that pieces can follow one another.
        data = compressor.compress(text) + compressor.flush(isal_zlib.Z_FULL_FLUSH)
        return cls(data, isal_zlib.crc32(text), len(text))

    def text(self) -> bytes:
        return isal_zlib.decompress(self.data + _LAST_BLOCK, _RAW_DEFLATE, self.size + 1)


def gzip_stream(pieces: Iterable[Deflated]) -> list[bytes]:
    """One gzip member: curl and browsers stop after the first."""
    stream, crc, size = [_GZIP_HEADER], 0, 0
    for piece in pieces:
        stream.append(piece.data)
        crc, size = isal_zlib.crc32_combine(crc, piece.crc, piece.size), size + piece.size
    return [*stream, _LAST_BLOCK + struct.pack("<II", crc, size % 2**32)]
