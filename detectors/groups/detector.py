"""A group's entropy and score: the stages, in order."""

from dataclasses import replace
from typing import Any

import numpy as np

from detectors.contract import Floats, Ints, Kind, Layout, State
from detectors.groups import article, crowd, fade, health, peers, structure, verdict
from detectors.groups.blame import blame
from detectors.groups.contract import IDLE, GroupBlock, GroupScores, Seating, Status, Statuses, ring
from detectors.groups.options import GroupOptions
from detectors.groups.views import KINDS, VIEWS, pool

_HIGHEST_SCORE = 3.0  # of a member, so that a wild one does not pass for many
_FADING = ("onset", "own", "distance", "regrouped", "bonded")


class GroupDetector:
    def __init__(self, options: GroupOptions) -> None:
        self._options = options
        signals = len(options.reports_missing)
        members: dict[str, np.dtype[Any]] = {
            "health": health.MEMBER,
            "peers": peers.MEMBER,
            "crowd": crowd.MEMBER,
            "structure": structure.MEMBER,
        }
        members["moves"] = ring(options.window, "f4")
        groups: dict[str, np.dtype[Any]] = {
            "health": np.dtype([("peers", health.PEERS, (signals,))]),
            "peers": np.dtype([("levels", "f8", (signals,))]),
            "structure": structure.GROUP,
            "verdict": verdict.GROUP,
        }
        if options.fade_steps:
            members |= {f"fade/{view}": ring(options.fade_steps, "f4") for view in _FADING}
            members["fade/starting"] = fade.STARTING
        if options.method == "article":
            members |= {"article": article.MEMBER, "values": ring(options.window, "f8")}
            groups["article"] = np.dtype(np.int64)
        self.member_layout: Layout = members
        self.group_layout: Layout = groups

    def run(self, members: State, groups: State, block: GroupBlock) -> GroupScores:
        """Score the block, then learn from it by changing both states in place."""
        options, seating = self._options, block.seating
        found = health.check_health(members["health"], groups["health"]["peers"], block, options)
        judged = (found.size > 0) & (found.size <= options.max_members)
        steady = block
        if options.fade_steps:
            steady = replace(block, values=fade.risen(members["fade/starting"], block.values, options.fade_steps))
        distance, unrest = peers.compare_peers(members["peers"], groups["peers"]["levels"], steady, found, options)
        states = members["structure"], members["moves"]["ring"], groups["structure"]
        entropy, regrouped, bonded = structure.find_structure(*states, steady, found.status, judged, options)
        if options.method == "article":
            states = members["article"], members["values"]["ring"], groups["article"]
            entropy = article.article_entropy(*states, block, judged, options)

        own = np.where(found.settled & ~np.isnan(steady.values), block.scores * (found.status != IDLE), np.nan)
        own = np.minimum(own, _HIGHEST_SCORE)
        evidence = self._evidence(members, block, own=own, distance=distance, regrouped=regrouped, bonded=bonded)
        views = np.stack([pool(evidence[index], *seating, view.together) for index, view in enumerate(VIEWS.values())])
        scores = verdict.score_views(groups["verdict"], views, found, judged, options)

        fault, highest = np.where(judged, pool(found.fault, *seating, False), 0), scores.max(axis=0)
        score = np.where(fault > 0, np.fmax(highest, fault), highest)
        kind = np.where(fault > 0, np.where(found.missing > 0, Kind.MISSING, Kind.FLAT), KINDS[scores.argmax(axis=0)])
        kind = np.where(score > 1, kind, Kind.NONE).astype(np.int8)
        named, shares = blame(seating, score > 1, scores, evidence, found.fault, unrest)
        return GroupScores(entropy, score, kind, named, shares, _census(seating, found.status))

    def _evidence(self, members: State, block: GroupBlock, **evidence: Floats) -> Floats:
        """For each view, member and step."""
        evidence["onset"] = crowd.onsets(members["crowd"], evidence["own"], block.values - block.expected)
        if self._options.fade_steps:
            # An onset is over in a step or two, so it counts as far as the member's own score has lasted.
            still = evidence | {"onset": np.sqrt(evidence["own"] * crowd.LARGEST_JOLT)}
            ticks = block.times // self._options.settings.step
            for view in _FADING:
                evidence[view] = fade.lasting(members[f"fade/{view}"]["ring"], ticks, still[view], evidence[view])
        evidence["crowd"] = evidence["own"]
        return np.stack([evidence[view] for view in VIEWS])


def _census(seating: Seating, status: Statuses) -> Ints:
    rows, bounds = seating
    groups = np.repeat(np.arange(len(bounds)), bounds[:, -1] - bounds[:, 0])
    counts = np.bincount(groups * len(Status) + status[rows, -1], minlength=len(bounds) * len(Status))
    return counts.reshape(-1, len(Status))
