"""When one detector of one signal is trained."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

import numpy as np

from detectors.contract import Arrays, State
from detectors.trained.detector import Result, TrainedDetector
from exporter.config.detectors import TrainedConfig
from exporter.config.signals import SignalConfig
from exporter.engine.calendar import Calendar
from exporter.engine.training.report import Report
from exporter.engine.training.service import Training

_REVIEW_EVERY = 60  # steps between looks at what is due, so that series share their runs


class Trainer:
    """With `training`, runs go to its worker and are installed at a later step. Without, they happen on the spot."""

    def __init__(
        self, signal: SignalConfig, config: TrainedConfig, training: Training | None, reports: deque[Report]
    ) -> None:
        self.detector: TrainedDetector = config.build(signal.settings)
        self.review_at = 0  # `review` does nothing after earlier steps
        self._signal, self._config, self._training, self._reports = signal, config, training, reports
        self._clock = Calendar(signal).clock
        self._pending: Future[tuple[Result, float]] | None = None
        self._failures = 0
        self._trained_at = 0

    @property
    def busy(self) -> bool:
        return self._pending is not None

    @property
    def awaits_model(self) -> bool:
        """Its first run is under way."""
        return self.busy and not (self._trained_at or self._failures)

    def collect(self, state: State, now: int) -> None:
        """Install the worker's result if it is there. `now` is the last step that was scored."""
        if self._pending is None or not self._pending.done():
            return
        finished, self._pending = self._pending, None
        if finished.cancelled() or finished.exception():
            self.review_at = now + self._signal.step * min(2**self._failures, _REVIEW_EVERY)
            self._failures += 1
        else:
            self._install(state, now, *finished.result())

    def review(self, state: State, now: int) -> None:
        """Begin what is due after the step `now`."""
        while now >= self.review_at and not self.busy:
            run = self.detector.prepare(state, now, self._clock)
            if run is None:
                period = _REVIEW_EVERY * self._signal.step
                self.review_at = (now // period + 1) * period
            elif self._training is None:
                self._install(state, now, *_timed(run))
            else:
                names = self._signal.name, self._config.type
                self._pending = self._training.submit(*names, partial(_timed, run), self._config.timeout)

    def export(self) -> Arrays:
        return {**self.detector.export(), "schedule": np.array([self.review_at, self._trained_at])}

    def restore(self, state: State, saved: State) -> None:
        if self.detector.restore(state, saved):
            self.review_at, self._trained_at = saved["schedule"].tolist()
            self._show_age()

    def _install(self, state: State, now: int, result: Result, seconds: float) -> None:
        self.detector.install(state, result, now, self._clock)
        self._failures = 0
        report = Report(detector=self._config.type, time=result.time, seconds=seconds, **vars(result.fit))
        self._reports.append(report)
        if self._training:
            self._training.metrics.record(self._signal.name, report)
        if report.accepted:
            self._trained_at = report.time
            self._show_age()

    def _show_age(self) -> None:
        if self._training and self._trained_at:
            self._training.metrics.show_age(self._signal.name, self._config.type, self._trained_at)


def _timed(run: Callable[[], Result]) -> tuple[Result, float]:
    started = time.monotonic()
    return run(), time.monotonic() - started
