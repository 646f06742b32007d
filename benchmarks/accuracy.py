"""How well a detector finds labelled incidents, beside simple rules.

The shipped weights were fitted on these files. `python -m training --validate` gives the accuracy on unseen ones.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.table import Table

from benchmarks.harness import COMMAND
from detectors.settings import DAY, WEEK
from training.figures import Scored, alert_figures, nab_figures
from training.labelled import SETS, read_labels

Results = list[tuple[Scored, pd.DataFrame]]


def _large_step(values: pd.Series, step: int) -> pd.Series:
    """A step above twice the week's 99th percentile of steps."""
    steps = values.diff().abs()
    return steps / (2 * steps.rolling(WEEK // step, min_periods=60).quantile(0.99).shift())


def _median_and_mad(values: pd.Series, step: int) -> pd.Series:
    """Five robust deviations from the day's median."""
    distance = (values - values.rolling(DAY // step, min_periods=20).median().shift()).abs()
    return distance / (5 * 1.4826 * distance.rolling(DAY // step, min_periods=20).median().shift())


_RULES = {"large step": _large_step, "median and MAD": _median_and_mad}


def backtest(folder: Path, detector: str) -> Results:
    """Each file with the detector's scores, and the backtest's output."""
    paths = sorted(folder.glob("*.csv.gz"))
    results = []
    with tempfile.TemporaryDirectory() as output:
        command = [*COMMAND, "backtest", *paths, "--detector", detector, "--no-report", "--output", output]
        subprocess.run(command, check=True, capture_output=True)
        for name, labels in read_labels(folder).items():
            frame = pd.read_csv(f"{output}/{name}.csv")
            results.append((Scored(labels, frame.timestamp.to_numpy(), frame.score.to_numpy()), frame))
    return results


def _by_rule(rule: str, file: Scored, frame: pd.DataFrame) -> Scored:
    if rule not in _RULES:
        return file
    scores = _RULES[rule](frame.value.dropna(), int(file.times[1] - file.times[0])).reindex(frame.index)
    return Scored(file.labels, file.times, scores.to_numpy())


def accuracy(sets: Mapping[str, Results], detector: str) -> Table:
    table = Table("detector", "NAB", "NAB, best threshold", "kpi F1", "false a week", "cloud F1", "false a week")
    for rule in (detector, *_RULES):
        scored = {name: [_by_rule(rule, *result) for result in results] for name, results in sets.items()}
        alerts = (f"{figure:.3f}" for figure in (*alert_figures(scored["kpi"]), *alert_figures(scored["cloud"])))
        table.add_row(rule, *(f"{figure:.1f}" for figure in nab_figures(scored["nab"])), *alerts)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds nab/, kpi/ and cloud/, each with NAME.csv.gz and labels.csv")
    parser.add_argument("--detector", default="auto")
    arguments, console = parser.parse_args(), Console(width=140)
    sets = {name: backtest(arguments.folder / name, arguments.detector) for name in SETS}
    console.print(accuracy(sets, arguments.detector))
