"""What the node and kubernetes presets read, scraped every 15 seconds."""

import time
from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter

from detectors.contract import Floats
from detectors.settings import DAY
from tests.stack import History

SCRAPE, CORES, PODS_A_NODE = 15, 4, 8
_MODES = {"user": 0.6, "system": 0.3, "iowait": 0.05, "softirq": 0.03, "irq": 0.02, "nice": 0, "steal": 0}


def estate(nodes: int, days: int) -> Iterator[History]:
    now, rng = int(time.time()) // SCRAPE * SCRAPE, np.random.default_rng(0)
    times = np.arange(now - days * DAY, now + 3600, SCRAPE)

    def load() -> Floats:
        """About 0.3, with a daily cycle, a wander, noise and now and then a burst."""
        wander = lfilter([0.01], [1, -0.99], rng.normal(size=len(times)))
        noise = wander + rng.normal(0, 0.1, len(times)) + (rng.random(len(times)) < 0.001)
        return np.asarray((0.3 + 0.1 * np.sin(times / DAY * 2 * np.pi + rng.random())) * np.exp(noise)).clip(0, 1)

    def total(rate: Floats) -> Floats:
        return np.cumsum(SCRAPE * rate).round(2)

    for node in range(nodes):
        machine = {"job": "node", "instance": f"node-{node}:9100"}
        disk = {"device": "sda", "fstype": "ext4"}
        series = [
            ("up", {}, 1),
            ("node_load1", {}, (CORES * load()).round(2)),
            ("node_memory_MemTotal_bytes", {}, 16e9),
            ("node_memory_MemAvailable_bytes", {}, (8e9 - 1e9 * load()).round()),
            ("node_disk_io_time_seconds_total", {"device": "sda"}, total(load())),
            *((f"node_filesystem_{name}", disk, 1e9) for name in ("size_bytes", "files")),
            *(
                (f"node_filesystem_{name}", disk, (5e8 - 1e6 * load()).round())
                for name in ("avail_bytes", "files_free")
            ),
            *(
                (f"node_network_{way}_bytes_total", {"device": "eth0"}, total(1e7 * load()))
                for way in ("receive", "transmit")
            ),
        ]
        for core in range(CORES):
            busy = load()
            rates = {mode: share * busy for mode, share in _MODES.items()} | {"idle": 1 - busy}
            series += [("node_cpu_seconds_total", {"cpu": str(core), "mode": m}, total(r)) for m, r in rates.items()]
        yield from (History(name, machine | labels, times, values) for name, labels, values in series)

        kubelet = {"job": "kubelet", "instance": f"node-{node}:10250"}
        yield History("up", kubelet, times, 1)
        for pod in range(PODS_A_NODE):
            labels = kubelet | {"namespace": "shop", "pod": f"app{pod}-7d4b9c8f6d-x{node + 4}b2z", "container": "app"}
            for name, values in {
                "cpu_usage_seconds_total": total(load()),
                "memory_working_set_bytes": (1e9 + 1e8 * load()).round(),
                "spec_memory_limit_bytes": 4e9,
                "cpu_cfs_periods_total": total(np.full(len(times), 10.0)),
                "cpu_cfs_throttled_periods_total": total(load()).round(),
            }.items():
                yield History(f"container_{name}", labels, times, values)
