"""How a stand-in with two hours of history does on real series, beside a state that has learned two weeks or more."""

import argparse
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from detectors.contract import Ints
from detectors.settings import DAY, HOUR, WEEK
from exporter.config.signals import SignalConfig
from exporter.engine.pipeline import SignalPipeline
from exporter.live.caution import YOUNG_STEPS, cautious_signal
from exporter.series import Frame, key_of
from training.case import Case
from training.labelled import labelled_cases, machine_cases

_MEANWHILE, _EVERY = 3 * HOUR, 31 * HOUR


def episode_starts(signal: SignalConfig, case: Case, steps: slice) -> Ints:
    values = case.values[None, steps]
    outcomes = SignalPipeline(signal).advance(Frame([key_of({})], case.times[steps], values, ~np.isnan(values)))
    starts = np.unique(np.hstack([outcome.episodes["auto"].start for outcome in outcomes]))
    return np.searchsorted(case.times, starts[starts > 0])


def episodes_a_week(cases: list[Case], labelled: bool) -> list[float]:
    counts, trials = np.zeros(3), 0
    for case in cases:
        signal = SignalConfig(name="real", query="x", step=f"{case.step}s")
        whole, length = episode_starts(signal, case, slice(None)), _MEANWHILE // case.step
        for first in range(14 * DAY // case.step, len(case.values) - length, _EVERY // case.step):
            steps = slice(first - YOUNG_STEPS, first + length)
            young = (episode_starts(each, case, steps) for each in (signal, cautious_signal(signal)))
            for kind, starts in enumerate([whole, *young]):
                counts[kind] += (
                    (starts >= first) & (starts < steps.stop) & (case.quiet[starts] | (not labelled))
                ).sum()
            trials += 1
    return list(counts * WEEK / (trials * _MEANWHILE))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stand_in", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the sets that docs/training.md describes")
    folder = parser.parse_args().folder
    table = Table("episodes a series-week", "learned", "two hours", "two hours, cautious")
    for title, cases, labelled in (
        ("kpi, outside its incidents", labelled_cases(folder / "kpi"), True),
        ("vms, all", machine_cases(folder / "vms"), False),
    ):
        table.add_row(title, *(f"{figure:.2f}" for figure in episodes_a_week(list(cases), labelled)))
    Console(width=120).print(table)
