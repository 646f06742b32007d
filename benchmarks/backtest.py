"""Whole `backtest` commands beside pandas reading the same file and writing one of the same shape."""

import gzip
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import COMMAND, Row, run_process, show

_PANDAS = """
import sys
import pandas as pd

rows = pd.read_csv(sys.argv[1], index_col=0).stack().rename("value").to_frame()
for number, name in enumerate(["expected", "lower", "upper", "score"]):
    rows[name] = rows["value"] / (1.01 + number)
rows.to_csv(sys.argv[2])
"""


def write_file(path: Path, series: int, steps: int, iso: bool = False) -> Path:
    """Daily cycles with noise, and a spike in a thousand steps."""
    random = np.random.default_rng(series)
    times = 1_704_067_200 + 60 * np.arange(steps)
    values = 50 + 20 * np.sin(times / 86400 * 2 * np.pi)[:, None] + random.normal(0, 2, (steps, series))
    values += 40 * (random.random(values.shape) < 0.001)
    index = pd.to_datetime(times, unit="s") if iso else times
    pd.DataFrame(values.round(3), index).add_prefix("pod-").to_csv(path, index_label="timestamp")
    return path


def _least(command: list[str]) -> float:
    return min(run_process(command)[0] for _ in range(2))


def _file_rows(work: str, file: Path) -> list[Row]:
    command = [*COMMAND, "backtest", str(file), "--output", str(file.with_name("results"))]
    baseline = _least([sys.executable, "-c", _PANDAS, str(file), str(file.with_name("pandas.csv"))])
    plain, reported = _least([*command, "--no-report"]), _least(command)
    size = (file.with_name("results") / "report.html").stat().st_size
    return [
        Row(f"backtest, {work}", plain, "CPU s", baseline, "pandas", "at least 0.67"),
        Row(f"the same, with a report of {size / 1e6:.1f} MB", reported, "CPU s", baseline, "pandas"),
    ]


def _memory_rows(file: Path) -> list[Row]:
    def peak(path: Path, status: int = 0) -> float:
        return run_process([*COMMAND, "backtest", str(path), "--output", f"{file}.out", "--no-report"], status)[1]

    series, steps, packed = 1000, 20_000, file.with_suffix(".csv.gz")
    small = peak(write_file(file, 2, 200))
    extra = peak(write_file(file, series, steps)) - small
    with gzip.open(packed, "wb", 1) as bomb:
        bomb.writelines([b"0" * (1 << 20)] * 1025)
    return [
        Row("memory for a small file", small, "MB"),
        Row(
            f"and more for {series:,} series of {steps:,} steps",
            extra,
            "MB",
            8e-6 * series * steps,
            "its numbers",
            "0.5",
        ),
        Row("memory to refuse 1 GiB in a gzip file", peak(packed, status=2), "MB", target="300 MB"),
    ]


def measure() -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "input.csv")
        run_process([*COMMAND, "backtest", str(write_file(file, 2, 200)), "--output", f"{folder}/compiled"])
        for series, steps, iso in [(1, 100_000, False), (1, 1_000_000, False), (1, 500_000, True)]:
            work = f"one series of {steps:,} steps, {'ISO' if iso else 'Unix'} times"
            rows += _file_rows(work, write_file(file, series, steps, iso))
        for series, steps in [(1000, 300), (10_000, 300)]:
            rows += _file_rows(f"{series:,} series of {steps:,} steps", write_file(file, series, steps))
        rows += _memory_rows(file)
    return rows


if __name__ == "__main__":
    show(measure())
