"""The container image: `make test-image`. IMAGE_BASE names a base to pull, in place of one made by debootstrap."""

import shutil
import sys
from pathlib import Path

import pytest

from exporter import __version__
from tests.deploy.files import sidecars
from tests.exporter.live import config, scored, signal, wave
from tests.slow.buildah import PIP_PATHS, Buildah, Container
from tests.stack import Prometheus, wait_for

SERIES = 6
SHOW_CACHE = {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    folder = tmp_path_factory.mktemp("buildah")
    yield Buildah(folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def image(buildah):
    return buildah.build("plain")


@pytest.fixture
def prometheus(tmp_path):
    history = [wave("load", {"instance": str(seed)}, seed, past=1500) for seed in range(SERIES)]
    with Prometheus(tmp_path, history=history) as server:
        yield server


def test_runs_as_a_numeric_user_and_holds_no_sources(image):
    assert image.config["User"] == "65532:65532"
    assert image.run("id", "-u") == "65532"
    assert image.run(*image.config["Entrypoint"], "--version") == f"anomaly-exporter {__version__}"
    assert "is valid" in image.run(*image.config["Entrypoint"], "check", "--offline")
    image.run("test", "-w", "/var/lib/anomaly-exporter")
    assert not (image.root / "source").exists()
    assert not list(image.root.glob("opt/venv/lib/*/site-packages/torch"))


def test_serves_on_a_read_only_root_without_compiling_and_saves_on_sigterm(image, prometheus, tmp_path):
    load = signal(query="avg_over_time(load[5s])", history="20m", forecast=["1m"], limit=1000)
    watched = config(load, groups=[{"name": "all", "signals": ["load"]}])
    with Container(tmp_path, image, prometheus.url, watched, environment=SHOW_CACHE) as container:
        scored(container, SERIES)
        wait_for(lambda: container.metrics("anomaly_group_score"))
        with pytest.raises(OSError, match="Read-only"):
            Path(f"/proc/{container.init.pid}/root/opt/probe").touch()
        assert container.init.uids().real == 65532
    assert container.process.returncode == 0
    assert list(container.state.glob("*.state"))
    assert "data loaded" in container.log
    assert "data saved" not in container.log
    # The kernels were found under this name, so they do not depend on the processor that built them.
    assert container.environment["NUMBA_CPU_NAME"] == "generic"


def test_serves_without_a_writable_tmp(image, prometheus, tmp_path):
    with Container(tmp_path, image, prometheus.url, config(), tmp="ro") as container:
        wait_for(lambda: container.metrics("anomaly_score"), timeout=600)
    assert "mount a writable /tmp" in container.log


def test_the_sidecar_outlives_a_kill_and_a_bad_config(image, prometheus, tmp_path):
    command = sidecars()["operator"].container["command"]
    with Container(tmp_path, image, prometheus.url, config(), entrypoint=command, user="1000:2000") as container:
        scored(container, SERIES)
        container.write_config({"signal": []})
        container.init.children()[0].kill()
        wait_for(lambda: "ended with status 2" in container.log)
        container.write_config(config())
        wait_for(container.is_ready)
        scored(container, SERIES)
    assert container.process.returncode == 0
    assert list(container.state.glob("*.state"))


def test_the_neural_image_trains_every_detector_with_a_cpu_torch(buildah, prometheus, tmp_path):
    wheels = Path(PIP_PATHS.get("PIP_FIND_LINKS", tmp_path))
    fitting = wheels.glob(f"torch-*+cpu-cp3{sys.version_info.minor}-*.whl")
    source = {"TORCH_INDEX": wheels.as_uri()} if list(fitting) else {}
    image = buildah.build("neural", NEURAL="true", **source)
    assert image.run("python", "-c", "import torch; print(torch.version.cuda)") == "None"
    detectors = ["sarimax", "cnn", "lstm"]
    watched = config(signal(history="20m", detectors=detectors))
    with Container(tmp_path, image, prometheus.url, watched, user="1000:2000") as container:
        wait_for(lambda: len(container.metrics("anomaly_score")) == SERIES * len(detectors), timeout=600)
