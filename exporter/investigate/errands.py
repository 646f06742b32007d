"""Slow work for the page. It runs one piece at a time, apart from steps and scrapes, while somebody waits for it."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from typing import Any

from exporter.errors import InputError, RunError
from exporter.lanes import Lane

log = logging.getLogger(__name__)

_MOST_WAITING, _RESULTS_KEPT = 8, 4
_FRESH_FOR, _FAILURE_FRESH_FOR = 600, 5
_GIVEN_UP_AFTER = 15  # seconds in which nobody has asked


class Busy(RunError):
    pass


class Errand[Result]:
    def __init__(self) -> None:
        self.result: Result | None = None  # a first one may be there before it has ended
        self.error: Exception | None = None
        self.progress = 0.0
        self.ended = threading.Event()
        self.asked_at = self.expires = time.monotonic()

    def report(self, progress: float) -> None:
        """Work calls this between its queries."""
        self.progress = min(max(progress, 0), 1)
        if time.monotonic() > self.asked_at + _GIVEN_UP_AFTER:
            raise RunError("nobody waited for this; ask again")


class Errands:
    def __init__(self, name: str) -> None:
        self._lane, self._lock = Lane(name, 1), threading.Lock()
        self._known: dict[Hashable, Errand[Any]] = {}

    def ask[Result](self, key: Hashable, work: Callable[[Errand[Result]], Result], wait: float) -> Errand[Result]:
        """Begins the work unless it is known. If it has failed, this raises its error."""
        with self._lock:
            self._forget()
            if not (errand := self._known.get(key)):
                if sum(not each.ended.is_set() for each in self._known.values()) >= _MOST_WAITING:
                    raise Busy("too much is being worked out for others; try again in a minute")
                errand = self._known[key] = Errand()
                self._lane.add(lambda: _run(errand, work))
            errand.asked_at = time.monotonic()
        if errand.ended.wait(wait) and errand.error:
            raise errand.error.with_traceback(None)
        return errand

    def knows(self, key: Hashable) -> bool:
        with self._lock:
            self._forget()
            return key in self._known

    def _forget(self) -> None:
        ended = sorted(
            (key for key, each in self._known.items() if each.ended.is_set()),
            key=lambda key: -self._known[key].asked_at,
        )
        for place, key in enumerate(ended):
            if place >= _RESULTS_KEPT or self._known[key].expires < time.monotonic():
                del self._known[key]


def _run[Result](errand: Errand[Result], work: Callable[[Errand[Result]], Result]) -> None:
    try:
        errand.report(0)
        errand.result = work(errand)
    except (InputError, RunError) as error:
        errand.error = error
    except Exception:
        log.exception("internal error")
        errand.error = RunError("internal error; see the log")
    errand.expires = time.monotonic() + (_FAILURE_FRESH_FOR if errand.error else _FRESH_FOR)
    errand.ended.set()
