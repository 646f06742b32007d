"""Finds Prometheus and its companions on PATH, or unpacks Debian's packages, which needs no root."""

import fcntl
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from exporter.errors import RunError


def find(name: str, cache: Path, package: str) -> Path:
    """The program `name`, from PATH or else from the Debian `package`, unpacked under `cache`."""
    if found := shutil.which(name):
        return Path(found)
    if not shutil.which("apt-get"):
        raise RunError(f"{name} is not on PATH: {_install_hint(package)}")
    try:
        return unpack(cache / package, lambda apt: apt.download_with_dependencies([package])) / "usr/bin" / name
    except (OSError, subprocess.CalledProcessError) as error:
        raise RunError(f"cannot unpack {package} into {cache}: {error}") from None


def _install_hint(package: str) -> str:
    if sys.platform == "darwin" and package == "prometheus":
        return "run `brew install prometheus`"
    return f"install {package} with your package manager, or from its makers' download page"


class Apt:
    """apt-get with lists and downloads of its own, so the system's may be stale and are left alone."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "archives/partial").mkdir(parents=True)
        self.options = {
            "Dir::State::lists": f"{folder}/lists",
            "Dir::Cache": str(folder),
            "Debug::NoLocking": "true",
            "Acquire::Languages": "none",
            "Acquire::Retries": "2",
        }

    def run(self, *arguments: str, check: bool = True) -> str:
        command = ["apt-get", "--yes", *(f"-o{name}={value}" for name, value in self.options.items()), *arguments]
        result = subprocess.run(command, cwd=self.folder / "archives", capture_output=True, text=True)
        if check and result.returncode:
            raise RunError(f"apt-get {' '.join(arguments)} failed: {' '.join(result.stderr.splitlines()[-2:])}")
        return result.stdout

    def download_with_dependencies(self, packages: Sequence[str]) -> None:
        # A third party's source that is down must not stand in the way.
        self.run("update", check=False)
        self.run("install", "--download-only", "--reinstall", "--no-install-recommends", *packages)


def unpack(root: Path, download: Callable[[Apt], None]) -> Path:
    """Unpacks into `root` the packages that `download` fetches: once, however many processes ask."""
    root = root.absolute()
    root.parent.mkdir(parents=True, exist_ok=True)
    with root.with_name(f"{root.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            print(f"Unpacking Debian's {root.name} into {root}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
                download(Apt(Path(scratch)))
                files = Path(scratch, "root").resolve()
                for archive in Path(scratch).glob("archives/*.deb"):
                    subprocess.run(["dpkg-deb", "--extract", archive, files], check=True)
                _link_to_system(files)
                files.rename(root)
    return root


def _link_to_system(root: Path) -> None:
    """Dependencies that the system already has were not downloaded, so links into them go to the system's copy."""
    for link in [path for path in root.rglob("*") if not path.exists()]:
        if (target := link.resolve()).is_relative_to(root):
            link.unlink()
            link.symlink_to("/" / target.relative_to(root))
