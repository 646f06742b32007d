"""What a result comes to: its episodes, its worst series, and the alerts that other sensitivities would raise."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from detectors.contract import Floats, Ints, Kind, Reason
from detectors.episodes import EpisodeTracker
from detectors.settings import WEEK, Settings
from exporter.backtest.recording import Tracks
from exporter.backtest.results import AnyResult, GroupResult

SENSITIVITIES = (0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0)  # as multiples of the one that was used
_MEMBERS_NAMED = 5


@dataclass(frozen=True, slots=True)
class Episode:
    number: int  # of the series or group
    kind: Kind
    start: int  # the first flagged step
    opened: int  # later than `start` by the signal's `for`
    end: int  # the last flagged step
    score: float  # this and the next two are at the peak
    value: float
    expected: float
    members: tuple[str, ...]
    responsible: int  # the most members that were at one step, named or not
    reason: Reason


@dataclass(eq=False)
class Findings:
    result: AnyResult
    peaks: Floats  # each series' highest score; NaN if it never had one
    episodes: list[Episode] = field(default_factory=list)
    alerts: Ints = field(default_factory=lambda: np.zeros(len(SENSITIVITIES), np.int64))
    first_scored: float = np.inf
    last_scored: float = -np.inf

    @property
    def weeks(self) -> float:
        """How long there were scores."""
        return max(self.last_scored - self.first_scored + self.result.recording.step, 0) / WEEK


def settings_of(result: AnyResult) -> Settings:
    if isinstance(result, GroupResult):
        return result.group.options([result.signals[name] for name in result.group.signals]).settings
    return result.signal.settings


def examine(result: AnyResult, count_alerts: bool) -> Findings:
    findings = Findings(result, np.full(len(result.recording.keys), np.nan))
    for tracks in result.recording:
        scores = np.ascontiguousarray(tracks.steps["score"])
        findings.peaks[tracks.numbers.start : tracks.numbers.stop] = np.fmax.reduce(scores, axis=1)
        if len(scored := tracks.times[~np.isnan(scores).all(axis=0)]):
            findings.first_scored = min(findings.first_scored, int(scored[0]))
            findings.last_scored = max(findings.last_scored, int(scored[-1]))
        findings.episodes += _episodes(result, tracks, scores)
        if count_alerts:
            findings.alerts += [_alerts(settings_of(result), tracks.times, scores * f) for f in SENSITIVITIES]
    return findings


def _openings(starts: Ints) -> tuple[Ints, ...]:
    return np.nonzero((starts > 0) & (np.diff(starts, axis=1, prepend=0) != 0))


def _episodes(result: AnyResult, tracks: Tracks, scores: Floats) -> Iterator[Episode]:
    times, starts = tracks.times, tracks.steps["start"]
    rows, openings = _openings(starts)
    closings = np.nonzero((starts > 0) & (np.diff(starts, axis=1, append=0) != 0))[1]
    for row, opening, closing in zip(rows.tolist(), openings.tolist(), closings.tolist(), strict=True):
        first = int(times.searchsorted(starts[row, opening]))
        flagged = first + np.flatnonzero(scores[row, first : closing + 1] > 1)
        peak = flagged[scores[row, flagged].argmax()]
        start, opened, end = times[[first, opening, flagged[-1]]].tolist()
        score, value, expected = (float(tracks.steps[line][row, peak]) for line in ("score", "value", "expected"))
        number, kind = tracks.numbers[row], Kind(tracks.steps["kind"][row, closing])
        blamed, reason = _responsible(result, number, start, end), Reason(*tracks.steps["reason"][row, closing].item())
        yield Episode(number, kind, start, opened, end, score, value, expected, *blamed, reason)


def _responsible(result: AnyResult, number: int, start: int, end: int) -> tuple[tuple[str, ...], int]:
    if not isinstance(result, GroupResult):
        return (), 0
    blames, shares = result.blames[number], defaultdict[str, float](float)
    first, last = bisect_left(blames, start, key=lambda b: b.time), bisect_right(blames, end, key=lambda b: b.time)
    for blame in blames[first:last]:
        shares[result.member(blame)] += blame.share
    named = tuple(sorted(shares, key=lambda member: -shares[member])[:_MEMBERS_NAMED])
    return named, max((blame.among for blame in blames[first:last]), default=0)


def _alerts(settings: Settings, times: Ints, scores: Floats) -> int:
    tracker = EpisodeTracker(settings)
    state = {name: np.zeros(len(scores), record) for name, record in tracker.layout.items()}
    return len(_openings(tracker.run(state, times, scores, np.zeros(scores.shape, np.int8)).start)[0])
