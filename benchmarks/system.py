"""The whole cost of 1,000 series, in real time: the exporter and its load on Prometheus, against recording rules.

Four servers scrape the same target once a minute. One does nothing else, and its CPU is taken off the others.
"""

import random
import time
from contextlib import ExitStack

import yaml

from benchmarks.harness import Row, show
from benchmarks.running import cpu_of, scratch, wait_until_learned
from benchmarks.stored import history, labels_of
from tests.stack import Exporter, Prometheus, Target

SERIES, MINUTES = 1000, 8
_RULES = {
    "cpu:mean_1h": "avg_over_time(cpu[1h])",
    "cpu:deviation_1h": "stddev_over_time(cpu[1h])",
    "cpu:mean_26h": "avg_over_time(cpu[26h])",
    "cpu:deviation_26h": "stddev_over_time(cpu[26h])",
    "cpu:upper": "(cpu:mean_1h + cpu:mean_26h) / 2 + (cpu:deviation_1h + cpu:deviation_26h)",
    "cpu:lower": "(cpu:mean_1h + cpu:mean_26h) / 2 - (cpu:deviation_1h + cpu:deviation_26h)",
}


def measure() -> list[Row]:
    with scratch() as folder, Target() as target, ExitStack() as stack:
        for number in range(SERIES):
            target.set("cpu", lambda: random.lognormvariate(0.7, 0.1), **labels_of(number))
        rules = [{"record": name, "expr": expression} for name, expression in _RULES.items()]
        (folder / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "band", "rules": rules}]}))
        options = {"targets": {"app": target.address}, "config": {"global": {"scrape_interval": "1m"}}}
        idle, with_rules, *sources = (
            stack.enter_context(Prometheus(folder / name, history=history(SERIES, 27 * 3600), rules=files, **options))
            for name, files in (("idle", []), ("rules", [folder / "rules.yml"]), ("default", []), ("lean", []))
        )
        exporters = []
        for lean, source in enumerate(sources):
            settings = {"signals": [{"name": "cpu", "query": "cpu", "lean": bool(lean)}]}
            exporters.append(stack.enter_context(Exporter(source.folder, source.url, settings)))
            source.scrape("anomaly-exporter", exporters[-1].address)
            wait_until_learned(exporters[-1])
        time.sleep(90)

        processes = idle, with_rules, *sources, *exporters
        before = list(map(cpu_of, processes))
        time.sleep(60 * MINUTES)
        spent = {p: (cpu_of(p) - cpu) / MINUTES * 1000 for p, cpu in zip(processes, before, strict=True)}
        assert len(with_rules.query("cpu:upper")) == len(sources[0].query("anomaly_score")) == SERIES
    rows, baseline = [], (spent[with_rules] - spent[idle], "recording rules")
    for mode, target, source, exporter in zip(("default", "lean"), (10, 20), sources, exporters, strict=True):
        whole = spent[source] - spent[idle] + spent[exporter]
        rows.append(
            Row(f"whole system, 1,000 series, a minute: {mode}", whole, "ms", *baseline, f"{target} times less")
        )
        rows.append(Row("  of which the exporter", spent[exporter], "ms"))
    return rows


if __name__ == "__main__":
    show(measure())
