"""Sheets in the Prometheus text format: each series' labels are rendered once, and values spliced in at each step."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import msgspec
import numpy as np
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import generate_latest
from prometheus_client.openmetrics.exposition import ALLOWUTF8

from detectors.contract import Floats, Ints
from exporter.engine.results import Sheet
from exporter.names import TARGET_LABELS
from exporter.output.labels import Labeller

_LINES_A_PIECE = 4096
_NO_TARGET = dict.fromkeys(TARGET_LABELS, "")


@dataclass(frozen=True)
class _Families:
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


def header(gauge: str, description: str) -> bytes:
    return generate_latest(_Families([GaugeMetricFamily(gauge, description)]))


def _render_labels(label_sets: Iterable[Mapping[str, str]]) -> list[bytes]:
    """`a="b"} ` for each set."""
    family = GaugeMetricFamily("x", "")
    for labels in label_sets:
        family.add_sample("x", dict(labels), 0)
    lines = generate_latest(_Families([family]), ALLOWUTF8).split(b"\n")[2:-1]
    return [line[len(b"x{") : -len(b"0.0")] for line in lines]


@lru_cache(1024)
def _opening(gauge: str, *labels: tuple[str, str]) -> bytes:
    return gauge.encode() + b"{" + (_render_labels([dict(labels)])[0].removesuffix(b"} ") + b"," if labels else b"")


class SheetText:
    """Renders one sheet, step after step."""

    def __init__(self, utf8: bool) -> None:
        self.labeller = Labeller(utf8)
        self._labels = np.empty(0, object)
        self._rendered = np.empty(0, bool)

    def render(self, sheet: Sheet) -> Iterator[tuple[str, bytes]]:
        """Pieces of text, each with the gauge that it belongs to."""
        changed = self.labeller.update(sheet)
        if len(self._labels) != len(sheet.roster):
            self._labels = np.resize(self._labels, len(sheet.roster))
            self._rendered = np.resize(self._rendered, len(sheet.roster))
        self._rendered[changed] = False
        for column in sheet.columns:
            opening = _opening(column.gauge, *column.labels.items())
            shown = np.flatnonzero(np.isfinite(column.values))
            for start in range(0, len(shown), _LINES_A_PIECE):
                rows = shown[start : start + _LINES_A_PIECE]
                yield column.gauge, self._lines(opening, rows, column.values[rows])

    def _lines(self, opening: bytes, rows: Ints, values: Floats) -> bytes:
        if new := rows[~self._rendered[rows]].tolist():
            self._labels[new] = np.array(_render_labels(_NO_TARGET | self.labeller.labels(row) for row in new), object)
            self._rendered[new] = True
        parts = [b"\n" + opening] * (3 * len(rows) + 1)
        parts[0], parts[-1] = opening, b"\n"
        parts[1::3] = self._labels[rows].tolist()
        parts[2::3] = msgspec.json.encode(values.tolist())[1:-1].split(b",")
        return b"".join(parts)
