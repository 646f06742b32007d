"""Runs the detector over cases, and picks the steps to learn from.

A bag is a few steps of which only the highest score counts: an incident, where it should be above 1, or a quiet hour,
where it should not.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from detectors.contract import Block, Floats, Ints, Measure, Scores
from detectors.detector import Auto
from detectors.loop import TRACE
from detectors.scoring.scorer import HEADS, INPUT_NAMES, Head
from detectors.settings import HOUR, Settings
from training.case import MADE, Case, Incident

INCIDENT_STEPS, _QUIET_STEPS = 8, 2  # kept of a bag
_HARD_HOURS, _OTHER_HOURS, _REAL_TIMES = 20, 10, 8  # kept of a generated case, and so many times more of a real one
_NEARLY = 0.9  # an hour with a higher score is always kept
# The weights in use may be blind to the step that matters, so the steps at which these are highest are kept too.
_TELLING = [INPUT_NAMES.index(f"{residual} / median") for residual in ("error", "burst", "drift", "roughness")]
_LONG_INCIDENT, _MISSING = map(INPUT_NAMES.index, ("long incident", "missing steps / longest lateness"))
_CLOCKLESS = 0.15  # the share of generated cases that are predicted without a clock, as `cnn` and `lstm` do


@dataclass(frozen=True)
class Bags:
    """The bags of one case."""

    source: str
    name: str
    incidents: NDArray[Any]  # of TRACE, by bag and step
    heads: Ints  # HEADS stands for any
    worth: Floats
    quiet: NDArray[Any]
    hours: Floats  # that each quiet bag stands for

    def counted(self, share: float) -> Self:
        return replace(self, worth=share * self.worth, hours=share * self.hours)


def run_case(case: Case, weights: NDArray[Any], **options: Any) -> Scores:
    detector = Auto(Settings(case.step), weights)
    state = {name: np.zeros(1, record) for name, record in detector.layout.items()}
    return detector.run(state, case.block, **options)


def collect(cases: Iterable[Case], weights: NDArray[Any], seed: int) -> list[Bags]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(partial(_bags, weights, seed), enumerate(cases)))


def _bags(weights: NDArray[Any], seed: int, numbered: tuple[int, Case]) -> Bags:
    number, case = numbered
    rng, predict = np.random.default_rng([seed, number]), None
    if case.source == "generated" and rng.random() < _CLOCKLESS:
        predict = _clockless(rng.uniform(0.2, 1), run_case(case, weights))
    (trace,) = traces = np.zeros((1, len(case.values)), TRACE)
    scores = run_case(case, weights, predict=predict, trace=traces)
    by_rule = (scores.reason["measure"][0] == Measure.FROZEN) | (trace["error"] < 0)
    score = np.where(np.isnan(scores.score[0]) | by_rule, -1, scores.score[0])

    incidents = [incident for incident in case.incidents if _can_be_found(incident, score, trace)]
    steps = np.array([telling_steps(incident.steps, score, trace, _TELLING) for incident in incidents], int)
    heads = np.array([HEADS if one.head is None else one.head for one in incidents], int)
    worth = np.array([one.worth for one in incidents])
    quiet, hours = quiet_hours(case, score, rng)
    found = trace[steps.reshape(-1, INCIDENT_STEPS)]
    # That the weights in use had flagged an incident already must not be what tells it.
    found["inputs"][[one.steps.stop - one.steps.start > 1 for one in incidents], :, _LONG_INCIDENT] = 0
    return Bags(case.source, case.name, found, heads, worth, trace[quiet], hours)


def _can_be_found(incident: Incident, score: Floats, trace: NDArray[Any]) -> bool:
    """It has a score, and is not the absence of a job that the model has yet to learn."""
    missed = trace["inputs"][incident.steps, _MISSING].max(initial=0) > 0
    return bool((score[incident.steps] >= 0).any() and (missed or incident.head != Head.ABSENT))


def telling_steps(steps: slice, score: Floats, trace: NDArray[Any], telling: list[int]) -> Ints:
    scored = steps.start + np.flatnonzero(score[steps] >= 0)
    ranked = np.r_[trace["inputs"][scored][:, telling].argmax(axis=0), np.argsort(-score[scored])]
    return np.resize(scored[ranked[:INCIDENT_STEPS]], INCIDENT_STEPS)


def quiet_hours(case: Case, score: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """The highest steps of the hardest hours and of a few others, and how many hours each stands for."""
    length = max(HOUR // case.step, _QUIET_STEPS)
    whole = len(score) // length * length
    by_hour = np.where(case.quiet, score, -1)[:whole].reshape(-1, length)
    highest, times = by_hour.max(axis=1), 1 if case.source in MADE else _REAL_TIMES
    ranked = np.argsort(-highest)[: np.count_nonzero(highest >= 0)]
    hard, rest = np.split(ranked, [max(times * _HARD_HOURS, int((highest > _NEARLY).sum()))])
    drawn = rng.permutation(rest)[: times * _OTHER_HOURS]
    hours, stands_for = (
        np.r_[hard, drawn],
        np.r_[np.ones(len(hard)), np.full(len(drawn), len(rest) / max(len(drawn), 1))],
    )
    stress = np.broadcast_to(case.stress, score.shape)[:whole].reshape(-1, length)[hours].max(axis=1)
    best = np.argsort(-by_hour[hours], axis=1)[:, :_QUIET_STEPS]
    best = np.where(np.take_along_axis(by_hour[hours], best, axis=1) >= 0, best, best[:, :1])
    return best + length * hours[:, None], stands_for * stress


def _clockless(gain: float, auto: Scores) -> Callable[[Block], Floats]:
    """A moving average of the values that `auto` trusts."""
    trusted = np.where(np.isnan(auto.trusted[0]), auto.expected[0], auto.trusted[0])
    first = trusted[np.isfinite(trusted)][0]
    return lambda block: np.asarray(first + lfilter([0, gain], [1, gain - 1], np.nan_to_num(trusted - first)))[None]
