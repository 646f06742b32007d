"""What the exporter said of a series at the time, read back from the gauges that Prometheus has kept."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import batched

import numpy as np

from detectors.contract import Flags, Floats, Kind
from detectors.settings import MINUTE
from detectors.summaries import LINES
from exporter.config.signals import SignalConfig
from exporter.investigate.timeline import Timeline
from exporter.names import OWN_LABELS
from exporter.promql import is_plain_label, one_of, quoted
from exporter.series import key_of, labels_of
from exporter.source.api import Api
from exporter.source.failures import SourceError
from exporter.source.pacing import HistoryPacer

_STEPS_A_QUERY, _MOST_GAUGES = 10_000, 40
_SCRAPED_WITHIN, _MOST_LAGS = 2 * MINUTE, 200
_OF_A_GAUGE = dict.fromkeys(("__name__", "detector", "horizon"), "")


class Recorded:
    def __init__(self, api: Api, pacer: HistoryPacer) -> None:
        self._api, self._pacer = api, pacer

    def fill(
        self, timeline: Timeline, signal: SignalConfig, labels: Mapping[str, str], judge: str, delay: float
    ) -> Flags:
        """Gives the steps that it has filled in. A gauge shows a step some time later, and its value tells which."""
        steps, lines = timeline.steps, timeline.lines
        lags = min(int(delay + _SCRAPED_WITHIN) // steps.step + 3, _MOST_LAGS)
        names = one_of("__name__", (f"anomaly_{line}" for line in (*LINES, "forecast")))
        matchers = [names, f"signal={quoted(signal.name)}", f'detector=~"{judge}|"', *_unchanged(labels, signal.labels)]
        filled = np.zeros(len(steps), bool)
        for gauges in self._read(matchers, range(steps.start, steps[-1] + lags * steps.step, steps.step)):
            if not {"anomaly_value", "anomaly_score"} <= gauges.keys():
                continue
            shown = (gauges["anomaly_value"][lag:][: len(steps)] for lag in range(lags))
            same = [np.isclose(values, lines["value"], rtol=1e-9, atol=0) for values in shown]
            for lag in sorted(range(lags), key=lambda lag: -same[lag].sum()):
                at = np.flatnonzero(same[lag] & ~filled)
                filled[at] = True
                for line in LINES[1:]:
                    lines[line][at] = gauges[f"anomaly_{line}"][at + lag] if f"anomaly_{line}" in gauges else np.nan
                for horizon in signal.horizons.keys() & gauges.keys():
                    timeline.forecast(horizon)[at] = gauges[horizon][at + lag]
        # The gauges do not tell the kind. One that a replay has found is kept.
        unknown = filled & (lines["score"] > 1) & (lines["kind"] == Kind.NONE)
        lines["kind"][unknown] = np.where(lines["value"] > lines["expected"], Kind.SPIKE, Kind.DIP)[unknown]
        return filled

    def of_group(self, name: str, added: Mapping[str, str], labels: Mapping[str, str], steps: range) -> Timeline:
        """Its value is its entropy."""
        timeline = Timeline(
            steps, "The entropy and the score are the exporter's gauges, at the times of their scrapes."
        )
        matchers = ['__name__=~"anomaly_group_(entropy|score)"', f"group={quoted(name)}", *_unchanged(labels, added)]
        for gauges in self._read(matchers, steps):
            for line, gauge in ("value", "anomaly_group_entropy"), ("score", "anomaly_group_score"):
                timeline.lines[line] = np.fmax(timeline.lines[line], gauges.get(gauge, np.nan))
        return timeline

    def _read(self, matchers: list[str], steps: range) -> list[dict[str, Floats]]:
        """For each set of labels, such as a replica's, the gauges by name, and forecasts by horizon."""
        found = defaultdict[bytes, dict[str, Floats]](dict)
        for number, part in enumerate(batched(steps, _STEPS_A_QUERY, strict=False)):
            query = partial(self._api.fetch, f"{{{','.join(matchers)}}}", part[0], part[-1], steps.step, _MOST_GAUGES)
            try:
                frame = self._pacer.patiently(self._api, query, waits=()).frame
            except SourceError as error:
                if error.reason in ("query", "too_large"):  # Azure allows no pattern for a name
                    return []
                raise
            for labels, values in zip(map(labels_of, frame.keys), frame.values, strict=True):
                name, owner = labels.get("horizon") or labels.get("__name__", ""), key_of(labels | _OF_A_GAUGE)
                line = found[owner].setdefault(name, np.full(len(steps), np.nan))
                line[number * _STEPS_A_QUERY :][: len(part)] = values
        return list(found.values())


def _unchanged(labels: Mapping[str, str], added: Mapping[str, str]) -> list[str]:
    """Matchers for the labels that are exported under their own names."""
    names = sorted(labels.keys() - OWN_LABELS - added.keys())
    return [f"{name}={quoted(labels[name])}" for name in names if is_plain_label(name)]
