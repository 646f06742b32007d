"""The jobs of one configuration. A reload replaces the whole fleet, and hands on what was learned."""

import logging
from collections.abc import Callable
from functools import partial
from itertools import batched, groupby
from operator import attrgetter
from typing import Any

from detectors.contract import Arrays
from exporter.config.root import Config
from exporter.live.group_job import GroupJob
from exporter.live.incident_job import IncidentJob
from exporter.live.job import Job
from exporter.live.lessons import Lessons
from exporter.live.scheduler import Queue, Scheduler, Turn
from exporter.live.signal_job import SignalJob, Surroundings
from exporter.source.api import Api, Quirks
from exporter.source.bundle import FEWEST_QUERIES, MOST_QUERIES, Bundle
from exporter.source.clock import ServerClock

log = logging.getLogger(__name__)

_ANY_SHARD = "prometheus-operated"  # the operator's service, which leads to any one pod


class Fleet:
    def __init__(self, whole: Config, around: Surroundings, clock: ServerClock) -> None:
        self.whole, config = whole, around.shard.share_of(whole)
        self.config, api = config, Api(config.prometheus, clock, Quirks())
        self.signals = {name: SignalJob(options, api, around, config) for name, options in config.signals.items()}
        self.groups = [GroupJob(group, self.signals, around.shard, around.board) for group in config.groups.values()]
        self.jobs: list[Job[Any]] = [*self.signals.values(), *self.groups]
        self.incidents = IncidentJob(whole, self.signals, api, around.shard, around.board)
        for signal in self.signals.values():
            signal.groups = [group for group in self.groups if signal.name in group.group.signals]
            signal.is_ahead = partial(self._is_ahead, signal)
        self.api = api
        self._spread(api)
        self._said_no_data = False

    def _spread(self, api: Api) -> None:
        """Signals ask in batches, a second apart. One at a time, each would find the processor's caches cold."""
        by_step = groupby(sorted(self.signals.values(), key=attrgetter("step")), key=attrgetter("step"))
        for step, signals in by_step:
            for number, batch in enumerate(batched(signals, MOST_QUERIES, strict=False)):
                bundle = Bundle(api, step)
                for signal in batch:
                    signal.phase = number % max(step // 2, 1)
                    if len(batch) >= FEWEST_QUERIES:
                        signal.reader.join(bundle)

    def start(self, load: Callable[[str], Arrays | None], scheduler: Scheduler) -> None:
        for job in self.jobs:
            job.resume(load)
        self.incidents.resume(load)
        scheduler.run(self.incidents.work, Turn(Queue.SLOW))
        for job in self.jobs:
            job.show()
        for signal in self.signals.values():
            scheduler.run(signal.work, Turn(Queue.LIVE, signal.phase))
        scheduler.run(Lessons(self.signals).work, Turn(Queue.HISTORY))
        if _ANY_SHARD in str(self.config.prometheus.url):
            scheduler.run(self._warn_if_sharded, Turn(Queue.SLOW))

    def _warn_if_sharded(self, _: Queue) -> None:
        if warning := self.api.sharding_warning():
            log.warning(warning)

    def stop(self) -> None:
        for job in self.jobs:
            job.stopped.set()
        for job in self.jobs:
            job.stop()
        self.incidents.stop()

    @property
    def is_in_future(self) -> bool:
        """The server's clock has gone back, to before steps that were scored."""
        return any(job.track.reachable and job.is_in_future(job.position) for job in self.signals.values())

    def delay_of(self, signal: str) -> float:
        """How long after its time a step is read. The signal may be another shard's."""
        return self.signals[signal].reader.delay if signal in self.signals else self.whole.prometheus.query_offset

    def warn_if_no_data(self) -> None:
        phases = (signal.status().phase for signal in self.signals.values())
        if self.signals and not self._said_no_data and all(phase == "no data" for phase in phases):
            self._said_no_data = True
            log.warning(f"no preset or query has data at {self.config.prometheus.display_url}; still watching")

    def _is_ahead(self, signal: SignalJob) -> bool:
        """The signals of a group catch up side by side, so that little has to wait in memory."""
        for group in signal.groups:
            awaited = [self.signals[name] for name in group.awaited()]
            # One that fails, or that is learning again far behind the group, holds nobody up.
            keeping_up = (not other.failing and group.position <= other.position < signal.position for other in awaited)
            if awaited and all(keeping_up):
                return True
        return False
