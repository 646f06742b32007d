"""Sheets in the Prometheus text format: each series' labels are rendered once, and values spliced in at each step."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import msgspec
import numpy as np
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import generate_latest
from prometheus_client.openmetrics.exposition import ALLOWUTF8

from exporter.engine.results import Column, Sheet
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


class SheetText:
    """Renders one sheet, step after step."""

    def __init__(self, utf8: bool) -> None:
        self.labeller = Labeller(utf8)
        self._labels = np.empty(0, object)

    def render(self, sheet: Sheet) -> Iterator[tuple[str, bytes]]:
        """Pieces of text, each with the gauge that it belongs to."""
        changed = self.labeller.update(sheet)
        if len(self._labels) != len(sheet.roster):
            self._labels = np.resize(self._labels, len(sheet.roster))
        for start in range(0, len(changed), _LINES_A_PIECE):
            rows = changed[start : start + _LINES_A_PIECE]
            texts = _render_labels(_NO_TARGET | self.labeller.labels(row) for row in rows.tolist())
            self._labels[rows] = np.array(texts, object)
        for column in sheet.columns:
            for text in self._lines(column):
                yield column.gauge, text

    def _lines(self, column: Column) -> Iterator[bytes]:
        own = _render_labels([column.labels])[0].removesuffix(b"} ") + b"," if column.labels else b""
        opening = column.gauge.encode() + b"{" + own
        shown = np.flatnonzero(np.isfinite(column.values))
        for start in range(0, len(shown), _LINES_A_PIECE):
            rows = shown[start : start + _LINES_A_PIECE]
            parts = [b"\n" + opening] * (3 * len(rows) + 1)
            parts[0], parts[-1] = opening, b"\n"
            parts[1::3] = self._labels[rows].tolist()
            parts[2::3] = msgspec.json.encode(column.values[rows].tolist())[1:-1].split(b",")
            yield b"".join(parts)
