"""Runs the live engine over a job's frames."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Floats, Ints
from detectors.episodes import Episodes
from detectors.limits.detector import limit_line
from detectors.summaries import LINES
from exporter.backtest.incidents import IncidentRun, Notification
from exporter.backtest.outputs.folder import Folder
from exporter.backtest.outputs.tables import SeriesTable, forecast_file, series_file, write_group
from exporter.backtest.plan import Feed, Job
from exporter.backtest.recording import STEP, Recording
from exporter.backtest.results import AnyResult, Blame, ForecastResult, GroupResult, SignalResult
from exporter.config.groups import peers_by
from exporter.config.signals import LIMIT
from exporter.engine.feed import GroupFeed
from exporter.engine.groups.pipeline import GroupPipeline
from exporter.engine.pipeline import SignalPipeline
from exporter.engine.results import Outcome
from exporter.errors import InputError
from exporter.series import key_of


def score(job: Job, folder: Folder, show: Callable[[float], None]) -> tuple[list[AnyResult], list[Notification]]:
    """Writes each step's figures as they come. Signals and groups that never had a series give no result."""
    show(0)
    with ExitStack() as resources:
        feed = job.open(resources)
        signals = {name: _SignalRun(name, job, feed, folder) for name in feed.signals}
        groups = [_GroupRun(name, job, feed, folder) for name in job.groups]
        incidents = IncidentRun(feed.signals, feed.around)
        # Signals take turns in order of time, so that no group has to keep one's history for another.
        outcomes = heapq.merge(*(run.outcomes() for run in signals.values()), key=lambda pair: pair[1].times[0])
        for name, outcome in outcomes:
            for group in groups:
                group.offer(name, outcome)
            incidents.offer(name, outcome)
            show((outcome.times[-1] - feed.start) / max(feed.end - feed.start, 1))
        notifications = incidents.finish()
    results: list[AnyResult] = [result for run in signals.values() for result in run.results]
    return [result for result in [*results, *(run.result for run in groups)] if result.recording.keys], notifications


class _SignalRun:
    def __init__(self, name: str, job: Job, feed: Feed, folder: Folder) -> None:
        signal = feed.signals[name]
        self._name, self._frames = name, feed.frames[name]
        self._pipeline = SignalPipeline(signal, peers_by=peers_by(name, job.groups.values()))
        self.results = [
            SignalResult(name, Recording(folder.scratch(), signal.step), feed.names, detector, signal)
            for detector in self._pipeline.detectors
        ]
        self._tables = [SeriesTable(folder, series_file(name, signal, each.detector), each) for each in self.results]
        self.results[0].forecasts = self._forecasts = [
            ForecastResult(name, Recording(folder.scratch(), signal.step), feed.names, *horizon)
            for horizon in signal.horizons.items()
        ]
        self._forecast_table = SeriesTable(folder, forecast_file(name), self.results[0], signal.forecast)

    def outcomes(self) -> Iterator[tuple[str, Outcome]]:
        for frame in self._frames(self._pipeline):
            for outcome in self._pipeline.advance(frame):
                self._keep(outcome)
                self._keep_forecasts(outcome)
                yield self._name, outcome
        for result in self.results:
            result.trainings = [run for run in self._pipeline.scoring.reports if run.detector == result.detector]

    def _keep(self, outcome: Outcome) -> None:
        for result, table in zip(self.results, self._tables, strict=True):
            scores = outcome.scores[result.detector]
            rows, numbers = result.recording.seat(outcome.roster)
            if len(rows):
                lines = [outcome.values, scores.expected, scores.lower, scores.upper, scores.score]
                steps = _steps(lines, outcome.episodes[result.detector], rows)
                steps["reason"] = outcome.reasons[result.detector][rows]
                result.recording.add(outcome.times, steps)
                if result.detector == LIMIT and outcome.seconds_left is not None:
                    lines = [outcome.values, limit_line(scores.lower, scores.upper), outcome.seconds_left.round()]
                table.write(outcome.times, numbers, [line[rows] for line in lines])

    def _keep_forecasts(self, outcome: Outcome) -> None:
        rows, numbers = self.results[0].recording.seat(outcome.roster)
        if not (len(rows) and self._forecasts):
            return
        values = outcome.values[rows]
        made = np.where(np.isnan(values), np.nan, np.array(list(outcome.forecasts.values()))[:, :, rows])
        for result, lines in zip(self._forecasts, made, strict=True):
            steps = np.zeros(values.shape, STEP)
            steps["value"], (steps["expected"], steps["lower"], steps["upper"]) = values, lines
            result.recording.seat(outcome.roster)
            result.recording.add(outcome.times, steps)
        self._forecast_table.write(outcome.times, numbers, list(made.transpose(1, 2, 0, 3)))


class _GroupRun:
    def __init__(self, name: str, job: Job, feed: Feed, folder: Folder) -> None:
        group = job.groups[name]
        self._feed, self._pipeline = GroupFeed(group.signals, position=-1), GroupPipeline(group, feed.signals)
        recording = Recording(folder.scratch(), feed.signals[group.signals[0]].step)
        self.result = GroupResult(name, recording, feed.names, group, feed.signals)
        self._folder = folder

    def offer(self, signal: str, outcome: Outcome) -> None:
        if signal not in self.result.group.signals:
            return
        for outcomes in self._feed.offer(signal, outcome):
            scored = self._pipeline.advance(outcomes)
            if self._pipeline.problem:
                raise InputError(self._pipeline.problem)
            rows, numbers = self.result.recording.seat(scored.roster)
            if not len(rows):
                continue
            blames = {}
            for place, column in np.argwhere(scored.members[rows, :, 0] >= 0).tolist():
                members = zip(scored.responsible(rows[place], column), scored.shares[rows[place], column], strict=False)
                time, among = int(scored.times[column]), int(scored.counts[rows[place], column])
                blames[place, column] = [
                    Blame(time, m.signal, key_of(m.labels), float(share), among) for m, share in members
                ]
                self.result.blames[int(numbers[place])] += blames[place, column]
            nothing = np.full_like(scored.score, np.nan)
            steps = _steps([scored.entropy, nothing, nothing, nothing, scored.score], scored.episodes, rows)
            self.result.recording.add(scored.times, steps)
            write_group(self._folder, self.result, scored.times, numbers, steps, blames)


def _steps(lines: list[Floats], episodes: Episodes, rows: Ints) -> NDArray[np.void]:
    steps = np.zeros((len(rows), lines[0].shape[1]), STEP)
    for name, matrix in zip(LINES, lines, strict=True):
        steps[name] = matrix[rows]
    steps["start"], steps["kind"] = episodes.start[rows], episodes.kind[rows]
    return steps
