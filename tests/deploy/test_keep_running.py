"""The loop that keeps a sidecar's container up."""

import os
import signal
import sys

import pytest

from exporter.demo.server import Server
from tests.deploy.files import DEPLOY
from tests.stack import wait_for

PATIENT = """
import signal, sys, time
signal.signal(signal.SIGHUP, lambda *_: print("reloaded"))
signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.2), print("saved"), sys.exit()))
print("started")
time.sleep(120)
"""
# The memory is taken by a grandchild in a group of its own, as it is in training.
GREEDY = """
import subprocess, sys
code = "import sys; held = b'x' * (100 << 20); sys.stdin.read()"
subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, process_group=0).wait()
"""


class KeepRunning(Server):
    def __init__(self, folder, code):
        super().__init__("keep-running", folder)
        self.command = [sys.executable, DEPLOY / "image/keep_running.py", sys.executable, "-uc", code]
        self.environment = os.environ | {"MEMORY_LIMIT": str(100 << 20)}

    def is_ready(self):
        return True

    def wait_to_print(self, text):
        wait_for(lambda: text in self.log, what=text)


def test_passes_signals_on_and_waits_for_the_end(tmp_path):
    with KeepRunning(tmp_path, PATIENT) as loop:
        loop.wait_to_print("started")
        loop.process.send_signal(signal.SIGHUP)
        loop.wait_to_print("reloaded")
    assert (loop.process.returncode, loop.log.split()) == (0, ["started", "reloaded", "saved"])


@pytest.mark.parametrize(("code", "status"), [("exit(2)", 2), ("import os; os.kill(os.getpid(), 9)", -9)])
def test_starts_again_ever_more_slowly_and_stops_in_a_pause(tmp_path, code, status):
    with KeepRunning(tmp_path, code) as loop:
        loop.wait_to_print(f"ended with status {status}; starting again in 2 s")
    assert loop.process.returncode == 0


def test_ends_the_command_before_the_kernel_would_end_the_container(tmp_path):
    with KeepRunning(tmp_path, GREEDY) as loop:
        loop.wait_to_print("ended with status -9")
        assert "near its memory limit" in loop.log
        loop.check_running()
