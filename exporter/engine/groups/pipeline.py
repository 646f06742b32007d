"""One entry of `groups`, from its signals' outcomes to scores and episodes. Live and in backtests alike."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import msgspec
import numpy as np

from detectors.contract import Arrays, Floats, Ints
from detectors.episodes import Episodes, EpisodeTracker
from detectors.groups.contract import GroupBlock
from detectors.groups.detector import GroupDetector
from detectors.groups.options import GroupOptions
from detectors.migrations import migrated, stamped
from detectors.presence import Standing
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
    counts: Ints  # of the members responsible, named or not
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


def _block(membership: Membership, parts: list[Outcome]) -> GroupBlock:
    gather, own = membership.gather, [part.baseline for part in parts]
    values = gather([np.where(part.excluded, np.nan, part.values) for part in parts])
    standing = gather([np.where(part.excluded, np.int8(Standing.DARK), part.standing) for part in parts], 0)
    scores, expected = gather([lines.score for lines in own]), gather([lines.expected for lines in own])
    edges = gather(
        [
            np.where(part.values > lines.expected, lines.upper, lines.lower)
            for part, lines in zip(parts, own, strict=True)
        ]
    )
    times, clock = parts[0].times, parts[0].clock
    return GroupBlock(times, clock, membership.seating, values, standing, scores, expected, abs(edges - expected))


class GroupPipeline:
    def __init__(
        self,
        group: GroupConfig,
        signals: Mapping[str, SignalConfig],
        detector: Callable[[GroupOptions], GroupDetector] = GroupDetector,
    ) -> None:
        self.group = group
        self.position = 0  # the last step that was scored
        options = group.options([signals[name] for name in group.signals])
        self._step = options.settings.step
        self._detector = detector(options)
        self._episodes = EpisodeTracker(options.settings)
        shown = prefixed("shown/", {**self._episodes.layout, **gauges.LAYOUT})
        self._membership = Membership(group, self._detector.member_layout, {**self._detector.group_layout, **shown})
        # What is learned means something else if one of these changes.
        meaning = group.signals, sorted(group.by), group.window, group.min_correlation, group.method, self._step
        self._meaning = np.frombuffer(msgspec.json.encode(meaning), np.uint8)

    def advance(self, outcomes: Mapping[str, Outcome]) -> GroupOutcome:
        """Score steps after `position`, given each signal's outcome for them."""
        parts = [outcomes[name] for name in self.group.signals]
        times, membership = parts[0].times, self._membership
        membership.update([part.roster for part in parts])
        block = _block(membership, parts)
        scores = self._detector.run(membership.members.state("members/"), membership.groups.state("groups/"), block)
        shown = membership.groups.state("groups/shown/")
        episodes = self._episodes.run(shown, times, scores.score, scores.kind)
        gauges.record(shown, times, scores, episodes, membership.seats["digest"])
        self.position = int(times[-1])
        roster, names = membership.index.roster, membership.names
        blamed = scores.members, scores.shares, scores.responsible
        return GroupOutcome(roster, times, scores.entropy, scores.score, episodes, *blamed, names)

    def snapshot(self) -> Snapshot:
        return gauges.snapshot_of(self.group, self._membership, self.position)

    @property
    def problem(self) -> str:
        """Why the largest group was refused at the last step, or nothing."""
        sizes = gauges.sizes_of(self._membership.groups.state("groups/shown/"))
        if not sizes.any():
            return ""
        return _size_problem(self.group, self._membership.index.roster.keys[sizes.argmax()], int(sizes.max()))

    def continue_episodes(self, former: GroupPipeline) -> None:
        """Take over the open episodes of a pipeline that this one replaces, so that no alert is sent twice."""
        theirs, ours = (each._membership.groups.state("groups/shown/") for each in (former, self))
        sources = np.flatnonzero(theirs["episode"]["start"])
        rows = self._membership.index.find(former._membership.index.roster.keys[sources].tolist())
        for array in ("episode", "summary"):
            ours[array][rows[rows >= 0]] = theirs[array][sources[rows >= 0]]

    def export(self) -> Arrays:
        """Everything learned, as views: use them before the next step."""
        own: Arrays = {"meaning": self._meaning, "position": np.array(self.position)}
        return stamped(self._membership.export() | own)

    def restore(self, saved: Arrays) -> bool:
        """Continue from an export, taking over its arrays. False if they are not this pipeline's kind."""
        saved = migrated(saved, self._step)
        if not np.array_equal(saved.get("meaning", ()), self._meaning) or not self._membership.restore(saved):
            return False
        self.position = int(saved["position"])
        return True
