"""When each series has reported: which are missing, and which can be forgotten."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Flags, Floats, Ints
from detectors.settings import HOUR, MINUTE, WEEK

# Times are Unix seconds, and 0 until the first sample.
PRESENCE = np.dtype(
    [
        ("first_seen", "i8"),
        ("last_seen", "i8"),
        ("samples", "i8"),
        ("held_until", "i8"),  # not forgotten before then: it was live when the reading of history began
        ("blackout", "i8"),  # the last step at which the whole signal was absent
        ("workload", "i8"),  # see workloads.py
        ("grace_until", "i8"),
    ]
)
Presence: TypeAlias = NDArray[Any]

_STEADY_SAMPLES, _STEADY_SHARE = 10, 0.8
_ROLLOUT = 15 * MINUTE  # a replacement may start this long before the series that it replaces ends


def observe(presence: Presence, times: Ints, present: Flags) -> None:
    samples = present.sum(axis=1)
    seen = samples > 0
    np.copyto(presence["first_seen"], times[present.argmax(axis=1)], where=seen & (presence["samples"] == 0))
    np.copyto(presence["last_seen"], times[::-1][present[:, ::-1].argmax(axis=1)], where=seen)
    presence["samples"] += samples
    if len(blackouts := times[~present.any(axis=0)]):
        presence["blackout"] = blackouts[-1]


def missing_seconds(presence: Presence, now: int, step: int) -> Floats:
    """How long each series that reported steadily has been silent, or NaN."""
    silence = now - presence["last_seen"]
    # One step of silence is a failed scrape, or the first sign of a server that is going down.
    missing = (silence > step) & (silence <= max(HOUR, 3 * step)) & (presence["samples"] >= _STEADY_SAMPLES)
    if missing.any():
        missing &= presence["samples"] >= _STEADY_SHARE * (presence["last_seen"] - presence["first_seen"]) / step
        # Series that vanish all at once are one condition. When they return, not all do so at the same step.
        returning = now - presence["blackout"] <= min(5 * MINUTE, 30 * step)
        if np.count_nonzero(presence["samples"]) > 1:
            missing &= ~(returning & (presence["last_seen"] < presence["blackout"]))
        missing &= ~_replaced(presence, missing)
    return np.where(missing, silence, np.nan)


def _replaced(presence: Presence, missing: Flags) -> Flags:
    """Each recent newcomer to a workload accounts for one of its silent series, the longest silent first."""
    replaced = np.zeros(len(presence), bool)
    rows = np.flatnonzero(missing & (presence["workload"] != 0))
    if len(rows):
        rows = rows[np.lexsort((presence["last_seen"][rows], presence["workload"][rows]))]
        workloads = presence["workload"][rows]
        firsts = np.searchsorted(workloads, workloads)
        ours = np.searchsorted(workloads, presence["workload"]).clip(max=len(rows) - 1)
        earliest = presence[rows[ours]]
        newcomers = (
            (workloads[ours] == presence["workload"])
            & (presence["first_seen"] > earliest["first_seen"])
            & (presence["first_seen"] >= earliest["last_seen"] - _ROLLOUT)
        )
        replaced[rows] = np.arange(len(rows)) - firsts < np.bincount(ours[newcomers], minlength=len(rows))[firsts]
    return replaced


def forgotten(presence: Presence, now: int, step: int, sparse: bool) -> Ints:
    """Series are remembered for as long as they lived, up to a week: a machine outlasts a weekend, a pod does not."""
    lifetime = WEEK if sparse else np.minimum(presence["last_seen"] - presence["first_seen"], WEEK)
    return np.flatnonzero(_idle(presence, now) > np.maximum(lifetime, max(HOUR, 10 * step)))


def longest_silent(presence: Presence, now: int, step: int, reporting: Ints, count: int) -> Ints:
    """Up to `count` series that can give way to new ones. A failed scrape or two does not cost a series its row."""
    idle = _idle(presence, now)
    idle[reporting] = 0
    rows = np.flatnonzero(idle > 3 * step)
    return rows[np.argsort(-idle[rows], kind="stable")[:count]]


def _idle(presence: Presence, now: int) -> Ints:
    """Seconds since each series was last of use; 0 for a free row."""
    last = np.maximum(presence["last_seen"], presence["held_until"])
    return np.where(last > 0, now - last, 0)
