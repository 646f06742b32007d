"""The presets, on real exporters where they can run here, and otherwise on series like theirs."""

import time

import numpy as np
import psutil
import pytest

from exporter.config.source import load_config
from exporter.investigate.narrowing import narrowed
from exporter.pods import POD_NAME, workload_name
from exporter.promql import add_matchers
from tests.exporter.live import learned
from tests.stack import ROOT, Exporter, History, NodeExporter, Prometheus, run_cli, wait_for

pytestmark = pytest.mark.xdist_group("presets")

SIGNALS = load_config(None).signals
MIB = 2**20
# Pods as Kubernetes names them, and their workloads.
PODS = {
    "node-exporter-x7k2p": "node-exporter",
    "postgres-0": "postgres",
    "backup-28912345-b9z4q": "backup",
    "web-v2-5d4f8b7c9-2xkqp": "web-v2",
    "long" * 12 + "-5d4f8b7c92xkqp": "long" * 12,
    "debug": "debug",
    "shop-backend-x7k2p": "shop-backend",
    "shop-frontend-q8w2z": "shop-frontend",
    "shard-1-7d9f8b6c5d-x7k2p": "shard-1",
    "render-17-k4m9z": "render",  # an Indexed Job
    "reindex-28912345-3-k4m9z": "reindex",
    # A name is cut to 58 characters before the last five are added.
    **{
        f"{name}-5d4f8b7c9d-"[:58] + "2xkqp": name[:58]
        for name in (("very-long-name-" * 5)[:n] + "e" for n in range(45, 62))
    },
}
# Each job's metric, its label for the status, and its buckets' unit in seconds.
SERVICES = {
    "otel": ("http_server_request_duration_seconds", "http_response_status_code", 1),
    "old-otel": ("http_server_duration_milliseconds", "http_status_code", 0.001),
    "spring": ("http_server_requests_seconds", "status", 1),
    "go": ("http_request_duration_seconds", "code", 1),
    "express": ("http_request_duration_seconds", "status_code", 1),
}


def counter(name, labels, times, rate):
    rates = np.broadcast_to(rate, times.shape)
    return History(name, labels, times, 30 * (np.cumsum(rates) - rates[0]))


def pod(name, times, random, cores=1):
    labels = {"job": "kubelet", "namespace": "shop", "pod": name}
    # cAdvisor repeats the pod's total with an empty container label.
    for own in labels | {"container": "app"}, labels:
        yield counter("container_cpu_usage_seconds_total", own, times, random.normal(cores, cores / 50, len(times)))
        yield History("container_memory_working_set_bytes", own, times, random.normal(500, 2, len(times)) * MIB)
        yield History("container_spec_memory_limit_bytes", own, times, np.full(len(times), 2000 * MIB * (cores > 0.5)))
        yield counter("container_cpu_cfs_periods_total", own, times, 10)
        yield counter("container_cpu_cfs_throttled_periods_total", own, times, 0.5)


def cluster(times, now):
    """`api` replaced its three pods, one a minute, a few minutes ago. `leak` has just doubled its CPU."""
    random = np.random.default_rng(0)
    for name in PODS:
        yield from pod(name, times, random, cores=0.002)
    for number, suffix in enumerate(["b2c4d", "f5g6h", "j7k8l"]):
        replaced = now - 480 + 60 * number
        yield from pod(f"api-7d9f8b6c5d-{suffix}", times[times <= replaced], random)
        yield from pod(f"api-66b8c4f9d-{suffix[::-1]}", times[times >= replaced], random)
    leak = {"job": "kubelet", "namespace": "shop", "pod": "leak-0", "container": "app"}
    yield counter("container_cpu_usage_seconds_total", leak, times, np.where(times > now - 300, 2, 1))


def running_out(times, now):
    """A container's memory and a volume's space will be gone in two hours. Another volume is steady."""
    share = np.interp(times - now, [-6 * 3600, 2 * 3600], [0.2, 1])
    hog = {"namespace": "shop", "pod": "hog-0", "container": "app"}
    yield History("container_memory_working_set_bytes", hog | {"job": "kubelet"}, times, share * 60 * MIB)
    for resource, limit in ("memory", 60 * MIB), ("cpu", 1):
        labels = hog | {"job": "state", "resource": resource}
        yield History("kube_pod_container_resource_limits", labels, times, np.full(len(times), limit))
    for claim, used in ("filling", share), ("steady", 0.9):
        labels = {"job": "kubelet", "namespace": "shop", "persistentvolumeclaim": claim}
        stats = {"available_bytes": 1e9 * (1 - used), "capacity_bytes": 1e9, "inodes_free": 750, "inodes": 1000}
        for name, values in stats.items():
            yield History(f"kubelet_volume_stats_{name}", labels, times, values + 0 * times)


def services(times):
    for job, (name, status, unit) in SERVICES.items():
        for code, rate in ("200", 45), ("404", 3), ("503", 2):
            labels = {"job": job, status: code}
            yield counter(f"{name}_count", labels, times, rate)
            for bound, share in (0.1, 0.9), (0.3, 1), (np.inf, 1):
                le = f"{bound / unit:g}".replace("inf", "+Inf")
                yield counter(f"{name}_bucket", labels | {"le": le}, times, rate * share)
    yield counter("http_requests_total", {"job": "go", "code": "200"}, times, 48)
    yield counter("http_requests_total", {"job": "go", "code": "503"}, times, 2)
    yield counter("http_requests_total", {"job": "flawless", "code": "200"}, times, 10)
    yield counter("http_requests_total", {"job": "broken", "status": "5xx"}, times, 10)
    for label in "statusCode", "response_code", "outcome":
        for code, rate in ("200", 9), ("500", 1):
            yield counter("http_requests_total", {"job": label, label: code}, times, rate)
    yield counter("http_requests_total", {"job": "idle", "code": "500"}, times, 0.01)


@pytest.fixture(scope="module", params=[2, 3])
def prometheus(request, tmp_path_factory):
    # Samples that lie ahead stand in for scraping. Without them, a slow start would meet a gap.
    now = int(time.time())
    times = now + np.arange(-8 * 3600 + 30, 1200, 30)
    history = [*cluster(times, now), *running_out(times, now), *services(times)]
    with Prometheus(tmp_path_factory.mktemp("presets"), version=request.param, history=history) as server:
        server.end = now
        yield server


def values(prometheus, signal, label, ago=0):
    return {
        labels[label]: value for labels, value in prometheus.query(SIGNALS[signal].query, time=prometheus.end - ago)
    }


def test_pods_count_towards_their_workload(prometheus):
    cpu = values(prometheus, "kubernetes_cpu", "workload")
    assert cpu.keys() == {*PODS.values(), "api", "leak"}
    for ago in range(0, 900, 60):
        assert values(prometheus, "kubernetes_cpu", "workload", ago)["api"] == pytest.approx(3, rel=0.15)
        assert values(prometheus, "kubernetes_memory", "workload", ago)["api"] == pytest.approx(500 * MIB, rel=0.05)
        assert values(prometheus, "kubernetes_throttling", "workload", ago)["api"] == pytest.approx(0.05)


def test_the_exporter_reads_pod_names_as_the_preset_does():
    assert {name: workload_name(name) for name in PODS} == PODS
    assert all(POD_NAME in signal.query for signal in SIGNALS.values() if '"$1$2$3"' in signal.query)


def test_shares_of_limits(prometheus):
    shares = values(prometheus, "kubernetes_container_memory", "workload")
    assert shares == pytest.approx({"hog": 0.8, "api": 0.25}, abs=0.01)
    claim = "persistentvolumeclaim"
    assert values(prometheus, "kubernetes_volume_used", claim) == pytest.approx({"filling": 0.8, "steady": 0.9})
    assert values(prometheus, "kubernetes_volume_inodes_used", claim) == {"filling": 0.25, "steady": 0.25}


def test_options_of_a_preset_give_no_model_to_a_signal_that_only_has_a_limit(tmp_path):
    (tmp_path / "c.yml").write_text("presets: [{name: kubernetes, detectors: [sarimax]}, {name: node, limit: null}]")
    judges = {name: signal.judges for name, signal in load_config(tmp_path / "c.yml").signals.items()}
    assert (judges["kubernetes_cpu"], judges["kubernetes_container_memory"]) == (["sarimax"], ["limit"])
    assert judges["node_disk_used"] == ["auto"] and "node_inodes_used" not in judges


def test_each_librarys_names_give_the_same_figures(prometheus):
    requests = dict.fromkeys(SERVICES, 50) | {"flawless": 10, "broken": 10, "idle": 0.01}
    requests |= dict.fromkeys(["statusCode", "response_code", "outcome"], 10)
    assert values(prometheus, "http_requests", "job") == pytest.approx(requests)
    errors = dict.fromkeys(SERVICES, 0.04) | {"flawless": 0, "broken": 1, "statusCode": 0.1, "response_code": 0.1}
    assert values(prometheus, "http_errors", "job") == pytest.approx(errors)
    assert values(prometheus, "http_latency", "job") == pytest.approx(dict.fromkeys(SERVICES, 0.2))


def test_a_url_is_enough_and_a_deployment_is_no_anomaly(tmp_path, prometheus):
    with Exporter(tmp_path, prometheus.url) as exporter:
        learned(exporter)
        scored = {sample.labels["signal"] for sample in exporter.metrics("anomaly_score")}
        assert scored == {
            name for name in SIGNALS if name.startswith(("kubernetes", "http")) and SIGNALS[name].detectors
        }
        active = exporter.metrics("anomaly_active", detector="auto")
        episodes = [(sample.labels["signal"], sample.labels.get("workload")) for sample in active]
        announced = sorted(sample.labels["signal"] for sample in exporter.metrics("anomaly_active", detector="limit"))
        assert announced == ["kubernetes_container_memory", "kubernetes_volume_used"]
        assert [episode for episode in episodes if episode[0].startswith("kubernetes")] == [("kubernetes_cpu", "leak")]
        assert not exporter.metrics("anomaly_missing_seconds")
        # A preset without data reads no history, and leaves Prometheus next to nothing to store.
        assert len(exporter.metrics(signal="redis_memory")) <= 4 and "redis_memory" in exporter.get("/").text
        assert exporter.value("anomaly_exporter_signal_required", signal="node_cpu") == 0
        assert "level=warn" not in exporter.log.lower()
        assert "level=error" not in exporter.log.lower()


@pytest.mark.parametrize("version", [2, 3])
def test_node_and_prometheus_presets_read_the_real_programs(tmp_path, version):
    config = {
        "prometheus": {"query_offset": "1s"},
        "presets": [{"name": name, "step": "1s", "history": "1m"} for name in ("node", "prometheus")],
    }
    names = {name for name in SIGNALS if name.startswith(("node", "prometheus"))}
    with (
        NodeExporter(tmp_path) as node,
        Prometheus(
            tmp_path, version=version, targets={"node": node.address}, rules=[ROOT / "rules/alerts.yml"]
        ) as prometheus,
        Exporter(tmp_path, prometheus.url, config) as exporter,
    ):
        prometheus.scrape("prometheus", prometheus.address)

        def every_signal():
            found = {sample.labels["signal"]: sample.value for sample in exporter.metrics("anomaly_value")}
            return found.keys() == names and found

        found = wait_for(every_signal)
        assert found["node_memory"] == pytest.approx(psutil.virtual_memory().percent / 100, abs=0.15)
        assert found["prometheus_memory"] == pytest.approx(psutil.Process(prometheus.pid).memory_info().rss, rel=0.7)
        assert 0 <= found["node_cpu"] <= 1
        assert 0 < found["node_disk_used"] < 1 and 0 < found["node_inodes_used"] < 1
        for group in "node_peers", "node_machine":
            wait_for(lambda group=group: exporter.metrics("anomaly_group_members", group=group, job="node"))
        for name in names:
            assert_shards_divide(prometheus, SIGNALS[name], time.time() - 1)


def assert_shards_divide(prometheus, signal, now):
    """Matching one value of `shard_by` in every selector gives exactly the series with that value."""
    whole = [labels for labels, _ in prometheus.query(signal.query, time=now)]
    share = whole[0][signal.shard_by]
    part = prometheus.query(add_matchers(signal.query, f'{signal.shard_by}="{share}"'), time=now)
    assert {str(labels) for labels, _ in part} == {str(labels) for labels in whole if labels[signal.shard_by] == share}
    for labels, value in prometheus.query(signal.query, time=now):  # and the page can read each one alone
        found = prometheus.query(narrowed(signal.query, [labels]), time=now)
        assert [each for each in found if not extends_workload(each[0], labels)] == [(labels, pytest.approx(value))]


def extends_workload(other, labels):
    """A workload is found by the start of its pods' names, so `api` brings `api-gateway` along."""
    own, theirs = labels.get("workload"), other.get("workload")
    return own != theirs and theirs.startswith(own) and other | {"workload": own} == labels


@pytest.mark.parametrize("name", [name for name in SIGNALS if name.startswith(("kubernetes", "http"))])
def test_shards_divide_the_series(prometheus, name):
    assert_shards_divide(prometheus, SIGNALS[name], prometheus.end)


def test_every_signal_is_complete_documented_and_valid():
    for signal in SIGNALS.values():
        assert signal.unit and signal.range[0] == 0
        assert signal.min_deviation.absolute > 0 if signal.detectors else signal.limit == 1
        assert f"`{signal.name}`" in (ROOT / "docs/presets.md").read_text()
    assert run_cli("check", "--offline").returncode == 0
