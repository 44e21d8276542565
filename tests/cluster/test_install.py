"""Installs and upgrades the chart in a namespace that enforces the restricted pod security level.

It takes fixed ports, so it runs in a network of its own. BATON_BINARY names the binary.
"""

import copy
import json
import os
import subprocess
import tempfile
import unittest
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import model
from control_plane import ControlPlane, until
from node import Node

CHART = Path(__file__).parents[2] / "deploy/helm/baton"
TOKEN = "the-token-of-the-admin"
SECRETS = {
    "baton": {"BATON_TOKEN": TOKEN, "BATON_SECRET_KEY": "the-key-that-seals", "MODEL_KEY": model.KEY},
    "computers": {"token": "the-token-of-the-computer"},
    "database": {"url": "postgres://baton:password@database/baton"},
}


def call(path: str, body: object = None) -> Any:
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(
        urllib.request.Request(f"http://127.0.0.1:7700{path}", data, headers)
    ) as answer:
        return json.load(answer)


def replies(thread: str) -> list[str]:
    messages = call(f"/v1/messages?to=team&thread={thread}")["messages"]
    return [message["text"] for message in messages if message["from"] != "admin"]


def ask(thread: str, text: str = "Hello") -> str:
    call("/v1/messages", {"to": "team", "thread": thread, "text": text})
    return until(f"{thread} is answered", lambda: replies(thread))[0]


class Install(unittest.TestCase):
    cluster: ControlPlane
    values: dict[str, Any]

    @classmethod
    def setUpClass(cls) -> None:
        cls.cluster = ControlPlane(Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        cls.addClassCleanup(cls.cluster.stop)
        cls.cluster.start()
        default = {"api": "openai-chat", "url": model.start(), "name": "echo", "key": "${MODEL_KEY}"}
        cls.values = {
            "existingSecrets": ["baton"],
            "fleet": {"models": {"default": default}, "rooms": {"team": {"bots": ["lead", "scout"]}}},
            "bots": {
                "lead": {"instructions": "First version.", "tools": ["shell"], "skills": ["greet"]},
                "scout": "name: scout\ninstructions: Find things.\n",
            },
            "skills": {"greet": "---\nname: greet\ndescription: Wave politely.\n---\nWave.\n"},
            "computers": {"shared": {"token": {"existingSecret": "computers"}}},
        }

    def prepare(self, namespace: str, only_checks: bool = False) -> Node:
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.cluster.call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace, "labels": labels}})
        self.namespace, self.api = namespace, f"/api/v1/namespaces/{namespace}"
        for name, data in SECRETS.items():
            self.cluster.call("POST", f"{self.api}/secrets", {"metadata": {"name": name}, "stringData": data})
        until("it has an account", lambda: self.cluster.find(f"{self.api}/serviceaccounts/default"))
        node = Node(self.cluster, namespace, Path(os.environ["BATON_BINARY"]), only_checks)
        self.addCleanup(node.stop)
        return node

    def helm(self, values: dict[str, Any], succeeds: bool = True) -> None:
        command = ["helm", "upgrade", "--install", "baton", str(CHART), "--values=-"]
        command += [f"--namespace={self.namespace}", f"--kubeconfig={self.cluster.kubeconfig}"]
        done = subprocess.run(command, input=json.dumps(values), text=True, capture_output=True, check=False)
        self.assertEqual(done.returncode == 0, succeeds, done.stderr)

    def wait_for_fleet(self, node: Node, pods: int) -> None:
        def is_ready() -> bool:
            statuses = [container.status for container in node.of("fleet")]
            if "Failed False" in statuses:
                self.fail(node.of("fleet")[-1].log())
            return len(statuses) == pods and statuses[-1] == "Running True"

        until(f"pod {pods} is ready", is_ready)

    def test_one_replica_is_installed_edited_and_replaced(self) -> None:
        node, values = self.prepare("one"), copy.deepcopy(self.values)
        with self.assertRaises(urllib.error.HTTPError) as refused:
            careless = {"metadata": {"name": "root"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
            self.cluster.call("POST", f"{self.api}/pods", careless)
        self.assertIn(b"violates PodSecurity", refused.exception.read())

        self.helm({}, succeeds=False)
        self.assertIn("needs a model", node.of("check")[-1].log())
        self.assertIsNone(self.cluster.find(f"{self.api}/services/baton"))

        self.helm(values)
        self.wait_for_fleet(node, 1)
        self.assertRegex(ask("first"), r"(?s)First version\..*Wave politely")

        until(
            "the computer has joined", lambda: call("/v1/computers")["computers"][0]["state"] == "connected"
        )
        # Reversed, since the fleet would mask a secret of its own.
        seen = ask("computer", "run: id -u; ls /fleet; touch /usr/local/x; echo $MODEL_KEY$BATON_TOKEN | rev")
        self.assertRegex(seen, r"(?s)10001.*No such file.*Read-only file system")
        self.assertNotIn("-eht", seen)

        values["bots"]["lead"]["instructions"] = "Second version."
        self.helm(values)
        threads: list[str] = []

        def is_edited() -> bool:
            threads.append(f"edit-{len(threads)}")
            return "Second version." in ask(threads[-1])

        until("the edit is in force", is_edited)
        self.assertEqual(len(node.of("fleet")), 1, "an edit replaces no pod")

        wrong = copy.deepcopy(values)
        wrong["bots"]["lead"]["instructions"] = "Third version."
        wrong["fleet"]["rooms"]["team"]["bots"] = ["lead", "scuot"]
        self.helm(wrong, succeeds=False)
        self.assertIn("rooms.team.bots[1]", node.of("check")[-1].log())
        self.assertNotIn("Third", json.dumps(self.cluster.find(f"{self.api}/configmaps/baton-fleet")["data"]))

        threads += [f"restart-{number}" for number in range(20)]
        for thread in threads[-20:]:
            call("/v1/messages", {"to": "team", "thread": thread, "text": "Hello"})
        self.helm(values | {"podAnnotations": {"restarted": "yes"}})
        self.wait_for_fleet(node, 2)
        self.assertEqual(node.of("fleet")[0].sandbox.returncode, 0)
        self.assertIn("Second version.", ask("last"))
        until("all is answered", lambda: all(replies(thread) for thread in threads))
        self.assertEqual({len(replies(thread)) for thread in ["first", *threads]}, {1})

    def test_three_replicas_from_an_existing_config_map_are_admitted(self) -> None:
        node = self.prepare("three", only_checks=True)
        files = {"fleet.yaml": json.dumps({"models": self.values["fleet"]["models"]})}
        files["lead.yaml"] = "name: lead\ninstructions: Lead.\nskills: [greet]\n"
        for name, data in [("own", files), ("greet", {"SKILL.md": self.values["skills"]["greet"]})]:
            self.cluster.call("POST", f"{self.api}/configmaps", {"metadata": {"name": name}, "data": data})
        values = {
            "existingConfigMap": "own",
            "existingSecrets": ["baton"],
            "skills": {"greet": {"existingConfigMap": "greet"}},
            "database": {"existingSecret": "database"},
            "ingress": {"enabled": True, "host": "baton.example.org", "tlsSecret": "tls"},
            "networkPolicy": {"from": [{"namespaceSelector": {}}]},
        }
        self.helm(values)
        self.helm(values | {"replicaCount": 3})

        pods = f"{self.api}/pods?labelSelector=app.kubernetes.io/component=fleet"
        until("three pods exist", lambda: len(self.cluster.call("GET", pods)["items"]) == 3)
        self.assertEqual([check.sandbox.returncode for check in node.of("check")], [0, 0])
        self.assertEqual(self.cluster.call("GET", f"{self.api}/persistentvolumeclaims")["items"], [])
