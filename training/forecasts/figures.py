"""The error of forecasts on real series, over that of last week's value, and how many outcomes the interval holds."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detectors.contract import Floats, Forecasts, Ints
from detectors.settings import WEEK
from training.case import Case
from training.forecasts.examples import run
from training.forecasts.real import HORIZONS, SETS, origins

COLUMNS = tuple(f"{horizon} {title}" for horizon in HORIZONS for title in (*SETS, "all", "held"))


def forecasts_of(case: Case, weights: NDArray[Any]) -> list[Forecasts]:
    return run(case.step, case.times, case.values, list(HORIZONS.values()), weights)[0]


def error_ratio(case: Case, horizon: int, made: Ints, forecasts: Floats) -> float:
    """Of forecasts that were made at these steps."""
    due = made + horizon // case.step
    errors = abs(np.array([forecasts, case.values[due - WEEK // case.step]]) - case.values[due])
    ours, last_week = errors[:, np.isfinite(errors).all(axis=0)].sum(axis=1)
    return float(ours / last_week) if last_week else np.nan


def _held(case: Case, horizon: int, made: Ints, forecasts: Forecasts) -> float:
    outcomes = case.values[made + horizon // case.step]
    inside = (forecasts.lower[0, made] <= outcomes) & (outcomes <= forecasts.upper[0, made])
    return float(inside[np.isfinite(outcomes)].mean())


def medians(rows: Iterable[tuple[str, float]]) -> list[float]:
    """Of each set's series, and of all."""
    figures = pd.DataFrame(rows, columns=["set", "figure"])
    return [*figures.groupby("set").figure.median()[list(SETS)], figures.figure.median()]


def figures(cases: list[Case], weights_for: Callable[[str], NDArray[Any]]) -> list[float]:
    """In the order of COLUMNS. Each case is run with the weights for its name."""
    runs, row = [(case, origins(case), forecasts_of(case, weights_for(case.name))) for case in cases], []
    for at, horizon in enumerate(HORIZONS.values()):
        row += medians((case.source, error_ratio(case, horizon, made, f[at].value[0, made])) for case, made, f in runs)
        row.append(float(np.median([_held(case, horizon, made, f[at]) for case, made, f in runs])))
    return row
