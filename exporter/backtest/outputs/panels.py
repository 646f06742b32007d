"""A backtest's series, episodes and known incidents as plots."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from detectors.contract import Floats
from detectors.groups.segments import Segment, segments
from detectors.limits.detector import limit_line
from detectors.settings import WEEK
from detectors.summaries import LINES, summary_of
from exporter.backtest import forecasts
from exporter.backtest.accuracy import Accuracy, concerning, soonest
from exporter.backtest.findings import Episode, Findings
from exporter.backtest.inputs.incidents import Incident
from exporter.backtest.recording import Tracks
from exporter.backtest.results import ForecastResult, GroupResult, Result
from exporter.config.signals import LIMIT
from exporter.pages.cards import Card, group_card, series_card
from exporter.pages.plot import Plot, Span, time_plot

_EPISODES_EACH, _KNOWN_DRAWN = 2, 60
_STEPS_BEFORE, _STEPS_AFTER = 48, 24
_FORECASTS_SHOWN, _FORECAST_SPAN = 12, WEEK


@dataclass(frozen=True)
class Panel:
    """One series or group."""

    name: str
    detector: str
    peak: float
    episodes: int
    false: int
    plot: Plot
    cards: list[tuple[Card, bool, Plot]]  # with whether each is false
    segments: list[Segment]


@dataclass(frozen=True)
class Known:
    incident: Incident
    delay: float | None  # infinite if it was missed, and None if it was not scored
    name: str = ""  # of the series that is drawn
    plot: Plot | None = None


class Panels:
    def __init__(self, findings: list[Findings], accuracies: list[Accuracy], incidents: list[Incident]) -> None:
        self._findings, self._incidents = findings, incidents
        self._matches = {found: match for each in accuracies for found, match in each.matches.items()}
        self._several = len({found.result.source for found in findings}) > 1

    def title(self, result: Result, number: int) -> str:
        """A column's name alone, such as `value`, would not say which file it is from."""
        name = result.series(number)
        if name in ("value", "{}", result.source):
            return result.source
        return f"{result.source}: {name}" if self._several else name

    def false_alerts(self) -> list[tuple[Findings, Episode]]:
        """The highest score first."""
        pairs = (
            (found, found.episodes[at]) for found, match in self._matches.items() for at in np.flatnonzero(match.false)
        )
        return sorted(pairs, key=lambda pair: -pair[1].score)

    def worst(self, findings: list[Findings], most: int) -> list[Panel]:
        peaks = (
            (peak, each, n) for each in findings for n, peak in enumerate(np.nan_to_num(each.peaks, nan=-1).tolist())
        )
        return [
            self._panel(found, number) for _, found, number in heapq.nlargest(most, peaks, key=lambda entry: entry[0])
        ]

    def known(self) -> list[Known]:
        """Missed ones first, then caught ones, then those that were not scored."""
        delays = soonest(self._matches.values())
        scored = sorted(delays, key=lambda incident: (delays[incident] < np.inf, incident.start))
        known = [Known(each, delays[each], *self._drawn(each)) for each in scored[:_KNOWN_DRAWN]]
        known += [Known(each, delays[each]) for each in scored[_KNOWN_DRAWN:]]
        return known + [Known(each, None) for each in self._incidents if each not in delays]

    def forecasts(self, results: list[ForecastResult]) -> list[tuple[str, ForecastResult, Plot]]:
        """The first series of every signal and horizon, then their second ones, and so on."""
        chosen = ((n, each) for n in range(_FORECASTS_SHOWN) for each in results if n < len(each.recording.keys))
        panels = []
        for number, result in islice(chosen, _FORECASTS_SHOWN):
            tracks = result.recording.read(range(number, number + 1))
            shown = tracks.times >= tracks.times[-1] - max(_FORECAST_SPAN, 4 * result.seconds)
            due = tracks.steps["value"][0], *forecasts.as_due(result, tracks.steps[0])
            lines = {name: line[shown] for name, line in zip(LINES, due, strict=False)}
            plot = time_plot(tracks.times[shown], lines, names={"expected": "forecast"})
            panels.append((self.title(result, number), result, plot))
        return panels

    def _episodes(self, found: Findings, number: int) -> list[tuple[Episode, bool]]:
        false = self._matches[found].false if found in self._matches else np.zeros(len(found.episodes), bool)
        return [(found.episodes[at], bool(false[at])) for at in np.flatnonzero(found.alerts.number == number)]

    def _spans(self, found: Findings, number: int) -> list[Span]:
        spans = [
            Span(each.start, each.end, "false" if false else "episode") for each, false in self._episodes(found, number)
        ]
        ours = (each for each, numbers in concerning(found, self._incidents) if not numbers or number in numbers)
        return spans + [Span(int(each.start), int(each.end), "known") for each in ours]

    def _panel(self, found: Findings, number: int) -> Panel:
        result, tracks = found.result, found.result.recording.read(range(number, number + 1))
        times, spans, episodes = tracks.times, self._spans(found, number), self._episodes(found, number)
        (lines, names), levels = _lines(found, tracks), []
        if isinstance(result, GroupResult):
            levels = segments(times, lines["value"], result.group.window)
            for level in levels:
                lines["expected"][times.searchsorted(level.start) : times.searchsorted(level.end) + 1] = level.entropy
        cards = [
            (_card(found, tracks, each), false, _around(found, tracks, each.start, each.end, spans))
            for each, false in heapq.nlargest(_EPISODES_EACH, episodes, key=lambda pair: pair[0].score)
        ]
        heading = self.title(result, number), result.detector, float(found.peaks[number])
        counts = len(episodes), sum(false for _, false in episodes)
        return Panel(*heading, *counts, time_plot(times, lines, spans, names=names), cards, levels)

    def _drawn(self, incident: Incident) -> tuple[str, Plot]:
        """By the detector that caught it first, and of the series that scored highest."""
        matching = (found for found, match in self._matches.items() if incident in match.delays)
        found = min(matching, key=lambda found: self._matches[found].delays[incident])
        ((_, numbers),) = concerning(found, [incident])
        number = max(numbers or range(len(found.peaks)), key=found.peaks_during[incident].__getitem__)
        tracks = found.result.recording.read(range(number, number + 1))
        plot = _around(found, tracks, incident.start, incident.end, self._spans(found, number))
        return self.title(found.result, number), plot


def _lines(found: Findings, tracks: Tracks) -> tuple[dict[str, Floats], dict[str, str]]:
    """And other names for them."""
    lines = {name: tracks.steps[name][0].copy() for name in LINES[:-1]}
    if found.result.detector == LIMIT:
        return {"value": lines["value"], "expected": limit_line(lines["lower"], lines["upper"])}, {"expected": "limit"}
    return lines, {"value": "entropy", "expected": "mean"} if isinstance(found.result, GroupResult) else {}


def _around(found: Findings, tracks: Tracks, start: float, end: float, spans: Iterable[Span]) -> Plot:
    first, last = tracks.times.searchsorted([start, end]).tolist()
    steps = slice(max(first - max(_STEPS_BEFORE, last - first), 0), last + 1 + max(_STEPS_AFTER, (last - first) // 2))
    (lines, names), times = _lines(found, tracks), tracks.times[steps]
    near = (span for span in spans if span.start <= times[-1] and span.end >= times[0])
    return time_plot(times, {name: line[steps] for name, line in lines.items()}, near, names=names)


def _card(found: Findings, tracks: Tracks, episode: Episode) -> Card:
    steps = slice(tracks.times.searchsorted(episode.start), tracks.times.searchsorted(episode.end) + 1)
    summary = summary_of(tracks.times[steps], episode.kind, [tracks.steps[name][0, steps] for name in LINES])
    if isinstance(found.result, GroupResult):
        return group_card(summary, episode.members, episode.responsible)
    return series_card(summary, episode.reason, found.result.signal.unit)
