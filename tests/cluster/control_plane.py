"""A real etcd, kube-apiserver and controller manager on loopback."""

import json
import secrets
import ssl
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

SERVER = "https://127.0.0.1:6443"
ETCD = "http://127.0.0.1:2379"
CONTROLLERS = "deployment,replicaset,job,serviceaccount,garbagecollector"
DEADLINE = 240


def until(what: str, look: Callable[[], T | None]) -> T:
    """Gives the first true value of `look`, for which a refused connection is not yet."""
    deadline = time.monotonic() + DEADLINE
    while time.monotonic() < deadline:
        try:
            if found := look():
                return found
        except OSError:
            pass
        time.sleep(0.2)
    raise TimeoutError(f"gave up waiting until {what}")


class ControlPlane:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self.token = secrets.token_hex()
        self.processes: list[subprocess.Popen[bytes]] = []

    def start(self) -> None:
        folder, key, authority = self.folder, self.folder / "accounts.key", self.folder / "apiserver.crt"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        (folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [
                {"name": "test", "cluster": {"server": SERVER, "certificate-authority": str(authority)}}
            ],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))
        self.kubeconfig.chmod(0o600)
        self.spawn("etcd", data_dir=folder / "etcd", listen_client_urls=ETCD, advertise_client_urls=ETCD)
        self.spawn(
            "kube-apiserver",
            etcd_servers=ETCD,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            cert_dir=folder,
            token_auth_file=folder / "tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer=SERVER,
            service_account_key_file=key,
            service_account_signing_key_file=key,
            service_cluster_ip_range="10.0.0.0/24",
        )
        until("the API server is ready", lambda: self.call("GET", "/api/v1/namespaces/default"))
        self.spawn(
            "kube-controller-manager",
            kubeconfig=self.kubeconfig,
            controllers=CONTROLLERS,
            leader_elect="false",
            secure_port=0,
        )

    def spawn(self, program: str, **flags: object) -> None:
        arguments = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        with (self.folder / f"{program}.log").open("wb") as log:
            self.processes.append(subprocess.Popen([program, *arguments], stdout=log, stderr=log))

    def stop(self) -> None:
        for process in reversed(self.processes):
            process.kill()
            process.wait()

    def call(self, method: str, path: str, body: object = None) -> Any:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = urllib.request.Request(
            SERVER + path,
            method=method,
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {self.token}", "Content-Type": kind},
        )
        trust = ssl.create_default_context(cafile=self.folder / "apiserver.crt")
        with urllib.request.urlopen(request, context=trust, timeout=60) as response:
            return json.load(response)

    def find(self, path: str) -> Any:
        """The object, or None."""
        try:
            return self.call("GET", path)
        except urllib.error.HTTPError as error:
            if error.code == 404:
                return None
            raise
