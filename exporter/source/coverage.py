"""Asks Prometheus how many samples are behind the values of series that move oddly."""

from collections.abc import Callable, Iterable
from itertools import compress

import numpy as np

from detectors.contract import Floats, Ints
from detectors.gaps import Response
from detectors.settings import HOUR, MINUTE
from exporter.promql import one_of
from exporter.series import Coverage, Frame, Suspects, labels_of
from exporter.source.inputs import Input, Reading, label_name
from exporter.source.matching import matching_rows

type Fetch = Callable[[str, Ints], Frame]  # a query's series at these steps

_LOOKBACK = 5 * MINUTE  # for which Prometheus repeats a sample
# A gap moves a longer window too slowly to matter. A query may have 11,000 steps, of which the frame takes 10,000.
_LONGEST_WINDOW, _MOST_STEPS_BACK = 2 * HOUR, 1000
_MOST_VALUES = 500  # of a label; beyond that it is cheaper to ask about all series
_APART = 30  # steps; falls that are further apart get a query each
_TARGET = "cluster, job, instance"


class Witness:
    """Of one query."""

    def __init__(self, reading: Reading, step: int) -> None:
        self._inputs, self._step = reading.inputs, step
        self._window = max((each.window or _LOOKBACK for each in reading.inputs), default=0)
        self._steps_back = -(-self._window // step) + 1  # to a window that a gap had not yet reached
        self._total = "sum" if reading.response > Response.NOISE else "max"
        self.able = 0 < self._window <= _LONGEST_WINDOW and self._steps_back <= _MOST_STEPS_BACK

    def coverage(self, fetch: Fetch, suspects: Suspects, times: Ints) -> Coverage:
        keys, back = suspects.keys, self._steps_back
        first = 0 if suspects.doubted.any() else int(suspects.odd.any(axis=0).argmax())
        asked = times[0] + self._step * np.arange(first - back, len(times))
        counts = self._ask(fetch, keys, asked, self._counted)
        behind, whole = samples = np.full((2, *suspects.odd.shape), np.nan)
        behind[:, first:], fewer = counts[:, back:], np.zeros_like(suspects.odd)
        fewer[:, first:] = counts[:, back:] < counts[:, :-back]
        fell = fewer & suspects.odd
        columns = np.flatnonzero(fell.any(axis=0))
        for run in filter(len, np.split(columns, np.flatnonzero(np.diff(columns) > _APART) + 1)):
            steps = slice(run[0], run[-1] + 1)
            rows = fell[:, steps].any(axis=1)
            whole[rows, steps] = self._ask(fetch, list(compress(keys, rows)), times[steps], self._without_gaps)
        whole[~fell] = np.nan
        unfinished = fell[fewer[:, -1]].any(axis=0)
        return Coverage(keys, samples, int(unfinished.argmax()) if unfinished.any() else len(times))

    def _ask(self, fetch: Fetch, keys: list[bytes], times: Ints, count: Callable[[Input, list[str]], str]) -> Floats:
        series = list(map(labels_of, keys))
        names = sorted({name for labels in series for name in labels} - {"__name__"})
        matchers = {
            name: one_of(name, values)
            for name in names
            if len(values := {labels.get(name, "") for labels in series}) <= _MOST_VALUES and "" not in values
            if label_name(name) == name
        }
        parts = []
        for each in self._inputs:
            counted = count(each, [matcher for name, matcher in matchers.items() if name not in each.derived])
            parts.append(f"{self._total} by ({', '.join(map(label_name, names))}) ({each.relabelled(counted)})")
        found, counts = fetch(" or ".join(parts), times), np.zeros((len(keys), len(times)))
        rows, others = matching_rows(keys, found.keys)
        np.add.at(counts, rows, np.nan_to_num(found.values[others]))
        return counts

    def _counted(self, each: Input, matchers: Iterable[str], earlier: int = 0) -> str:
        selector = each.selector(matchers, each.window, earlier)
        return f"count_over_time({selector})" if each.window else f"({selector} != bool NaN)"

    def _without_gaps(self, each: Input, matchers: list[str]) -> str:
        """A series counts as it did before, unless its target was scraped throughout, or was removed.

        Only a removed target's `up` ends at once. That of one which nobody scrapes is repeated for five minutes.
        """
        back = self._steps_back * self._step
        up = Input("up", tuple(m for m in matchers if m.startswith(("job=", "instance="))), each.offset)
        now, then = (f"sum by ({_TARGET}) (sum_over_time({up.selector((), self._window, ago)}))" for ago in (0, back))
        ended = f"last_over_time({up.selector((), 2 * MINUTE)}) unless {up.selector()}"
        excused = f"{now} >= {then} or count_over_time(({ended})[{back + self._window}s:1m])"
        former = self._counted(each, matchers, back)
        return f"{former} unless on ({_TARGET}) ({excused}) or {self._counted(each, matchers)}"
