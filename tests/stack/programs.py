"""The real programs that tests run. Those that are not on PATH are unpacked into .stack/ on first use."""

import functools
import os
import shutil
import subprocess
import warnings
from pathlib import Path

from exporter.demo.programs import find, unpack
from exporter.errors import RunError

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".stack"
DEBIAN_NAMES = {"alertmanager": "prometheus-alertmanager", "node_exporter": "prometheus-node-exporter"}


def program(name, version=2):
    """The path of prometheus, promtool, alertmanager, node_exporter, victoria-metrics or vmalert.

    Version 2 is the system's release (Prometheus 2.42 on Debian 12); version 3 is Debian unstable's.
    """
    package = "victoria-metrics" if name.startswith("v") else "prometheus" if name == "promtool" else name
    if version == 3 and (root := _unstable(package)):
        return root / "usr/bin" / name
    if not shutil.which(name):
        name = DEBIAN_NAMES.get(name, name)
    return find(name, CACHE, DEBIAN_NAMES.get(package, package))


def _download_unstable(package, apt):
    sources = apt.run("indextargets", "--no-release-info", "--format", "$(REPO_URI)").split()
    mirror = next((uri for uri in sources if uri.endswith("/debian/")), None)
    if mirror is None:
        raise RunError("apt has no Debian mirror")
    (apt.folder / "sources.list").write_text(f"deb {mirror} sid main\n")
    apt.options |= {"Dir::Etc::sourcelist": f"{apt.folder}/sources.list", "Dir::Etc::sourceparts": "-"}
    apt.run("update")
    apt.run("download", package, *["promtool"] * (package == "prometheus"))


@functools.cache
def _unstable(package):
    # Unstable moves, and may one day need a newer C library than this system has.
    try:
        root = unpack(CACHE / f"{package}-3", functools.partial(_download_unstable, package))
        subprocess.run([root / "usr/bin" / package, "--version"], check=True, capture_output=True)
    except (RunError, OSError, subprocess.CalledProcessError) as error:
        warnings.warn(f"no {package} from Debian unstable ({error}); the system's stands in", stacklevel=1)
        return None
    return root


def chromium():
    """Chromium's path and the environment that it needs."""
    names = (
        "chromium",
        "chromium-browser",
        "google-chrome",
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    )
    if found := next(filter(None, map(shutil.which, names)), None):
        return Path(found), dict(os.environ)
    if not shutil.which("apt-get"):
        raise RunError("browser tests need Chromium or Google Chrome: install either")
    root = unpack(CACHE / "chromium", lambda apt: apt.download_with_dependencies(["chromium", "fonts-dejavu-core"]))
    fonts = root / "fonts.conf"
    fonts.write_text(f"<fontconfig><dir>{root}/usr/share/fonts</dir><cachedir>{root}/cache</cachedir></fontconfig>")
    libraries = [*root.glob("**/lib/*-linux-gnu"), *root.glob("usr/lib/*-linux-gnu/pulseaudio")]
    return root / "usr/lib/chromium/chromium", {
        **os.environ,
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
        "FONTCONFIG_FILE": str(fonts),
    }


def promtool(*arguments, version=2, stdin=None):
    """Runs promtool, fails unless it succeeds, and returns what it printed."""
    command = [program("promtool", version), *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
