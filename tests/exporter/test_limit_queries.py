"""Limits that are queries, on a real Prometheus."""

import time

import numpy as np
import pandas as pd
import pytest
import yaml

from exporter.config.access import PrometheusConfig
from exporter.config.signals import SignalConfig
from exporter.source.api import Api
from exporter.source.reader import SignalReader
from tests.exporter.live import learned
from tests.stack import Exporter, History, Prometheus, run_cli, wait_for

pytestmark = pytest.mark.xdist_group("limits")

NOW = int(time.time()) // 60 * 60
TIMES = NOW + 60 * np.arange(-600, 60)
USED = 900 + (TIMES - NOW) / 60  # one more each minute
LIMITS = {"small": 1000, "large": 100_000, "grown": np.where(TIMES < NOW - 3600, 1000, 100_000)}


@pytest.fixture(scope="module", params=[2, 3])
def prometheus(request, tmp_path_factory):
    history = [History("used", {"job": "agent", "pod": pod}, TIMES, USED) for pod in (*LIMITS, "unlimited")]
    for pod, limit in LIMITS.items():
        for resource, size in ("memory", limit), ("cpu", 2):
            history.append(
                History("limits", {"job": "state", "pod": pod, "resource": resource}, TIMES, size + 0 * USED)
            )
    with Prometheus(tmp_path_factory.mktemp("limits"), version=request.param, history=history) as server:
        yield server


def config(limit):
    return {"signals": [{"name": "memory", "query": "used", "history": "9h", "limit": limit}]}


def test_each_series_has_its_own_limit_live_and_in_a_backtest(tmp_path, prometheus):
    limit = 'max by (pod, resource) (limits{resource="memory"})'
    with Exporter(tmp_path, prometheus.url, config(limit)) as exporter:
        learned(exporter)
        left = wait_for(lambda: exporter.metrics("anomaly_time_to_limit_seconds"), timeout=300)
        assert {sample.labels["pod"]: sample.value for sample in left} == {
            "small": pytest.approx(NOW + 6000 - time.time(), abs=200)
        }
        (episode,) = exporter.metrics("anomaly_episode_start_timestamp_seconds", detector="limit")
        assert (episode.labels["pod"], episode.labels["kind"]) == ("small", "running_out")
        assert "Heading for its limit of 1,000" in exporter.get("/").text
        assert "level=warn" not in exporter.log.lower()

    flags = "--query", "used", "--limit", limit, "--start", "9h", "--output", tmp_path / "out", "--openmetrics"
    assert run_cli("backtest", "--prometheus.url", prometheus.url, *flags).returncode == 0
    episodes = pd.read_csv(tmp_path / "out/episodes.csv").query("detector == 'limit'").set_index("series")
    assert episodes.start['used{job="agent",pod="small"}'] == pytest.approx(episode.value, abs=300)
    assert episodes.end['used{job="agent",pod="grown"}'] == NOW - 3660 and len(episodes) == 2


@pytest.mark.parametrize(
    ("limit", "remark"),
    [
        ('limits{resource="memory"}', "no series has a limit: the labels"),
        ("max by (resource) (limits)", "no series has a limit"),
        ("max by (pod, resource) (limits)", "3 series match several limits"),
        ("limits / on () limits", "the limit cannot be read"),
        ("10 * 100", ""),
    ],
)
def test_check_says_what_is_amiss(tmp_path, prometheus, limit, remark):
    (tmp_path / "c.yml").write_text(yaml.safe_dump(config(limit)))
    output = run_cli("check", "--config.file", tmp_path / "c.yml", "--prometheus.url", prometheus.url).stdout
    said = next(line for line in output.splitlines() if line.startswith("memory")).partition(" MB")[2].strip()
    assert said.startswith(remark) and bool(said) == bool(remark)


@pytest.mark.parametrize(("options", "stride"), [({"detectors": []}, 5), ({}, 1)])
def test_a_limit_alone_learns_old_history_from_every_fifth_step(prometheus, options, stride):
    signal = SignalConfig(name="s", query='used{pod="small"}', limit='max(limits{resource="cpu"})', **options)
    reader, start, frames = (
        SignalReader(Api(PrometheusConfig(url=prometheus.url, query_offset="0s")), signal),
        int(TIMES[0]),
        [],
    )
    while start <= NOW:
        frames.append(reader.read(start, NOW, to_learn=True).frame)
        start = int(frames[-1].times[-1]) + 60
    times, values, limits = map(
        np.hstack, zip(*((f.times, f.values, f.limits[signal.limit]) for f in frames), strict=True)
    )
    assert times.tolist() == TIMES[:601].tolist()
    assert values[0].tolist() == [*USED[:480:stride].repeat(stride), *USED[480:601]]
    assert limits.tolist() == [[2] * 601]
