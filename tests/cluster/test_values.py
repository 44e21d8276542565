"""What `helm template` makes of values, right and wrong."""

import functools
import json
import re
import shlex
import subprocess
import unittest
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/baton"

PODS = "computers: {shared: {token: {existingSecret: pods}}}"
POSTGRES = "{database: {existingSecret: db}, existingSecrets: [keys]}"
SECRETS = "existingSecrets: [keys]"
HOST = "ingress: {host: a.example}"
INGRESS = "ingress: {enabled: true, host: a.example}"
SCRAPER = "serviceMonitor: {token: {existingSecret: scrape}}"
MONITOR = "serviceMonitor: {enabled: true, token: {existingSecret: scrape}}"

# For each key of values.yaml: the values that it needs beside it, a value, and what only that value renders.
EFFECTS: dict[str, tuple[str, object, str]] = {
    "replicaCount": (POSTGRES, 3, "replicas: 3"),
    "image.repository": ("", "own/baton", 'image: "own/baton:'),
    "image.tag": ("", "v9", 'image: "baton:v9"'),
    "image.pullPolicy": ("", "Always", "imagePullPolicy: Always"),
    "imagePullSecrets": ("", [{"name": "pull"}], r"imagePullSecrets:\s+- name: pull"),
    "fleet": ("", {"retention": "9d"}, r"fleet.yaml: \S*\s*retention: 9d"),
    "bots": ("", {"ada": {"instructions": "Add."}}, r"ada.yaml: \S+\s+instructions: Add.\s+name: ada"),
    "skills": ("", {"greet": "Wave."}, 'path: "skills/greet/SKILL.md"'),
    "existingConfigMap": ("", "own", r'configMap:\s+name: "own"'),
    "existingSecrets": ("", ["keys"], 'secretRef: { name: "keys" }'),
    "database.existingSecret": (SECRETS, "db", r'BATON_DATABASE\s+valueFrom:\s+secretKeyRef:\s+name: "db"'),
    "database.key": (POSTGRES, "uri", r'name: "db"\s+key: "uri"'),
    "database.url": (SECRETS, "postgres://db/baton", 'BATON_DATABASE, value: "postgres://db/baton"'),
    "persistence.size": ("", "7Gi", 'storage: "7Gi"'),
    "persistence.storageClass": ("", "fast", 'storageClassName: "fast"'),
    "persistence.existingClaim": ("", "own", 'claimName: "own"'),
    "publicUrl": (INGRESS, "https://b.example", 'BATON_PUBLIC_URL, value: "https://b.example"'),
    "drainSeconds": ("", 100, '(?s)terminationGracePeriodSeconds: 125.*BATON_DRAIN, value: "100s"'),
    "logFormat": ("", "text", "BATON_LOG_FORMAT, value: text"),
    "computers": ("", {"big": {"token": {"existingSecret": "pods"}}}, "name: baton-computer-big"),
    "computerDefaults.image.repository": (PODS, "own/computer", 'image: "own/computer:'),
    "computerDefaults.image.tag": (PODS, "v9", 'image: "baton-computer:v9"'),
    "computerDefaults.image.pullPolicy": (PODS, "Always", "imagePullPolicy: Always"),
    "computerDefaults.allow": (PODS, ["files"], "--allow=files\n"),
    "computerDefaults.persistence.size": (PODS, "7Gi", 'storage: "7Gi"'),
    "computerDefaults.persistence.storageClass": (PODS, "fast", 'storageClassName: "fast"'),
    "computerDefaults.persistence.existingClaim": (PODS, "own", 'claimName: "own"'),
    "computerDefaults.resources.requests": (PODS, {"cpu": "7m"}, r"requests:\s+cpu: 7m"),
    "computerDefaults.resources.limits": (PODS, {"memory": "7Gi"}, r"limits:\s+memory: 7Gi"),
    "resources.requests": ("", {"cpu": "7m"}, r"requests:\s+cpu: 7m"),
    "resources.limits": ("", {"memory": "7Gi"}, r"limits:\s+memory: 7Gi"),
    "service.type": ("", "NodePort", "type: NodePort"),
    "service.port": (PODS, 80, "(?s)port: 80, targetPort.*--join=http://baton:80\n"),
    "ingress.enabled": (HOST, True, "kind: Ingress"),
    "ingress.className": (INGRESS, "own", 'ingressClassName: "own"'),
    "ingress.host": (INGRESS, "b.example", '(?s)value: "http://b.example".*- host: "b.example"'),
    "ingress.tlsSecret": (INGRESS, "tls", '(?s)value: "https://a.example".*secretName: "tls"'),
    "ingress.annotations": (INGRESS, {"own": "mark"}, r"annotations:\s+own: mark"),
    "networkPolicy.enabled": ("networkPolicy: {enabled: false}", True, "kind: NetworkPolicy"),
    "networkPolicy.from": ("", [{"namespaceSelector": {}}], r"(?s)from:.*- namespaceSelector: \{\}"),
    "networkPolicy.computerEgress": (PODS, [{"ports": [{"port": 5432}]}], "(?s)egress:.*port: 5432"),
    "podDisruptionBudget.enabled": ("podDisruptionBudget: {enabled: false}", True, "kind: PodDisruption"),
    "podDisruptionBudget.maxUnavailable": ("", 2, "maxUnavailable: 2"),
    "serviceMonitor.enabled": (SCRAPER, True, "kind: ServiceMonitor"),
    "serviceMonitor.token.existingSecret": (MONITOR, "own", r'credentials:\s+name: "own"'),
    "serviceMonitor.token.key": (MONITOR, "own", r'credentials:\s+name: "scrape"\s+key: "own"'),
    "serviceMonitor.interval": (MONITOR, "7s", "interval: 7s"),
    "serviceMonitor.labels": (MONITOR, {"own": "mark"}, "(?s)kind: ServiceMonitor.*own: mark"),
    "podAnnotations": ("", {"own": "mark"}, r"annotations:\s+own: mark"),
    "nodeSelector": ("", {"disk": "fast"}, r"nodeSelector:\s+disk: fast"),
    "tolerations": ("", [{"key": "spot"}], r"tolerations:\s+- key: spot"),
    "affinity": ("", {"nodeAffinity": {}}, r"affinity:\s+nodeAffinity"),
    "extraEnv": ("", [{"name": "OWN", "value": "it"}], r"- name: OWN\s+value: it"),
    "extraVolumes": ("", [{"name": "own", "emptyDir": {}}], r"- emptyDir: \{\}\s+name: own"),
    "extraVolumeMounts": ("", [{"name": "tmp", "mountPath": "/own"}], "- mountPath: /own"),
}


def template(values: str, *flags: str) -> subprocess.CompletedProcess[str]:
    command = ["helm", "template", "baton", str(CHART), "--values=-", *flags]
    return subprocess.run(command, input=values, text=True, capture_output=True, check=False)


def keys(values: str) -> Iterator[str]:
    """The dotted keys that have a value on their own line."""
    path: list[str] = []
    for indent, key, value in re.findall(r"^( *)(\w+):(.*)", values, re.MULTILINE):
        path[len(indent) // 2 :] = [key]
        if value:
            yield ".".join(path)


class Values(unittest.TestCase):
    def test_the_chart_passes_lint(self) -> None:
        subprocess.run(["helm", "lint", "--strict", CHART], check=True, capture_output=True)

    def test_no_values_give_one_replica_on_a_volume(self) -> None:
        rendered = template("").stdout
        for part in ["replicas: 1", "type: Recreate", "kind: PersistentVolumeClaim", "kind: NetworkPolicy"]:
            self.assertIn(part, rendered)
        self.assertNotIn("BATON_DATABASE", rendered)

    def test_the_manuals_examples_render(self) -> None:
        manual = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
        examples = re.findall(r"```ya?ml\n(# values.yaml\n.*?)```", manual, re.DOTALL)
        commands = re.findall(r"^helm (?:install|upgrade) \S+ deploy/helm/baton (.*)", manual, re.MULTILINE)
        self.assertTrue(examples and commands)
        for example in examples:
            self.assertEqual(template(example).stderr, "")
        for flags in commands:
            self.assertEqual(template("", *shlex.split(flags, comments=True)).stderr, "")

    def test_every_value_has_a_row_in_effects(self) -> None:
        self.assertEqual(sorted(EFFECTS), sorted(keys((CHART / "values.yaml").read_text())))

    def test_every_value_changes_what_is_rendered(self) -> None:
        without = functools.cache(lambda beside: template(beside).stdout)
        for key, (beside, value, effect) in EFFECTS.items():
            with self.subTest(key):
                done = template(beside, f"--set-json={key}={json.dumps(value)}")
                self.assertTrue(done.stdout and without(beside), done.stderr)
                self.assertRegex(done.stdout, effect)
                self.assertNotRegex(without(beside), effect)

    def test_a_quoted_id_keeps_every_digit(self) -> None:
        self.assertIn(
            "1234567890123456789", template("fleet: {people: {a: {discord: '1234567890123456789'}}}").stdout
        )

    def test_the_service_monitor_reads_with_the_metrics_token(self) -> None:
        rendered = template("serviceMonitor: {enabled: true, token: {existingSecret: scrape}}").stdout
        self.assertRegex(rendered, r'BATON_METRICS_TOKEN\s+valueFrom:\s+secretKeyRef:\s+name: "scrape"')
        self.assertRegex(rendered, r'(?s)kind: ServiceMonitor.*credentials:\s+name: "scrape"')

    def test_a_wrong_value_is_refused_by_its_key(self) -> None:
        for values, key in [
            ("replicaCount: 2", "replicaCount"),
            ("replicaCount: two", "replicaCount"),
            ("replicas: 2", "replicas"),
            ("database: {url: 'mysql://database'}", "database/url"),
            ("database: {url: 'postgres://baton:password@database/baton'}", "database.url"),
            ("database: {existingSecret: database}", "existingSecrets"),
            ("bots: {lead: {instructions: Lead., modle: strong}}", "modle"),
            ("bots: {lead: {tools: []}}", "instructions"),
            ("bots: {lead: {name: scout, instructions: Lead.}}", "bots.lead.name"),
            ("bots: {Lead Bot: {instructions: Lead.}}", "Lead Bot"),
            ("fleet: {budget: {per_dya: 5}}", "per_dya"),
            ("fleet: {people: {owner: {discord: 1234567890123456789}}}", "fleet.people.owner.discord"),
            ("{existingConfigMap: own, fleet: {retention: 30d}}", "existingConfigMap"),
            ("skills: {greet: {files: {notes.md: Wave.}}}", "SKILL.md"),
            ("computers: {shared: {}}", "token"),
            ("ingress: {enabled: true}", "ingress.host"),
            ("serviceMonitor: {enabled: true}", "serviceMonitor.token.existingSecret"),
            ("persistence: {size: 5 GB}", "persistence/size"),
        ]:
            with self.subTest(values):
                done = template(values)
                self.assertNotEqual(done.returncode, 0)
                self.assertIn(key, done.stderr)
