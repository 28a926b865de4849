"""`millrace check` gives the guarantees, or names the cause and what to try."""

import os
import re
import socket
import subprocess
import unittest

from programs import BROKER, MILLRACE, URL, ProgramTest


def brokers(*words):
    return subprocess.check_output([os.environ["BROKER_SCRIPT"], *words], text=True).strip()


class Check(ProgramTest):
    def assert_refused(self, url, cause, advice, name=None):
        line = self.refusal(MILLRACE, "check", name or self.name, "--url", url, code=1)
        self.assertRegex(line, f"(?i){cause}")
        self.assertRegex(line, f"(?i); check .*({advice})")
        self.assertEqual(line.count("; check "), 1, line)
        self.assertNotRegex(line, "hunter2|open-sesame")


class Guarantees(Check):
    def test_it_gives_them_and_consumes_nothing(self):
        self.millrace("publish", self.name, "kept")
        self.assertRegex(self.millrace("check", self.name).decode(), f"^ok: .*{self.name}.*at least once, durable")
        self.assertIn("at least once", self.objects("check", self.name)[0]["guarantees"])
        self.assertEqual(self.receive(self.name, 1), [b"kept"])

    def test_topology_lists_each_object_and_right_once_with_no_broker(self):
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        url = re.sub(r"127\.0\.0\.1:\d+", f"127.0.0.1:{closed.getsockname()[1]}", URL)
        needs = self.objects("check", "users", "--topic", "--group", "audit", "--topology", "--url", url)
        objects = [need.pop("object") for need in needs]
        self.assertCountEqual(objects, set(objects))
        self.assertRegex(" ".join(objects), "queue.db" if BROKER == "sqlite" else "users.*audit.*users.audit.dead")
        for role in ("to_publish", "to_consume", "to_create"):
            self.assertTrue(any(need[role] for need in needs), role)
            for rights in (need[role].split(", ") for need in needs):
                self.assertCountEqual(rights, set(rights))


class MissingQueue(Check):
    """Not on ActiveMQ, which makes a queue for whoever asks about it."""

    def test_it_is_named_and_not_created(self):
        self.millrace("publish", self.name + "other", "x")
        for _ in range(2):
            self.assert_refused(URL, f'"{self.name}" does not exist|there is no queue "{self.name}"', "name")


class ClosedPort(Check):
    def test_it_is_named(self):
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        url = re.sub(r"127\.0\.0\.1:\d+", address, URL)
        self.assert_refused(url, f"{address}.*(refused|n't connect|not connect)", "running.*port")


class Guards:
    """For a broker that has logins, rights and TLS. tests/aws has the same for SQS."""

    def test_a_wrong_password(self):
        self.assert_refused(
            self.url_for("guest:hunter2"), "login was refused|password is invalid|invalid user", "user|login"
        )

    def test_a_certificate_from_an_unknown_authority(self):
        self.assert_refused(self.tls_url().replace("/ca.pem", "/client.pem"), "certificate", "ca_file")

    def test_a_certificate_for_another_host(self):
        self.assert_refused(self.tls_url().replace("localhost", "127.0.0.1"), "certificate", "host name")

    def tls_url(self):
        return brokers("url", BROKER, "tls")


class RabbitMq(Guards, Check):
    def url_for(self, login):
        return URL.replace("guest:guest", login)

    def test_a_missing_right(self):
        self.millrace("publish", self.name, "x")
        brokers("ctl", BROKER, "add_user", self.name, "hunter2")
        self.addCleanup(brokers, "ctl", BROKER, "delete_user", self.name)
        brokers("ctl", BROKER, "set_permissions", self.name, ".*", ".*", "")
        self.assert_refused(self.url_for(f"{self.name}:hunter2"), "access to queue .* refused", "--topology")


class ActiveMq(Guards, Check):
    def url_for(self, login):
        return brokers("url", BROKER, "guarded").replace("guest:guest", login)

    def test_a_missing_right(self):
        self.assert_refused(self.url_for("guest:guest"), "not authorized to read", "--topology", name="not.theirs")


class Kafka(Guards, Check):
    port = int(URL.rpartition(":")[2]) if BROKER == "kafka" else None

    def url_for(self, login):
        return f"kafka://{login}@127.0.0.1:{self.port + 2}"

    def tls_url(self):
        return f"kafka://worker:open-sesame@localhost:{self.port + 4}?ca_file={brokers('certs')}/ca.pem"

    def test_a_missing_right(self):
        self.millrace("publish", self.name, "x")
        self.assert_refused(self.url_for("guest:open-sesame"), "authorization failed", "--topology")


CASES = {
    "sqlite": ["MissingQueue"],
    "sqs": ["MissingQueue", "ClosedPort"],
    "rabbitmq3": ["MissingQueue", "ClosedPort", "RabbitMq"],
    "rabbitmq4": ["MissingQueue", "ClosedPort", "RabbitMq"],
    "kafka": ["MissingQueue", "ClosedPort", "Kafka"],
    "activemq": ["ClosedPort", "ActiveMq"],
}

if __name__ == "__main__":
    unittest.main(defaultTest=["Guarantees", *CASES[BROKER]])
