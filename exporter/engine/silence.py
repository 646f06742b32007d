"""What follows from a series' silence: a gauge, a question to Prometheus, and in the end the loss of its row."""

import numpy as np

from detectors.contract import Flags, Floats, Ints
from detectors.presence import STEADY_SAMPLES, Presence, Standing, is_steady, remembered_for
from detectors.settings import DAY, HOUR
from exporter.series import Frame


def missing_seconds(presence: Presence, now: int, step: int) -> Floats:
    """How long each missing series has been silent, or NaN."""
    silence = now - presence["last_seen"]
    return np.where((presence["standing"] >= Standing.MISSING) & (silence <= max(HOUR, 3 * step)), silence, np.nan)


def to_explain(presence: Presence, rows: Ints, frame: Frame, step: int) -> tuple[Flags, Ints]:
    """Who is silent for two steps in a row in the next frame, whose series have these rows, or -1.

    Gives those of its series that are new, and the rows of known ones, the latest to report first.
    """
    last_seen, present = presence["last_seen"], frame.present
    before = np.r_[last_seen, 0][rows]
    seen = (before > 0)[:, None] | np.logical_or.accumulate(present, axis=1)
    pauses = (seen & ~present & ~np.c_[before == frame.times[0] - step, present[:, :-1]]).any(axis=1)
    silent = (last_seen < frame.times[-1] - step) & (frame.times[0] - last_seen <= max(DAY, 10 * step))
    silent[rows[(rows >= 0) & ~pauses]] = False
    silent &= is_steady(presence["samples"], _lived(presence), step) | (presence["samples"] < STEADY_SAMPLES)
    known = np.flatnonzero(silent & ~np.isin(presence["standing"], (Standing.UNKNOWN, Standing.LEFT)))
    return pauses & (before == 0), known[np.argsort(-last_seen[known])]


def forgotten(presence: Presence, now: int, step: int, sparse: bool) -> Ints:
    return np.flatnonzero(_idle(presence, now) > remembered_for(_lived(presence), step, sparse))


def steps_before_a_newcomer(
    presence: Presence, times: Ints, present: Flags, step: int, sparse: bool, heirs: bool
) -> int:
    """How many of these steps can be scored as one block.

    A series that returns after it was forgotten starts anew, and one that may be an heir starts from a donor. Both
    depend on the state at that very step.
    """
    rows = np.flatnonzero(~present.all(axis=1))
    if not len(rows):
        return len(times)
    known, present = presence[rows], present[rows]
    seen = np.maximum.accumulate(np.c_[known["last_seen"], np.where(present, times, 0)], axis=1)[:, :-1]
    first_seen = np.where(known["samples"], known["first_seen"], times[present.argmax(axis=1)])
    idle = times - step - np.maximum(seen, known["held_until"][:, None])
    new = np.where(seen > 0, idle > remembered_for(seen - first_seen[:, None], step, sparse), heirs)
    later = (present & new).any(axis=0)[1:]
    return int(later.argmax()) + 1 if later.any() else len(times)


def longest_silent(presence: Presence, now: int, step: int, reporting: Ints, count: int) -> Ints:
    """Up to `count` series that can give way to new ones. A failed scrape or two does not cost a series its row."""
    idle = _idle(presence, now)
    idle[reporting] = 0
    rows = np.flatnonzero(idle > 3 * step)
    return rows[np.argsort(-idle[rows], kind="stable")[:count]]


def _lived(presence: Presence) -> Ints:
    return np.asarray(presence["last_seen"] - presence["first_seen"])


def _idle(presence: Presence, now: int) -> Ints:
    """Seconds since each series was last of use; 0 for a free row."""
    last = np.maximum(presence["last_seen"], presence["held_until"])
    return np.where(last > 0, now - last, 0)
