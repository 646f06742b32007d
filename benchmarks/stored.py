"""History for the benchmarks that use a real Prometheus."""

import time
from collections.abc import Iterator

import numpy as np

from tests.stack import History


def labels_of(number: int) -> dict[str, str]:
    return {"job": "app", "instance": f"host-{number // 8}:9100", "cpu": str(number % 8)}


def history(series: int, past: int, step: int = 60, future: int = 0) -> Iterator[History]:
    """`past` and `future` are seconds around now. Stored samples that lie ahead stand in for scraping."""
    now, rng = int(time.time()) // step * step, np.random.default_rng(series)
    times = np.arange(now - past, now + future, step)
    for number in range(series):
        values = (2 + np.sin(times / 86400 * 2 * np.pi + number)) * rng.lognormal(0, 0.1, len(times))
        yield History("cpu", labels_of(number), times, values)
