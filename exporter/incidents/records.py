"""An incident as the page shows it, and as it is remembered when it has closed."""

import msgspec

from exporter.incidents.cases import Case, Named
from exporter.incidents.changes import Change
from exporter.incidents.members import Member

_MEMBERS_KEPT = 20


class Record(msgspec.Struct):
    id: str
    is_open: bool
    severity: str
    start: int
    end: int  # the last flagged step so far
    summary: str
    suspects: list[Named]
    changes: list[Change]
    members: list[Member]  # the foremost
    size: int  # all members


def record_of(case: Case, is_open: bool) -> Record:
    members, severity = case.foremost(_MEMBERS_KEPT), case.severity.name.lower()
    texts = case.summary, case.suspects, case.changes
    return Record(case.id, is_open, severity, case.start, case.end, *texts, members, len(case.members))
