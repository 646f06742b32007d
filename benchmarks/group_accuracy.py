"""How well groups find faults and name the member responsible, on generated fleets."""

import argparse
from copy import deepcopy

import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.fleets import FAULTS, FLEETS, with_fault
from detectors.settings import DAY, MINUTE
from training.groups.watch import Watch

_STEP = MINUTE
# Members: how many fleets, and for how many days each is healthy. Faults follow.
_SIZES = {10: (20, 15), 100: (10, 12), 1000: (5, 6)}
_TRIALS = 100  # of each fault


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.group_accuracy", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    Console(width=140).print(fleets(parser.parse_args().seed))
