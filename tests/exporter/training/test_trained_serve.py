"""The trained detectors through the real commands."""

import os
import signal as signals
from pathlib import Path

import psutil
import pytest
import yaml

from tests.exporter.live import config, observe, scored, signal, wave
from tests.stack import Exporter, Prometheus, promtool, run_cli, wait_for

pytestmark = pytest.mark.xdist_group("trained")
MODELS = "anomaly_exporter_training_models_total"


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    history = [wave("load", {"host": host}, seed) for seed, host in enumerate("abc")]
    with Prometheus(tmp_path_factory.mktemp("trained"), history=history) as server:
        yield server


def trained(*detectors):
    return config(signal(history="6m", detectors=["auto", *detectors]))


def worker_of(exporter):
    return wait_for(psutil.Process(exporter.pid).children, what="the worker")[0]


def test_all_detectors_train_in_the_worker_and_survive_a_restart(tmp_path, prometheus):
    settings, flags = trained("sarimax", "cnn", "lstm"), ["--storage.path", tmp_path / "state"]
    with Exporter(tmp_path, prometheus.url, settings, flags=flags) as exporter:
        for detector, models in [("sarimax", 3), ("cnn", 1), ("lstm", 1)]:
            scored(exporter, 3, detector=detector)
            assert exporter.value(MODELS, detector=detector, result="accepted") == models
            assert exporter.value("anomaly_exporter_training_loss", detector=detector, split="validation") > 0
            assert exporter.value("anomaly_exporter_training_duration_seconds", detector=detector) > 0
        promtool("check", "metrics", stdin=exporter.get("/metrics").text)
        libraries = Path(f"/proc/{exporter.pid}/maps").read_text()
        assert "statsmodels" not in libraries
        assert "pandas" not in libraries

        worker = worker_of(exporter)
        exporter.stop()
        assert not worker.is_running()
        exporter.start()
        scored(exporter, 12)
        assert len(exporter.metrics("anomaly_exporter_model_age_seconds")) == 3
        assert not exporter.metrics(MODELS)


def test_steps_go_on_while_the_worker_hangs_and_a_killed_one_is_replaced(tmp_path, prometheus):
    with Exporter(tmp_path, prometheus.url, trained({"type": "sarimax", "fit": "exact"})) as exporter:
        worker = worker_of(exporter)
        worker.suspend()
        observe(exporter, 3, host="a")
        worker.kill()
        scored(exporter, 3, detector="sarimax")
        assert exporter.value("anomaly_exporter_training_errors_total", reason="died") == 1
        assert "libtorch" not in Path(f"/proc/{exporter.pid}/maps").read_text()

        exporter.write_config(trained())
        exporter.process.send_signal(signals.SIGHUP)
        wait_for(lambda: not exporter.metrics(detector="sarimax"), what="the detector's metrics to go")


@pytest.mark.parametrize("command", [["check", "--offline"], ["serve"]])
def test_without_torch_the_commands_say_how_to_install_it(tmp_path, prometheus, command):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['torch'] = None")
    (tmp_path / "config.yml").write_text(yaml.safe_dump(trained("lstm")))
    flags = ["--config.file", tmp_path / "config.yml", "--prometheus.url", prometheus.url]
    result = run_cli(*command, *flags, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert result.returncode == 2
    assert "pip install '.[neural]'" in result.stderr
