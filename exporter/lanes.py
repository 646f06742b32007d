"""Runs calls at their times on a few threads. They are daemons: an executor's would hold up the exit for a query."""

import heapq
import itertools
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

log = logging.getLogger(__name__)

# Threads that take turns for the interpreter cost more than one that works alone. So another starts only after this.
_HEAD_START = 0.02


class Lane:
    def __init__(self, name: str, most_threads: int) -> None:
        self._name, self._most_threads = name, most_threads
        self._queue: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()
        lock = threading.Lock()
        self._changed, self._unwatched = threading.Condition(lock), threading.Condition(lock)
        self._threads = self._busy = 0
        self._watched = False  # by an idle thread, which waits for the first call's time
        self._last_start = 0.0

    def add(self, call: Callable[[], object], delay: float = 0) -> None:
        with self._changed:
            entry = time.monotonic() + delay, next(self._order), call
            heapq.heappush(self._queue, entry)
            if self._queue[0] is entry:
                self._changed.notify()
            self._find_watcher()

    def clear(self) -> None:
        with self._changed:
            self._queue.clear()

    def _find_watcher(self) -> None:
        if self._watched:
            return
        if self._busy < self._threads:
            self._unwatched.notify()
        elif self._threads < self._most_threads:
            with suppress(RuntimeError):  # the system allows no more; those that there are do the work
                threading.Thread(target=self._work, name=self._name, daemon=True).start()
                self._threads += 1

    def _work(self) -> None:
        while True:
            call, started = self._next()
            try:
                call()
            except Exception:
                log.exception("internal error")
            with self._changed:
                self._busy -= 1
                # Quick calls need only one thread, so it is left to the one that started last.
                if started == self._last_start or time.monotonic() > started + _HEAD_START:
                    self._last_start = 0.0

    def _next(self) -> tuple[Callable[[], object], float]:
        with self._changed:
            while (wait := self._wait()) is None or wait > 0:
                if self._watched:
                    self._unwatched.wait()
                else:
                    self._watched = True
                    self._changed.wait(wait)
                    self._watched = False
            self._busy, self._last_start = self._busy + 1, time.monotonic()
            call = heapq.heappop(self._queue)[2]
            if self._queue:
                self._find_watcher()
            return call, self._last_start

    def _wait(self) -> float | None:
        return max(self._queue[0][0], self._last_start + _HEAD_START) - time.monotonic() if self._queue else None
