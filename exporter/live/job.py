"""What running signals and groups have in common: a state that scores, and perhaps a better one in the making.

While the better one is learned, a stand-in scores. That is the former state if it still fits, and else a young one,
which is cautious.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from detectors.contract import Arrays
from exporter.engine.results import Snapshot, Status
from exporter.live.board import Board
from exporter.live.journal import Journal
from exporter.live.lineage import Lineage

# Gauges vanish after five missed steps; the half is for the last query to be answered.
_STEPS_OF_LIFE = 5.5
STAND_IN = "stand-in/"  # before the name under which one is saved


class Pipeline(Protocol):
    position: int

    def export(self) -> Arrays: ...

    def restore(self, saved: Arrays) -> bool: ...

    def continue_episodes(self, former: Self) -> None: ...


@dataclass(eq=False)
class Learned[P: Pipeline]:
    name: str  # under which it is saved
    pipeline: P
    lineage: Lineage
    cautious: bool = False
    lock: threading.RLock = field(default_factory=threading.RLock)  # held while the pipeline changes or is read

    def export(self) -> Arrays:
        """Hold the lock while using the arrays."""
        return self.lineage.stamp(self.pipeline.export()) | ({"cautious": np.array(True)} if self.cautious else {})


class Job[P: Pipeline](ABC):
    def __init__(self, kind: str, name: str, step: int, lineage: Lineage, board: Board) -> None:
        self.name, self.step, self.source = name, step, f"{kind}/{name}"
        self.stopped = threading.Event()
        self.journal = Journal(kind, name)
        self.state = Learned(self.source, self._pipeline(), lineage)
        self.successor: Learned[P] | None = None
        self._board = board

    @abstractmethod
    def _pipeline(self) -> P: ...

    @abstractmethod
    def _stand_in(self, saved: Arrays | None, cautious: bool) -> P:
        """One that can take the saved arrays."""

    @abstractmethod
    def _can_follow(self, position: int) -> bool:
        """Whether a state at this position gets to the newest step without much history."""

    @abstractmethod
    def _snapshot(self) -> Snapshot: ...

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def show(self) -> None:
        """Post the last step."""

    @property
    def position(self) -> int:
        return self.state.pipeline.position

    @property
    def shown(self) -> Snapshot | None:
        return self._board.snapshot(self.source)

    @property
    def states(self) -> list[Learned[P]]:
        return [state for state in dict.fromkeys([self.successor, self.state]) if state]

    @property
    def meanwhile(self) -> str:
        """What scores while a successor is learned."""
        if not self.successor:
            return ""
        return "cautious scores meanwhile" if self.state.cautious else "scores from the former state meanwhile"

    def resume(self, load: Callable[[str], Arrays | None]) -> None:
        final, saved = self.state, load(self.source)
        if saved is not None and saved["position"]:
            objection = final.lineage.objection(saved)
            if objection or not final.pipeline.restore(saved):
                self.journal.info(f"learning again from history, because {objection or 'its detectors changed'}")
            elif self._can_follow(final.pipeline.position):
                return
        stand_in = self._restored_stand_in(load(STAND_IN + self.source)) or self._restored_stand_in(saved)
        if stand_in or not self._can_follow(final.pipeline.position):
            young = Learned(STAND_IN + self.source, self._stand_in(None, True), final.lineage, True)
            self.state, self.successor = stand_in or young, final

    def _restored_stand_in(self, saved: Arrays | None) -> Learned[P] | None:
        lineage = self.state.lineage
        if saved is None or not saved["position"] or not self._can_follow(int(saved["position"])):
            return None
        pipeline = self._stand_in(saved, cautious := "cautious" in saved)
        fits = not lineage.changed_setting(saved) and pipeline.restore(saved)
        return Learned(STAND_IN + self.source, pipeline, lineage, cautious) if fits else None

    def promote(self) -> None:
        """The successor has caught up, and takes the stand-in's place."""
        with self.state.lock:
            if self.successor and not self.stopped.is_set():
                self.successor.pipeline.continue_episodes(self.state.pipeline)
                self._switch(self.successor)
                self.state, self.successor = self.successor, None
                self.journal.info("history is learned")

    @abstractmethod
    def _switch(self, successor: Learned[P]) -> None: ...

    def post(self, age: float) -> None:
        """Show the last step, unless it has been due for so many seconds that it is stale."""
        lifetime, state = _STEPS_OF_LIFE * self.step - age, self.state
        with state.lock:
            if lifetime > 0 and state is self.state and state.pipeline.position and not self.stopped.is_set():
                self._board.post(self.source, self._snapshot(), lifetime)

    def stop(self) -> None:
        """Once this returns, no state changes any more. A query under way is not waited for."""
        self.stopped.set()
        for state in self.states:
            with state.lock:
                pass
