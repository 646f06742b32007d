"""Turns any model's predictions into scores, bands and kinds, as strictly as the settings ask."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.calibration.judge import JUDGE, LARGEST, Verdict, judge
from detectors.calibration.pace import Pace
from detectors.calibration.thresholds import threshold_layout, threshold_widths
from detectors.compiled import compiled, inlined
from detectors.contract import Block, Floats, Ints, Kind, Kinds, Layout, Scores, State
from detectors.settings import Settings

_HIGHEST_SCORE = 1000.0  # a series that never moved has no band, and its first move would score without limit


class Verdicts(NamedTuple):
    """The judge's verdicts on a block, at the default settings."""

    expected: Floats
    above: Floats
    below: Floats
    score: Floats
    kind: Kinds

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "Verdicts":
        expected, above, below, score = (np.full(shape, np.nan) for _ in range(4))
        return cls(expected, above, below, score, np.zeros(shape, np.int8))


class Calibration:
    """What is learned does not depend on how strict the settings are, so they can change at any time."""

    def __init__(self, settings: Settings) -> None:
        self.pace = Pace.of(settings)
        self._settings = settings

    @property
    def layout(self) -> Layout:
        return {"judge": JUDGE, **threshold_layout(self._settings.threshold)}

    def run(self, state: State, block: Block, expected: Floats) -> Scores:
        """Score one-step predictions. Where there is none, nothing is scored or learned."""
        verdicts = Verdicts.blank(expected.shape)
        verdicts.expected[:] = expected
        # A fitted model's errors lean to one side through its bias, which says nothing about their tail.
        pace = self.pace._replace(heed_skew=False)
        _judge_block(state["judge"], pace, block.times, block.clock, block.values, verdicts)
        return self.present(state, block.values, verdicts)

    def present(self, state: State, values: Floats, verdicts: Verdicts) -> Scores:
        """Apply the settings to the verdicts, which this uses up."""
        settings = self._settings
        predicted, above, below, score, kind = verdicts
        trusted = np.where((score > 1) & (kind != Kind.FLAT), predicted, values)
        if settings.threshold.method != "auto":
            above = below = threshold_widths(state, settings.threshold, values, predicted)
            score = abs(values - predicted) / above
            kind = np.where(values > predicted, Kind.SPIKE, Kind.DIP).astype(np.int8)
        score *= settings.sensitivity
        lower, upper = predicted - below / settings.sensitivity, predicted + above / settings.sensitivity
        expected = predicted.clip(settings.lowest, settings.highest)

        if settings.min_absolute or settings.min_relative:
            least = np.maximum(settings.min_relative * abs(expected), settings.min_absolute or 1 / LARGEST)
            lower, upper = np.minimum(lower, expected - least), np.maximum(upper, expected + least)
            score = np.minimum(score, abs(values - expected) / least)
        if settings.direction == "above":
            score *= (values > expected) & (kind != Kind.DIP) & (kind != Kind.SHIFT_DOWN) | (values > upper)
            lower = np.minimum(lower, -np.inf)
        elif settings.direction == "below":
            score *= (values < expected) & (kind != Kind.SPIKE) & (kind != Kind.SHIFT_UP) | (values < lower)
            upper = np.maximum(upper, np.inf)
        if np.isfinite([settings.lowest, settings.highest]).any():
            lower, upper = (bound.clip(settings.lowest, settings.highest) for bound in (lower, upper))
            score *= (values != expected) | (expected == predicted)  # at a limit, and predicted beyond it
        kind *= score > 1
        return Scores(expected, lower, upper, np.minimum(score, _HIGHEST_SCORE, out=score), kind, trusted)


@inlined
def enter(verdicts: Verdicts, row: int, column: int, verdict: Verdict) -> None:
    verdicts.above[row, column], verdicts.below[row, column] = verdict.above, verdict.below
    verdicts.score[row, column], verdicts.kind[row, column] = verdict.score, verdict.kind


@inlined
def bounded(value: float) -> float:
    return LARGEST if value > LARGEST else -LARGEST if value < -LARGEST else value


@compiled
def _judge_block(
    judges: NDArray[Any], pace: Pace, times: Ints, clock: Ints, values: Floats, verdicts: Verdicts
) -> None:
    for row in range(len(values)):
        for column in range(len(times)):
            value, expected = bounded(values[row, column]), bounded(verdicts.expected[row, column])
            if not np.isnan(expected):
                verdict = judge(judges[row], pace, times[column], clock[column], value, expected, expected, 0.0, 0.0)
                enter(verdicts, row, column, verdict)
