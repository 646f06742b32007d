"""What can be said of deploy/ without a cluster or an image."""

import re
import shlex
import shutil
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from exporter import __version__
from exporter.cli.main import build_parser
from tests.deploy.files import DEPLOY, UNIT, read, sidecars
from tests.stack import ROOT, promtool, run_cli

SERVICES = read("compose/compose.yml")["services"]


def test_every_flag_exists():
    unit = re.search(r"^ExecStart=(.*)", UNIT.read_text().replace("\\\n", ""), re.M)[1]
    entrypoint = re.search(r'set -- (.*) "\$@"', (DEPLOY / "image/entrypoint.sh").read_text())[1]
    template = re.sub(r"(?<==){{.*?}}", "1", (DEPLOY / "chart/templates/statefulset.yaml").read_text())
    chart = re.findall(r'--[a-z.-]+=[^\s"]+', template)
    sidecar = sidecars()["operator"].container["args"]
    for arguments in (shlex.split(unit)[1:], shlex.split(entrypoint), ["serve", *chart], sidecar):
        assert build_parser().parse_args(arguments).address.endswith(":10787")
    assert build_parser().parse_args(SERVICES["anomaly-exporter"]["command"]).config_file


def test_every_config_is_valid(tmp_path):
    (tmp_path / "chart.yml").write_text(yaml.safe_dump(read("chart/values.yaml")["config"]))
    for file in (tmp_path / "chart.yml", DEPLOY / "compose/anomaly-exporter/config.yml"):
        result = run_cli("check", "--offline", "--config.file", file)
        assert result.returncode == 0, result.stderr


def test_every_version_is_the_package_version():
    assert read("chart/Chart.yaml")["appVersion"] == __version__
    assert sidecars()["operator"].container["image"].endswith(f":{__version__}")


def test_the_images_lock_file_meets_every_requirement():
    pinned = dict(line.split("==") for line in (DEPLOY / "image/requirements.txt").read_text().split())
    pinned = {canonicalize_name(name): version for name, version in pinned.items()}
    for needed in map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]):
        assert pinned[canonicalize_name(needed.name)] in needed.specifier


def test_the_chart_links_to_the_one_source_of_rules_and_dashboards():
    assert (DEPLOY / "chart/files/alerts.yml").samefile(ROOT / "rules/alerts.yml")
    assert (DEPLOY / "chart/files/dashboards").samefile(ROOT / "grafana/dashboards")


@pytest.mark.parametrize("name", ["kube-prometheus-stack", "prometheus-chart"])
def test_the_sidecars_are_the_same(name):
    sidecar, first = sidecars()[name], sidecars()["operator"]
    assert sidecar._replace(volumes=sidecar.volumes[: len(first.volumes)]) == first


@pytest.mark.parametrize("name", sidecars())
def test_the_sidecar_has_nothing_that_could_hold_prometheus_back(name):
    container, volumes, _ = sidecars()[name]
    assert not [key for key in container if key.endswith("Probe") or key == "lifecycle"]
    assert container["command"][0] == "keep-running"
    assert set(container["resources"]["limits"]) == {"memory"}
    for volume in volumes:
        assert volume.get("emptyDir") == {} or volume["configMap"]["optional"]


def test_prometheus_accepts_the_scrape_configs_and_honours_labels(tmp_path):
    sidecar = sidecars()["operator"]
    shutil.copy(ROOT / "rules/alerts.yml", tmp_path)
    for config in (read("compose/prometheus.yml"), {"scrape_configs": sidecar.scrape_configs}):
        (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
        promtool("check", "config", tmp_path / "prometheus.yml")
        assert {job["job_name"]: job for job in config["scrape_configs"]}["anomaly-exporter"]["honor_labels"]
    listens_on = build_parser().parse_args(sidecar.container["args"]).address
    assert sidecar.scrape_configs[0]["static_configs"] == [
        {"targets": [listens_on], "labels": {"__tmp_disable_sharding": "true"}}
    ]


def test_compose_publishes_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}


def test_compose_mounts_what_exists_where_grafana_looks_for_it():
    mounts = [volume.split(":") for service in SERVICES.values() for volume in service.get("volumes", ())]
    sources = {target: DEPLOY / "compose" / source for source, target, *_ in mounts if source.startswith(".")}
    assert all(source.exists() for source in sources.values())
    [provider] = read(*sources["/etc/grafana/provisioning/dashboards"].glob("*.yml"))["providers"]
    folder, _, home = SERVICES["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"].rpartition("/")
    assert provider["options"]["path"] == folder
    assert (sources[folder] / home).is_file()
