"""Quantiles for compiled code. numba's own take seconds to compile, and copy their input."""

from detectors.compiled import inlined
from detectors.contract import Floats


@inlined
def quantile(numbers: Floats, count: int, share: float) -> float:
    """Of the first `count` numbers, interpolated as in numpy. Reorders them."""
    place = share * (count - 1)
    rank, first, last = int(place), 0, count - 1
    while first < last:  # Hoare's selection
        pivot, left, right = numbers[rank], first, last
        while left <= right:
            while numbers[left] < pivot:
                left += 1
            while pivot < numbers[right]:
                right -= 1
            if left <= right:
                numbers[left], numbers[right] = numbers[right], numbers[left]
                left, right = left + 1, right - 1
        first, last = left if right < rank else first, right if rank < left else last
    above = numbers[count - 1]
    for index in range(rank + 1, count):
        above = min(above, numbers[index])
    return float(numbers[rank] + (place - rank) * (above - numbers[rank]))
