"""What a warm-up of 2,000 series, at the default pace, does to a real Prometheus."""

import time
from collections.abc import Callable

import numpy as np

from benchmarks.harness import Row, show
from benchmarks.running import cpu_of, scratch
from benchmarks.stored import history
from tests.stack import Exporter, Prometheus


def latencies(prometheus: Prometheus, go_on: Callable[[int], bool]) -> list[float]:
    """Milliseconds for a query such as a dashboard makes, ten times a second."""
    waits: list[float] = []
    while go_on(len(waits)):
        started = time.monotonic()
        prometheus.query('sum(avg_over_time(cpu{instance=~"host-1.:9100"}[1h]))')
        waits.append(1000 * (time.monotonic() - started))
        time.sleep(0.1)
    return waits


def measure() -> list[Row]:
    settings = {"signals": [{"name": "cpu", "query": "rate(cpu[5m])", "history": "3d"}]}
    with scratch() as folder, Prometheus(folder, history=history(2000, 3 * 86400, future=900)) as prometheus:

        def watch(go_on: Callable[[int], bool]) -> tuple[float, float]:
            started, before = time.monotonic(), cpu_of(prometheus)
            slowest = float(np.percentile(latencies(prometheus, go_on), 95))
            return (cpu_of(prometheus) - before) / (time.monotonic() - started), slowest

        idle_cores, idle_wait = watch(lambda queries: queries < 100)
        with Exporter(folder, prometheus.url, settings) as exporter:
            cores, wait = watch(lambda queries: "history is learned" not in exporter.log and queries < 10_000)
    return [
        Row("Prometheus's extra CPU during a warm-up of 2,000 series", cores - idle_cores, "cores", target="0.25"),
        Row("a dashboard query meanwhile, 95%", wait, "ms", idle_wait, "without the exporter"),
    ]


if __name__ == "__main__":
    show(measure())
