"""report.html. It shows the worst of everything, so its size does not grow with the data."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from detectors.groups.segments import Segment, segments
from detectors.limits.detector import limit_line
from detectors.settings import WEEK
from exporter import __version__
from exporter.backtest import accuracy, forecasts
from exporter.backtest.findings import SENSITIVITIES, Episode, Findings, settings_of
from exporter.backtest.outputs.folder import Folder, Output
from exporter.backtest.recording import Tracks
from exporter.backtest.results import AnyResult, ForecastResult, GroupResult, SignalResult
from exporter.config.signals import LIMIT
from exporter.engine.results import OpenEpisode
from exporter.engine.training import Report
from exporter.pages.cards import Card, group_card, series_card
from exporter.pages.plot import Plot, curve_plot, time_plot
from exporter.pages.render import render

REPORT = Output("report.html", b"<!doctype html>\n<!-- anomaly-exporter backtest -->\n")
_SERIES_SHOWN, _GROUPS_SHOWN, _EPISODES_EACH, _TRAININGS_SHOWN = 20, 10, 2, 12
_STEPS_BEFORE, _STEPS_AFTER = 48, 24
_FORECASTS_SHOWN, _FORECAST_SPAN = 12, WEEK


@dataclass(frozen=True)
class _Panel:
    """One series or group."""

    name: str
    result: AnyResult
    peak: float
    episodes: int
    plot: Plot
    cards: list[Card]
    segments: list[Segment]


@dataclass(frozen=True)
class _Training:
    source: str
    runs: int
    last: Report
    plot: Plot | None


def write_report(
    folder: Folder,
    findings: list[Findings],
    accuracies: list[accuracy.Accuracy],
    errors: list[forecasts.ForecastErrors],
) -> None:
    signals = [found for found in findings if isinstance(found.result, SignalResult)]
    groups = [found for found in findings if isinstance(found.result, GroupResult)]
    recordings = {found.result.source: found.result.recording for found in signals}
    page = render(
        "report.html",
        version=__version__,
        sources=list(recordings),
        start=min(recording.start for recording in recordings.values()),
        end=max(recording.end for recording in recordings.values()),
        series=sum(len(recording.keys) for recording in recordings.values()),
        episodes=sum(len(found.episodes) for found in findings),
        alerts_a_week=sum(len(found.episodes) / found.weeks for found in findings if found.weeks),
        series_panels=_worst(signals, _SERIES_SHOWN),
        group_panels=_worst(groups, _GROUPS_SHOWN),
        findings=sorted(findings, key=lambda found: -len(found.episodes)),
        sensitivities=SENSITIVITIES,
        sweeps=_sweeps(findings),
        trainings=list(_trainings(signals))[:_TRAININGS_SHOWN],
        accuracy_columns=accuracy.COLUMNS,
        accuracies=accuracies,
        forecast_columns=forecasts.COLUMNS,
        forecast_errors=errors,
        forecast_panels=_forecast_panels([entry.result for entry in errors]),
    )
    folder.append(REPORT, [page.removeprefix(b"<!doctype html>\n")])


def _worst(findings: list[Findings], most: int) -> list[_Panel]:
    peaks = (
        (peak, found, n) for found in findings for n, peak in enumerate(np.nan_to_num(found.peaks, nan=-1).tolist())
    )
    return [_panel(found, number) for _, found, number in heapq.nlargest(most, peaks, key=lambda entry: entry[0])]


def _panel(found: Findings, number: int) -> _Panel:
    result = found.result
    tracks = result.recording.read(range(number, number + 1))
    times, steps = tracks.times, tracks.steps[0]
    episodes = [episode for episode in found.episodes if episode.number == number]
    marked, reference, levels = np.zeros(len(times), bool), steps["expected"].copy(), []
    for episode in episodes:
        marked[times.searchsorted(episode.start) : times.searchsorted(episode.end) + 1] = True
    if result.detector == LIMIT:
        reference = limit_line(steps["lower"], steps["upper"])
    if isinstance(result, GroupResult):
        levels = segments(times, steps["value"], result.group.window)
        for level in levels:
            reference[times.searchsorted(level.start) : times.searchsorted(level.end) + 1] = level.entropy
    plot = time_plot(times, steps["value"], reference, steps["lower"], steps["upper"], marked)
    cards = [_card(result, tracks, e) for e in heapq.nlargest(_EPISODES_EACH, episodes, key=lambda e: e.score)]
    return _Panel(result.series(number), result, float(found.peaks[number]), len(episodes), plot, cards, levels)


def _card(result: AnyResult, tracks: Tracks, episode: Episode) -> Card:
    first, last = tracks.times.searchsorted([episode.start, episode.end]).tolist()
    around = slice(max(first - max(_STEPS_BEFORE, last - first), 0), last + 1 + max(_STEPS_AFTER, (last - first) // 2))
    times, steps = tracks.times[around], tracks.steps[0, around]
    lines = steps["value"], steps["expected"], steps["lower"], steps["upper"]
    shown = OpenEpisode(
        {},
        result.detector,
        episode.kind,
        episode.start,
        episode.score,
        times,
        *lines,
        [],
        episode.responsible,
        episode.reason,
    )
    if isinstance(result, GroupResult):
        return group_card(shown, episode.members, episode.end)
    return series_card(shown, result.signal.unit, episode.end)


def _forecast_panels(results: list[ForecastResult]) -> list[tuple[str, ForecastResult, Plot]]:
    """The first series of every signal and horizon, then their second ones, and so on."""
    chosen = (
        (number, each) for number in range(_FORECASTS_SHOWN) for each in results if number < len(each.recording.keys)
    )
    panels = []
    for number, result in islice(chosen, _FORECASTS_SHOWN):
        tracks = result.recording.read(range(number, number + 1))
        shown = tracks.times >= tracks.times[-1] - max(_FORECAST_SPAN, 4 * result.seconds)
        lines = (line[shown] for line in (tracks.steps["value"][0], *forecasts.as_due(result, tracks.steps[0])))
        values, forecast, lower, upper = lines
        plot = time_plot(tracks.times[shown], values, forecast, lower, upper, np.zeros(len(values), bool))
        panels.append((result.series(number), result, plot))
    return panels


def _sweeps(findings: list[Findings]) -> dict[tuple[str, float], list[float]]:
    """Alerts a week at each of SENSITIVITIES, by detector and the sensitivity that was used."""
    rates = defaultdict(list)
    for found in findings:
        if found.weeks and found.result.detector != LIMIT:
            rates[found.result.detector, settings_of(found.result).sensitivity].append(found.alerts / found.weeks)
    return {key: np.sum(rows, axis=0).tolist() for key, rows in rates.items()}


def _trainings(findings: list[Findings]) -> Iterator[_Training]:
    for result in (found.result for found in findings):
        if isinstance(result, SignalResult) and result.trainings:
            last = next((run for run in reversed(result.trainings) if run.accepted), result.trainings[-1])
            plot = curve_plot(last.training_loss, last.validation_loss) if len(last.training_loss) > 1 else None
            yield _Training(result.source, len(result.trainings), last, plot)
