"""Giving, listing and undoing verdicts."""

from typing import get_args

from exporter.errors import InputError
from exporter.history import steps_between
from exporter.investigate import judging
from exporter.investigate.series import SeriesQuestion
from exporter.series import labels_of
from exporter.verdicts import Verdict, Word
from exporter.web.messages import Refused
from exporter.web.parameters import Parameters
from exporter.web.views.desk import Desk, View, pending
from exporter.web.views.incident import record_named
from exporter.web.views.series import ask_for, episodes_of, judge_of

_STEPS_AROUND = 120  # for the episodes that the period cuts


def listed(desk: Desk, parameters: Parameters) -> View:
    return {"verdicts": list(map(_told, reversed(desk.service.verdicts.all)))}


def give(desk: Desk, parameters: Parameters) -> View:
    word: Word = parameters.choice("verdict", get_args(Word.__value__))
    if parameters["incident"]:
        return _saved(desk, judging.on_incident(word, record_named(desk, parameters["incident"]), desk.now()))
    signal, key = desk.signal(parameters), parameters.key
    if not parameters["start"]:
        raise InputError("give an incident, or a series and a start")
    newest = desk.newest(signal.name)
    steps, around = parameters.steps(newest, signal.step, ""), _STEPS_AROUND * signal.step
    if parameters["episode"]:  # one of those that the page has shown for these steps
        read, period = steps, (parameters.time("episode", newest),) * 2
    else:
        read, period = (
            steps_between(steps[0] - around, min(steps[-1] + around, newest), signal.step),
            (steps[0], steps[-1]),
        )
    question = SeriesQuestion(signal.name, key, judge_of(signal, key, parameters), read)
    errand = ask_for(desk, question, parameters)
    if waiting := pending(errand, parameters, steps):
        return {"pending": waiting}
    assert errand.result
    summaries = [summary for summary, _ in episodes_of(desk, signal, question, errand.result)]
    judged = judging.on_period(word, signal.name, labels_of(key), errand.result, summaries, period, desk.now())
    return _saved(desk, judged)


def undo(desk: Desk, parameters: Parameters) -> View:
    if not desk.service.verdicts.undo(parameters["id"]):
        raise Refused(404, f"no verdict has the id {parameters['id'][:100]!r}")
    return {"undone": parameters["id"]}


def _saved(desk: Desk, verdict: Verdict) -> View:
    desk.service.verdicts.add(verdict)
    return _told(verdict)


def _told(verdict: Verdict) -> View:
    series = [
        {"signal": each.signal, "labels": each.labels, "silences": verdict.verdict == "normal" and bool(each.patterns)}
        for each in verdict.series
    ]
    return {name: getattr(verdict, name) for name in ("id", "verdict", "start", "end", "given", "incident")} | {
        "series": series
    }
