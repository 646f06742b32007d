"""Arithmetic that the features share."""

import numpy as np

from detectors.compiled import inlined

SMALLEST = np.float32(1e-36)  # added to sizes, so that a ratio of two is defined and no average becomes subnormal
_BITS_OF_ONE, _PER_OCTAVE = np.int32(127 << 23), np.float32(2.0**-23)


@inlined
def resolution(value: float) -> float:
    """Smaller differences are rounding."""
    return float(1e-13 * abs(value) + SMALLEST)


@inlined
def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inlined
def beyond(size: float, up: float, down: float) -> float:
    """The part of a signed size that lies outside the range from -down to up."""
    return max(size - up, 0.0) + min(size + down, 0.0)


@inlined
def pack(size: float | np.float32) -> np.int16:
    """A size as a bfloat16: half the bytes of a float32, with the same range and three digits."""
    return np.int16((np.float32(size).view(np.int32) + 0x8000) >> 16)


@inlined
def unpack(code: int | np.int16) -> np.float32:
    return np.int32(code << 16).view(np.float32)


@inlined
def top_three(top: tuple[float, float, float], size: float) -> tuple[float, float, float]:
    """The three highest sizes, given the three highest so far and one more."""
    first, second, third = top
    return max(first, size), max(second, min(first, size)), max(third, min(second, size))


@inlined
def ranked(top: tuple[float, float, float], rank: int) -> float:
    """Counted from 0, and at most the third."""
    first, second, third = top
    return third if rank >= 2 else second if rank == 1 else first


@inlined
def fading(amount: float, half: float) -> float:
    """1 at first, a half at `half`, and 0 in the end."""
    return half / (half + amount)


@inlined
def log2(ratio: float | np.float32) -> np.float32:
    """Exact at powers of two and straight in between, as read from a float's bits. It vectorises, as a call cannot."""
    return np.float32(np.int32(np.float32(ratio).view(np.int32) - _BITS_OF_ONE)) * _PER_OCTAVE
