"""A STOMP client that knows nothing of Millrace: plain_client.py URL COMMAND ARGUMENT..."""

import queue
import sys
from urllib.parse import urlsplit

import stomp

FRAMES = queue.Queue()


def call(peer, name, reply_to, body):
    """Prints the reply to a request."""
    peer.subscribe(reply_to, id="replies")
    peer.send("/queue/" + name, body, headers={"reply-to": reply_to, "correlation-id": "c:1"})
    reply = FRAMES.get(timeout=20)
    print(reply.body, reply.headers["correlation-id"])


def serve(peer, name):
    """Answers one request in capitals, and prints its reply address."""
    peer.subscribe("/queue/" + name, id="requests")
    request = FRAMES.get(timeout=20)
    address = request.headers["reply-to"]
    peer.send(address, request.body.upper(), headers={"correlation-id": request.headers["correlation-id"]})
    print(address)


def exists(peer, address):
    """Prints whether the broker takes a message for a temporary queue."""
    peer.send(address, "", receipt="sent")
    print(FRAMES.get(timeout=20).cmd == "RECEIPT")


def send_bare(peer, name, *bodies):
    """With no headers of its own."""
    for body in bodies:
        peer.send("/queue/" + name, body)


def main(url, command, *arguments):
    listener = stomp.ConnectionListener()
    listener.on_message = listener.on_error = listener.on_receipt = FRAMES.put
    peer = stomp.Connection12([("127.0.0.1", urlsplit(url).port)])
    peer.set_listener("frames", listener)
    peer.connect(wait=True)
    globals()[command](peer, *arguments)
    peer.disconnect(receipt="gone")
    FRAMES.get(timeout=20)


if __name__ == "__main__":
    main(*sys.argv[1:])
