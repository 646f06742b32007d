"""A running signal, which follows the newest steps."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from detectors.contract import Arrays
from detectors.settings import MINUTE
from exporter.config.detectors import CONFIGS
from exporter.config.fields import format_duration
from exporter.config.groups import peers_by
from exporter.config.root import Config
from exporter.config.signals import SignalConfig
from exporter.engine.gauges import snapshot_of
from exporter.engine.pipeline import SignalPipeline, saved_detectors
from exporter.engine.results import Phase, Snapshot, Status
from exporter.engine.training import Training
from exporter.incidents.troubles import Trouble, TroubleWatch
from exporter.live.board import Board
from exporter.live.caution import YOUNG_STEPS, cautious_signal
from exporter.live.group_job import GroupJob
from exporter.live.job import Job, Learned
from exporter.live.lineage import signal_lineage
from exporter.live.query_metrics import QueryMetrics
from exporter.live.scheduler import Queue, Turn
from exporter.live.track import LIVE_LAG, Context, Track
from exporter.series import Frame
from exporter.source.api import Api
from exporter.source.failures import SourceError
from exporter.source.lateness import LATEST
from exporter.source.pacing import HistoryPacer
from exporter.source.reader import SignalReader
from exporter.source.replies import Answer
from exporter.source.shards import Shard
from exporter.verdicts import Verdicts

CLOCK_WENT_BACK = 10 * MINUTE  # a smaller jump is waited out
_FEW_STEPS = 4 * YOUNG_STEPS  # so many are read without a stand-in
_SLOW_SECONDS = 5
_NEWS_FOR = 10 * MINUTE  # older steps, read to catch up, raise no incident
_LONGEST_NAP = 15  # steps; new series need four times as many before they have a score


@dataclass(frozen=True)
class Surroundings:
    """What all signals share."""

    board: Board
    pacer: HistoryPacer
    metrics: QueryMetrics
    training: Training
    shard: Shard
    verdicts: Verdicts


class SignalJob(Job[SignalPipeline]):
    def __init__(self, signal: SignalConfig, api: Api, around: Surroundings, config: Config) -> None:
        self.signal, self._around, self._peers_by = signal, around, peers_by(signal.name, config.groups.values())
        self._optional, self._named = signal.name in config.optional, signal.name in config.required
        super().__init__("signal", signal.name, signal.step, signal_lineage(signal, around.shard), around.board)
        self.reader = SignalReader(api, signal, around.shard)
        self.groups: list[GroupJob] = []
        self.is_ahead: Callable[[], bool] = lambda: False  # of a signal that it shares a group with
        self.report_troubles: Callable[[Iterable[Trouble]], None] = lambda troubles: None
        self._watch = TroubleWatch(signal.name, signal)
        self.phase = 0.0  # seconds by which its queries are put off, so that not all signals ask at once
        self._context = Context(around.pacer, around.metrics, self.journal, self.stopped)
        self.track = Track(self.state, self.reader, self._context)
        self.learning: Track | None = None  # the successor's
        self._remark = ""
        self._nap = 0  # steps for which it sleeps

    def resume(self, load: Callable[[str], Arrays | None]) -> None:
        super().resume(load)
        for state in self.states:
            state.pipeline.normal = partial(self._around.verdicts.normal_for, self.name)
        self.track = Track(self.state, self.reader, self._context)
        self.learning = self._in_background(self.successor) if self.successor else None

    def lend(self) -> Track:
        """History for a group, through a pipeline that is not kept."""
        plain = self.signal.changed(lambda _: {"detectors": (CONFIGS["auto"](),), "limit": None, "forecast": ()})
        return self._in_background(Learned("", SignalPipeline(plain, None, self._peers_by), self.state.lineage))

    def _in_background(self, state: Learned[SignalPipeline]) -> Track:
        return Track(state, SignalReader(self.reader.api, state.pipeline.signal, self._around.shard), self._context)

    def _pipeline(self) -> SignalPipeline:
        return SignalPipeline(self.signal, self._around.training, self._peers_by)

    def _stand_in(self, saved: Arrays | None, cautious: bool) -> SignalPipeline:
        signal = cautious_signal(self.signal) if cautious else self.signal
        kept = tuple(detector for detector in signal.detectors if detector.type in saved_detectors(saved or {}))
        if kept and kept != signal.detectors:
            signal = signal.changed(lambda options: {"detectors": options["detectors"] and kept})
        return SignalPipeline(signal, self._around.training, self._peers_by, trains=False)

    def _can_follow(self, position: int) -> bool:
        newest = self.reader.newest_step()
        return not self.is_in_future(position) and newest - self.track.start(newest, position) <= _FEW_STEPS * self.step

    def _switch(self, successor: Learned[SignalPipeline]) -> None:
        assert self.learning
        self.learning.reader = self.reader
        self.track, self.learning = self.learning, None

    def _snapshot(self) -> Snapshot:
        return snapshot_of(self.state.pipeline)

    def will_bring(self, position: int) -> bool:
        """Whether a group at this position needs no older steps than those that the signal will read anyway."""
        newest = self.reader.newest_step()
        needed = max(position + self.step, newest - self.signal.history)
        return not self.is_in_future(position) and self.track.start(newest) <= needed + LIVE_LAG + self.step

    def age_of(self, position: int) -> float:
        """Seconds since that step became due. A step that was scored before lateness was known is not due yet."""
        return max(-self.reader.seconds_until(position), -LATEST)

    def is_in_future(self, position: int) -> bool:
        return position > self.reader.api.clock.now() + CLOCK_WENT_BACK

    @property
    def failing(self) -> bool:
        return self.track.failures > 0

    @property
    def keeps_up(self) -> bool:
        return not self.failing and self.lag <= LIVE_LAG + self.step + self.phase

    @property
    def required(self) -> bool:
        """Whether an empty reply is a fault."""
        had_data = bool(self.state.pipeline.known)
        return self._named or (self.signal.missing == "report" and (not self._optional or had_data))

    @property
    def may_sleep(self) -> bool:
        """A preset's signal without data reads no history, and only asks now and then. A group needs every step."""
        return self._optional and not (self._named or self.groups or self.state.pipeline.known)

    @property
    def asleep(self) -> bool:
        return self._nap > 0 and not self.failing

    @property
    def lag(self) -> float:
        return self.age_of(self.position)

    @property
    def progress(self) -> float:
        learning = self.learning
        if self.asleep or (not learning and self.shown):
            return 1
        return min((learning or self.track).progress(self.reader.newest_step()), 0.99)

    def status(self) -> Status:
        snapshot, learning = self.shown, self.learning
        phase: Phase = "warming up" if self.track.reachable else "starting"
        if self.failing:
            phase = "failing"
        elif self.asleep or (snapshot and not snapshot.counts["scored"] + snapshot.counts["learning"]):
            phase = "no data"
        elif snapshot:
            phase = "warming up" if learning else "live"
        problem = self.track.problem or (learning.problem if learning else "") or self._remark
        notes = filter(None, (self.meanwhile if phase == "warming up" and snapshot else "", self._lateness))
        query, unit = self.signal.query, self.signal.unit
        empty = phase == "no data" and (self.required or not (self._optional or self.state.pipeline.known))
        cause = self.track.reason if self.failing else "empty" if empty else ""
        return Status(self.name, False, query, unit, phase, self.progress, problem, snapshot, "; ".join(notes), cause)

    @property
    def _lateness(self) -> str:
        if self.reader.delay <= self.reader.api.config.query_offset:
            return ""
        return f"samples arrive late, so steps are read after {format_duration(int(self.reader.delay))}"

    def show(self) -> None:
        self.post(self.lag)

    def work(self, queue: Queue) -> Turn | None:
        if self.stopped.is_set():
            return None
        track, began = self.track, time.monotonic()
        try:
            turn = self._work(track, queue)
        except Exception as error:
            self._around.metrics.add(self.name)
            return Turn(Queue.SLOW, track.failed(error))
        slow = queue != Queue.HISTORY and time.monotonic() - began > _SLOW_SECONDS
        return Turn(Queue.SLOW, turn.delay) if turn.queue == Queue.LIVE and (slow or self.failing) else turn

    def _work(self, track: Track, queue: Queue) -> Turn:
        reader, newest = self.reader, self.reader.newest_step()
        if self.may_sleep:
            return self._look_for_data(track, newest)
        start = track.start(newest)
        if not track.reachable and not newest - LIVE_LAG <= start <= newest + self.step:
            track.probe(newest)
        elif start > newest or reader.lateness.holding:
            pass
        elif start >= newest - LIVE_LAG:
            self._take(track, track.read(start, newest))
        elif self.is_ahead():
            return Turn(Queue.HISTORY, 0.1)
        elif queue != Queue.HISTORY:
            return Turn(Queue.HISTORY)
        elif answer := track.read_history(start, newest):
            self._take(track, answer)
        wait = self._check_lateness() if track.pipeline.known or reader.lateness.holding else MINUTE
        if not reader.lateness.holding:
            due = reader.seconds_until(track.start(reader.newest_step()))
            wait = min(wait, due + self.phase + 0.01 if due > -self.step else 0)
        return Turn(Queue.LIVE, min(wait, MINUTE))

    def _look_for_data(self, track: Track, newest: int) -> Turn:
        try:
            track.probe(newest)
            track.succeeded()
        except SourceError as error:
            if not self.asleep or error.reason == "query":  # an outage is for the signals that have data to report
                raise
        if self.may_sleep:
            self._nap = min(2 * self._nap or 1, _LONGEST_NAP)
        else:
            self._nap = 0
            self._around.metrics.add(self.name)
        return Turn(Queue.LIVE, self._nap * self.step)

    def _check_lateness(self) -> float:
        delay, wait = self.reader.delay, self.reader.check_lateness()
        if self.reader.delay > delay:
            self.journal.once("late", logging.WARNING, self._lateness)
            self.show()  # for longer, since the next step is put off
            for group in self.groups:
                group.show()
        return wait

    def _take(self, track: Track, answer: Answer) -> None:
        frame = self._settled(answer.frame)
        with track.state.lock, self._around.metrics.step_duration.labels(self.name).time():
            if self.stopped.is_set() or track is not self.track or not len(frame.times):
                return
            for group in self.groups:
                group.trim(self.name)
            advanced: set[GroupJob] = set()
            news_from = self.reader.newest_step() - max(_NEWS_FOR, self.step)
            for outcome in track.pipeline.advance(frame):
                if outcome.times[-1] >= news_from:
                    self.report_troubles([each for each in self._watch.troubles(outcome) if each.time >= news_from])
                advanced.update([group for group in self.groups if group.offer(self.name, outcome)])
                if self.stopped.is_set():
                    return
            self.show()
            for group in advanced:
                group.show()
        track.succeeded()
        self._report(answer)

    def _settled(self, frame: Frame) -> Frame:
        """Without its last steps, if their samples may still be on their way."""
        now, steps = self.reader.api.clock.now(), frame.coverage.settled if frame.coverage else len(frame.times)
        if steps < len(frame.times) and frame.times[-1] > now - LATEST and self.reader.lateness.hold(now):
            return frame.first(steps)
        # The reply may have shown that the server withholds its newest steps.
        due = int(frame.times.searchsorted(self.reader.newest_step(), side="right"))
        return frame.first(due) if due < len(frame.times) else frame

    def _report(self, answer: Answer) -> None:
        self._remark = answer.remark(self.state.pipeline.refused)
        if self._remark:
            causes = map(
                bool, (answer.histograms, answer.unexplained, answer.unlimited, answer.unexcluded, answer.uncounted)
            )
            self.journal.once(f"remark {list(causes)}", logging.WARNING, self._remark)
        if self.keeps_up and answer.frame.keys:
            self.journal.once("live", logging.INFO, f"scoring {len(answer.frame.keys)} series")
        elif self.keeps_up:
            self.journal.once("empty", logging.WARNING if self.required else logging.INFO, "the query returns no data")
