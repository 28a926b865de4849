"""A worker that is killed with its work finished out of order."""

import unittest

from programs import SUBJECT, URL, ProgramTest


class Kills(ProgramTest):
    def ready(self, name):
        return self.objects("stats", name)[0]["ready"]

    def test_a_commit_never_overtakes_unfinished_work(self):
        queue = self.name + "orders"
        for key, body in enumerate(["stuck", *"123456789"]):
            self.millrace("publish", queue, body, "--key", str(key))
        words = (SUBJECT, "--handle", "orders", "--concurrency", "4")
        env = {"MILLRACE_URL": URL + "?session.timeout.ms=2000"}

        worker = self.start(*words, env=env)
        self.await_output("stuck")
        self.await_true(lambda: self.ready(queue) == 1)
        worker.kill()
        worker.wait()

        self.start(*words, env=env)
        self.await_true(lambda: self.out.read_text().count("stuck") == 2)
        self.assertEqual(len(self.out.read_text().splitlines()), 11)
        self.assertEqual(self.ready(queue), 1)


if __name__ == "__main__":
    unittest.main()
