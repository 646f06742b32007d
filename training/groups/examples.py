"""Runs the group detector over labelled groups and generated fleets, and picks the steps to learn from."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Floats, Kind, State
from detectors.groups.contract import GroupBlock, GroupScores
from detectors.groups.detector import GroupDetector
from detectors.groups.features import INPUT_NAMES
from detectors.groups.options import GroupOptions
from detectors.groups.scorer import HEADS, TRACE, WEIGHTS
from training.case import Case, Incident
from training.examples import INCIDENT_STEPS, Bags, quiet_hours, telling_steps
from training.groups.fleets import TRIAL, generate, trials, with_mishaps
from training.groups.watch import Watch

# The weights in use may be blind to the step that matters, so the steps at which these are highest are kept too.
_SIZES = ("mean onset", "mean score", "highest distance", "highest regrouped", "highest bonded")
_TELLING = [INPUT_NAMES.index(f"{size} / median") for size in _SIZES]


def plain_group_weights() -> NDArray[Any]:
    """To gather the first examples with: each head is one size over three times its everyday maximum."""
    weights = np.zeros(1, WEIGHTS)
    weights["first"][0, range(HEADS), -1, _TELLING] = weights["second"][..., -1, -1] = weights["last"][..., -1] = 1
    weights["first_bias"][..., -1], weights["last_bias"] = -6, 6 - np.log2(3)
    return weights


class _Tracing(GroupDetector):
    """Keeps what the scorer saw and said, for a single group."""

    def __init__(self, options: GroupOptions, weights: NDArray[Any], steps: list[tuple[Floats, NDArray[Any]]]) -> None:
        super().__init__(options, weights)
        self._note = steps.append  # a copy of the detector goes on writing to the same list

    def run(self, members: State, groups: State, block: GroupBlock, trace: Any = None) -> GroupScores:
        trace = np.zeros((1, len(block.times)), TRACE)
        scores = super().run(members, groups, block, trace)
        by_rule = np.isin(scores.kind[0], (Kind.FLAT, Kind.MISSING))
        self._note((np.where(np.isnan(scores.score[0]) | by_rule, -1, scores.score[0]), trace[0]))
        return scores


class Recorder:
    def __init__(self, weights: NDArray[Any], options: dict[str, Any]) -> None:
        self._steps: list[tuple[Floats, NDArray[Any]]] = []
        self._watch = Watch(**options, detector=partial(_Tracing, weights=weights, steps=self._steps))

    def run(self, values: Floats, on_trial: bool = False) -> tuple[Floats, NDArray[Any]]:
        """The score, or -1 where the networks did not give it, and the trace. A trial teaches the group nothing."""
        self._steps.clear()
        (deepcopy(self._watch) if on_trial else self._watch).advance(values)
        score, trace = map(np.concatenate, zip(*self._steps, strict=True))
        return score, trace


Found = list[tuple[Incident, NDArray[Any]]]


def _found(incidents: list[Incident], score: Floats, trace: NDArray[Any]) -> Found:
    scored = (incident for incident in incidents if (score[incident.steps] >= 0).any())
    return [(incident, trace[telling_steps(incident.steps, score, trace, _TELLING)]) for incident in scored]


def _bags(case: Case, found: Found, score: Floats, trace: NDArray[Any], rng: np.random.Generator) -> Bags:
    quiet, hours = quiet_hours(case, score, rng)
    steps = np.array([steps for _, steps in found], TRACE).reshape(-1, INCIDENT_STEPS)
    heads, worth = np.array([one.head for one, _ in found], int), np.array([one.worth for one, _ in found])
    return Bags(case.source, case.name, steps, heads, worth, trace[quiet], hours)


def labelled_bags(weights: NDArray[Any], seed: int, case: Case) -> Bags:
    score, trace = Recorder(weights, {"step": case.step}).run(case.values)
    return _bags(case, _found(case.incidents, score, trace), score, trace, np.random.default_rng(seed))


def fleet_bags(weights: NDArray[Any], seed: int, number: int) -> Bags:
    fleet = generate(seed, number)
    recorder, (values, incident) = Recorder(weights, fleet.options), with_mishaps(fleet)
    score, trace = recorder.run(values)
    times = fleet.line.times[:-TRIAL]
    case = Case("generated", f"fleet {number}", fleet.line.step, times, values, np.ones(len(times), bool))
    case.quiet[incident] = False
    found = [one for faulty, incidents in trials(fleet) for one in _found(incidents, *recorder.run(faulty, True))]
    return _bags(case, found, score, trace, fleet.line.rng)
