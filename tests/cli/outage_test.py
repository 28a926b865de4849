"""A broker that is not there."""

import re
import socket
import unittest

from programs import MILLRACE, SUBJECT, URL, ProgramTest


class Outage(ProgramTest):
    def setUp(self):
        super().setUp()
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        self.env = {"MILLRACE_URL": re.sub(r"127\.0\.0\.1:\d+", f"127.0.0.1:{closed.getsockname()[1]}", URL)}

    def test_the_command_names_the_cause(self):
        self.assertRegex(self.refusal(MILLRACE, "publish", "q", "x", env=self.env, code=1), "(?i)refused|connect")

    def test_a_worker_waits_for_it_and_still_stops_cleanly(self):
        worker = self.start(SUBJECT, "--drain", env=self.env)
        self.await_true(lambda: "trying again" in self.err.read_text())
        worker.terminate()
        self.assertEqual(worker.wait(30), 0, self.err.read_text())


if __name__ == "__main__":
    unittest.main()
