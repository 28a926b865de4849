"""Moving a Kafka group to a time."""

import unittest
from datetime import UTC, datetime

from programs import MILLRACE, SUBJECT, ProgramTest


class Seek(ProgramTest):
    def test_one_group_goes_back_or_forward_and_the_others_stay(self):
        mail, audit = ("--topic", "--group", "mail"), ("--topic", "--group", "audit")
        self.millrace("publish", self.name, "early", "--topic")
        for group in (mail, audit):
            self.assertEqual(self.receive(self.name, 1, *group), [b"early"])
        between = datetime.now(UTC).isoformat()
        self.millrace("publish", self.name, "late", "--topic")

        for time, expected in [("now", b""), ("1h", b"early\nlate\n"), (between, b"late\n")]:
            self.assertIn(b'group "mail" goes on from', self.millrace("seek", self.name, *mail, "--to", time))
            self.assertEqual(self.millrace("receive", self.name, *mail, "--count", "9", "--wait", "500ms"), expected)
        self.assertEqual(self.millrace("receive", self.name, *audit, "--count", "9", "--wait", "500ms"), b"late\n")

    def test_it_is_refused_under_a_running_worker(self):
        self.millrace("publish", self.name + "orders", "x")
        self.start(SUBJECT, "--handle", "orders")
        self.await_output("orders x")
        line = self.refusal(MILLRACE, "seek", self.name + "orders", "--to", "1h")
        self.assertRegex(line, "stop .*workers")


if __name__ == "__main__":
    unittest.main()
