"""One entry of `groups`, from its signals' outcomes to scores and episodes. Live and in backtests alike."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import msgspec
import numpy as np

from detectors.contract import Arrays, Flags, Floats, Ints
from detectors.episodes import Episodes, EpisodeTracker
from detectors.groups.contract import GroupBlock, Status
from detectors.groups.detector import GroupDetector
from detectors.table import prefixed
from exporter.config.groups import GroupConfig
from exporter.config.signals import SignalConfig
from exporter.engine.groups import gauges
from exporter.engine.groups.membership import Member, Membership, Names, group_key
from exporter.engine.results import Outcome, Snapshot
from exporter.series import Roster


@dataclass(frozen=True)
class GroupOutcome:
    """Results for consecutive steps, a row for each group."""

    roster: Roster  # of `by` labels
    times: Ints
    entropy: Floats
    score: Floats
    episodes: Episodes
    members: Ints  # by group, step and rank: see `responsible`; -1 is nobody
    shares: Floats
    names: Names

    def responsible(self, group: int, column: int) -> list[Member]:
        """The most responsible first. Nobody, unless the score is above 1."""
        return self.names.of(self.members[group, column])


def size_problem(group: GroupConfig, series: Iterable[bytes]) -> str:
    """Why the group would be refused if all these series reported at once, or nothing."""
    sizes = Counter(group_key(group, key) for key in series).most_common(1)
    return _size_problem(group, *sizes[0]) if sizes else ""


def _size_problem(group: GroupConfig, key: bytes, members: int) -> str:
    return group.size_problem(members, f" for {key.decode()}" if group.by else "")


class GroupPipeline:
    def __init__(self, group: GroupConfig, signals: Mapping[str, SignalConfig]) -> None:
        self.group = group
        self.position = 0  # the last step that was scored
        options = group.options([signals[name] for name in group.signals])
        self._step = options.settings.step
        self._detector = GroupDetector(options)
        self._episodes = EpisodeTracker(options.settings)
        shown = prefixed("shown/", {**self._episodes.layout, **gauges.LAYOUT})
        self._membership = Membership(group, self._detector.member_layout, {**self._detector.group_layout, **shown})
        self._reporting = np.zeros(len(group.signals), np.int64)  # each signal's series, when it last had any
        # What is learned means something else if one of these changes.
        meaning = group.signals, sorted(group.by), group.window, group.min_correlation, group.method, self._step
        self._meaning = np.frombuffer(msgspec.json.encode(meaning), np.uint8)

    def advance(self, outcomes: Mapping[str, Outcome]) -> GroupOutcome:
        """Score steps after `position`, given each signal's outcome for them."""
        parts = [outcomes[name] for name in self.group.signals]
        times, membership = parts[0].times, self._membership
        membership.update([part.roster for part in parts])
        values = membership.gather((np.where(part.excluded, np.nan, part.values) for part in parts), len(times))
        own = membership.gather((part.baseline.score for part in parts), len(times))
        expected = membership.gather((part.baseline.expected for part in parts), len(times))
        dark = np.stack([self._dark(signal, part) for signal, part in enumerate(parts)])
        block = GroupBlock(times, membership.seating, values, own, expected, dark)
        scores = self._detector.run(membership.members.state("members/"), membership.groups.state("groups/"), block)
        shown = membership.groups.state("groups/shown/")
        episodes = self._episodes.run(shown, times, scores.score, scores.kind)
        if times[0] != self.position + self._step:
            shown["recent"]["since"] = 0
        gauges.record(shown, times, self._step, scores, membership.seats["digest"])
        self.position = int(times[-1])
        roster, names = membership.index.roster, membership.names
        return GroupOutcome(roster, times, scores.entropy, scores.score, episodes, scores.members, scores.shares, names)

    def _dark(self, signal: int, outcome: Outcome) -> Flags:
        """The steps at which nobody is missed. Series that all vanish at once are one condition, and not theirs."""
        counts = np.r_[self._reporting[signal], np.isfinite(outcome.values).sum(axis=0)]
        latest = counts[np.maximum.accumulate(np.where(counts > 0, np.arange(len(counts)), 0))]
        self._reporting[signal] = latest[-1]
        return np.asarray(outcome.excluded | ((counts == 0) & (latest > 1))[1:])

    def snapshot(self) -> Snapshot:
        return gauges.snapshot_of(self.group, self._membership, self.position, self._step)

    @property
    def problem(self) -> str:
        """Why the largest group was refused at the last step, or nothing."""
        sizes = self._membership.groups.state("groups/shown/")["last"]["census"][:, Status.LIVE :].sum(axis=1)
        if not sizes.any():
            return ""
        return _size_problem(self.group, self._membership.index.roster.keys[sizes.argmax()], int(sizes.max()))

    def export(self) -> Arrays:
        """Everything learned, as views: use them before the next step."""
        own: Arrays = {"meaning": self._meaning, "reporting": self._reporting, "position": np.array(self.position)}
        return self._membership.export() | own

    def restore(self, saved: Arrays) -> bool:
        """Continue from an export, taking over its arrays. False if they are not this pipeline's kind."""
        if not np.array_equal(saved.get("meaning", ()), self._meaning) or not self._membership.restore(saved):
            return False
        self.position, self._reporting = int(saved["position"]), saved["reporting"]
        return True
