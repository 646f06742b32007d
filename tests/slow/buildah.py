"""Builds the Dockerfile and runs the result, with neither a container engine nor a registry."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.stack import ROOT, Exporter
from tests.stack.programs import CACHE

PIP_PATHS = {
    name: os.environ[name] for name in ("PIP_CERT", "PIP_FIND_LINKS") if Path(os.environ.get(name, "-")).exists()
}

# buildah cannot make the root read-only or run the command as process 1. Arguments: root, folder, tmp, user, command.
CONFINE = """
root=$1 folder=$2 tmp=$3 user=$4; shift 4
mount --bind "$root" "$root"
mount -o remount,bind,ro "$root"
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount --bind -o ro "$folder" "$root/mnt"
mount --bind "$folder/state" "$root/var/lib/anomaly-exporter"
mount -t tmpfs -o "$tmp" tmpfs "$root/tmp"
exec chroot --userspec="$user" "$root" "$@"
"""


def run(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout.strip()


class Buildah:
    """buildah, with its images in `folder`."""

    def __init__(self, folder):
        if not (shutil.which("buildah") and shutil.which("debootstrap") and os.geteuid() == 0):
            pytest.fail("run as root, after: apt-get install buildah debootstrap", pytrace=False)
        self._command = ["buildah", "--storage-driver=vfs", f"--root={folder}/root", f"--runroot={folder}/run"]
        self._base = os.environ.get("IMAGE_BASE") or self._make_base()

    def __call__(self, *arguments):
        return run(*self._command, *arguments)

    def _make_base(self):
        """Debian with the Python that runs the tests, where pip reaches packages as it does on this machine."""
        files = CACHE / "image-base"
        if not files.exists():
            partial = CACHE / "image-base.partial"
            shutil.rmtree(partial, ignore_errors=True)
            run("debootstrap", "--variant=minbase", "--include=ca-certificates", "bookworm", partial)
            partial.rename(files)
        container = self("from", "scratch")
        self("add", container, files, "/")
        self("add", container, Path(sys.base_prefix).resolve(), "/opt/python")
        settings = {"PATH": "/opt/python/bin:/usr/sbin:/usr/bin", **PIP_PATHS}
        self("config", *(f"--env={name}={value}" for name, value in settings.items()), container)
        self("commit", "--rm", container, "localhost/base")
        return "localhost/base"

    def build(self, name, **arguments):
        options = [f"--build-arg={key}={value}" for key, value in {"BASE": self._base, **arguments}.items()]
        options += [f"--volume={path}:{path}:ro" for path in PIP_PATHS.values()]
        self("build", "--isolation=chroot", f"--tag=localhost/{name}", *options, ROOT)
        return Image(self, f"localhost/{name}")


class Image:
    def __init__(self, buildah, name):
        self._buildah = buildah
        self._container = buildah("from", name)
        self.root = Path(buildah("mount", self._container))
        self.config = json.loads(buildah("inspect", "--type=image", name))["OCIv1"]["config"]

    def run(self, *command):
        return self._buildah("run", "--isolation=chroot", self._container, "--", *command)


class Container(Exporter):
    """The image's `serve` as process 1 on a read-only root, with the state in `.state`."""

    def __init__(self, folder, image, prometheus_url, config, *, entrypoint=None, user=None, tmp="rw", environment=()):
        super().__init__(folder, prometheus_url, config)
        self.state = self.folder / "state"
        self.state.mkdir()
        self.state.chmod(0o777)
        self.environment = dict(entry.split("=", 1) for entry in image.config["Env"]) | dict(environment)
        self.command = [
            *(shutil.which("unshare"), "--mount", "--pid", "--fork", "sh", "-euc", CONFINE, "confine"),
            *(image.root, self.folder, tmp, user or image.config["User"]),
            *(entrypoint or image.config["Entrypoint"]),
            *image.config["Cmd"],
            *self.command[2:-1],
            f"--config.file=/mnt/{self.config_file.name}",
        ]

    @property
    def init(self):
        """The container's process 1."""
        [process] = psutil.Process(self.pid).children()
        return process

    def stop(self):
        if self.process.poll() is None:
            self.init.terminate()
            self.process.wait(120)
        super().stop()
