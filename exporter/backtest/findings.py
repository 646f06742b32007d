"""What a result comes to: its episodes, its worst series, and the alerts that other sensitivities would raise."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from detectors.contract import Floats, Ints, Kind, Reason
from detectors.episodes import EpisodeTracker, spans_of
from detectors.settings import MINUTE, WEEK, Settings
from exporter.backtest.inputs.incidents import Incident
from exporter.backtest.inputs.text import folded
from exporter.backtest.recording import Tracks
from exporter.backtest.results import AnyResult, GroupResult

SENSITIVITIES = (0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0)  # as multiples of the one that was used
_WAITS, _LONGEST_WAIT = (1, 3, 10), 15 * MINUTE  # steps; a longer `for` would make every alert late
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


class Alerts(NamedTuple):
    """Episodes, as far as accuracy needs them."""

    number: Ints
    opened: Ints
    end: Ints


class Trial(NamedTuple):
    factor: float  # times the sensitivity
    wait: int  # seconds added to `for`


@dataclass(eq=False)
class Findings:
    result: AnyResult
    peaks: Floats  # each series' highest score; NaN if it never had one
    episodes: list[Episode] = field(default_factory=list)
    trials: dict[Trial, Alerts] = field(default_factory=dict)  # estimated by scaling the scores
    peaks_during: dict[Incident, Floats] = field(default_factory=dict)  # each series' highest score; -1 for none
    first_scored: float = np.inf
    last_scored: float = -np.inf

    @property
    def weeks(self) -> float:
        """How long there were scores."""
        return max(self.last_scored - self.first_scored + self.result.recording.step, 0) / WEEK

    @cached_property
    def alerts(self) -> Alerts:
        return Alerts(*(np.array([getattr(each, name) for each in self.episodes], np.int64) for name in Alerts._fields))

    @cached_property
    def numbers_by_name(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number in range(len(self.peaks)):
            numbers[folded(self.result.series(number))].append(number)
        return dict(numbers)


def settings_of(result: AnyResult) -> Settings:
    if isinstance(result, GroupResult):
        return result.group.options([result.signals[name] for name in result.group.signals]).settings
    return result.signal.settings


def examine(result: AnyResult, sweep: bool, incidents: list[Incident]) -> Findings:
    """With known incidents, longer values of `for` are tried too."""
    findings, settings = Findings(result, np.full(len(result.recording.keys), np.nan)), settings_of(result)
    waits = {0, *(n * settings.step for n in _WAITS if incidents and n * settings.step <= _LONGEST_WAIT)}
    trials = [Trial(factor, wait) for factor in SENSITIVITIES for wait in sorted(waits) if sweep or incidents]
    tried: dict[Trial, list[Alerts]] = {trial: [] for trial in trials}
    for tracks in result.recording:
        scores, numbers = np.ascontiguousarray(tracks.steps["score"]), slice(tracks.numbers.start, tracks.numbers.stop)
        findings.peaks[numbers] = np.fmax.reduce(scores, axis=1)
        if len(scored := tracks.times[~np.isnan(scores).all(axis=0)]):
            findings.first_scored = min(findings.first_scored, int(scored[0]))
            findings.last_scored = max(findings.last_scored, int(scored[-1]))
        findings.episodes += _episodes(result, tracks, scores)
        for trial in trials:
            tried[trial].append(_alerts(settings, trial, tracks, scores))
        for incident in (each for each in incidents if sweep and each.source in ("", *sources_of(result))):
            during = slice(*tracks.times.searchsorted([incident.start - settings.step, incident.end + settings.step]))
            peaks = findings.peaks_during.setdefault(incident, np.zeros(len(findings.peaks)))
            peaks[numbers] = np.fmax.reduce(scores[:, during], axis=1, initial=-1)
    findings.trials = {trial: Alerts(*np.hstack(parts)) for trial, parts in tried.items()}
    return findings


def sources_of(result: AnyResult) -> set[str]:
    """The names by which a known incident may mean it."""
    return set(map(folded, (result.source, *(result.group.signals if isinstance(result, GroupResult) else ()))))


def _episodes(result: AnyResult, tracks: Tracks, scores: Floats) -> Iterator[Episode]:
    times = tracks.times
    for row, first, opening, last in np.transpose(spans_of(times, tracks.steps["start"], scores)).tolist():
        peak = first + np.nanargmax(scores[row, first : last + 1])
        start, opened, end = times[[first, opening, last]].tolist()
        score, value, expected = (float(tracks.steps[line][row, peak]) for line in ("score", "value", "expected"))
        number, kind = tracks.numbers[row], Kind(tracks.steps["kind"][row, last])
        blamed, reason = _responsible(result, number, start, end), Reason(*tracks.steps["reason"][row, last].item())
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


def _alerts(settings: Settings, trial: Trial, tracks: Tracks, scores: Floats) -> Alerts:
    tracker, scores = (
        EpisodeTracker(replace(settings, open_after=settings.open_after + trial.wait)),
        scores * trial.factor,
    )
    state = {name: np.zeros(len(scores), record) for name, record in tracker.layout.items()}
    starts = tracker.run(state, tracks.times, scores, np.zeros(scores.shape, np.int8)).start
    rows, _, openings, lasts = spans_of(tracks.times, starts, scores)
    return Alerts(rows + tracks.numbers.start, tracks.times[openings], tracks.times[lasts])
