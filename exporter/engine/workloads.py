"""Series that stand in for one another, such as the pods of a deployment."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from detectors.contract import Flags, Ints
from detectors.presence import Presence
from detectors.settings import DAY, WEEK
from exporter.config.groups import PeersBy
from exporter.pods import workload_name
from exporter.series import labels_of

_BETWEEN_RUNS = WEEK + DAY


def workload_of(key: bytes, inherit_by: Sequence[str], peers_by: PeersBy) -> int:
    """A number that the series of one workload share, or 0. Without `inherit_by`, pods are known by their names."""
    if not (inherit_by or peers_by is not None or b'"pod":' in key):
        return 0
    labels = labels_of(key)
    name = workload_name(pod := labels.get("pod", ""))
    if inherit_by:
        identity = [labels.get(label) for label in inherit_by]
    elif name != pod:
        identity = [*map(labels.get, ("cluster", "namespace", "container")), name]
    else:
        identity = [] if peers_by is None else ["peers", *map(labels.get, peers_by)]
    return int.from_bytes(blake2b(repr(identity).encode(), digest_size=7).digest()) + 1 if any(identity) else 0


def last_of_their_kind(presence: Presence, now: int) -> Ints:
    """The latest row of each workload. A job's next run must know how far its memory may climb."""
    rows = np.flatnonzero((presence["workload"] != 0) & (now - presence["last_seen"] < _BETWEEN_RUNS))
    rows = rows[np.argsort(-presence["last_seen"][rows])]
    return rows[np.unique(presence["workload"][rows], return_index=True)[1]]


def donors_for(presence: Presence, heirs: Ints, scored: Flags, calm: Flags) -> Ints:
    """For each heir, the row of its workload to learn from, or -1: the latest to report, then a calm and old one."""
    wanted = presence["workload"][heirs]
    rows = np.flatnonzero(scored & np.isin(presence["workload"], wanted[wanted != 0]))
    if not len(rows):
        return np.full(len(heirs), -1)
    known = presence[rows]
    rows = rows[np.lexsort((-known["samples"], ~calm[rows], -known["last_seen"], known["workload"]))]
    best = rows[np.searchsorted(presence["workload"][rows], wanted).clip(max=len(rows) - 1)]
    return np.where(presence["workload"][best] == wanted, best, -1)
