"""What presets without data cost: all of them, beside the one whose signals never sleep."""

import time

from benchmarks.harness import Row, show
from benchmarks.running import cpu_of, scratch
from tests.stack import Exporter, Prometheus

STEP, SETTLING, STEPS = 2, 30, 45


def costs(preset: str) -> list[float]:
    """The exporter's and Prometheus's milliseconds for a step, and the series that a scrape has."""
    config = {"prometheus": {"query_offset": "0s"}, "presets": [{"name": preset, "step": f"{STEP}s", "history": "10m"}]}
    with (
        scratch() as folder,
        Prometheus(folder, version=3) as prometheus,
        Exporter(folder, prometheus.url, config) as exporter,
    ):
        time.sleep(SETTLING * STEP)
        before = {server: cpu_of(server) for server in (exporter, prometheus)}
        time.sleep(STEPS * STEP)
        return [*(1000 * (cpu_of(server) - start) / STEPS for server, start in before.items()), len(exporter.metrics())]


def measure() -> list[Row]:
    works = ("the exporter's CPU for a step", "ms"), ("Prometheus's", "ms"), ("series in a scrape", "series")
    figures = zip(works, costs("auto"), costs("node"), strict=True)
    return [Row(f"{work}, every preset", ours, unit, theirs, "node alone") for (work, unit), ours, theirs in figures]


if __name__ == "__main__":
    show(measure())
