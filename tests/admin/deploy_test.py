"""The files in deploy/ agree with what a worker really offers. scripts/lint checks their syntax."""

import json
import re
import unittest

import yaml
from web import ROOT, AdminTest, fetch

DEPLOY = ROOT / "deploy"

# What one handle reports, a sample a minute, when all is well; and what differs for each alert to fire.
WELL = {
    "slots": "1x30",
    "connected": "1x30",
    "stuck": "0x30",
    "backlog": "5x30",
    "dead_letters": "0x30",
    "dead_lettered_total": "7x30",
    "handled_total": "0+95x30",
    "failed_total": "0+5x30",
    "handler_seconds_count": "0+100x30",
    "message_age_seconds_bucket,300": "0+100x30",
    "message_age_seconds_bucket,1800": "0+100x30",
    "message_age_seconds_bucket,+Inf": "0+100x30",
}
TROUBLES = [
    (None, {}),
    (None, {"backlog": "0x30", "handled_total": "9x30"}),
    (None, {"connected": "1x27 0 0 0"}),
    ("MillraceNoWorker", {"slots": "1x10 stale"}),
    ("MillraceNoBroker", {"connected": "1x10 0x20"}),
    ("MillraceStuckHandler", {"stuck": "0x10 1x20"}),
    ("MillraceNoProgress", {"handled_total": "9x30"}),
    ("MillraceFallingBehind", {"message_age_seconds_bucket,300": "0+50x30"}),
    ("MillraceFailing", {"failed_total": "0+20x30"}),
    ("MillraceDeadLetters", {"dead_letters": "0x20 3x10"}),
    ("MillraceDeadLetters", {"dead_lettered_total": "7x20 8x10"}),
]


def series(name, values):
    name, _, bound = name.partition(",")
    return {"series": f'millrace_{name}{{job="worker", handle="orders", le="{bound}"}}', "values": values}


def alert_test(alert, changes):
    firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
    query = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "30m", "exp_samples": firing}
    return {"input_series": [series(*each) for each in (WELL | changes).items()], "promql_expr_test": [query]}


class Files(AdminTest):
    def start_as(self, words):
        """Starts a worker with a file's flags, but on a free port of loopback."""
        at = words.index("--admin")
        self.start_worker(*words[:at], *words[at + 2 :])
        return words[at + 1]

    def grace_in(self, words):
        return int(words[words.index("--grace") + 1].removesuffix("s"))

    def test_each_alert_fires_for_its_trouble_alone(self):
        self.promtool("check", "rules", DEPLOY / "alerts.yaml")
        tests = [alert_test(*trouble) | {"interval": "1m"} for trouble in TROUBLES]
        path = self.folder / "tests.yaml"
        path.write_text(json.dumps({"rule_files": [str(DEPLOY / "alerts.yaml")], "tests": tests}))
        self.promtool("test", "rules", path)
        alerts = re.findall(r"alert: (\w+)", (DEPLOY / "alerts.yaml").read_text())
        self.assertEqual({*alerts, None}, {alert for alert, _ in TROUBLES})

    def test_the_manual_lists_every_metric_and_the_files_name_no_other(self):
        self.start_worker()
        self.await_metrics(backlog=0, dead_letters=0)
        real = set(re.findall(r"^# TYPE (\w+)", fetch(self.admin + "/metrics").text, re.M))
        manual = (ROOT / "docs/operating.md").read_text()
        self.assertEqual(set(re.findall(r"millrace_\w+", manual)), real)
        for path in DEPLOY.glob("*.yaml"):
            named = re.findall(r"(millrace_\w+?)(?:_bucket|_count)?\b", path.read_text())
            self.assertLessEqual(set(named), real, path)

    def test_the_deployment_probes_a_worker_and_outwaits_its_grace(self):
        pod = yaml.safe_load((DEPLOY / "deployment.yaml").read_text())["spec"]["template"]["spec"]
        [container] = pod["containers"]
        self.assertEqual(self.start_as(container["args"]), f"0.0.0.0:{container['ports'][0]['containerPort']}")
        self.await_true(lambda: self.status(container["readinessProbe"]["httpGet"]["path"]) == 200)
        self.assertEqual(self.status(container["livenessProbe"]["httpGet"]["path"]), 200)
        self.assertGreater(pod["terminationGracePeriodSeconds"], self.grace_in(container["args"]))

    def test_the_unit_starts_a_worker_and_outwaits_its_grace(self):
        unit = (DEPLOY / "worker.service").read_text()
        _, *words = re.search(r"^ExecStart=(.*)", unit, re.M)[1].split()
        self.start_as(words)
        self.assertGreater(int(re.search(r"TimeoutStopSec=(\d+)s", unit)[1]), self.grace_in(words))


if __name__ == "__main__":
    unittest.main()
