"""Whether what was learned under one configuration still holds under another."""

from collections.abc import Iterable
from datetime import datetime, time
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from detectors.contract import Arrays
from detectors.settings import DAY, WEEK
from exporter.config.groups import GroupConfig
from exporter.config.judging import Override
from exporter.config.signals import SignalConfig
from exporter.pods import POD_NAME
from exporter.source.shards import Shard

_FADED_AFTER = 8 * WEEK  # older periods are not worth a new warm-up
# The kubernetes preset's pattern, and its text in saved state. A workload whose name differs is simply a new series.
_SAME_WORKLOADS = (
    f'"$1$2$3", "pod", "{POD_NAME}"',
    '"$1", "pod", "(.+?)(?:(?:-[b-df-hj-np-tv-xz0-9]{6,10})?-[b-df-hj-np-tv-xz0-9]{5,15}|-[0-9]+)?"',
)


class Lineage(msgspec.Struct, frozen=True):
    """The settings that shape learning. Those that only judge, such as sensitivity, are not among them."""

    settings: dict[str, str]
    periods: frozenset[tuple[str, int, int]]  # excluded periods and holidays, in Unix seconds
    history: int

    def stamp(self, arrays: Arrays) -> Arrays:
        return {**arrays, "lineage": np.frombuffer(msgspec.json.encode(self, order="sorted"), np.uint8)}

    def objection(self, saved: Arrays) -> str:
        """Why the saved arrays have to be learned again, or nothing."""
        if changed := self.changed_setting(saved):
            return f"its {changed} changed"
        earlier, position = _lineage_of(saved), int(saved["position"])
        if self._past(position) - earlier._past(position):
            return "a period in its past was excluded, or made a holiday"
        if any(end > position - self.history for _, _, end in earlier._past(position) - self._past(position)):
            return "a period in its history is no longer excluded, or no longer a holiday"
        return ""

    def changed_setting(self, saved: Arrays) -> str:
        """One under which the saved arrays mean something else, so that they cannot even stand in; or nothing."""
        earlier = _lineage_of(saved).settings
        return next((key for key, value in self.settings.items() if earlier.get(key) != value), "")

    def _past(self, position: int) -> set[tuple[str, int, int]]:
        recent = (period for period in self.periods if period[2] > position - _FADED_AFTER)
        return {(kind, start, min(end, position)) for kind, start, end in recent if start <= position}


def _lineage_of(saved: Arrays) -> Lineage:
    return msgspec.json.decode(saved["lineage"].tobytes(), type=Lineage)


def signal_lineage(signal: SignalConfig, shard: Shard) -> Lineage:
    query = signal.query.strip().replace(*_SAME_WORKLOADS)
    settings = {"query": query, "missing": str(signal.missing == "zero"), **_shared(signal, shard)}
    return Lineage(settings, frozenset(_periods(signal)), signal.history)


def group_lineage(group: GroupConfig, signals: list[SignalConfig], shard: Shard) -> Lineage:
    settings = {"signals": repr(group.signals), "by": repr(group.by), **_shared(signals[0], shard)}
    periods = frozenset(period for signal in signals for period in _periods(signal))
    return Lineage(settings, periods, min(signal.history for signal in signals))


def _shared(signal: SignalConfig, shard: Shard) -> dict[str, str]:
    share = f"{signal.shard_by} {shard.index}/{shard.count}" if signal.shard_by else ""
    zones = (f"{each.match} {each.timezone}" for each in signal.for_some_series if "timezone" in each.options)
    return {"step": str(signal.step), "timezone": " ".join([signal.timezone, *zones]), "shard": share}


def _periods(signal: SignalConfig) -> Iterable[tuple[str, int, int]]:
    """Schedules and conditions hold from when they are set, and unlearn nothing."""
    for override in (
        Override.for_all({"exclude": signal.exclude, "holidays": signal.holidays}),
        *signal.for_some_series,
    ):
        zone = ZoneInfo(override.options.get("timezone", signal.timezone))
        for entry in override.exclude:
            if not entry.match and (period := entry.period(zone)):
                yield f"exclude{override.match}", *period
        for day in override.holidays:
            midnight = int(datetime.combine(day, time(), zone).timestamp())
            yield f"holiday{override.match}", midnight, midnight + DAY
