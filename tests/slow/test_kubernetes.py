"""The manifests, against a real API server under the `restricted` policy: `make test-kubernetes`.

OPERATOR_CRDS names a folder with the Prometheus operator's CRDs (example/prometheus-operator-crd in its sources).
The compose file and the systemd unit are checked here too, each by its own tool.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from exporter.cli.main import build_parser
from exporter.config.source import load_config
from exporter.source.shards import Shard
from tests.deploy.files import DEPLOY, UNIT, read, sidecars
from tests.slow.cluster import ApiServer, Etcd, tool
from tests.stack import CLI, ROOT, promtool, run_cli

CHART = DEPLOY / "chart"
IMAGE = {"image": {"repository": "registry.example.com/anomaly-exporter"}}
EVERYTHING = {
    "shards": 3,
    "replicas": 2,
    "config": {
        "prometheus": {"authorization": {"credentials_file": "/etc/secrets/reader/token"}},
        "presets": [{"name": "node", "max_series": 2_000_000, "range": [0, None], "holidays": ["2027-05-03"]}],
    },
    "secrets": ["reader", "web.tls"],
    "webConfigFile": "/etc/secrets/web.tls/web.yml",
    "extraArgs": ["--log.format=json"],
    "env": [{"name": "TZ", "value": "UTC"}],
    "imagePullSecrets": [{"name": "registry"}],
    "persistence": {"storageClass": "fast"},
    "monitoringLabels": {"release": "stack"},
    "serviceMonitor": {"endpoint": {"scheme": "https", "interval": "30s"}},
    "dashboards": {"annotations": {"grafana_folder": "Anomalies"}},
    "podAnnotations": {"owner": "on-call: first"},
    "podLabels": {"team": "1"},
    "priorityClassName": "low",
    "nodeSelector": {"kubernetes.io/os": "linux"},
    "tolerations": [{"key": "monitoring", "operator": "Exists"}],
}
INSTALLS = {
    "default": {},
    "everything": EVERYTHING,
    "no-operator": {
        "persistence": {"enabled": False},
        "serviceMonitor": {"enabled": False},
        "rules": {"kind": "ConfigMap"},
    },
    "for-a-sidecar": {"shards": 0, "image": {"repository": ""}},
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with Etcd(folder) as etcd, ApiServer(folder, etcd) as server:
        server.must("kubectl", "create", "namespace", "monitoring")
        policy = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        server.must("kubectl", "label", "namespace", "monitoring", *policy)
        yield server


def define(cluster, *files, stdin=None):
    cluster.must("kubectl", "apply", "--server-side", *(f"--filename={file}" for file in files), stdin=stdin)
    cluster.must("kubectl", "wait", "--for=condition=Established", "--timeout=120s", "crd", "--all")


@pytest.fixture(scope="module")
def operator(cluster):
    """The cluster, with the operator's monitors and rules defined."""
    folder = Path(os.environ.get("OPERATOR_CRDS", "-"))
    files = [*folder.glob("*servicemonitors.yaml"), *folder.glob("*prometheusrules.yaml")]
    if len(files) != 2:
        pytest.fail("set OPERATOR_CRDS to prometheus-operator's example/prometheus-operator-crd", pytrace=False)
    define(cluster, *files)
    return cluster


def render(cluster, values, *flags, release="r", chart=CHART):
    text = cluster.must("helm", "template", release, chart, "--values=-", *flags, stdin=json.dumps(IMAGE | values))
    return list(filter(None, yaml.safe_load_all(text)))


def only(objects, kind):
    [found] = [entry for entry in objects if entry["kind"] == kind]
    return found


def config_maps(objects):
    return {name: text for entry in objects if entry["kind"] == "ConfigMap" for name, text in entry["data"].items()}


def objections(cluster, objects):
    """Why the server would refuse these, or warn of them."""
    flags = ["--dry-run=server", "--warnings-as-errors", "--validate=strict", "--filename=-"]
    result = cluster.call("kubectl", "apply", *flags, stdin=yaml.safe_dump_all(objects))
    return (result.stderr or "failed") if result.returncode else ""


def pod(spec):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec}


@pytest.mark.parametrize("name", INSTALLS)
def test_the_chart_is_admitted(operator, name):
    assert not objections(operator, render(operator, INSTALLS[name]))


def test_the_server_does_object(operator):
    assert "PodSecurity" in objections(operator, render(operator, {"podSecurityContext": {"runAsNonRoot": False}}))
    assert "unknown field" in objections(operator, render(operator, {"serviceMonitor": {"endpoint": {"typo": 1}}}))
    container = sidecars()["operator"].container | {"securityContext": {}, "volumeMounts": []}
    assert "PodSecurity" in objections(operator, [pod({"containers": [container]})])


@pytest.mark.parametrize("release", ["anomaly-exporter", "1", "x" * 53])
def test_any_release_name_gives_a_job_that_the_alerts_recognise(operator, release):
    objects = render(operator, {}, release=release)
    assert not objections(operator, objects)
    name = only(objects, "Service")["metadata"]["name"]
    assert "anomaly-exporter" in name
    assert len(name) <= 52


def test_a_new_config_restarts_no_pod_and_resharding_is_an_upgrade(operator):
    def install(values):
        operator.must("helm", "upgrade", "--install", "live", CHART, "--values=-", stdin=json.dumps(IMAGE | values))
        return json.loads(operator.must("kubectl", "get", "statefulset/anomaly-exporter-live", "--output=json"))["spec"]

    assert install({}) == install({"config": {"presets": ["node"]}})
    assert install({"shards": 4})["replicas"] == 4


@pytest.mark.parametrize("name", ["default", "everything", "no-operator"])
def test_each_pod_is_admitted_and_its_arguments_and_config_are_understood(cluster, name, tmp_path):
    objects = render(cluster, INSTALLS[name])
    pods = only(objects, "StatefulSet")["spec"]
    spec = pods["template"]["spec"]
    for claim in pods.get("volumeClaimTemplates", ()):
        spec["volumes"].append({"name": claim["metadata"]["name"], "persistentVolumeClaim": {"claimName": "state"}})
    assert not objections(cluster, [pod(spec | {"priorityClassName": ""})])
    for index in range(pods["replicas"]):
        arguments = [text.replace("$(POD_NAME)", f"r-2-exporter-{index}") for text in spec["containers"][0]["args"]]
        flags, shards = build_parser().parse_args(arguments), INSTALLS[name].get("shards", 1)
        replica = index // shards if "replicas" in INSTALLS[name] else None
        assert Shard.parse(flags.shard, flags.replicas) == Shard(index % shards, shards, replica)
    (tmp_path / "config.yml").write_text(config_maps(objects)["config.yml"])
    assert run_cli("check", "--offline", "--config.file", tmp_path / "config.yml").returncode == 0


def test_replicas_have_a_disruption_budget_and_are_spread(cluster):
    objects = render(cluster, {"replicas": 2})
    budget, pods = only(objects, "PodDisruptionBudget"), only(objects, "StatefulSet")["spec"]
    assert not objections(cluster, [budget])
    assert (pods["replicas"], budget["spec"]["maxUnavailable"]) == (2, 1)
    spreads = [each["labelSelector"] for each in pods["template"]["spec"]["topologySpreadConstraints"]]
    assert [budget["spec"]["selector"], *spreads] == [pods["selector"]] * 3
    assert "PodDisruptionBudget" not in {each["kind"] for each in render(cluster, {})}


def test_a_config_file_arrives_unchanged(cluster, tmp_path):
    file = tmp_path / "config.yml"
    file.write_text("  # {{ größe }}\nsignals:\n  - {name: no, query: 'up{a=\"010\"}'}\n")
    assert config_maps(render(cluster, {}, f"--set-file=configText={file}"))["config.yml"] == file.read_text()
    assert list(load_config(file).signals) == ["no"]


def test_the_monitor_finds_the_pods_and_honours_their_labels(cluster):
    objects = render(cluster, EVERYTHING)
    monitor, service = only(objects, "ServiceMonitor"), only(objects, "Service")
    pods = only(objects, "StatefulSet")["spec"]["template"]
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert service["spec"]["selector"].items() <= pods["metadata"]["labels"].items()
    [endpoint] = monitor["spec"]["endpoints"]
    assert endpoint == {
        "port": service["spec"]["ports"][0]["name"],
        "honorLabels": True,
        "scheme": "https",
        "interval": "30s",
    }
    assert monitor["metadata"]["labels"]["release"] == "stack"
    assert only(objects, "PrometheusRule")["metadata"]["labels"]["release"] == "stack"


def test_the_packaged_chart_carries_the_rules_and_dashboards(cluster, tmp_path):
    cluster.must("helm", "package", CHART, f"--destination={tmp_path}")
    [package] = tmp_path.glob("*.tgz")
    objects = render(cluster, {}, chart=package)
    rules = yaml.safe_load((ROOT / "rules/alerts.yml").read_text())
    assert only(objects, "PrometheusRule")["spec"] == rules
    dashboards = {path.name: json.loads(path.read_text()) for path in ROOT.glob("grafana/dashboards/*.json")}
    labelled = [entry for entry in objects if entry["metadata"]["labels"].get("grafana_dashboard") == "1"]
    assert {name: json.loads(text) for name, text in config_maps(labelled).items()} == dashboards != {}


def test_the_links_in_alerts_can_be_moved(cluster, tmp_path):
    links = {
        "pageUrl": "https://example.com/page",
        "grafanaUrl": "https://example.com/grafana/",
        "runbookUrl": "https://example.com/runbook",
    }
    text = config_maps(render(cluster, {"rules": {"kind": "ConfigMap", **links}}))["alerts.yml"]
    (tmp_path / "alerts.yml").write_text(text)
    promtool("check", "rules", tmp_path / "alerts.yml")
    for rule in (rule for group in yaml.safe_load(text)["groups"] for rule in group["rules"] if "alert" in rule):
        assert rule["annotations"]["dashboard_url"].startswith("https://example.com/grafana/d/")
        assert rule["annotations"].get("page_url", links["pageUrl"]).startswith("https://example.com/page")
        assert rule["annotations"]["runbook_url"].startswith("https://example.com/runbook#")


@pytest.mark.parametrize(
    ("values", "cause"),
    [({}, "image.repository"), (IMAGE | {"shard": 3}, "'shard'"), (IMAGE | {"shards": -1}, "shards")],
)
def test_bad_values_are_refused(cluster, values, cause):
    result = cluster.call("helm", "template", CHART, "--values=-", stdin=json.dumps(values))
    assert result.returncode
    assert cause in result.stderr


@pytest.mark.parametrize("name", sidecars())
def test_the_sidecar_is_admitted_and_mounts_what_the_chart_makes(cluster, name):
    sidecar = sidecars()[name]
    assert not objections(cluster, [pod({"containers": [sidecar.container], "volumes": sidecar.volumes})])
    objects = render(cluster, {"shards": 0, "rules": {"kind": "ConfigMap"}}, release="anomaly-exporter")
    mounted = {volume["configMap"]["name"] for volume in sidecar.volumes if "configMap" in volume}
    assert mounted <= {entry["metadata"]["name"] for entry in objects}


def test_the_default_url_is_refused_beside_a_sharded_prometheus(cluster):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = {"kind": "Prometheus", "plural": "prometheuses"}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    spec = {"group": "monitoring.coreos.com", "scope": "Namespaced", "names": names, "versions": versions}
    kind = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    define(cluster, "-", stdin=json.dumps(kind | {"metadata": {"name": "prometheuses.monitoring.coreos.com"}}))

    def complaint(spec, **values):
        server = {"apiVersion": "monitoring.coreos.com/v1", "kind": "Prometheus", "metadata": {"name": "k8s"}}
        cluster.must("kubectl", "apply", "--filename=-", stdin=json.dumps(server | {"spec": spec}))
        values |= IMAGE | {"serviceMonitor": {"enabled": False}, "rules": {"enabled": False}}
        result = cluster.call("helm", "install", "r", CHART, "--dry-run=server", "--values=-", stdin=json.dumps(values))
        return result.returncode and result.stderr

    assert "The Prometheus k8s has 3 shards" in complaint({"shards": 3})
    assert not complaint({"shards": 3}, config={"prometheus": {"url": "http://thanos-query:9090"}})
    assert not complaint({"shards": 3}, shards=0)
    assert not complaint({"replicas": 2})


def test_the_operator_patch_adds_and_never_replaces(cluster):
    """A schemaless kind stands in for Prometheus: the operator copies these fields into the pod tested above."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    kind = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "servers.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": "Server", "plural": "servers"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }
    define(cluster, "-", stdin=json.dumps(kind))

    def patch(name, spec):
        server = {"apiVersion": "example.com/v1", "kind": "Server", "metadata": {"name": name}, "spec": spec}
        cluster.must("kubectl", "create", "--filename=-", stdin=json.dumps(server))
        file = DEPLOY / "sidecar/operator-patch.yml"
        return cluster.call("kubectl", "patch", "server", name, "--type=json", f"--patch-file={file}", "--output=json")

    secret = read("sidecar/operator-scrape.yml")
    assert not objections(cluster, [secret])
    spec = json.loads(patch("bare", {"replicas": 2}).stdout)["spec"]
    assert (spec["replicas"], spec["containers"]) == (2, [sidecars()["operator"].container])
    assert spec["additionalScrapeConfigs"]["name"] == secret["metadata"]["name"]
    own = {"containers": [{"name": "proxy"}], "volumes": [{"name": "ca"}], "additionalScrapeConfigs": {"name": "own"}}
    for field, value in own.items():
        assert patch(field.lower(), {field: value}).returncode


def test_compose_accepts_its_file():
    command = [tool("docker-compose"), "--file", DEPLOY / "compose/compose.yml", "config", "--quiet"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_systemd_accepts_the_unit(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.fail("install systemd, for systemd-analyze", pytrace=False)
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/anomaly-exporter/bin/anomaly-exporter", str(CLI)))
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    # An unknown key is only a warning.
    assert result.returncode == 0 and UNIT.name not in result.stderr, result.stderr
