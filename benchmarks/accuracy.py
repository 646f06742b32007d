"""How well a detector finds labelled incidents, and how well `auto` forecasts, beside simple rules.

The shipped weights were fitted on these files. `python -m training --validate` gives the accuracy on unseen ones.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console
from rich.table import Table

from benchmarks.harness import COMMAND
from detectors.contract import Block
from detectors.detector import Auto
from detectors.settings import DAY, HOUR, WEEK, Settings
from tests.detectors.fitted import clock_of, fresh_state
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


def forecast_ratio(frame: pd.DataFrame, horizon: int) -> float:
    """The forecast's mean error from the third week on, over that of the same time last week."""
    times, values = frame.timestamp.to_numpy(copy=True), frame.value.to_numpy(copy=True)
    step = int(times[1] - times[0])
    detector, ahead, week = Auto(Settings(step)), horizon // step, WEEK // step
    state, errors, done = fresh_state(detector, 1), [], 0
    for now in range(2 * week, len(times) - ahead, max(HOUR // step, 1)):
        part, done, then = slice(done, now + 1), now + 1, int(times[now + ahead])
        detector.run(state, Block(times[part], clock_of(times[part]), values[None, part], values[None, part]))
        forecast = detector.forecast(state, int(times[now]), then, clock_of(then))[0]
        errors.append(abs(np.array([forecast, values[now + ahead - week]]) - values[now + ahead]))
    ours, last_week = pd.DataFrame(errors, columns=[0, 1], dtype=float).dropna().mean()
    return float(ours / last_week) if last_week else np.nan


def accuracy(sets: Mapping[str, Results], detector: str) -> Table:
    table = Table("detector", "NAB", "NAB, best threshold", "kpi F1", "false a week", "cloud F1", "false a week")
    for rule in (detector, *_RULES):
        scored = {name: [_by_rule(rule, *result) for result in results] for name, results in sets.items()}
        alerts = (f"{figure:.3f}" for figure in (*alert_figures(scored["kpi"]), *alert_figures(scored["cloud"])))
        table.add_row(rule, *(f"{figure:.1f}" for figure in nab_figures(scored["nab"])), *alerts)
    return table


def forecasts(sets: Mapping[str, Results]) -> Table:
    table = Table("horizon", *SETS, title="Forecast error over that of last week's value: median (series below 1)")
    for label, horizon in {"1h": HOUR, "1d": DAY}.items():
        ratios = (pd.Series([forecast_ratio(frame, horizon) for _, frame in sets[name]]).dropna() for name in SETS)
        table.add_row(label, *(f"{r.median():.2f} ({(r < 1).sum()} of {len(r)})" for r in ratios))
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds nab/, kpi/ and cloud/, each with NAME.csv.gz and labels.csv")
    parser.add_argument("--detector", default="auto")
    arguments, console = parser.parse_args(), Console(width=140)
    sets = {name: backtest(arguments.folder / name, arguments.detector) for name in SETS}
    console.print(accuracy(sets, arguments.detector))
    if arguments.detector == "auto":
        console.print(forecasts(sets))
