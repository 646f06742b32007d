import os
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
from prometheus_client import CollectorRegistry

from exporter.engine.training import Training
from exporter.engine.training.cpus import training_threads
from exporter.engine.training.worker import WorkerError
from tests.stack import wait_for

FOREVER = partial(time.sleep, 3600)


@pytest.fixture
def registry():
    return CollectorRegistry()


@pytest.fixture
def training(registry):
    training = Training(registry)
    yield training
    training.close()


def run(training, function, timeout=90):
    return training.submit("load", "cnn", function, timeout).result(120)


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_runs_share_one_process_of_low_priority_and_few_threads(training):
    worker = psutil.Process(run(training, os.getpid))
    assert worker.pid == run(training, os.getpid) != os.getpid()
    assert worker.nice() == 19
    assert worker.environ()["OMP_NUM_THREADS"] == str(training_threads())
    assert run(training, partial(print, "noise", flush=True)) is None


@pytest.mark.parametrize(
    ("function", "timeout", "reason"),
    [(partial(os._exit, 3), 90, "died"), (FOREVER, 0.5, "timeout"), (partial(int, "x"), 90, "error")],
)
def test_a_failed_run_is_counted_and_the_next_one_works(training, registry, function, timeout, reason):
    with pytest.raises(WorkerError):
        run(training, function, timeout)
    labels = {"signal": "load", "detector": "cnn", "reason": reason}
    assert registry.get_sample_value("anomaly_exporter_training_errors_total", labels) == 1
    assert run(training, partial(int, "7")) == 7
    training.forget("load")
    assert registry.get_sample_value("anomaly_exporter_training_errors_total", labels) is None


def test_a_worker_that_stops_reading_is_replaced(training):
    psutil.Process(run(training, os.getpid)).suspend()
    with pytest.raises(WorkerError, match="timeout"):
        run(training, partial(len, bytes(10**7)), timeout=0.5)
    assert run(training, partial(len, bytes(10**7))) == 10**7


def test_a_worker_that_is_killed_while_idle_costs_no_run(training):
    worker = psutil.Process(run(training, os.getpid))
    worker.kill()
    wait_for(lambda: ended(worker) and worker.num_threads() == 1)
    assert run(training, os.getpid) != worker.pid


def test_an_idle_worker_exits_and_comes_back(registry):
    training = Training(registry, idle=0.1)
    first = run(training, os.getpid)
    wait_for(lambda: not psutil.pid_exists(first))
    assert run(training, os.getpid) != first
    training.close()


def test_runs_that_nobody_waits_for_are_dropped(training):
    replaced, forgotten = training.submit("load", "cnn", FOREVER, 3600), training.submit("old", "cnn", FOREVER, 3600)
    training.forget("old")
    worker = run(training, os.getpid)
    assert replaced.cancelled()
    assert forgotten.cancelled()
    training.submit("load", "cnn", FOREVER, 3600)
    training.close()
    assert not psutil.pid_exists(worker)


def test_a_busy_worker_dies_with_its_parent():
    program = """
import functools, os
from exporter.engine.training.worker import Worker
worker = Worker()
print(worker.call(os.getpid, 90), flush=True)
worker.call(functools.partial(exec, "print('busy', flush=True); import time; time.sleep(3600)"), 3600)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        assert parent.stderr.readline() == b"busy\n"
        parent.kill()
    wait_for(lambda: ended(worker))


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({}, 4),
        ({"cpu.max": "max 100000\n"}, 4),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "350000 100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_threads_follow_the_containers_limit(tmp_path, files, threads):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert training_threads(64, tmp_path) == threads
