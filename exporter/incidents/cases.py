"""Related episodes. A case is an incident once it has a severity."""

from hashlib import blake2b

import msgspec

from detectors.settings import HOUR, MINUTE
from exporter.incidents.changes import Change, Changes
from exporter.incidents.entities import Entity
from exporter.incidents.members import Member
from exporter.incidents.urgency import Severity

SETTLED_AFTER = 10 * MINUTE
_LEAK_RETURNS_WITHIN = 4 * HOUR
_MOST_MEMBERS = 1000
_MOST_TEAMS = 20


class Named(msgspec.Struct):
    """A suspect."""

    name: str
    score: float
    grounds: str


class Case(msgspec.Struct, eq=False):
    members: list[Member] = []
    severity: Severity = Severity.NONE
    id: str = ""
    start: int = 0
    raised: int = 0  # when it got its present severity
    place: dict[str, str] = {}  # the cluster and the namespace
    teams: list[dict[str, str]] = []
    suspects: list[Named] = []
    origin: Entity | None = None
    summary: str = ""
    changes: list[Change] = []  # of its suspects
    described: tuple[int, int] = (0, 0)  # when those were worked out, and from how many members

    def raise_to(self, severity: Severity, now: int) -> None:
        if not self.id:
            first = min((each for each in self.members if each.alarming), key=lambda each: (each.onset, each.identity))
            self.id = "i" + blake2b(repr((first.identity, first.onset)).encode(), digest_size=4).hexdigest()
            self.start = min(each.onset for each in self.harmed)
            self.place = {"cluster": first.entity.cluster, "namespace": first.entity.namespace}
        self.severity, self.raised = severity, now

    def is_outdated(self, now: int) -> bool:
        """Its texts are labels, so each new wording is a new series."""
        time, members = self.described
        grown = members != len(self.members)
        if time < self.raised:
            return True
        if now > self.raised + SETTLED_AFTER:
            return now >= time + (SETTLED_AFTER if grown else HOUR)
        return grown or now >= time + MINUTE

    def tell_teams(self) -> None:
        """A cause without a team would only tell whoever takes the unlabelled alerts as well."""
        for member in sorted(self.members, key=lambda member: member.role == "cause"):
            concerned = member.alarming or (member.team and member.entity == self.origin)
            needless = not member.team and member.role == "cause" and self.teams
            if concerned and not needless and member.team not in self.teams and len(self.teams) < _MOST_TEAMS:
                self.teams.append(member.team)

    @property
    def harmed(self) -> list[Member]:
        """The members that the incident is about. The others are evidence."""
        return [each for each in self.members if each.alarming or (each.role != "cause" and not each.routine)]

    @property
    def end(self) -> int:
        return max(each.last for each in self.harmed)

    def foremost(self, most: int) -> list[Member]:
        """The origin's two worst members, then those that raised it, then the rest by their scores."""
        ranked = sorted(self.members, key=lambda each: (not each.alarming, each.routine, -each.peak))
        origins = [each for each in ranked if each.entity == self.origin][:2]
        return list(dict.fromkeys(origins + ranked))[:most]

    def is_over(self, now: int, changes: Changes) -> bool:
        harmed = self.harmed
        if any(member.is_active(now) for member in harmed):
            return False
        # A restart at the limit frees the memory and mends nothing, whereas a deployment may.
        leaking = {each.entity for each in harmed if each.nature == "limit"}
        leaking &= {each.entity for each in harmed if each.role == "symptom"}
        if not leaking or now - self.end > _LEAK_RETURNS_WITHIN:
            return True
        began = max(each.start for each in harmed if each.nature == "limit")
        return any(change.is_deployment for change in changes.on(leaking, began, now))

    def shed(self, now: int) -> list[Member]:
        """Takes out the members that no longer matter. An incident keeps its earliest ones."""
        kept = _MOST_MEMBERS if self.severity else 0
        gone = {each for each in self.members[kept:] if not each.is_active(now)}
        if self.severity and not set(self.harmed) - gone:
            return []
        self.members = [each for each in self.members if each not in gone]
        return list(gone)
