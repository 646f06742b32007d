"""Runs the shop, Prometheus and the exporter, and tells what happens."""

import itertools
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn
from urllib.parse import urlencode

import requests
import yaml

from exporter.demo.programs import find
from exporter.demo.prometheus import PrometheusServer, scrape_job, series_text
from exporter.demo.server import Server, wait_for
from exporter.demo.shop import EXPORTER_CONFIG, INCIDENTS, Shop
from exporter.demo.target import ScrapeTarget
from exporter.errors import RunError

_INCIDENT_SECONDS, _CALM_SECONDS = 100, 180
_RULES = Path(__file__).with_name("alerts.yml")


def run_demo(programs: Path, prometheus_port: int, exporter_port: int) -> NoReturn:
    """Runs until it is interrupted."""
    program, promtool = (find(name, programs, "prometheus") for name in ("prometheus", "promtool"))
    shop = Shop()
    with ExitStack() as running:
        folder = Path(running.enter_context(TemporaryDirectory(prefix="anomaly-exporter-demo-")))
        target = running.enter_context(ScrapeTarget(shop.scrape))
        exporter = Server("anomaly-exporter", folder, exporter_port)
        config = {
            "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
            "rule_files": [str(_RULES)],
            "scrape_configs": [scrape_job("shop", target.address), scrape_job("anomaly-exporter", exporter.address)],
        }
        # Debian's build keeps its web pages outside the program.
        pages = program.parents[1] / "share/prometheus/web"
        flags = [f"--web.local-assets={pages}"] if pages.is_dir() else []
        prometheus = PrometheusServer(program, folder, config, flags, prometheus_port)

        _say("Loading two weeks of a sample web shop into Prometheus")
        prometheus.load(shop.history(), promtool)
        running.enter_context(prometheus)
        (exporter.folder / "config.yml").write_text(yaml.safe_dump(EXPORTER_CONFIG))
        exporter.command = [
            *(sys.executable, "-m", "exporter", "serve", "--config.file=config.yml"),
            f"--prometheus.url={prometheus.url}",
            f"--web.listen-address={exporter.address}",
            *("--storage.path=state", "--web.enable-verdicts", "--web.enable-explain"),
        ]
        running.enter_context(exporter)

        graph = urlencode({"g0.expr": "anomaly_score", "g0.tab": 0, "g0.range_input": "15m"})
        classic = "/classic" if (pages / "templates").is_dir() else ""
        print(f"""
  Its page     {exporter.url}/
  Gauges       {exporter.url}/metrics
  Prometheus   {prometheus.url}/
  Scores       {prometheus.url}{classic}/graph?{graph}
  Alerts       {prometheus.url}{classic}/alerts

  Ctrl-C stops everything.
""")
        try:
            _Narrator(prometheus, exporter).play(shop)
        except requests.RequestException as error:
            raise RunError(f"Prometheus stopped answering: {error}") from None


def _say(text: str) -> None:
    print(time.strftime("%H:%M:%S"), text, flush=True)


class _Narrator:
    """Starts incidents, and reports what Prometheus then holds. Each anomaly and alert is told once."""

    def __init__(self, prometheus: PrometheusServer, exporter: Server) -> None:
        self._prometheus = prometheus
        self._exporter = exporter
        self._told: set[str] = set()

    def play(self, shop: Shop) -> NoReturn:
        _say("The exporter is learning what is normal")
        series = wait_for(self._scored_series, timeout=600, what="the first scores")
        _say(f"{series} series are scored. A score above 1 is anomalous")
        incidents = itertools.cycle(INCIDENTS)
        while True:
            incident = next(incidents)
            _say(f"Incident: {incident.story}")
            shop.incident = incident
            self._watch(_INCIDENT_SECONDS)
            _say(f"The incident is over. The next begins in {_CALM_SECONDS // 60} minutes")
            shop.incident = None
            self._watch(_CALM_SECONDS)

    def _query(self, query: str) -> list[tuple[dict[str, str], float]]:
        self._prometheus.check_running()
        self._exporter.check_running()
        return self._prometheus.query(query)

    def _scored_series(self) -> int:
        counts = self._query("count(anomaly_score) and on () min(anomaly_exporter_warmup_progress_ratio) == 1")
        return int(counts[0][1]) if counts else 0

    def _watch(self, seconds: int) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            news = self._anomalies() | self._alerts()
            for subject, text in news.items():
                if subject not in self._told:
                    _say(text)
            self._told = set(news)
            time.sleep(1)

    def _anomalies(self) -> dict[str, str]:
        news = {}
        for labels, score in self._query("max by (signal, instance) (anomaly_score) > 1"):
            series = series_text("anomaly_score", labels)
            news[series] = f"  {series} = {score:.1f} > 1"
        return news

    def _alerts(self) -> dict[str, str]:
        return {
            str(alert["labels"]): f"  Alert {alert['labels']['alertname']}: {alert['annotations']['description']}"
            for alert in self._prometheus.api("alerts")["alerts"]
            if alert["state"] == "firing" and alert["labels"].get("severity") != "none"
        }
