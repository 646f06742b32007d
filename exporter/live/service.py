"""The exporter as a whole: starts the jobs, reloads them, saves them and stops them."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, disable_created_metrics

from detectors.contract import Arrays
from exporter import __version__, verdicts
from exporter.config.root import Config
from exporter.engine.training import Training
from exporter.errors import InputError
from exporter.live.board import Board
from exporter.live.fleet import Fleet
from exporter.live.health import FleetCollector
from exporter.live.query_metrics import QueryMetrics
from exporter.live.saver import Saver
from exporter.live.scheduler import Scheduler
from exporter.live.signal_job import Surroundings
from exporter.names import PREFIX
from exporter.output.exposition import Exposition
from exporter.output.remote_write import RemoteWriter
from exporter.source.clock import ServerClock
from exporter.source.pacing import HistoryPacer
from exporter.source.shards import Shard
from exporter.storage import Store

log = logging.getLogger(__name__)

_LONGEST_TICK = 10  # waking up every two seconds would cost as much as scoring 1,000 series does


class Service:
    def __init__(self, config: Config, reread: Callable[[], Config], shard: Shard, storage: Path | None) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self.exposition = Exposition()
        self.config_error = ""
        self.reloads = 0
        self._reread = reread
        self._clock = ServerClock()
        self._scheduler = Scheduler()
        self._board = Board([self.exposition])
        self._saver = Saver(Store(storage), registry) if storage else None
        self.pacer, self.verdicts = HistoryPacer(), verdicts.Verdicts(self._saver.store if self._saver else None)
        metrics, training = QueryMetrics(registry), Training(registry)
        self._around = Surroundings(self._board, self.pacer, metrics, training, shard, self.verdicts)
        self._writer: RemoteWriter | None = None
        self._instance = ""
        self._changing = threading.Lock()
        self._stopped = False
        self.fleet = Fleet(config, self._around, self._clock)

        ProcessCollector(registry=registry)
        registry.register(FleetCollector(lambda: self.fleet, shard.labels))
        build = Gauge(f"{PREFIX}build_info", "The exporter's version.", ["version"], registry=registry)
        build.labels(__version__).set(1)
        probe = "Has no job label where Prometheus honours the exporter's labels."
        Gauge(f"{PREFIX}label_probe", probe, ["job"], registry=registry).labels("").set(1)
        Gauge(
            f"{PREFIX}config_last_reload_successful", "Whether the last reload succeeded.", registry=registry
        ).set_function(lambda: not self.config_error)
        self._reloaded = Gauge(
            f"{PREFIX}config_last_reload_success_timestamp_seconds", "When the config was loaded.", registry=registry
        )

    def start(self, instance: str) -> None:
        """`instance` tells this process from others where its health is pushed, not scraped."""
        self._instance = instance
        with self._changing:
            self._start(self.fleet, None)
            self._reloaded.set_to_current_time()

    def tick(self) -> float:
        """Gives the seconds until it should be called again."""
        self._board.expire()
        self.fleet.warn_if_no_data()
        if self.fleet.is_in_future and self._changing.acquire(blocking=False):
            try:
                log.warning("the clock went back; what was learned is kept until its time comes again")
                self._start(Fleet(self.fleet.whole, self._around, self._clock), self.fleet)
            finally:
                self._changing.release()
        return min([_LONGEST_TICK, *(job.step / 2 for job in self.fleet.jobs)])

    def reload(self) -> str:
        """Returns why the old configuration is still running, or nothing."""
        with self._changing:
            if self._stopped:
                return "the exporter is stopping"
            try:
                fleet = Fleet(self._reread(), self._around, self._clock)
            except InputError as error:
                self.config_error = str(error)
                log.error(f"keeping the old configuration: {error}")
                return self.config_error
            self._start(fleet, self.fleet)
            self.config_error = fleet.config.problems
            if self.config_error:
                log.error(f"keeping the old content of some files: {self.config_error}")
                return self.config_error
            self._reloaded.set_to_current_time()
            log.info("configuration reloaded")
            return ""

    def save(self) -> None:
        with self._changing:
            if self._saver and not self._stopped:
                self._saver.save(self.fleet.jobs, self.fleet.incidents)
                in_use = (state.name for job in self.fleet.jobs for state in job.states)
                self._saver.store.prune([*in_use, self.fleet.incidents.name, verdicts.NAME])

    def stop(self) -> None:
        with self._changing:
            self._stopped = True
            self.fleet.stop()
            self._around.training.close()
            if self._saver:
                self._saver.save(self.fleet.jobs, self.fleet.incidents)
                self._saver.store.close()
            if self._writer:
                self._writer.stop()

    def _start(self, fleet: Fleet, old: Fleet | None) -> None:
        learned = self._retire(old, fleet) if old else {}
        if not old or old.config.remote_write != fleet.config.remote_write:
            self._replace_writer(fleet.config)
        self.reloads += 1
        self.fleet, store = fleet, self._saver and self._saver.store
        fleet.start(lambda name: learned.pop(name, None) or (store.load(name) if store else None), self._scheduler)
        for name, job in fleet.signals.items():
            if not job.may_sleep:
                self._around.metrics.add(name)

    def _retire(self, old: Fleet, new: Fleet) -> dict[str, Arrays]:
        """Stop the old jobs, and return what those that go on have learned."""
        old.stop()
        self._scheduler.clear()
        staying = {job.source for job in new.jobs}
        removed = [job for job in old.jobs if job.source not in staying]
        if self._saver and removed:
            self._saver.save(removed)
        for job in removed:
            self._board.withdraw(job.source)
        for name, signal in old.config.signals.items():
            if name not in new.signals:
                self._around.metrics.remove(name)
            if signal != new.config.signals.get(name):
                self._around.training.forget(name)
        learned = {state.name: state.export() for job in old.jobs if job.source in staying for state in job.states}
        return learned | ({old.incidents.name: old.incidents.export()} if old.incidents.has_learned else {})

    def _replace_writer(self, config: Config) -> None:
        self._board.outputs = [self.exposition]
        if self._writer:
            self._writer.stop()
        self._writer = RemoteWriter(config.remote_write, self.registry, self._instance) if config.remote_write else None
        if self._writer:
            self._writer.start()
            self._board.outputs = [self.exposition, self._writer]
