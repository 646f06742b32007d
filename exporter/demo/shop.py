"""The demo's sample data: a web shop with daily and weekly patterns, and incidents on request."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detectors.settings import DAY
from exporter.demo.prometheus import History, series_text

STEP = 10


@dataclass(frozen=True)
class Gauge:
    name: str
    instance: str
    idle: float
    busy: float
    noise: float

    @property
    def labels(self) -> dict[str, str]:
        return {"job": "shop", "instance": self.instance}


@dataclass(frozen=True)
class Incident:
    story: str
    gauge: Gauge
    factor: float


_CHECKOUT_LATENCY = Gauge("shop_latency_seconds", "checkout", 0.18, 0.26, 0.04)
_SEARCH_TRAFFIC = Gauge("shop_requests_per_second", "search", 120, 600, 0.03)
_WEB_CPU = [Gauge("shop_cpu_ratio", f"web-{number}", 0.12, 0.36, 0.03) for number in range(1, 5)]
_GAUGES = [
    _CHECKOUT_LATENCY,
    Gauge("shop_latency_seconds", "search", 0.04, 0.07, 0.05),
    Gauge("shop_requests_per_second", "checkout", 15, 80, 0.04),
    _SEARCH_TRAFFIC,
    *_WEB_CPU,
]

INCIDENTS = [
    Incident("checkout becomes three times as slow", _CHECKOUT_LATENCY, 3),
    Incident("a runaway process takes the CPU of web-3", _WEB_CPU[2], 2.5),
    Incident("search loses most of its traffic", _SEARCH_TRAFFIC, 0.3),
]

_SIGNALS: dict[str, dict[str, object]] = {
    "latency": {"query": "shop_latency_seconds", "unit": "seconds", "direction": "above"},
    "traffic": {"query": "shop_requests_per_second", "unit": "requests/s", "forecast": ["1h"]},
    "cpu": {"query": "shop_cpu_ratio", "unit": "ratio"},
}
EXPORTER_CONFIG = {
    "prometheus": {"query_offset": "2s"},
    "signals": [
        {"name": name, "step": f"{STEP}s", "range": [0, None], "keep_firing_for": "1m", **options}
        for name, options in _SIGNALS.items()
    ],
    "groups": [{"name": "web", "signals": ["cpu"], "by": ["job"]}],
}


class Shop:
    def __init__(self) -> None:
        self.incident: Incident | None = None
        self._random = np.random.default_rng(0)

    def history(self) -> Iterator[History]:
        """The two weeks up to now."""
        now = int(time.time())
        times = np.arange(now - 14 * DAY, now + 1, STEP)
        for gauge in _GAUGES:
            yield History(gauge.name, gauge.labels, times, self._values(gauge, times))

    def scrape(self) -> str:
        now, incident = np.array([int(time.time())]), self.incident
        lines = []
        for gauge in _GAUGES:
            factor = incident.factor if incident and incident.gauge is gauge else 1
            lines.append(f"{series_text(gauge.name, gauge.labels)} {self._values(gauge, now)[0] * factor:.5g}\n")
        return "".join(lines)

    def _values(self, gauge: Gauge, times: NDArray[np.int64]) -> NDArray[np.float64]:
        days = times / DAY
        weekend = (times // DAY + 3) % 7 >= 5  # 1970 began on a Thursday
        load = np.sin(np.pi * days) ** 2 * np.where(weekend, 0.6, 1)
        level = gauge.idle + (gauge.busy - gauge.idle) * load
        values: NDArray[np.float64] = level * self._random.normal(1, gauge.noise, len(times))
        return values.round(5)
