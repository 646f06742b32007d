"""Which members are live, idle, flat or missing, and which have come or gone on purpose."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled, inlined
from detectors.contract import Flags, Floats, Ints
from detectors.groups.contract import FLAT, IDLE, LIVE, MISSING, GroupBlock, Statuses
from detectors.groups.habits import HABIT, PATIENCE, is_known, observe, overdue
from detectors.groups.options import GroupOptions
from detectors.settings import DAY, HOUR, MINUTE, WEEK

MEMBER = np.dtype(
    [
        ("value", "f8"),
        ("resting", "f8"),  # a value that it began with, or held until that became normal
        ("joined", "i8"),  # 0 for those that were there from the start
        ("samples", "i8"),
        ("repeats", HABIT),
        ("gaps", HABIT),
        ("rests", "?"),
        ("belongs", "?"),
        ("missing", "?"),
    ],
    align=True,
)
PEERS = np.dtype(
    [
        ("steps", "i8"),
        ("spare", "i8"),  # members that have joined, less those that have left on purpose
        ("grown", "i8"),  # when one last joined
        ("shrunk", "i8"),  # when several last left together
        ("leaving", "i8"),  # members that are late, and not yet missing
        ("stalled", "i8"),  # steps since a value last changed
    ]
)
_ROLLOUT = 15 * MINUTE
_LOOKBACK = 5 * MINUTE  # Prometheus repeats the last sample for this long after its scrapes stop
_HABITS_HALF_LIFE = 2 * WEEK
_ROUNDING = 1e-12


class Health(NamedTuple):
    status: Statuses
    fault: Floats  # for each member: above 1 while it is reported as flat or missing, otherwise 0
    settled: Flags  # for each member: it joined long enough ago to have a normal of its own
    news: Flags  # for each group: some value has changed
    size: Ints  # for each group: its members, or 0 at a step at which none reports
    late: Ints  # for each group: members that usually report, but have not at this step
    missing: Ints  # for each group


class _Rules(NamedTuple):
    step: int
    scales: bool
    adapt_after: int
    reported_steps: int  # for which a fault raises the score
    shown_steps: int  # and for which it holds entropy at 0
    fading: float


def check_health(members: NDArray[Any], peers: NDArray[Any], block: GroupBlock, options: GroupOptions) -> Health:
    step, adapt_after = options.settings.step, options.settings.adapt_after
    reported, fading = options.adapt_steps, 0.5 ** (step / _HABITS_HALF_LIFE)
    rules = _Rules(step, options.scales, adapt_after, reported, max(reported, 5 * options.window), fading)
    by_member, by_group = block.values.shape, (len(peers), len(block.times))
    health = Health(
        *(np.zeros(by_member, dtype) for dtype in (np.int8, float, bool)),
        *(np.zeros(by_group, dtype) for dtype in (bool, np.int64, np.int64, np.int64)),
    )
    expected = np.array(options.reports_missing)
    _check(members, peers, *block.seating, block.times, block.values, block.dark, expected, rules, health)
    return health


@compiled
def _check(
    members: NDArray[Any],
    peers: NDArray[Any],
    rows: Ints,
    bounds: Ints,
    times: Ints,
    values: Floats,
    dark: Flags,
    reports_missing: Flags,
    rules: _Rules,
    health: Health,
) -> None:
    status, fault, settled, news, size, late, missing = health
    for group in range(len(bounds)):
        for column in range(len(times)):
            time, reporting = times[column], False
            for seat in range(bounds[group, 0], bounds[group, -1]):
                reporting |= not np.isnan(values[rows[seat], column])
            if not reporting:
                continue
            stalled = peers[group, 0].stalled + 1
            for signal in range(len(dark)):
                ours, first, last = peers[group, signal], bounds[group, signal], bounds[group, signal + 1]
                ours.steps += 1
                ours.stalled += 1
                ours.leaving = 0
                if not dark[signal, column]:
                    for seat in range(first, last):
                        member = members[rows[seat]]
                        _observe(member, ours, values[rows[seat], column], time, rules)
                        ours.leaving += member.belongs and not member.missing and _is_late(member, 2)
                stalled = min(stalled, ours.stalled)
            news[group, column] = stalled == 0
            for signal in range(len(dark)):
                ours, first, last = peers[group, signal], bounds[group, signal], bounds[group, signal + 1]
                stopped = dark[signal, column] or 0 < stalled * rules.step <= _LOOKBACK
                for seat in range(first, last):
                    row = rows[seat]
                    member = members[row]
                    if member.belongs and member.gaps.run >= PATIENCE and not dark[signal, column]:
                        _judge_absence(member, ours, reports_missing[signal], time, rules)
                    if member.belongs:
                        status[row, column], fault[row, column] = _describe(member, stopped, rules)
                        settled[row, column] = time - member.joined >= rules.adapt_after
                        size[group, column] += 1
                        late[group, column] += _is_late(member, 1)
                        missing[group, column] += status[row, column] == MISSING


@inlined
def _observe(member: Any, peers: Any, value: float, time: int, rules: _Rules) -> None:
    absent = np.isnan(value)
    if absent:
        if member.belongs or member.gaps.run:
            observe(member.gaps, absent, rules.fading)
        return
    if not member.belongs and peers.steps > PATIENCE:
        member.joined = time
        if not member.gaps.run:  # it is new, or had left on purpose
            _expire_spare(peers, time)
            peers.spare, peers.grown = peers.spare + 1, time
    repeated = member.samples > 0 and abs(value - member.value) <= _ROUNDING * abs(value)
    observe(member.gaps, absent, rules.fading)
    observe(member.repeats, repeated, rules.fading)
    member.value, member.belongs, member.missing = value, True, False
    member.samples += 1
    if not repeated:
        peers.stalled = 0
    elif member.repeats.run >= min(max(member.samples - 1, PATIENCE), rules.shown_steps + PATIENCE):
        member.resting, member.rests = value, True


@inlined
def _is_late(member: Any, steps: int) -> bool:
    return bool(member.gaps.run >= steps and member.gaps.second_longest < PATIENCE)


@inlined
def _expire_spare(peers: Any, time: int) -> None:
    age, lifetime = (time - peers.grown, DAY) if peers.spare > 0 else (time - peers.shrunk, _ROLLOUT)
    if age > lifetime:
        peers.spare = 0


@inlined
def _judge_absence(member: Any, peers: Any, reported: bool, time: int, rules: _Rules) -> None:
    """A member has left on purpose if one joined to take its place, or if it left in company."""
    late = overdue(member.gaps)
    # A signal forgets a series once it has been silent for longer than it lived.
    if (late or member.gaps.run) > rules.shown_steps or member.gaps.run >= max(member.samples, HOUR // rules.step):
        member.belongs = False
    elif late or not is_known(member.gaps):
        _expire_spare(peers, time)
        left = time - member.gaps.run * rules.step
        replaced = peers.spare > 0 and (member.joined > 0 or peers.grown >= left - _ROLLOUT)
        in_company = not member.missing and (
            peers.leaving > 1 or time - peers.shrunk <= max(_ROLLOUT, PATIENCE * rules.step)
        )
        if rules.scales and (replaced or in_company):
            member.belongs, member.gaps.run = False, 0
            peers.spare -= 1
            if not replaced:
                peers.shrunk = time
        else:
            member.belongs = member.missing = reported and late > 0


@inlined
def _describe(member: Any, stopped: bool, rules: _Rules) -> tuple[int, float]:
    """The member's status, and its score as a fault."""
    late = overdue(member.gaps if member.missing else member.repeats)
    resting = member.rests and member.value == member.resting and not member.missing
    if stopped or resting or not 0 < late <= rules.shown_steps:
        return IDLE if member.repeats.run >= PATIENCE else LIVE, 0.0
    return MISSING if member.missing else FLAT, min(2 + late / PATIENCE, 5.0) * (late <= rules.reported_steps)
