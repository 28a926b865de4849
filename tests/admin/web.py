"""Talks HTTP to the programs that a test has started."""

import http.client
import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from programs import PATIENCE, SUBJECT, ProgramTest

ROOT = Path(__file__).resolve().parents[2]


def fetch(url, body=None, headers=None, method=None):
    """Gives the response, with its body as .text."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)
    try:
        path = parts.path + ("?" + parts.query if parts.query else "")
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response
    finally:
        connection.close()


class AdminTest(ProgramTest):
    def start_worker(self, *words, env=None, program=(SUBJECT,), admin="0"):
        """Sets self.admin to where it listens."""
        worker = self.start(*program, "--admin", admin, *words, env=env)
        self.await_true(lambda: re.search(r"readyz on http://.*\n", self.err.read_text()))
        self.admin = re.findall(r"readyz on (http://[\d.:]+)", self.err.read_text())[-1]
        return worker

    def status(self, path):
        return fetch(self.admin + path).status

    def metrics(self, handle="orders"):
        """The samples of one handle that have no other label."""
        samples = re.findall(rf'^millrace_(\w+){{handle="{handle}"}} (\S+)$', fetch(self.admin + "/metrics").text, re.M)
        return {name: float(value) for name, value in samples}

    def await_metrics(self, **expected):
        self.await_true(lambda: expected.items() <= self.metrics().items())

    def promtool(self, *words, stdin=""):
        done = subprocess.run(
            [ROOT / "scripts/promtool", *words], input=stdin, text=True, capture_output=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
