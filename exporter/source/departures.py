"""Asks Prometheus why series fell silent: a target that is down has failed, and other metrics tell intent."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import msgspec
import numpy as np

from detectors.contract import Flags, Floats
from detectors.presence import ROLLOUT, Codes, Fate
from exporter.pods import LONGEST_STEM, workload_name
from exporter.promql import one_of
from exporter.series import Frame, labels_of

Labels = Mapping[str, str]
MOST_ASKED_ABOUT = 500  # series at a time, which keeps the query small. The others count as missing.
_IDENTITY = ("cluster", "job", "instance", "namespace", "pod")
_OWNERS = {"deployment": "kube_deployment_spec_replicas", "statefulset": "kube_statefulset_replicas"}
_DOWN, _UNLISTED = 0, 2  # `up` is 1 in between
_LATELY = f"[{ROLLOUT}s]"  # a rate outlasts its target by minutes


def question(silent: Iterable[bytes]) -> str:
    """One query for all that is known about these series. Empty if their labels name no target, pod or node."""
    series = [labels_of(key) for key in silent]
    parts = []
    for label in ("instance", "pod"):
        if matcher := one_of(label, (labels.get(label, "") for labels in series)):
            listed = f"up{{{matcher}}} or 0 * last_over_time(up{{{matcher}}}{_LATELY}) + {_UNLISTED}"
            parts.append(f"min by ({', '.join(_IDENTITY)}) ({listed})")
    for owner, metric in _OWNERS.items():
        if matcher := one_of(owner, (workload_name(labels.get("pod", "")) for labels in series), then=".*"):
            parts.append(f"max by (cluster, namespace, {owner}) ({metric}{{{matcher}}})")
    if hosts := [host for labels in series for host in _hosts(labels)]:
        cordoned = f"last_over_time(kube_node_spec_unschedulable{_LATELY}) == 1"
        addressed = f"last_over_time(kube_node_info{{{one_of('internal_ip', hosts)}}}{_LATELY})"
        parts.append(
            f"max by (cluster, node, internal_ip) ({cordoned} or ({addressed} and on (cluster, node) {cordoned}))"
        )
    return " or ".join(parts)


def fates(silent: Iterable[bytes], frame: Frame, answer: Frame) -> dict[bytes, Codes]:
    """Each series' Fate at each of the frame's steps, given the answer to `question`."""
    if not answer.keys:
        return {}
    series = {key: labels_of(key) for key in silent}
    facts, company = _Facts(answer), _Company(frame, series.values())
    return {key: _fate(labels, facts, company) for key, labels in series.items()}


class _Facts:
    """The answer's series, by the labels that they may be looked up with."""

    def __init__(self, answer: Frame) -> None:
        self._nothing = np.full(len(answer.times), np.nan)
        self._by_name = defaultdict[tuple[str, str], list[tuple[Labels, Floats]]](list)
        for key, values in zip(answer.keys, answer.values, strict=True):
            labels = labels_of(key)
            for label, text in labels.items():
                self._by_name[label, text[:LONGEST_STEM] if label in _OWNERS else text].append((labels, values))

    def lowest(self, series: Labels, names: Iterable[tuple[str, str]]) -> Floats:
        """Of the facts under these names whose labels do not contradict the series'. NaN where there is none."""
        found = (
            values
            for name in names
            for labels, values in self._by_name.get(name, ())
            if all(labels[label] == series[label] for label in _IDENTITY if label in labels and label in series)
        )
        return np.asarray(np.fmin.reduce([self._nothing, *found]))


class _Place(msgspec.Struct, gc=False):
    cluster: str | None = None
    job: str | None = None
    namespace: str | None = None
    pod: str = ""


_decode_places = msgspec.json.Decoder(list[_Place]).decode


class _Company:
    """Who reports beside the silent series. In a large estate some fall silent at every step, so it reads little."""

    def __init__(self, frame: Frame, silent: Iterable[Labels]) -> None:
        self._present = frame.present
        self._pods = defaultdict[tuple[str | None, ...], dict[str, list[int]]](dict)
        jobs = defaultdict[tuple[str | None, ...], list[int]](list)
        stems = defaultdict[str | None, tuple[str, ...]](tuple)
        for namespace, stem in {(series.get("namespace"), workload_name(series.get("pod", ""))) for series in silent}:
            stems[namespace] += (stem,)
        for row, place in enumerate(_decode_places(b"[%b]" % b",".join(frame.keys))):
            jobs[place.cluster, place.job].append(row)
            if place.pod and place.pod.startswith(stems[place.namespace]):
                workload = place.cluster, place.namespace, workload_name(place.pod)
                self._pods[workload].setdefault(place.pod, []).append(row)
        self._reporting = cache(lambda job: frame.present[jobs[job]].any(axis=0))

    def job_reports(self, series: Labels) -> Flags:
        return np.asarray(self._reporting((series.get("cluster"), series.get("job"))))

    def other_pods(self, series: Labels) -> Floats:
        """How many of its workload's pods report, or NaN while its own does."""
        count = np.zeros(self._present.shape[1])
        for pod, rows in self._pods[_workload(series)].items():
            count[self._present[rows].any(axis=0)] += np.nan if pod == series["pod"] else 1
        return count


def _fate(series: Labels, facts: _Facts, company: _Company) -> Codes:
    up = facts.lowest(series, ((label, series[label]) for label in ("instance", "pod") if label in series))
    cordoned = facts.lowest(series, ((label, host) for label in ("node", "internal_ip") for host in _hosts(series)))
    wanted = facts.lowest(series, ((owner, workload_name(series.get("pod", ""))) for owner in _OWNERS))
    # A whole job that is no longer listed may have lost its Prometheus, or its discovery.
    unlisted = (up == _UNLISTED) & company.job_reports(series)
    removed = np.where(np.isnan(wanted), (cordoned > 0) | unlisted, company.other_pods(series) >= wanted)
    return np.select([removed, up == _DOWN], [Fate.REMOVED, Fate.FAILED], Fate.UNTOLD).astype(np.int8)


def _hosts(series: Labels) -> Iterator[str]:
    """The names and addresses that its machine may go by."""
    address = series.get("instance", "")
    host = address.rpartition(":")[0].strip("[]") or address
    return filter(None, (series.get("node", ""), host))


def _workload(series: Labels) -> tuple[str | None, ...]:
    return series.get("cluster"), series.get("namespace"), workload_name(series.get("pod", ""))
