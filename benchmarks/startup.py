"""How long a user waits for the commands that should be quick."""

import subprocess
import sys
import time

from benchmarks.harness import COMMAND, Row, show
from benchmarks.running import scratch, wait_until_scoring
from benchmarks.stored import history
from tests.stack import Exporter, Prometheus


def wall_seconds(command: list[str]) -> float:
    times = []
    for _ in range(5):
        started = time.monotonic()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.monotonic() - started)
    return min(times)


def measure() -> list[Row]:
    python = wall_seconds([sys.executable, "-c", "pass"]), "Python alone"
    rows = [
        Row(arguments, wall_seconds([*COMMAND, *arguments.split()]), "s", *python, "0.4 s")
        for arguments in ("--help", "check --offline")
    ]
    settings = {"signals": [{"name": "cpu", "query": "cpu"}]}
    with scratch() as folder, Prometheus(folder, history=history(100, 14 * 86400, future=900)) as prometheus:
        for start in ("first start, compiling", "later starts"):
            started = time.monotonic()
            with Exporter(folder, prometheus.url, settings, environment={"NUMBA_CACHE_DIR": str(folder)}) as exporter:
                wait_until_scoring(exporter)
                seconds = time.monotonic() - started
                assert len(exporter.metrics("anomaly_score")) == 100
            rows.append(Row(f"serve to scores, 100 series, 14 days: {start}", seconds, "s", target="10 s"))
    return rows


if __name__ == "__main__":
    show(measure())
