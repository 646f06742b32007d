"""A signal's detectors, run together over one table."""

import math
from collections import deque
from dataclasses import fields, replace

import numpy as np

from detectors.contract import Arrays, Block, Kind, Layout, Scores, State
from detectors.detector import Auto, ModelDetector
from detectors.table import Table, prefixed
from exporter.config.detectors import TrainedConfig
from exporter.config.signals import SignalConfig
from exporter.engine.training import Report, Training
from exporter.engine.training.trainer import Trainer

_REPORTS_KEPT = 1000


class Scoring:
    """`auto` runs for every signal: the other detectors predict from the values that it trusts."""

    def __init__(self, signal: SignalConfig, training: Training | None = None) -> None:
        """Without `training`, scoring waits for each fit, as a backtest wants."""
        self.auto = Auto(signal.settings)
        self.live_from = 0  # the steps before this are warm-up, which starts no training
        self.reports: deque[Report] = deque(maxlen=_REPORTS_KEPT)
        self._step = signal.step
        self._trainers = {
            config.type: Trainer(signal, config, training, self.reports)
            for config in signal.detectors
            if isinstance(config, TrainedConfig)
        }
        self._untrained = {
            config.type: ModelDetector(config.model(signal.step), signal.settings)
            for config in signal.detectors
            if config.type != "auto" and not config.trained
        }

    @property
    def layout(self) -> Layout:
        """What a series learns, and what its heirs inherit."""
        trained = {name: trainer.detector for name, trainer in self._trainers.items()}
        layout: dict[str, np.dtype] = {}
        for name, detector in {"auto": self.auto, **self._untrained, **trained}.items():
            layout |= prefixed(f"{name}/", detector.layout)
        return layout

    def run(self, table: Table, block: Block) -> dict[str, Scores]:
        """The block is cut wherever a fit may be due, so that its size changes nothing."""
        for name, trainer in self._trainers.items():
            trainer.collect(table.state(f"{name}/"), int(block.times[0]) - self._step)
        parts, start = [], 0
        while start < len(block.times):
            due = min((trainer.review_at for trainer in self._trainers.values() if not trainer.busy), default=math.inf)
            end = max(start, int(np.searchsorted(block.times, max(due, self.live_from)))) + 1
            part = Block(*(np.ascontiguousarray(array[..., start:end]) for array in vars(block).values()))
            parts.append(self._run_part(table, part))
            start = end
        return parts[0] if len(parts) == 1 else {name: _joined([part[name] for part in parts]) for name in parts[0]}

    def export(self) -> Arrays:
        """What is learned for the signal as a whole, and so is not in the table."""
        return {
            f"{name}/shared/{key}": array
            for name, trainer in self._trainers.items()
            for key, array in trainer.export().items()
        }

    def restore(self, saved: State) -> None:
        """`saved` includes the arrays that the table has adopted."""
        for name, trainer in self._trainers.items():
            trainer.restore(_under(f"{name}/", saved), _under(f"{name}/shared/", saved))

    def _run_part(self, table: Table, block: Block) -> dict[str, Scores]:
        auto, now = self.auto.run(table.state("auto/"), block), int(block.times[-1])
        scores, block = {"auto": auto}, replace(block, trusted=auto.trusted)
        for name, detector in self._untrained.items():
            scores[name] = detector.run(table.state(f"{name}/"), block)
        for name, trainer in self._trainers.items():
            state = table.state(f"{name}/")
            scores[name] = trainer.detector.run(state, block, auto.kind == Kind.FLAT)
            if now >= self.live_from:
                trainer.review(state, now)
        return scores


def _joined(parts: list[Scores]) -> Scores:
    return Scores(*(np.hstack([getattr(part, field.name) for part in parts]) for field in fields(Scores)))


def _under(prefix: str, arrays: State) -> State:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
