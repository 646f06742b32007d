"""What a running signal and a running group have in common."""

import logging
import threading
from abc import ABC, abstractmethod
from typing import Protocol

from detectors.contract import Arrays
from exporter.engine.results import Snapshot, Status
from exporter.live.board import Board
from exporter.live.lineage import Lineage

log = logging.getLogger(__name__)

# Gauges vanish after five missed steps; the half is for the last query to be answered.
_STEPS_OF_LIFE = 5.5


class Pipeline(Protocol):
    position: int

    def export(self) -> Arrays: ...

    def restore(self, saved: Arrays) -> bool: ...


class Job[P: Pipeline](ABC):
    def __init__(self, kind: str, name: str, step: int, lineage: Lineage, board: Board) -> None:
        self.name, self.step = name, step
        self.source = f"{kind}/{name}"
        self.lock = threading.RLock()  # held while the pipeline changes or is read
        self.stopped = threading.Event()
        self.problem = ""
        self.pipeline = self._new_pipeline()
        self._log_fields = {kind: name}
        self._lineage = lineage
        self._board = board

    @abstractmethod
    def _new_pipeline(self) -> P: ...

    @abstractmethod
    def _snapshot(self) -> Snapshot: ...

    @abstractmethod
    def status(self) -> Status: ...

    def export(self) -> Arrays:
        """Hold the lock while using the arrays."""
        return self._lineage.stamp(self.pipeline.export())

    def restore(self, saved: Arrays | None) -> bool:
        if saved is None or not saved["position"]:
            return False
        objection = self._lineage.objection(saved)
        if not objection and not self.pipeline.restore(saved):
            objection = "its detectors changed"
        if objection:
            self.relearn(objection)
        return not objection

    def relearn(self, why: str) -> None:
        self._log(logging.INFO, f"learning again from history, because {why}")
        with self.lock:
            self.pipeline = self._new_pipeline()

    def post(self, age: float) -> None:
        """Show the last step, unless it has been due for so many seconds that it is stale."""
        lifetime = _STEPS_OF_LIFE * self.step - max(age, 0)
        with self.lock:
            if lifetime > 0 and self.pipeline.position and not self.stopped.is_set():
                self._board.post(self.source, self._snapshot(), lifetime)

    def stop(self) -> None:
        """Once this returns the pipeline no longer changes. A query under way is not waited for."""
        self.stopped.set()
        with self.lock:
            pass

    def _log(self, level: int, message: str, traceback: bool = False) -> None:
        log.log(level, message, extra={"fields": self._log_fields}, exc_info=traceback)
