"""Structural entropy of the members' changes from step to step, and how each member's links have changed.

Changes are used because any two series that share a trend have correlated values.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled, inlined
from detectors.contract import Flags, Floats, Ints
from detectors.groups.clusters import entropy_of
from detectors.groups.contract import FLAT, IDLE, LIVE, ZERO, GroupBlock, Statuses
from detectors.groups.options import GroupOptions
from detectors.groups.pairs import Singles, compare_pairs

GROUP = np.dtype([("steps", "i8"), ("entropy", "f8")])
_MEMBERS_A_STRIDE = 200
_LARGEST_MOVE = 4.0  # times the usual one, so that one shared spike does not link everything for a whole window
_MOVE_MEMORY = 4  # windows
_LINK_MEMORY = 8  # windows
_CLOSEST = 0.99  # closer than this, correlations differ by rounding
MEMBER = np.dtype(
    [
        ("value", "f8"),
        ("usual_move", "f8"),
        *((name, "i4") for name in ("steps", "moves", "looks")),
        *((name, "f4") for name in ("usual_company", "usual_closeness", "usual_bond", "regrouped", "bonded")),
    ]
)


class Structure(NamedTuple):
    entropy: Floats
    regrouped: Floats  # for each member: its part in a change of entropy
    bonded: Floats  # for each member: the change of its closest link, apart from what the whole group shares


def find_structure(
    members: NDArray[Any],
    moves: Singles,
    groups: NDArray[Any],
    block: GroupBlock,
    status: Statuses,
    judged: Flags,
    options: GroupOptions,
) -> Structure:
    found = Structure(np.full(judged.shape, np.nan), np.full(status.shape, np.nan), np.full(status.shape, np.nan))
    ticks = block.times // options.settings.step
    _run(members, moves, groups, *block.seating, ticks, block.values, status, judged, options.min_correlation, found)
    return found


@compiled
def _run(
    members: NDArray[Any],
    moves: Singles,
    groups: NDArray[Any],
    rows: Ints,
    bounds: Ints,
    ticks: Ints,
    values: Floats,
    status: Statuses,
    judged: Flags,
    threshold: float,
    found: Structure,
) -> None:
    entropy, regrouped, bonded = found
    ready, window = np.empty(len(rows), np.int64), moves.shape[1]
    for index in range(len(bounds)):
        group, seats = groups[index], rows[bounds[index, 0] : bounds[index, -1]]
        for column, tick in enumerate(ticks):
            if not judged[index, column]:
                continue
            count, faulty = ZERO, False
            for row in seats:
                member = members[row]
                faulty |= status[row, column] >= FLAT
                if status[row, column] == LIVE or status[row, column] == IDLE:
                    moves[row, group.steps % window] = _move(member, values[row, column], window)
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
                group.entropy = _look(members, moves, ready, count, threshold, _LINK_MEMORY * window // stride)
            entropy[index, column] = 0.0 if faulty else group.entropy
            for row in ready[:count]:
                if members[row].looks * stride > window:
                    regrouped[row, column], bonded[row, column] = members[row].regrouped, members[row].bonded


@inlined
def _move(member: Any, value: float, window: int) -> float:
    move = 0.0
    if np.isnan(value) and not member.steps:
        return move
    if not np.isnan(value):
        move, member.value = value - member.value if member.steps else 0.0, value
    if move:
        if member.moves >= window // 5:
            move = math.copysign(min(abs(move), _LARGEST_MOVE * member.usual_move), move)
        member.moves = min(member.moves + 1, _MOVE_MEMORY * window)
        member.usual_move += (abs(move) - member.usual_move) / member.moves
    member.steps = min(member.steps + 1, window + 1)
    return move


@inlined
def _look(members: NDArray[Any], moves: Singles, rows: Ints, count: int, threshold: float, memory: int) -> float:
    """The entropy of these members. Each is left with how its links differ from its usual ones."""
    clusters, sizes = np.empty(count, np.int64), np.empty(count, np.int64)
    closest, bond = compare_pairs(moves, rows, count, threshold, clusters)
    entropy = entropy_of(clusters, sizes)
    for index in range(count):
        member = members[rows[index]]
        company = math.log(sizes[clusters[index]]) / math.log(max(count, 2))
        closeness, its_bond = math.atanh(min(closest[index], _CLOSEST)), math.atanh(min(bond[index], _CLOSEST))
        member.regrouped = abs(company - member.usual_company) * abs(closeness - member.usual_closeness)
        member.bonded = abs(its_bond - member.usual_bond)
        member.looks = min(member.looks + 1, memory)
        member.usual_company += (company - member.usual_company) / member.looks
        member.usual_closeness += (closeness - member.usual_closeness) / member.looks
        member.usual_bond += (its_bond - member.usual_bond) / member.looks
    return entropy
