"""The current snapshot of every signal and group. Stale scores would look healthy, so each one expires."""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from exporter.engine.results import Sheet, Snapshot


class Output(Protocol):
    def publish(self, source: str, sheets: list[Sheet]) -> None: ...


@dataclass(frozen=True)
class _Posted:
    snapshot: Snapshot
    expires: float


class Board:
    def __init__(self, outputs: Sequence[Output]) -> None:
        self.outputs = outputs
        self._posted: dict[str, _Posted] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def post(self, source: str, snapshot: Snapshot, lifetime: float) -> None:
        with self._locks[source]:
            for output in self.outputs:
                output.publish(source, snapshot.sheets)
            self._posted[source] = _Posted(replace(snapshot, sheets=[]), time.monotonic() + lifetime)

    def snapshot(self, source: str) -> Snapshot | None:
        """Without its sheets, which the outputs have taken."""
        posted = self._posted.get(source)
        return posted.snapshot if posted else None

    def withdraw(self, source: str) -> None:
        with self._locks[source]:
            self._withdraw(source)

    def expire(self) -> None:
        for source in list(self._posted):
            # A source whose lock is taken is being renewed.
            if self._locks[source].acquire(blocking=False):
                try:
                    if source in self._posted and self._posted[source].expires < time.monotonic():
                        self._withdraw(source)
                finally:
                    self._locks[source].release()

    def _withdraw(self, source: str) -> None:
        if self._posted.pop(source, None):
            for output in self.outputs:
                output.publish(source, [])
