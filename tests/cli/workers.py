"""Runs `millrace worker` with a script as its command."""

import sys
from pathlib import Path

from programs import MILLRACE, ProgramTest

# The start of a stream handler, up to its answer. It notes each body in the file "ran".
STREAM = """
import base64, json, os, subprocess, sys, time
ran = open("ran", "a", buffering=1)
for line in sys.stdin:
    message = json.loads(line)
    body = message.get("body")
    print(body, file=ran)
    """


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class WorkerTest(ProgramTest):
    def publish(self, *bodies, flags=()):
        self.millrace("publish", self.name, *flags, stdin="\n".join(bodies).encode())

    def work(self, command, *flags, **options):
        """Drains the queue. The log is left in self.log."""
        done = self.call(MILLRACE, "worker", self.name, "--drain", *flags, "--", *command, **options)
        self.log = done.stderr.decode(errors="replace")
        return done.stdout.decode().splitlines()

    def shell(self, script, *flags, **options):
        """The lines that it printed."""
        return self.work(["sh", "-c", script], *flags, **options)

    def python(self, script, *flags, **options):
        """The lines of the file "ran"."""
        self.work([sys.executable, "-c", script], *flags, **options)
        return self.lines_of("ran")

    def start_shell(self, script, *flags):
        return self.start(MILLRACE, "worker", self.name, *flags, "--", "sh", "-c", script)

    def lines_of(self, file):
        path = self.folder / file
        return path.read_text().splitlines() if path.exists() else []

    def letters(self, count):
        letters = self.objects("receive", self.name + ".dead", "--count", str(count), "--wait", "30s")
        self.assert_empty(self.name + ".dead")
        return letters

    def reasons(self, count):
        return {letter["body"]: letter["error"] for letter in self.letters(count)}

    def await_ended(self, count):
        """The processes that the file "pids" lists."""
        pids = self.lines_of("pids")
        self.assertEqual(len(pids), count)
        self.err = self.folder / "pids"
        self.await_true(lambda: not any(map(is_running, pids)))
