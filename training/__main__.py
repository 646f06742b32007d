"""Fits the scorer's weights, and measures them on data that they have not seen."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.table import Table

from detectors.scoring.weights import WEIGHTS_FILE
from training.labelled import SETS, labelled_cases, machine_cases, read_labels
from training.rounds import UPDATES, gather
from training.validation import COLUMNS, by_file, by_set, figures, fit_without


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds nab/, kpi/, cloud/ and vms/, as docs/training.md describes")
    parser.add_argument("--output", type=Path, default=WEIGHTS_FILE, help="default: the weights in the package")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--validate", action="store_true", help="also fit without each fold of files, and each set")
    arguments = parser.parse_args()
    folder, seed = arguments.folder, arguments.seed
    for needed in (*(folder / name / "labels.csv" for name in SETS), folder / "vms" / "cpu.csv.gz"):
        if not needed.is_file():
            parser.error(f"{needed} is missing")

    labels = {name: file for source in SETS for name, file in read_labels(folder / source).items()}
    real = [*(case for source in SETS for case in labelled_cases(folder / source)), *machine_cases(folder / "vms")]
    splits = {"nothing": [set[str]()]}
    if arguments.validate:
        splits |= {"the file": by_file(real), "the whole set": by_set(real)}
    held_out = [names for parts in splits.values() for names in parts]
    fitted = iter(fit_without(gather(real, seed), held_out, UPDATES, seed))

    table = Table("held out", *COLUMNS)
    for title, parts in splits.items():
        weights: dict[str, NDArray[Any]] = {}
        for names in parts:
            weights |= dict.fromkeys(names or [case.name for case in real], last := next(fitted))
        if title == "nothing":
            np.save(arguments.output, last)
        table.add_row(title, *(f"{figure:.3g}" for figure in figures(real, labels, weights.__getitem__)))
    Console(width=140).print(table)


if __name__ == "__main__":
    main()
