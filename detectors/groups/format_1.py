"""Reads the groups of the first release into today's components.

Members, peers and entropy carry over as they were. That release kept the half-day maxima of six statistics, from which
the yardsticks are estimated. They lean to the wide side, and the group's own values replace them within days.
"""

import numpy as np

from detectors.contract import Arrays, State
from detectors.features.residuals import LANES
from detectors.features.yardsticks import BLOCKS, FAST, MEAN, RECORD
from detectors.format_1 import packed
from detectors.groups import article, evidence, health, scorer
from detectors.groups.detector import NOTABLE_DISTANCE
from detectors.groups.features import BANKS, LASTING
from detectors.table import widened, with_room

_ONE_ONSET = 3.0  # the highest member's, over that of all
_JUMPS = 1.5, 1.2, 0.6, 0.7  # it kept none: these are usual half-day maxima
_DISTANCES = 1.0, 0.8, 0.4, 0.4  # of the highest, which is all that it kept
_FEWER_BLOCKS = 1  # doublings; it had 24 stretches where there are 8 blocks


def from_verdict(saved: State, owner: str, step: int) -> Arrays:
    old, peers = saved[f"{owner}verdict"], saved[f"{owner}health"]["peers"]
    new, pulse = with_room(len(old), scorer.GROUP), with_room(len(old), health.GROUP)
    pulse["steps"], pulse["stalled"] = peers["steps"].max(axis=1), peers["stalled"].min(axis=1)
    new["steps"], new["size"], new["upset_until"] = old["steps"], old["size"], old["upset_until"][:, 1]
    median, under_way = old["maxima"]["median"], old["maxima"]["open"]  # the latter may hold an incident
    onset, crowd, own, distance, regrouped, bonded = np.where(median > 0, median, under_way).T
    pooled = [own, own, crowd, crowd, _ONE_ONSET * onset, _ONE_ONSET * onset, onset, onset]
    pooled += [np.full(len(old), jump) for jump in _JUMPS]
    pooled += [share * distance / NOTABLE_DISTANCE for share in _DISTANCES]
    pooled += [links for links in (regrouped, bonded) for _ in _JUMPS]
    maxima, banks = np.stack(pooled + pooled[:LASTING], axis=1).reshape(-1, BANKS, 1, LANES), new["banks"]
    banks["sizes"][:, :, : RECORD + 1], banks["sizes"][:, :, [MEAN, FAST]] = maxima, maxima / 2
    banks["maxima"], banks["records"], banks["blocks"] = packed(maxima), packed(maxima), BLOCKS
    banks["doublings"] = old["maxima"]["doublings"][:, None] + _FEWER_BLOCKS
    responsible = with_room(len(old), np.dtype([("count", "i8")]))
    responsible["count"] = np.count_nonzero(saved[f"{owner}shown/last"]["shares"], axis=1)
    return {"scorer": new, "pulse": pulse, "shown/responsible": responsible}


def from_crowd(saved: State, owner: str, step: int) -> Arrays:
    old = saved[f"{owner}crowd"]
    new = with_room(len(old), evidence.MEMBER)
    new["score"], new["onset"], new["count"] = old["score"], old["onset"], old["count"]
    new["run"], new["tick"] = old["count"], saved["position"] // step
    new["error"]["mean"], new["value"]["mean"] = old["error"], saved[f"{owner}health"]["value"]
    new["error"]["variance"] = new["value"]["variance"] = old["variance"]
    arrays: Arrays = {"evidence": new, "health": widened(saved[f"{owner}health"], health.MEMBER)}
    if (scores := saved.get(f"{owner}fade/own")) is not None:
        arrays |= {"fade/score": scores, "fade/jump": with_room(len(old), scores.dtype)}
        arrays["fade/distance"] = with_room(len(old), scores.dtype)
        arrays["fade/distance"]["ring"] = saved[f"{owner}fade/distance"]["ring"] / NOTABLE_DISTANCE
    if (seen := saved.get(f"{owner}article")) is not None:
        arrays["article"] = with_room(len(old), article.MEMBER)
        arrays["article"]["seen"] = seen["first_seen"] > 0
    return arrays
