"""Holds episodes against known incidents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import numpy as np

from detectors.contract import Flags
from detectors.settings import MINUTE
from exporter.backtest.findings import Alerts, Findings, sources_of
from exporter.backtest.inputs.incidents import Incident
from exporter.backtest.results import GroupResult
from exporter.config.fields import format_duration

_LATE = 10 * MINUTE  # an alert this long after an incident's end still catches it
_RECOVERY = 30 * MINUTE  # and one this long after is not false

COLUMNS = ["detector", "incidents", "caught", "false alerts", "precision", "recall", "F1", "median delay"]
COLUMNS += ["false alerts a week"]


class Match(NamedTuple):
    delays: dict[Incident, float]  # of those during which there were scores; infinite if it was missed
    false: Flags  # by alert


@dataclass(frozen=True)
class Accuracy:
    detector: str
    matches: dict[Findings, Match]

    @property
    def delays(self) -> dict[Incident, float]:
        return soonest(self.matches.values())

    def cells(self) -> list[str]:
        """A figure for each of COLUMNS. The last is for all series together."""
        delays = [delay for delay in self.delays.values() if delay < np.inf]
        incidents, caught = len(self.delays), len(delays)
        false = sum(int(match.false.sum()) for match in self.matches.values())
        ratios = (caught, caught + false), (caught, incidents), (2 * caught, caught + incidents + false)
        rates = [match.false.sum() / found.weeks for found, match in self.matches.items() if found.weeks]
        return [
            self.detector,
            *(f"{count:,}" for count in (incidents, caught, false)),
            *(f"{part / whole:.2f}" if whole else "-" for part, whole in ratios),
            format_duration(round(median(delays))) if caught else "-",
            f"{sum(rates):.2f}" if rates else "-",
        ]


def judge(findings: list[Findings], incidents: list[Incident]) -> list[Accuracy]:
    by_detector = defaultdict[str, dict[Findings, Match]](dict)
    for found in findings:
        by_detector[found.result.detector][found] = match(found, found.alerts, incidents)
    return [Accuracy(*each) for each in by_detector.items()]


def soonest(matches: Iterable[Match]) -> dict[Incident, float]:
    delays: dict[Incident, float] = {}
    for incident, delay in (each for match in matches for each in match.delays.items()):
        delays[incident] = min(delay, delays.get(incident, np.inf))
    return delays


def match(found: Findings, alerts: Alerts, incidents: list[Incident]) -> Match:
    step, delays, false = found.result.recording.step, {}, np.ones(len(alerts.opened), bool)
    for incident, numbers in concerning(found, incidents):
        ours = alerts.end >= incident.start
        if numbers:
            ours &= np.isin(alerts.number, numbers)
        false &= ~(ours & (alerts.opened <= incident.end + max(_RECOVERY, 2 * step)))
        if incident.end >= found.first_scored and incident.start <= found.last_scored:
            timely = alerts.opened[ours & (alerts.opened <= incident.end + max(_LATE, step))]
            delays[incident] = max(timely.astype(float).min(initial=np.inf) - incident.start, 0)
    return Match(delays, false)


def concerning(found: Findings, incidents: list[Incident]) -> Iterator[tuple[Incident, list[int]]]:
    """With the numbers of the series that each names. None means all."""
    result = found.result
    sources = {"", *sources_of(result)}
    for incident in (each for each in incidents if each.source in sources):
        if not incident.series or isinstance(result, GroupResult):
            yield incident, []
        elif numbers := found.numbers_by_name.get(incident.series):
            yield incident, numbers
