"""A signal's history from Prometheus, a paced query at a time."""

from collections.abc import Callable, Iterator
from functools import partial

from exporter.engine.pipeline import SignalPipeline
from exporter.errors import InputError, RunError
from exporter.series import Frame
from exporter.source.failures import SourceError
from exporter.source.pacing import HistoryPacer
from exporter.source.reader import SignalReader
from exporter.source.replies import Answer

MOST_STEPS = 10_000_000


def steps_between(start: int, end: int, step: int) -> range:
    return range(-(-start // step) * step, end + 1, step)


class History:
    def __init__(self, reader: SignalReader, pacer: HistoryPacer, start: int, end: int) -> None:
        self.remark = ""  # what was amiss
        self._reader, self._pacer, self._steps = reader, pacer, steps_between(start, end, reader.signal.step)
        if len(self._steps) > MOST_STEPS:
            raise InputError(f"the period has more than {MOST_STEPS:,} steps; shorten it, or give a longer --step")

    def frames(self, pipeline: SignalPipeline | None) -> Iterator[Frame]:
        """Each must have been scored by the pipeline, if there is one, before the next is asked for."""
        if not self._steps:
            return
        start, end = self._steps[0], self._steps[-1]
        self._patiently(partial(self._reader.read, end, end))  # tells the reader how many series to plan for
        while start <= end:
            answer = self._patiently(partial(self._read, start, end, pipeline))
            yield answer.frame
            start = int(answer.frame.times[-1]) + self._steps.step
            self.remark = answer.remark(pipeline.refused if pipeline else 0) or self.remark

    def _read(self, start: int, end: int, pipeline: SignalPipeline | None) -> Answer:
        if not pipeline:
            return self._reader.read(start, end)
        answer = self._reader.read(start, end, pipeline.known)
        return self._reader.explain(answer, pipeline.questions(answer.frame))

    def _patiently(self, read: Callable[[], Answer]) -> Answer:
        try:
            return self._pacer.patiently(self._reader.api, read)
        except SourceError as error:
            failure = InputError if error.reason == "query" else RunError
            raise failure(f"{self._reader.signal.name}: {error}") from None
