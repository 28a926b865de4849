"""faststream_peer.py publish|consume URL NAME WARM TOTAL, on RabbitMQ or Kafka."""

import asyncio
import sys
from collections import deque
from dataclasses import dataclass
from typing import Any
from urllib.parse import SplitResult, urlsplit

import msgspec
import uvloop
from faststream import AckPolicy
from faststream.kafka import KafkaBroker
from faststream.rabbit import Channel, RabbitBroker, RabbitQueue

NOTE = "x" * 190
WINDOW = 1000  # messages prefetched, or published and not yet confirmed


class Order(msgspec.Struct):
    id: int
    customer: str
    total: float
    note: str


decode = msgspec.json.Decoder(Order).decode


def encode(number: int) -> bytes:
    body: bytes = msgspec.json.encode(Order(number, f"customer-{number}", 12.5, NOTE))
    return body


@dataclass(slots=True)
class Tally:
    """Counts confirmed or handled orders and prints the two marks."""

    warm: int
    total: int
    count: int = 0
    sum: int = 0

    def add(self, number: int) -> bool:
        """Return whether this was the last order."""
        self.sum += number
        self.count += 1
        if self.count == self.warm:
            print("warm", flush=True)
        if self.count == self.total:
            print("done", self.sum, flush=True)
        return self.count == self.total


def faststream_options() -> dict[str, Any]:
    # The default logger writes two lines for each message. Dependency injection and its pydantic
    # validation are replaced by a decoder that builds and checks the Order in one msgspec pass.
    async def decoder(message: Any) -> Order:
        order: Order = decode(message.body)
        return order

    return {"logger": None, "apply_types": False, "decoder": decoder}


async def faststream_rabbit(publish: bool, url: SplitResult, name: str, tally: Tally) -> None:
    channel = Channel(prefetch_count=WINDOW, publisher_confirms=True)
    broker = RabbitBroker(url.geturl(), default_channel=channel, **faststream_options())
    queue = RabbitQueue(name, declare=False)
    if publish:
        numbers = iter(range(1, tally.total + 1))

        async def send() -> None:
            for number in numbers:
                await broker.publish(encode(number), queue, persist=True, content_type="application/json")
                tally.add(number)

        await broker.connect()
        await asyncio.gather(*(send() for _ in range(WINDOW)))  # each publish awaits its own confirm
    else:
        finished = asyncio.Event()

        @broker.subscriber(queue, ack_policy=AckPolicy.MANUAL, no_reply=True)
        async def handle(order: Order) -> None:
            last = tally.add(order.id)
            # One ack covers all earlier deliveries. That is safe because handlers start in
            # delivery order and nothing suspends them before this point.
            if last or tally.count % (WINDOW // 4) == 0:
                await broker.context.get_local("message").ack(multiple=True)
            if last:
                finished.set()

        await broker.start()
        await finished.wait()
    await broker.stop()


async def faststream_kafka(publish: bool, url: SplitResult, name: str, tally: Tally) -> None:
    broker = KafkaBroker(
        url.netloc,
        acks="all",
        enable_idempotence=True,
        linger_ms=5,
        max_batch_size=256 << 10,  # the default of 16 KiB holds only about 40 orders
        **faststream_options(),
    )
    if publish:
        await broker.connect()
        pending: deque[tuple[int, asyncio.Future[Any]]] = deque()
        for number in range(1, tally.total + 1):
            # no_confirm hands back the confirmation as a future, so that sends overlap.
            pending.append((number, await broker.publish(encode(number), name, no_confirm=True)))
            while pending and (len(pending) > 10 * WINDOW or number == tally.total or pending[0][1].done()):
                oldest, confirmation = pending.popleft()
                await confirmation
                tally.add(oldest)
    else:
        finished = asyncio.Event()

        async def decode_batch(message: Any) -> list[Order]:
            return [decode(body) for body in message.body]

        async def handle_batch(orders: list[Order]) -> None:
            for order in orders:
                if tally.add(order.id):
                    finished.set()

        # In batches, FastStream's own work is not done for each message. The default policy may commit before the
        # handler runs; ACK commits after it.
        broker.subscriber(
            name,
            group_id=name,
            auto_offset_reset="earliest",
            no_reply=True,
            ack_policy=AckPolicy.ACK,
            batch=True,
            max_records=10 * WINDOW,
            decoder=decode_batch,
        )(handle_batch)
        await broker.start()
        await finished.wait()
    await broker.stop()


def main() -> None:
    if len(sys.argv) != 6 or sys.argv[1] not in ("publish", "consume"):
        sys.exit(__doc__)
    job, address, name, warm, total = sys.argv[1:]
    url = urlsplit(address)._replace(query="")  # the queue exists, so its type does not matter
    program = {"amqp": faststream_rabbit, "kafka": faststream_kafka}.get(url.scheme)
    if not (program and url.hostname and url.port):
        sys.exit("the URL must be amqp: or kafka:, with a host and a port")
    uvloop.run(program(job == "publish", url, name, Tally(int(warm), int(total))))


if __name__ == "__main__":
    main()
