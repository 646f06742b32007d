"""Forms incidents from troubles. The live exporter and backtests both run this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from exporter.config.signals import SignalConfig
from exporter.incidents.account import describe
from exporter.incidents.cases import Case
from exporter.incidents.changes import Change, Changes
from exporter.incidents.members import Member, Roll
from exporter.incidents.relations import Relations
from exporter.incidents.topology import Topology
from exporter.incidents.troubles import Trouble
from exporter.incidents.urgency import is_routine, urgency

_SLACK = 100


class Surroundings(Protocol):
    @property
    def sees_changes(self) -> bool: ...

    def topology(self, now: int) -> Topology: ...

    def changes(self, now: int) -> Sequence[Change]:
        """Those that have begun. It is the same object for as long as they are the same ones."""


@dataclass(frozen=True)
class Unchanging:
    """The surroundings of a file."""

    calls: Topology
    sees_changes = False

    def topology(self, now: int) -> Topology:
        return self.calls

    def changes(self, now: int) -> Sequence[Change]:
        return ()


class IncidentTracker:
    def __init__(self, signals: Mapping[str, SignalConfig], around: Surroundings, cases: Iterable[Case] = ()) -> None:
        self._roll, self._around = Roll(signals), around
        self._topology, self._listed, self._changes = Topology(), around.changes(0), Changes((), Topology())
        self._case_of: dict[Member, Case] = {}
        self.members: dict[tuple[str, bytes, str], Member] = {}
        self.cases: dict[Case, None] = {}
        for case in cases:
            case.members = [each for each in case.members if self._roll.is_watched(each.signal, each.key)]
            if case.harmed or (case.members and not case.severity):
                self.cases[case] = None
                self._case_of |= dict.fromkeys(case.members, case)
                self.members |= {member.identity: member for member in case.members}
        self._relations: Relations | None = None
        self.on_close: Callable[[Case], None] = lambda incident: None

    @property
    def incidents(self) -> list[Case]:
        return [case for case in self.cases if case.severity]

    def observe(self, now: int, troubles: Iterable[Trouble], reached: int) -> list[Case]:
        """The troubles of one step. Gives the incidents that they have raised, or made more severe.

        Every signal has got as far as `reached`.
        """
        self.expire(min(now - 1, reached))
        self._look_around(now)
        flagged: list[Member] = []
        for trouble in sorted(troubles, key=lambda trouble: trouble[1:4]):
            member = self.members.get((trouble.signal, trouble.key, trouble.nature))
            # In a long incident, a series may have a second fault that has nothing to do with the first.
            if member and not member.is_active(trouble.start):
                member = None
            if new := not member:
                if not self._roll.is_watched(trouble.signal, trouble.key):
                    continue
                member = self._roll.member(trouble, self._topology)
            assert member
            member.update(trouble)
            member.routine = not member.alarming and is_routine(member, now, self._topology, self._changes)
            if new:
                self._admit(member)
            flagged.append(member)
        return [case for case in dict.fromkeys(map(self._case_of.__getitem__, flagged)) if self._review(case, now)]

    def describe(self, case: Case) -> None:
        describe(case, self._topology, self._changes, self._around.sees_changes)
        case.tell_teams()

    def reword(self) -> None:
        """Brings the texts of incidents up to the steps that were observed."""
        for case in self.incidents:
            if case.is_outdated(now := max(member.last for member in case.members)):
                self.describe(case)
                case.described = now, len(case.members)

    def expire(self, now: int) -> None:
        """Call it once every signal has got to `now`."""
        if incidents := self.incidents:
            self._look_around(now)
        over = [case for case in incidents if case.is_over(now, self._changes)]
        for case in over:
            self.on_close(case)
        for case in list(self.cases):
            for member in case.members if case in over else case.shed(now):
                del self._case_of[member]
                if self.members.get(member.identity) is member:
                    del self.members[member.identity]
            if case in over or not case.members:
                del self.cases[case]

    def _look_around(self, now: int) -> None:
        topology, listed = self._around.topology(now), self._around.changes(now)
        if topology is not self._topology or listed is not self._listed:
            self._topology, self._listed, self._changes = topology, listed, Changes(listed, topology)

    def _admit(self, member: Member) -> None:
        """Incidents are never merged, since each has been told of. Other cases are."""
        # The index also holds members that are gone, until they are most of it.
        if not self._relations or self._relations.added > 2 * len(self._case_of) + _SLACK:
            self._relations = Relations(self._case_of)
            for known in self._case_of:
                self._relations.add(known, self._topology)
        related = self._relations.related(member, self._topology)
        cases = list(dict.fromkeys(filter(None, map(self._case_of.get, related))))
        home = next((case for case in cases if case.severity), None)
        home = home or max(cases, key=lambda case: len(case.members), default=None) or Case()
        joining = [member]
        for case in cases:
            if case is not home and not case.severity:
                joining += case.members
                del self.cases[case]
        home.members += joining
        self.cases[home] = None
        self._case_of |= dict.fromkeys(joining, home)
        self.members[member.identity] = member
        self._relations.add(member, self._topology)

    def _review(self, case: Case, now: int) -> bool:
        before, severity = case.severity, case.severity
        for member, deserved in urgency([m for m in case.members if now - m.last <= m.step and not m.routine]):
            member.alarming, severity = True, max(severity, deserved)
        if severity > before:
            case.raise_to(severity, now)
        if severity:
            case.tell_teams()
        return severity > before
