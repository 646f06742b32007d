"""The presets for services: on the real exporter where Debian has it, and else on series named as in its manual."""

import math
import time

import numpy as np
import pytest

from exporter.config.preset import shipped
from exporter.config.source import load_config
from exporter.investigate.narrowing import narrowed
from exporter.promql import add_matchers
from tests.exporter.live import NOW, scored, wave
from tests.stack import Exporter, History, Prometheus, Target, free_port, services, wait_for

pytestmark = pytest.mark.xdist_group("exporters")
SIGNALS = load_config(None).signals
END = int(time.time()) - 60
TIMES = END + np.arange(-1200, 1, 30)
POD = {"namespace": "shop", "job": "app", "pod": "api-7d9f8b6c5d-x7k2p", "instance": "10.0.0.1:80"}


def gauge(name, value, **labels):
    return History(name, labels, TIMES, value)


def counter(name, rate, **labels):
    return History(name, labels, TIMES, 1000 + rate * (TIMES - TIMES[0]))


def served(requests, latency, unit, labels, good, *bad):
    """50 requests a second, 4% of them failed, and 95% done in 0.2 s."""
    yield counter(requests, 48, **labels, **good)
    yield from (counter(requests, 2 / len(bad), **labels, **each) for each in bad)
    for bound, rate in (0.1, 45), (0.3, 50), (math.inf, 50):
        yield counter(f"{latency}_bucket", rate, **labels, le=f"{bound / unit:g}".replace("inf", "+Inf"))


def services_series():
    def failing(label, good, bad):
        return {label: good}, {label: bad}

    unary, span = POD | {"grpc_type": "unary"}, {"span_kind": "SPAN_KIND_SERVER"}
    codes = failing("grpc_code", "NotFound", "DeadlineExceeded")
    yield from served("grpc_server_handled_total", "grpc_server_handling_seconds", 1, unary, *codes)
    java = unary | {"job": "java"}
    yield from served("grpc_server_handled_total", "grpc_server_handled_latency_seconds", 1, java, *codes)
    name, codes = "grpc_server_call_duration_seconds", failing("grpc_status", "OK", "DEADLINE_EXCEEDED")
    yield from served(f"{name}_count", name, 1, {"job": "otel"}, *codes)
    for reporter in "source", "destination":
        labels = {"reporter": reporter, "destination_workload": "api", "destination_workload_namespace": "shop"}
        codes = *failing("response_code", "200", "503"), {"response_code": "200", "grpc_response_status": "14"}
        yield from served("istio_requests_total", "istio_request_duration_milliseconds", 1e-3, labels, *codes)
    for cluster in "api", "xds-grpc":
        labels, codes = {"job": "envoy", "envoy_cluster_name": cluster}, failing("envoy_response_code_class", "2", "5")
        yield from served("envoy_cluster_upstream_rq_xx", "envoy_cluster_upstream_rq_time", 1e-3, labels, *codes)
    name, codes = "nginx_ingress_controller_request", failing("status", "200", "502")
    for ingress in "shop", "-":
        yield from served(f"{name}s", f"{name}_duration_seconds", 1, {"ingress": ingress}, *codes)
    codes = failing("status_code", "STATUS_CODE_UNSET", "STATUS_CODE_ERROR")
    for prefix in "traces_span_metrics_", "":
        labels = span | {"service_name": f"{prefix}seconds"}
        yield from served(f"{prefix}calls_total", f"{prefix}duration_seconds", 1, labels, *codes)
        labels = span | {"service_name": f"{prefix}api"}
        yield from served(f"{prefix}calls_total", f"{prefix}duration_milliseconds", 1e-3, labels, *codes)
    yield from served(
        "traces_spanmetrics_calls_total", "traces_spanmetrics_latency", 1, span | {"service": "t"}, *codes
    )
    for pod, errors in ("cart-7d9f8b6c5d-x7k2p", 0), ("cart-7d9f8b6c5d-b2c4d", 0), ("pay-0", 10):
        for code, rate in ("200", 10), ("500", errors):
            yield counter("http_requests_total", rate, job="kubernetes-pods", pod=pod, instance=pod, code=code)
    for colour in "blue", "green":  # one service, whose traffic moves between two workloads
        yield counter("http_requests_total", 15, job="shop/web", pod=f"web-{colour}-0", instance=colour, code="200")
    for app in "ab":
        yield counter("http_requests_total", 1, job="all", app=app, instance=app, code="200")


def cluster_series():
    for instance in "ab":  # two replicas of kube-state-metrics
        own = {"instance": instance, "namespace": "shop"}
        for kind, pod, rate in (
            ("container", "api-0", 0.005),
            ("init_container", "api-1", 0.005),
            ("container", "db-0", 0),
        ):
            yield counter(f"kube_pod_{kind}_status_restarts_total", rate, **own, pod=pod, container="c")
        yield gauge(
            "kube_pod_container_status_last_terminated_reason", 1, **own, pod="api-0", container="c", reason="OOMKilled"
        )
        yield gauge("kube_deployment_status_replicas_unavailable", 1, **own, deployment="api")
        rolling = 1 * (TIMES > END - 300)
        yield gauge("kube_deployment_status_replicas_unavailable", rolling, **own, deployment="rolling")
        yield History("kube_pod_status_phase", own | {"pod": "new", "phase": "Pending"}, TIMES[-10:], 1)
        yield gauge("kube_statefulset_replicas", 3, **own, statefulset="db")
        yield gauge("kube_statefulset_status_replicas_ready", 1, **own, statefulset="db")
        yield gauge("kube_daemonset_status_number_unavailable", 0, **own, daemonset="agent")
        yield from (
            gauge("kube_pod_status_phase", 1, **own, pod=phase, phase=phase) for phase in ("Pending", "Running")
        )
        for status, value in ("true", 0), ("unknown", 1):
            yield gauge("kube_node_status_condition", value, **own, node="n", condition="Ready", status=status)
        for partition, lag in enumerate([70, 30, -1]):
            labels = own | {"job": "kafka", "topic": "orders", "partition": str(partition)}
            yield gauge("kafka_consumergroup_lag", lag, **labels, consumergroup="billing")
            yield gauge("kafka_topic_partition_under_replicated_partition", int(lag == 30), **labels)


def machine_series():
    libraries = {
        "micrometer": ("jvm_memory_used_bytes", "area", "jvm_gc_pause_seconds_sum", "jvm_threads_live_threads"),
        "client": ("jvm_memory_bytes_used", "area", "jvm_gc_collection_seconds_sum", "jvm_threads_current"),
        "otel": ("jvm_memory_used_bytes", "jvm_memory_type", "jvm_gc_duration_seconds_sum", "jvm_thread_count"),
    }
    for job, (memory, area, collections, threads) in libraries.items():
        for pool, kind in ("eden", "heap"), ("old", "heap"), ("code", "nonheap"):
            yield gauge(memory, 100 + TIMES // 30 % 4, **POD | {"job": job, area: kind, "id": pool})
        yield from (counter(collections, 0.01, **POD | {"job": job}), gauge(threads, 40, **POD | {"job": job}))
    own = {"job": "windows", "instance": "w"}
    for mode, share in {"idle": 0.6, "user": 0.25, "privileged": 0.15, "dpc": 0.05, "interrupt": 0.05}.items():
        yield counter("windows_cpu_time_total", share, **own, mode=mode)
    yield from (
        gauge("windows_memory_available_bytes", 1, **own),
        gauge("windows_memory_physical_total_bytes", 4, **own),
    )
    for volume in "C:", "HarddiskVolume1":
        yield gauge("windows_logical_disk_free_bytes", 1, **own, volume=volume)
        yield gauge("windows_logical_disk_size_bytes", 10, **own, volume=volume)
    yield from (counter(f"windows_net_bytes_{way}_total", 7, **own, nic="Intel") for way in ("received", "sent"))
    virtual = "lo eni1a2b azv3c4d gke5e6f eth0.100 bond0 bond0.7 vlan9 tunl0 wg0 genev_sys_6081 gre0 kube-ipvs0 veth1"
    for device in "eth0", "enp3s0", *virtual.split():
        for way in "receive", "transmit":
            yield counter(f"node_network_{way}_bytes_total", 5, job="node", instance="n", device=device)
    yield gauge("pg_replication_lag_seconds", 12, job="postgres")
    yield gauge("mysql_slave_status_seconds_behind_source", 12, job="mysql")


EXPECTED = {
    **{
        f"{preset}_{signal}": [value] * count
        for preset, count in {"grpc": 3, "istio": 1, "envoy": 1, "ingress_nginx": 1, "spanmetrics": 5}.items()
        for signal, value in {"requests": 50, "errors": 0.04, "latency": 0.2}.items()
    },
    "http_requests": [1, 1, 20, 20, 30],
    "http_errors": [0, 0, 0, 0, 0.5],
    "kube_restarts": [0, 6],
    "kube_oom_kills": [0, 3],
    "kube_unavailable_replicas": [0, 0, 1, 2],
    "kube_pending_pods": [1],
    "kube_node_not_ready": [1],
    "kafka_consumer_lag": [100],
    "kafka_under_replicated": [1],
    "jvm_heap": [200] * 3,
    "jvm_gc_time": [0.01] * 3,
    "jvm_threads": [40] * 3,
    "windows_cpu": [0.4],
    "windows_memory": [0.75],
    "windows_disk_used": [0.9],
    "windows_network_receive": [7],
    "windows_network_transmit": [7],
    "node_network_receive": [10],
    "node_network_transmit": [10],
    "postgresql_replication_lag": [12],
    "mysql_replication_lag": [12],
}


@pytest.mark.parametrize("version", [2, 3])
def test_each_signal_gives_the_right_figures_and_divides_between_shards(tmp_path, version):
    history = sorted([*services_series(), *cluster_series(), *machine_series()], key=lambda series: series.name)
    with Prometheus(tmp_path, version=version, history=history) as prometheus:
        results = {name: found for name, each in SIGNALS.items() if (found := prometheus.query(each.query, time=END))}
        figures = {name: sorted(round(value, 6) for _, value in found) for name, found in results.items()}
        assert figures == EXPECTED
        for name, found in results.items():
            for labels, value in found:
                assert (labels, pytest.approx(value)) in prometheus.query(
                    narrowed(SIGNALS[name].query, [labels]), time=END
                )
            if label := SIGNALS[name].shard_by:
                share = found[0][0][label]
                part = prometheus.query(add_matchers(SIGNALS[name].query, f'{label}="{share}"'), time=END)
                assert sorted(map(str, part)) == sorted(str(each) for each in found if each[0][label] == share)


def figures_of(prometheus, preset):
    """Until every signal has one series. Replication needs a second server, and is tested above."""
    signals = [signal for signal in shipped(preset).signals if "replication" not in signal.name]

    def found():
        results = {signal.name.removeprefix(f"{preset}_"): prometheus.query(signal.query) for signal in signals}
        return all(len(result) == 1 for result in results.values()) and results

    return {name: result[0][1] for name, result in wait_for(found, what=f"every signal of {preset}").items()}


@pytest.mark.parametrize("preset", ["postgresql", "mysql", "redis"])
def test_real_databases(tmp_path, preset):
    with (
        getattr(services, preset)(tmp_path) as exporter,
        Prometheus(tmp_path, targets={preset: exporter.address}) as prometheus,
    ):
        figures = figures_of(prometheus, preset)
    assert all(0 <= value < math.inf for value in figures.values())
    if preset == "redis":
        assert figures["clients"] >= 1 and 1e5 < figures["memory"] < 1e8 and figures["latency"] < 0.1
    else:
        assert round(50 * figures["connections"], 6) in range(1, 6)


@pytest.mark.parametrize("up", [True, False])
def test_real_probes(tmp_path, up):
    with services.blackbox(tmp_path) as exporter, Target() as target, Prometheus(tmp_path) as prometheus:
        url = f"http://{target.address}/metrics" if up else f"http://127.0.0.1:{free_port()}"
        prometheus.scrape("probes", exporter.address, metrics_path="/probe", params={"target": [url]})
        figures = figures_of(prometheus, "blackbox")
    assert figures["failures"] == (not up) and 0 < figures["duration"] < 1


def test_native_histograms_alone(tmp_path):
    """Prometheus times its own requests in one. Its scrapes stand in for errors."""
    relabel = [
        {"source_labels": ["__name__"], "regex": "prometheus_http_request_duration_seconds", "action": "keep"},
        {"target_label": "__name__", "replacement": "http_request_duration_seconds"},
        {"target_label": "code", "replacement": "200"},
        {"source_labels": ["handler"], "regex": "/metrics", "target_label": "code", "replacement": "500"},
    ]
    with Prometheus(tmp_path, version=3, flags=["--enable-feature=native-histograms"]) as prometheus:
        prometheus.scrape("app", prometheus.address, metric_relabel_configs=relabel)
        figures = figures_of(prometheus, "http")
        assert not prometheus.query("http_request_duration_seconds_count or http_request_duration_seconds_bucket")
    assert figures["requests"] > 0.2 and 0 < figures["errors"] < 1 and 0 < figures["latency"] < 1


def test_a_preset_sleeps_until_it_has_data_and_a_named_one_must_have_some(tmp_path):
    fast = {"step": "1s", "history": "10m"}
    config = NOW | {"presets": [{"name": "auto", **fast}, {"name": "kubernetes", **fast}]}
    port, samples = free_port(), wave("probe_duration_seconds", {"job": "probes"}, past=700)
    with Exporter(tmp_path, f"http://127.0.0.1:{port}", config) as exporter:
        with Prometheus(tmp_path / "empty", port=port):
            wait_for(lambda: len(exporter.metrics("anomaly_signal_info")) == 7)  # the named one, and those of groups
            required = [s.labels["signal"] for s in exporter.metrics("anomaly_exporter_signal_required") if s.value]
            assert required == ["kubernetes_cpu"]
        with Prometheus(tmp_path / "full", port=port, history=[samples]):
            scored(exporter, 1, signal="blackbox_duration")
            wait_for(lambda: exporter.value("anomaly_exporter_warmup_progress_ratio", signal="blackbox_duration") == 1)
            assert exporter.value("anomaly_exporter_samples_total", signal="blackbox_duration") > 600
