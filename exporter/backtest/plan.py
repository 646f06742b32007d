"""Turns a request into jobs: signals and groups, with the frames to run them over."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from exporter.backtest.console import note
from exporter.backtest.inputs.files import read_file
from exporter.backtest.inputs.text import blaming, name_of
from exporter.backtest.request import Dialect, Request
from exporter.backtest.settings import adjusted, adjusted_group, chosen_signals, new_signal
from exporter.config.groups import GroupConfig
from exporter.config.signals import SignalConfig
from exporter.config.source import load_config
from exporter.engine.pipeline import SignalPipeline
from exporter.errors import InputError
from exporter.incidents.topology import call_graph_of
from exporter.incidents.tracker import Surroundings, Unchanging
from exporter.promql import selectors
from exporter.series import Frame
lazy from exporter.backtest.inputs.history import frames_of, period
lazy from exporter.context.reader import Context
lazy from exporter.history import History
lazy from exporter.source.api import Api
lazy from exporter.source.pacing import HistoryPacer
lazy from exporter.source.reader import SignalReader


@dataclass(frozen=True)
class Feed:
    """A job's input, once it is open."""

    signals: Mapping[str, SignalConfig]
    frames: Mapping[str, Callable[[SignalPipeline], Iterable[Frame]]]
    start: int
    end: int
    around: Surroundings
    names: Mapping[bytes, str] = field(default_factory=dict)  # of series that are not known by their labels


@dataclass(frozen=True)
class Job:
    """Signals and groups go by the name that their outputs get: for a file, the file's."""

    title: str
    signals: Mapping[str, SignalConfig]
    groups: Mapping[str, GroupConfig]
    dialect: Dialect
    open: Callable[[ExitStack], Feed]
    optional: frozenset[str] = frozenset()  # signals for which no data is no surprise


def plan(request: Request) -> list[Job]:
    return _file_jobs(request) if request.files else [_prometheus_job(request)]


def _file_jobs(request: Request) -> list[Job]:
    signal, group = new_signal("file", "file"), GroupConfig(name="file", signals=("file",))
    configured = bool(request.config_file or request.signals)
    if configured:
        config = load_config(request.config_file)
        signal, *others = chosen_signals(request, config)
        if others:
            raise InputError(f"say whose settings files take, with one --signal of: {', '.join(config.signals)}")
        group = next((entry for entry in config.groups.values() if signal.name in entry.signals), group)
    signal = adjusted(signal, request)
    if isinstance(signal.limit, str):
        if "limit" in request.options or not signal.detectors:
            raise InputError("a file has no answer to a limit that is a query; give a number with --limit")
        note("the signal's limit is a query, so it is left out; give a number with --limit")
        signal = signal.model_copy(update={"limit": None})
    if signal.conditions or any(isinstance(limit, str) for limit in signal.limits):
        note("a file has no answer to the queries in exclude and overrides, so they are left out")
    if request.group and not signal.detectors:
        raise InputError(f"--group: the signal {signal.name!r} has no detector; give one with --detector")
    dialect = replace(request.dialect, timezone=signal.timezone)
    jobs = []
    for path in dict.fromkeys(request.files):
        name = name_of(path.name).encode(errors="replace").decode()
        # Gauges of several files must differ in a label.
        own = signal if configured and len(request.files) == 1 else signal.model_copy(update={"name": name})
        own_group = adjusted_group(group, request).model_copy(update={"name": name, "signals": (name,), "by": ()})
        groups = {name: own_group} if request.group else {}
        opener = partial(_open_file, path, name, own, groups, dialect, "step" in request.options)
        jobs.append(Job(str(path), {name: own}, groups, dialect, opener))
    return jobs


def _open_file(
    path: Path,
    name: str,
    signal: SignalConfig,
    groups: Mapping[str, GroupConfig],
    dialect: Dialect,
    fixed_step: bool,
    resources: ExitStack,
) -> Feed:
    with blaming(path):
        file = read_file(path, dialect, signal.step if fixed_step else None)
        frame = file.frame
        for group in groups.values():
            if len(frame.keys) < 2:
                raise InputError("--group needs at least two series, and there is one")
            if problem := group.size_problem(len(frame.keys)):
                raise InputError(problem)
    signal = signal.model_copy(update={"step": file.step, "max_series": len(frame.keys)})
    around, (start, end) = Unchanging(call_graph_of(frame.keys)), frame.times[[0, -1]].tolist()
    return Feed({name: signal}, {name: lambda _: [frame]}, start, end, around, file.names)


def _query_signal(query: str) -> SignalConfig:
    metric = next((selector.metric for selector in selectors(query)), "")
    return new_signal("query", query).model_copy(update={"title": metric})


def _prometheus_job(request: Request) -> Job:
    config = load_config(request.config_file, request.prometheus_url)
    chosen = [_query_signal(request.query)] if request.query is not None else chosen_signals(request, config)
    signals = {signal.name: adjusted(signal, request) for signal in chosen}
    groups = {} if request.query else {name: g for name, g in config.groups.items() if set(g.signals) <= set(signals)}
    if request.group:
        grouped = {name for group in groups.values() for name in group.signals}
        alone = [name for name, signal in signals.items() if signal.detectors and name not in grouped]
        groups = {name: GroupConfig(name=name, signals=(name,)) for name in alone} | groups
    groups = {name: adjusted_group(group, request) for name, group in groups.items()}
    zones = {signal.timezone for signal in signals.values()}
    dialect = replace(request.dialect, timezone=zones.pop() if len(zones) == 1 else "UTC")

    def connect(resources: ExitStack) -> Feed:
        api, pacer = Api(config.prometheus), HistoryPacer()
        resources.callback(api.close)
        start, end = period(request, dialect, api, max(signal.history for signal in signals.values()))
        histories = {name: History(SignalReader(api, signal), pacer, start, end) for name, signal in signals.items()}
        frames = {name: partial(frames_of, history) for name, history in histories.items()}
        complain = cache(lambda problem: note(f"incidents are formed without {problem}"))
        context = Context(api, config.incidents, complain, partial(pacer.patiently, api))
        context.read_ahead_to = end
        return Feed(signals, frames, start, end, context)

    optional = config.optional - set(request.signals)
    return Job(config.prometheus.display_url, signals, groups, dialect, connect, optional)
