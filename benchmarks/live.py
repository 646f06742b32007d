"""A live step and one gzip scrape through `serve`, against an exporter written the plain way, with no model."""

import gzip
import json

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from benchmarks.harness import Row, cpu_seconds, show
from benchmarks.replay import replaying, reply
from benchmarks.running import config, cpu_a_step, peak_megabytes, scratch, wait_until_scoring
from tests.stack import Exporter


def plain_step(series: int) -> float:
    registry, body = CollectorRegistry(), reply(0, series, 60, 60, 60)
    names = ["container", "instance", "job", "namespace", "pod", "signal"]
    kinds = ("score", "value", "expected", "lower", "upper")
    gauges = [Gauge(f"anomaly_{kind}", kind, names, registry=registry) for kind in kinds]

    def step() -> None:
        for one in json.loads(body)["data"]["result"]:
            for gauge in gauges:
                gauge.labels(**one["metric"], signal="cpu").set(float(one["values"][0][1]))
        gzip.compress(generate_latest(registry))

    # The first of the two runs also creates the gauges.
    return cpu_seconds(step, repeats=2)


def measure() -> list[Row]:
    rows = []
    for series, step, steps in ((1000, 1, 30), (10_000, 1, 10), (100_000, 10, 4)):
        baseline = 1000 * plain_step(series), "json and prometheus-client"
        settings = config(step=f"{step}s", history=f"{150 * step}s")
        with scratch() as folder, replaying(series) as source, Exporter(folder, source.url, settings) as exporter:
            wait_until_scoring(exporter)
            ours, largest = 1000 * cpu_a_step(exporter, step, steps), series == 100_000
            rows.append(Row(f"step and scrape, {series:,} series", ours, "ms", *baseline, "25 times less" * largest))
            if largest:
                rows.append(Row(f"peak memory, {series:,} series", peak_megabytes(exporter), "MB", target="1,000 MB"))
                source.churn = series // 20
                ours = 1000 * cpu_a_step(exporter, step, steps)
                rows.append(Row(f"step and scrape, {series:,} series, 5% replaced", ours, "ms", *baseline))
    return rows


if __name__ == "__main__":
    show(measure())
