"""A signal's detectors, run together over one table."""

from collections.abc import Mapping
from dataclasses import replace

from detectors.auto import Auto
from detectors.contract import Arrays, Block, Layout, Scores
from detectors.table import Table, prefixed
from exporter.config.signals import SignalConfig
from exporter.engine.training import Report, Training


class Scoring:
    """`auto` runs for every signal: the other detectors predict from the values that it trusts."""

    def __init__(self, signal: SignalConfig, training: Training | None = None) -> None:
        self.live_from = 0
        self.reports: list[Report] = []
        self.auto = Auto(signal.settings)
        self._others = {entry.type: entry.build(signal.settings) for entry in signal.detectors if entry.type != "auto"}

    @property
    def layout(self) -> Layout:
        """What a series learns, and what its heirs inherit."""
        layout = dict(prefixed("auto/", self.auto.layout))
        for name, detector in self._others.items():
            layout |= prefixed(f"{name}/", detector.layout)
        return layout

    def run(self, table: Table, block: Block) -> dict[str, Scores]:
        scores = {"auto": self.auto.run(table.state("auto/"), block)}
        block = replace(block, trusted=scores["auto"].trusted)
        for name, detector in self._others.items():
            scores[name] = detector.run(table.state(f"{name}/"), block)
        return scores

    def export(self) -> Arrays:
        """What is learned for the signal as a whole, and so is not in the table."""
        return {}

    def restore(self, saved: Mapping[str, object]) -> None:
        pass
