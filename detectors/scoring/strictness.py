"""Applies a signal's settings to the scorer's verdicts. What is learned does not depend on them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.contract import REASON, Block, Flags, Floats, Kind, Kinds, Layout, Scores, State
from detectors.scoring.totals import TOTALS, measure_totals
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
    def blank(cls, shape: tuple[int, ...]) -> Verdicts:
        expected, above, below, score = (np.full(shape, np.nan) for _ in range(4))
        return cls(expected, above, below, score, np.zeros(shape, np.int8), np.zeros(shape, REASON))


def settings_layout(settings: Settings) -> Layout:
    return {"totals": TOTALS} if settings.min_absolute or settings.min_relative else {}


def apply_settings(
    settings: Settings, state: State, block: Block, verdicts: Verdicts, seasons: Floats, trusted: Floats
) -> Scores:
    """This uses up the verdicts. Only `min_deviation` needs the `seasons`: the profiles, by horizon, from 0."""
    values, (predicted, above, below, score, kind, reason) = block.values, verdicts
    if settings.sensitivity != 1:
        score, above, below = score * settings.sensitivity, above / settings.sensitivity, below / settings.sensitivity
    lower, upper = np.subtract(predicted, below, out=below), np.add(predicted, above, out=above)
    limited = np.isfinite([settings.lowest, settings.highest]).any()
    expected = predicted.clip(settings.lowest, settings.highest) if limited else predicted

    if "totals" in state:
        least = np.maximum(settings.min_relative * abs(expected), settings.min_absolute or np.finfo(float).tiny)
        lower, upper = np.minimum(lower, expected - least), np.maximum(upper, expected + least)
        deviations, times = abs(values - expected), (settings.step, settings.adapt_after, block.times)
        measure_totals(state["totals"], *times, values, expected, seasons[0], least, deviations, score, kind, reason)
        with np.errstate(over="ignore"):  # `least` may be next to nothing
            score = np.minimum(score, deviations / least)
    if settings.direction == "above":
        score *= _is_towards(kind, values > expected, Kind.SHIFT_UP, Kind.DIP, Kind.SHIFT_DOWN) | (values > upper)
        lower = np.minimum(lower, -np.inf)
    elif settings.direction == "below":
        score *= _is_towards(kind, values < expected, Kind.SHIFT_DOWN, Kind.SPIKE, Kind.SHIFT_UP) | (values < lower)
        upper = np.maximum(upper, np.inf)
    if limited:
        lower, upper = (bound.clip(settings.lowest, settings.highest) for bound in (lower, upper))
        score *= (values != expected) | (expected == predicted)  # at a limit, and predicted beyond it
    kind *= score > 1
    return Scores(expected, lower, upper, np.minimum(score, _HIGHEST_SCORE, out=score), kind, trusted, reason)


def _is_towards(kind: Kinds, by_error: Flags, shift: Kind, *opposite: Kind) -> Flags:
    """The prediction follows a shift, so its errors fall on both sides."""
    return np.asarray((kind == shift) | by_error & (kind != opposite[0]) & (kind != opposite[1]))
