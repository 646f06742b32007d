"""The jobs of one configuration. A reload replaces the whole fleet, and hands on what was learned."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from detectors.contract import Arrays
from exporter.config.groups import peers_by
from exporter.config.root import Config
from exporter.live.group_job import GroupJob
from exporter.live.job import Job
from exporter.live.signal_job import SignalJob, Surroundings
from exporter.source.api import Api
from exporter.source.clock import ServerClock
from exporter.source.reader import SignalReader

log = logging.getLogger(__name__)


class Fleet:
    def __init__(self, config: Config, around: Surroundings, clock: ServerClock) -> None:
        self.config = config
        self.signals: dict[str, SignalJob] = {}
        for name, options in config.signals.items():
            reader = SignalReader(Api(config.prometheus, clock), options, around.shard)
            peers = peers_by(name, config.groups.values())
            self.signals[name] = SignalJob(options, reader, around, name in config.optional, peers)
        self.groups = [GroupJob(group, config.signals, around.shard, around.board) for group in config.groups.values()]
        self.jobs: list[Job[Any]] = [*self.signals.values(), *self.groups]
        for signal in self.signals.values():
            signal.groups = [group for group in self.groups if signal.name in group.group.signals]
            signal.is_ahead = partial(self._is_ahead, signal)
        self._said_no_data = False

    def start(self, saved: Callable[[str], Arrays | None]) -> None:
        for signal in self.signals.values():
            signal.restore(saved(signal.source))
        for group in self.groups:
            if not group.restore(saved(group.source)):
                for signal in map(self.signals.__getitem__, group.group.signals):
                    if signal.pipeline.position and signal.signal.history:
                        signal.relearn(f"the group {group.name} needs its history")
        for group in self.groups:
            group.post(-self.signals[group.group.signals[0]].reader.seconds_until(group.pipeline.position))
        for signal in self.signals.values():
            signal.post(signal.lag)
            signal.start()

    def stop(self) -> None:
        for signal in self.signals.values():
            signal.stopped.set()
        for job in self.jobs:
            job.stop()

    def warn_if_no_data(self) -> None:
        phases = (signal.status().phase for signal in self.signals.values())
        if self.signals and not self._said_no_data and all(phase == "no data" for phase in phases):
            self._said_no_data = True
            log.warning(f"no preset or query has data at {self.config.prometheus.display_url}; still watching")

    def _is_ahead(self, signal: SignalJob) -> bool:
        """The signals of a group read history side by side, so that little has to wait in memory."""
        for group in signal.groups:
            awaited = [self.signals[name] for name in group.awaited()]
            # One that fails, or that is learning again far behind the group, holds nobody up.
            keeping_up = (
                not other.failing and group.pipeline.position <= other.pipeline.position < signal.pipeline.position
                for other in awaited
            )
            if awaited and all(keeping_up):
                return True
        return False
