"""How soon a worker's messages are free again after it dies, and how soon it ends when told to."""

import time
import unittest

from stage import ORDERED, UNORDERED, Actor
from staged import StagedTest

GRACE = 3
MARGIN = 2


class RecoveryTest(StagedTest):
    def worker_with_messages_in_hand(self, flaw: str, *words: str) -> Actor:
        self.stage.finish(self.stage.start_publisher(seed=1, rate=1000, count=30))
        worker = self.stage.start("worker", *words, flaw=flaw)
        self.stage.wait_until(lambda: self.ledger.count("kept"), "the worker to take a message")
        return worker


class Orphans(RecoveryTest):
    def test_a_killed_workers_messages_reach_another_in_time(self) -> None:
        self.broker.use_as_given()
        self.stage.kill(self.worker_with_messages_in_hand("hang", "--handle", "work", *ORDERED))
        killed = time.monotonic()
        self.stage.start("worker", *UNORDERED, *ORDERED)
        self.stage.wait_until(lambda: not self.ledger.owed, "every message to be handled")
        seconds = time.monotonic() - killed
        print(f"all were handled {seconds:.1f} s after the kill")
        self.assertEqual(self.ledger.count("confirmed"), 30)
        self.assertLess(seconds, 5 if self.broker.name == "sqlite" else 30)


class FrozenBroker(RecoveryTest):
    def log_of_overdue_stop(self, flaw: str) -> str:
        worker = self.worker_with_messages_in_hand(flaw, "--handle", "work", "--grace", f"{GRACE}s")
        self.broker.link.freeze()
        worker.process.terminate()
        told = time.monotonic()
        self.stage.finish(worker, code=1)
        self.assertLess(time.monotonic() - told, GRACE + MARGIN)
        return worker.log.read_text()

    def test_a_stop_with_publishes_pending_ends_in_time_and_says_what_was_left(self) -> None:
        self.assertRegex(self.log_of_overdue_stop("linger"), r'grace period .* "work" has [1-9]\d* unfinished')

    def test_a_stop_with_acks_pending_ends_in_time_and_says_what_was_left(self) -> None:
        self.assertRegex(self.log_of_overdue_stop("dawdle"), "the last acks")

    def test_a_stop_with_a_handler_that_never_returns_ends_in_time_and_says_what_was_left(self) -> None:
        self.assertRegex(self.log_of_overdue_stop("hang"), r'grace period .* "work" has [1-9]\d* unfinished')


if __name__ == "__main__":
    unittest.main()
