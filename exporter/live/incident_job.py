"""The running exporter's incidents.

Every shard and replica forms all of them, and each takes over the identity that Prometheus already has on record. So
they are one alert, whichever processes are up.
"""

import logging
import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import groupby
from operator import attrgetter

import msgspec
import numpy as np

from detectors.contract import Arrays
from detectors.settings import MINUTE
from exporter.config.root import Config
from exporter.context.peers import suspects_on_record, troubles_of_other_shards
from exporter.context.reader import Context
from exporter.engine.results import Snapshot
from exporter.incidents.cases import Case
from exporter.incidents.changes import Change, ChangeLog
from exporter.incidents.gauges import change_sheet, evidence_sheet, incident_sheets, recent_changes
from exporter.incidents.records import Record, record_of
from exporter.incidents.tracker import IncidentTracker
from exporter.incidents.troubles import Trouble
from exporter.live.board import Board
from exporter.live.journal import Journal
from exporter.live.scheduler import Queue, Turn
from exporter.live.signal_job import CLOCK_WENT_BACK, SignalJob
from exporter.names import SHARD_LABEL
from exporter.source.api import Api
from exporter.source.failures import SourceError
from exporter.source.shards import Shard

SOURCE = "incidents"
_LOOKS_A_STEP, _SHORTEST_PAUSE, _LONGEST_PAUSE = 4, 0.5, 15
# The first process names an incident at once. The others give it so long to show in Prometheus.
_HELD_STEPS, _HELD_AT_LEAST, _HELD_AT_MOST = 4, 30, 4 * MINUTE
_MOST_WAITING = 100_000
_SUSPECTS_COMPARED = 3
_CLOSED_KEPT = 100


class _Saved(msgspec.Struct):
    """A part of the state format: a new field here, or in what it holds, needs a default."""

    cases: list[Case]
    changes: list[Change]
    published: set[str]
    closed: list[Record] = []


class IncidentJob:
    name = SOURCE  # under which it is saved

    def __init__(self, config: Config, jobs: Mapping[str, SignalJob], api: Api, shard: Shard, board: Board) -> None:
        """`config` is the whole one, and `jobs` are this shard's."""
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._position = 0  # every signal that keeps up has got this far
        self._signals, self._jobs, self._api, self._shard, self._board = config.signals, jobs, api, shard, board
        self._labels = shard.labels | ({SHARD_LABEL: str(shard.index)} if shard.count > 1 else {})
        self._journal = Journal("part", SOURCE)
        self._context = Context(api, config.incidents, self._complain)
        self._tracker = IncidentTracker(config.signals, self._context)
        self._step = min(signal.step for signal in config.signals.values())
        self._waiting = deque[Trouble](maxlen=_MOST_WAITING)
        self._published: set[str] = set()
        self._held_since: dict[Case, float] = {}
        self._closed = deque[Record](maxlen=_CLOSED_KEPT)
        self.records: list[Record] = []  # open incidents and then closed ones, the latest first
        self._saved = b""
        self._shown: object = None  # enough of the gauges to tell that they are as before
        for job in jobs.values():
            job.report_troubles = self._waiting.extend

    def resume(self, load: Callable[[str], Arrays | None]) -> None:
        if saved := load(SOURCE):
            self._saved = saved[SOURCE].tobytes()
            state = msgspec.msgpack.decode(self._saved, type=_Saved)
            self._context.log, self._published = ChangeLog(state.changes), state.published
            latest = self._api.clock.now() + CLOCK_WENT_BACK
            cases = (case for case in state.cases if all(member.last <= latest for member in case.members))
            self._tracker = IncidentTracker(self._signals, self._context, cases)
            self._closed += state.closed
            self._list([case for case in self._tracker.incidents if case.id in self._published])
        self._tracker.on_close = self._close

    def _close(self, incident: Case) -> None:
        if incident.id in self._published:
            self._closed.appendleft(record_of(incident, is_open=False))

    def _list(self, incidents: list[Case]) -> None:
        latest_first = sorted(incidents, key=lambda case: -case.start)
        self.records = [*(record_of(case, is_open=True) for case in latest_first), *self._closed]

    @property
    def has_learned(self) -> bool:
        return bool(self._saved)

    def export(self) -> Arrays:
        return {SOURCE: np.frombuffer(self._saved, np.uint8)}

    def stop(self) -> None:
        """A query under way is not waited for."""
        with self._lock:
            self._stopped.set()

    def work(self, queue: Queue) -> Turn | None:
        if self._stopped.is_set():
            return None
        try:
            self._advance()
        except Exception:
            self._journal.once("internal", logging.ERROR, "internal error", traceback=True)
        return Turn(queue, min(max(self._step / _LOOKS_A_STEP, _SHORTEST_PAUSE), _LONGEST_PAUSE))

    def _advance(self) -> None:
        now = self._reached()
        troubles = [self._waiting.popleft() for _ in range(len(self._waiting))]
        troubles += self._of_other_shards() if self._shard.count > 1 else ()
        if not (now or troubles) or (now <= self._position and not (troubles or self._held_since)):
            return
        for time, same_step in groupby(sorted(troubles, key=attrgetter("time")), attrgetter("time")):
            self._tracker.observe(time, same_step, now)
        self._tracker.expire(now)
        self._tracker.reword()
        self._name_new_incidents()
        self._post(max(now, self._position))

    def _reached(self) -> int:
        """A signal at a long step has got as far as its next one."""
        jobs = [job for job in self._jobs.values() if job.position and job.keeps_up]
        if jobs:
            return min(max(job.position for job in jobs), *(job.position + job.step - 1 for job in jobs))
        if all(job.asleep for job in self._jobs.values()):
            return int(self._api.clock.now() - self._api.config.query_offset) // self._step * self._step - self._step
        return self._position

    def _of_other_shards(self) -> Iterable[Trouble]:
        try:
            told = list(troubles_of_other_shards(self._api, self._shard))
        except SourceError as error:
            self._complain(f"the other shards: {error}")
            return ()
        known = self._tracker.members
        return (each for each in told if each[1:4] not in known or each.time > known[each[1:4]].last)

    def _name_new_incidents(self) -> None:
        incidents, now = self._tracker.incidents, self._api.clock.now()
        self._published &= {case.id for case in incidents}
        new = [case for case in incidents if case.id not in self._published]
        self._held_since = {case: self._held_since.get(case, now) for case in new}
        on_record: dict[str, set[str]] = {}
        with suppress(SourceError):
            on_record = suspects_on_record(self._api) if new else {}
        hold = min(max(_HELD_STEPS * self._step, _HELD_AT_LEAST), _HELD_AT_MOST)
        for case in new:
            likeliest = {each.name for each in case.suspects[:_SUSPECTS_COMPARED]}
            same = [name for name, theirs in on_record.items() if likeliest & theirs and name not in self._published]
            if same or not (self._shard.index or self._shard.replica) or now >= self._held_since[case] + hold:
                case.id = case.id if case.id in same else min(same, default=case.id)
                self._published.add(case.id)
                del self._held_since[case]
                self._journal.info(f"incident {case.id}: {case.summary}")

    def _post(self, now: int) -> None:
        incidents = [case for case in self._tracker.incidents if case not in self._held_since]
        changes = recent_changes(self._context.changes(now), now)
        members = self._tracker.members.values() if self._shard.count > 1 else ()
        told = [member for member in members if member.own and member.is_active(now)]
        content = [(case.id, case.described, len(case.members), len(case.teams)) for case in incidents], changes
        state = _Saved(list(self._tracker.cases), self._context.log.changes, self._published, list(self._closed))
        self._list(incidents)
        with self._lock:
            if self._stopped.is_set():
                return
            self._position = now
            self._saved = msgspec.msgpack.encode(state) if self._saved or state.cases or state.changes else b""
            if told or self._shown != content:
                self._shown, labels = None if told else content, self._labels
                sheets = [*incident_sheets(incidents, self._signals, labels)]
                sheets += [change_sheet(changes, labels), evidence_sheet(told, labels)]
                self._board.post(SOURCE, Snapshot(now, [s for s in sheets if len(s.roster)]), math.inf)

    def _complain(self, problem: str) -> None:
        """That the server is down is for the signals to say."""
        if not any(job.failing for job in self._jobs.values()):
            self._journal.once(problem.partition(":")[0], logging.WARNING, f"incidents are formed without {problem}")
