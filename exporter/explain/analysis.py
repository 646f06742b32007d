"""From all metrics around a time to ranked suspects."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from detectors.contract import Floats, Ints
from detectors.onsets import Shifts, onsets, progress, shifts
from detectors.settings import MINUTE
from exporter.errors import InputError
from exporter.explain.meanings import qualifiers
from exporter.explain.measures import Measure, Measures
from exporter.explain.precedents import OFFSETS, routine_shares
from exporter.explain.shortlist import Shortlist, harmful
from exporter.explain.window import Window
from exporter.incidents.changes import Changes
from exporter.incidents.entities import Entity, Labels, call_in
from exporter.incidents.ranking import Evidence, Suspect, rank
from exporter.incidents.topology import Topology
from exporter.incidents.wording import departure
from exporter.pages.wording import series_name

_VOTERS = 5  # the strongest moves decide when the trouble began
_LASTING = 0.25  # the power of a move's length in that vote
_NOTICED_WITHIN = 10 * MINUTE  # an onset this long before the notice counts half
_OVER = 0.15  # the weight of trouble that was over by then
_UNNOTICED = 0.2  # so much of the steps that count as usual may belong to the trouble
_BUSY, _LEAST_SHARE = 0.3, 0.003  # symptoms count by the share of the busiest service's traffic, to this power
_COMPARED = 300  # series are looked up on earlier days
_ROUTINE = 0.95  # the share of its strength that a routine move loses
_FAINT = 0.002

type _Move = tuple[slice, Shifts]


class Source(Protocol):
    window: Window
    topology: Topology
    changes: Changes

    def measures(self) -> Iterable[Measures]: ...

    def earlier(self, rows: Sequence[Measure], seconds: int) -> Iterable[Measures]:
        """The same window so much earlier, for these series at least."""


@dataclass(frozen=True)
class Line:
    """One series, to be drawn."""

    values: Floats
    usual: float
    routine: float  # the share of its move that earlier days had too


@dataclass(frozen=True)
class Explanation:
    window: Window
    series: int  # that were looked at
    suspects: list[Suspect]
    lines: dict[str, Line]  # by Evidence.series


def explain(source: Source, by: str | None) -> Explanation:
    window, entity_of = source.window, partial(_entity_of, source.topology, by)
    if not window.spans:
        raise InputError("there are too few samples before --at to show what is usual")
    shortlist = Shortlist(window, entity_of)
    for measures in source.measures():
        shortlist.offer(measures.chosen(_with_label(measures, by)) if by else measures)
    if not shortlist.seen:
        raise InputError(f"no series has the label {by!r}" if by else "there are no series around that time")
    kept = shortlist.kept()
    entities = [entity_of(row.labels) for row in kept.rows]
    weights = _importance(kept, entities, shortlist.traffic)
    moves = [(span, shifts(kept.values, span, kept.least_noise)) for span in window.spans]
    routine = _routine(source, kept, moves, weights)
    weights *= 1 - _ROUTINE * routine
    span, moved = _likeliest_span(window, kept, moves, weights)
    strengths = harmful(kept, moved) * weights
    first = max(span.start - max(2, int(_UNNOTICED * span.start)), 0)
    began = window.times[first + onsets(kept.values[:, first : span.stop], moved)]
    evidence, lines = [], {}
    for row in np.flatnonzero(strengths > _FAINT).tolist():
        measure, usual, level = kept.rows[row], float(moved.usual[row]), float(moved.level[row])
        role = "cause" if measure.meaning.role == "traffic" and level > usual else measure.meaning.role
        name = series_name(measure.labels) if "series" not in measure.labels else measure.labels["series"]
        name = f"{measure.how}({name})" if measure.how else name
        text = departure(
            " ".join(filter(None, (measure.metric, qualifiers(measure.labels), measure.how))), usual, level
        )
        evidence.append(Evidence(entities[row], role, float(strengths[row]), int(began[row]), name, text))
        lines[name] = Line(kept.values[row], usual, float(routine[row]))
    suspects = rank(evidence, source.topology, source.changes, window.step)
    suspects = [suspect for suspect in suspects if suspect.evidence or by in (None, "service", "server")]
    return Explanation(window, shortlist.seen, suspects, lines)


def _grouped_by(labels: Labels, by: str) -> str:
    call = call_in(labels) if by == "service" else None
    return call[1] if call else labels.get(by, "")


def _with_label(measures: Measures, by: str) -> Ints:
    return np.flatnonzero([bool(_grouped_by(row.labels, by)) for row in measures.rows])


def _entity_of(topology: Topology, by: str | None, labels: Labels) -> Entity:
    if not by:
        return topology.entity_of(labels, labels.get("__name__", "value"))
    name = _grouped_by(labels, by)
    known = topology.service(name, {})
    return known if known and known.name == name else Entity("node" if by == "node" else "service", name)


def _importance(kept: Measures, entities: list[Entity], traffic: Counter[Entity]) -> Floats:
    """A service that hardly anyone calls has wild latencies, and they trouble nobody."""
    most = max(traffic.values(), default=0) or 1
    shares = np.array([traffic.get(entity, most) / most for entity in entities]).clip(min=_LEAST_SHARE)
    return np.where([row.meaning.role == "cause" for row in kept.rows], 1, shares**_BUSY)


def _routine(source: Source, kept: Measures, moves: list[_Move], weights: Floats) -> Floats:
    """Of each series' own strongest move, so that a nightly job cannot draw the onset to itself."""
    best = Shifts(*np.zeros((3, len(kept.rows))))
    for _, moved in moves:
        strength = harmful(kept, moved) * weights
        best = Shifts(*np.where(strength > best.strength, [moved.usual, moved.level, strength], best))
    rows = np.argsort(-best.strength, kind="stable")[: min(_COMPARED, np.count_nonzero(best.strength > _FAINT))]
    chosen, shares = kept.chosen(rows).rows, np.zeros(len(kept.rows))
    days = (map(source.window.binned, source.earlier(chosen, seconds)) for seconds in OFFSETS)
    shares[rows] = routine_shares(chosen, Shifts(*(line[rows] for line in best)), days)
    return shares


def _likeliest_span(window: Window, kept: Measures, moves: list[_Move], weights: Floats) -> _Move:
    def support(candidate: _Move) -> float:
        span, moved = candidate
        length = np.nan_to_num(2 * progress(kept.values[:, span], moved).clip(0, 1) - 1).sum(axis=1).clip(min=0)
        votes = np.sort(harmful(kept, moved) * weights * length**_LASTING)[-_VOTERS:]
        late, over = window.lateness(span)
        return float(votes.sum()) * _OVER**over / (1 + late / _NOTICED_WITHIN)

    return max(moves, key=support)
