"""What one detector made of one file, signal or group."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.backtest.recording import Recording
from exporter.config.groups import GroupConfig
from exporter.config.signals import SignalConfig
from exporter.engine.training import Report
from exporter.pages.wording import series_name
from exporter.series import labels_of


class Blame(NamedTuple):
    """A member's share in its group's anomaly at one step."""

    time: int
    signal: str
    key: bytes
    share: float
    among: int  # responsible members


@dataclass(eq=False)
class Result:
    source: str
    recording: Recording
    names: Mapping[bytes, str]

    def name(self, key: bytes) -> str:
        return self.names.get(key) or series_name(labels_of(key))

    def series(self, number: int) -> str:
        return self.name(self.recording.keys[number])


@dataclass(eq=False)
class ForecastResult(Result):
    """Its recording has the forecast as `expected`, at the step at which it was made."""

    horizon: str
    seconds: int


@dataclass(eq=False)
class SignalResult(Result):
    detector: str
    signal: SignalConfig
    trainings: Sequence[Report] = ()
    forecasts: Sequence[ForecastResult] = ()  # a signal's first result has them


@dataclass(eq=False)
class GroupResult(Result):
    group: GroupConfig
    signals: Mapping[str, SignalConfig]
    blames: dict[int, list[Blame]] = field(default_factory=lambda: defaultdict(list))  # by number, in order of time
    detector = "entropy"

    def series(self, number: int) -> str:
        return self.name(self.recording.keys[number]) if self.group.by else self.source

    def member(self, blame: Blame) -> str:
        if len(self.group.signals) == 1:
            return self.name(blame.key)
        return series_name({**labels_of(blame.key), "__name__": blame.signal})


AnyResult = SignalResult | GroupResult
