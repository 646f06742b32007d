"""Recommends settings from known incidents. The gain is measured on periods that the choice did not see."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from detectors.contract import Floats, Ints
from exporter.backtest.accuracy import match, soonest
from exporter.backtest.findings import Findings, Trial, settings_of
from exporter.backtest.inputs.incidents import Incident
from exporter.config.fields import format_duration
from exporter.config.signals import LIMIT

COLUMNS = ["source", "detector", "incidents", "F1 now", "F1 when tuned", "recommended"]
_FOLDS = 5
FEWEST_INCIDENTS = 5
_LEAST_GAIN = 0.03  # in F1; among so many settings, one is always a little better by chance


@dataclass(frozen=True)
class Advice:
    source: str
    detector: str
    incidents: int
    now: float
    tuned: float  # cross-validated
    settings: str  # as in the configuration; nothing, if the present ones are best

    def cells(self) -> list[str]:
        """A text for each of COLUMNS."""
        figures = f"{self.incidents:,}", f"{self.now:.2f}", f"{self.tuned:.2f}"
        return [self.source, self.detector, *figures, self.settings or "keep the settings"]


def advise(findings: list[Findings], incidents: list[Incident]) -> list[Advice]:
    """For each signal or file, and for all those together that have the same settings and step."""
    alike = defaultdict[tuple[str, float, int, int], list[Findings]](list)
    for found in (each for each in findings if each.weeks and each.result.detector != LIMIT):
        settings = settings_of(found.result)
        alike[found.result.detector, settings.sensitivity, settings.open_after, settings.step].append(found)
    together = [
        (f"all {len(each)} at {format_duration(key[-1])}", each) for key, each in alike.items() if len(each) > 1
    ]
    alone = [(found.result.source, [found]) for each in alike.values() for found in each]
    return [advice for each in together + alone if (advice := _advice(*each, incidents)).incidents >= FEWEST_INCIDENTS]


def _advice(source: str, findings: list[Findings], incidents: list[Incident]) -> Advice:
    trials = sorted(findings[0].trials, key=lambda trial: (abs(np.log(trial.factor)), trial.wait))  # the present first
    counts = np.array([_counts(findings, trial, incidents) for trial in trials])
    whole = counts.sum(axis=1)
    held_out = np.sum([counts[_best(whole - counts[:, fold]), fold] for fold in range(_FOLDS)], axis=0)
    now, tuned, best = float(_f1(whole[0])), float(_f1(held_out)), trials[_best(whole)]
    present, settings = settings_of(findings[0].result), []
    if tuned >= now + _LEAST_GAIN:
        settings += [f"sensitivity: {present.sensitivity * best.factor:.3g}"] * (best.factor != 1)
        settings += [f"for: {format_duration(present.open_after + best.wait)}"] * bool(best.wait)
    return Advice(source, findings[0].result.detector, int(whole[0, :2].sum()), now, tuned, ", ".join(settings))


def _counts(findings: list[Findings], trial: Trial, incidents: list[Incident]) -> Ints:
    """Incidents caught and missed, and false alerts, in each fifth of the time."""
    counts, matches = np.zeros((_FOLDS, 3), np.int64), [match(each, each.trials[trial], incidents) for each in findings]
    delays = soonest(matches)
    for found, matched in zip(findings, matches, strict=True):
        edges = np.linspace(found.first_scored, found.last_scored, _FOLDS + 1)[1:-1]
        np.add.at(counts[:, 2], edges.searchsorted(found.trials[trial].opened[matched.false]), 1)
        for incident in matched.delays.keys() & delays.keys():
            counts[edges.searchsorted(incident.start), int(delays.pop(incident) == np.inf)] += 1
    return counts


def _f1(counts: Ints) -> Floats:
    caught, missed, false = np.moveaxis(counts, -1, 0)
    return np.asarray(2 * caught / np.maximum(2 * caught + missed + false, 1))


def _best(counts: Ints) -> int:
    """The trial nearest to the present settings that is about as good as any."""
    scores = _f1(counts)
    return int(np.argmax(scores > scores.max() - _LEAST_GAIN))
