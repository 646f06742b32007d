"""Holds episodes against known incidents."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

import numpy as np

from detectors.settings import MINUTE
from exporter.backtest.findings import Findings
from exporter.backtest.inputs.incidents import Incident
from exporter.backtest.inputs.text import folded
from exporter.backtest.results import GroupResult
from exporter.config.fields import format_duration

_LATE = 10 * MINUTE  # an alert this long after an incident's end still catches it
_RECOVERY = 30 * MINUTE  # and one this long after is not false

COLUMNS = ["detector", "incidents", "caught", "false alerts", "precision", "recall", "F1", "median delay"]
COLUMNS += ["false alerts a week"]


@dataclass(frozen=True)
class Accuracy:
    detector: str
    incidents: int  # those during which there were scores
    delays: list[float]  # of those that were caught
    false_alerts: int
    weeks: float  # summed over files or signals

    def cells(self) -> list[str]:
        """A figure for each of COLUMNS."""
        caught, false = len(self.delays), self.false_alerts
        ratios = (caught, caught + false), (caught, self.incidents), (2 * caught, caught + self.incidents + false)
        return [
            self.detector,
            *(f"{count:,}" for count in (self.incidents, caught, false)),
            *(f"{part / whole:.2f}" if whole else "-" for part, whole in ratios),
            format_duration(round(median(self.delays))) if caught else "-",
            f"{false / self.weeks:.2f}" if self.weeks else "-",
        ]


def judge(findings: list[Findings], incidents: list[Incident]) -> list[Accuracy]:
    by_detector = defaultdict(list)
    for found in findings:
        by_detector[found.result.detector].append(found)
    return [_judge(detector, found, incidents) for detector, found in by_detector.items()]


def _judge(detector: str, findings: list[Findings], incidents: list[Incident]) -> Accuracy:
    delays: dict[Incident, float] = {}
    false_alerts = 0
    for found in findings:
        result, step = found.result, found.result.recording.step
        sources = {
            "",
            *map(folded, (result.source, *(result.group.signals if isinstance(result, GroupResult) else ()))),
        }
        opened, ends = (np.array([getattr(episode, name) for episode in found.episodes]) for name in ("opened", "end"))
        series = np.array([folded(result.series(episode.number)) for episode in found.episodes], object)
        false = np.ones(len(opened), bool)
        for incident in incidents:
            if incident.source not in sources:
                continue
            ours = ends >= incident.start
            if incident.series and not isinstance(result, GroupResult):
                ours &= series == incident.series
            false &= ~(ours & (opened <= incident.end + max(_RECOVERY, 2 * step)))
            if incident.end >= found.first_scored and incident.start <= found.last_scored:
                first = opened[ours & (opened <= incident.end + max(_LATE, step))].astype(float).min(initial=np.inf)
                delays[incident] = min(max(first - incident.start, 0), delays.get(incident, np.inf))
        false_alerts += int(false.sum())
    caught = [delay for delay in delays.values() if delay < np.inf]
    return Accuracy(detector, len(delays), caught, false_alerts, sum(found.weeks for found in findings))
