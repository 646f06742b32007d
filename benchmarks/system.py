"""The whole cost of 1,000 series, in real time: the exporter and its load on Prometheus, against recording rules.

Three servers scrape the same target once a minute. One does nothing else, and its CPU is taken off the other two.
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
        idle, with_rules, with_exporter = (
            stack.enter_context(Prometheus(folder / name, history=history(SERIES, 27 * 3600), rules=files, **options))
            for name, files in (("idle", []), ("rules", [folder / "rules.yml"]), ("exporter", []))
        )
        settings = {"signals": [{"name": "cpu", "query": "cpu"}]}
        exporter = stack.enter_context(Exporter(folder, with_exporter.url, settings))
        with_exporter.scrape("anomaly-exporter", exporter.address)
        wait_until_learned(exporter)
        time.sleep(90)

        processes = idle, with_rules, with_exporter, exporter
        before = list(map(cpu_of, processes))
        time.sleep(60 * MINUTES)
        spent = [(cpu_of(process) - cpu) / MINUTES * 1000 for process, cpu in zip(processes, before, strict=True)]
        assert len(with_rules.query("cpu:upper")) == len(with_exporter.query("anomaly_score")) == SERIES
    baseline, extra, own = spent[1] - spent[0], spent[2] - spent[0], spent[3]
    return [
        Row("whole system, 1,000 series, a minute", own + extra, "ms", baseline, "recording rules", "4 times less"),
        Row("  of which the exporter", own, "ms"),
    ]


if __name__ == "__main__":
    show(measure())
