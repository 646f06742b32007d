"""History for the benchmarks that use a real Prometheus."""

import time
from collections.abc import Iterator

import numpy as np

from tests.stack import History


def labels_of(number: int, per_host: int = 8) -> dict[str, str]:
    return {"job": "app", "instance": f"host-{number // per_host}:9100", "cpu": str(number % per_host)}


def history(series: int, past: int, step: int = 60, future: int = 0) -> Iterator[History]:
    """`past` and `future` are seconds around now. Stored samples that lie ahead stand in for scraping."""
    now, rng = int(time.time()) // step * step, np.random.default_rng(series)
    times = np.arange(now - past, now + future, step)
    for number in range(series):
        values = (2 + np.sin(times / 86400 * 2 * np.pi + number)) * rng.lognormal(0, 0.1, len(times))
        yield History("cpu", labels_of(number), times, values)


def counters(series: int, past: int, step: int, future: int, per_host: int = 8) -> Iterator[History]:
    for number, rates in enumerate(history(series, past, step, future)):
        yield History(
            "requests_total", labels_of(number, per_host), rates.times, np.cumsum(rates.values * step).round(2)
        )
