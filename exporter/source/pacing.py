"""Keeps the reading of history from loading the server."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import sleep

from exporter.source.api import Api
from exporter.source.failures import PASSING, SourceError

# The server also collects garbage and sends the body, which the wait for its answer does not show.
_UNSEEN_WORK = 1.2
_LONGEST_PAUSE = 60
_WAITS = (1, 2, 4)
_LONGEST_CREDIT = 5  # time that the server was left alone, as while the detectors compile, counts towards later pauses


class HistoryPacer:
    """One history query at a time, each followed by a pause in proportion to the time that the server took."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._resume_at = time.monotonic()

    @contextmanager
    def turn(self, api: Api, stopped: threading.Event | None = None) -> Iterator[None]:
        with self._lock:
            (stopped or threading.Event()).wait(self._resume_at - time.monotonic())
            started, before = time.monotonic(), api.server_seconds
            try:
                yield
            finally:
                busy = api.server_seconds - before
                turn = busy * _UNSEEN_WORK / api.config.history_load
                owed_from = max(self._resume_at, started - _LONGEST_CREDIT)
                self._resume_at = min(owed_from + turn, time.monotonic() + _LONGEST_PAUSE)

    def patiently[Result](self, api: Api, read: Callable[[], Result], waits: Iterable[int] = _WAITS) -> Result:
        """In its turn, and again if the failure may pass."""
        for wait in waits:
            try:
                with self.turn(api):
                    return read()
            except SourceError as error:
                if error.reason not in (*PASSING, "timeout"):
                    raise
                sleep(min(max(wait, error.retry_after), _LONGEST_PAUSE))
        with self.turn(api):
            return read()
