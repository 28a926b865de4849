"""Makes dead letters, and starts a console on them."""

import json
import re

from programs import MILLRACE, ProgramTest
from web import fetch

# It rejects every message, with the body's first line as the reason.
REJECT = ["sh", "-c", "head -n 1 >&2; exit 65"]


class ConsoleTest(ProgramTest):
    def reject_all(self, name=None):
        self.millrace("worker", name or self.name, "--drain", "--", *REJECT)

    def bury(self, *bodies, flags=()):
        self.millrace("publish", self.name, "--key", "k", *flags, stdin=b"\n".join(bodies))
        self.reject_all()

    def dead(self):
        return sorted(letter["body"] for letter in self.objects("dead", "list", self.name))

    def start_console(self, *words):
        """Sets self.url to what it prints."""
        console = self.start(MILLRACE, "console", self.name, *words)
        self.await_output("/\n")
        self.url = re.findall(r"http://\S+", self.out.read_text())[-1]
        return console

    def ask(self, verb, **choice):
        return fetch(self.url + verb, json.dumps({"queue": 0, "match": "", "reason": ""} | choice))

    def sweep(self, verb, **choice):
        """The result of a task that has ended well."""
        started = self.ask(verb, **choice)
        self.assertEqual(started.status, 200, started.text)
        task = f"{self.url}tasks/{json.loads(started.text)['task']}"
        self.await_true(lambda: json.loads(fetch(task).text)["ended"])
        report = json.loads(fetch(task).text)
        self.assertIsNone(report["error"])
        return report["result"]
