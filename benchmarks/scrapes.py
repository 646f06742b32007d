"""How long a scrape takes while the exporter steps, saves and trains."""

import time

import numpy as np

from benchmarks.harness import Row, show
from benchmarks.replay import replaying
from benchmarks.running import config, own_metric, scrape, scratch, wait_until_scoring
from tests.stack import Exporter, wait_for


def measure() -> list[Row]:
    settings = config(step="2s", history="20m", detectors=["auto", {"type": "cnn", "retrain_every": "10s"}])
    with scratch() as folder, replaying(10_000) as source:
        flags = ["--storage.path", folder / "state", "--storage.save-interval=5s"]
        with Exporter(folder, source.url, settings, flags=flags) as exporter:
            wait_until_scoring(exporter)
            waits = []
            for _ in range(600):
                started = time.monotonic()
                scrape(exporter)
                waits.append(1000 * (time.monotonic() - started))
                time.sleep(0.05)
            assert own_metric(exporter, "anomaly_exporter_state_saves_total") > 2
            wait_for(lambda: own_metric(exporter, "anomaly_exporter_training_duration_seconds"), what="a trained model")
    work = "scrape during steps, saves and training, 10,000 series"
    return [
        Row(f"{work}: median", float(np.median(waits)), "ms"),
        Row(f"{work}: 99%", float(np.percentile(waits, 99)), "ms", target="100 ms"),
    ]


if __name__ == "__main__":
    show(measure())
