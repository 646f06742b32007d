import resource
import time

import psutil
import pytest

from tests.exporter.live import config, learned, observe, samples_read, scored, signal, wave
from tests.stack import Exporter, Prometheus, run_cli, wait_for

pytestmark = pytest.mark.xdist_group("restart")
STARTED = "anomaly_episode_start_timestamp_seconds"


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    history = [wave("load", {"host": host}, seed) for seed, host in enumerate("abc")]
    history[1].values[380:] += 100
    with Prometheus(tmp_path_factory.mktemp("restart"), history=history) as server:
        yield server


def stored(tmp_path, prometheus, settings, *flags):
    return Exporter(tmp_path, prometheus.url, settings, flags=["--storage.path", tmp_path / "state", *flags])


@pytest.mark.parametrize("killed", [False, True])
def test_a_restart_reads_only_the_missed_steps_and_continues_unchanged(tmp_path, prometheus, killed):
    settings = config(signal(history="2h"), groups=[{"name": "all", "signals": ["load"]}])
    flags = ["--storage.save-interval=1s"] if killed else []
    with (
        stored(tmp_path, prometheus, settings, *flags) as exporter,
        Exporter(tmp_path / "uninterrupted", prometheus.url, settings) as uninterrupted,
    ):
        learned(exporter)
        episode = exporter.value(STARTED, host="b")
        saves, stopped = exporter.value("anomaly_exporter_state_saves_total"), time.time()
        if killed:
            wait_for(lambda: exporter.value("anomaly_exporter_state_saves_total") > saves + 1)
            exporter.process.kill()
        exporter.stop()
        exporter.start()

        def compared(server):
            names = ("anomaly_value", "anomaly_score", "anomaly_upper", "anomaly_group_entropy", "anomaly_group_score")
            return [sample for sample in server.metrics() if sample.name in names]

        observe(exporter, 3, host="a")
        wait_for(lambda: compared(exporter) == compared(uninterrupted) != [])
        assert exporter.value(STARTED, host="b") == episode is not None
        assert samples_read(exporter) <= 3 * (time.time() - stopped + 5)


def test_with_a_long_step_gauges_are_back_before_the_next_one(tmp_path, prometheus):
    with stored(tmp_path, prometheus, config(signal(query="vector(7)", step="1d", history="200d"))) as exporter:
        scored(exporter, 1)
        exporter.stop()
        exporter.start()
        scored(exporter, 1)
        assert samples_read(exporter) <= 1


def test_a_damaged_file_is_set_aside_and_relearned(tmp_path, prometheus):
    with stored(tmp_path, prometheus, config()) as exporter:
        scored(exporter, 3)
        exporter.stop()
        file = max((tmp_path / "state").iterdir(), key=lambda path: path.stat().st_size)
        damaged = file.read_bytes()[:-100]
        file.write_bytes(damaged)
        exporter.start()
        scored(exporter, 3)
    assert damaged in [path.read_bytes() for path in (tmp_path / "state").iterdir() if path != file]


def test_one_writer_to_a_folder(tmp_path, prometheus):
    with stored(tmp_path, prometheus, config()):
        flags = [f"--prometheus.url={prometheus.url}", "--web.listen-address=127.0.0.1:0"]
        second = run_cli("serve", *flags, "--storage.path", tmp_path / "state")
        assert second.returncode == 1
        assert str(tmp_path / "state") in second.stderr


def test_a_full_disk_costs_a_metric_and_a_log_line(tmp_path, prometheus):
    with stored(tmp_path, prometheus, config(), "--storage.save-interval=1s") as exporter:
        scored(exporter, 3)
        psutil.Process(exporter.pid).rlimit(resource.RLIMIT_FSIZE, (8000, resource.RLIM_INFINITY))
        wait_for(lambda: exporter.value("anomaly_exporter_state_save_errors_total") >= 3)
        observe(exporter, 2, host="a")
        assert exporter.log.count("cannot save state") == 1
        psutil.Process(exporter.pid).rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        wait_for(lambda: "state is saved again" in exporter.log)
