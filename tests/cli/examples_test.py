"""The examples do what the manual says, on a real broker."""

import json
import re
import unittest
from pathlib import Path

from programs import BROKER, BUILD, ProgramTest


class Examples(ProgramTest):
    def own_queue(self, handle):
        return ("--drain", "--set", f"{handle}.destination={self.name}")

    def test_hello(self):
        self.millrace("publish", self.name, '{"id":1,"customer":"Ada","total":9.5}')
        self.assertEqual(self.example("hello", *self.own_queue("orders")), ["Ada owes 9.5"])

    def test_demo(self):
        charged = [f"charged order {order} on attempt {attempt}" for order, attempt in ((1, 1), (2, 2), (4, 1))]
        self.assertEqual(
            sorted(self.example("demo")), [*charged, "dead letter: order 3, because the card was declined"]
        )

    def test_job_worker(self):
        self.millrace("publish", self.name, '{"names":["queue","topic"]}')
        lines = self.example("job_worker", *self.own_queue("example.greet"))
        self.assertEqual(sorted(lines), ["Hello, queue!", "Hello, topic!"])

    def test_several_handlers(self):
        self.millrace("publish", self.name, '{"id":1,"total":3}')
        lines = self.example("several_handlers", *self.own_queue("orders"))
        self.assertEqual(lines[-2:], ["attempt 2: calling receipt", "receipt: sent for order 1"])
        self.assertEqual(lines.count("ledger: 3 so far"), 1)

    def test_event_bus(self):
        lines = sorted(self.example("event_bus"))
        self.assertEqual(lines, ["mailer: welcome, user7@example.com", "sessions: signed out user 7"])

    def test_roles(self):
        self.assertEqual(self.example("roles", stdin=b"a.jpg\n", env={"MILLRACE_RUN": "serve"}), ["accepted a.jpg"])
        self.assertEqual(self.example("roles", "--drain", env={"MILLRACE_RUN": "worker"}), ["resized a.jpg to 800"])

    def test_publishing(self):
        self.assertEqual(self.example("publishing"), ["the numbers add up to 5050"])

    def test_deferring(self):
        self.millrace("publish", self.name, stdin=b"a\nb")
        self.assertEqual(sorted(self.example("deferring", *self.own_queue("downloads"))), ["fetched a", "fetched b"])

    def test_once(self):
        self.assertEqual(self.example("once"), ["charged Ada 950"])
        self.assertEqual(self.example("once"), [])

    def test_any_language(self):
        (self.folder / "commands").symlink_to(Path(__file__).resolve().parents[2] / "examples/commands")
        bodies = {"names": b"Ada", "orders": b'{"customer":"Ada","total":9.5}\n[]', "amounts": b"40\nx\n2"}
        flags = ["--drain"]
        for handle, lines in bodies.items():
            self.millrace("publish", self.name + handle, stdin=lines)
            flags += ["--set", f"{handle}.destination={self.name}{handle}"]
        done = self.call(BUILD / "examples/example_any_language", *flags)
        self.assertRegex(done.stdout, rb"(?s)C\+\+ saw Ada\n.*Hello, Ada! This is attempt 1\.\n")
        self.assertEqual(sum(map(int, re.findall(rb"adds up to (\d+)", done.stdout))), 42)
        self.assertIn(b"charged Ada 9.5", done.stderr)
        self.assertEqual(self.receive(self.name + "orders.dead", 1), [b"[]"])
        self.assertEqual(self.receive(self.name + "amounts.dead", 1), [b"x"])

    def test_batches(self):
        self.millrace("publish", self.name, stdin=b'{"sensor":"a","degrees":20}\n{"sensor":"b","degrees":-300}')
        self.assertEqual(self.example("batches", *self.own_queue("readings")), ["stored a"])
        self.assertEqual(self.receive(self.name + ".dead", 1), [b'{"sensor":"b","degrees":-300}'])

    def test_replies(self):
        refused = BROKER in ("kafka", "sqs")
        self.assertEqual(self.example("replies", code=int(refused)), [] if refused else ["it costs 420 cents"])

    def test_tracing(self):
        trace = "0af7651916cd43dd8448eb211c80319c"
        self.millrace("publish", self.name, "{}", "--header", f"traceparent=00-{trace}-b7ad6b7169203331-01")
        lines = self.example("tracing", *self.own_queue("order"), "--set", f"ship.destination={self.name}s")
        spans = [json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"][0] for line in lines]
        order, ship = sorted(spans, key=lambda span: span["name"])
        self.assertEqual((order["traceId"], order["parentSpanId"]), (trace, "b7ad6b7169203331"))
        self.assertEqual((ship["traceId"], ship["parentSpanId"]), (trace, order["spanId"]))

    def test_tracing_starts_afresh_after_a_malformed_parent(self):
        self.millrace("publish", self.name, "{}", "--header", f"traceparent=00-{'Z' * 32}-b7ad6b7169203331-01")
        lines = self.example("tracing", *self.own_queue("order"), "--set", f"ship.destination={self.name}s")
        self.assertEqual(len(lines), 2)


if __name__ == "__main__":
    unittest.main()
