"""Why a series fell silent, as a real Prometheus tells it."""

import time

import numpy as np
import pandas as pd
import pytest

from tests.stack import Exporter, History, Prometheus, run_cli, wait_for

pytestmark = pytest.mark.xdist_group("departures")

NOW = int(time.time()) // 60 * 60
TIMES = NOW + 60 * np.arange(-240, 120)
GONE = NOW - 30 * 60
BEFORE = TIMES <= GONE
HASH = "7d9f8b6c5d"
LONG = "a-deployment-whose-name-is-too-long-for-kubernetes-to-keep-whole"


def member(job, number, ends, **labels):
    labels = {"job": job, "instance": f"10.0.{len(job)}.{number}:9100", **labels}
    times = TIMES[BEFORE] if ends else TIMES
    return History("load", labels, times, np.random.default_rng([len(job), number]).normal(50, 1, len(times)))


def target(series, afterwards):
    """`afterwards` is its `up`, or None if it is no longer listed."""
    times = TIMES[BEFORE] if afterwards is None else TIMES
    return History("up", series.labels, times, np.where(times <= GONE, 1, afterwards or 0))


def machines(job, lost, afterwards):
    members = [member(job, number, number < lost) for number in range(6)]
    return members + [target(one, afterwards if number < lost else 1) for number, one in enumerate(members)]


def pods(job, name, lost, wanted, owner="deployment", afterwards=None):
    names = [f"{name}-{n}" if owner == "statefulset" else f"{name}-{HASH}-"[:58] + f"x7k2{n}" for n in range(6)]
    members = [member(job, number, number < lost, namespace=job, pod=names[number]) for number in range(6)]
    metric = {"deployment": "kube_deployment_spec_replicas", "statefulset": "kube_statefulset_replicas"}[owner]
    replicas = History(metric, {"job": "state", "namespace": job, owner: name}, TIMES, np.where(BEFORE, 6, wanted))
    return [*members, replicas, *(target(one, afterwards) for one in members[:lost])]


def estate():
    yield from machines("crashed", 2, 0)
    yield from machines("unlisted", 1, None)
    yield from machines("silent, but up", 1, 1)
    yield from machines("cordoned node", 1, 0)
    yield History("kube_node_spec_unschedulable", {"node": "n0"}, TIMES, 1.0 * (TIMES > GONE - 600))
    yield History("kube_node_info", {"node": "n0", "internal_ip": "10.0.13.0"}, TIMES, np.ones(len(TIMES)))
    yield from (member("no evidence", number, number < 2) for number in range(6))
    yield from machines("whole job unlisted", 6, None)
    yield from pods("scaled", "api", 1, wanted=5, afterwards=0)
    yield from pods("long", LONG, 2, wanted=4)
    yield from pods("set", "db", 1, wanted=5, owner="statefulset")
    yield from pods("evicted pods", "api", 2, wanted=6)


MISSING = {"crashed": 2, "silent, but up": 1, "no evidence": 2, "evicted pods": 2}
CONFIG = {
    "signals": [{"name": "load", "query": "load", "history": "4h"}],
    "groups": [{"name": "peers", "signals": ["load"], "by": ["job"]}],
}


@pytest.fixture(scope="module", params=[2, 3])
def prometheus(request, tmp_path_factory):
    with Prometheus(tmp_path_factory.mktemp("departures"), version=request.param, history=list(estate())) as server:
        yield server


def test_gauges_groups_and_backtests_agree_on_who_is_missing(tmp_path, prometheus):
    with Exporter(tmp_path, prometheus.url, CONFIG) as exporter:
        wait_for(lambda: exporter.metrics("anomaly_group_members"), timeout=300)
        silent = pd.Series([sample.labels["job"] for sample in exporter.metrics("anomaly_missing_seconds")])
        assert silent.value_counts().to_dict() == MISSING | {"whole job unlisted": 6}
        counts = exporter.metrics("anomaly_group_members", state="missing")
        assert {sample.labels["job"]: sample.value for sample in counts if sample.value} == MISSING
        assert "level=warn" not in exporter.log.lower()
    options = "--config.file", exporter.config_file, "--prometheus.url", prometheus.url, "--no-report"
    result = run_cli("backtest", *options, "--output", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    episodes = pd.read_csv(tmp_path / "out/episodes.csv").query("kind == 'missing'")
    assert set(episodes.series) == {f'{{job="{job}"}}' for job in MISSING}


def test_a_signal_goes_on_when_the_question_is_refused(tmp_path):
    ends = [member("api", number, number < 1) for number in range(3)]
    many = [History("kube_node_spec_unschedulable", {"node": f"n{n}"}, TIMES, np.ones(len(TIMES))) for n in range(300)]
    with (
        Prometheus(tmp_path, history=ends + many, flags=["--query.max-samples=3000"]) as prometheus,
        Exporter(tmp_path, prometheus.url, CONFIG) as exporter,
    ):
        wait_for(lambda: exporter.metrics("anomaly_missing_seconds"), timeout=300)
        assert len(exporter.metrics("anomaly_score")) == 2
        assert "silent series count as missing" in exporter.log
