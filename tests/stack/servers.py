"""Real servers for tests. Each takes a folder (`tmp_path`) first and runs inside a `with` block.

All have `.url`, `.address`, `.port`, `.pid`, `.process`, `.log`, `.folder`, `.stop()` and `.start()`.
"""

import signal
import subprocess
import sys
from pathlib import Path

import requests
import yaml
from prometheus_client.parser import text_string_to_metric_families

from exporter.demo.prometheus import PrometheusServer, QueryServer, scrape_job
from exporter.demo.server import Server, wait_for
from tests.stack.programs import CACHE, program

CLI = Path(sys.executable).with_name("anomaly-exporter")


def _write_yaml(path, content):
    path.write_text(yaml.safe_dump(content, allow_unicode=True), encoding="utf-8")
    return path


class Prometheus(PrometheusServer):
    """Prometheus 2 or 3, which scrapes and evaluates rules every second.

    targets     {job: "host:port"}, scraped with honor_labels
    history     `History` series to store before it starts
    rules       paths of rule files
    config      further top-level keys of prometheus.yml; `scrape_configs` add to `targets`
    web_config  the content of --web.config.file; with TLS, `.url` is https. Set `.session.auth` or `.session.verify`
                before `.query()`.
    """

    def __init__(
        self, folder, *, version=2, targets=None, history=(), rules=(), config=None, flags=(), web_config=None, port=0
    ):
        self.config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": list(map(str, rules)),
            "scrape_configs": [],
            **(config or {}),
        }
        self._add_jobs(targets or {})
        flags = ["--scrape.discovery-reload-interval=100ms", *flags]
        super().__init__(program("prometheus", version), folder, self.config, flags, port)
        if web_config:
            self.command = [*self.command, f"--web.config.file={_write_yaml(self.folder / 'web.yml', web_config)}"]
            if "tls_server_config" in web_config:
                self.url = f"https://{self.address}"
        if history := list(history):
            self.load(history, program("promtool", version))

    def _add_jobs(self, targets, **options):
        kept = [job for job in self.config["scrape_configs"] if job["job_name"] not in targets]
        added = [scrape_job(job, address, **options) for job, address in targets.items()]
        self.config["scrape_configs"] = kept + added

    def scrape(self, job, address, **options):
        """Adds or replaces a job while running. `options` are keys of its scrape config."""
        self._add_jobs({job: address}, **options)
        _write_yaml(self.config_file, self.config)
        loads = self.log.count("Completed loading of configuration")
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: self.log.count("Completed loading of configuration") > loads, what="Prometheus to reload")


class VictoriaMetrics(QueryServer):
    """Single-node VictoriaMetrics, with `targets` and `history` as for `Prometheus`."""

    def __init__(self, folder, *, version=2, targets=None, history=(), flags=()):
        super().__init__("victoria-metrics", folder)
        self._history = list(history)
        jobs = [scrape_job(job, address, scrape_interval="1s") for job, address in (targets or {}).items()]
        self.command = [
            program("victoria-metrics", version),
            f"-httpListenAddr={self.address}",
            f"-storageDataPath={self.folder / 'data'}",
            f"-promscrape.config={_write_yaml(self.folder / 'scrape.yml', {'scrape_configs': jobs})}",
            "-retentionPeriod=20y",
            *flags,
        ]

    def __enter__(self):
        super().__enter__()
        if self._history:
            body = "".join(line for series in self._history for line in series.lines())
            self.session.post(f"{self.url}/api/v1/import/prometheus", body.encode(), timeout=60).raise_for_status()
            wait_for(self._has_history, what="VictoriaMetrics to store the history")
        return self

    def flush(self):
        """Makes the newest samples visible to queries."""
        self.session.get(f"{self.url}/internal/force_flush", timeout=60).raise_for_status()

    def _has_history(self):
        self.flush()
        return self.api("series/count")[0] >= len(self._history)


class Alertmanager(Server):
    """Alertmanager, alone, with `config` as the content of its file."""

    def __init__(self, folder, config):
        super().__init__("alertmanager", folder)
        self.command = [
            self._relocated(program("alertmanager")),
            f"--config.file={_write_yaml(self.folder / 'alertmanager.yml', config)}",
            f"--web.listen-address={self.address}",
            f"--storage.path={self.folder}",
            "--cluster.listen-address=",
        ]

    def _relocated(self, path):
        """Debian's build has its templates' folder compiled in. An unpacked one gets a relative path as long."""
        if not path.is_relative_to(CACHE):
            return path
        templates = b"share/prometheus/alertmanager"
        copy = self.folder / path.name
        copy.write_bytes(path.read_bytes().replace(b"/usr/" + templates, b"usr//" + templates))
        copy.chmod(0o755)
        (self.folder / "usr").symlink_to(path.parents[1])
        return copy


class NodeExporter(Server):
    """node_exporter, with the collectors for CPU, memory, load, disks and network."""

    def __init__(self, folder):
        super().__init__("node_exporter", folder)
        collectors = ("cpu", "meminfo", "loadavg", "diskstats", "filesystem", "netdev")
        self.command = [
            program("node_exporter"),
            f"--web.listen-address={self.address}",
            "--collector.disable-defaults",
            *(f"--collector.{name}" for name in collectors),
        ]


class Exporter(Server):
    """`anomaly-exporter serve`, reading from the Prometheus at `prometheus_url`. Entered once it listens.

    `config` is the content of `.config_file`; without it there is no such file. `.session` makes the requests.
    """

    def __init__(self, folder, prometheus_url, config=None, *, flags=(), port=0, environment=None):
        super().__init__("anomaly-exporter", folder, port)
        self.session = requests.Session()
        self.session.trust_env = False
        self.environment = environment
        self.config_file = self.folder / "config.yml"
        self.command = [CLI, "serve", f"--prometheus.url={prometheus_url}", f"--web.listen-address={self.address}"]
        self.command += map(str, flags)
        if config is not None:
            self.write_config(config)
            self.command.append(f"--config.file={self.config_file}")

    def write_config(self, config):
        _write_yaml(self.config_file, config)

    def get(self, path, **options):
        return self.session.get(self.url + path, timeout=60, **options)

    def metrics(self, name=None, /, **labels):
        """The samples (`.name`, `.labels`, `.value`) of one scrape: all, or those with this name and these labels."""
        reply = self.get("/metrics")
        reply.raise_for_status()
        return [
            sample
            for family in text_string_to_metric_families(reply.content.decode())
            for sample in family.samples
            if name in (None, sample.name) and labels.items() <= sample.labels.items()
        ]

    def value(self, name, /, **labels):
        """The value of the one sample that matches, or None."""
        samples = self.metrics(name, **labels)
        assert len(samples) <= 1, samples
        return samples[0].value if samples else None


def run_cli(*arguments, timeout=300, **options):
    """Runs `anomaly-exporter` to its end: `.returncode`, `.stdout`, `.stderr`. `options` go to subprocess.run."""
    return subprocess.run([CLI, *map(str, arguments)], capture_output=True, text=True, timeout=timeout, **options)
