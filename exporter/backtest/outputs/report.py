"""report.html. It shows the worst of everything, so its size does not grow with the data."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from exporter.backtest import accuracy, forecasts, tuning
from exporter.backtest.findings import SENSITIVITIES, Findings, Trial, settings_of
from exporter.backtest.inputs.incidents import Incident
from exporter.backtest.outputs.folder import Folder, Output
from exporter.backtest.outputs.panels import Panels
from exporter.backtest.results import GroupResult, SignalResult
from exporter.backtest.tally import Tally
from exporter.config.signals import LIMIT
from exporter.engine.training import Report
from exporter.pages.plot import Plot, curve_plot
from exporter.pages.render import render_file
from exporter.pages.wording import counted

REPORT = Output("report.html", b"<!doctype html>\n<!-- anomaly-exporter backtest -->\n")
_SERIES_SHOWN, _GROUPS_SHOWN, _TRAININGS_SHOWN = 20, 10, 12
_NAMED = 3  # of the series that had no score


@dataclass(frozen=True)
class _Training:
    source: str
    runs: int
    last: Report
    plot: Plot | None


@dataclass(frozen=True)
class _Sensitivity:
    value: float
    is_used: bool
    alerts_a_week: float
    caught: int
    incidents: int


def write_report(folder: Folder, tally: Tally) -> None:
    findings, panels = tally.findings, Panels(tally.findings, tally.accuracies, tally.incidents)
    signals = [found for found in findings if isinstance(found.result, SignalResult)]
    groups = [found for found in findings if isinstance(found.result, GroupResult)]
    recordings = {found.result.source: found.result.recording for found in signals}
    page = render_file(
        "report.html",
        tally=tally,
        sources=list(recordings),
        start=min(recording.start for recording in recordings.values()),
        end=max(recording.end for recording in recordings.values()),
        series=sum(len(recording.keys) for recording in recordings.values()),
        rates=_rates(findings),
        title=panels.title,
        series_panels=panels.worst(signals, _SERIES_SHOWN),
        group_panels=panels.worst(groups, _GROUPS_SHOWN),
        known=panels.known(),
        false_alerts=panels.false_alerts(),
        forecast_panels=panels.forecasts([entry.result for entry in tally.forecasts]),
        sweeps=_sweeps(findings, tally.incidents),
        trainings=list(_trainings(signals))[:_TRAININGS_SHOWN],
        unscored=[*tally.left_out, *_unscored(findings)],
        fewest_incidents=tuning.FEWEST_INCIDENTS,
        columns={"accuracy": accuracy.COLUMNS, "advice": tuning.COLUMNS, "forecasts": forecasts.COLUMNS},
    )
    folder.append(REPORT, [page])


def _rates(findings: list[Findings]) -> dict[str, tuple[int, float]]:
    """By detector: its episodes, and how many that is a week for all series together."""
    rates = defaultdict[str, tuple[int, float]](lambda: (0, 0))
    for found in findings:
        episodes, weekly = rates[found.result.detector]
        count = len(found.episodes)
        rates[found.result.detector] = episodes + count, weekly + (count / found.weeks if found.weeks else 0)
    return rates


def _sweeps(findings: list[Findings], incidents: list[Incident]) -> list[tuple[str, list[_Sensitivity]]]:
    """For each detector, and each sensitivity that it was used with."""
    alike = defaultdict[tuple[str, float], list[Findings]](list)
    for found in findings:
        if found.weeks and found.result.detector != LIMIT:
            alike[found.result.detector, settings_of(found.result).sensitivity].append(found)

    def row(used: float, factor: float, same: list[Findings]) -> _Sensitivity:
        alerts = {found: found.trials[Trial(factor, 0)] for found in same}
        delays = accuracy.soonest(accuracy.match(*each, incidents) for each in alerts.items())
        rate = sum(len(each.opened) / found.weeks for found, each in alerts.items())
        return _Sensitivity(used * factor, factor == 1, rate, sum(d < np.inf for d in delays.values()), len(delays))

    return [(name, [row(used, factor, same) for factor in SENSITIVITIES]) for (name, used), same in alike.items()]


def _unscored(findings: list[Findings]) -> Iterator[str]:
    for found in findings:
        if len(numbers := np.flatnonzero(np.isnan(found.peaks))):
            names = ", ".join(map(found.result.series, numbers[:_NAMED])) + ", ..." * (len(numbers) > _NAMED)
            never = "no limit, or no samples" if found.result.detector == LIMIT else "too few samples for a score"
            some = counted(len(numbers), "series", "series")
            yield f"{found.result.source}, {found.result.detector}: {some} had {never}: {names}"


def _trainings(findings: list[Findings]) -> Iterator[_Training]:
    for result in (found.result for found in findings):
        if isinstance(result, SignalResult) and result.trainings:
            last = next((run for run in reversed(result.trainings) if run.accepted), result.trainings[-1])
            plot = curve_plot(last.training_loss, last.validation_loss) if len(last.training_loss) > 1 else None
            yield _Training(result.source, len(result.trainings), last, plot)
