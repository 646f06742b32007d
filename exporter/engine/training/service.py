"""The queue of training runs that all signals share."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from prometheus_client import CollectorRegistry

from exporter.engine.training.metrics import TrainingMetrics
from exporter.engine.training.worker import Worker, WorkerError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Run:
    signal: str
    detector: str
    function: Callable[[], object]
    timeout: float
    future: Future[Any] = field(default_factory=Future)


class Training:
    """Runs go to one worker process in turn. It exists only while there is work, and for `idle` seconds after."""

    def __init__(self, registry: CollectorRegistry, idle: float = 90) -> None:
        self.metrics = TrainingMetrics(registry)
        self._idle = idle
        self._changed = threading.Condition()
        self._waiting: dict[tuple[str, str], _Run] = {}
        self._thread: threading.Thread | None = None
        self._worker: Worker | None = None
        self._running: _Run | None = None
        self._closed = False

    def submit[Result](
        self, signal: str, detector: str, function: Callable[[], Result], timeout: float
    ) -> Future[Result]:
        """Returns at once. The run replaces any that the same detector began before a reload."""
        run = _Run(signal, detector, function, timeout)
        with self._changed:
            self._drop(lambda other: (other.signal, other.detector) == (signal, detector))
            self._waiting[signal, detector] = run
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="training", daemon=True)
                self._thread.start()
            self._changed.notify()
        return run.future

    def forget(self, signal: str) -> None:
        with self._changed:
            self._drop(lambda run: run.signal == signal)
            self.metrics.forget(signal)

    def close(self) -> None:
        with self._changed:
            self._closed, thread = True, self._thread
            self._drop(lambda run: True)
            self._changed.notify()
        if thread:
            thread.join()

    def _drop(self, unwanted: Callable[[_Run], bool]) -> None:
        for key in [key for key, run in self._waiting.items() if unwanted(run)]:
            self._waiting.pop(key).future.cancel()
        if self._running and unwanted(self._running):
            self._running.future.cancel()
            if self._worker:
                self._worker.kill()

    def _work(self) -> None:
        while self._take_next():
            self._finish_running()

    def _take_next(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed, self._idle)
            self._running = self._waiting.pop(next(iter(self._waiting))) if self._waiting and not self._closed else None
            if self._running is None:
                self._thread = None
                self._retire_worker()
            return self._running is not None

    def _finish_running(self) -> None:
        run, result, failure = self._running, None, None
        assert run is not None
        try:
            with self._changed:
                if run.future.cancelled():
                    return
                if self._worker is None or not self._worker.alive:
                    self._retire_worker()
                    self._worker = Worker()
            result = self._worker.call(run.function, run.timeout)
        except WorkerError as error:
            failure = error
        except OSError as error:
            failure = WorkerError("error", f"cannot start the worker: {error}")
        with self._changed:
            self._running = None
            if run.future.cancelled():
                self._retire_worker()
            elif failure:
                log.warning("training %s for the signal %r failed: %s", run.detector, run.signal, failure)
                self.metrics.errors.labels(run.signal, run.detector, failure.reason).inc()
                run.future.set_exception(failure)
            else:
                run.future.set_result(result)

    def _retire_worker(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None
