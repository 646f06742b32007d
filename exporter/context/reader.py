"""Asks Prometheus what runs where, who calls whom, and what has changed."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from detectors.settings import DAY, MINUTE
from exporter.config.incidents import IncidentsConfig
from exporter.incidents.changes import CRON_JOB, DRAIN, JOB, KIND_LABEL, ROLLOUT, SCALING, STEP, Change, ChangeLog
from exporter.incidents.topology import Topology
from exporter.pods import POD_NAME, REPLICA_SET
from exporter.promql import without_own_output
from exporter.series import Frame, labels_of
from exporter.source.api import Api
from exporter.source.failures import SourceError
from exporter.source.replies import Answer

_TOPOLOGY_STEP = 5 * MINUTE
_REMEMBERED = 15 * MINUTE  # the pods of a lost node are gone by the time that it matters
_MOST_FACTS, _MOST_CHANGES = 50_000, 5000
_STEPS_A_QUERY = 360
_CAUGHT_UP = 30 * MINUTE  # of changes, at a start or after a pause
_CONTAINERS = 'container_memory_working_set_bytes{container!="",container!="POD"'
_SCHEDULED = ".*-[0-9]{8}-.+"  # a CronJob's pods have its minute in their names


def _by_workload(pods: str, *labels: str) -> str:
    by = ", ".join(["cluster", "namespace", "workload", *labels])
    return f'group by ({by}) (label_replace({pods}, "workload", "$1$2$3", "pod", "{POD_NAME}"))'


def _named(kind: str, series: str) -> str:
    return f'label_replace({series}, "{KIND_LABEL}", "{kind}", "", "")'


def _as_workload(series: str, owner: str) -> str:
    return f'group by (cluster, namespace, workload) (label_replace({series}, "workload", "$1", "{owner}", "(.+)"))'


def _versions(offset: str = "") -> str:
    """How many ReplicaSets or images each container has had lately."""
    unscheduled = f'pod!~"{_SCHEDULED}"}}[5m]{offset})'
    pods = f"last_over_time(kube_pod_info{{{unscheduled} or last_over_time({_CONTAINERS},{unscheduled}"
    revised = f'label_replace({pods}, "revision", "$1", "pod", "{REPLICA_SET}")'
    return f"count without (revision, image) ({_by_workload(revised, 'container', 'image', 'revision')})"


def _changed(metric: str, owner: str) -> str:
    return _as_workload(f"abs({metric} - {metric} offset {STEP}s) > 0", owner)


_REVISIONS = "count without (revision) (last_over_time(kube_statefulset_status_update_revision[5m]{}))".format
_FINISHED = 'unless on (cluster, namespace, pod) (kube_pod_status_phase{phase=~"Succeeded|Failed"} == 1)'
_EARLIER = f" offset {STEP}s"
_CHANGES = " or ".join(
    _named(kind, series)
    for kind, series in [
        (ROLLOUT, f"group without (container) ({_versions()} > {_versions(_EARLIER)})"),
        (ROLLOUT, _as_workload(f"{_REVISIONS('')} > {_REVISIONS(_EARLIER)}", "statefulset")),
        (SCALING, _changed("kube_deployment_spec_replicas", "deployment")),
        (SCALING, _changed("kube_statefulset_replicas", "statefulset")),
        (DRAIN, "group by (cluster, node) (kube_node_spec_unschedulable == 1)"),
        (JOB, _by_workload(f'kube_pod_info{{created_by_kind="Job",pod!~"{_SCHEDULED}"}} {_FINISHED}', "node")),
        (CRON_JOB, _by_workload(f'kube_pod_info{{pod=~"{_SCHEDULED}"}} {_FINISHED}', "node")),
        (CRON_JOB, _by_workload(f'{_CONTAINERS},pod=~"{_SCHEDULED}"}}', "node")),
    ]
)
_ISTIO = "source_workload, source_workload_namespace, destination_workload, destination_workload_namespace"
_TOPOLOGY = " or ".join(
    [
        _by_workload(f"kube_pod_info or on (cluster, namespace, pod) {_CONTAINERS}}}", "node"),
        'group by (cluster, instance, node) (node_uname_info{node!=""}'
        ' or label_replace(node_uname_info{node=""}, "node", "$1", "nodename", "(.+)"))',
        "group by (cluster, client, server) (traces_service_graph_request_total)",
        *(
            f"group by (cluster, {_ISTIO}, destination_service_name, destination_service_namespace) ({metric})"
            for metric in ("istio_requests_total", "istio_tcp_sent_bytes_total")
        ),
        "group by (cluster, namespace, deployment, dst_namespace, dst_deployment)"
        ' (request_total{direction="outbound",dst_deployment!=""})',
    ]
)
# A mesh's labels for each end of a call. Istio knows no workload for what is outside the mesh.
_CALL_LABELS = {
    "caller": ("source_workload", "deployment"),
    "caller_namespace": ("source_workload_namespace", "namespace"),
    "service": ("destination_workload", "destination_service_name", "dst_deployment"),
    "namespace": ("destination_workload_namespace", "destination_service_namespace", "dst_namespace"),
}
_NOBODY = ("", "unknown", "PassthroughCluster", "BlackHoleCluster")

type Asking = Callable[[Callable[[], Answer]], Answer]  # runs a query, perhaps paced


class Context:
    """If the server refuses a query, incidents go on without its answer, and `complain` is told."""

    def __init__(
        self, api: Api, config: IncidentsConfig, complain: Callable[[str], None], ask: Asking = lambda read: read()
    ) -> None:
        self.log = ChangeLog()
        self.read_until = 0
        self.read_ahead_to = 0  # where the future is known, one query serves many steps
        self._api, self._complain, self._ask, self._config = api, complain, ask, config
        own = {change.name: without_own_output(change.query) for change in config.changes}
        self._queries = ({"": _CHANGES} if config.discover else {}) | own
        self._topology, self._topology_at = Topology(), 0
        self._begun, self._begun_at = list[Change](), 0
        self._blind = False

    @property
    def sees_changes(self) -> bool:
        return not self._blind and (self._topology.has_workloads or bool(self._config.changes))

    def topology(self, now: int) -> Topology:
        if self._config.discover and now // _TOPOLOGY_STEP > self._topology_at // _TOPOLOGY_STEP:
            self._topology_at = now
            try:
                frame = self._fetch(_TOPOLOGY, now - _REMEMBERED, now, _REMEMBERED, _MOST_FACTS)
                self._topology = Topology(_as_fact(labels_of(key)) for key in frame.keys)
            except SourceError as error:
                self._complain(f"the call graph and the pods' nodes: {error}")
        return self._topology

    def changes(self, now: int) -> list[Change]:
        now -= now % STEP
        if now > self.read_until:
            start = max(self.read_until + STEP, now - (DAY if self.read_ahead_to else _CAUGHT_UP))
            end = max(now, min(now + (_STEPS_A_QUERY - 1) * STEP, self.read_ahead_to))
            self.read_changes(start, end)
        if now > self._begun_at:
            begun = self.log.begun_by(now)
            self._begun, self._begun_at = self._begun if begun == self._begun else begun, now
        return self._begun

    def read_changes(self, start: int, end: int) -> None:
        self.read_until, self._blind = end - end % STEP, False
        for kind, query in self._queries.items():
            # Where there is no Kubernetes, the rarer question about the topology is enough to notice one.
            if not (kind or self.read_ahead_to or self._topology.has_workloads or self.topology(end).has_workloads):
                continue
            try:
                for frame in self._pages(query, start + -start % STEP, self.read_until):
                    self.log.record(frame, kind)
            except SourceError as error:
                self._blind = True
                self._complain(f"{f'the change {kind!r}' if kind else 'changes'}: {error}")

    def _pages(self, query: str, start: int, end: int) -> Iterator[Frame]:
        for first in range(start, end + 1, _STEPS_A_QUERY * STEP):
            yield self._fetch(query, first, min(first + (_STEPS_A_QUERY - 1) * STEP, end), STEP, _MOST_CHANGES)

    def _fetch(self, query: str, start: int, end: int, step: int, most: int) -> Frame:
        frame = self._ask(partial(self._api.fetch, query, start, end, step, most)).frame
        if frame.overflow:
            self._complain(f"some {'of the topology' if query is _TOPOLOGY else 'changes'}: only {most:,} are read")
        return frame


def _as_fact(labels: Mapping[str, str]) -> Mapping[str, str]:
    if not labels.keys() & {"source_workload", "dst_deployment"}:
        return labels
    known = {name: text for name, text in labels.items() if text not in _NOBODY}
    call = {ours: next(filter(None, map(known.get, theirs)), "") for ours, theirs in _CALL_LABELS.items()}
    return {"cluster": labels.get("cluster", ""), **call}
