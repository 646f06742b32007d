"""Which series are present, have left on purpose, or are missing. Gauges and groups both take this one verdict."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled, inlined
from detectors.contract import Flags, Ints
from detectors.settings import DAY, HOUR, MINUTE, WEEK


class Standing(IntEnum):
    UNKNOWN = 0  # not seen yet, or silent for so long that it is forgotten
    PRESENT = 1
    DARK = 2  # the whole signal is absent or excluded, which says nothing about this series
    LATE = 3  # one step of silence is a failed scrape, or the first sign of a server that is going down
    SPORADIC = 4  # silent, as it often is
    LEFT = 5  # it was replaced, or removed on purpose
    MISSING = 6
    FAILED = 7  # missing, and its target is down


class Fate(IntEnum):
    """What other metrics say about a silent series."""

    UNTOLD = 0
    FAILED = 1
    REMOVED = 2


type Codes = NDArray[np.int8]  # of Standing or Fate
# Times are Unix seconds, and 0 until the first sample.
PRESENCE = np.dtype(
    [
        ("first_seen", "i8"),
        ("last_seen", "i8"),
        ("samples", "i8"),
        ("held_until", "i8"),  # not forgotten before then: it was live when the reading of history began
        ("blackout", "i8"),  # the last step at which the whole signal was absent
        ("workload", "i8"),  # shared by series that stand in for one another; 0 if it has none
        ("grace_until", "i8"),
        ("joined", "i8"),  # when it first came, or came back after it had left
        ("standing", "i1"),
        ("used", "?"),  # it has taken the place of another
    ],
    align=True,
)
type Presence = NDArray[Any]

STEADY_SAMPLES, _STEADY_SHARE = 10, 0.8
ROLLOUT = 15 * MINUTE  # a replacement may start this long before the series that it replaces ends
_TOGETHER = 8  # steps; series that start so near one another are one generation
_RETURN, _RETURN_STEPS = 5 * MINUTE, 30  # after a blackout, not all series are back at the same step


class _Workloads(NamedTuple):
    """The rows of workload w are rows[bounds[w] : bounds[w + 1]]."""

    of_row: Ints
    rows: Ints
    bounds: Ints
    joined: Ints  # when a series last joined each


def observe(
    presence: Presence, times: Ints, step: int, present: Flags, dark: Flags, fates: Codes, sparse: bool
) -> Codes:
    """Each series' Standing at each step. `dark` marks the steps at which no series has a value."""
    standings = np.empty(present.shape, np.int8)
    # Workloads are needed only to explain a silence.
    index = _index(presence["workload"]) if not present.all() else _one_workload(len(presence))
    _observe(presence, index, times, step, present, dark, fates, sparse, standings)
    return standings


def _index(workloads: Ints) -> _Workloads:
    rows = np.argsort(workloads, kind="stable")
    bounds = np.r_[0, np.flatnonzero(np.diff(workloads[rows])) + 1, len(rows)]
    of_row = np.empty_like(rows)
    of_row[rows] = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    return _Workloads(of_row, rows, bounds, np.zeros_like(bounds))


def _one_workload(size: int) -> _Workloads:
    return _Workloads(np.zeros(size, np.int64), np.arange(size), np.array([0, size]), np.zeros(2, np.int64))


# These two take arrays or, compiled, numbers. A series has `lived` from its first sample to its last.
def is_steady(samples: Any, lived: Any, step: int) -> Any:
    return (samples >= STEADY_SAMPLES) & (samples * step >= _STEADY_SHARE * lived)


def remembered_for(lived: Any, step: int, sparse: bool) -> Any:
    """As long as a series lived, up to a week: a machine outlasts a weekend, and a pod does not."""
    return np.maximum(np.minimum(lived + WEEK * sparse, WEEK), max(HOUR, 10 * step))


_is_steady, _remembered_for = inlined(is_steady), inlined(remembered_for)


@compiled
def _observe(
    presence: Presence,
    workloads: _Workloads,
    times: Ints,
    step: int,
    present: Flags,
    dark: Flags,
    fates: Codes,
    sparse: bool,
    standings: Codes,
) -> None:
    for column, time in enumerate(times):
        expected = 0
        for row in range(len(presence)):
            series = presence[row]
            expected += series.standing != Standing.UNKNOWN and series.standing != Standing.LEFT
            if present[row, column]:
                if series.standing == Standing.LEFT or not series.samples:
                    series.joined, series.used, workloads.joined[workloads.of_row[row]] = time, False, time
                series.first_seen = series.first_seen or time
                series.last_seen, series.samples = time, series.samples + 1
        for row in range(len(presence)):
            series = presence[row]
            if dark[column] and expected > 1:  # series that vanish all at once are one condition
                series.blackout = time
            series.standing = _standing(presence, workloads, row, time, step, fates[row, column], sparse)
            standings[row, column] = series.standing


@inlined
def _standing(
    presence: Presence, workloads: _Workloads, row: int, time: int, step: int, fate: int, sparse: bool
) -> int:
    series = presence[row]
    silence, lived = time - series.last_seen, series.last_seen - series.first_seen
    if not silence:
        return Standing.DARK.value if series.blackout == time else Standing.PRESENT.value
    if not series.samples or silence > _remembered_for(lived, step, sparse):
        return Standing.UNKNOWN.value
    if series.standing == Standing.LEFT:
        return Standing.LEFT.value
    if series.last_seen < series.blackout >= time - min(_RETURN, _RETURN_STEPS * step):
        return Standing.DARK.value
    if silence <= step:
        return Standing.LATE.value
    steady = _is_steady(series.samples, lived, step)
    if fate == Fate.FAILED:
        return Standing.FAILED.value if steady else Standing.SPORADIC.value
    silent, ours = Standing.MISSING.value if steady else Standing.SPORADIC.value, workloads.of_row[row]
    if series.workload and (series.standing != silent or workloads.joined[ours] == time):
        kin = workloads.rows[workloads.bounds[ours] : workloads.bounds[ours + 1]]
        if _use_newcomer(presence, kin, row, time, step):
            return Standing.LEFT.value
    return Standing.LEFT.value if fate == Fate.REMOVED else silent


@inlined
def _use_newcomer(presence: Presence, kin: Ints, row: int, time: int, step: int) -> bool:
    """Each newcomer to a workload accounts for one departure: of the series that it replaces or, if the workload has
    grown in the last day, of one that came later than the others.
    """
    series, founded, chosen = presence[row], time, -1
    for other in kin:
        if presence[other].standing != Standing.UNKNOWN:
            founded = min(founded, presence[other].joined)
    grown_since = max(founded + _TOGETHER * step, time - DAY)
    late_comer = series.joined > founded + _TOGETHER * step
    for other in kin:
        newcomer = presence[other]
        replaces = newcomer.joined > series.joined + _TOGETHER * step and newcomer.joined >= series.last_seen - ROLLOUT
        free = not newcomer.used and (other == row or newcomer.last_seen == time)
        sooner = other == row or (chosen != row and (chosen < 0 or newcomer.joined < presence[chosen].joined))
        if free and sooner and (replaces or (late_comer and newcomer.joined > grown_since)):
            chosen = other
    if chosen >= 0:
        presence[chosen].used = True
    return chosen >= 0
