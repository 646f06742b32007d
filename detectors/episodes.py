"""Turns flagged steps into episodes, as `for` and `keep_firing_for` do for a Prometheus alert."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.compiled import compiled, inlined
from detectors.contract import REASON, Floats, Ints, Kind, Kinds, Layout, State
from detectors.settings import MINUTE, Settings

_EPISODE = np.dtype(
    [
        ("start", "i8"),  # first flagged step of the open episode; 0 when none is open
        ("run_start", "i8"),  # first step of the current run of flags
        ("side_start", "i8"),  # and of its part on the current side
        ("last_flagged", "i8"),
        ("peak", "f8"),
        ("kind", "i1"),
        ("last_kind", "i1"),
        ("running", "?"),
    ],
    align=True,
)
# The evidence at the episode's highest score, with the longest record of any of its steps.
EPISODE_REASON = np.dtype([("start", "i8"), ("peak", "f4"), ("reason", REASON)])
# A spike or dip that holds for this long, and for this many steps, is a shift.
_SHIFT_SECONDS, _SHIFT_STEPS = 10 * MINUTE, 4


@dataclass(frozen=True)
class Episodes:
    start: Ints  # Unix time of the open episode's first flagged step; 0 where none is open
    kind: Kinds


class EpisodeTracker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @property
    def layout(self) -> Layout:
        return {"episode": _EPISODE}

    def run(self, state: State, times: Ints, score: Floats, kind: Kinds) -> Episodes:
        episodes = Episodes(np.zeros(score.shape, np.int64), np.zeros(score.shape, np.int8))
        settings = self._settings
        durations = settings.step, settings.open_after, settings.close_after
        _track(state["episode"], times, score, kind, *durations, episodes.start, episodes.kind)
        return episodes


def spans_of(times: Ints, starts: Ints, scores: Floats) -> tuple[Ints, Ints, Ints, Ints]:
    """Each episode's row, and its columns: the first flagged one, the one at which it opened, and the last flagged."""
    rows, openings = np.nonzero((starts > 0) & (np.diff(starts, axis=1, prepend=0) != 0))
    closings = np.nonzero((starts > 0) & (np.diff(starts, axis=1, append=0) != 0))[1]
    flagged = np.flatnonzero(scores > 1)
    lasts = flagged[flagged.searchsorted(rows * len(times) + closings, side="right") - 1] % len(times)
    return rows, times.searchsorted(starts[rows, openings]), openings, lasts


def follow_reasons(rows: NDArray[Any], episodes: Episodes, score: Floats, reason: NDArray[Any]) -> NDArray[Any]:
    """The episode's REASON so far, at each step. `rows` are of EPISODE_REASON."""
    so_far = np.zeros(score.shape, REASON)
    _follow(rows, episodes.start, score, reason, so_far)
    return so_far


@compiled
def _follow(rows: NDArray[Any], starts: Ints, scores: Floats, reasons: NDArray[Any], so_far: NDArray[Any]) -> None:
    for row in range(len(scores)):
        kept, best = rows[row], rows[row].reason
        for column in range(scores.shape[1]):
            start, score, now = starts[row, column], scores[row, column], reasons[row, column]
            # Flags that wait for `for` have no start yet, and belong to the episode that they may open.
            if (kept.start and kept.start != start) or (not start and score <= 1):
                kept.peak = best.multiple = best.measure = best.record_days = 0
            kept.start = start
            if score > 1 and score > kept.peak:
                kept.peak, best.multiple, best.measure = score, now.multiple, now.measure
            if score > 1 and abs(now.record_days) > abs(best.record_days):
                best.record_days = now.record_days
            so_far[row, column] = best


@compiled
def _track(
    rows: NDArray[Any],
    times: Ints,
    scores: Floats,
    kinds: Kinds,
    step: int,
    open_after: int,
    close_after: int,
    starts: Ints,
    settled_kinds: Kinds,
) -> None:
    for row in range(len(scores)):
        episode = rows[row]
        for column in range(len(times)):
            time, score = times[column], scores[row, column]
            flagged = score > 1
            calm_for = time - episode.last_flagged - (step if flagged else 0)
            if calm_for > 0 and calm_for >= close_after:
                episode.start, episode.kind, episode.running = 0, 0, False
            if flagged:
                if not episode.running or kinds[row, column] != episode.last_kind:
                    episode.side_start, episode.last_kind = time, kinds[row, column]
                if not episode.running:
                    episode.running, episode.run_start = True, time
                    episode.peak = episode.peak if episode.start else 0.0
                episode.last_flagged, episode.peak = time, max(episode.peak, score)
                if episode.start == 0 and time - episode.run_start >= open_after:
                    episode.start = episode.run_start
                if episode.start:
                    held = time - episode.side_start >= max(_SHIFT_SECONDS, (_SHIFT_STEPS - 1) * step)
                    episode.kind = _settle(episode.kind, episode.last_kind, held)
            elif score <= 1:  # a step without a score does not end the run
                episode.running = False
            starts[row, column], settled_kinds[row, column] = episode.start, episode.kind


@inlined
def _settle(so_far: int, now: int, held: bool) -> int:
    """The kind is a label on an alert, so it changes only to say more: a spike or dip may become a lasting kind."""
    if so_far >= Kind.SHIFT_UP.value:
        return so_far
    if now >= Kind.SHIFT_UP.value:
        return now
    if held and now != Kind.NONE.value:
        return Kind.SHIFT_UP.value if now == Kind.SPIKE.value else Kind.SHIFT_DOWN.value
    return so_far or now
