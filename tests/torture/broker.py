"""The broker that scripts/with-broker names, and a way to it that can be broken."""

import contextlib
import http.client
import json
import os
import re
import sqlite3
import subprocess
from dataclasses import dataclass

from relay import LOOPBACK, Relay


@dataclass(frozen=True)
class Traits:
    rate: int  # Messages a second that leave room on two cores to catch up after a fault.
    orders_across_workers: bool
    longest_pause: float = 3  # Seconds. Where a lease is short, enough to lose it.
    parameters: str = ""


TRAITS = {
    "sqlite": Traits(800, True, longest_pause=6),
    "rabbitmq3": Traits(800, False),
    "rabbitmq4": Traits(800, False),
    "activemq": Traits(800, False),
    "kafka": Traits(800, True, longest_pause=13, parameters="partitions=6"),
    "sqs": Traits(200, True, longest_pause=5, parameters="poll_wait=1s"),
}


class WriteLock:
    """SQLite has no link to break. Another program that holds the write lock has the same effect."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._holder: sqlite3.Connection | None = None

    def freeze(self) -> None:
        if self._holder is None:
            self._holder = sqlite3.connect(self._path, timeout=60, isolation_level=None)
            self._holder.execute("BEGIN IMMEDIATE")

    def mend(self) -> None:
        if self._holder is not None:
            self._holder.close()
            self._holder = None

    cut = freeze
    close = mend


def port_of(url: str) -> int:
    return int(re.findall(rf"{re.escape(LOOPBACK)}:(\d+)", url)[0])


class Broker:
    def __init__(self) -> None:
        self.name = os.environ["BROKER_NAME"]
        self.traits = TRAITS[self.name]
        self.url = os.environ["BROKER_URL"]
        self.link: Relay | WriteLock
        if self.name == "sqlite":
            self.link = WriteLock(self.url.removeprefix("sqlite:"))
        else:
            self.link = self._open_relay()
            self.url = self.url.replace(f":{port_of(self.url)}", f":{self.link.port}")
        if self.traits.parameters:
            self.add_parameters(self.traits.parameters)

    def _open_relay(self) -> Relay:
        if self.name != "kafka":
            return Relay(port_of(self.url))
        # Kafka tells its clients where to connect. This listener names the port after its own.
        port = port_of(self.control("url", "relayed"))
        return Relay(port, port + 1)

    def use_as_given(self) -> None:
        """Leaves out the relay, and goes back to the driver's defaults."""
        self.url = os.environ["BROKER_URL"]

    def add_parameters(self, parameters: str) -> None:
        self.url += ("&" if "?" in self.url else "?") + parameters

    def shorten_lease(self, queue: str) -> None:
        """Makes an SQS queue that hides messages for 3 s rather than 20, so that a pause can outlast a lease."""
        attributes = {"VisibilityTimeout": "3"} | ({"FifoQueue": "true"} if queue.endswith(".fifo") else {})
        headers = {"Content-Type": "application/x-amz-json-1.0", "X-Amz-Target": "AmazonSQS.CreateQueue"}
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, port_of(self.url))) as emulator:
            emulator.request("POST", "/", json.dumps({"QueueName": queue, "Attributes": attributes}), headers)
            if (reply := emulator.getresponse()).status != http.HTTPStatus.OK:
                raise OSError(f"cannot create {queue}: {reply.read().decode()}")

    def control(self, verb: str, *words: str) -> str:
        """Runs a verb of scripts/brokers."""
        return subprocess.check_output([os.environ["BROKER_SCRIPT"], verb, self.name, *words], text=True)
