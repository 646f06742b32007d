"""Reads what deploy/ ships."""

from typing import NamedTuple

import yaml

from tests.stack import ROOT

DEPLOY = ROOT / "deploy"
UNIT = DEPLOY / "systemd/anomaly-exporter.service"


class Sidecar(NamedTuple):
    container: dict
    volumes: list
    scrape_configs: list


def read(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def sidecars():
    patch = {step["path"]: step["value"] for step in read("sidecar/operator-patch.yml") if step["op"] == "add"}
    scrape = read("sidecar/operator-scrape.yml")["stringData"][patch["/spec/additionalScrapeConfigs"]["key"]]
    stack = read("sidecar/kube-prometheus-stack.yml")["prometheus"]["prometheusSpec"]
    plain = read("sidecar/prometheus-chart.yml")
    [(name, container)] = plain["server"]["sidecarContainers"].items()
    return {
        "operator": Sidecar(*patch["/spec/containers"], patch["/spec/volumes"], yaml.safe_load(scrape)),
        "kube-prometheus-stack": Sidecar(*stack["containers"], stack["volumes"], stack["additionalScrapeConfigs"]),
        "prometheus-chart": Sidecar(
            {"name": name, **container}, plain["server"]["extraVolumes"], yaml.safe_load(plain["extraScrapeConfigs"])
        ),
    }
