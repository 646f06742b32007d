"""A group's score."""

import numpy as np

from detectors.contract import Kind, Layout, State
from detectors.groups.contract import NAMED, GroupBlock, GroupScores, Status
from detectors.groups.options import GroupOptions


class GroupDetector:
    """The simplest form: the mean of the members' own scores. Entropy is that of unlinked members."""

    def __init__(self, options: GroupOptions) -> None:
        self._options = options
        self.member_layout: Layout = {}
        self.group_layout: Layout = {}

    def run(self, members: State, groups: State, block: GroupBlock) -> GroupScores:
        rows, bounds = block.seating
        shape = len(bounds), len(block.times)
        entropy, score = np.full(shape, np.nan), np.full(shape, np.nan)
        named, shares = np.full((*shape, NAMED), -1), np.zeros((*shape, NAMED))
        census = np.zeros((len(bounds), len(Status)), np.int64)
        for group, (first, *_, last) in enumerate(bounds):
            if last > first:
                seats = rows[first:last]
                live, own = np.isfinite(block.values[seats]).sum(axis=0), np.nan_to_num(block.scores[seats])
                census[group, Status.LIVE] = live[-1]
                entropy[group] = np.log2(np.where(live > 0, live, np.nan))
                score[group] = 2 * own.sum(axis=0) / np.where(own.any(axis=0), live, np.nan)
                named[group, :, 0] = np.where(score[group] > 1, seats[own.argmax(axis=0)], -1)
                shares[group, :, 0] = score[group] > 1
        kind = np.where(score > 1, Kind.SPIKE, Kind.NONE).astype(np.int8)
        return GroupScores(entropy, score, kind, named, shares, census)
