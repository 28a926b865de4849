"""An AMQP client that knows nothing of Millrace: plain_client.py URL COMMAND ARGUMENT..."""

import datetime
import decimal
import json
import sys
import time

import pika

TYPED_HEADERS = {
    "bool": True,
    "int": -7,
    "long": 2**40,
    "decimal": decimal.Decimal("3.14"),
    "time": datetime.datetime(2020, 1, 2, 3, 4, 5),
    "void": None,
    "bytes": b"\x00\xff",
    "table": {"a": {"b": 1}},
    "array": [1, "two", None],
    "text": "plain",
}
KEPT_PROPERTIES = {
    "content_encoding": "identity",
    "correlation_id": "c-1",
    "reply_to": "answers",
    "type": "order",
    "app_id": "shop",
    "priority": 3,
    "timestamp": 1577934245,
}


def declare_queue(channel, name, arguments="{}"):
    channel.queue_declare(name, durable=True, arguments=json.loads(arguments))


def delete_queue(channel, name):
    channel.queue_delete(name)


def declare_exchange(channel, name, kind, durability="durable"):
    channel.exchange_declare(name, kind, durable=durability == "durable")


def delete_exchange(channel, name):
    channel.exchange_delete(name)


def consumers(channel, name):
    print(channel.queue_declare(name, passive=True).method.consumer_count)


def send_job(channel, name, body):
    """Bare JSON through the default exchange, with no id and no declaration."""
    properties = pika.BasicProperties(content_type="application/json", delivery_mode=2, headers={"from": "pika"})
    channel.basic_publish("", name, body, properties, mandatory=True)


def take_job(channel, name):
    """Declares as a worker does, and prints the next message."""
    declare_queue(channel, name)
    print("ready", flush=True)
    channel.basic_qos(prefetch_count=1)
    method, properties, body = next(channel.consume(name, inactivity_timeout=20))
    print(body.decode(), properties.content_type, properties.delivery_mode, properties.message_id, properties.headers)
    channel.basic_ack(method.delivery_tag)


def broadcast(channel, name, body):
    declare_exchange(channel, name, "fanout")
    channel.basic_publish(name, "", body)


def listen(channel, name):
    """Prints the next broadcast, through a private queue."""
    declare_exchange(channel, name, "fanout")
    queue = channel.queue_declare("", exclusive=True, auto_delete=True).method.queue
    channel.queue_bind(queue, name)
    print("ready", flush=True)
    print(next(channel.consume(queue, auto_ack=True, inactivity_timeout=20))[2].decode())


def send_typed(channel, name):
    headers = {**TYPED_HEADERS, "CC": ["nowhere"]}
    properties = pika.BasicProperties(headers=headers, expiration="600000", user_id="guest", **KEPT_PROPERTIES)
    channel.basic_publish("", name, b"typed", properties, mandatory=True)


def check_typed(channel, name):
    _, properties, _ = next(channel.consume(name, auto_ack=True, inactivity_timeout=20))
    assert properties.headers == TYPED_HEADERS, properties.headers
    assert {key: getattr(properties, key) for key in KEPT_PROPERTIES} == KEPT_PROPERTIES, properties
    assert (properties.expiration, properties.user_id) == (None, None), properties
    print("intact")


def call(channel, name, way, body):
    """Prints the reply to a request. The way is "private", for a queue of its own, or "direct"."""
    queue = "amq.rabbitmq.reply-to" if way == "direct" else channel.queue_declare("", exclusive=True).method.queue
    replies = []
    channel.basic_consume(queue, lambda _channel, _method, *reply: replies.append(reply), auto_ack=True)
    channel.basic_publish("", name, body, pika.BasicProperties(reply_to=queue, correlation_id="c-1"), mandatory=True)
    deadline = time.monotonic() + 20
    while not replies and time.monotonic() < deadline:
        channel.connection.process_data_events(1)
    [(properties, reply)] = replies
    print(reply.decode(), properties.correlation_id)


def serve(channel, name):
    """Answers one request in capitals, and prints its reply address."""
    declare_queue(channel, name)
    method, request, body = next(channel.consume(name, inactivity_timeout=20))
    properties = pika.BasicProperties(correlation_id=request.correlation_id)
    channel.basic_publish("", request.reply_to, body.upper(), properties)
    channel.basic_ack(method.delivery_tag)
    print(request.reply_to)


def send_bare(channel, name, *bodies):
    """With no properties at all."""
    for body in bodies:
        channel.basic_publish("", name, body, mandatory=True)


def main(url, command, *arguments):
    with pika.BlockingConnection(pika.URLParameters(url)) as connection:
        channel = connection.channel()
        channel.confirm_delivery()
        globals()[command](channel, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
