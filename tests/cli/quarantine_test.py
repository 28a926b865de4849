"""A message that crashes the worker is found, and no other is blamed."""

import json
import os
import resource
import subprocess
import time
import unittest
import urllib.request

from programs import BROKER, PATIENCE, SUBJECT, ProgramTest

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class Quarantine(ProgramTest):
    def setUp(self):
        super().setUp()
        self.state = self.folder / "state"
        self.env = {"MILLRACE_STATE_DIR": str(self.state)}

    def publish(self, queue, bodies):
        if BROKER == "sqs":
            # What a crashed worker held stays hidden for the queue's visibility timeout, so this one is short.
            request = json.dumps({"QueueName": self.name + queue, "Attributes": {"VisibilityTimeout": "3"}}).encode()
            headers = {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": "AmazonSQS.CreateQueue"}
            urllib.request.urlopen(urllib.request.Request(os.environ["AWS_ENDPOINT_URL"], request, headers)).close()
        self.millrace("publish", self.name + queue, stdin="\n".join(bodies).encode())

    def dead(self, queue, *words):
        return self.objects("receive", f"{self.name}{queue}.dead", "--count", "9", "--wait", "500ms", *words)

    def check_found(self, poison):
        naps = [f"nap {number}" for number in range(20)]
        self.publish("orders", [*naps[:2], poison, *naps[2:]])
        self.publish("audit", naps)
        handled = set()
        for _ in range(6):
            words = [SUBJECT, "--concurrency", "3", "--messaging-only", "--drain"]
            done = subprocess.run(
                words, capture_output=True, env=self.environment(self.env), timeout=PATIENCE, check=False
            )
            handled.update(done.stdout.decode().splitlines())
            if done.returncode != 0 and BROKER == "sqs":
                time.sleep(3)  # SQS cannot tell that the worker has gone, and gives no sign when its leases end.
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertLessEqual({f"{queue} {nap}" for queue in ("orders", "audit") for nap in naps}, handled)
        [letter] = self.dead("orders")
        self.assertEqual(letter["body"], poison)
        self.assertIn("crashed 3 times", letter["error"])
        self.assertEqual(self.dead("audit"), [])

    def test_a_segfault_is_found_within_five_restarts(self):
        self.check_found("segfault")

    def test_an_abort_in_deferred_work_is_found_too(self):
        self.check_found("abort later")

    def test_kills_from_outside_blame_nothing_while_there_is_progress(self):
        self.publish("orders", [f"nap {number:03}" for number in range(100)])
        for _ in range(8):
            worker = self.start(SUBJECT, "--handle", "orders", "--concurrency", "2", env=self.env)
            self.await_true(lambda: len(self.out.read_text().splitlines()) >= 6)
            worker.kill()
            worker.wait()
            self.out.unlink()
        self.call(SUBJECT, "--handle", "orders", "--concurrency", "8", "--drain", env=self.env)
        self.assertEqual(self.dead("orders"), [])

    def test_an_exit_on_purpose_leaves_no_suspect(self):
        self.publish("orders", ["stuck"])
        worker = self.start(SUBJECT, "--handle", "orders", "--grace", "50ms", env=self.env)
        self.await_output("orders stuck")
        self.assertNotEqual(list(self.state.iterdir()), [])
        worker.terminate()
        self.assertEqual(worker.wait(10), 1)
        self.assertEqual(list(self.state.iterdir()), [])

    def test_the_start_line_says_when_there_is_no_state_folder(self):
        env = {"MILLRACE_STATE_DIR": None, "XDG_STATE_HOME": None, "HOME": None}
        self.assertIn(b"MILLRACE_STATE_DIR", self.call(SUBJECT, "--handle", "orders", "--drain", env=env).stderr)


if __name__ == "__main__":
    unittest.main()
