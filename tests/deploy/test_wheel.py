"""The package as pip installs it, away from the checkout."""

import os
import subprocess
import sys
import tarfile

import pytest

from tests.stack import ROOT, Exporter, Prometheus


def python(*arguments, **options):
    result = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Installed from a wheel that was built from the source archive, where a symbolic link could go astray."""
    folder = tmp_path_factory.mktemp("wheel")
    python("-m", "hatchling", "build", "--target=sdist", f"--directory={folder}", cwd=ROOT)
    with tarfile.open(*folder.glob("*.tar.gz")) as archive:
        archive.extractall(folder / "source", filter="data")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--no-cache-dir"]
    python("-m", "pip", "install", *offline, f"--target={folder}/site", *folder.glob("source/*"))
    return folder / "site"


@pytest.mark.xdist_group("wheel")
def test_carries_every_module_preset_template_and_rule(site):
    def files(root):
        found = [*root.glob("exporter/**/*"), *root.glob("detectors/**/*")]
        return {str(path.relative_to(root)) for path in found if path.is_file() and "__pycache__" not in path.parts}

    assert files(site) == files(ROOT)
    assert {"exporter/config/presets/node.yml", "exporter/pages/templates/status.html"} <= files(site)
    assert (site / "exporter/demo/alerts.yml").read_text() == (ROOT / "rules/alerts.yml").read_text()


@pytest.mark.xdist_group("wheel")
def test_the_commands_work(site, tmp_path):
    command, environment = site / "bin/anomaly-exporter", os.environ | {"PYTHONPATH": str(site)}
    outside = {"cwd": tmp_path, "env": environment}
    assert python("-c", "import exporter; print(exporter.__file__)", **outside).startswith(str(site))
    for name in ("serve", "check", "backtest", "explain", "verdict", "demo"):
        assert f"anomaly-exporter {name}" in python(command, name, "--help", **outside)
    assert "is valid" in python(command, "check", "--offline", **outside)
    with Prometheus(tmp_path) as prometheus:
        exporter = Exporter(tmp_path, prometheus.url, environment=environment)
        exporter.command[0] = command
        with exporter:
            assert "node_cpu" in exporter.get("/").text
            assert all(exporter.get(f"/static/{name}.js").ok for name in ("plotly", "plots", "page"))
