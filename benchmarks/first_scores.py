"""From a start to the first scores, on a real Prometheus, with the default history and load."""

import time

from benchmarks.harness import Row, show
from benchmarks.running import peak_megabytes, scratch, wait_until_scoring
from benchmarks.stored import counters
from tests.stack import Exporter, Prometheus


def measure() -> list[Row]:
    rows = []
    for series, target in ((10_000, "30 s"), (100_000, "180 s")):
        settings = {"signals": [{"name": "requests", "query": "rate(requests_total[5m])", "max_series": series}]}
        with scratch() as folder, Prometheus(folder, history=counters(series, 3 * 3600, 60, future=1500)) as prometheus:
            started = time.monotonic()
            with Exporter(folder, prometheus.url, settings) as exporter:
                wait_until_scoring(exporter)
                rows.append(Row(f"first scores, {series:,} series", time.monotonic() - started, "s", target=target))
                rows.append(Row(f"peak memory until then, {series:,} series", peak_megabytes(exporter), "MB"))
                assert exporter.get("/metrics").content.count(b"\nanomaly_score{") == series
    return rows


if __name__ == "__main__":
    show(measure())
