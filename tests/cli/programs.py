"""Runs the built programs as their users would."""

import json
import os
import subprocess
import tempfile
import time
import unittest
import uuid
from pathlib import Path

BUILD = Path(os.environ["BUILD_DIR"])
MILLRACE = BUILD / "bin/millrace"
SUBJECT = BUILD / "tests/cli/subject"
BROKER = os.environ["BROKER_NAME"]
# A stop waits out a long poll, so these are kept short.
URL = os.environ["BROKER_URL"] + ("&poll_wait=1s" if BROKER == "sqs" else "")
PATIENCE = 90


class ProgramTest(unittest.TestCase):
    def setUp(self):
        self.name = "t" + uuid.uuid4().hex[:12]
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def environment(self, changes):
        merged = os.environ | {"MILLRACE_URL": URL, "PREFIX": self.name} | (changes or {})
        return {name: value for name, value in merged.items() if value is not None}

    def call(self, *words, stdin=b"", env=None, code=0):
        """Runs a program to its end, and checks its exit code. A value of None in env unsets that variable."""
        done = subprocess.run(
            words,
            input=stdin,
            capture_output=True,
            env=self.environment(env),
            cwd=self.folder,
            timeout=PATIENCE,
            check=False,
        )
        self.assertEqual(done.returncode, code, done.stderr.decode(errors="replace"))
        return done

    def millrace(self, *words, **options):
        return self.call(MILLRACE, *words, **options).stdout

    def example(self, name, *words, **options):
        return self.call(BUILD / f"examples/example_{name}", *words, **options).stdout.decode().splitlines()

    def objects(self, *words):
        return [json.loads(line) for line in self.millrace(*words, "--json").splitlines()]

    def receive(self, name, count, *words):
        return sorted(self.millrace("receive", name, "--count", str(count), "--wait", "30s", *words).splitlines())

    def assert_empty(self, name):
        self.assertEqual(self.millrace("receive", name, "--wait", "300ms"), b"")

    def refusal(self, *words, code=2, **options):
        """The one line that a failing program writes."""
        for _ in range(5):
            lines = self.call(*words, code=code, **options).stderr.decode().splitlines()
            # A busy ActiveMQ may hang up on a bad login before it has said why.
            if BROKER != "activemq" or not any("the peer closed the connection" in line for line in lines):
                break
        self.assertEqual(len(lines), 1, lines)
        return lines[0]

    def start(self, *words, env=None):
        """Starts a program that adds to the files self.out and self.err."""
        self.out, self.err = self.folder / "out", self.folder / "err"
        with self.out.open("ab") as out, self.err.open("ab") as err:
            child = subprocess.Popen(words, stdout=out, stderr=err, env=self.environment(env), cwd=self.folder)
        self.addCleanup(child.wait)
        self.addCleanup(child.kill)
        return child

    def await_true(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline, self.err.read_text())
            time.sleep(0.005)

    def await_output(self, text):
        self.await_true(lambda: text in self.out.read_text())
