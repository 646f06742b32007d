"""A few series of a signal, read from Prometheus and scored again. The work is bounded, and paced like a warm-up."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from detectors.settings import LEARNING
from exporter.config.signals import SignalConfig
from exporter.engine.pipeline import SignalPipeline
from exporter.engine.results import Outcome
from exporter.errors import InputError
from exporter.history import History
from exporter.investigate.narrowing import narrowed, narrowed_beside
from exporter.investigate.timeline import Timeline
from exporter.promql import without_own_output
from exporter.series import Frame, labels_of
from exporter.source.api import Api
from exporter.source.pacing import HistoryPacer
from exporter.source.reader import SignalReader

MOST_SAMPLES = 2_000_000  # that Prometheus sends for one excerpt
_PROBES = 8  # steps at which its series are counted
_UNPACED_CPU = 1.0  # seconds; from then on a replay rests as long as it works


class Excerpt:
    def __init__(
        self, api: Api, pacer: HistoryPacer, signal: SignalConfig, keys: Sequence[bytes], steps: range
    ) -> None:
        self.api, self.pacer, self.steps = api, pacer, steps
        self._keys, self._series = keys, list(map(labels_of, keys))
        self._signal = self._narrowed(signal)
        stride = signal.step * max(len(steps) // _PROBES, 1)
        first = steps[-1] - (steps[-1] - steps[0]) // stride * stride
        probe = partial(api.fetch, without_own_output(self._signal.query), first, steps[-1], stride, signal.max_series)
        frame = pacer.patiently(api, probe, waits=()).frame
        self._sent = max(int(frame.present.sum(axis=0).max()) + frame.overflow, 1)  # series at a step
        if self._sent * len(steps) > MOST_SAMPLES:
            raise InputError(
                f"this needs {self._sent:,} series of the query over {len(steps):,} steps, "
                f"and the limit is {MOST_SAMPLES:,} samples; choose a shorter period"
            )
        spare = MOST_SAMPLES // self._sent - len(steps)
        self.lead = min(max(signal.history // signal.step, 2 * LEARNING), spare) * signal.step  # to learn from

    def values(self, report: Callable[[float], None]) -> list[Timeline]:
        timelines = {key: Timeline(self.steps) for key in self._keys}
        plain = self._signal.changed(lambda _: {"limit": None, "exclude": ()})
        for frame in self._frames(plain, None, self.steps.start, report):
            for key, values in zip(frame.keys, frame.values, strict=True):
                ours, theirs = timelines[key].overlap(frame.times)
                timelines[key].lines["value"][ours] = values[theirs]
        return list(timelines.values())

    def replay(
        self, pipelines: Sequence[SignalPipeline], judge: str, report: Callable[[float], None]
    ) -> list[list[Timeline]]:
        """By pipeline and series. The pipelines are new, and differ only in how they judge."""
        timelines = [[Timeline(self.steps) for _ in self._keys] for _ in pipelines]
        signal, worked = self._narrowed(pipelines[0].signal), 0.0
        for frame in self._frames(signal, pipelines[0], self.steps.start - self.lead, report):
            began = time.thread_time()
            for pipeline, own in zip(pipelines, timelines, strict=True):
                for outcome in pipeline.advance(frame):
                    for row, timeline in zip(pipeline.population.index.find(list(self._keys)), own, strict=True):
                        if row >= 0:
                            _keep(timeline, outcome, judge, row)
            worked += (spent := time.thread_time() - began)
            time.sleep(spent if worked > _UNPACED_CPU else 0)
        return timelines

    def _narrowed(self, signal: SignalConfig) -> SignalConfig:
        def limit(query: object) -> object:
            return narrowed_beside(query, self._series) if isinstance(query, str) else query

        signal = signal.changed(lambda options: {"limit": limit(options["limit"])})
        return signal.model_copy(update={"query": narrowed(signal.query, self._series)})

    def _frames(
        self, signal: SignalConfig, pipeline: SignalPipeline | None, start: int, report: Callable[[float], None]
    ) -> Iterator[Frame]:
        reader = SignalReader(self.api, signal, only=set(self._keys))
        for frame in History(reader, self.pacer, start, self.steps[-1]).frames(pipeline):
            yield frame
            report((frame.times[-1] - start) / max(self.steps[-1] - start, 1))


def _keep(timeline: Timeline, outcome: Outcome, judge: str, row: int) -> None:
    (ours, theirs), scores = timeline.overlap(outcome.times), outcome.scores[judge]
    timeline.lines["value"][ours] = outcome.values[row, theirs]
    for name in ("expected", "lower", "upper", "score", "kind", "reason"):
        timeline.lines[name][ours] = getattr(scores, name)[row, theirs]
    for horizon, forecasts in outcome.forecasts.items():
        timeline.forecast(horizon)[ours] = forecasts.value[row, theirs]
