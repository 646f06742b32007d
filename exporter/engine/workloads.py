"""Series that stand in for one another, such as the pods of a deployment."""

import re
from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from detectors.contract import Flags, Ints
from exporter.engine.presence import Presence
from exporter.series import labels_of

# What Kubernetes appends to a workload's name: a ReplicaSet's hash or a CronJob's minute, and five random characters.
_POD_SUFFIX = re.compile(r"(-[a-z0-9]{6,10})?-[a-z0-9]{5}$")


def workload_of(key: bytes, inherit_by: Sequence[str]) -> int:
    """A number that the series of one workload share, or 0. Without `inherit_by`, pods are known by their names."""
    if inherit_by:
        labels = labels_of(key)
        identity = [labels.get(name) for name in inherit_by]
    elif b'"pod":' in key:
        labels = labels_of(key)
        identity = [labels.get("namespace"), labels.get("container"), _POD_SUFFIX.sub("", labels.get("pod", ""))]
    else:
        return 0
    return int.from_bytes(blake2b(repr(identity).encode(), digest_size=7).digest()) + 1 if any(identity) else 0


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
