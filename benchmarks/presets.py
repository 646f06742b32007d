"""Prometheus's CPU for a whole warm-up of the node and kubernetes presets, beside their queries alone."""

import time

from benchmarks.estate import estate
from benchmarks.harness import Row, show
from benchmarks.running import cpu_of, scratch, wait_until_learned
from detectors.settings import DAY
from exporter.config.source import load_config
from tests.stack import Exporter, Prometheus

NODES, DAYS = 8, 4


def measure() -> list[Row]:
    presets = [{"name": name, "history": f"{DAYS}d"} for name in ("node", "kubernetes")]
    with scratch() as folder, Prometheus(folder, version=3, history=estate(NODES, DAYS)) as prometheus:
        exporter = Exporter(folder, prometheus.url, {"prometheus": {"history_load": 1}, "presets": presets})
        signals, now, before = load_config(exporter.config_file).signals, int(time.time()), cpu_of(prometheus)
        for signal in signals.values():
            prometheus.api("query_range", query=signal.query, start=now - DAYS * DAY, end=now, step=signal.step)
        baseline, before = cpu_of(prometheus) - before, cpu_of(prometheus)
        with exporter:
            wait_until_learned(exporter, len(signals) + 2)
            ours = cpu_of(prometheus) - before
    return [
        Row(f"Prometheus's CPU, {NODES} nodes, {DAYS} days", ours, "s", baseline, "each query once", "3 times less")
    ]


if __name__ == "__main__":
    show(measure())
