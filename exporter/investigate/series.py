"""A series' timeline: from the exporter's recorded gauges where there are any, and else from a replay."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from detectors.contract import Flags
from exporter.config.detectors import CONFIGS
from exporter.config.fields import format_duration
from exporter.config.signals import LIMIT, SignalConfig
from exporter.engine.pipeline import SignalPipeline
from exporter.investigate.errands import Errand
from exporter.investigate.excerpt import Excerpt
from exporter.investigate.recorded import Recorded
from exporter.investigate.timeline import Timeline
from exporter.live.service import Service
from exporter.series import labels_of

_ENOUGH_RECORDED = 0.9  # of the steps that have a value; the newest have never been scraped yet


@dataclass(frozen=True)
class SeriesQuestion:
    signal: str
    key: bytes
    judge: str
    steps: range
    replays: bool = True


def timeline_of(service: Service, question: SeriesQuestion, errand: Errand[Timeline]) -> Timeline:
    fleet, judge = service.fleet, question.judge
    signal, delay = fleet.whole.signals[question.signal], fleet.delay_of(question.signal)
    excerpt = Excerpt(fleet.api, service.pacer, signal, [question.key], question.steps)
    (timeline,) = excerpt.values(errand.report)
    known = np.isfinite(timeline.lines["value"])
    if not known.any():
        return timeline
    recorded = np.zeros_like(known)
    if judge != LIMIT:
        recorded = Recorded(fleet.api, service.pacer).fill(timeline, signal, labels_of(question.key), judge, delay)
    notes = ["are the exporter's gauges"] * bool(recorded.any())
    if question.replays and recorded.sum() < _ENOUGH_RECORDED * known.sum() and judge in ("auto", LIMIT):
        errand.result = deepcopy(timeline)
        ((replayed,),) = excerpt.replay([pipeline_for(service, signal, judge)], judge, errand.report)
        _fill_in(timeline, replayed, known & ~recorded)
        notes.append(f"are worked out again, from up to {format_duration(excerpt.lead)} of earlier history")
    told = " where Prometheus has them, and otherwise ".join(notes)
    timeline.note = (
        f"The band and the score {told}." if told else f"Prometheus has no gauges of {judge} for this period."
    )
    return timeline


def pipeline_for(service: Service, signal: SignalConfig, judge: str) -> SignalPipeline:
    """For `auto` or the limit alone. A model would take minutes to train."""
    dropped = (
        {"detectors": (), "forecast": ()} if judge == LIMIT else {"detectors": (CONFIGS["auto"](),), "limit": None}
    )
    pipeline = SignalPipeline(signal.changed(lambda _: dropped))
    normal = service.verdicts.normal_for(signal.name)
    pipeline.normal = lambda: normal
    return pipeline


def _fill_in(timeline: Timeline, replayed: Timeline, steps: Flags) -> None:
    timeline.lines[steps] = replayed.lines[steps]
    for horizon, line in replayed.forecasts.items():
        timeline.forecast(horizon)[steps] = line[steps]
