"""Reading one signal's steps from Prometheus, in pieces that neither side finds too large."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from detectors.contract import Ints
from detectors.gaps import Response
from detectors.settings import HOUR, MINUTE
from exporter import promql
from exporter.config.signals import SignalConfig
from exporter.series import Frame, Questions, key_of
from exporter.source import departures
from exporter.source.api import Api
from exporter.source.bundle import Bundle, can_join
from exporter.source.coverage import Witness
from exporter.source.failures import PASSING, SourceError
from exporter.source.inputs import reading_of
from exporter.source.lateness import Lateness
from exporter.source.limits import LimitMatcher
from exporter.source.matching import lacking_labels
from exporter.source.replies import Answer, FrameBuilder, decode_samples
from exporter.source.shards import Shard

_SAMPLES_A_QUERY = 250_000
_MOST_STEPS = 10_000  # Prometheus allows 11,000
_FEWEST_STEPS = 40  # below this, the server spends its time on labels and not on samples
_SURPRISE = 8  # how many times the planned samples a reply may hold
_MOST_FACTS = 10_000
# A limit learns only habits from old history, and learns the same ones from every fifth step.
_STRIDE, _LONGEST_STRIDE, _NEWEST_STEPS = 5, 5 * MINUTE, 120


def _needs_fewer_steps(error: SourceError, frame: Frame) -> bool:
    return error.reason == "too_large" and len(frame.times) > 1


class SignalReader:
    def __init__(
        self, api: Api, signal: SignalConfig, shard: Shard | None = None, only: Collection[bytes] = ()
    ) -> None:
        """With `only`, the other series of the query are dropped."""
        self._only = only
        self.api = api
        self.signal = signal
        self._shard = shard if signal.shard_by else None
        self._query = promql.without_own_output(signal.query)
        self._builder = FrameBuilder(signal.max_series, self._is_ours)
        room, limits = 2 * signal.max_series, sorted(limit for limit in signal.limits if isinstance(limit, str))
        self._limits = {query: (FrameBuilder(room), LimitMatcher()) for query in limits}
        self._conditions = {query: FrameBuilder(max(room, _MOST_FACTS)) for query in sorted(signal.conditions)}
        self._bundle: Bundle | None = None
        self._series = 0  # in the last reply
        self._ceiling = float(_MOST_STEPS)  # lowered when the server finds a query too large
        self._most_cells = max(_SURPRISE * _SAMPLES_A_QUERY, 2 * _FEWEST_STEPS * signal.max_series + _SAMPLES_A_QUERY)
        reading = reading_of(signal.query)
        self._witness = Witness(reading, signal.step)
        self.lateness = Lateness(reading, signal.step, api.config.query_offset)
        exact = signal.detectors or signal.forecast or signal.missing == "zero" or reading.response > Response.NOISE
        self._old_stride = 1 if exact else min(_STRIDE, max(_LONGEST_STRIDE // signal.step, 1))

    def join(self, bundle: Bundle) -> None:
        if not self._shard and can_join(self._query):
            self._bundle = bundle

    @property
    def delay(self) -> float:
        """How long after its time a step is read."""
        withheld = self.api.quirks.withheld if self.signal.step < MINUTE else None
        return max(self.api.config.query_offset, self.lateness.seconds, withheld or 0)

    def newest_step(self) -> int:
        return int(self.api.clock.now() - self.delay) // self.signal.step * self.signal.step

    def seconds_until(self, step_time: int) -> float:
        return step_time + self.delay - self.api.clock.now()

    def read(self, start: int, end: int, known: Collection[bytes] = (), to_learn: bool = False) -> Answer:
        """The steps from `start` on, as far towards `end` as one query should go."""
        stride, left = 1, (end - start) // self.signal.step + 1
        if to_learn and self._old_stride > 1 and (strides := (left - _NEWEST_STEPS) // self._old_stride) > 0:
            stride, left = self._old_stride, strides
        while True:
            planned = max(_FEWEST_STEPS, _SAMPLES_A_QUERY // max(self._series, len(known), 1))
            steps = min(planned, int(self._ceiling) // stride or 1, left)
            try:
                answer = self._read(start, steps, stride * self.signal.step, known)
            except SourceError as error:
                if error.reason in ("too_large", "timeout") and steps > 1:
                    self._ceiling = stride * steps // 2
                if error.reason != "too_large" or steps == 1:
                    raise
            else:
                self._series = (
                    len(answer.frame.keys) + answer.frame.overflow + (self._builder.unwanted if self._only else 0)
                )
                self._ceiling = min(self._ceiling * 1.05, _MOST_STEPS)
                return replace(answer, frame=answer.frame.held(stride, self.signal.step)) if stride > 1 else answer

    def explain(self, answer: Answer, questions: Questions) -> Answer:
        """With what the engine asks about. If the server refuses to tell, the signal goes on without it."""
        frame, silent = answer.frame, questions.silent[: departures.MOST_ASKED_ABOUT]
        if questions.suspects and self._witness.able:
            try:
                coverage = self._witness.coverage(self._fetch, questions.suspects, frame.times)
                frame = replace(frame, coverage=coverage)
            except SourceError as error:
                if error.reason in PASSING:
                    raise
                answer = replace(answer, uncounted=str(error))
        if silent and (query := departures.question(silent)):
            try:
                frame = replace(frame, fates=departures.fates(silent, frame, self._fetch(query, frame.times)))
            except SourceError as error:
                answer = replace(answer, unexplained=str(error))
        return replace(answer, frame=frame)

    def check_lateness(self) -> float:
        """Count recent samples, if that is due. Gives the seconds until it is due again."""
        if self.api.clock.now() >= self.lateness.due_at:
            self.lateness.count(self._fetch_ours, self.api.clock.now())
        return self.lateness.due_at - self.api.clock.now()

    def _fetch_ours(self, query: str, times: Ints) -> Frame:
        return self._fetch(self._ours(query, int(times[0]), int(times[-1])), times)

    def _fetch(self, query: str, times: Ints) -> Frame:
        step = int(times[1] - times[0]) if len(times) > 1 else self.signal.step
        most = max(_MOST_FACTS, 2 * self.signal.max_series)
        return self.api.fetch(query, int(times[0]), int(times[-1]), step, most, 2 * self._most_cells).frame

    def _read(self, start: int, steps: int, step: int, known: Collection[bytes]) -> Answer:
        times = start + step * np.arange(steps)
        end = int(times[-1])
        bundle, seconds = self._bundle if steps == 1 else None, 0.0
        if bundle and (part := bundle.take(self._query, end, end + self.delay)):
            answer = self._builder.build([part], times, step, known, self._most_cells)
        else:
            before = self.api.server_seconds
            with self.api.query_range(self._ours(self._query, start, end), start, end, step) as body:
                answer = self._builder.build(decode_samples(body), times, step, known, self._most_cells)
            seconds = self.api.server_seconds - before
        if bundle and not answer.histograms:
            bundle.book(self._query, end + step, len(answer.frame.keys) + answer.frame.overflow, seconds)
        if step < MINUTE:
            self.api.measure_withheld()
        vanished = bool(known) and not answer.frame.present[:, -1].any()
        if objection := self.api.clock.objection(end + self.api.config.query_offset, vanished):
            raise SourceError("reply", objection)
        for query in self._limits if answer.frame.keys else ():
            answer = self._with_limits(answer, query, step)
        for query in self._conditions if answer.frame.keys or known else ():
            answer = self._with_condition(answer, query, step)
        return answer

    def _with_limits(self, answer: Answer, query: str, step: int) -> Answer:
        frame, (builder, matcher) = answer.frame, self._limits[query]
        try:
            found = self._beside(frame, query, step, builder, divided=True)
        except SourceError as error:
            if _needs_fewer_steps(error, frame):
                raise
            return replace(answer, unlimited=f"the limit cannot be read: {error}")
        limits, problem = matcher.match(frame, found)
        if found.overflow:
            problem = f"the limit's query returns {found.overflow} series too many; narrow it, or raise max_series"
        frame = replace(frame, limits={**frame.limits, query: limits})
        return replace(answer, frame=frame, unlimited=problem or answer.unlimited)

    def _with_condition(self, answer: Answer, query: str, step: int) -> Answer:
        frame = answer.frame
        try:
            found = self._beside(frame, query, step, self._conditions[query], divided=False)
        except SourceError as error:
            if error.reason in PASSING or _needs_fewer_steps(error, frame):
                raise
            return replace(answer, unexcluded=f"a condition of exclude cannot be read: {error}")
        problem = answer.unexcluded
        if lacking := lacking_labels(frame.keys, found.keys):
            problem = f"a condition of exclude has labels that no series has; drop them: {', '.join(lacking)}"
        return replace(answer, frame=replace(frame, conditions={**frame.conditions, query: found}), unexcluded=problem)

    def _beside(self, frame: Frame, query: str, step: int, builder: FrameBuilder, divided: bool) -> Frame:
        """Another query at the frame's steps."""
        start, end, query = int(frame.times[0]), int(frame.times[-1]), promql.without_own_output(query)
        with self.api.query_range(self._ours(query, start, end) if divided else query, start, end, step) as body:
            return builder.build(decode_samples(body), frame.times, step, (), self._most_cells).frame

    def _ours(self, query: str, start: int, end: int) -> str:
        """Leaves out other shards' series inside the query. Series without the label stay, for joins."""
        label = self.signal.shard_by
        if not (self._shard and label):
            return query
        selectors = {selector.text() for selector in promql.selectors(query)}
        values = {value for text in selectors for value in self.api.label_values(label, text, start - HOUR, end)}
        others = sorted(value for value in values if not self._shard.owns(value))
        return promql.add_matchers(query, promql.none_of(label, others))

    def _is_ours(self, labels: Mapping[str, str]) -> bool:
        label = self.signal.shard_by
        if not (self._shard and label):
            return not self._only or key_of(labels) in self._only
        if label not in labels:
            raise SourceError("query", f"shard_by is {label!r}, but the query returns a series without that label")
        return self._shard.owns(labels[label])
