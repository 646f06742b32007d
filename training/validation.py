"""Accuracy on data that the weights have not seen."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context
from typing import Any

from numpy.typing import NDArray

from training.case import Case
from training.examples import Bags, run_case
from training.figures import Labels, Scored, alert_figures, machine_figures, nab_figures
from training.fit import SERIES, Recipe, fit

FOLDS = 5
COLUMNS = (
    *("kpi F1", "false a week", "cloud F1", "false a week", "NAB", "NAB, best threshold"),
    *("vms alerts a week", "repeats a week", "new highs caught"),
)
_bags: list[Bags] = []  # the workers inherit them, where a copy for each fit would be gigabytes


def fit_without(
    bags: list[Bags], held_out: list[set[str]], updates: int, seed: int, recipe: Recipe = SERIES
) -> list[NDArray[Any]]:
    """One set of weights for each set of names."""
    _bags[:] = bags
    with get_context("fork").Pool(os.cpu_count()) as pool:
        return pool.starmap(_fit_without, [(names, updates, seed, recipe) for names in held_out], chunksize=1)


def _fit_without(names: set[str], updates: int, seed: int, recipe: Recipe) -> NDArray[Any]:
    return fit([bag for bag in _bags if bag.name not in names], updates, seed, recipe)


def by_file(cases: list[Case]) -> list[set[str]]:
    return [{case.name for case in cases[fold::FOLDS]} for fold in range(FOLDS)]


def by_set(cases: list[Case]) -> list[set[str]]:
    return [
        {case.name for case in cases if case.source == source} for source in sorted({case.source for case in cases})
    ]


def figures(cases: list[Case], labels: Mapping[str, Labels], weights_for: Callable[[str], NDArray[Any]]) -> list[float]:
    """In the order of COLUMNS. Each case is run with the weights for its name."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = list(zip(cases, pool.map(lambda case: run_case(case, weights_for(case.name)), cases), strict=True))
    kpi, cloud, nab = (
        [Scored(labels[case.name], case.times, scores.score[0]) for case, scores in runs if case.source == source]
        for source in ("kpi", "cloud", "nab")
    )
    machines = [(case.step, case.values, s.expected[0], s.score[0]) for case, s in runs if case.source == "vms"]
    return [*alert_figures(kpi), *alert_figures(cloud), *nab_figures(nab), *machine_figures(machines)]
