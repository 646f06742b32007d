"""Shared by the tests that run `serve` against a real server.

History that reaches into the future stands in for scraping: each step's value is known in advance.
"""

import time

import numpy as np

from tests.stack import History, wait_for

PAST, FUTURE = 400, 3600
NOW = {"prometheus": {"query_offset": "0s"}}


def wave(name, labels, seed=0, start=None, past=PAST):
    """A noisy series with a sample every second. The fraction of each value tells its time."""
    times = (start or int(time.time())) + np.arange(-past, FUTURE)
    noise = np.random.default_rng(seed).normal(50, 3, len(times)).round(1)
    return History(name, labels, times, noise + times % 100_000 / 1e7)


def signal(name="load", query="load", **options):
    return {"name": name, "query": query, "step": "1s", "history": "5m", **options}


def config(*signals, **sections):
    return {**NOW, "signals": list(signals or [signal()]), **sections}


def scored(exporter, count, **labels):
    """Waits until exactly so many series have a score, and returns the scores' samples."""

    def found():
        samples = exporter.metrics("anomaly_score", **labels)
        return [samples] if len(samples) == count else None

    return wait_for(found, what=f"{count} scores")[0]


def learned(exporter):
    """Waits until no signal is scored by a stand-in any more."""

    def done():
        return {sample.value for sample in exporter.metrics("anomaly_exporter_warmup_progress_ratio")} == {1}

    wait_for(done, what="all history")


def samples_read(exporter, name="load"):
    return exporter.value("anomaly_exporter_samples_total", signal=name) or 0


def observe(exporter, steps, **labels):
    """The score that went with each of the next few values of one series."""
    seen = {}

    def enough():
        gauges = {s.name: s.value for s in exporter.metrics(**labels) if s.name in ("anomaly_value", "anomaly_score")}
        if len(gauges) == 2:
            seen[gauges["anomaly_value"]] = gauges["anomaly_score"]
        return len(seen) >= steps

    wait_for(enough, what=f"{steps} steps")
    return seen
