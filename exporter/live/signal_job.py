"""A running signal: its own thread and schedule, so that a slow or failing one delays no other."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from detectors.settings import HOUR, MINUTE
from exporter.config.fields import format_duration
from exporter.config.groups import PeersBy
from exporter.config.signals import SignalConfig
from exporter.engine.gauges import snapshot_of
from exporter.engine.pipeline import SignalPipeline
from exporter.engine.results import Phase, Snapshot, Status
from exporter.engine.training import Training
from exporter.live.board import Board
from exporter.live.group_job import GroupJob
from exporter.live.health import QueryMetrics
from exporter.live.job import Job
from exporter.live.lineage import signal_lineage
from exporter.source.failures import SourceError
from exporter.source.pacing import HistoryPacer
from exporter.source.reader import SignalReader
from exporter.source.replies import Answer
from exporter.source.shards import Shard

_LIVE_LAG = 5 * MINUTE  # further behind than this, reading counts as history and is paced
_LEAST_CATCH_UP = 6 * HOUR  # missed steps are read this far back even where `history` is shorter
_CLOCK_WENT_BACK = 10 * MINUTE  # a smaller jump is waited out
_TRIES_AT_HISTORY = 5


@dataclass(frozen=True)
class Surroundings:
    """What all signals share."""

    board: Board
    pacer: HistoryPacer
    metrics: QueryMetrics
    training: Training
    shard: Shard


class SignalJob(Job[SignalPipeline]):
    def __init__(
        self, signal: SignalConfig, reader: SignalReader, around: Surroundings, optional: bool, peers_by: PeersBy
    ) -> None:
        self.signal, self.reader, self._peers_by = signal, reader, peers_by
        self.groups: list[GroupJob] = []
        self.is_ahead: Callable[[], bool] = lambda: False  # of a signal that it shares a group with
        self.last_success: float = 0
        self._around, self._optional = around, optional
        self._first = self._next = 0  # the steps at which reading began, and at which it goes on
        self._reachable = False
        self._failures = self._history_failures = 0
        self._logged: set[str] = set()
        super().__init__("signal", signal.name, signal.step, signal_lineage(signal, around.shard), around.board)

    def _new_pipeline(self) -> SignalPipeline:
        self._first = self._next = 0
        self._reachable = False
        return SignalPipeline(self.signal, self._around.training, self._peers_by)

    def _snapshot(self) -> Snapshot:
        return snapshot_of(self.pipeline)

    @property
    def failing(self) -> bool:
        return self._failures > 0

    @property
    def required(self) -> bool:
        """Whether an empty reply is a fault."""
        return self.signal.missing == "report" and (not self._optional or bool(self.pipeline.population.index.rows))

    @property
    def lag(self) -> float:
        """Seconds since the last step that was scored became due."""
        return -self.reader.seconds_until(self.pipeline.position)

    @property
    def progress(self) -> float:
        if self._board.snapshot(self.source):
            return 1
        span = self.reader.newest_step() + self.step - self._first
        return min(max((self._next - self._first) / max(span, 1), 0), 1)

    def status(self) -> Status:
        snapshot = self._board.snapshot(self.source)
        phase: Phase = "warming up" if self._reachable else "starting"
        if self.failing:
            phase = "failing"
        elif snapshot:
            phase = "live" if snapshot.counts["scored"] + snapshot.counts["learning"] else "no data"
        signal = self.signal
        return Status(self.name, False, signal.query, signal.unit, phase, self.progress, self.problem, snapshot)

    def start(self) -> None:
        threading.Thread(target=self._run, name=self.source, daemon=True).start()

    def _run(self) -> None:
        pause = 0.0
        while not self.stopped.wait(pause):
            try:
                pause = self.work()
            except SourceError as error:
                pause = max(self._failed(error.reason, str(error)), error.retry_after)
            except Exception as error:
                pause = self._failed("internal", f"internal error: {type(error).__name__}")
        self.reader.api.close()

    def work(self) -> float:
        """Do the next piece of work, and return the seconds until there is more."""
        newest = self.reader.newest_step()
        if self.pipeline.position > newest + _CLOCK_WENT_BACK + self.step and self._reachable:
            self.relearn("the clock went back")
            for group in self.groups:
                group.relearn("the clock went back")
        reach = max(self.signal.history, _LEAST_CATCH_UP if self._next or self.pipeline.position else 0)
        start = max(self._next, self.pipeline.position + self.step, newest - reach // self.step * self.step)
        if not self._reachable and (start < newest - _LIVE_LAG or start > newest + self.step):
            self._probe(newest)
        elif start > newest:
            return min(self.reader.seconds_until(start) + 0.01, MINUTE)
        elif start >= newest - _LIVE_LAG:
            self._first = self._first or start
            self._take(self._read(start, newest))
        elif self.is_ahead():
            return 0.05
        else:
            self._first = self._first or start
            self._read_history(start, newest)
        return 0

    def _probe(self, newest: int) -> None:
        """Try the query on one step before it may take the turn for history, and see which series are live."""
        answer = self._read(newest, newest)
        with self.lock:
            if self.stopped.is_set():
                return
            self.pipeline.reserve(answer.frame)
            self.pipeline.scoring.live_from = newest
        if answer.overflow > self.signal.max_series:
            self._log(logging.WARNING, "skipping history: most of what the query returns would be refused")
            self._next = newest
        elif answer.frame.keys and not self.pipeline.position:
            history = format_duration(self.signal.history)
            self._log_once("history", logging.INFO, f"reading {history} of history for {len(answer.frame.keys)} series")

    def _read_history(self, start: int, newest: int) -> None:
        try:
            with self._around.pacer.turn(self.reader.api, self.stopped):
                if self.stopped.is_set():
                    return
                answer = self._read(start, newest)
        except SourceError as error:
            # The query works on the newest step, so this may be a part of history that can never be read.
            self._history_failures += error.reason not in ("connection", "overloaded", "denied")
            if self._history_failures < _TRIES_AT_HISTORY:
                raise
            share = min(0.05 * (1 + self._history_failures - _TRIES_AT_HISTORY), 0.5)
            self._next = start + math.ceil(share * (newest - start) / self.step) * self.step
            self._log_once("skipped", logging.WARNING, f"skipping history that cannot be read: {error}")
        else:
            self._history_failures = 0
            self._take(answer)

    def _read(self, start: int, end: int) -> Answer:
        metrics = self._around.metrics
        with metrics.query_duration.labels(self.name).time():
            answer = self.reader.read(start, end, self.pipeline.population.index.rows)
        answer = self.reader.explain(answer, self.pipeline.silent_in(answer.frame))
        metrics.samples.labels(self.name).inc(int(answer.frame.present.sum()))
        self.last_success, self._reachable = time.time(), True
        return answer

    def _take(self, answer: Answer) -> None:
        with self.lock, self._around.metrics.step_duration.labels(self.name).time():
            if self.stopped.is_set():
                return
            for group in self.groups:
                group.trim(self.name)
            advanced: set[GroupJob] = set()
            for outcome in self.pipeline.advance(answer.frame):
                advanced.update([group for group in self.groups if group.offer(self.name, outcome)])
                if self.stopped.is_set():
                    return
            self.pipeline.refused += answer.overflow
            self._next = self.pipeline.position + self.step
            self.post(self.lag)
            for group in advanced:
                group.post(-self.reader.seconds_until(group.pipeline.position))
        self._report(answer)

    def _report(self, answer: Answer) -> None:
        if self.failing:
            self._log(logging.INFO, "queries succeed again")
            self._logged = {topic for topic in self._logged if not topic.startswith("error")}
        self._failures = 0
        self.problem = answer.remark(self.pipeline.refused)
        if self.problem:
            causes = [bool(cause) for cause in (answer.histograms, answer.unexplained, answer.unlimited)]
            self._log_once(f"remark {causes}", logging.WARNING, self.problem)
        if self._next > self.reader.newest_step() - _LIVE_LAG:
            if answer.frame.keys:
                self._log_once("live", logging.INFO, f"scoring {len(answer.frame.keys)} series")
            else:
                level = logging.WARNING if self.required else logging.INFO
                self._log_once("empty", level, "the query returns no data")

    def _failed(self, reason: str, message: str) -> float:
        """Returns the seconds to wait before the next try."""
        if not self.stopped.is_set():
            self._around.metrics.errors.labels(self.name, reason).inc()
            self._log_once(f"error {reason}", logging.ERROR, message, traceback=reason == "internal")
        self.problem, self._reachable = message, False
        self._failures += 1
        return min(2.0 ** min(self._failures - 1, 5), max(self.step, 5))

    def _log_once(self, topic: str, level: int, message: str, traceback: bool = False) -> None:
        if topic not in self._logged:
            self._logged.add(topic)
            self._log(level, message, traceback)
