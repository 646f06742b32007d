"""How well `limit` announces that something will run out, beside the `predict_linear` rules that people have."""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from rich.console import Console
from rich.table import Table

from benchmarks.fillings import EXHAUSTIONS, HARMLESS, JUDGED_FROM, Filling, generate
from detectors.contract import Flags, Floats
from detectors.settings import DAY, HOUR, MINUTE
from exporter.config.signals import SignalConfig
from exporter.engine.pipeline import SignalPipeline
from exporter.series import Frame, key_of
from training.timeline import Timeline

Rule = Callable[[Timeline, Floats], Flags]  # whether any of the series' alerts is firing at each step
_BRIDGED = 10 * MINUTE  # an alert that is back within this time is the same one


def ours(line: Timeline, pods: Floats) -> Flags:
    options = {"name": "used", "query": "used", "step": f"{line.step}s", "inherit_by": ["workload"]}
    pipeline = SignalPipeline(SignalConfig.model_validate({**options, "limit": 1, "detectors": []}))
    keys = [key_of({"workload": "app", "pod": str(row)}) for row in range(len(pods))]
    outcomes = pipeline.advance(Frame(keys, line.times, pods, np.isfinite(pods)))
    return np.concatenate([outcome.episodes["limit"].start.any(axis=0) for outcome in outcomes])


def predict_linear(line: Timeline, values: pd.Series, ahead: int) -> pd.Series:
    """Over six hours, as both mixins have it."""
    ages = pd.Series(line.age, dtype=float).where(values.notna())
    past, times = (series.rolling(6 * HOUR // line.step, min_periods=2) for series in (values, ages))
    return past.mean() + past.cov(ages) / times.var() * (ages + ahead - times.mean())


def _held(line: Timeline, condition: pd.Series, seconds: int) -> pd.Series:
    return condition.rolling(seconds // line.step + 1).min() > 0


def node_mixin(line: Timeline, pods: Floats) -> Flags:
    """NodeFilesystemSpaceFillingUp: the warning, and the critical alert."""
    firing = (
        _held(line, (used > least) & (predict_linear(line, used, ahead) > 1), HOUR)
        for used in map(pd.Series, pods)
        for least, ahead in ((0.6, DAY), (0.8, 4 * HOUR))
    )
    return np.any(list(firing), axis=0)


def kubernetes_mixin(line: Timeline, pods: Floats) -> Flags:
    """KubePersistentVolumeFillingUp: the warning, and the critical alert."""
    firing = (
        _held(line, (used > 0.85) & (predict_linear(line, used, 4 * DAY) > 1), HOUR) | _held(line, used > 0.97, MINUTE)
        for used in map(pd.Series, pods)
    )
    return np.any(list(firing), axis=0)


RULES: dict[str, Rule] = {"limit": ours, "node mixin": node_mixin, "Kubernetes mixin": kubernetes_mixin}


def is_in_time(rule: Rule, line: Timeline, filling: Filling) -> bool:
    """The alert is firing with a quarter of the ramp or an hour to spare, whichever is less."""
    spare = min((filling.end - filling.start) / 4, HOUR / line.step)
    return bool(rule(line, filling.pods)[filling.start : int(filling.end - spare) + 1].any())


def false_alerts(rule: Rule, line: Timeline, filling: Filling) -> int:
    firing = line.age[rule(line, filling.pods)]
    return int(np.count_nonzero((np.diff(firing, prepend=-DAY) > _BRIDGED) & (firing >= JUDGED_FROM)))


def compare(seed: int, copies: int, step: int) -> list[Table]:
    tables = []
    for title, cases, measure in (
        ("announced in time", EXHAUSTIONS, is_in_time),
        ("false alerts in two weeks", HARMLESS, false_alerts),
    ):
        table, totals = Table(f"{title}, of {copies} each", *RULES), np.zeros(len(RULES), int)
        for name, make in cases.items():
            drawn = (generate(make, seed, number, step) for number in range(copies))
            counts = np.sum([[measure(rule, *case) for rule in RULES.values()] for case in drawn], axis=0)
            table.add_row(name, *map(str, counts))
            totals += counts
        table.add_row("all", *map(str, totals))
        tables.append(table)
    return tables


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.running_out", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--copies", type=int, default=100)
    parser.add_argument("--step", type=int, default=MINUTE, help="in seconds")
    Console(width=140).print(*compare(**vars(parser.parse_args())))
