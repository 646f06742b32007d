"""A group's entropy and score: the stages, in order."""

import numpy as np

from detectors.contract import Floats, Layout, State
from detectors.groups import article, fade, health, peers, structure, verdict
from detectors.groups.contract import GroupBlock, GroupScores, Status
from detectors.groups.options import GroupOptions


class GroupDetector:
    def __init__(self, options: GroupOptions) -> None:
        self._options = options
        signals = len(options.reports_missing)
        members = {"health": health.MEMBER, "peers": peers.MEMBER, "structure": structure.member_record(options.window)}
        groups = {
            "health": np.dtype([("peers", health.PEERS, (signals,))]),
            "peers": np.dtype([("levels", "f8", (signals,))]),
            "structure": structure.GROUP,
            "verdict": verdict.GROUP,
        }
        if options.fade_steps:
            members |= {
                f"fade/{view}": fade.member_record(options.fade_steps)
                for view in ("own", "distance", "bonded", "regrouped")
            }
        if options.method == "article":
            members["article"], groups["article"] = article.member_record(options.window), np.dtype(np.int64)
        self.member_layout: Layout = members
        self.group_layout: Layout = groups

    def run(self, members: State, groups: State, block: GroupBlock) -> GroupScores:
        """Score the block, then learn from it by changing both states in place."""
        options = self._options
        found = health.check_health(members["health"], groups["health"]["peers"], block, options)
        judged = (found.size > 0) & (found.size <= options.max_members)
        distance, unrest = peers.compare_peers(members["peers"], groups["peers"]["levels"], block, found, options)
        links = structure.find_structure(
            members["structure"], groups["structure"], block, found.status, judged, options
        )
        entropy = links.entropy
        if options.method == "article":
            entropy = article.article_entropy(members["article"], groups["article"], block, judged, options)

        def lasting(view: str, evidence: Floats) -> Floats:
            return fade.lasting(members[f"fade/{view}"], evidence) if options.fade_steps else evidence

        own = lasting("own", np.where(found.settled, block.scores, np.nan))
        evidence = verdict.Evidence(
            np.minimum(own, 2),
            own,
            lasting("distance", distance),
            lasting("regrouped", links.regrouped),
            lasting("bonded", links.bonded),
        )
        result = verdict.judge(groups["verdict"], block, found, judged, evidence, unrest, options)
        self.debug = result.debug, evidence, found
        rows, bounds = block.seating
        statuses = (
            np.repeat(np.arange(len(bounds)), bounds[:, -1] - bounds[:, 0]) * len(Status) + found.status[rows, -1]
        )
        census = np.bincount(statuses, minlength=len(bounds) * len(Status)).reshape(-1, len(Status))
        return GroupScores(entropy, *result[:4], census)
