"""A replay of many letters: more than a window, or one of ActiveMQ's pages, can hold."""

import json
import signal
import unittest

from programs import MILLRACE, SUBJECT, ProgramTest

COUNT = 10_000
BODIES = [f"fail {'odd' if number % 2 else 'even'} {number:05}" for number in range(COUNT)]
WORKER = (SUBJECT, "--handle", "orders", "--set", "orders.attempts=1")


class Replay(ProgramTest):
    def setUp(self):
        super().setUp()
        self.queue = self.name + "orders"
        self.millrace("publish", self.queue, stdin="\n".join(BODIES).encode())
        self.call(*WORKER, "--drain")

    def letters(self):
        return sorted((letter["body"], letter["id"]) for letter in self.objects("dead", "list", self.queue))

    def replay(self, *words):
        return self.objects("dead", "replay", self.queue, *words)[0]["replayed"]

    def taken(self):
        """Empties the queue."""
        self.millrace("move", self.queue, "--to", "sqlite:taken.db")
        return self.objects("receive", self.queue, "--url", "sqlite:taken.db", "--count", "99999", "--wait", "0s")

    def replay_until(self, ending):
        """Sends a signal to a slow replay that has begun. Gives its exit code."""
        replay = self.start(MILLRACE, "dead", "replay", self.queue, "--rate", "200", "--json")
        self.await_true(lambda: self.millrace("peek", self.queue))
        replay.send_signal(ending)
        return replay.wait(60)

    def test_those_that_match_come_back_once_as_they_were_and_the_rest_stay(self):
        before = self.letters()
        self.assertEqual([body for body, _ in before], sorted(BODIES))
        self.assertEqual(self.replay("--match", "ODD"), COUNT // 2)
        self.assertEqual(self.letters(), before[: COUNT // 2])
        taken = self.taken()
        self.assertEqual(sorted((message["body"], message["id"]) for message in taken), before[COUNT // 2 :])
        self.assertEqual({(message["attempt"], "error" in message) for message in taken}, {(1, False)})

    def test_letters_that_fail_again_meanwhile_are_not_replayed_twice(self):
        worker = self.start(*WORKER)
        self.await_true(self.err.read_text)
        self.assertEqual(self.replay("--rate", "5000"), COUNT)
        self.await_true(lambda: self.out.read_text().count("\n") >= COUNT)
        worker.terminate()
        self.assertEqual(worker.wait(60), 0)
        self.assertEqual(sorted(self.out.read_text().splitlines()), sorted(f"orders {body}" for body in BODIES))
        self.assertEqual([body for body, _ in self.letters()], sorted(BODIES))

    def test_ctrl_c_loses_and_repeats_nothing(self):
        self.assertEqual(self.replay_until(signal.SIGINT), 130, self.err.read_text())
        result = json.loads(self.out.read_text())
        self.assertTrue(result["interrupted"] and 0 < result["replayed"] < COUNT, result)
        self.assertEqual(self.replay(), COUNT - result["replayed"])
        self.assertEqual(sorted(message["body"] for message in self.taken()), sorted(BODIES))

    def test_kill_9_loses_nothing(self):
        self.assertEqual(self.replay_until(signal.SIGKILL), -signal.SIGKILL)
        arrived = {message["body"] for message in self.taken()}
        self.assertTrue(0 < len(arrived) < COUNT, len(arrived))

        def all_have_arrived():  # What it held comes back when its lease or session ends.
            self.replay()
            arrived.update(message["body"] for message in self.taken())
            return arrived == set(BODIES)

        self.await_true(all_have_arrived)


if __name__ == "__main__":
    unittest.main()
