"""What each member's own detector says, less what a change in the number of its peers explains.

    score  its own score, up to 3
    onset  sqrt(rise of the score * jolt of the error)   the score knows the hour, and the jolt what is sudden
    jump   jolt of the value / 5                         the same, with no model in between

A jolt is the distance from the average of the last five steps, in standard deviations of such distances.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import Record, compiled, inlined
from detectors.contract import Flags, Floats, Ints
from detectors.features.floats import SMALLEST, beyond
from detectors.groups.contract import AWAY, LIVE, RESIZED, GroupBlock, Statuses
from detectors.groups.health import Health
from detectors.groups.options import GroupOptions
from detectors.settings import HOUR

_JOLT = np.dtype([("mean", "f8"), ("variance", "f8")])
MEMBER = np.dtype(
    [
        ("error", _JOLT),
        ("value", _JOLT),
        *((name, "f4") for name in ("score", "onset", "lately")),  # averages; the last is of the score, over a window
        *((name, "f4") for name in ("fewest", "most")),  # peers, of late
        ("tick", "i8"),  # its last step, counted from the epoch
        *((name, "i4") for name in ("count", "run")),  # steps in all, and since a gap
    ]
)
HIGHEST = 3.0  # of each kind of evidence, so that one wild member does not pass for many
LARGEST_JOLT = 15.0
_SMOOTHING, _RECENT, _MEMORY = 2.5, 5, 1000  # steps
_GAP = 3  # steps; what a member does across a longer one is no jolt
_GETS_USED, _FEWEST_STEPS = 2 * HOUR, 12  # for a calm member's detector to take its new load as normal


def own_evidence(members: NDArray[Any], block: GroupBlock, health: Health, options: GroupOptions) -> Floats:
    """The score, the onset, the jump, and the score of late, each by member and step."""
    evidence = np.full((4, *block.values.shape), np.nan)
    (rows, bounds), step = block.seating, options.settings.step
    lines, ticks = (block.values, block.scores, block.expected, block.widths), block.times // step
    status, settled, rate = health.status, health.settled, min(step / _GETS_USED, 1 / _FEWEST_STEPS)
    _measure(members, rows, bounds, options.signals, ticks, *lines, status, settled, rate, options.window, evidence)
    return evidence


@compiled
def _measure(
    members: NDArray[Any],
    rows: Ints,
    bounds: Ints,
    signals: NDArray[Any],
    ticks: Ints,
    values: Floats,
    scores: Floats,
    expected: Floats,
    widths: Floats,
    status: Statuses,
    settled: Flags,
    rate: float,
    window: int,
    evidence: Floats,
) -> None:
    for group in range(len(bounds)):
        for signal in range(len(signals)):
            peers = rows[bounds[group, signal] : bounds[group, signal + 1]]
            for column, tick in enumerate(ticks):
                size = reporting = 0
                for row in peers:
                    size += status[row, column] != AWAY
                    reporting += not np.isnan(values[row, column])
                for row in peers:
                    member, value, score = members[row], values[row, column], scores[row, column]
                    if np.isnan(value + score):
                        continue
                    prediction, limit = expected[row, column], HIGHEST
                    less, more = _load_changes(member, size, reporting, rate * (score <= 1))
                    if status[row, column] != LIVE or not matters(signals[signal], value, prediction):
                        limit = 0.0  # a constant member is for `health.py` to judge
                    elif max(-less, more) >= RESIZED or not settled[row, column]:
                        ends = prediction * less, prediction * more
                        unexplained = abs(beyond(value - prediction, max(ends), -min(ends)))
                        limit = min(unexplained / (widths[row, column] + 1e-300), limit)
                    evidence[0, row, column] = score = min(score, limit)
                    member.lately += (score - member.lately) * 2 / window + SMALLEST
                    evidence[3, row, column] = member.lately
                    member.run = min(member.run + 1, _MEMORY) if tick - member.tick <= _GAP else 1
                    member.count, member.tick = min(member.count + 1, _MEMORY), tick
                    onset, jump = _suddenness(member, score, value - prediction, value)
                    if _knows_jolts(member):
                        evidence[1, row, column], evidence[2, row, column] = onset, min(jump, limit)


@inlined
def matters(signal: Record, value: float, expected: float) -> bool:
    """Whether the signal's `direction` and `min_deviation` let this deviation count."""
    least = max(signal.min_absolute, signal.min_relative * abs(expected))
    return bool(abs(value - expected) >= least and signal.ignored * (value - expected) <= 0)


@inlined
def _load_changes(member: Record, size: int, reporting: int, rate: float) -> tuple[float, float]:
    """By what shares its load may be lower and higher than its detector expects, if the peers divide one load."""
    member.fewest = min(member.fewest + rate * (size - member.fewest), size) if member.fewest else size
    member.most = max(member.most + rate * (size - member.most), size)
    return member.fewest / size - 1, member.most / reporting - 1


@inlined
def _knows_jolts(member: Record) -> bool:
    return bool(member.count > 4 * _RECENT and member.run > 2 * _RECENT)


@inlined
def _suddenness(member: Record, score: float, error: float, value: float) -> tuple[float, float]:
    rise, jolt = score - member.score, _jolt(member.error, error, member)
    member.score += rise / min(member.run, _RECENT)
    member.onset += (max(rise, 0.0) * jolt * _knows_jolts(member) - member.onset) / _SMOOTHING + SMALLEST
    return math.sqrt(member.onset), _jolt(member.value, value, member) * HIGHEST / LARGEST_JOLT


@inlined
def _jolt(past: Record, figure: float, member: Record) -> float:
    jolt = figure - past.mean if member.run > 1 else 0.0
    size = min(abs(jolt) / (math.sqrt(past.variance) + 1e-300), LARGEST_JOLT)
    # An absurd value must not deafen it for weeks.
    counted = min(jolt**2, _MEMORY * past.variance or 1e300)
    past.mean += (figure - past.mean) / min(member.run, _RECENT)
    past.variance += (counted - past.variance) / member.count
    return size
