"""`explain` over an hour of 10,000 and 100,000 series on a real Prometheus, at the default load."""

import json
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import COMMAND, Row, run_process, show
from benchmarks.running import cpu_of, scratch
from tests.stack import History, Prometheus, run_cli

SCRAPE, BOUNDS = 15, [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, "+Inf"]
SERIES_A_POD = 200  # of 150 gauges and counters, and five histograms


def metrics(pods: int, times: np.ndarray) -> Iterator[History]:
    """One pod's lock waits rise for the last quarter of an hour."""
    rng = np.random.default_rng(pods)
    for pod in range(pods):
        labels = {"namespace": f"team-{pod // 50}", "pod": f"app{pod // 5}-7d4b9c8f6d-{pod:05d}", "job": "pods"}
        for number in range(SERIES_A_POD - 5 * len(BOUNDS)):
            values = rng.lognormal(3, 0.3 * (number % 3), len(times)).round(2)
            if number == 1:
                yield History("lock_waits", labels, times, values * (1 + 9 * (pod == 7) * (times > times[-1] - 900)))
            else:
                name, values = (f"m{number}_total", values.cumsum().round()) if number % 2 else (f"m{number}", values)
                yield History(name, labels, times, values)
        for route in range(5):
            counts = rng.poisson(20, (len(BOUNDS), len(times))).cumsum(axis=0).cumsum(axis=1)
            for bound, values in zip(BOUNDS, counts, strict=True):
                yield History(
                    "duration_seconds_bucket", labels | {"route": str(route), "le": str(bound)}, times, values
                )


def measure() -> list[Row]:
    rows, now = [], int(time.time()) // 60 * 60
    for series in 10_000, 100_000:
        history = metrics(series // SERIES_A_POD, np.arange(now - 4500, now + 1, SCRAPE))
        with scratch() as folder, Prometheus(folder, history=history) as prometheus:
            flags = ["explain", f"--at={now - 600}", f"--prometheus.url={prometheus.url}", "--format=json"]
            before, started = cpu_of(prometheus), time.monotonic()
            seconds, megabytes = run_process([*COMMAND, *flags])
            elapsed, served, largest = time.monotonic() - started, cpu_of(prometheus) - before, series == 100_000
            rows.append(Row(f"time, {series:,} series", elapsed, "s", served, "Prometheus's CPU", "60 s" * largest))
            rows.append(Row(f"CPU, {series:,} series", seconds, "s"))
            rows.append(Row(f"peak memory, {series:,} series", megabytes, "MB", target="1,000 MB" * largest))
            if not largest:
                assert json.loads(run_cli(*flags).stdout)["suspects"][0]["name"] == "app1"
    return rows


if __name__ == "__main__":
    show(measure())
