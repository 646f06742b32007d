"""Fits the weights of the scorers and the forecasts, and measures them on data that they have not seen."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.table import Table

from detectors.scoring.weights import FORECAST_WEIGHTS_FILE, GROUP_WEIGHTS_FILE, WEIGHTS_FILE, shipped_weights
from training import rounds, validation
from training.case import Case
from training.forecasts import examples as forecast_examples
from training.forecasts import figures as forecast_figures
from training.forecasts import fit as forecast_fit
from training.forecasts.real import real_cases
from training.groups import figures as group_figures
from training.groups import rounds as group_rounds
from training.labelled import SETS, labelled_cases, machine_cases, read_labels
from training.validation import by_file, by_set, fit_without

Weights = NDArray[Any]


class Seeds(NamedTuple):
    examples: int
    start: int  # of the weights, and of the order in which they see the examples


# Those of the shipped weights. docs/training.md says how they were chosen.
_SHIPPED = {"series": Seeds(3, 6), "groups": Seeds(1, 1), "forecasts": Seeds(1, 1)}


def fit_series(folder: Path, seeds: Seeds, validate: bool) -> Table:
    labels = {name: file for source in SETS for name, file in read_labels(folder / source).items()}
    real = [*(case for source in SETS for case in labelled_cases(folder / source)), *machine_cases(folder / "vms")]
    fit = partial(fit_without, rounds.gather(real, seeds.examples), updates=rounds.UPDATES, seed=seeds.start)
    return _fit(real, fit, partial(validation.figures, real, labels), validation.COLUMNS, WEIGHTS_FILE, validate)


def fit_groups(folder: Path, seeds: Seeds, validate: bool) -> Table:
    labels = {name: file for source in group_rounds.SETS for name, file in read_labels(folder / source).items()}
    real = [case for source in group_rounds.SETS for case in labelled_cases(folder / source)]
    bags = group_rounds.gather(real, seeds.examples)
    fit = partial(fit_without, bags, updates=group_rounds.UPDATES, seed=seeds.start, recipe=group_rounds.GROUPS)
    figures = partial(group_figures.figures, folder, real, labels)
    return _fit(real, fit, figures, group_figures.COLUMNS, GROUP_WEIGHTS_FILE, validate)


def fit_forecasts(folder: Path, seeds: Seeds, validate: bool) -> Table:
    real = list(real_cases(folder))
    fit = partial(forecast_fit.fit_without, forecast_examples.gather(real, seeds.examples), seed=seeds.start)
    figures = partial(forecast_figures.figures, real)
    return _fit(real, fit, figures, forecast_figures.COLUMNS, FORECAST_WEIGHTS_FILE, validate)


def _fit(
    real: list[Case],
    fit: Callable[[list[set[str]]], list[Weights]],
    figures: Callable[[Callable[[str], Weights]], list[float]],
    columns: Sequence[str],
    file: Path,
    validate: bool,
) -> Table:
    splits = {"nothing": [set[str]()]}
    if validate:
        splits |= {"the file": by_file(real), "the whole set": by_set(real)}
    fitted = fit([names for parts in splits.values() for names in parts])
    np.save(file, fitted[0])
    shipped_weights.cache_clear()  # groups learn from their members' new scores
    table = Table("held out", *columns)
    for title, parts in splits.items():
        weights: dict[str, Weights] = {}
        for names in parts:
            weights |= dict.fromkeys(names or [case.name for case in real], fitted.pop(0))
        table.add_row(title, *(f"{figure:.3g}" for figure in figures(weights.__getitem__)))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the sets that docs/training.md describes")
    parser.add_argument("--only", choices=("series", "groups", "forecasts"), help="fit one of the three networks")
    parser.add_argument("--seed", type=int, help="default: those of the shipped weights")
    parser.add_argument("--validate", action="store_true", help="also fit without each fold of files, and each set")
    arguments = parser.parse_args()
    parts = {
        "series": (fit_series, [*(f"{name}/labels.csv" for name in SETS), "vms/cpu.csv.gz"]),
        "groups": (fit_groups, [f"{name}/labels.csv" for name in group_rounds.SETS]),
        "forecasts": (fit_forecasts, ["kpi/labels.csv", "cloud/labels.csv", "vms/cpu.csv.gz"]),
    }
    chosen = {name: part for name, part in parts.items() if arguments.only in (None, name)}
    for needed in (arguments.folder / file for _, files in chosen.values() for file in files):
        if not needed.is_file():
            parser.error(f"{needed} is missing")
    for name, (fit, _) in chosen.items():
        seeds = _SHIPPED[name] if arguments.seed is None else Seeds(arguments.seed, arguments.seed)
        Console(width=140).print(fit(arguments.folder, seeds, arguments.validate))


if __name__ == "__main__":
    main()
