"""Which members are live, idle, flat or missing. Who has left on purpose is for `detectors/presence.py` to say."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import Record, compiled, inlined
from detectors.contract import Flags, Floats, Ints
from detectors.groups.contract import FLAT, IDLE, LIVE, MISSING, GroupBlock, Statuses
from detectors.groups.habits import HABIT, PATIENCE, is_known, observe, overdue
from detectors.groups.options import GroupOptions
from detectors.presence import Codes, Standing
from detectors.settings import MINUTE, WEEK

MEMBER = np.dtype(
    [
        ("value", "f8"),
        ("resting", "f8"),  # a value that it began with, or held until that became normal
        ("familiar", "f8"),  # the value that it last repeated for a few steps, if it `repeats_briefly`
        ("joined", "i8"),  # 0 for those that were there from the start
        ("samples", "i8"),
        ("repeats", HABIT),
        ("gaps", HABIT),
        ("rests", "?"),
        ("repeats_briefly", "?"),
        ("belongs", "?"),
        ("missing", "?"),
    ],
    align=True,
)
GROUP = np.dtype([("steps", "i8"), ("stalled", "i8")])  # steps in all, and since a value last changed
_LOOKBACK = 5 * MINUTE  # Prometheus repeats the last sample for this long after its scrapes stop
_HABITS_HALF_LIFE = 2 * WEEK
_ROUNDING = 1e-12
_FAMILIAR_PATIENCE = 4  # times the usual, at a value that it is known to repeat, as a coarse gauge does at its floor


class Health(NamedTuple):
    status: Statuses
    fault: Floats  # for each member: above 1 while it is reported as flat or missing, otherwise 0
    settled: Flags  # for each member: it joined long enough ago to have a normal of its own
    news: Flags  # for each group: some value has changed
    size: Ints  # for each group: its members that are not missing, or 0 at a step at which none reports


class _Rules(NamedTuple):
    step: int
    scales: bool
    adapt_after: int
    reported_steps: int  # for which a fault raises the score
    shown_steps: int  # and for which it holds entropy at 0
    fading: float


def check_health(members: NDArray[Any], groups: NDArray[Any], block: GroupBlock, options: GroupOptions) -> Health:
    step, adapt_after = options.settings.step, options.settings.adapt_after
    reported, fading = options.adapt_steps, 0.5 ** (step / _HABITS_HALF_LIFE)
    rules = _Rules(step, options.scales, adapt_after, reported, max(reported, 5 * options.window), fading)
    by_member, by_group = block.values.shape, (len(groups), len(block.times))
    health = Health(
        *(np.zeros(by_member, dtype) for dtype in (np.int8, float, bool)),
        *(np.zeros(by_group, dtype) for dtype in (bool, np.int64)),
    )
    _check(members, groups, *block.seating, block.times, block.values, block.standing, options.signals, rules, health)
    return health


@compiled
def _check(
    members: NDArray[Any],
    groups: NDArray[Any],
    rows: Ints,
    bounds: Ints,
    times: Ints,
    values: Floats,
    standing: Codes,
    signals: NDArray[Any],
    rules: _Rules,
    health: Health,
) -> None:
    status, fault, settled, news, size = health
    for index, group in enumerate(groups):
        seats = rows[bounds[index, 0] : bounds[index, -1]]
        for column, time in enumerate(times):
            reporting = False
            for row in seats:
                reporting |= not np.isnan(values[row, column])
            if not reporting:
                continue
            group.steps, group.stalled = group.steps + 1, group.stalled + 1
            for row in seats:
                if standing[row, column] != Standing.DARK:
                    _observe(members[row], group, values[row, column], time, rules)
            news[index, column] = group.stalled == 0
            for signal in range(len(signals)):
                for seat in range(bounds[index, signal], bounds[index, signal + 1]):
                    row = rows[seat]
                    member, dark = members[row], standing[row, column] == Standing.DARK
                    if member.belongs and member.gaps.run >= PATIENCE and not dark:
                        _judge_absence(member, standing[row, column], signals[signal].reports_missing, rules)
                    if member.belongs:
                        stopped = dark or 0 < group.stalled * rules.step <= _LOOKBACK
                        status[row, column], fault[row, column] = _describe(member, stopped, rules)
                        settled[row, column] = time - member.joined >= rules.adapt_after
                        size[index, column] += status[row, column] != MISSING


@inlined
def _observe(member: Record, group: Record, value: float, time: int, rules: _Rules) -> None:
    absent = np.isnan(value)
    if member.belongs or member.gaps.run or not absent:
        observe(member.gaps, absent, rules.fading)
    if absent:
        return
    if not member.belongs and group.steps > PATIENCE:
        member.joined = time
    repeated = member.samples > 0 and abs(value - member.value) <= _ROUNDING * abs(value)
    if not repeated and 0 < member.repeats.run < PATIENCE:
        member.familiar, member.repeats_briefly = member.value, True
    observe(member.repeats, repeated, rules.fading)
    member.value, member.belongs, member.missing = value, True, False
    member.samples += 1
    if not repeated:
        group.stalled = 0
    elif member.repeats.run >= min(max(member.samples - 1, PATIENCE), rules.shown_steps + PATIENCE):
        member.resting, member.rests = value, True


@inlined
def _judge_absence(member: Record, standing: int, reported: bool, rules: _Rules) -> None:
    """A member that is missing raises the score once its pause is longer than those that it makes by habit."""
    late = overdue(member.gaps)
    if standing == Standing.LEFT and rules.scales:
        member.belongs, member.gaps.run = False, 0
    elif standing == Standing.UNKNOWN or (late or member.gaps.run) > rules.shown_steps:
        member.belongs = False
    elif late or not is_known(member.gaps):
        member.belongs = member.missing = reported and late > 0 and standing != Standing.SPORADIC


@inlined
def _describe(member: Record, stopped: bool, rules: _Rules) -> tuple[int, float]:
    """The member's status, and its score as a fault."""
    late = overdue(member.gaps if member.missing else member.repeats)
    if member.repeats_briefly and member.value == member.familiar and not member.missing:
        late -= (_FAMILIAR_PATIENCE - 1) * (member.repeats.run - late)
    resting = member.rests and member.value == member.resting and not member.missing
    if stopped or resting or not 0 < late <= rules.shown_steps:
        return IDLE if member.repeats.run >= PATIENCE else LIVE, 0.0
    return MISSING if member.missing else FLAT, min(2 + late / PATIENCE, 5.0) * (late <= rules.reported_steps)
