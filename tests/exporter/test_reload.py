import signal as signals
import time
from datetime import UTC, datetime

import pytest
import yaml

from tests.exporter.live import PAST, config, learned, observe, samples_read, scored, signal, wave
from tests.stack import Exporter, Prometheus, wait_for

pytestmark = pytest.mark.xdist_group("reload")
RELOADED = "anomaly_exporter_config_last_reload_successful"


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with Prometheus(tmp_path_factory.mktemp("reload"), history=[wave("load", {"host": "a"})]) as server:
        yield server


def post(exporter):
    return exporter.session.post(f"{exporter.url}/-/reload", timeout=60)


def test_a_bad_config_keeps_the_old_one_until_it_is_mended(tmp_path, prometheus):
    with Exporter(tmp_path, prometheus.url, config(), flags=["--web.enable-lifecycle"]) as exporter:
        scored(exporter, 1)
        exporter.write_config(config(signal(stepp="1s")))
        reply = post(exporter)
        assert (reply.status_code, exporter.value(RELOADED)) == (500, 0)
        assert "unknown key 'stepp'" in reply.text
        observe(exporter, 2, signal="load")

        exporter.write_config(config(signal("renamed")))
        assert (post(exporter).status_code, exporter.value(RELOADED)) == (200, 1)
        scored(exporter, 1, signal="renamed")
        assert not exporter.metrics(signal="load")


def test_sighup_reloads(tmp_path, prometheus):
    with Exporter(tmp_path, prometheus.url, config()) as exporter:
        exporter.process.send_signal(signals.SIGHUP)
        wait_for(lambda: "configuration reloaded" in exporter.log)
        scored(exporter, 1)


def test_many_sighups_are_one_reload_and_hold_up_no_exit(tmp_path, prometheus):
    with Exporter(tmp_path, prometheus.url, config(*(signal(f"s{number}") for number in range(200)))) as exporter:
        for _ in range(300):
            exporter.process.send_signal(signals.SIGHUP)
            time.sleep(0.001)
        exporter.process.send_signal(signals.SIGTERM)
        assert exporter.process.wait(60) == 0
        assert exporter.log.count("configuration reloaded") < 20


def test_a_configmap_swap_reloads_and_only_a_changed_query_relearns(tmp_path, prometheus):
    def publish(version, content):
        (tmp_path / version).mkdir()
        (tmp_path / version / "c.yml").write_text(yaml.safe_dump(content))
        (tmp_path / "..next").symlink_to(version)
        (tmp_path / "..next").replace(tmp_path / "..data")

    publish("..1", config(signal("strict"), signal("changed")))
    (tmp_path / "c.yml").symlink_to("..data/c.yml")
    with Exporter(tmp_path, prometheus.url, flags=["--config.file", tmp_path / "c.yml"]) as exporter:
        scored(exporter, 2)
        before = {name: samples_read(exporter, name) for name in ("strict", "changed")}
        publish("..2", config(signal("strict", sensitivity=1000), signal("changed", "-load")))
        wait_for(lambda: (exporter.value("anomaly_value", signal="changed") or 0) < 0)
        wait_for(lambda: exporter.value("anomaly_active", signal="strict"))
        assert samples_read(exporter, "changed") - before["changed"] >= 300
        assert samples_read(exporter, "strict") - before["strict"] < 200


def test_excluding_a_past_incident_unlearns_it(tmp_path):
    series = wave("load", {}, past=3 * 3600)
    incident = slice(3600, 3 * 3600 - PAST)
    series.values[incident] = 50 + 20 * (series.values[incident] - 50)
    start, end = (datetime.fromtimestamp(int(at), UTC) for at in series.times[incident][[0, -1]])
    plain = signal(history="4h", adapt_after="1m")
    excluded = {**plain, "exclude": [{"start": start, "end": end}]}

    def width(name):
        band = {sample.name: sample.value for sample in exporter.metrics(signal=name)}
        return band.get("anomaly_upper", 0) - band.get("anomaly_lower", 0)

    with (
        Prometheus(tmp_path, history=[series]) as prometheus,
        Exporter(tmp_path, prometheus.url, config(plain, {**excluded, "name": "never_saw_it"})) as exporter,
    ):
        learned(exporter)
        assert width("load") > 2 * width("never_saw_it")
        exporter.write_config(config(excluded, {**excluded, "name": "never_saw_it"}))
        wait_for(lambda: width("load") == width("never_saw_it") > 0)
