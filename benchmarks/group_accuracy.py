"""How well groups find faults and name the member responsible: on generated fleets, and on labelled machines."""

import argparse
import json
import subprocess
import tempfile
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console
from rich.table import Table

from benchmarks.fleets import FAULTS, FLEETS, Watch, with_fault
from benchmarks.harness import COMMAND
from detectors.settings import DAY, HOUR, MINUTE
from training.figures import count_alerts

_STEP = MINUTE
# Members: how many fleets, and for how many days each is healthy. Faults follow.
_SIZES = {10: (20, 15), 100: (10, 12), 1000: (5, 6)}
_TRIALS = 100  # of each fault
_HELD_OUT = {"omi-9", "omi-10", "omi-11", "omi-12"}  # reported apart: see docs/groups.md


def fleets(seed: int) -> Table:
    table = Table(
        "fleet", "members", "false alerts", "in days", *FAULTS, title="Trials flagged in time, and named first"
    )
    for fleet, generate in FLEETS.items():
        for members, (copies, days) in _SIZES.items():
            rng, steps = np.random.default_rng([seed, members]), days * DAY // _STEP
            alerts, flagged, named = 0, dict.fromkeys(FAULTS, 0), dict.fromkeys(FAULTS, 0)
            for _ in range(copies):
                watch, values = Watch(_STEP), generate(rng, members, steps + 100, _STEP)
                alerts += watch.run(values[:, :steps]).alerts(_STEP)
                for name in [*FAULTS] * (_TRIALS // copies):
                    member, faulty = with_fault(rng, fleet, FAULTS[name], values, steps)
                    first = deepcopy(watch).run(faulty).first_named
                    flagged[name] += first is not None
                    named[name] += first == member
            trials = (f"{flagged[name]}, {named[name]} of {_TRIALS}" for name in FAULTS)
            table.add_row(fleet, str(members), str(alerts), str(copies * days), *trials)
    return table


def _machine(scores: pd.DataFrame, labels: pd.DataFrame, judged_from: int) -> list[int]:
    """Incidents, those caught, those whose first member is a labelled one, and false alerts."""
    step = int(scores.timestamp.diff().median())
    flagged = scores[(scores.score > 1) & (scores.timestamp >= judged_from)]
    labels = labels.sort_values("start")
    apart = labels.start - labels.end.cummax().shift() >= HOUR
    false, incidents, caught, named = np.ones(len(flagged), bool), 0, 0, 0
    for _, windows in labels.groupby(apart.cumsum()):
        start, end = windows.start.min(), windows.end.max()
        false &= ~flagged.timestamp.between(start - 2 * step, end + HOUR // 2).to_numpy()
        in_time = flagged[flagged.timestamp.between(start - 2 * step, min(start + HOUR, end + 10 * MINUTE))]
        incidents += start >= judged_from
        if start >= judged_from and len(in_time):
            caught += 1
            named += in_time.members.iloc[0].split()[0] in " ".join(windows.members).split()
    return [incidents, caught, named, count_alerts(flagged.timestamp.to_numpy()[false])]


def machines(folder: Path) -> Table:
    files = {path.name.removesuffix(".csv.gz"): path for path in sorted(folder.glob("*.csv.gz"))}
    labels, judged_from = pd.read_csv(folder / "labels.csv"), json.loads((folder / "judged_from.json").read_text())
    with tempfile.TemporaryDirectory() as output:
        command = [*COMMAND, "backtest", *map(str, files.values()), "--group", "--no-report", "--output", output]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        counts = {
            name: _machine(pd.read_csv(f"{output}/{name}.group.csv"), labels[labels.file == name], judged_from[name])
            for name in files
        }
    table = Table("servers", "incidents", "caught", "first member labelled", "false alerts", "F1", title=folder.name)
    for part, names in {"tuning": files.keys() - _HELD_OUT, "others": files.keys() & _HELD_OUT, "all": files}.items():
        if names:
            incidents, caught, _, false = totals = np.sum([counts[name] for name in names], axis=0)
            table.add_row(part, *map(str, totals), f"{2 * caught / (caught + incidents + false):.2f}")
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.group_accuracy", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="labelled machines; without it, fleets are generated")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    Console(width=140).print(machines(arguments.folder) if arguments.folder else fleets(arguments.seed))
