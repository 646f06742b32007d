"""An incident: its suspects, its changes, and its series on one time axis."""

from functools import partial

import numpy as np

from exporter.config.signals import LIMIT
from exporter.errors import InputError, RunError
from exporter.history import steps_between
from exporter.incidents.account import member_text
from exporter.incidents.members import Member
from exporter.incidents.records import Record
from exporter.investigate.errands import Errand
from exporter.investigate.series import SeriesQuestion, timeline_of
from exporter.investigate.timeline import Timeline
from exporter.pages.plot import IN_A_REPORT, Plot, Span, time_plot
from exporter.series import labels_of
from exporter.web.messages import Refused
from exporter.web.parameters import Parameters
from exporter.web.views.desk import Desk, View, pending
from exporter.web.views.overview import headline

_DRAWN = 6  # series
_STEPS_AROUND = 45

type _Drawn = dict[tuple[str, bytes], Timeline | str]  # or why it cannot be read


def record_named(desk: Desk, name: str) -> Record:
    for record in desk.service.fleet.incidents.records:
        if record.id == name:
            return record
    raise Refused(
        404,
        f"no incident is named {name[:100]!r}. The latest 100 are kept; across a restart, only with --storage.path",
    )


def incident(desk: Desk, parameters: Parameters) -> View:
    record, signals = record_named(desk, parameters["id"]), desk.service.fleet.whole.signals
    members = [each for each in record.members if each.signal in signals]
    step = min(each.step for each in record.members)
    around = max(_STEPS_AROUND * max(each.step for each in record.members[:_DRAWN]), (record.end - record.start) // 2)
    newest = max((desk.newest(each.signal) for each in members), default=desk.now())
    end = min(parameters.time("end", record.end + around), newest)
    steps = steps_between(min(record.start - around, end - step), end, step)
    drawn = list(dict.fromkeys((each.signal, each.key) for each in members))[:_DRAWN]
    errand = desk.ask("incident", (record.id, steps), partial(_read, desk, drawn, steps), parameters.wait)
    timelines = errand.result or {}
    changes = [{"kind": each.kind, "subject": each.subject, "start": each.start} for each in record.changes]
    return headline(record, desk) | {
        "suspects": record.suspects,
        "changes": sorted(changes, key=lambda change: str(change["start"])),
        "size": record.size,
        "period": [steps[0], steps[-1]],
        "series": [_member(each, record, timelines.get((each.signal, each.key), "")) for each in members],
        "pending": pending(errand, parameters, steps),
    }


def _read(desk: Desk, series: list[tuple[str, bytes]], steps: range, errand: Errand[_Drawn]) -> _Drawn:
    errand.result = drawn = {}
    for number, (name, key) in enumerate(series):
        errand.report(number / len(series))
        signal = desk.service.fleet.whole.signals[name]
        own = steps_between(steps[0], min(steps[-1], desk.newest(name)), signal.step)
        try:
            question = SeriesQuestion(name, key, signal.judges[0], own, replays=False)
            drawn[name, key] = timeline_of(desk.service, question, Errand()) if own else ""
        except (InputError, RunError) as error:
            drawn[name, key] = str(error)
    return drawn


def _member(member: Member, record: Record, timeline: Timeline | str) -> View:
    return {
        "signal": member.signal,
        "labels": labels_of(member.key),
        "detector": LIMIT if member.nature == LIMIT else "",
        "where": member.entity.name,
        "evidence": member_text(member),
        "start": member.onset,
        "plot": None if isinstance(timeline, str) else _plot(member, record, timeline),
        "error": timeline if isinstance(timeline, str) else "",
    }


def _plot(member: Member, record: Record, timeline: Timeline) -> Plot:
    lines, names = {line: timeline.lines[line] for line in ("value", "expected", "lower", "upper")}, {}
    if np.isnan(lines["expected"]).all():
        lines["expected"], names = np.full(len(timeline.times), member.usual), {"expected": "usual"}
    spans = [Span(member.onset, member.last, "episode"), *(Span(c.start, c.start, "change") for c in record.changes)]
    return time_plot(timeline.times, lines, spans, 4 * IN_A_REPORT, names)
