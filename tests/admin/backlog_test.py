"""What the admin endpoints say of each kind of broker, and of one that is not there."""

import re
import socket
import unittest

from programs import BROKER, PATIENCE, URL
from web import AdminTest, fetch


class Backlog(AdminTest):
    def test_the_broker_is_asked_for_backlog_and_dead_letters(self):
        self.millrace("publish", self.name + "orders", "--key", "k", stdin=b"fail\nstuck\n" + b"later\n" * 20)
        self.start_worker("--handle", "orders", "--set", "orders.retry.attempts=1", "--set", "orders.prefetch=1")
        self.await_output("stuck")
        self.await_metrics(dead_letters=1)
        # Some brokers count what is in flight, and what is acked but not yet committed.
        self.await_true(lambda: 19 <= self.metrics().get("backlog", 0) <= 22)

    @unittest.skipIf(BROKER == "sqlite", "a file has no port")
    def test_an_outage_fails_readiness_alone(self):
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        url = re.sub(r"127\.0\.0\.1:\d+", f"127.0.0.1:{closed.getsockname()[1]}", URL)
        worker = self.start_worker(env={"MILLRACE_URL": url})
        self.await_true(lambda: "trying again" in self.err.read_text())
        self.assertEqual((self.status("/livez"), self.status("/readyz")), (200, 503))
        self.assertIn('"orders" has no broker', fetch(self.admin + "/readyz").text)
        self.assertEqual(self.metrics()["connected"], 0)
        self.assertNotIn("backlog", self.metrics())
        worker.terminate()
        self.assertEqual(worker.wait(PATIENCE), 0)


if __name__ == "__main__":
    unittest.main()
