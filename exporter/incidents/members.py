"""A series' part in an incident."""

import math
from collections.abc import Mapping
from functools import cache

import msgspec

from detectors.settings import MINUTE
from exporter.config.judging import Role
from exporter.config.signals import SignalConfig
from exporter.engine.variants import Variants
from exporter.incidents.entities import Entity
from exporter.incidents.topology import Topology
from exporter.incidents.troubles import Nature, Trouble
from exporter.promql import smear_of
from exporter.series import labels_of

_SATURATED = 0.8  # of a signal's range
TEAM_LABEL = "team"  # it counts for routing even where it is the series' own


class Member(msgspec.Struct, eq=False, gc=False):
    signal: str
    key: bytes
    nature: Nature
    entity: Entity
    role: Role  # `traffic` only if it fell
    title: str
    unit: str
    timezone: str
    team: dict[str, str]
    step: int
    smear: int  # for how long one odd sample shows in its value
    quiet_after: int
    saturated_at: float
    onset: int
    usual: float
    level: float  # the furthest from usual
    first_expected: float = math.nan
    highest: float = -math.inf
    lowest: float = math.inf
    start: int = 0  # of the latest episode
    last: int = 0  # flagged step
    steps: int = 0  # flagged in the latest episode
    score: float = 0
    peak: float = 0
    value: float = math.nan
    expected: float = math.nan
    own: bool = False  # it is this shard that scores it
    in_crowd: bool = False  # of unrelated series that began together
    routine: bool = False  # a change excuses it
    alarming: bool = False  # it has been a reason to raise the incident

    @property
    def identity(self) -> tuple[str, bytes, Nature]:
        return self.signal, self.key, self.nature

    @property
    def saturated(self) -> bool:
        return self.value >= self.saturated_at and self.value > self.usual

    def is_active(self, now: int) -> bool:
        return now - self.last <= self.quiet_after

    def update(self, trouble: Trouble) -> None:
        if trouble.time > self.last:
            # Another detector's episode may have another start.
            fresh = trouble.start > self.last
            self.start = trouble.start if fresh else self.start
            self.steps = trouble.steps or ((trouble.time - trouble.start) // self.step if fresh else self.steps) + 1
            self.last, self.score, self.value, self.expected = trouble.time, 0, trouble.value, trouble.expected
        self.own = not trouble.steps
        self.score = max(self.score, trouble.score)
        self.peak = max(self.peak, trouble.score)
        self.highest, self.lowest = max(self.highest, trouble.value), min(self.lowest, trouble.value)
        # The prediction comes to follow a lasting shift, whereas the first one knows nothing of the morning's climb.
        for usual in (self.usual, trouble.expected) if self.nature == "anomaly" else ():
            if abs(trouble.value - usual) > abs(self.level - self.usual):
                self.usual, self.level = usual, trouble.value


class Roll:
    """Makes members, with what the configuration says of their series."""

    def __init__(self, signals: Mapping[str, SignalConfig]) -> None:
        self.signals = signals
        self._variants = cache(lambda name: Variants(signals[name]))
        self._smear = cache(lambda name: smear_of(signals[name].query))

    def is_watched(self, signal: str, key: bytes) -> bool:
        if signal not in self.signals:
            return False
        variant = self._variants(signal).of(key)
        return not variant.off and variant.signal.role != "none"

    def member(self, trouble: Trouble, topology: Topology) -> Member:
        signal, labels = self._variants(trouble.signal).of(trouble.key).signal, labels_of(trouble.key)
        role = signal.role if trouble.nature == "anomaly" else "symptom" if trouble.nature == "missing" else "cause"
        lowest, highest = signal.range[0] or 0, signal.range[1]
        usual = trouble.expected if trouble.nature == "anomaly" else math.nan
        metric = labels.get("__name__", "")
        name = signal.name if metric in signal.query else metric  # a file or a pattern holds many metrics
        return Member(
            *trouble[1:4],
            entity=topology.entity_of(labels, name),
            role="cause" if role == "traffic" and trouble.value > usual else role,
            title=signal.title or name,
            unit=signal.unit,
            timezone=signal.timezone,
            team={name: text for name, text in labels.items() if name == TEAM_LABEL} | signal.labels,
            step=signal.step,
            smear=self._smear(trouble.signal) if trouble.nature == "anomaly" else 0,
            quiet_after=max(signal.keep_firing_for, 2 * signal.step, min(10 * signal.step, MINUTE)),
            saturated_at=math.inf if highest is None else lowest + _SATURATED * (highest - lowest),
            onset=trouble.start,
            usual=usual,
            level=trouble.value,
            first_expected=usual,
        )
