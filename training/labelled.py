"""Real series as cases: the labelled sets, and machines that nobody labelled."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from detectors.contract import Floats, Ints
from detectors.scoring.scorer import Head
from detectors.settings import DAY, HOUR, MINUTE, WEEK
from exporter.backtest.inputs.grid import on_grid, usual_step
from exporter.backtest.inputs.samples import Samples
from training.case import Case, Incident
from training.faults import inject
from training.figures import Labels, in_time, incidents_in, new_highs, repeats
from training.timeline import Background

_FAULTS = 6  # tried on each series
SETS = ("nab", "kpi", "cloud")


def read_labels(folder: Path) -> dict[str, Labels]:
    windows = pd.read_csv(folder / "labels.csv", dtype={"file": str}).sort_values("start")
    paths = {path.name.removesuffix(".csv.gz"): path for path in sorted(folder.glob("*.csv.gz"))}
    judged = json.loads(starts.read_text()) if (starts := folder / "judged_from.json").exists() else {}
    return {
        name: Labels(
            pd.read_csv(path).timestamp.to_numpy(),
            windows[windows.file == name][["start", "end"]].to_numpy(),
            judged.get(name, 0),
        )
        for name, path in paths.items()
    }


def gridded(path: Path) -> tuple[list[str], int, Ints, Floats]:
    """As a backtest would read the file."""
    frame = pd.read_csv(path, index_col="timestamp")
    names = list(frame.columns)
    samples = Samples(names, frame.index.to_numpy(float), np.zeros(len(frame), np.int64), frame.to_numpy(float).T)
    step = usual_step(samples)
    return names, step, *on_grid(samples, step)


def labelled_cases(folder: Path) -> Iterator[Case]:
    """An incident must be flagged in time. The rest of it, and the steps around it, are not judged."""
    for name, labels in read_labels(folder).items():
        _, step, times, values = gridded(folder / f"{name}.csv.gz")
        judged_from = labels.judged_from or times[0] + min((times[-1] - times[0]) / 7, 2 * DAY)
        case = Case(folder.name, name, step, times, values.squeeze(), times >= judged_from)
        for start, end in incidents_in(labels.windows):
            case.quiet &= (times < start - 2 * step) | (times > end + max(30 * MINUTE, 2 * step))
            earliest, deadline = in_time(start, end, step)
            if folder.name == "nab":  # its windows are wide, with the anomaly somewhere in the middle
                deadline = end
            if start >= judged_from:
                case.incidents.append(Incident(slice(*times.searchsorted([earliest, deadline + 1])), Head.RECURRING))
        yield case


def machine_cases(folder: Path) -> Iterator[Case]:
    """A rise that the machine has made on three days is normal, and one far above all that it has done is not."""
    names, step, times, matrix = gridded(folder / "cpu.csv.gz")
    for name, values in zip(names, matrix, strict=True):
        rising = values > pd.Series(values).rolling(DAY // step, min_periods=1).median().to_numpy()
        case = Case(folder.name, name, step, times, values, repeats(values, step) & rising & (times > times[0] + WEEK))
        for high in new_highs(values, step):
            case.quiet[high - HOUR // step : high + HOUR // step] = False
            case.incidents.append(Incident(slice(high - HOUR // step, high + 3), Head.SUDDEN))
        yield case


def with_faults(case: Case, seed: int) -> Case:
    """The same series with generated faults, of which only those are judged."""
    rng = np.random.default_rng([seed, zlib.crc32(case.name.encode())])
    copy = replace(case, values=case.values.copy(), quiet=np.isfinite(case.values), incidents=[])
    series = pd.Series(case.values)
    mean = series.rolling(WEEK // case.step, center=True, min_periods=1).median().to_numpy()
    # Labelled incidents are no part of what the series does by itself.
    normal = series.where(case.quiet | (case.source not in SETS)).interpolate(limit_direction="both").to_numpy()
    inject(
        copy, Background(np.asarray(normal, float), np.nan_to_num(mean), np.ones(len(mean)), ~copy.quiet), rng, _FAULTS
    )
    return replace(copy, source="injected", quiet=np.zeros(len(mean), bool))
