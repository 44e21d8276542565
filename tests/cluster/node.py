"""Stands in for a kubelet and a container runtime, neither of which can run here.

Each pod's container is the built binary under bubblewrap, with the arguments, environment, user,
mounts and read-only root that the API server holds for it.
"""

import base64
import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from control_plane import ControlPlane


@dataclass
class Container:
    pod: Any
    folder: Path
    sandbox: subprocess.Popen[bytes]
    pid: int
    status: str = ""

    @property
    def component(self) -> str:
        return str(self.pod["metadata"]["labels"]["app.kubernetes.io/component"])

    def log(self) -> str:
        return (self.folder / "log").read_text()


class Node:
    """Runs one namespace's pods. They share a network, so only one fleet pod can listen."""

    def __init__(
        self, cluster: ControlPlane, namespace: str, binary: Path, only_checks: bool = False
    ) -> None:
        self.cluster, self.binary, self.only_checks = cluster, binary, only_checks
        self.api = f"/api/v1/namespaces/{namespace}"
        self.folder = cluster.folder / namespace
        self.running: dict[str, Container] = {}
        self.started: list[Container] = []
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.keep_up)
        self.thread.start()

    def stop(self) -> None:
        self.stopping.set()
        self.thread.join()
        for container in self.running.values():
            self.terminate(container)

    def of(self, component: str) -> list[Container]:
        return [container for container in self.started if container.component == component]

    def keep_up(self) -> None:
        while not self.stopping.wait(0.3):
            pods = {
                pod["metadata"]["uid"]: pod for pod in self.cluster.call("GET", f"{self.api}/pods")["items"]
            }
            for gone in self.running.keys() - pods.keys():
                self.terminate(self.running.pop(gone))
            for uid, pod in pods.items():
                if self.only_checks and pod["spec"]["restartPolicy"] != "Never":
                    continue
                if uid not in self.running:
                    self.running[uid] = self.start(pod)
                    self.started.append(self.running[uid])
                self.tend(self.running[uid])

    def start(self, pod: Any) -> Container:
        spec, folder = pod["spec"], self.folder / pod["metadata"]["name"]
        (container,) = spec["containers"]
        folder.mkdir(parents=True)
        services = [
            service["metadata"]["name"]
            for service in self.cluster.call("GET", f"{self.api}/services")["items"]
        ]
        (folder / "hosts").write_text(f"127.0.0.1 localhost {' '.join(services)}\n")
        user = spec["securityContext"]
        command = [
            "bwrap",
            "--unshare-user",
            "--uid",
            str(user["runAsUser"]),
            "--gid",
            str(user["runAsGroup"]),
        ]
        for system in ["/usr", "/bin", "/lib", "/lib64", "/etc/ssl", "/etc/alternatives"]:
            command += ["--ro-bind-try", system, system]
        command += ["--tmpfs", "/usr/local", "--ro-bind", str(self.binary), "/usr/local/bin/baton"]
        command += [
            "--ro-bind",
            str(folder / "hosts"),
            "/etc/hosts",
            "--dev",
            "/dev",
            "--bind",
            "/proc",
            "/proc",
        ]
        volumes = {volume["name"]: self.volume(volume, folder) for volume in spec["volumes"]}
        for mount in container["volumeMounts"]:
            kind = "--ro-bind" if mount.get("readOnly") else "--bind"
            command += [kind, str(volumes[mount["name"]]), mount["mountPath"]]
        if container["securityContext"]["readOnlyRootFilesystem"]:
            command += ["--remount-ro", "/usr/local", "--remount-ro", "/"]
        reading, writing = os.pipe()
        command += ["--chdir", "/data", "--info-fd", str(writing), "baton", *container["args"]]
        with (folder / "log").open("wb") as log:
            environment = self.environment(container)
            sandbox = subprocess.Popen(command, env=environment, stdout=log, stderr=log, pass_fds=[writing])
        os.close(writing)
        with os.fdopen(reading) as info:
            return Container(pod, folder, sandbox, json.load(info)["child-pid"])

    def environment(self, container: Any) -> dict[str, str]:
        def secret(name: str) -> dict[str, str]:
            data = self.cluster.call("GET", f"{self.api}/secrets/{name}")["data"]
            return {key: base64.b64decode(value).decode() for key, value in data.items()}

        environment = {"PATH": "/usr/local/bin:/usr/bin:/bin"}
        for source in container.get("envFrom", []):
            environment |= secret(source["secretRef"]["name"])
        for variable in container["env"]:
            wanted = variable.get("valueFrom", {}).get("secretKeyRef")
            environment[variable["name"]] = (
                secret(wanted["name"])[wanted["key"]] if wanted else variable["value"]
            )
        return environment

    def volume(self, volume: Any, pod_folder: Path) -> Path:
        claim = volume.get("persistentVolumeClaim", {}).get("claimName")
        if claim:
            self.cluster.call("GET", f"{self.api}/persistentvolumeclaims/{claim}")
        folder: Path = self.folder / "claims" / claim if claim else pod_folder / volume["name"]
        folder.mkdir(parents=True, exist_ok=True)
        if "projected" in volume and (files := self.projected_files(volume["projected"])) is not None:
            project(files, folder)
        return folder

    def projected_files(self, projected: Any) -> dict[str, str] | None:
        files: dict[str, str] = {}
        for source in (source["configMap"] for source in projected["sources"]):
            found = self.cluster.find(f"{self.api}/configmaps/{source['name']}")
            data = found["data"] if found else {}
            items = source.get("items", [{"key": key, "path": key} for key in data])
            if not source.get("optional") and (not found or any(item["key"] not in data for item in items)):
                return None
            files |= {item["path"]: data[item["key"]] for item in items if item["key"] in data}
        return files

    def tend(self, container: Container) -> None:
        spec, code = container.pod["spec"], container.sandbox.poll()
        if code is None:
            for volume in spec["volumes"]:
                self.volume(volume, container.folder)
        phase = "Running" if code is None else "Failed" if code else "Succeeded"
        ready = str(code is None and is_ready(spec["containers"][0]))
        if container.status != (status := f"{phase} {ready}"):
            change = {"status": {"phase": phase, "conditions": [{"type": "Ready", "status": ready}]}}
            try:
                self.cluster.call(
                    "PATCH", f"{self.api}/pods/{container.pod['metadata']['name']}/status", change
                )
            except urllib.error.HTTPError as error:
                if error.code != 404:
                    raise
            container.status = status

    def terminate(self, container: Container) -> None:
        if container.sandbox.poll() is None:
            os.kill(container.pid, signal.SIGTERM)
        container.sandbox.wait(container.pod["spec"]["terminationGracePeriodSeconds"])


def is_ready(container: Any) -> bool:
    ports = {port["name"]: port["containerPort"] for port in container.get("ports", [])}
    probes = [
        container[kind]["httpGet"]
        for kind in ["startupProbe", "livenessProbe", "readinessProbe"]
        if kind in container
    ]
    try:
        for probe in probes:
            urllib.request.urlopen(
                f"http://127.0.0.1:{ports[probe['port']]}{probe['path']}", timeout=5
            ).close()
    except OSError:
        return False
    return True


def project(files: dict[str, str], folder: Path) -> None:
    """Lays the files out as a kubelet does: links into `..data`, which is swapped in one step."""
    data = folder / "..data"
    old = data.resolve() if data.exists() else None
    if old and files == {
        str(path.relative_to(old)): path.read_text() for path in old.rglob("*") if path.is_file()
    }:
        return
    new = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    for path, text in files.items():
        (new / path).parent.mkdir(parents=True, exist_ok=True)
        (new / path).write_text(text)
    (folder / "..data_tmp").symlink_to(new.name)
    (folder / "..data_tmp").replace(data)
    for entry in new.iterdir():
        if not (folder / entry.name).is_symlink():
            (folder / entry.name).symlink_to(f"..data/{entry.name}")
    for link in folder.iterdir():
        if not link.exists():
            link.unlink()
    if old:
        shutil.rmtree(old)
