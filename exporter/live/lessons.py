"""Learns better states from history in the background, and swaps them in.

One lesson goes on at a time, since each holds a second copy of its signals' state. The next takes its turn only while
that one has to wait.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from exporter.live.group_job import FedGroup, GroupJob
from exporter.live.job import Job
from exporter.live.scheduler import Queue, Turn
from exporter.live.signal_job import SignalJob
from exporter.live.track import LIVE_LAG, Track
from exporter.source.replies import Answer

_PAUSE, _PAUSE_FOR_SLEEPERS = 1, 20


class Lesson:
    """For one signal, or for groups and their signals. Those are read side by side, so that little waits in memory."""

    def __init__(self, signals: Sequence[SignalJob], groups: Sequence[GroupJob]) -> None:
        self.signals, self.groups = signals, groups
        self.due_at = 0.0
        self._tracks = {job: job.learning or job.lend() for job in signals}
        self._fed = [FedGroup(group.successor) for group in groups if group.successor]

    def work(self) -> bool:
        """True when it is over."""
        if not all(job.keeps_up for job in self.signals):
            return self._wait(_PAUSE)
        end = min(job.position for job in self.signals)
        for job, track in sorted(self._tracks.items(), key=lambda pair: pair[1].start(end)):
            try:
                if not track.reachable:
                    track.probe(end)
                if track.start(end) < end - LIVE_LAG:
                    self._take(job, track, track.read_history(track.start(end), end, to_learn=True))
                    return False
                while track.start(end) <= end and not job.stopped.is_set():
                    self._take(job, track, track.read(track.start(end), end))
            except Exception as error:
                return self._wait(track.failed(error))
        jobs: list[Job[Any]] = [*self.signals, *self.groups]
        positions = (job.successor.pipeline.position for job in jobs if job.successor)
        too_early = any(map(self.signals[0].is_in_future, positions))
        if too_early or any(track.pipeline.awaits_model for track in self._tracks.values()):
            return self._wait(_PAUSE)
        for each in jobs:
            each.promote()
            each.show()
        return True

    def _wait(self, seconds: float) -> bool:
        self.due_at = time.monotonic() + seconds
        return False

    def _take(self, job: SignalJob, track: Track, answer: Answer | None) -> None:
        with track.state.lock:
            if not answer or job.stopped.is_set():
                return
            for outcome in track.pipeline.advance(answer.frame):
                for fed in self._fed:
                    with fed.state.lock:
                        if job.stopped.is_set():
                            return
                        if job.name in fed.state.pipeline.group.signals:
                            fed.offer(job.name, outcome)
                if job.stopped.is_set():
                    return
        track.succeeded()


class Lessons:
    def __init__(self, signals: Mapping[str, SignalJob]) -> None:
        self._signals = signals
        self._open: list[Lesson] = []

    def work(self, queue: Queue) -> Turn | None:
        unfinished = [job for job in self._signals.values() if job.successor or any(g.successor for g in job.groups)]
        if not unfinished or unfinished[0].stopped.is_set():
            return None
        if not (unfinished := [job for job in unfinished if not job.asleep]):
            return Turn(queue, _PAUSE_FOR_SLEEPERS)
        lesson = next((lesson for lesson in self._open if lesson.due_at <= time.monotonic()), None)
        if lesson := lesson or self._begin(unfinished):
            if lesson.work():
                self._open.remove(lesson)
            return Turn(queue)
        return Turn(queue, 5 * _PAUSE if all(job.failing for job in unfinished) else _PAUSE / 4)

    def _begin(self, unfinished: list[SignalJob]) -> Lesson | None:
        """First scores come first. A signal that fails holds up its groups, but not their other signals."""
        if any(not job.position and not job.failing for job in unfinished):
            return None
        taken = {job for lesson in self._open for job in lesson.signals}
        ready = {job for job in self._signals.values() if job.keeps_up} - taken
        for first in (job for job in unfinished if job in ready):
            signals, groups = [first], list[GroupJob]()
            for job in signals:  # it grows
                for group in job.groups:
                    members = [self._signals[name] for name in group.group.signals]
                    if group.successor and group not in groups and ready.issuperset(members):
                        groups.append(group)
                        signals.extend(member for member in members if member not in signals)
            if groups or first.successor:
                self._open.append(Lesson(signals, groups))
                return self._open[-1]
        return None
