"""Resident memory must not grow with the number of messages."""

import os
import re
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stage import Actor
from staged import StagedTest

MILLION = 1_000_000
ENDLESS = 10**12
# Room for the allocator, and for windows that happen to be fuller. Over nine million messages it is a byte for each.
SLACK_MIB = 8
# Its window is the deepest, and on a busy machine may not have filled by the first look.
KAFKA_PUBLISHER_SLACK_MIB = 16


def resident_mib_at(actor: Actor, count: int) -> float:
    """Waits until the program has moved that many messages."""
    assert actor.process.stdout is not None
    if not any(int(line) >= count for line in actor.process.stdout):
        raise actor.failure(f"ended before message {count}")
    status = Path(f"/proc/{actor.process.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+) kB", status)[0]) / 1024


class MemoryTest(StagedTest):
    def flood(self, verb: str, number: int) -> Actor:
        actor = self.stage.launch("flood", verb, number, stdout=subprocess.PIPE)
        assert actor.process.stdout is not None
        self.addCleanup(actor.process.stdout.close)
        return actor

    def assert_flat(self, role: str, actor: Actor, first: int, last: int) -> None:
        before, after = resident_mib_at(actor, first), resident_mib_at(actor, last)
        print(f"{role}: {before:.1f} MiB at {first} messages, and {after:.1f} MiB at {last}")
        deep = role == "publisher" and os.environ["BROKER_NAME"] == "kafka"
        self.assertLess(after, before + (KAFKA_PUBLISHER_SLACK_MIB if deep else SLACK_MIB))


class Flowing(MemoryTest):
    def setUp(self) -> None:
        super().setUp()
        self.broker.use_as_given()  # The relay would only slow these down.

    def assert_publisher_flat(self, first: int, last: int) -> None:
        publisher = self.flood("publish", ENDLESS)
        self.assert_flat("publisher", publisher, first, last)
        resident_mib_at(publisher, last + 100_000)  # By now, the first `last` are confirmed.
        self.stage.kill(publisher)
        self.assertEqual(publisher.log.read_text(), "")


class TenMillion(Flowing):
    def test_memory_is_flat_from_one_million_messages_to_ten(self) -> None:
        with ThreadPoolExecutor() as pool:
            publishing = pool.submit(self.assert_publisher_flat, MILLION, 10 * MILLION)
            self.assert_flat("worker", self.flood("consume", 0), MILLION, 10 * MILLION)
            publishing.result()


class Backlog(Flowing):
    def test_memory_is_flat_while_a_million_pile_up_and_a_slow_handler_works_them_off(self) -> None:
        self.assert_publisher_flat(MILLION // 5, MILLION)
        self.assert_flat("worker", self.flood("consume", 5), MILLION // 5, MILLION)


class BrokerDown(MemoryTest):
    def test_memory_is_flat_while_publishers_keep_calling(self) -> None:
        self.broker.add_parameters("publish_timeout=1s")
        publisher = self.flood("publish", ENDLESS)
        resident_mib_at(publisher, 1000)
        self.broker.link.cut()
        self.assert_flat("publisher", publisher, 50_000, 200_000)
        self.assertIn("cannot publish", publisher.log.read_text())


if __name__ == "__main__":
    unittest.main()
