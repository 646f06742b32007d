"""The reading that feeds one pipeline: where it goes on, and what happens when the server fails."""

import logging
import math
import threading
import time
from dataclasses import dataclass

from detectors.settings import HOUR, MINUTE
from exporter.config.fields import format_duration
from exporter.engine.pipeline import SignalPipeline
from exporter.live.job import Learned
from exporter.live.journal import Journal
from exporter.live.query_metrics import QueryMetrics
from exporter.source.failures import SourceError
from exporter.source.pacing import HistoryPacer
from exporter.source.reader import SignalReader
from exporter.source.replies import Answer

LIVE_LAG = 5 * MINUTE  # further behind than this, reading counts as history and is paced
_LEAST_CATCH_UP = 6 * HOUR  # missed steps are read this far back even where `history` is shorter
_TRIES_AT_HISTORY = 5


@dataclass(frozen=True)
class Context:
    """What the tracks of one signal share."""

    pacer: HistoryPacer
    metrics: QueryMetrics
    journal: Journal
    stopped: threading.Event


class Track:
    def __init__(self, state: Learned[SignalPipeline], reader: SignalReader, context: Context) -> None:
        self.state, self.pipeline, self.reader, self._context = state, state.pipeline, reader, context
        self.reachable = False
        self.failures = 0
        self.problem = self.reason = ""
        self.last_success: float = 0
        self._signal = state.pipeline.signal
        self._first = self._skipped_to = 0  # steps
        self._history_failures = 0

    def start(self, newest: int, position: int | None = None) -> int:
        """The next step to read, after the pipeline's position or this one."""
        step, position = self._signal.step, self.pipeline.position if position is None else position
        reach = max(self._signal.history, _LEAST_CATCH_UP if position else 0)
        return max(min(self._skipped_to, newest), position + step, newest - reach // step * step)

    def progress(self, newest: int) -> float:
        done = max(self._skipped_to, self.pipeline.position + self._signal.step) - self._first
        return min(max(done / max(newest + self._signal.step - self._first, 1), 0), 1) if self._first else 0

    def probe(self, newest: int) -> None:
        """Try the query on one step before it may take the turn for history, and see which series are live."""
        frame, journal, signal = self._query(newest, newest).frame, self._context.journal, self._signal
        self.reachable = True
        with self.state.lock:
            if self._context.stopped.is_set():
                return
            self.pipeline.reserve(frame)
        if frame.overflow > signal.max_series:
            journal.once(
                "refused", logging.WARNING, "skipping history: most of what the query returns would be refused"
            )
            self._skipped_to = newest
        elif frame.keys and not self.pipeline.position and not self.state.cautious:
            history = format_duration(signal.history)
            journal.once("history", logging.INFO, f"reading {history} of history for {len(frame.keys)} series")

    def read(self, start: int, end: int, to_learn: bool = False) -> Answer:
        """Steps that are only read `to_learn` from raise no alert, and so need fewer questions."""
        self._first = self._first or start
        answer = self._query(start, end, to_learn)
        answer = self.reader.explain(answer, self.pipeline.questions(answer.frame, to_learn))
        self.reachable = True
        return answer

    def read_history(self, start: int, end: int, to_learn: bool = False) -> Answer | None:
        """Nothing, if the signal has stopped or this part has been given up."""
        context, step = self._context, self._signal.step
        try:
            with context.pacer.turn(self.reader.api, context.stopped):
                answer = None if context.stopped.is_set() else self.read(start, end, to_learn)
        except SourceError as error:
            # The query works on the newest step, so this may be a part of history that can never be read.
            self._history_failures += error.reason not in ("connection", "overloaded", "denied")
            if self._history_failures < _TRIES_AT_HISTORY:
                raise
            share = min(0.05 * (1 + self._history_failures - _TRIES_AT_HISTORY), 0.5)
            self._skipped_to = start + math.ceil(share * (end - start) / step) * step
            context.journal.once("skipped", logging.WARNING, f"skipping history that cannot be read: {error}")
            return None
        self._history_failures = 0
        return answer

    def succeeded(self) -> None:
        if self.failures:
            self._context.journal.info("queries succeed again")
            self._context.journal.forget("error")
        self.failures, self.problem = 0, ""

    def failed(self, error: Exception) -> float:
        """Gives the seconds to wait before the next try."""
        if isinstance(error, SourceError):
            reason, self.problem, wait = str(error.reason), str(error), error.retry_after
        else:
            reason, self.problem, wait = "internal", f"internal error: {type(error).__name__}", 0
        if not self._context.stopped.is_set():
            self._context.metrics.errors.labels(self._signal.name, reason).inc()
            self._context.journal.once(f"error {reason}", logging.ERROR, self.problem, reason == "internal")
        self.reachable, self.failures, self.reason = False, self.failures + 1, reason
        return max(min(2.0 ** min(self.failures - 1, 5), max(self._signal.step, 5)), wait)

    def _query(self, start: int, end: int, to_learn: bool = False) -> Answer:
        metrics, name = self._context.metrics, self._signal.name
        with metrics.query_duration.labels(name).time():
            answer = self.reader.read(start, end, self.pipeline.known, to_learn)
        metrics.samples.labels(name).inc(int(answer.frame.present.sum()))
        self.last_success = time.time()
        return answer
