"""Nothing is lost when the worker is killed and the broker restarts."""

import os
import subprocess
import unittest

from programs import BROKER, SUBJECT, ProgramTest

COUNT = 100_000
LINE = len("orders 000000\n")


class Crashes(ProgramTest):
    def await_lines(self, count):
        self.await_true(lambda: self.out.stat().st_size >= count * LINE)

    def handled(self):
        return set(self.out.read_text().splitlines())

    def test_five_kills_and_a_broker_restart_lose_nothing(self):
        bodies = [f"{number:06}" for number in range(COUNT)]
        self.millrace("publish", self.name + "orders", stdin="\n".join(bodies).encode())
        words = (SUBJECT, "--handle", "orders", "--concurrency", "2")

        for kill in range(1, 6):
            worker = self.start(*words)
            self.await_lines(kill * COUNT // 10)
            worker.kill()
            worker.wait()

        worker = self.start(*words)
        self.await_lines(6 * COUNT // 10)
        if BROKER != "sqlite":
            subprocess.run([os.environ["BROKER_SCRIPT"], "kill", BROKER], check=True)
            self.assertLess(len(self.handled()), COUNT, "the broker must go while there is work left")
            subprocess.run([os.environ["BROKER_SCRIPT"], "start", BROKER], check=True)

        expected = {f"orders {body}" for body in bodies}
        self.await_lines(COUNT)
        self.await_true(lambda: expected <= self.handled())
        worker.terminate()
        self.assertEqual(worker.wait(30), 0, self.err.read_text())
        self.assert_empty(self.name + "orders.dead")


if __name__ == "__main__":
    unittest.main()
