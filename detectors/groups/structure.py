"""Structural entropy of the members' changes from step to step, and how each member's links have changed.

Changes are used because any two series that share a trend have correlated values.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled, inlined
from detectors.contract import Flags, Floats, Ints
from detectors.groups.clusters import entropy_of, link, products, standardise
from detectors.groups.contract import FLAT, IDLE, LIVE, GroupBlock, Statuses
from detectors.groups.options import GroupOptions

GROUP = np.dtype([("steps", "i8"), ("entropy", "f8")])
_MEMBERS_A_STRIDE = 200
_LARGEST_MOVE = 4.0  # times the usual one, so that one shared spike does not link everything for a whole window
_MOVE_MEMORY = 4  # windows
_LINK_MEMORY = 8  # windows
_CLOSEST = 0.99  # closer than this, correlations differ by rounding
_FEWEST_MOVES = 0.2  # of the window: sparser members would be linked by coincidence


def member_record(window: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("value", "f8"),
            ("usual_move", "f8"),
            *((name, "i4") for name in ("steps", "moves", "looks")),
            *((name, "f4") for name in ("usual_company", "usual_closeness", "usual_bond", "regrouped", "bonded")),
            ("window", "f4", (window,)),
        ],
        align=True,
    )


class Structure(NamedTuple):
    entropy: Floats
    regrouped: Floats  # for each member: its part in a change of entropy
    bonded: Floats  # for each member: the change of its closest link, apart from what the whole group shares


def find_structure(
    members: NDArray[Any],
    groups: NDArray[Any],
    block: GroupBlock,
    status: Statuses,
    judged: Flags,
    options: GroupOptions,
) -> Structure:
    found = Structure(np.full(judged.shape, np.nan), np.full(status.shape, np.nan), np.full(status.shape, np.nan))
    ticks = block.times // options.settings.step
    settings = options.window, options.min_correlation
    _run(members, groups, *block.seating, ticks, block.values, status, judged, *settings, found)
    return found


@compiled
def _run(
    members: NDArray[Any],
    groups: NDArray[Any],
    rows: Ints,
    bounds: Ints,
    ticks: Ints,
    values: Floats,
    status: Statuses,
    judged: Flags,
    window: int,
    threshold: float,
    found: Structure,
) -> None:
    entropy, regrouped, bonded = found
    ready = np.empty(len(rows), np.int64)
    for index in range(len(bounds)):
        group, seats = groups[index], rows[bounds[index, 0] : bounds[index, -1]]
        for column, tick in enumerate(ticks):
            if not judged[index, column]:
                continue
            count, faulty = 0, False
            for row in seats:
                member = members[row]
                faulty |= status[row, column] >= FLAT
                if status[row, column] == LIVE or status[row, column] == IDLE:
                    _push(member, values[row, column], group.steps % window, window)
                else:
                    member.steps = member.looks = 0
                if member.steps > window:
                    ready[count] = row
                    count += 1
            group.steps += 1
            # Pairs cost the square of the size, and a window changes little from one step to the next.
            stride = min(1 + count // _MEMBERS_A_STRIDE, window // 10)
            if not count:
                group.entropy = np.nan
            elif tick % stride == 0:
                group.entropy = _look(members, ready[:count], window, threshold, stride)
            entropy[index, column] = 0.0 if faulty else group.entropy
            for row in ready[:count]:
                if members[row].looks * stride > window:
                    regrouped[row, column], bonded[row, column] = members[row].regrouped, members[row].bonded


@inlined
def _push(member: Any, value: float, position: int, window: int) -> None:
    move = 0.0
    if np.isnan(value) and not member.steps:
        return
    if not np.isnan(value):
        move, member.value = value - member.value if member.steps else 0.0, value
    if move:
        if member.moves >= window // 5:
            move = math.copysign(min(abs(move), _LARGEST_MOVE * member.usual_move), move)
        member.moves = min(member.moves + 1, _MOVE_MEMORY * window)
        member.usual_move += (abs(move) - member.usual_move) / member.moves
    member.window[position] = move
    member.steps = min(member.steps + 1, window + 1)


@inlined
def _look(members: NDArray[Any], rows: Ints, window: int, threshold: float, stride: int) -> float:
    """The entropy of these members. Each is left with how its links differ from its usual ones."""
    count = len(rows)
    columns, shared = _columns(members, rows, window)
    own = np.sqrt(np.maximum(1 - shared * shared, np.float32(0)))
    clusters, sizes = np.empty(count, np.int64), np.empty(count, np.int64)
    correlations, closest, bond = np.empty(count, np.float32), np.zeros(count, np.float32), np.zeros(count, np.float32)
    for member in range(count):
        products(columns, member, correlations)
        _note_largest(correlations, member, bond)
        its_shared, its_own = shared[member], own[member]
        for other in range(member):
            correlations[other] = its_shared * shared[other] + its_own * own[other] * correlations[other]
        if _note_largest(correlations, member, closest) > threshold:
            link(clusters, member, correlations, threshold)
        else:
            clusters[member] = member
    entropy = entropy_of(clusters, sizes)
    for index, row in enumerate(rows):
        member = members[row]
        company = math.log(sizes[clusters[index]]) / math.log(max(count, 2))
        closeness, its_bond = math.atanh(min(closest[index], _CLOSEST)), math.atanh(min(bond[index], _CLOSEST))
        member.regrouped = abs(company - member.usual_company) * abs(closeness - member.usual_closeness)
        member.bonded = abs(its_bond - member.usual_bond)
        member.looks = min(member.looks + 1, _LINK_MEMORY * window // stride)
        member.usual_company += (company - member.usual_company) / member.looks
        member.usual_closeness += (closeness - member.usual_closeness) / member.looks
        member.usual_bond += (its_bond - member.usual_bond) / member.looks
    return entropy


@inlined
def _columns(members: NDArray[Any], rows: Ints, window: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Split each window into what the whole group shares and a rest of length 1.

    Returns the rests, a column each, and each member's correlation with the shared part.
    """
    windows, common = np.zeros((len(rows), window)), np.zeros(window)
    for index, row in enumerate(rows):
        moves = 0
        for step in range(window):
            windows[index, step] = members[row].window[step]
            moves += windows[index, step] != 0
        if moves < _FEWEST_MOVES * window:
            windows[index] = 0
        standardise(windows[index])
        for step in range(window):
            common[step] += windows[index, step]
    if len(rows) < 5:  # what so few share cannot be told from a link between two of them
        common[:] = 0
    standardise(common)
    columns, shared = np.empty((window, len(rows)), np.float32), np.zeros(len(rows), np.float32)
    for index in range(len(rows)):
        correlation = 0.0
        for step in range(window):
            correlation += windows[index, step] * common[step]
        rest = 1 - correlation**2
        scale = 1 / math.sqrt(rest) if rest > 1e-9 else 0.0
        for step in range(window):
            columns[step, index] = scale * (windows[index, step] - correlation * common[step])
        shared[index] = correlation
    return columns, shared


@inlined
def _note_largest(correlations: NDArray[np.float32], member: int, largest: NDArray[np.float32]) -> float:
    """Raise both members' entries to the strength of each pair. Returns this member's."""
    # As integers, the magnitudes of floats keep their order, and the compiler can take their maximum in parallel.
    strengths, so_far, best = correlations.view(np.int32), largest.view(np.int32), np.int32(0)
    for other in range(member):
        strength = np.int32(strengths[other] & 0x7FFFFFFF)
        so_far[other], best = max(so_far[other], strength), max(best, strength)
    so_far[member] = best
    return float(largest[member])
