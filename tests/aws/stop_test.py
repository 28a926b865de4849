"""A worker that is told to stop during SQS's longest poll."""

import os
import time
import unittest

from programs import SUBJECT, ProgramTest

GRACE = 25


class Stops(ProgramTest):
    def terminate_while_busy(self):
        self.queue = self.name + "orders"
        self.millrace("publish", self.queue, "slow")
        env = {"MILLRACE_URL": os.environ["BROKER_URL"] + "&poll_wait=20s"}
        worker = self.start(SUBJECT, "--handle", "orders", "--concurrency", "2", "--grace", f"{GRACE}s", env=env)
        self.await_output("slow")
        time.sleep(1)  # Nothing shows that the second slot's poll has reached the emulator.
        worker.terminate()
        self.await_output("finished")
        return worker

    def test_the_running_message_is_deleted_and_a_late_one_is_released(self):
        worker = self.terminate_while_busy()
        self.assertIsNone(worker.poll(), "it waits for its poll")
        self.millrace("publish", self.queue, "late")
        self.assertEqual(worker.wait(GRACE), 0, self.err.read_text())
        self.assertNotIn("late", self.out.read_text())
        [stats] = self.objects("stats", self.queue)
        self.assertEqual((stats["ready"], stats["in_flight"]), (1, 0))

    def test_no_poll_is_left_to_swallow_the_next_message(self):
        worker = self.terminate_while_busy()
        self.assertEqual(worker.wait(GRACE), 0, self.err.read_text())
        self.millrace("publish", self.queue, "next")
        [stats] = self.objects("stats", self.queue)
        self.assertEqual((stats["ready"], stats["in_flight"]), (1, 0))


if __name__ == "__main__":
    unittest.main()
