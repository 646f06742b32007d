"""A low-priority process that runs one call at a time. Calls and results are pickled over its standard streams."""

import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Literal, cast

from exporter.engine.training.cpus import training_threads


class WorkerError(Exception):
    def __init__(self, reason: Literal["died", "timeout", "error"], detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class Worker:
    def __init__(self) -> None:
        threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(training_threads()))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve_calls; serve_calls()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | threads,
            process_group=0,  # Ctrl-C is for the parent to handle
        )
        os.setpriority(os.PRIO_PROCESS, self._process.pid, 19)  # from here, so that it covers the imports too
        self._calls, self._results = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[[], object], timeout: float) -> object:
        started = time.monotonic()
        deadline = threading.Timer(timeout, self.kill)
        deadline.daemon = True
        deadline.start()
        try:
            pickle.dump(function, self._calls, pickle.HIGHEST_PROTOCOL)
            self._calls.flush()
            result, error = pickle.load(self._results)
        except OSError, EOFError, pickle.UnpicklingError:
            self.close()
            if time.monotonic() - started >= timeout:
                raise WorkerError("timeout", f"no result after {timeout:g} s, the detector's timeout") from None
            raise WorkerError("died", f"the worker ended with status {self._process.returncode}") from None
        finally:
            deadline.cancel()
        if error:
            raise WorkerError("error", error)
        return result

    def kill(self) -> None:
        """Safe from any thread."""
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._results.close()
        with suppress(OSError):  # a call that was never read
            self._calls.close()


def serve_calls() -> None:
    with suppress(OSError):  # when memory runs out, lose a training run and not the exporter
        Path("/proc/self/oom_score_adj").write_text("1000")
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not end up among the results
    calls: SimpleQueue[Callable[[], object]] = SimpleQueue()
    threading.Thread(target=_read_calls, args=[calls], daemon=True).start()
    while True:
        try:
            reply = calls.get()(), ""
        except Exception:
            reply = None, traceback.format_exc()
        pickle.dump(reply, results, pickle.HIGHEST_PROTOCOL)
        results.flush()


def _read_calls(calls: SimpleQueue[Callable[[], object]]) -> None:
    """The input closes when the parent dies, however it does. That ends the worker, even in the middle of a call."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    except EOFError:
        os._exit(0)
    except Exception:
        traceback.print_exc()
        os._exit(1)
