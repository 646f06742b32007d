"""One series, or one group, over any period."""

from functools import partial

import numpy as np

from detectors.contract import Reason
from detectors.limits.detector import limit_line
from detectors.summaries import LINES, Summary
from exporter.config.fields import format_duration
from exporter.config.signals import LIMIT, SignalConfig
from exporter.engine.variants import Variants
from exporter.investigate import catalogue
from exporter.investigate.errands import Errand
from exporter.investigate.recorded import Recorded
from exporter.investigate.series import SeriesQuestion, timeline_of
from exporter.investigate.timeline import Timeline
from exporter.pages.cards import series_card
from exporter.pages.plot import ON_THE_PAGE, Plot, Span, time_plot
from exporter.series import key_of, labels_of
from exporter.web.messages import Refused
from exporter.web.parameters import Parameters
from exporter.web.views.desk import Desk, View, pending

_USUAL_STEPS = 360
MOST_LISTED = 200  # episodes


def series(desk: Desk, parameters: Parameters) -> View:
    if parameters["group"]:
        return _group(desk, parameters)
    signal, key = desk.signal(parameters), parameters.key
    steps = parameters.steps(desk.newest(signal.name), signal.step, format_duration(_USUAL_STEPS * signal.step))
    question = SeriesQuestion(signal.name, key, judge_of(signal, key, parameters), steps)
    errand = ask_for(desk, question, parameters)
    episodes = episodes_of(desk, signal, question, errand.result) if errand.result else []
    spans = [Span(summary.start, summary.end, "episode") for summary, _ in episodes]
    entry = catalogue.entry_of(desk.status(signal.name), key)
    return {
        "signal": signal.name,
        "labels": labels_of(key),
        "query": signal.query,
        "unit": signal.unit,
        "state": entry.state if entry else "",
        "detector": question.judge,
        "detectors": signal.judges,
        "start": steps[0],
        "end": steps[-1],
        "plot": plot_of(errand.result, signal, question.judge, spans),
        "note": errand.result.note if errand.result else "",
        "episodes": [
            {"episode": series_card(*each, signal.unit), "verdict": verdict_on(desk, signal.name, key, each[0])}
            for each in reversed(episodes[-MOST_LISTED:])
        ],
        "pending": pending(errand, parameters, steps),
    }


def judge_of(signal: SignalConfig, key: bytes, parameters: Parameters) -> str:
    own = Variants(signal).of(key).signal.detectors
    return parameters.choice("detector", signal.judges, own[0].type if own else signal.judges[-1])


def ask_for(desk: Desk, question: SeriesQuestion, parameters: Parameters) -> Errand[Timeline]:
    return desk.ask("series", question, partial(timeline_of, desk.service, question), parameters.wait)


def episodes_of(
    desk: Desk, signal: SignalConfig, question: SeriesQuestion, timeline: Timeline
) -> list[tuple[Summary, Reason]]:
    """The latest is the exporter's own, which is whole even if it began before the period."""
    episodes = list(timeline.episodes(Variants(signal).of(question.key).signal.settings))
    entry = catalogue.entry_of(desk.status(signal.name), question.key)
    if entry and question.judge in entry.listing.shown:
        own, reason = entry.episode(question.judge)
        if own.kind and own.start <= question.steps[-1] and own.end >= question.steps[0]:
            episodes = sorted([*(e for e in episodes if e[0].end < own.start or e[0].start > own.end), (own, reason)])
    return episodes


def verdict_on(desk: Desk, signal: str, key: bytes, summary: Summary) -> View | None:
    labels = labels_of(key)
    for verdict in reversed(desk.service.verdicts.all):
        ours = (each.signal == signal and each.labels == labels for each in verdict.series)
        if verdict.start <= summary.end and verdict.end >= summary.start and any(ours):
            return {"verdict": verdict.verdict, "id": verdict.id}
    return None


def plot_of(timeline: Timeline | None, signal: SignalConfig, judge: str, spans: list[Span]) -> Plot | None:
    if not timeline or np.isnan(timeline.lines["value"]).all():
        return None
    lines, names = {line: timeline.lines[line] for line in LINES} | timeline.forecasts, {}
    if judge == LIMIT:
        lines["expected"], names = limit_line(lines.pop("lower"), lines.pop("upper")), {"expected": "limit"}
    plot = time_plot(timeline.times, lines, spans, ON_THE_PAGE, names)
    plot.horizons = {horizon: seconds for horizon, seconds in signal.horizons.items() if horizon in plot.lines}
    return plot


def _group(desk: Desk, parameters: Parameters) -> View:
    fleet, key = desk.service.fleet, parameters.key
    if not (group := fleet.whole.groups.get(parameters["group"])):
        raise Refused(404, f"no group is named {parameters['group'][:200]!r}")
    step = fleet.whole.signals[group.signals[0]].step
    steps = parameters.steps(desk.now(), step, format_duration(_USUAL_STEPS * step))
    read = partial(Recorded(fleet.api, desk.service.pacer).of_group, group.name, group.labels, labels_of(key), steps)
    errand: Errand[Timeline] = desk.ask("series", (group.name, key, steps), lambda _: read(), parameters.wait)
    plot = None
    if (timeline := errand.result) and np.isfinite(timeline.lines["value"]).any():
        lines = {line: timeline.lines[line] for line in ("value", "score")}
        plot = time_plot(timeline.times, lines, (), ON_THE_PAGE, {"value": "entropy"})
    view = {
        "group": group.name,
        "labels": labels_of(key),
        "signals": group.signals,
        "start": steps[0],
        "end": steps[-1],
    }
    return view | {
        "plot": plot,
        "note": timeline.note if timeline else "",
        "pending": pending(errand, parameters, steps),
    }


def alert(desk: Desk, parameters: Parameters) -> View:
    """The parameters of the series that an alert with these labels is about."""
    if name := parameters["group"]:
        by = group.by if (group := desk.service.fleet.whole.groups.get(name)) else ()
        return {"group": name, "labels": {label: parameters[label] for label in by if parameters[label]}}
    signal = desk.signal(parameters)
    status = desk.status(signal.name)
    labels = catalogue.source_labels(status, parameters.given, signal.labels)
    found: View = {"signal": signal.name, "labels": labels}
    if entry := catalogue.entry_of(status, key_of(labels)):
        summaries = {judge: Summary.of(shown["summary"][entry.row]) for judge, shown in entry.listing.shown.items()}
        judge = max(summaries, key=lambda judge: summaries[judge].end)
        if summaries[judge].kind and entry.state != "missing":  # the link may be followed the next morning
            found |= {"detector": judge, "start": summaries[judge].start - _USUAL_STEPS * signal.step // 2}
    return found
