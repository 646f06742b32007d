"""Structural entropy exactly as published: of raw values, with an undefined correlation counted as 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled, inlined
from detectors.contract import Flags, Floats, Ints
from detectors.groups.clusters import entropy_of, link, products, standardise
from detectors.groups.contract import GroupBlock
from detectors.groups.options import GroupOptions
from detectors.presence import Standing

MEMBER = np.dtype([("seen", "?")])


def article_entropy(
    members: NDArray[Any], past: Floats, steps: Ints, block: GroupBlock, judged: Flags, options: GroupOptions
) -> Floats:
    entropy = np.full(judged.shape, np.nan)
    known = block.standing != Standing.UNKNOWN
    _run(members, past, steps, *block.seating, block.values, known, judged, options.min_correlation, entropy)
    return entropy


@compiled
def _run(
    members: NDArray[Any],
    past: Floats,
    steps: Ints,
    rows: Ints,
    bounds: Ints,
    values: Floats,
    known: Flags,
    judged: Flags,
    threshold: float,
    entropy: Floats,
) -> None:
    window = past.shape[1]
    for group in range(len(bounds)):
        seats = rows[bounds[group, 0] : bounds[group, -1]]
        windows = np.empty((len(seats), window))
        for column in range(values.shape[1]):
            if not judged[group, column]:
                continue
            count = 0
            for row in seats:
                member = members[row]
                if not (member.seen or np.isnan(values[row, column])):
                    member.seen, past[row] = True, np.nan
                past[row, steps[group] % window] = values[row, column]
                if member.seen and (known[row, column] or not np.isnan(values[row, column])):
                    for step in range(window):
                        windows[count, step] = past[row, step]
                    count += 1
            steps[group] += 1
            if steps[group] >= window:
                entropy[group, column] = _entropy(windows[:count], threshold)


@inlined
def _entropy(windows: Floats, threshold: float) -> float:
    count, window = windows.shape
    columns, scratch, gappy = np.zeros((window, count)), np.empty((2, window)), np.zeros(count, np.bool_)
    for member in range(count):
        if np.isnan(_overlap_correlation(windows[member], windows[member], scratch)):
            return 0.0  # it joins everything
        for step in range(window):
            columns[step, member] = scratch[0, step]
            gappy[member] |= np.isnan(windows[member, step])
    clusters, correlations = np.empty(count, np.int64), np.empty(count)
    for member in range(count):
        products(columns, member, correlations)
        for other in range(member):
            if gappy[member] or gappy[other]:
                correlations[other] = _overlap_correlation(windows[member], windows[other], scratch)
        link(clusters, member, correlations, threshold)
    return entropy_of(clusters, np.empty(count, np.int64))


@inlined
def _overlap_correlation(one: Floats, other: Floats, scratch: Floats) -> float:
    """Over the steps that both have, as in pandas. Leaves those steps, standardised, in `scratch`."""
    count, correlation = 0, 0.0
    for step in range(len(one)):
        scratch[0, count], scratch[1, count] = one[step], other[step]
        count += not np.isnan(one[step] + other[step])
    if not (count and standardise(scratch[0, :count]) and standardise(scratch[1, :count])):
        return np.nan
    for step in range(count):
        correlation += scratch[0, step] * scratch[1, step]
    return correlation
