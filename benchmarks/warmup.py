"""Reading two weeks of history through `serve`, then saving, restarting and showing it: CPU and memory."""

import json
import time

from benchmarks.harness import Row, cpu_seconds, show
from benchmarks.replay import replaying, reply
from benchmarks.running import config, cpu_of, own_metric, peak_megabytes, scratch, wait_until_learned
from tests.stack import Exporter


def plain_nanoseconds() -> float:
    body = reply(0, 1000, 0, 60 * 499, 60)

    def decode() -> list[list[float]]:
        return [[float(value) for _, value in one["values"]] for one in json.loads(body)["data"]["result"]]

    return cpu_seconds(decode) / 500_000 * 1e9


def measure() -> list[Row]:
    rows, baseline = [], plain_nanoseconds()
    for series, step in ((100, "1m"), (1000, "1m"), (10_000, "5m")):
        with scratch() as folder, replaying(series) as source:
            exporter = Exporter(folder, source.url, config(step=step), flags=["--storage.path", folder / "state"])
            with exporter:
                before = cpu_of(exporter)
                wait_until_learned(exporter)
                each = (cpu_of(exporter) - before) / own_metric(exporter, "anomaly_exporter_samples_total") * 1e9
                size = f"{series:,} series"
                page = 1000 * min(exporter.get("/").elapsed.total_seconds() for _ in range(3))
                rows += [
                    Row(f"warm-up, a sample, {size}", each, "ns", baseline, "json.loads alone", "500 ns"),
                    Row(
                        f"peak memory, {size}", peak_megabytes(exporter), "MB", target=f"{200 + 0.008 * series:.0f} MB"
                    ),
                    Row(f"the first page, {size}", page, "ms"),
                ]
                stopping = time.monotonic()
                exporter.stop()
                starting = time.monotonic()
                exporter.start()
                while not own_metric(exporter, "anomaly_exporter_series"):
                    time.sleep(0.05)
                rows.append(Row(f"save and exit, {size}", starting - stopping, "s"))
                rows.append(Row(f"restart to scores, {size}", time.monotonic() - starting, "s", target="10 s"))
    return rows


if __name__ == "__main__":
    show(measure())
