"""A group: series that are watched together."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal

from pydantic import Field, field_validator
lazy import numpy as np

from detectors.settings import HOUR, MINUTE, Settings
from exporter.config.fields import AddedLabels, Duration, Name, Section, parse_duration
from exporter.config.signals import SignalConfig
lazy from detectors.groups.options import SIGNAL, GroupOptions

_RANGE = re.compile(r"\[\s*(?=[0-9])((?:[0-9]{1,3}h)?(?:[0-9]{1,4}m)?(?:[0-9]{1,5}s)?)\s*[\]:]", re.ASCII)
_LONGEST_FADE, _MOST_FADE_STEPS = 10 * MINUTE, 30
type PeersBy = tuple[str, ...] | None


class GroupConfig(Section):
    name: Name
    signals: Annotated[tuple[Name, ...], Field(min_length=1)]
    by: tuple[Name, ...] = ()
    window: Annotated[int, Field(ge=10, le=1000)] = 50
    min_correlation: Annotated[float, Field(gt=0, lt=1)] = 0.9
    method: Literal["robust", "article"] = "robust"
    scales: bool = True
    sensitivity: Annotated[float, Field(gt=0)] = 1
    for_: Duration = Field(default=0, alias="for")
    keep_firing_for: Duration = 10 * MINUTE
    adapt_after: Duration = 6 * HOUR
    labels: AddedLabels = Field(default_factory=dict)
    max_members: Annotated[int, Field(ge=2, le=20_000)] = 5000

    @field_validator("by")
    @classmethod
    def _each_once(cls, by: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(by)) < len(by):
            raise ValueError("names a label twice")
        return by

    def options(self, signals: Sequence[SignalConfig]) -> GroupOptions:
        settings = Settings(
            step=signals[0].step,
            sensitivity=self.sensitivity,
            open_after=self.for_,
            close_after=self.keep_firing_for,
            adapt_after=self.adapt_after,
        )
        ranges = [parse_duration(text) for signal in signals for text in _RANGE.findall(signal.query)]
        return GroupOptions(
            settings,
            self.window,
            self.min_correlation,
            self.method,
            self.max_members,
            fade_steps=min(math.ceil(min(max(ranges, default=0), _LONGEST_FADE) / settings.step), _MOST_FADE_STEPS),
            scales=self.scales,
            signals=np.array([_seen_by_group(signal) for signal in signals], SIGNAL),
        )

    def size_problem(self, members: int, where: str = "") -> str:
        """Why a group of this size is refused, or nothing."""
        if members <= self.max_members:
            return ""
        return (
            f"group {self.name!r}{where} has {members:,} members, and max_members is {self.max_members:,}: the cost "
            "grows with the square of the size, so split the group with `by` or aggregate its series"
        )


def _seen_by_group(signal: SignalConfig) -> tuple[bool, int, float, float]:
    ignored = {"both": 0, "above": -1, "below": 1}[signal.direction]
    return signal.missing == "report", ignored, signal.min_deviation.absolute, signal.min_deviation.relative


def peers_by(signal: str, groups: Iterable[GroupConfig]) -> PeersBy:
    """The labels that a signal's series share if they may replace one another. None, unless a group says so."""
    scaling = [group.by for group in groups if group.scales and signal in group.signals]
    return tuple(sorted({label for by in scaling for label in by})) if scaling else None
