"""What the benchmarks share: CPU timing, and a table of results beside their baselines."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rich.console import Console
from rich.table import Table

COMMAND = [sys.executable, "-m", "exporter"]
# A child's peak memory starts from its parent's, so a small process stands in between.
_LAUNCHER = """
import resource, subprocess, sys

status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    unit: str
    baseline: float | None = None  # in the same unit, measured in the same run
    baseline_name: str = ""
    target: str = ""


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time that this process spent on the work."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def run_process(arguments: list[str], expected_status: int = 0) -> tuple[float, float]:
    """A command's CPU seconds and peak memory in MB."""
    output = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *arguments])
    status, seconds, peak = map(float, output.split())
    if status != expected_status:
        raise subprocess.CalledProcessError(int(status), arguments)
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def show(rows: Iterable[Row]) -> None:
    table = Table("work", "ours", "baseline", "baseline / ours", "target")
    for row in rows:
        baseline = "" if row.baseline is None else f"{_figure(row.baseline)} {row.unit}, {row.baseline_name}"
        ratio = "" if row.baseline is None else _figure(row.baseline / row.ours)
        table.add_row(row.work, f"{_figure(row.ours)} {row.unit}", baseline, ratio, row.target)
    Console(markup=False, width=None if sys.stdout.isatty() else 180).print(table)


def _figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
