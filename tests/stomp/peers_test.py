"""Clients and servers that are not ours: stomp.py, ActiveMQ's JMS client, and stubs."""

import base64
import os
import queue
import socketserver
import subprocess
import threading
import time
import unittest
from pathlib import Path
from urllib.parse import urlsplit

import stomp
from programs import MILLRACE, PATIENCE, SUBJECT, URL, ProgramTest

BODIES = ["é😀".encode(), b"a\0b\0", b""]
JARS = ["activemq-client", "geronimo-jms_1.1_spec", "geronimo-j2ee-management-1.1-spec", "hawtbuf", "slf4j-api"]


def body_of(message):
    return message["body"].encode() if "body" in message else base64.b64decode(message["body_base64"])


class Peers(ProgramTest):
    def received(self, count, *words):
        return self.objects("receive", self.name, "--count", str(count), "--wait", "30s", *words)


class StompPy(Peers):
    def setUp(self):
        super().setUp()
        self.frames = queue.Queue()
        listener = stomp.ConnectionListener()
        listener.on_message = self.frames.put
        self.peer = stomp.Connection12([("127.0.0.1", urlsplit(URL).port)], auto_decode=False)
        self.peer.set_listener("test", listener)
        self.peer.connect(wait=True)
        self.addCleanup(self.peer.disconnect)

    def test_it_reads_what_we_publish(self):
        self.peer.subscribe("/queue/" + self.name, id="1")
        for body in BODIES:
            (self.folder / "body").write_bytes(body)
            self.millrace("publish", self.name, "--file", "body", "--header", "odd=a:b\\c\nd", "--key", "k")
            frame = self.frames.get(timeout=PATIENCE)
            self.assertEqual(frame.body, body)
            expected = {"odd": "a:b\\c\nd", "millrace-key": "k", "persistent": "true"}
            self.assertLessEqual(expected.items(), frame.headers.items())

    def test_a_group_reads_what_it_sends_to_a_virtual_topic(self):
        group = ("--topic", "--group", "g")
        self.millrace("receive", self.name, "--wait", "0", *group)
        for body in BODIES:
            headers = {"odd": "a:b\nd", "millrace-key": "k", "priority": "6", "correlation-id": "c"}
            self.peer.send("/topic/VirtualTopic." + self.name, body, headers=headers)
        seen = [(body_of(message), message["key"], message["headers"]) for message in self.received(3, *group)]
        self.assertEqual(seen, [(body, "k", {"odd": "a:b\nd"}) for body in BODIES])


class Jms(Peers):
    def exchange(self, source, count, target, *text):
        address = subprocess.check_output([os.environ["BROKER_SCRIPT"], "url", "activemq", "jms"], text=True).strip()
        path = ":".join(f"/usr/share/java/{jar}.jar" for jar in JARS)
        program = Path(__file__).with_name("JmsPeer.java")
        lines = self.call("java", "-cp", path, program, address, source, target, str(count), *text).stdout.decode()
        return [dict(part.split("=", 1) for part in line.split("|")) for line in lines.splitlines()]

    def test_messages_pass_both_ways(self):
        self.millrace("publish", self.name + "out", "é", "--header", "a=b", "--header", "type=mine")
        self.millrace("publish", self.name + "out", "é", "--url", URL + "?jms_type=text")
        as_bytes, as_text = self.exchange(self.name + "out", 2, self.name)
        expected = {"bytes": "2", "persistent": "true", "a": "b", "type": "null", "millrace-header-type": "mine"}
        self.assertLessEqual(expected.items(), as_bytes.items())
        self.assertEqual(as_text["text"], "é")

        text, binary = self.received(2)
        self.assertEqual((text["body"], text["headers"]), ("línea 😀\0", {"odd": "a:b\\c\n", "number": "7"}))
        self.assertEqual((body_of(binary), binary["headers"]), (b"\0\1\0", {}))

    def test_a_dead_letter_keeps_its_jms_fields_and_never_expires(self):
        self.exchange(self.name + "none", 0, self.name + "orders", "fail")
        self.call(SUBJECT, "--handle", "orders", "--set", "orders.retry.attempts=1", "--drain")
        (text,) = self.exchange(self.name + "orders.dead", 1, self.name + "none")
        expected = {"text": "fail", "correlation": "c-1", "type": "Order", "reply": "queue://answers"}
        self.assertLessEqual((expected | {"priority": "8", "expires": "0", "number": "7"}).items(), text.items())

    def test_a_body_that_stomp_cannot_carry_is_kept_whole_by_the_broker(self):
        self.millrace("publish", self.name, "", "--url", URL + "?jms_type=text")
        self.exchange(self.name + "none", 0, self.name, "opaque")
        self.assertEqual([body_of(message) for message in self.received(4)], [b""] * 4)
        self.assert_empty(self.name)
        kept = self.exchange("ActiveMQ.DLQ", 3, self.name + "none")
        self.assertEqual([message.get("value") for message in kept], ["in a map", "in an object", "in a stream"])


class Stub(socketserver.BaseRequestHandler):
    """Answers one byte at a time, with heart-beats between its frames."""

    def say(self, frame):
        for byte in b"\n" + frame + b"\0\r\n":
            self.request.sendall(bytes([byte]))
            time.sleep(0.0002)

    def handle(self):
        unread = b""
        while data := self.request.recv(65536):
            *frames, unread = (unread + data).split(b"\0")
            for frame in frames:
                command, *lines = frame.strip().split(b"\n")
                self.answer(command, dict(line.split(b":", 1) for line in lines))

    def answer(self, command, headers):
        message = b"MESSAGE\nsubscription:%s\nmessage-id:%d\nack:1\n"
        if command == b"CONNECT":
            self.say(b"CONNECTED\nversion:1.2\nserver:%s\n\n" % self.server.product)
        elif b"receipt" in headers:
            self.say(b"RECEIPT\nreceipt-id:%s\n\n" % headers[b"receipt"])
        elif b"browser" in headers:
            self.say(b"MESSAGE\nsubscription:%s\nbrowser:end\n\n" % headers[b"id"])
        elif command == b"SUBSCRIBE":
            for number, body in enumerate([*BODIES, BODIES[0], b""]):
                length = b"content-length:%d\n" % len(body) if number < len(BODIES) else b""
                self.say(message % (headers[b"id"], number) + length + b"\n" + body)


class Stubs(Peers):
    def serve(self, product):
        server = self.enterContext(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Stub))
        server.product = product
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.shutdown)
        return f"stomp://127.0.0.1:{server.server_address[1]}"

    def test_bodies_are_exact_with_and_without_a_length(self):
        messages = self.received(5, "--url", self.serve(b"ActiveMQ/5.17.2"))
        self.assertEqual([body_of(message) for message in messages], [*BODIES, BODIES[0], b""])

    def test_another_kind_of_server_is_refused(self):
        for product in (b"ActiveMQ-Artemis/2.40.0", b"RabbitMQ/4.1.0"):
            line = self.call(MILLRACE, "publish", "q", "x", "--url", self.serve(product), code=2).stderr
            self.assertIn(product, line)
            self.assertIn(b"needs ActiveMQ Classic", line)


if __name__ == "__main__":
    unittest.main()
