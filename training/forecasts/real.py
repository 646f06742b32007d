"""The real series on which forecasts are fitted and measured, as means over a quarter of an hour."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from detectors.contract import Ints
from detectors.settings import HOUR, MINUTE, WEEK
from training.case import Case
from training.labelled import gridded

SETS = ("kpi", "cloud", "vms")
HORIZONS = {"1h": HOUR, "16h": 16 * HOUR}
_STEP, _JUDGED_FROM = 15 * MINUTE, 2 * WEEK
_FEWEST_STEPS = 200  # that are judged


def real_cases(folder: Path) -> Iterator[Case]:
    """Hourly series stay hourly."""
    for path in (path for source in SETS for path in sorted((folder / source).glob("*.csv.gz"))):
        names, step, times, values = gridded(path)
        step = max(step, _STEP)
        means = pd.DataFrame(values.T, times // step * step, names).groupby(level=0).mean()
        if step <= HOUR and len(means) > _JUDGED_FROM // step + _FEWEST_STEPS:
            for name in names:
                times, values = means.index.to_numpy(copy=True), means[name].to_numpy(copy=True)
                yield Case(path.parent.name, f"{path.name} {name}", step, times, values, np.isfinite(values))


def origins(case: Case, most: int | None = None) -> Ints:
    """The steps at which forecasts are judged: all from the third week on, or a seeded sample of them."""
    steps = np.arange(_JUDGED_FROM // case.step, len(case.times) - max(HORIZONS.values()) // case.step)
    steps = steps[np.isfinite(case.values[steps])]
    return np.sort(np.random.default_rng(len(case.times)).permutation(steps)[:most])
