"""Holds a group's scores, and the members that it names, against labelled incidents."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from detectors.groups.detector import GroupDetector
from training.case import Case
from training.figures import Labels, Scored, alert_figures
from training.groups.rounds import SETS
from training.groups.watch import Result, Watch

COLUMNS = ("asd F1", "false a week", "services F1", "false a week", "first member labelled")


def figures(
    folder: Path, cases: list[Case], labels: Mapping[str, Labels], weights_for: Callable[[str], NDArray[Any]]
) -> list[float]:
    """In the order of COLUMNS. Each case is run with the weights for its name."""

    def run(case: Case) -> Result:
        return Watch(case.step, detector=partial(GroupDetector, weights=weights_for(case.name))).run(case.values)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = list(zip(cases, pool.map(run, cases), strict=True))
    scored = (
        [Scored(labels[c.name], c.times, result.score) for c, result in runs if c.source == name] for name in SETS
    )
    named = [right for case, result in runs if case.source == "asd" for right in _named(folder / "asd", case, result)]
    return [*(figure for files in scored for figure in alert_figures(files)), float(np.mean(named))]


def _named(folder: Path, case: Case, result: Result) -> list[bool]:
    """For each incident that was caught, whether the first member named is one of those that its labels list."""
    windows = pd.read_csv(folder / "labels.csv").query("file == @case.name")
    columns, right = pd.read_csv(folder / f"{case.name}.csv.gz", index_col="timestamp", nrows=0).columns, []
    for incident in case.incidents:
        if named := next(filter(None, result.members[incident.steps]), None):
            times = case.times[incident.steps]
            listed = windows.members[(windows.start <= times[-1]) & (windows.end >= times[0])]
            right.append(columns[named[0]] in " ".join(listed).split())
    return right
