"""A real Prometheus with history loaded in advance."""

import json
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import requests
import yaml
from numpy.typing import ArrayLike

from exporter.demo.server import Server
from exporter.errors import RunError


@dataclass(frozen=True)
class History:
    """One series' samples at rising Unix times. NaN is stored as NaN: leave times out for a gap."""

    name: str
    labels: Mapping[str, str]
    times: ArrayLike
    values: ArrayLike

    def lines(self) -> Iterator[str]:
        series = series_text(self.name, self.labels)
        times, values = np.broadcast_arrays(self.times, self.values)
        return (f"{series} {value} {time}\n" for time, value in zip(times.tolist(), values.tolist(), strict=True))


def series_text(name: str, labels: Mapping[str, str]) -> str:
    pairs = (
        f"{label if label.isidentifier() else json.dumps(label)}={json.dumps(value, ensure_ascii=False)}"
        for label, value in labels.items()
    )
    return f"{name}{{{','.join(pairs)}}}"


def scrape_job(name: str, *addresses: str, **options: object) -> dict[str, object]:
    return {"job_name": name, "honor_labels": True, "static_configs": [{"targets": list(addresses)}], **options}


class QueryServer(Server):
    """A server with Prometheus's HTTP API."""

    def __init__(self, name: str, folder: Path, port: int = 0) -> None:
        super().__init__(name, folder, port)
        self.session = requests.Session()
        self.session.trust_env = False

    def api(self, path: str, **parameters: object) -> Any:
        """The `data` of a reply from /api/v1/`path`."""
        fields = {name: str(value) for name, value in parameters.items()}
        reply = self.session.get(f"{self.url}/api/v1/{path}", params=fields, timeout=60)
        if not reply.ok:
            raise RunError(f"{self.name} refused {fields}: {reply.text}")
        return reply.json()["data"]

    def query(self, query: str, **parameters: object) -> list[tuple[dict[str, str], float]]:
        """The labels and value of each series of an instant query."""
        result = self.api("query", query=query, **parameters)["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]


class PrometheusServer(QueryServer):
    def __init__(
        self, program: Path, folder: Path, config: Mapping[str, object], flags: Sequence[str] = (), port: int = 0
    ) -> None:
        super().__init__("prometheus", folder, port)
        self.config_file = self.folder / "prometheus.yml"
        self.config_file.write_text(yaml.safe_dump(config))
        self.data = self.folder / "data"
        self.command = [
            program,
            f"--config.file={self.config_file}",
            f"--web.listen-address={self.address}",
            f"--storage.tsdb.path={self.data}",
            "--storage.tsdb.retention.time=20y",
            *flags,
        ]

    def is_ready(self) -> bool:
        # The log says so whatever TLS, password or path prefix the server has.
        return "Server is ready" in self.log

    def load(self, history: Iterable[History], promtool: Path) -> None:
        """Stores past samples, before the server starts."""
        samples = self.folder / "history.txt"
        with samples.open("w", encoding="utf-8") as file:
            for series in history:
                file.writelines(series.lines())
            file.write("# EOF\n")
        # promtool reads the whole file again for each block, so blocks are long.
        arguments = ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=10000h"]
        result = subprocess.run([promtool, *arguments, samples, self.data], capture_output=True, text=True)
        if result.returncode:
            raise RunError(f"promtool could not load the history: {result.stderr.strip()}")
        samples.unlink()
