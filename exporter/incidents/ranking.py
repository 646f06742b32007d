"""Ranks the places where trouble may have begun. Incidents and `explain` both use it.

An entity's score is its own harm, less what its callees and nodes explain, plus what it explains of others'. Latency
and errors travel from callee to caller, and lost traffic the other way.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import median

from detectors.settings import HOUR, MINUTE
from exporter.config.judging import Role
from exporter.incidents.changes import SCALING, Change, Changes
from exporter.incidents.entities import Entity
from exporter.incidents.topology import Topology

_STRAIN = 1.5  # the weight of a cause beside a symptom
_BOTH = 0.5  # strain and symptoms in one place count for more than their sum
_SECOND = 0.2  # the weight of an entity's second series in a role
_EXPLAINED = 0.7  # the share of harm that an explanation takes away
_CREDIT = 0.5  # and the share that it earns
_ENOUGH = 0.7  # harm of this share of another's explains all of it
_UNSEEN = 0.6  # the share of its callers' harm that a callee without evidence is suspected of
_MARKED = 0.15  # harm below this share of the worst is not suffering
_STRAINED_TOO = 0.4  # of its node's strain
_DEPLOYED = 1.5
_LATE = 30 * MINUTE  # an onset that is this much later than most others halves the score
_TOGETHER = 3 * MINUTE  # a cause may show this much later than its effect
_LONG_BEFORE = 30 * MINUTE  # a cause that began this much earlier explains half as much
_CHANGE_BEFORE, _CHANGE_BEFORE_SLOW = 15 * MINUTE, 12 * HOUR


@dataclass(frozen=True)
class Evidence:
    """`role` is `traffic` only where traffic fell."""

    entity: Entity
    role: Role
    strength: float
    onset: int
    series: str
    text: str
    slow: bool = False  # it builds up over hours


@dataclass
class Suspect:
    entity: Entity
    evidence: list[Evidence] = field(default_factory=list)  # the strongest first
    onset: int = 0
    change: Change | None = None
    score: float = 0
    harm: defaultdict[Role, float] = field(default_factory=lambda: defaultdict(float))


def rank(evidence: Iterable[Evidence], topology: Topology, changes: Changes, step: int) -> list[Suspect]:
    suspects = _by_entity(evidence)
    slack = max(_TOGETHER, step)
    _add_unseen(suspects, topology)
    for suspect in suspects.values():
        before = _CHANGE_BEFORE_SLOW if any(each.slow for each in suspect.evidence) else _CHANGE_BEFORE
        near = changes.on([suspect.entity], suspect.onset - before, suspect.onset + slack)
        # An autoscaler follows trouble, and may be seen to do so before the trouble is.
        begun = (c for c in near if -before <= c.start - suspect.onset <= (-slack if c.kind == SCALING else slack))
        suspect.change = max(begun, key=lambda change: (change.is_deployment, change.start), default=None)
        suspect.score = _STRAIN * suspect.harm["cause"] + _BOTH * min(suspect.harm["cause"], suspect.harm["symptom"])
    _pass_on(suspects, "symptom", partial(_explainers, suspects, topology), slack)
    _pass_on(suspects, "traffic", topology.upstream, slack)
    for suspect in suspects.values():
        if tenant := _straining_guest(suspect, suspects, topology, slack):
            tenant.score += _CREDIT * suspect.harm["cause"]
            suspect.score *= 1 - _EXPLAINED
    best = max((suspect.score for suspect in suspects.values()), default=0)
    usual = median([suspect.onset for suspect in suspects.values() if suspect.score >= best / 3] or [0])
    for suspect in suspects.values():
        suspect.score /= 1 + max(suspect.onset - usual, 0) / max(_LATE, 5 * step)
        suspect.score *= _DEPLOYED if suspect.change and suspect.change.is_deployment else 1
    return sorted(suspects.values(), key=lambda suspect: (-suspect.score, suspect.onset, suspect.entity))


def names_of(suspects: Sequence[Suspect]) -> list[str]:
    """With the cluster and the namespace, where a name alone would stand for two."""
    counts = Counter(suspect.entity.name for suspect in suspects)
    paths = ((each.entity.cluster, each.entity.namespace, each.entity.name) for each in suspects)
    return [path[-1] if counts[path[-1]] == 1 else "/".join(filter(None, path)) for path in paths]


def _by_entity(evidence: Iterable[Evidence]) -> dict[Entity, Suspect]:
    suspects: dict[Entity, Suspect] = {}
    counted = defaultdict[tuple[Entity, Role], int](int)
    for each in sorted(evidence, key=lambda each: (-each.strength, each.series)):
        if each.entity not in suspects:
            suspects[each.entity] = Suspect(each.entity, onset=each.onset)
        suspect = suspects[each.entity]
        suspect.evidence.append(each)
        if each.strength >= suspect.evidence[0].strength / 2:
            suspect.onset = min(suspect.onset, each.onset)
        if (place := counted[each.entity, each.role]) < 2:
            suspect.harm[each.role] += each.strength * (_SECOND if place else 1)
        counted[each.entity, each.role] += 1
    return suspects


def _add_unseen(suspects: dict[Entity, Suspect], topology: Topology) -> None:
    """A callee that shows little, while most of its callers suffer, may be one that nobody watches."""
    harms = {entity: suspect.harm["symptom"] for entity, suspect in suspects.items()}
    least = _MARKED * max(harms.values(), default=0)
    suffering = {entity for entity, harm in harms.items() if harm > least}
    for callee in {callee for entity in suffering for callee in topology.callees(entity)} - suffering:
        callers = topology.callers(callee)
        # One that needs another sufferer is no witness.
        witnesses = [suspects[caller] for caller in callers & suffering if not topology.needs(caller) & suffering]
        if len(witnesses) > 1 and 2 * len(callers & suffering) >= len(callers):
            unseen = suspects.setdefault(callee, Suspect(callee, onset=min(witness.onset for witness in witnesses)))
            unseen.harm["symptom"] = _UNSEEN * median(witness.harm["symptom"] for witness in witnesses)


def _explainers(suspects: dict[Entity, Suspect], topology: Topology, entity: Entity) -> set[Entity]:
    """A callee that is strained itself is a nearer explanation than its node."""
    found = topology.needs(entity) & suspects.keys()
    return found - {
        node
        for node in found
        if entity not in (guests := topology.guests(node))
        and any(
            suspects[guest].harm["cause"] >= _STRAINED_TOO * suspects[node].harm["cause"] > 0
            for guest in guests & found
        )
    }


def _straining_guest(node: Suspect, suspects: dict[Entity, Suspect], topology: Topology, slack: int) -> Suspect | None:
    """A fault of a node harms all that run on it. If it shows in one guest and its callers only, it is that guest's."""
    least = _STRAINED_TOO * node.harm["cause"]
    if not least or node.change or node.harm["symptom"] >= least:
        return None
    guests = [suspects[guest] for guest in topology.guests(node.entity) & suspects.keys()]
    strained = [guest for guest in guests if guest.harm["cause"] >= least and guest.onset <= node.onset + slack]
    if len(strained) != 1:
        return None
    marked = _MARKED * max(suspect.harm["symptom"] for suspect in suspects.values())
    others = (guest for guest in guests if guest is not strained[0] and guest.harm["symptom"] > marked)
    return strained[0] if all(strained[0].entity in topology.downstream(each.entity) for each in others) else None


def _pass_on(suspects: dict[Entity, Suspect], role: Role, sources: Callable[[Entity], set[Entity]], slack: int) -> None:
    explained, credit = defaultdict[Entity, float](float), defaultdict[Entity, float](float)
    for entity, suspect in suspects.items():
        if not (harm := suspect.harm[role]):
            continue
        for other in sorted(sources(entity) & suspects.keys()):
            source = suspects[other]
            level = max(source.harm[role], source.harm["cause"] * (role == "symptom"))
            share = min(level / (_ENOUGH * harm), 1) ** 2 * _timeliness(suspect.onset - source.onset, slack)
            explained[entity] = max(explained[entity], share)
            credit[other] += _CREDIT * share * harm
    for entity, suspect in suspects.items():
        suspect.score += (suspect.harm[role] + credit[entity]) * (1 - _EXPLAINED * explained[entity])


def _timeliness(lead: int, slack: int) -> float:
    return 1 / (1 + (lead / max(_LONG_BEFORE, 3 * slack) if lead > 0 else max(-lead / slack - 1, 0)) ** 2)
