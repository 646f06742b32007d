"""Asks for the newest step of many small signals in one query, since a request costs as much as scoring them does.

A bundle only ever saves work: a signal that gets nothing from it asks alone, and so meets its own errors.
"""

import logging
import threading
import time

import numpy as np
import promql_parser

from detectors.settings import MINUTE
from exporter.series import key_of
from exporter.source.api import Api
from exporter.source.failures import SourceError
from exporter.source.replies import Samples, decode_labels, decode_samples

log = logging.getLogger(__name__)

MOST_QUERIES = 50
FEWEST_QUERIES = 25  # fewer save too little to be worth a query log that is harder to read
# A query may join if it was this small and this quick alone, so that a whole bundle takes a second at most.
_MOST_SERIES, _QUICK_SECONDS = 200, 0.02
_PATIENCE = MOST_QUERIES * _QUICK_SECONDS
_REST = 10 * MINUTE  # after a bundle has failed or been slow
_PART = "__anomaly_part__"  # tells the queries' series apart; no stored label begins with two underscores


class Bundle:
    """For signals that have the same step, and are due at the same time."""

    def __init__(self, api: Api, step: int) -> None:
        self._api, self._step = api, step
        self._booked: dict[str, int] = {}  # the step that each query needs next
        self._parts: dict[tuple[str, int], Samples] = {}
        self._asked_at = self._resting_until = 0.0
        self._asking = threading.Lock()
        self._untagged = dict[bytes, tuple[str, bytes]]()  # for the series of the last reply

    def book(self, query: str, step_time: int, series: int, seconds: float) -> None:
        """The step before this one had so many series, and its own request took the server so long."""
        if series <= _MOST_SERIES and seconds <= _QUICK_SECONDS:
            self._booked[query] = step_time

    def take(self, query: str, step_time: int, complete_at: float) -> Samples | None:
        """The query's series at that step, if they were read after `complete_at` by the server's clock."""
        if self._booked.pop(query, None) != step_time or self._is_resting:
            return None
        if not self._asking.acquire(timeout=_PATIENCE):
            self._rest("it is slow")
            return None
        try:
            if (query, step_time) not in self._parts and not self._is_resting:
                others = [other for other, needed in self._booked.copy().items() if needed == step_time]
                if len(others) + 1 >= FEWEST_QUERIES:
                    self._ask(sorted([query, *others]), step_time)
            part = self._parts.pop((query, step_time), None)
            return part if self._asked_at >= complete_at else None
        except SourceError as error:
            self._rest(str(error))
            return None
        finally:
            self._asking.release()

    @property
    def _is_resting(self) -> bool:
        return time.monotonic() < self._resting_until

    def _rest(self, cause: str) -> None:
        log.debug(f"signals ask alone for a while, since their shared query did not work: {cause}")
        self._resting_until = time.monotonic() + _REST

    def _ask(self, queries: list[str], step_time: int) -> None:
        self._parts, self._asked_at = {}, self._api.clock.now()
        known, self._untagged = self._untagged, {}
        found: dict[str, list[tuple[bytes, float, float]]] = {str(number): [] for number in range(len(queries))}
        joined = " or ".join(map(_tagged, queries, found, strict=True))
        with self._api.query_range(joined, step_time, step_time, self._step) as body:
            for batch in decode_samples(body):
                for series, at, value in zip(batch.series.tolist(), batch.times, batch.values, strict=True):
                    raw = batch.raw_labels[series]
                    part, labels = self._untagged[raw] = known.get(raw) or _untagged(raw)
                    if part not in found or len(found[part]) > 2 * _MOST_SERIES:
                        raise SourceError("reply", "it has series that were not expected")
                    found[part].append((labels, at, value))
                if batch.histograms:
                    raise SourceError("reply", "it has native histograms")
        if self._api.clock.now() > self._asked_at + _PATIENCE:
            self._rest("it is slow")
        for query, samples in zip(queries, found.values(), strict=True):
            times, values = np.array([sample[1:] for sample in samples]).reshape(-1, 2).T
            keys = [sample[0] for sample in samples]
            self._parts[query, step_time] = Samples(keys, np.arange(len(keys)), times, values, histograms=0)


def can_join(query: str) -> bool:
    """Not a scalar, and not another dialect than PromQL."""
    try:
        promql_parser.parse(_tagged(query, "0"))
    except ValueError:
        return False
    return True


def _tagged(query: str, part: str) -> str:
    """The line break ends a comment."""
    return f'label_replace({query}\n, "{_PART}", "{part}", "", "")'


def _untagged(raw_labels: bytes) -> tuple[str, bytes]:
    labels = decode_labels(raw_labels)
    return labels.pop(_PART, ""), key_of(labels)
