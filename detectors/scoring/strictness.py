"""Applies a signal's settings to the scorer's verdicts. What is learned does not depend on them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.contract import REASON, Floats, Kind, Kinds, Scores
from detectors.settings import Settings

_HIGHEST_SCORE = 1000.0  # a series that never moved has no band, and its first move would score without limit


class Verdicts(NamedTuple):
    """The verdicts on a block, at the default settings."""

    expected: Floats
    above: Floats  # the band, from the expected value
    below: Floats
    score: Floats
    kind: Kinds
    reason: NDArray[Any]

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> "Verdicts":
        expected, above, below, score = (np.full(shape, np.nan) for _ in range(4))
        return cls(expected, above, below, score, np.zeros(shape, np.int8), np.zeros(shape, REASON))


def apply_settings(settings: Settings, values: Floats, verdicts: Verdicts, trusted: Floats) -> Scores:
    """This uses up the verdicts."""
    predicted, above, below, score, kind, reason = verdicts
    if settings.sensitivity != 1:
        score, above, below = score * settings.sensitivity, above / settings.sensitivity, below / settings.sensitivity
    lower, upper = np.subtract(predicted, below, out=below), np.add(predicted, above, out=above)
    limited = np.isfinite([settings.lowest, settings.highest]).any()
    expected = predicted.clip(settings.lowest, settings.highest) if limited else predicted

    if settings.min_absolute or settings.min_relative:
        least = np.maximum(settings.min_relative * abs(expected), settings.min_absolute or np.finfo(float).tiny)
        lower, upper = np.minimum(lower, expected - least), np.maximum(upper, expected + least)
        score = np.minimum(score, abs(values - expected) / least)
    if settings.direction == "above":
        score *= (values > expected) & (kind != Kind.DIP) & (kind != Kind.SHIFT_DOWN) | (values > upper)
        lower = np.minimum(lower, -np.inf)
    elif settings.direction == "below":
        score *= (values < expected) & (kind != Kind.SPIKE) & (kind != Kind.SHIFT_UP) | (values < lower)
        upper = np.maximum(upper, np.inf)
    if limited:
        lower, upper = (bound.clip(settings.lowest, settings.highest) for bound in (lower, upper))
        score *= (values != expected) | (expected == predicted)  # at a limit, and predicted beyond it
    kind *= score > 1
    return Scores(expected, lower, upper, np.minimum(score, _HIGHEST_SCORE, out=score), kind, trusted, reason)
