"""The incidents that the live exporter would have raised."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from exporter.config.signals import SignalConfig
from exporter.engine.results import Outcome
from exporter.incidents.cases import SETTLED_AFTER, Case
from exporter.incidents.tracker import IncidentTracker, Surroundings
from exporter.incidents.troubles import Trouble, TroubleWatch


@dataclass
class Notification:
    incident: Case
    opened: int
    suspects: list[str]  # as they stood after SETTLED_AFTER, and so did the summary
    summary: str = ""


class IncidentRun:
    def __init__(self, signals: Mapping[str, SignalConfig], around: Surroundings) -> None:
        self._notifications: list[Notification] = []
        self._young = deque[Notification]()
        self._tracker = IncidentTracker(signals, around)
        self._watches = {name: TroubleWatch(name, signal) for name, signal in signals.items()}
        self._waiting = defaultdict[int, list[Trouble]](list)

    def offer(self, signal: str, outcome: Outcome) -> None:
        """Outcomes come in the order of their first steps, so all steps before this one's are complete."""
        self._replay(sorted(time for time in self._waiting if time < outcome.times[0]))
        self.add(self._watches[signal].troubles(outcome))

    def add(self, troubles: Iterable[Trouble]) -> None:
        for trouble in troubles:
            self._waiting[trouble.time].append(trouble)

    def finish(self) -> list[Notification]:
        self._replay(sorted(self._waiting))
        self._settle(math.inf)
        return self._notifications

    def _replay(self, times: list[int]) -> None:
        for now in times:
            self._settle(now)
            raised = [Notification(case, now, []) for case in self._tracker.observe(now, self._waiting.pop(now), now)]
            self._notifications += raised
            self._young += raised

    def _settle(self, now: float) -> None:
        while self._young and now > self._young[0].opened + SETTLED_AFTER:
            each = self._young.popleft()
            self._tracker.describe(each.incident)
            each.suspects, each.summary = [named.name for named in each.incident.suspects], each.incident.summary
