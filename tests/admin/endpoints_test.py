"""A worker's /metrics, /livez and /readyz, and the server behind them."""

import socket
import unittest
from urllib.parse import urlsplit

from programs import PATIENCE, SUBJECT
from web import AdminTest, fetch


class Metrics(AdminTest):
    def test_they_count_what_happened_and_promtool_accepts_them(self):
        self.millrace("publish", self.name + "orders", stdin=b"a\nb\nfail\n")
        self.start_worker("--set", "orders.retry.attempts=2", "--set", "orders.retry.backoff=1ms", "--concurrency", "3")
        self.await_metrics(handled_total=2, retried_total=1, dead_lettered_total=1, in_flight=0, connected=1)
        self.await_metrics(backlog=0, delayed=0, dead_letters=1)
        self.assertEqual(self.metrics("audit")["handled_total"], 0)
        response = fetch(self.admin + "/metrics")
        self.assertIn("version=0.0.4", response.headers["Content-Type"])
        self.promtool("check", "metrics", stdin=response.text)


class Probes(AdminTest):
    def test_a_stuck_handler_fails_liveness_and_is_named(self):
        self.start_worker("--set", "orders.timeout=50ms")
        self.await_true(lambda: self.status("/readyz") == 200)
        self.assertEqual(self.status("/livez"), 200)
        self.millrace("publish", self.name + "orders", "stuck")
        self.await_true(lambda: self.status("/livez") == 503)
        self.assertIn('"orders"', fetch(self.admin + "/livez").text)
        self.assertEqual(self.metrics()["stuck"], 1)

    def test_a_worker_that_is_stopping_is_live_but_not_ready(self):
        self.millrace("publish", self.name + "orders", "stuck")
        worker = self.start_worker()
        self.await_output("stuck")
        worker.terminate()
        self.await_true(lambda: self.status("/readyz") == 503)
        self.assertEqual(self.status("/livez"), 200)


class Address(AdminTest):
    def test_a_port_alone_is_on_loopback(self):
        self.start_worker(admin=":0")
        self.assertRegex(self.admin, r"^http://127\.0\.0\.1:[1-9]\d*$")

    def test_a_bad_or_busy_one_fails_before_any_message_is_fetched(self):
        self.millrace("publish", self.name + "orders", "untouched")
        for bad in ["localhost", "65536", "127.0.0.1:", "::1:80", "http://127.0.0.1:80"]:
            self.assertIn("bad admin address", self.refusal(SUBJECT, "--drain", "--admin", bad))
        busy = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.assertIn("in use", self.refusal(SUBJECT, "--drain", "--admin", str(busy.getsockname()[1]), code=1))
        self.assertEqual(self.receive(self.name + "orders", 1), [b"untouched"])


class Server(AdminTest):
    def setUp(self):
        super().setUp()
        self.worker = self.start_worker()

    def connect(self):
        return self.enterContext(socket.create_connection(("127.0.0.1", urlsplit(self.admin).port), PATIENCE))

    def test_it_answers_mistakes_and_carries_on(self):
        self.assertEqual(self.status("/nothing"), 404)
        self.assertEqual(fetch(self.admin + "/livez", "x").status, 405)
        self.assertEqual(fetch(self.admin + "/livez", "x" * 1_000_000).status, 413)
        self.assertEqual(fetch(self.admin + "/livez", headers={"Cookie": "x" * 100_000}).status, 413)
        client = self.connect()
        client.sendall(b"\x16\x03\x01 not HTTP\r\n\r\n")
        self.assertIn(b" 400 ", client.recv(100))
        self.assertEqual(self.status("/livez?verbose"), 200)
        self.assertEqual(fetch(self.admin + "/livez", method="HEAD").status, 200)

    def test_idle_clients_delay_neither_a_probe_nor_a_stop(self):
        idle = [self.connect() for _ in range(100)]
        self.assertEqual(self.status("/livez"), 200)
        self.assertEqual(idle[0].recv(1), b"")
        self.worker.terminate()
        self.assertEqual(self.worker.wait(PATIENCE), 0)

    def test_half_a_request_is_dropped_in_time(self):
        client = self.connect()
        client.sendall(b"GET /livez HTTP/1.1\r\n")
        self.assertEqual(client.recv(1), b"")


if __name__ == "__main__":
    unittest.main()
