"""Databases and their exporters, and blackbox_exporter, from Debian. Each is a context that gives the exporter."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from exporter.demo.programs import unpack
from exporter.demo.server import HOST, Server, wait_for
from tests.stack.programs import CACHE

_NOBODY = 65534


def _unpacked(name, *packages):
    wanted = [f"prometheus-{name}-exporter", *packages]
    return unpack(CACHE / f"{name}-service", lambda apt: apt.download_with_dependencies(wanted))


def _server(name, folder, root, command, **variables):
    server = Server(name, folder)
    server.command = [str(part).format(port=server.port, address=server.address) for part in command]
    libraries = os.pathsep.join(map(str, root.glob("**/lib/*-linux-gnu")))
    server.environment = {"PATH": os.defpath, "LD_LIBRARY_PATH": libraries, **variables}
    return server


def _exporter(name, folder, root, *flags, **variables):
    command = [root / f"usr/bin/prometheus-{name}-exporter", "--web.listen-address={address}", *flags]
    return _server(f"{name}_exporter", folder, root, command, **variables)


def _prepare(server, *command):
    subprocess.run(command, env=server.environment, cwd=server.folder, check=True, capture_output=True)


def blackbox(folder):
    (folder / "blackbox.yml").write_text("modules: {http_2xx: {prober: http, http: {preferred_ip_protocol: ip4}}}")
    return _exporter("blackbox", folder, _unpacked("blackbox"), f"--config.file={folder / 'blackbox.yml'}")


@contextmanager
def redis(folder):
    root = _unpacked("redis", "redis-server", "redis-tools")
    with (
        _server("redis", folder, root, [root / "usr/bin/redis-server", "--bind", HOST, "--port", "{port}"]) as server,
        _exporter("redis", folder, root, f"--redis.addr=redis://{server.address}") as exporter,
    ):
        yield exporter


@contextmanager
def mysql(folder):
    root = _unpacked("mysqld", "mariadb-server-core")
    (data := folder / "mariadb-data").mkdir()
    flags = (
        f"--basedir={root}/usr",
        f"--datadir={data}",
        "--skip-grant-tables",
        "--socket=socket",
        "--skip-name-resolve",
    )
    flags += f"--bind-address={HOST}", "--port={port}", "--max-connections=50", *["--user=root"] * (not os.getuid())
    with _server("mariadb", folder, root, [root / "usr/sbin/mariadbd", "--no-defaults", *flags]) as server:
        wait_for(lambda: "ready for connections" in server.log)
        with _exporter("mysqld", folder, root, DATA_SOURCE_NAME=f"root@({server.address})/") as exporter:
            yield exporter


@contextmanager
def postgresql(folder):
    """It refuses to run as root, and another user may not be able to enter the tests' folders."""
    version = subprocess.run(["apt-cache", "depends", "postgresql"], capture_output=True, text=True).stdout
    root = _unpacked("postgres", next((word for word in version.split() if word[11:].isdigit()), "postgresql"))
    with tempfile.TemporaryDirectory() as name:
        shutil.copytree(root, own := Path(name, "root"), symlinks=True)
        user = [] if os.getuid() else ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]
        if user:
            os.chown(name, _NOBODY, _NOBODY)
        (programs,), data = own.glob("usr/lib/postgresql/*/bin"), f"--pgdata={name}/data"
        flags = "-D", f"{name}/data", "-h", HOST, "-p", "{port}", "-k", "", "-N", "50"
        server = _server("postgres", Path(name), own, [*user, programs / "postgres", *flags])
        _prepare(server, *user, programs / "initdb", data, "--username=postgres", "--auth=trust", "--no-sync")
        with server:
            wait_for(lambda: "ready to accept connections" in server.log)
            source = f"postgresql://postgres@{server.address}/postgres?sslmode=disable"
            with _exporter("postgres", folder, root, DATA_SOURCE_NAME=source) as exporter:
                yield exporter
