"""Holds a backtest's forecasts against what came next."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detectors.contract import Floats
from detectors.settings import WEEK
from exporter.backtest.recording import Tracks
from exporter.backtest.results import ForecastResult, SignalResult
from exporter.pages.wording import figure

COLUMNS = ["source", "horizon", "forecasts", "mean error", "over last week's value's", "in the 90% interval"]


@dataclass(frozen=True)
class ForecastErrors:
    result: ForecastResult
    count: int  # of the forecasts whose outcome is known
    mean_error: float
    over_last_week: float  # of the median series, at the steps that have a value a week earlier
    covered: float

    def cells(self) -> list[str]:
        """A figure for each of COLUMNS."""
        covered = f"{self.covered:.1%}" if self.count else "-"
        figures = figure(self.mean_error), figure(self.over_last_week, 0.01)
        return [self.result.source, self.result.horizon, f"{self.count:,}", *figures, covered]


def judge(results: list[SignalResult]) -> Iterator[ForecastErrors]:
    for result in (forecast for first in results for forecast in first.forecasts):
        sums = pd.concat(_sums(result, tracks) for tracks in result.recording)
        count = sums["count"].sum()
        ratio = (sums["compared"] / sums["last week"].replace(0, np.nan)).median()
        means = (sums[["error", "covered"]].sum() / count).tolist()
        yield ForecastErrors(result, int(count), means[0], float(ratio), means[1])


def as_due(result: ForecastResult, steps: NDArray[Any]) -> tuple[Floats, ...]:
    """The forecast and its bounds, moved to the first step at or after the time that they are for."""
    ahead = -(-result.seconds // result.recording.step)
    return tuple(_later(steps[line], ahead) for line in ("expected", "lower", "upper"))


def _later(lines: Floats, steps: int) -> Floats:
    moved = np.full_like(lines, np.nan)
    moved[..., steps:] = lines[..., : max(lines.shape[-1] - steps, 0)]
    return moved


def _sums(result: ForecastResult, tracks: Tracks) -> pd.DataFrame:
    """By series."""
    values, (forecast, lower, upper) = tracks.steps["value"], as_due(result, tracks.steps)
    errors, last_week = abs(forecast - values), abs(_later(values, round(WEEK / result.recording.step)) - values)
    terms = {"count": np.isfinite(errors), "error": errors, "covered": (lower <= values) & (values <= upper)}
    terms |= {"compared": errors + 0 * last_week, "last week": last_week + 0 * errors}
    return pd.DataFrame({name: np.nansum(term, axis=1) for name, term in terms.items()})
