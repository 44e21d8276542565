"""What `helm template` makes of values, right and wrong."""

import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/baton"


def template(values: str) -> subprocess.CompletedProcess[str]:
    command = ["helm", "template", "baton", str(CHART), "--values=-"]
    return subprocess.run(command, input=values, text=True, capture_output=True, check=False)


class Values(unittest.TestCase):
    def test_the_chart_passes_lint(self) -> None:
        subprocess.run(["helm", "lint", "--strict", CHART], check=True, capture_output=True)

    def test_no_values_give_one_replica_on_a_volume(self) -> None:
        rendered = template("").stdout
        for part in ["replicas: 1", "type: Recreate", "kind: PersistentVolumeClaim", "kind: NetworkPolicy"]:
            self.assertIn(part, rendered)
        self.assertNotIn("BATON_DATABASE", rendered)

    def test_the_manuals_examples_render(self) -> None:
        examples = re.findall(
            r"```yaml\n(# values.yaml\n.*?)```", (ROOT / "docs/deploying.md").read_text(), re.DOTALL
        )
        self.assertTrue(examples)
        for example in examples:
            self.assertEqual(template(example).stderr, "")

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
