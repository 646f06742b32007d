"""The real components that tests run against, all on loopback. Nothing outlives its `with` block, or the test run.

with Target() as target, Prometheus(tmp_path, targets={"app": target.address}) as prometheus:
    target.set("temperature", 20, room="a")
    config = {"signals": [{"name": "heat", "query": "temperature", "step": "1s"}]}
    with Exporter(tmp_path, prometheus.url, config) as exporter:
        prometheus.scrape("anomaly-exporter", exporter.address)
        wait_for(lambda: prometheus.query("anomaly_value"))
"""

from exporter.demo.prometheus import History
from exporter.demo.server import free_port, wait_for
from tests.stack.programs import ROOT, program, promtool
from tests.stack.servers import CLI, Alertmanager, Exporter, NodeExporter, Prometheus, VictoriaMetrics, run_cli
from tests.stack.target import Target

__all__ = [
    "CLI",
    "ROOT",
    "Alertmanager",
    "Exporter",
    "History",
    "NodeExporter",
    "Prometheus",
    "Target",
    "VictoriaMetrics",
    "free_port",
    "program",
    "promtool",
    "run_cli",
    "wait_for",
]
