"""Gives signals their turns. Those that hang or read history have threads of their own, and delay no other."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from exporter.lanes import Lane


class Queue(Enum):
    """With the most threads that each may have."""

    LIVE = 24
    SLOW = 20  # signals whose last query failed, or took long
    HISTORY = 2  # one scores while the other waits for the server


class Turn(NamedTuple):
    queue: Queue
    delay: float = 0


type Task = Callable[[Queue], Turn | None]  # does a piece of work in that queue, and says when it has more


class Scheduler:
    def __init__(self) -> None:
        self._lanes = {queue: Lane(queue.name.lower(), queue.value) for queue in Queue}

    def run(self, task: Task, turn: Turn | None) -> None:
        if turn:
            self._lanes[turn.queue].add(lambda: self.run(task, task(turn.queue)), turn.delay)

    def clear(self) -> None:
        for lane in self._lanes.values():
            lane.clear()
