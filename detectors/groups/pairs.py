"""The correlation of every pair of members, both whole and apart from what the group shares, from one product."""

import math

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import inlined
from detectors.contract import Ints
from detectors.groups.clusters import link, products, standardise

type Singles = NDArray[np.float32]
_FEWEST_MOVES = 0.2  # of the window: sparser members would be linked by coincidence
_FEWEST_SHARING = 5  # what fewer members share cannot be told from a link between two of them


@inlined
def compare_pairs(moves: Singles, rows: Ints, count: int, threshold: float, clusters: Ints) -> tuple[Singles, Singles]:
    """Cluster the first `count` rows. Returns each one's strongest correlation, whole and of the rests."""
    rests, shared, own = _split(moves, rows, count)
    correlations, closest, bond = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for member in range(count):
        products(rests, member, correlations)
        _note_largest(correlations, member, bond)
        its_shared, its_own = shared[member], own[member]
        for other in range(member):
            correlations[other] = its_shared * shared[other] + its_own * own[other] * correlations[other]
        clusters[member] = member
        if _note_largest(correlations, member, closest) > threshold:
            link(clusters, member, correlations, threshold)
    return closest, bond


@inlined
def _split(moves: Singles, rows: Ints, count: int) -> tuple[Singles, Singles, Singles]:
    """Write each standardised window as shared * common + own * rest. The rests are returned as columns."""
    window = moves.shape[1]
    windows, common = np.empty((count, window)), np.zeros(window)
    for index in range(count):
        moved = 0
        for step in range(window):
            moved += moves[rows[index], step] != 0
        for step in range(window):
            windows[index, step] = moves[rows[index], step] if moved >= _FEWEST_MOVES * window else 0.0
        standardise(windows[index])
        for step in range(window * (count >= _FEWEST_SHARING)):
            common[step] += windows[index, step]
    standardise(common)
    rests, shared, own = np.empty((window, count), np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for index in range(count):
        correlation = 0.0
        for step in range(window):
            correlation += windows[index, step] * common[step]
        length = math.sqrt(max(1 - correlation**2, 0.0))
        scale = 1 / length if length > 1e-4 else 0.0
        for step in range(window):
            rests[step, index] = scale * (windows[index, step] - correlation * common[step])
        shared[index], own[index] = correlation, length
    return rests, shared, own


@inlined
def _note_largest(correlations: Singles, member: int, largest: Singles) -> float:
    """Set this member's entry to its strongest pair with an earlier one, and raise theirs. Returns its own."""
    # As integers, the magnitudes of floats keep their order, and the compiler can take their maximum in parallel.
    strengths, so_far, best = correlations.view(np.int32), largest.view(np.int32), np.int32(0)
    for other in range(member):
        strength = np.int32(strengths[other] & 0x7FFFFFFF)
        so_far[other], best = max(so_far[other], strength), max(best, strength)
    so_far[member] = best
    return float(largest[member])
