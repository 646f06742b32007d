"""What users have said of episodes and incidents: "this was normal", or "this was real"."""

import secrets
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec
import numpy as np

from detectors.patterns import Pattern
from exporter.errors import InputError, RunError
from exporter.series import key_of
from exporter.storage import Store

NAME = "verdicts"  # under which they are saved
MOST_VERDICTS = 1000

type Word = Literal["normal", "real"]
type Patterns = Mapping[bytes, Sequence[Pattern]]  # by series


class Judged(msgspec.Struct):
    signal: str
    labels: dict[str, str]
    patterns: list[Pattern]  # none for running out and for missing data


class Verdict(msgspec.Struct):
    """A part of the state format: a new field here, or in what it holds, needs a default."""

    verdict: Word
    start: int
    end: int
    series: list[Judged]
    given: int
    incident: str = ""
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(4))

    @property
    def subject(self) -> object:
        return self.incident or (self.start, self.series[0].signal, self.series[0].labels)


class Verdicts:
    """Readers take no lock: each change replaces the whole list, once it is saved."""

    def __init__(self, store: Store | None) -> None:
        self._store, self._lock = store, threading.Lock()
        saved = store.load(NAME) if store else None
        self._adopt(msgspec.msgpack.decode(saved[NAME].tobytes(), type=list[Verdict]) if saved else [])

    def normal_for(self, signal: str) -> Patterns:
        return self._normal.get(signal, {})

    def add(self, verdict: Verdict) -> None:
        """It replaces an earlier one on the same episode or incident."""
        with self._lock:
            others = [each for each in self.all if each.subject != verdict.subject]
            if len(others) >= MOST_VERDICTS:
                raise InputError(f"there are {MOST_VERDICTS:,} verdicts, which is the limit; undo some")
            self._save([*others, verdict])

    def undo(self, id: str) -> bool:
        with self._lock:
            others = [each for each in self.all if each.id != id]
            if found := len(others) < len(self.all):
                self._save(others)
            return found

    def _save(self, verdicts: list[Verdict]) -> None:
        assert self._store
        try:
            self._store.save(NAME, {NAME: np.frombuffer(msgspec.msgpack.encode(verdicts), np.uint8)})
        except OSError as error:
            raise RunError(f"the verdicts cannot be saved, so nothing has changed: {error.strerror}") from None
        self._adopt(verdicts)

    def _adopt(self, verdicts: list[Verdict]) -> None:
        """A pattern ends when something that it would hide is called real."""
        normal = defaultdict[str, dict[bytes, list[Pattern]]](dict)
        for verdict in verdicts:
            for each in verdict.series:
                known = normal[each.signal].pop(key := key_of(each.labels), [])
                if verdict.verdict == "normal":
                    known += each.patterns
                else:
                    known = [pattern for pattern in known if not any(map(pattern.covers, each.patterns))]
                normal[each.signal] |= {key: known} if known else {}
        self.all, self._normal = verdicts, dict(normal)
