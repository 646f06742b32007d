import subprocess
import time

import numpy as np
import pandas as pd

from tests.exporter.frames import MONDAY
from tests.exporter.live import config, wave
from tests.groups.test_entropy import six_series
from tests.stack import Exporter, History, Prometheus, program, run_cli, wait_for

GROUP = {"name": "api", "signals": ["load"], "by": ["job"], "labels": {"team": "shop"}}


def replicas(job, count):
    return [wave("load", {"job": job, "instance": f"{job}{seed}", "group": "theirs"}, seed) for seed in range(count)]


def test_serve_names_a_frozen_member_and_refuses_a_group_over_the_limit(tmp_path):
    first, *others = replicas("api", 5)
    frozen = History(first.name, first.labels, first.times, np.where(first.times > time.time() - 30, 50, first.values))
    with (
        Prometheus(tmp_path, history=[frozen, *others, *replicas("big", 7)]) as prometheus,
        Exporter(tmp_path, prometheus.url, config(groups=[GROUP | {"max_members": 6}])) as exporter,
    ):
        wait_for(lambda: exporter.value("anomaly_group_members", job="api", state="flat"))
        labels = {
            name: value for name, value in exporter.metrics("anomaly_group_contribution")[0].labels.items() if value
        }
        ours = {"group": "api", "signal": "load", "team": "shop"}
        assert labels == ours | {"job": "api", "instance": "api0", "source_group": "theirs"}
        assert exporter.value("anomaly_group_entropy") == 0 and exporter.value("anomaly_group_score") > 1
        assert exporter.value("anomaly_group_episode_start_timestamp_seconds", kind="flat") < time.time()
        lint = subprocess.run([program("promtool"), "check", "metrics"], input=exporter.get("/metrics").content)
        assert lint.returncode == 0
        wait_for(lambda: "has 7 members, and max_members is 6" in exporter.log)
        check = run_cli("check", "--config.file", exporter.config_file, "--prometheus.url", prometheus.url)
        assert check.returncode != 0 and "has 7 members" in check.stdout + check.stderr


def test_no_group_reports_a_fault_while_the_source_is_down_or_after(tmp_path):
    settings = config(groups=[GROUP])
    with (
        Prometheus(tmp_path, history=replicas("api", 5)) as prometheus,
        Exporter(tmp_path, prometheus.url, settings) as exporter,
    ):

        def score():
            assert not exporter.metrics("anomaly_group_active")
            assert not exporter.value("anomaly_group_members", state="missing")
            return exporter.metrics("anomaly_group_score")

        wait_for(score)
        prometheus.stop()
        stopped = time.time()
        wait_for(lambda: not score() and time.time() > stopped + 10, what="more steps than a member may be absent")
        prometheus.start()
        assert wait_for(score)[0].value <= 1


def test_backtest_of_the_six_series(tmp_path):
    table = pd.DataFrame(
        six_series(0).T, index=pd.Index(MONDAY + 60 * np.arange(1000), name="time"), columns=[*"abcdef"]
    )
    table.to_csv(tmp_path / "six.csv")
    table.iloc[:, ::-1].to_csv(tmp_path / "reversed.csv")
    result = run_cli(
        "backtest", tmp_path / "six.csv", tmp_path / "reversed.csv", "--group", "--output", tmp_path / "out"
    )
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "out/six.group.csv").read_text() == (tmp_path / "out/reversed.group.csv").read_text()
    group = pd.read_csv(tmp_path / "out/six.group.csv")
    assert [group.members[step].split()[0] for step in (360, 580, 850, 940)] == [*"cdcf"]
    found = pd.read_csv(tmp_path / "out/six.segments.csv")
    assert len(found[found.entropy_bits == 0]) == 4
