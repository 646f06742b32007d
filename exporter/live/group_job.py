"""A running group. It has no turn of its own: the signal that completes a step scores it."""

import logging
from collections.abc import Callable, Mapping
from typing import Protocol

from detectors.contract import Arrays
from exporter.config.groups import GroupConfig
from exporter.config.signals import SignalConfig
from exporter.engine.feed import GroupFeed
from exporter.engine.groups.pipeline import GroupPipeline
from exporter.engine.results import Outcome, Phase, Snapshot, Status
from exporter.live.board import Board
from exporter.live.caution import cautious_group
from exporter.live.job import Job, Learned
from exporter.live.lineage import group_lineage
from exporter.source.shards import Shard


class Member(Protocol):
    """One of its signals."""

    signal: SignalConfig

    @property
    def progress(self) -> float: ...

    def status(self) -> Status: ...

    def will_bring(self, position: int) -> bool: ...

    def age_of(self, position: int) -> float: ...


class FedGroup:
    """A group's state, and the outcomes that wait for its other signals."""

    def __init__(self, state: Learned[GroupPipeline]) -> None:
        self.state, self.feed = state, GroupFeed(state.pipeline.group.signals)

    def offer(self, signal: str, outcome: Outcome) -> bool:
        """True if the group has advanced. Hold the lock."""
        pipeline = self.state.pipeline
        before = pipeline.position
        self.feed.position = max(self.feed.position, before)
        for outcomes in self.feed.offer(signal, outcome):
            pipeline.advance(outcomes)
        return pipeline.position != before


class GroupJob(Job[GroupPipeline]):
    def __init__(self, group: GroupConfig, signals: Mapping[str, Member], shard: Shard, board: Board) -> None:
        self.group = group
        self._members = [signals[name] for name in group.signals]
        self._signals = {member.signal.name: member.signal for member in self._members}
        configs = list(self._signals.values())
        super().__init__("group", group.name, configs[0].step, group_lineage(group, configs, shard), board)
        self._fed, self._problem = FedGroup(self.state), ""

    def resume(self, load: Callable[[str], Arrays | None]) -> None:
        """After its signals."""
        super().resume(load)
        self._fed = FedGroup(self.state)

    def _pipeline(self) -> GroupPipeline:
        return GroupPipeline(self.group, self._signals)

    def _stand_in(self, saved: Arrays | None, cautious: bool) -> GroupPipeline:
        return GroupPipeline(cautious_group(self.group, self.step) if cautious else self.group, self._signals)

    def _can_follow(self, position: int) -> bool:
        return all(member.will_bring(position) for member in self._members)

    def _switch(self, successor: Learned[GroupPipeline]) -> None:
        self._fed = FedGroup(successor)

    def _snapshot(self) -> Snapshot:
        return self.state.pipeline.snapshot()

    def awaited(self) -> list[str]:
        return self._fed.feed.awaited()

    def trim(self, signal: str) -> None:
        fed = self._fed
        with fed.state.lock:
            fed.feed.trim(signal)

    def offer(self, signal: str, outcome: Outcome) -> bool:
        """True if the group has advanced."""
        fed = self._fed
        with fed.state.lock:
            advanced, problem = fed.offer(signal, outcome), fed.state.pipeline.problem
            if problem and not self._problem:
                self.journal.write(logging.ERROR, problem)
            self._problem = problem
            return advanced

    def show(self) -> None:
        self.post(min(member.age_of(self.position) for member in self._members))

    def status(self) -> Status:
        snapshot = self.shown
        phase: Phase = "live" if snapshot and not self.successor else "warming up"
        if snapshot and not any(snapshot.counts.values()):
            phase = "no data"
        progress = 1 if phase == "live" else min(0.99, *(member.progress for member in self._members))
        note = self.meanwhile if snapshot and phase == "warming up" else ""
        if failing := [member.signal.name for member in self._members if member.status().phase == "failing"]:
            phase, note = "waiting", f"for {', '.join(failing)} to work again"
        return Status(self.name, True, ", ".join(self._signals), "bits", phase, progress, self._problem, snapshot, note)
