"""Many small signals on a real Prometheus, against an exporter written the plain way, with no model."""

import psutil
import requests
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from benchmarks.harness import Row, cpu_seconds, show
from benchmarks.running import cpu_a_step, scratch, wait_until_scoring
from benchmarks.stored import counters
from tests.stack import Exporter, Prometheus

SERIES, STEP, STEPS = 10, 30, 2


def query(number: int) -> str:
    return f'rate(requests_total{{instance="host-{number}:9100"}}[5m])'


def plain_step(prometheus: Prometheus) -> float:
    registry, session, signals = CollectorRegistry(), requests.Session(), 100
    names = ["cpu", "instance", "job"]
    gauges = [Gauge(kind, kind, names, registry=registry) for kind in ("score", "value", "expected", "lower", "upper")]
    session.trust_env = False

    def step() -> None:
        for number in range(signals):
            reply = session.post(f"{prometheus.url}/api/v1/query", {"query": query(number)}, timeout=30)
            for one in reply.json()["data"]["result"]:
                for gauge in gauges:
                    gauge.labels(**one["metric"]).set(float(one["value"][1]))
        generate_latest(registry)

    return cpu_seconds(step) / signals


def measure() -> list[Row]:
    rows, stored = [], counters(2000 * SERIES, 80 * STEP, 60, future=1500, per_host=SERIES)
    with scratch() as folder, Prometheus(folder, history=stored) as prometheus:
        baseline = 1000 * plain_step(prometheus), "requests and prometheus-client"
        for count in (500, 2000):
            options = {"step": f"{STEP}s", "history": f"{70 * STEP}s"}
            signals = [{"name": f"s{number}", "query": query(number), **options} for number in range(count)]
            settings = {"prometheus": {"query_offset": "0s", "history_load": 1}, "signals": signals}
            with Exporter(folder / str(count), prometheus.url, settings) as exporter:
                wait_until_scoring(exporter, count)
                each = 1000 * cpu_a_step(exporter, STEP, STEPS) / count
                rows.append(Row(f"step and scrape of one of {count:,} signals", each, "ms", *baseline, "1.5 ms"))
                rows.append(
                    Row(f"{count:,} signals", psutil.Process(exporter.pid).num_threads(), "threads", target="64")
                )
    return rows


if __name__ == "__main__":
    show(measure())
