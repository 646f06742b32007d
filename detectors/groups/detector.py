"""A group's entropy and score: the stages, in order."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.contract import Floats, Ints, Layout, State
from detectors.groups import article, evidence, fade, health, peers, scorer, structure
from detectors.groups.blame import blame
from detectors.groups.contract import AWAY, GroupBlock, GroupScores, Seating, Status, Statuses, ring
from detectors.groups.features import EVIDENCE_NAMES, JUMP, ONSET, SCORE
from detectors.groups.options import GroupOptions
from detectors.presence import Standing
from detectors.scoring.weights import GROUP_WEIGHTS_FILE, shipped_weights

_NO_TRACE = np.zeros((0, 0), scorer.TRACE)
NOTABLE_DISTANCE = 5.0  # standard deviations from the peers


class GroupDetector:
    def __init__(self, options: GroupOptions, weights: NDArray[Any] | None = None) -> None:
        self._options = options
        self._weights = shipped_weights(GROUP_WEIGHTS_FILE) if weights is None else weights
        members: dict[str, np.dtype[Any]] = {
            "health": health.MEMBER,
            "peers": peers.MEMBER,
            "evidence": evidence.MEMBER,
            "structure": structure.MEMBER,
            "moves": ring(options.window, "f4"),
        }
        groups: dict[str, np.dtype[Any]] = {
            "pulse": health.GROUP,
            "peers": np.dtype([("levels", "f8", (len(options.signals),))]),
            "structure": structure.GROUP,
            "scorer": scorer.GROUP,
        }
        if options.fade_steps:
            members |= {f"fade/{name}": ring(options.fade_steps, "f4") for name in EVIDENCE_NAMES}
            members["fade/starting"] = fade.STARTING
        if options.method == "article":
            members |= {"article": article.MEMBER, "values": ring(options.window, "f8")}
            groups["article"] = np.dtype(np.int64)
        self.member_layout: Layout = members
        self.group_layout: Layout = groups

    def run(self, members: State, groups: State, block: GroupBlock, trace: NDArray[Any] = _NO_TRACE) -> GroupScores:
        """Score the block, then learn from it by changing both states in place."""
        options, seating = self._options, block.seating
        found = health.check_health(members["health"], groups["pulse"], block, options)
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

        *own, lately = evidence.own_evidence(members["evidence"], steady, found, options)
        seen = np.stack([*own, distance / NOTABLE_DISTANCE, regrouped, bonded])
        if options.fade_steps:
            seen = self._outlasting(members, block.times, seen)
        there = _by_group(np.add, seating, 1 * ((found.status != AWAY) & (block.standing < Standing.LEFT)))
        census = scorer.Census(judged, found.news, there)
        heads = scorer.score_heads(groups["scorer"], self._weights, block, seen, census, options, trace)

        fault, highest = judged * _by_group(np.maximum, seating, found.fault), heads.max(axis=0)
        score = np.where(fault > 0, np.fmax(highest, fault), highest)
        blamed = blame(seating, score > 1, heads, seen, found, unrest, lately)
        return GroupScores(entropy, score, *blamed, _census(seating, found.status))

    def _outlasting(self, members: State, times: Ints, seen: Floats) -> Floats:
        # What is sudden is over in a step or two, so it counts as far as the member's own score has lasted.
        still, ticks = seen.copy(), times // self._options.settings.step
        still[ONSET], still[JUMP] = np.sqrt(seen[SCORE] * evidence.LARGEST_JOLT), seen[SCORE] * evidence.HIGHEST
        rings = (members[f"fade/{name}"]["ring"] for name in EVIDENCE_NAMES)
        return np.stack([fade.lasting(past, ticks, *pair) for past, *pair in zip(rings, still, seen, strict=True)])


def _by_group(combine: np.ufunc, seating: Seating, figures: NDArray[Any]) -> NDArray[Any]:
    """From members by steps to groups by steps. 0 for a group without members."""
    rows, bounds = seating
    combined, seated = np.zeros((len(bounds), figures.shape[1]), figures.dtype), bounds[:, -1] > bounds[:, 0]
    combined[seated] = combine.reduceat(figures[rows], bounds[seated, 0])
    return combined


def _census(seating: Seating, status: Statuses) -> Ints:
    return _by_group(np.add, seating, 1 * (status[:, -1:] == np.arange(len(Status))))
