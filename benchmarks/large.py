"""100,000 series from a real Prometheus, through the exporter, into another."""

import time

from benchmarks.harness import Row, show
from benchmarks.running import config, cpu_of, peak_megabytes, scratch, wait_until_scoring
from benchmarks.stored import history
from tests.stack import Exporter, Prometheus, wait_for

SERIES, MINUTES = 100_000, 2


def measure() -> list[Row]:
    with (
        scratch() as folder,
        Prometheus(folder / "source", history=history(SERIES, 130 * 60, future=20 * 60)) as source,
        Exporter(folder, source.url, config(history="3h")) as exporter,
        Prometheus(folder / "store", config={"global": {"scrape_interval": "1m"}}) as store,
    ):
        wait_until_scoring(exporter)
        store.scrape("anomaly-exporter", exporter.address)
        wait_for(lambda: store.query(f"count(anomaly_score) == {SERIES}"), timeout=180, what="every score")
        processes = {"exporter": exporter, "Prometheus answering": source, "Prometheus scraping": store}
        before = {name: cpu_of(process) for name, process in processes.items()}
        time.sleep(60 * MINUTES)
        rows = [
            Row(f"100,000 real series, a minute: {name}", (cpu_of(process) - before[name]) / MINUTES, "s")
            for name, process in processes.items()
        ]
        return [*rows, Row("100,000 real series: peak memory", peak_megabytes(exporter), "MB", target="1,000 MB")]


if __name__ == "__main__":
    show(measure())
