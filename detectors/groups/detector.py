"""A group's entropy and score: the stages, in order."""

from dataclasses import replace

import numpy as np

from detectors.contract import Floats, Ints, Kind, Layout, State
from detectors.groups import article, crowd, fade, health, peers, structure, verdict
from detectors.groups.blame import blame
from detectors.groups.contract import IDLE, GroupBlock, GroupScores, Seating, Status, Statuses
from detectors.groups.options import GroupOptions
from detectors.groups.views import KINDS, VIEWS, pool

_FADING = ("onset", "own", "distance", "regrouped", "bonded")


class GroupDetector:
    def __init__(self, options: GroupOptions) -> None:
        self._options = options
        signals = len(options.reports_missing)
        members = {
            "health": health.MEMBER,
            "peers": peers.MEMBER,
            "structure": structure.member_record(options.window),
            "crowd": crowd.MEMBER,
        }
        groups = {
            "health": np.dtype([("peers", health.PEERS, (signals,))]),
            "peers": np.dtype([("levels", "f8", (signals,))]),
            "structure": structure.GROUP,
            "verdict": verdict.GROUP,
        }
        if options.fade_steps:
            members |= {f"fade/{view}": fade.member_record(options.fade_steps) for view in _FADING}
            members["fade/starting"] = fade.STARTING
        if options.method == "article":
            members["article"], groups["article"] = article.member_record(options.window), np.dtype(np.int64)
        self.member_layout: Layout = members
        self.group_layout: Layout = groups

    def run(self, members: State, groups: State, block: GroupBlock) -> GroupScores:
        """Score the block, then learn from it by changing both states in place."""
        options, seating = self._options, block.seating
        found = health.check_health(members["health"], groups["health"]["peers"], block, options)
        judged = (found.size > 0) & (found.size <= options.max_members)
        shown = block
        if options.fade_steps:
            block = replace(block, values=fade.risen(members["fade/starting"], block.values, options.fade_steps))
        distance, unrest = peers.compare_peers(
            members["peers"], groups["peers"]["levels"], block.seating, block.values, found, options
        )
        entropy, regrouped, bonded = structure.find_structure(
            members["structure"], groups["structure"], block, found.status, judged, options
        )
        if options.method == "article":
            entropy = article.article_entropy(members["article"], groups["article"], shown, judged, options)

        own = np.where(found.settled & ~np.isnan(block.values), block.scores * (found.status != IDLE), np.nan)
        evidence = self._evidence(members, block, own=own, distance=distance, regrouped=regrouped, bonded=bonded)
        views = np.stack([pool(evidence[index], *seating, view.together) for index, view in enumerate(VIEWS.values())])
        scores = verdict.score_views(groups["verdict"], views, found, judged, options)
        self.debug = np.stack([scores, views]).transpose(2, 3, 0, 1), evidence, found

        fault = np.where(judged, pool(found.fault, *seating, False), 0)
        score = np.where(fault > 0, np.fmax(scores.max(axis=0), fault), scores.max(axis=0))
        flagged = score > 1
        kind = np.where(fault > 0, np.where(found.missing > 0, Kind.MISSING, Kind.FLAT), KINDS[scores.argmax(axis=0)])
        named, shares = blame(seating, flagged, scores, evidence, found.fault, unrest)
        return GroupScores(
            entropy, score, (kind * flagged).astype(np.int8), named, shares, _census(seating, found.status)
        )

    def _evidence(self, members: State, block: GroupBlock, **evidence: Floats) -> Floats:
        """For each view, member and step."""
        evidence["onset"] = crowd.onsets(members["crowd"], evidence["own"], block.values - block.expected)
        if self._options.fade_steps:
            # An onset is over in a step or two, so it counts if the member's own score has lasted.
            now = evidence | {"onset": np.sqrt(evidence["own"] * crowd.LARGEST_JOLT)}
            evidence = {view: fade.lasting(members[f"fade/{view}"], now[view], evidence[view]) for view in _FADING}
        evidence["crowd"] = np.minimum(evidence["own"], crowd.HIGHEST_SCORE)
        return np.stack([evidence[view] for view in VIEWS])


def _census(seating: Seating, status: Statuses) -> Ints:
    rows, bounds = seating
    groups = np.repeat(np.arange(len(bounds)), bounds[:, -1] - bounds[:, 0])
    counts = np.bincount(groups * len(Status) + status[rows, -1], minlength=len(bounds) * len(Status))
    return counts.reshape(-1, len(Status))
