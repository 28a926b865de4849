"""Moving messages between a SQLite file and a real broker."""

import signal
import unittest

from broker import Broker
from programs import BROKER, MILLRACE, URL, ProgramTest

EDGE = ("--url", "sqlite:edge.db")


class Move(ProgramTest):
    def store(self, numbers):
        self.millrace("publish", self.name, *EDGE, "--key", "k", stdin=b"".join(b"%d\n" % n for n in numbers))

    def stored(self):
        [stats] = self.objects("stats", self.name, *EDGE)
        return stats["ready"] + stats["in_flight"]

    def test_there_and_back_changes_nothing(self):
        (self.folder / "body").write_bytes(bytes(range(256)))
        self.millrace("publish", self.name, *EDGE, "--file", "body", "--key", "k", "--header", "a=b", "--id", "7")
        self.millrace("publish", self.name, *EDGE, "--key", "k", stdin=b"\n".join(b"[%d]" % n for n in range(499)))
        before = self.objects("peek", self.name, *EDGE, "--count", "999")

        self.assertEqual(self.millrace("move", self.name, *EDGE, "--to", URL), b"moved 500 messages\n")
        self.assertEqual(self.stored(), 0)
        self.assertEqual(self.millrace("move", self.name, "--to", EDGE[1]), b"moved 500 messages\n")
        after = self.objects("peek", self.name, *EDGE, "--count", "999")
        (self.assertCountEqual if BROKER == "sqs" else self.assertEqual)(after, before)
        self.assert_empty(self.name)

    def test_a_queue_is_not_moved_onto_itself_or_into_memory(self):
        self.millrace("publish", self.name, "kept")
        self.assertIn("onto itself", self.refusal(MILLRACE, "move", self.name, "--to", URL))
        self.assertIn("not durable", self.refusal(MILLRACE, "move", self.name, "--to", "memory:"))
        self.assertEqual(self.receive(self.name, 1), [b"kept"])

    def test_a_relay_outlasts_outages_of_the_far_broker(self):
        self.millrace("receive", self.name, "--wait", "0s")
        far = Broker()
        self.addCleanup(far.link.close)
        far.add_parameters("publish_timeout=1s")
        far.link.cut()
        self.store([0])
        relay = self.start(MILLRACE, "move", self.name, *EDGE, "--to", far.url, "--follow")

        # The first outage is there before the relay. Each lasts until the relay has had to give up on a try.
        for numbers in (range(1, 100), range(100, 200)):
            far.link.cut()
            self.store(numbers)
            self.await_true(lambda: "carrying on" in self.err.read_text())
            self.assertGreaterEqual(self.stored(), len(numbers))
            far.link.mend()
            self.await_true(lambda: self.stored() == 0 and "under way again" in self.err.read_text())
            self.err.write_text("")

        relay.send_signal(signal.SIGTERM)
        self.assertEqual((relay.wait(30), self.out.read_text()), (0, "moved 200 messages\n"), self.err.read_text())
        self.millrace("move", self.name, "--to", EDGE[1])
        arrived = self.millrace("receive", self.name, *EDGE, "--count", "999", "--wait", "0s")
        self.assertEqual(set(map(int, arrived.split())), set(range(200)))


if __name__ == "__main__":
    unittest.main()
