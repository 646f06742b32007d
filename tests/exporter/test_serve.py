import csv
import json
import signal as signals
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest

from tests.exporter.live import config, learned, observe, samples_read, scored, signal, wave
from tests.stack import Exporter, History, Prometheus, Target, VictoriaMetrics, free_port, program, run_cli, wait_for

AWKWARD = 'say "hi"\\\n100% 日本語'


@pytest.mark.parametrize("version", [2, 3])
def test_from_a_target_through_prometheus_and_back(tmp_path, version):
    rng, level = np.random.default_rng(0), [50]
    past = int(time.time()) - np.arange(400, 5, -1)
    with Target() as target:
        labels = {"text": AWKWARD, "signal": "theirs"}
        stored = History("load", {**labels, "job": "app", "instance": target.address}, past, rng.normal(50, 1, 395))
        target.set("load", lambda: rng.normal(level[0], 1), **labels)
        settings = config(signal(), signal("total", "sum(load)"), signal("everything", '{job="app"}'))
        with (
            Prometheus(tmp_path, version=version, targets={"app": target.address}, history=[stored]) as prometheus,
            Exporter(tmp_path, prometheus.url, settings) as exporter,
        ):
            prometheus.scrape("anomaly-exporter", exporter.address)
            wait_for(lambda: prometheus.query('anomaly_score{signal="load"} <= 1'))
            level[0] = 90
            ((found, _),) = wait_for(lambda: prometheus.query('anomaly_active{signal="load"}'))
            ours = {"__name__": "anomaly_active", "signal": "load", "detector": "auto", "source_signal": "theirs"}
            assert "text=say _hi_" in found.pop("anomaly_key")
            assert found == {**ours, "job": "app", "instance": target.address, "text": AWKWARD}
            ((found, _),) = wait_for(lambda: prometheus.query('anomaly_value{signal="total"}'))
            assert found.keys() == {"__name__", "signal"}

            observe(exporter, 4, signal="load")
            read_back = {s.labels["source_metric"] for s in exporter.metrics("anomaly_value", signal="everything")}
            assert {name for name in read_back if not name.startswith("scrape_")} == {"load", "up"}
            lint = subprocess.run([program("promtool"), "check", "metrics"], input=exporter.get("/metrics").content)
            assert lint.returncode == 0

            check = ["check", "--config.file", exporter.config_file, "--prometheus.url", prometheus.url]
            assert run_cli(*check).stderr == ""
            prometheus.scrape("anomaly-exporter", exporter.address, honor_labels=False)
            wait_for(lambda: prometheus.query('anomaly_score{exported_job="app"}'))
            wait_for(lambda: "does not honour" in run_cli(*check).stderr, what="the warning")


@pytest.mark.parametrize("version", [2, 3])
def test_dotted_label_names_reach_both_versions(tmp_path, version):
    with (
        Prometheus(tmp_path / "source", version=3, history=[wave("load", {"service.name": "a"})]) as source,
        Exporter(tmp_path, source.url, config()) as exporter,
        Prometheus(tmp_path, version=version, targets={"anomaly-exporter": exporter.address}) as scraper,
    ):
        ((labels, _),) = wait_for(lambda: scraper.query("anomaly_score"))
        assert labels["service.name" if version == 3 else "service_name"] == "a"


SERVERS = {
    "prometheus 2": lambda folder, history: Prometheus(folder, history=history, flags=["--query.max-samples=9000"]),
    "prometheus 3": lambda folder, history: Prometheus(folder, history=history, version=3),
    "victoriametrics": lambda folder, history: VictoriaMetrics(folder, history=history),
}


@pytest.mark.parametrize("server", SERVERS)
def test_live_scores_equal_the_backtests(tmp_path, server):
    """The history is longer than one query may be, by steps and, for Prometheus 2, by samples."""
    series = [wave("load", {"host": host}, seed, past=12_000) for seed, host in enumerate("ab")]
    # VictoriaMetrics keeps about 12 significant digits.
    series = [History(one.name, one.labels, one.times, one.values.round(7)) for one in series]
    rows = "".join(
        f"{time},{value!r}\n" for time, value in zip(series[0].times, series[0].values.tolist(), strict=True)
    )
    (tmp_path / "a.csv").write_text("time,a\n" + rows)
    assert run_cli("backtest", tmp_path / "a.csv", "--output", tmp_path / "out", "--no-report").returncode == 0
    with (tmp_path / "out/a.csv").open() as file:
        backtest = {round(float(row["value"]), 7): row["score"] for row in csv.DictReader(file)}

    # Queries look back five minutes, never ahead, so the series begins at the same step for both.
    settings = {"signals": [signal(history="4h")], "prometheus": {"history_load": 1}}
    with SERVERS[server](tmp_path, series) as source, Exporter(tmp_path, source.url, settings) as exporter:
        learned(exporter)
        live = observe(exporter, 3, host="a")
        assert live == pytest.approx({value: float(backtest[round(value, 7)]) for value in live}, rel=1e-4)
        assert sum(sample.value for sample in exporter.metrics("anomaly_exporter_query_errors_total")) == 0
        before = samples_read(exporter), time.time()
        observe(exporter, 3, host="a")
        assert samples_read(exporter) - before[0] <= 2 * (time.time() - before[1] + 5)


class TestWithoutData:
    @pytest.fixture
    def empty(self, tmp_path):
        with Prometheus(tmp_path) as prometheus:
            yield prometheus

    def test_serve_says_so(self, tmp_path, empty):
        with Exporter(tmp_path, empty.url, flags=["--log.format=json"]) as exporter:
            wait_for(lambda: "no preset or query has data" in exporter.log)
            assert {json.loads(line)["level"] for line in exporter.log.splitlines()} == {"info", "warn"}

    def test_check_says_so(self, empty):
        result = run_cli("check", "--prometheus.url", empty.url)
        assert result.returncode == 1
        assert "no preset or query has data" in result.stderr


def test_endpoints_answer_without_prometheus(tmp_path):
    with Exporter(tmp_path, f"http://127.0.0.1:{free_port()}", config()) as exporter:
        paths = ["/", "/metrics", "/-/healthy", "/-/ready", "/nothing", "/api/v1/query?query=up"]
        assert [exporter.get(path).status_code for path in paths] == [200, 200, 200, 200, 404, 404]
        assert exporter.session.post(f"{exporter.url}/-/reload").status_code == 403
        assert exporter.session.post(f"{exporter.url}/metrics").status_code == 405
        plain = exporter.get("/metrics", headers={"Accept-Encoding": "gzip;q=0"})
        assert "Content-Encoding" not in plain.headers
        assert 'anomaly_signal_info{query="load",signal="load",unit=""} 1' in plain.text
        exporter.process.send_signal(signals.SIGTERM)
        assert exporter.process.wait(60) == 0


@pytest.mark.parametrize("descriptors", [5, 7, 32])
def test_with_too_few_descriptors_it_answers_or_exits(tmp_path, descriptors):
    exporter = Exporter(tmp_path, f"http://127.0.0.1:{free_port()}", config())
    command = ["sh", "-c", f'ulimit -n {descriptors} && exec "$@"', "sh", *exporter.command]

    def settled():
        with suppress(OSError):
            return process.poll() or exporter.session.get(f"{exporter.url}/-/healthy", timeout=1).ok

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(settled, timeout=60)
        finally:
            process.kill()
        assert "Exception in thread" not in process.stderr.read()


def test_checking_a_configuration_loads_no_numerical_library(tmp_path):
    (file := tmp_path / "config.yml").write_text("signals: [{name: up, query: up, detectors: [sarimax, cnn, lstm]}]")
    code = "import sys; from exporter.cli.main import main; status = main(); print(*sys.modules); sys.exit(status)"
    output = subprocess.check_output([sys.executable, "-c", code, "check", "--offline", f"--config.file={file}"])
    assert set(output.decode().split()) & {"pydantic", "numpy", "numba", "torch"} == {"pydantic"}


def test_serving_with_auto_loads_no_heavy_library(tmp_path):
    with (
        Prometheus(tmp_path, history=[wave("load", {})]) as prometheus,
        Exporter(tmp_path, prometheus.url, config(), environment={"PYTHONPROFILEIMPORTTIME": "1"}) as exporter,
    ):
        scored(exporter, 1)
        exporter.get("/")
        imported = {line.rpartition("|")[2].strip() for line in exporter.log.splitlines()}
        assert imported & {"numba", "torch", "statsmodels", "pandas"} == {"numba"}
