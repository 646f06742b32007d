"""A signal's detectors, run together over one table."""

import math
from collections import deque
from dataclasses import fields, replace

import numpy as np

from detectors.contract import Arrays, Block, Flags, Forecasts, Kind, Layout, Scores, State
from detectors.detector import Auto, ModelDetector
from detectors.forecasts.forecaster import Forecaster
from detectors.loop import Ahead
from detectors.table import Table, prefixed
from exporter.config.detectors import TrainedConfig
from exporter.config.signals import SignalConfig
from exporter.engine.calendar import Calendar
from exporter.engine.training import Report, Training
from exporter.engine.training.trainer import Trainer

FORECAST = "forecast/"  # the prefix of its arrays
_REPORTS_KEPT = 1000


class Scoring:
    """`auto` runs beside any other detector, which predicts from the values that it trusts."""

    def __init__(self, signal: SignalConfig, training: Training | None = None, trains: bool = True) -> None:
        """Without `training`, scoring waits for each fit, as a backtest wants."""
        self.auto = Auto(signal.settings)
        self.live_from = 0  # the steps before this are warm-up, which starts no training
        self._trains = trains
        self.reports: deque[Report] = deque(maxlen=_REPORTS_KEPT)
        self._step = signal.step
        self.forecaster = Forecaster(signal.settings, list(signal.horizons.values())) if signal.forecast else None
        self._horizons, self._calendar = list(signal.horizons), Calendar(signal)
        self._baseline = {"auto": self.auto} if signal.detectors or signal.forecast else {}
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
        for name, detector in {**self._baseline, **self._untrained, **trained}.items():
            layout |= prefixed(f"{name}/", detector.layout)
        return layout | dict(prefixed(FORECAST, self.forecaster.layout if self.forecaster else {}))

    @property
    def awaits_model(self) -> bool:
        return any(trainer.awaits_model for trainer in self._trainers.values())

    def run(self, table: Table, block: Block) -> tuple[dict[str, Scores], dict[str, Forecasts]]:
        """By detector, and by horizon."""
        if not self._baseline:
            return {}, {}
        if not self.forecaster:
            return self._follow(table, block, self.auto.run(table.state("auto/"), block)), {}
        seconds = self.forecaster.seconds
        clocks = np.stack([self._calendar.clock(block.times + ahead) for ahead in seconds])
        ahead = Ahead.asking(seconds, clocks, len(block.values))
        auto = self.auto.run(table.state("auto/"), block, ahead=ahead)
        ahead.levels[:, np.isnan(auto.upper)] = np.nan  # no forecast while it is learning
        forecasts = self.forecaster.run(table.state(FORECAST), block, ahead)
        return self._follow(table, block, auto), dict(zip(self._horizons, forecasts, strict=True))

    def latest_forecasts(self, table: Table, now: int) -> dict[str, Forecasts]:
        latest = self.forecaster.latest(table.state(FORECAST), now) if self.forecaster else []
        return dict(zip(self._horizons, latest, strict=True))

    def _follow(self, table: Table, block: Block, auto: Scores) -> dict[str, Scores]:
        """The other detectors. The block is cut wherever a fit may be due, so that its size changes nothing."""
        if not (self._trainers or self._untrained):
            return {"auto": auto}
        block, frozen = replace(block, trusted=auto.trusted), auto.kind == Kind.FLAT
        for name, trainer in self._trainers.items():
            trainer.collect(table.state(f"{name}/"), int(block.times[0]) - self._step)
        parts, start = [], 0
        while start < len(block.times):
            idle = (trainer for trainer in self._trainers.values() if self._trains and not trainer.busy)
            due = min((trainer.review_at for trainer in idle), default=math.inf)
            end = max(start, int(np.searchsorted(block.times, max(due, self.live_from)))) + 1
            part = Block(*(np.ascontiguousarray(array[..., start:end]) for array in vars(block).values()))
            parts.append(self._run_part(table, part, frozen[:, start:end]))
            start = end
        return {"auto": auto} | {name: _joined([part[name] for part in parts]) for name in parts[0]}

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

    def _run_part(self, table: Table, block: Block, frozen: Flags) -> dict[str, Scores]:
        scores, now = {}, int(block.times[-1])
        for name, detector in self._untrained.items():
            scores[name] = detector.run(table.state(f"{name}/"), block)
        for name, trainer in self._trainers.items():
            state = table.state(f"{name}/")
            scores[name] = trainer.detector.run(state, block, np.ascontiguousarray(frozen))
            if self._trains and now >= self.live_from:
                trainer.review(state, now)
        return scores


def _joined(parts: list[Scores]) -> Scores:
    return Scores(*(np.hstack([getattr(part, field.name) for part in parts]) for field in fields(Scores)))


def _under(prefix: str, arrays: State) -> State:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
