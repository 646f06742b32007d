"""The pieces of structural entropy: correlations between members, clusters of linked ones, and their entropy."""

import math
from typing import Any

from numpy.typing import NDArray

from detectors.compiled import inlined
from detectors.contract import Floats, Ints


@inlined
def standardise(window: Floats) -> bool:
    """Centre and scale in place, so that products of windows are correlations. False if it is constant."""
    origin, total, squares = window[0], 0.0, 0.0
    for step in range(len(window)):
        window[step] -= origin
        total += window[step]
    for step in range(len(window)):
        window[step] -= total / len(window)
        squares += window[step] ** 2
    scale = 1 / math.sqrt(squares) if squares > 0 else 0.0
    for step in range(len(window)):
        window[step] *= scale
    return squares > 0


@inlined
def products(windows: NDArray[Any], member: int, out: NDArray[Any]) -> None:
    """The product of one member's column with each earlier column. No matrix of pairs is ever held."""
    for other in range(member):
        out[other] = 0
    paired = len(windows) - len(windows) % 4
    for step in range(0, paired, 4):  # four steps for each pass over `out` make this twice as fast
        a, b, c, d = (
            windows[step, member],
            windows[step + 1, member],
            windows[step + 2, member],
            windows[step + 3, member],
        )
        for other in range(member):
            first_two = a * windows[step, other] + b * windows[step + 1, other]
            out[other] += first_two + (c * windows[step + 2, other] + d * windows[step + 3, other])
    for step in range(paired, len(windows)):
        own = windows[step, member]
        for other in range(member):
            out[other] += own * windows[step, other]


@inlined
def link(clusters: Ints, member: int, correlations: NDArray[Any], threshold: float) -> None:
    """Merge a member's cluster with those of the earlier members that it correlates with, or whose figure is NaN."""
    ours = clusters[member] = member
    for other in range(member):
        if clusters[other] != ours and not abs(correlations[other]) <= threshold:
            theirs = clusters[other]
            for index in range(member + 1):
                clusters[index] = theirs if clusters[index] == ours else clusters[index]
            ours = theirs


@inlined
def entropy_of(clusters: Ints, sizes: Ints) -> float:
    """In bits. Leaves each cluster's size in `sizes`."""
    for cluster in range(len(clusters)):
        sizes[cluster] = 0
    for cluster in clusters:
        sizes[cluster] += 1
    entropy = 0.0
    for size in sizes[: len(clusters)]:
        if size:
            entropy += size / len(clusters) * math.log2(len(clusters) / size)
    return entropy
