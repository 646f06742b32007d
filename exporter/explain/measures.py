"""From raw series to ones whose level means something: rates of counters, and quantiles of histograms."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from detectors.contract import Floats, Ints
from exporter.explain.meanings import ERRORS, HEALTH, Meaning, meaning_of
from exporter.incidents.entities import Labels
from exporter.series import Frame, key_of, labels_of

QUANTILE = 0.95
_COUNTED = ("_total", "_count", "_sum", "_bucket")
_MOST_RESETS = 0.2  # of a counter's moves
_LOOKBACK = 300
_GRAIN = 0.25  # a count that moves by one has hardly moved


class Measure(NamedTuple):
    labels: Labels
    how: str  # it was derived, such as `rate`; or nothing
    meaning: Meaning

    @property
    def metric(self) -> str:
        return self.labels.get("__name__") or self.labels.get("series", "value")


@dataclass(frozen=True)
class Measures:
    rows: list[Measure]
    values: Floats
    least_noise: Floats

    @cached_property
    def weights(self) -> Floats:
        """Of a rise, and of a fall."""
        return np.array([(row.meaning.rise, row.meaning.fall) for row in self.rows]).reshape(-1, 2).T

    def chosen(self, rows: Ints) -> Self:
        return type(self)([self.rows[row] for row in rows.tolist()], self.values[rows], self.least_noise[rows])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        values, noise = zip(*((part.values, part.least_noise) for part in parts), strict=True)
        return cls([row for part in parts for row in part.rows], np.concatenate(values), np.concatenate(noise))


def measures_of(frame: Frame, step: int) -> Iterator[Measures]:
    """A metric at a time."""
    series, metrics = list(map(labels_of, frame.keys)), defaultdict[str, list[int]](list)
    for row, labels in enumerate(series):
        metrics[labels.get("__name__") or labels.get("series", "")].append(row)
    for name, rows in metrics.items():
        own, values = [series[row] for row in rows], _without_afterlife(frame.values[rows], step)
        if not _is_counter(name, values):
            yield _gauges(own, values)
        elif name.endswith("_bucket") and all("le" in labels for labels in own):
            yield _quantiles(own, increases(values))
        elif name.endswith("_sum") and (counts := metrics.get(name.removesuffix("_sum") + "_count")):
            yield _means(own, increases(values), [series[row] for row in counts], increases(frame.values[counts]))
        else:
            yield _rates(own, increases(values), step)


def _without_afterlife(values: Floats, step: int) -> Floats:
    """For a while, Prometheus repeats the last sample of a series that has ended. Its rate has not fallen to 0."""
    ended = np.flatnonzero(np.isnan(values[:, -1]))
    last = values.shape[1] - 1 - np.isfinite(values[ended, ::-1]).argmax(axis=1)
    for _ in range(_LOOKBACK // step):
        repeated = (last > 0) & (values[ended, last] == values[ended, last - 1])
        ended, last = ended[repeated], last[repeated] - 1
        values[ended, last + 1] = np.nan
    return values


def increases(counters: Floats) -> Floats:
    """Since the step before. After a reset, that is the counter itself."""
    moves = np.diff(counters, prepend=np.nan)
    return np.where(moves < 0, counters, moves)


def _is_counter(name: str, values: Floats) -> bool:
    """Names mislead both ways, so the samples must agree."""
    moves = np.diff(values)
    rises, falls = np.count_nonzero(moves > 0), np.count_nonzero(moves < 0)
    if name.endswith(_COUNTED):
        return bool(falls <= _MOST_RESETS * (rises + falls))
    return bool(not falls and np.count_nonzero(moves > 0, axis=1).max() >= max(0.9 * moves.shape[1], 10))


def _gauges(series: Sequence[Labels], values: Floats) -> Measures:
    """A share of successes becomes one of failures, whose rise from next to nothing shows how much worse it is."""
    rows, highest = [Measure(labels, "", meaning_of(labels, False)) for labels in series], np.fmax.reduce(values, None)
    least_noise = np.where((values % 1 > 0).any(axis=1), 0, _GRAIN)
    for row, measure in enumerate(rows):
        if measure.meaning is HEALTH and (highest <= 1 or 90 < highest <= 100):
            rows[row], least_noise[row] = Measure(measure.labels, "shortfall", ERRORS), 0
            values[row] = (1 if highest <= 1 else 100) - values[row]
    return Measures(rows, values, least_noise)


def _rates(series: Sequence[Labels], moves: Floats, step: int) -> Measures:
    rows = [Measure(labels, "rate", meaning_of(labels, True)) for labels in series]
    # Many a counter of errors first appears with the first error.
    unborn = ~np.logical_or.accumulate(np.isfinite(moves), axis=1) & np.isfinite(moves).any(axis=0)
    moves[unborn & np.array([row.meaning is ERRORS for row in rows])[:, None]] = 0
    return Measures(rows, moves / step, np.where((moves % 1 > 0).any(axis=1), 0, _GRAIN / step))


def _means(series: Sequence[Labels], sums: Floats, others: Sequence[Labels], counts: Floats) -> Measures:
    rows = {key_of({**labels, "__name__": ""}): row for row, labels in enumerate(others)}
    places = [rows.get(key_of({**labels, "__name__": ""}), -1) for labels in series]
    events = np.r_[counts, np.full((1, counts.shape[1]), np.nan)][places]
    measures = [Measure(labels, "mean", meaning_of(labels, False)) for labels in series]
    return Measures(measures, sums / np.where(events > 0, events, np.nan), np.zeros(len(series)))


def _quantiles(series: Sequence[Labels], counts: Floats) -> Measures:
    """Interpolated within a bucket, as histogram_quantile does."""
    histograms = defaultdict[bytes, dict[float, int]](dict)
    for row, labels in enumerate(series):
        histograms[key_of({**labels, "le": ""})][_bound(labels["le"])] = row
    values, steps = np.full((len(histograms), counts.shape[1]), np.nan), np.arange(counts.shape[1])
    for place, buckets in enumerate(histograms.values()):
        if len(bounds := sorted(buckets)) < 2:
            continue
        below = np.r_[np.zeros((1, len(steps))), counts[[buckets[bound] for bound in bounds]]]
        edges, wanted = np.r_[min(bounds[0], 0), bounds[:-1], bounds[-2]], QUANTILE * below[-1]
        upper = (below >= wanted).argmax(axis=0).clip(min=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            share = (wanted - below[upper - 1, steps]) / (below[upper, steps] - below[upper - 1, steps])
        values[place] = edges[upper - 1] + share * (edges[upper] - edges[upper - 1])
    rows = [Measure(labels, "p95", meaning_of(labels, False)) for labels in map(labels_of, histograms)]
    return Measures(rows, np.where(np.isfinite(values), values, np.nan), np.zeros(len(rows)))


def _bound(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.inf
