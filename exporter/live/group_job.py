"""A running group. It has no thread: the signal that completes a step scores it."""

import logging
from collections.abc import Mapping

from exporter.config.groups import GroupConfig
from exporter.config.signals import SignalConfig
from exporter.engine.feed import GroupFeed
from exporter.engine.groups.pipeline import GroupPipeline
from exporter.engine.results import Outcome, Phase, Snapshot, Status
from exporter.live.board import Board
from exporter.live.job import Job
from exporter.live.lineage import group_lineage
from exporter.source.shards import Shard


class GroupJob(Job[GroupPipeline]):
    def __init__(self, group: GroupConfig, signals: Mapping[str, SignalConfig], shard: Shard, board: Board) -> None:
        self.group = group
        self._signals = {name: signals[name] for name in group.signals}
        members = list(self._signals.values())
        super().__init__("group", group.name, members[0].step, group_lineage(group, members, shard), board)

    def _new_pipeline(self) -> GroupPipeline:
        self._feed = GroupFeed(self.group.signals)
        return GroupPipeline(self.group, self._signals)

    def _snapshot(self) -> Snapshot:
        return self.pipeline.snapshot()

    def awaited(self) -> list[str]:
        with self.lock:
            return self._feed.awaited()

    def trim(self, signal: str) -> None:
        with self.lock:
            self._feed.trim(signal)

    def offer(self, signal: str, outcome: Outcome) -> bool:
        """True if the group has advanced."""
        with self.lock:
            before = self.pipeline.position
            self._feed.position = max(self._feed.position, before)
            for outcomes in self._feed.offer(signal, outcome):
                self.pipeline.advance(outcomes)
            problem = self.pipeline.problem
            if problem and not self.problem:
                self._log(logging.ERROR, problem)
            self.problem = problem
            return self.pipeline.position != before

    def status(self) -> Status:
        snapshot = self._board.snapshot(self.source)
        phase: Phase = "warming up" if snapshot is None else "live" if any(snapshot.counts.values()) else "no data"
        members = ", ".join(self.group.signals)
        return Status(self.name, True, members, "bits", phase, float(snapshot is not None), self.problem, snapshot)
