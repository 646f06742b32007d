"""Runs a group through the live pipelines, without a Prometheus."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from detectors.contract import Floats
from detectors.groups.detector import GroupDetector
from detectors.groups.options import GroupOptions
from detectors.presence import Codes
from exporter.config.groups import GroupConfig, peers_by
from exporter.config.signals import SignalConfig
from exporter.engine.groups.pipeline import GroupOutcome, GroupPipeline
from exporter.engine.pipeline import SignalPipeline
from exporter.series import Frame, key_of
from training.figures import count_alerts
from training.timeline import A_MONDAY


class Watch:
    """One signal and a group over it. Members are named by their rows."""

    def __init__(
        self,
        step: int = 60,
        query: str = "load",
        signal: dict[str, Any] | None = None,
        detector: Callable[[GroupOptions], GroupDetector] = GroupDetector,
        **options: Any,
    ) -> None:
        """`signal` has the signal's options, and `options` are the group's."""
        signal = {"name": "load", "query": query, "step": f"{step}s", "max_series": 1_000_000, **(signal or {})}
        self.signal = SignalConfig.model_validate(signal)
        self.config = GroupConfig.model_validate({"name": "fleet", "signals": ["load"], **options})
        self.series = SignalPipeline(self.signal, peers_by=peers_by("load", [self.config]))
        self.group = GroupPipeline(self.config, {"load": self.signal}, detector)

    def frame(self, values: Floats, keys: list[bytes] | None = None, fates: Codes | None = None) -> Frame:
        step = self.signal.step
        times = (self.series.position or A_MONDAY) + step * np.arange(1, values.shape[1] + 1)
        keys = keys or [key_of({"member": str(row)}) for row in range(len(values))]
        return Frame(
            keys, times, values, np.isfinite(values), {} if fates is None else dict(zip(keys, fates, strict=True))
        )

    def advance(
        self, values: Floats, keys: list[bytes] | None = None, fates: Codes | None = None
    ) -> list[GroupOutcome]:
        return [
            self.group.advance({"load": outcome}) for outcome in self.series.advance(self.frame(values, keys, fates))
        ]

    def run(self, values: Floats, keys: list[bytes] | None = None, fates: Codes | None = None) -> Result:
        """The first group's results for the next steps."""
        outcomes = self.advance(values, keys, fates)
        return Result(
            np.concatenate([outcome.entropy[0] for outcome in outcomes]),
            np.concatenate([outcome.score[0] for outcome in outcomes]),
            [
                [int(member.labels["member"]) for member in outcome.responsible(0, column)] if score > 1 else []
                for outcome in outcomes
                for column, score in enumerate(outcome.score[0])
            ],
        )


@dataclass(frozen=True)
class Result:
    entropy: Floats
    score: Floats
    members: list[list[int]]

    @property
    def first_named(self) -> int | None:
        """At the first flagged step."""
        return next((members[0] for members in self.members if members), None)

    def alerts(self, step: int) -> int:
        return count_alerts(np.flatnonzero(self.score > 1) * step)
