"""Watching a running `serve` from outside."""

import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from exporter.demo.server import Server
from tests.stack import Exporter

PATIENCE = 1800


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def config(**options: object) -> dict[str, object]:
    """One signal, read without pauses."""
    signal = {"name": "cpu", "query": "cpu", "max_series": 200_000, **options}
    return {"prometheus": {"query_offset": "0s", "history_load": 1, "timeout": "2m"}, "signals": [signal]}


def cpu_of(server: Server) -> float:
    times = psutil.Process(server.pid).cpu_times()
    return times.user + times.system


def peak_megabytes(server: Server) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]) * 1024 / 1e6


def scrape(exporter: Exporter) -> bytes:
    """The body as Prometheus receives it, still compressed."""
    with exporter.get("/metrics", headers={"Accept-Encoding": "gzip"}, stream=True) as reply:
        return reply.raw.read()


def _own_text(exporter: Exporter) -> bytes:
    return exporter.get("/metrics").content.partition(b"# HELP anomaly_exporter_")[2]


def own_metric(exporter: Exporter, name: str) -> float:
    found = re.search(rb"\n%b(?:\{.*\})? (\S+)" % name.encode(), _own_text(exporter))
    return float(found[1]) if found else 0


def wait_until_scoring(exporter: Exporter, signals: int = 1, told: str = "scoring ") -> None:
    """Reads the log, which costs the exporter nothing."""
    deadline = time.monotonic() + PATIENCE
    while exporter.log.count(told) < signals:
        if time.monotonic() > deadline or exporter.process.poll() is not None:
            raise RuntimeError(f"the exporter did not start scoring:\n{exporter.log}")
        time.sleep(0.05)


def wait_until_learned(exporter: Exporter, signals: int = 1) -> None:
    """For signals whose history is long enough to have a stand-in."""
    wait_until_scoring(exporter, signals, "history is learned")


def cpu_a_step(exporter: Exporter, step: int, steps: int) -> float:
    """CPU seconds for a live step and one scrape, measured from just before one step to just before another."""

    def until_just_before_a_step() -> None:
        time.sleep(step - (time.time() + 0.2) % step)

    while any(float(lag) for lag in re.findall(rb"\nanomaly_exporter_lag_seconds\S+ (\S+)", _own_text(exporter))):
        time.sleep(step)  # steps that it has yet to catch up on would count too
    for _ in range(2):
        until_just_before_a_step()
    before = cpu_of(exporter)
    for _ in range(steps):
        scrape(exporter)
        until_just_before_a_step()
    return (cpu_of(exporter) - before) / steps
