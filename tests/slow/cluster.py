"""A real Kubernetes API server on loopback. It has no nodes, so no pod ever starts."""

import json
import os
import secrets
import shutil
import subprocess

import pytest
import trustme

from exporter.demo.server import HOST, Server
from tests.stack import free_port
from tests.stack.programs import CACHE

PROGRAMS = ("etcd", "kube-apiserver", "kubectl", "helm", "docker-compose")
PACKAGES = ("etcd", "kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "kubernetes-helm=4.2.0", "docker-compose")
PREFIX = CACHE / "kubernetes"


def tool(name):
    """A program from .stack/ or PATH. If it is in neither, all are installed from conda-forge."""
    if found := shutil.which(name, path=PREFIX / "bin") or shutil.which(name):
        return found
    if not shutil.which("micromamba"):
        pytest.fail(f"install micromamba, or put these on PATH: {', '.join(PROGRAMS)}", pytrace=False)
    subprocess.run(["micromamba", "create", "--yes", "--prefix", PREFIX, "-c", "conda-forge", *PACKAGES], check=True)
    return str(PREFIX / "bin" / name)


class Etcd(Server):
    def __init__(self, folder):
        super().__init__("etcd", folder)
        peer = f"http://{HOST}:{free_port()}"
        self.command = [
            tool("etcd"),
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        ]


class ApiServer(Server):
    def __init__(self, folder, etcd):
        super().__init__("kube-apiserver", folder)
        token = secrets.token_hex()
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        trustme.CA().private_key_pem.write_to_path(self.folder / "accounts.key")
        self.command = [
            tool("kube-apiserver"),
            f"--etcd-servers={etcd.url}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            "--cert-dir=.",
            "--token-auth-file=tokens.csv",
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--service-account-issuer=https://{self.address}",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--disable-admission-plugins=ServiceAccount",
        ]
        cluster = {"server": f"https://{self.address}", "certificate-authority": "apiserver.crt"}
        kubeconfig = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "monitoring"}}],
            "current-context": "test",
        }
        (self.folder / "kubeconfig").write_text(json.dumps(kubeconfig))

    def is_ready(self):
        return super().is_ready() and self.call("kubectl", "get", "--raw=/readyz").returncode == 0

    def call(self, name, *arguments, stdin=None):
        """Runs kubectl or helm, which can see no other cluster than this."""
        environment = {"PATH": os.defpath, "HOME": str(self.folder), "KUBECONFIG": str(self.folder / "kubeconfig")}
        command = [tool(name), *map(str, arguments)]
        return subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True)

    def must(self, name, *arguments, stdin=None):
        result = self.call(name, *arguments, stdin=stdin)
        assert result.returncode == 0, result.stderr
        return result.stdout
