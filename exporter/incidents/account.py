"""An incident's suspects, and the sentences that tell of it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from detectors.onsets import strength
from exporter.incidents.cases import Case, Named
from exporter.incidents.changes import Changes
from exporter.incidents.members import Member
from exporter.incidents.ranking import Evidence, Suspect, names_of, rank
from exporter.incidents.topology import Topology
from exporter.incidents.troubles import MOST_FOLLOWED
from exporter.incidents.wording import change_text, departure, grounds, span

_SUSPECTS = 5
_SIGMAS_A_SCORE = 6  # a score of 1 lies about so far out
_MISSING, _RUNNING_OUT = 2.0, 3.0  # strengths: as of a level that is 7, or 20, times the usual one
_FALL, _ROUTINE = 0.3, 0.2  # weights: a resource that is used less is seldom an origin, and nor is routine work
_NAMED = 2  # entities and titles in the first sentence
_LONGEST_NAME = 80


def describe(case: Case, topology: Topology, changes: Changes, sees_changes: bool) -> None:
    step = min(member.step for member in case.members)
    suspects = rank(_evidence(case.members), topology, changes, step)
    shown = suspects[:_SUSPECTS]
    names = map(_brief, names_of(shown))
    case.suspects = [Named(name, each.score, grounds(each, shown)) for name, each in zip(names, shown, strict=True)]
    case.changes = list(dict.fromkeys(each.change for each in suspects if each.change))[:_SUSPECTS]
    origin = case.suspects[0]
    sentences = [
        _what(case),
        f"Likeliest origin: {origin.name} ({origin.grounds}).",
        _deployment(suspects, sees_changes),
    ]
    case.summary = " ".join(filter(None, sentences))
    case.origin = suspects[0].entity


def _evidence(members: Sequence[Member]) -> Iterator[Evidence]:
    usual, level, peak = np.array([(each.usual, each.level, each.peak) for each in members]).T
    strengths = strength(usual, level, abs(level - usual) / (_SIGMAS_A_SCORE * peak)).tolist()
    for member, size in zip(members, strengths, strict=True):
        size = {"missing": _MISSING, "limit": _RUNNING_OUT}.get(member.nature, size)
        size *= _FALL if member.role == "cause" and member.level < member.usual else 1
        text = member_text(member)
        size *= _ROUTINE if member.routine else 1
        yield Evidence(member.entity, member.role, size, member.onset, member.signal, text, member.nature == "limit")


def member_text(member: Member) -> str:
    if member.nature == "missing":
        return f"no data for {member.title}"
    if member.nature == "limit":
        left = f"in about {span(int(member.expected))}" if member.expected > 0 else "now"
        return f"{member.title} at its limit {left}"
    return departure(member.title, member.usual, member.level, member.unit)


def _what(case: Case) -> str:
    harmed = sorted(case.harmed, key=lambda member: (not member.alarming, -member.peak, member.identity))
    sampled = len(harmed) >= MOST_FOLLOWED
    limited = {member.title for member in harmed if member.nature == "limit"}
    titles = _listed(
        (_subject(each) for each in harmed if each.nature != "anomaly" or each.title not in limited), False
    )
    places = _listed((member.entity.name for member in harmed), sampled)
    since = datetime.fromtimestamp(case.start, ZoneInfo(harmed[0].timezone))
    where = f" in {places}" if places != titles else ""
    # A name such as http_latency is not given a capital.
    return f"{titles if '_' in titles.split()[0] else titles[0].upper() + titles[1:]}{where} since {since:%H:%M %Z}."


def _subject(member: Member) -> str:
    if member.nature != "anomaly":
        return "missing data" if member.nature == "missing" else f"{member.title} running out"
    return {"traffic": "lost ", "cause": "high "}.get(member.role, "") + member.title


def _listed(names: Iterable[str], sampled: bool) -> str:
    *first, last = distinct = [_brief(name) for name in dict.fromkeys(names)]
    if len(distinct) > _NAMED + 1:
        first, last = distinct[:_NAMED], f"{'at least ' * sampled}{len(distinct) - _NAMED} more"
    return f"{', '.join(first)} and {last}" if first else last


def _brief(name: str) -> str:
    name = " ".join(name.split()) or "value"
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"


def _deployment(suspects: list[Suspect], sees_changes: bool) -> str:
    """The origin's own is among its grounds."""
    for suspect in suspects:
        if suspect.change and suspect.change.is_deployment:
            said = f"{_brief(suspect.entity.name)}: {change_text(suspect.change, suspect.onset)}"
            return "" if suspect is suspects[0] else f"Nearby, {said}."
    return "No deployment nearby." if sees_changes else ""
