"""moto, which checks signatures and rights."""

import json
import logging
import os
import threading
import unittest

import boto3
from moto import settings
from moto.server import DomainDispatcherApplication, ThreadedMotoServer, create_backend_app
from programs import BUILD, MILLRACE, ProgramTest
from werkzeug.serving import make_server

SUBSCRIBER = BUILD / "tests/aws/aws_subscriber"
EVENT = ("--topic", "--event", "user_blocked", "--event-version", "1")


def allowing(*actions):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": actions, "Resource": "*"}]})


class Moto(ProgramTest):
    @classmethod
    def setUpClass(cls):
        logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        cls.addClassCleanup(server.stop)
        cls.endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        cls.url = f"sqs://us-east-1?endpoint={cls.endpoint}&poll_wait=1s"

        iam = boto3.client("iam", endpoint_url=cls.endpoint)
        cls.keys = {}
        few = ["sqs:GetQueueUrl", "sqs:ReceiveMessage", "sqs:DeleteMessage*", "sqs:ChangeMessage*", "sns:Publish*"]
        users = {"admin": ["*"], "worker": few, "finder": ["sqs:GetQueueUrl"], "watcher": ["sqs:GetQueue*"]}
        for user, actions in users.items():
            iam.create_user(UserName=user)
            iam.put_user_policy(UserName=user, PolicyName="rights", PolicyDocument=allowing(*actions))
            key = iam.create_access_key(UserName=user)["AccessKey"]
            cls.keys[user] = {"AWS_ACCESS_KEY_ID": key["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"]}
        cls.role = iam.create_role(RoleName="role", AssumeRolePolicyDocument=allowing("sts:AssumeRole"))["Role"]["Arn"]
        iam.put_role_policy(RoleName="role", PolicyName="rights", PolicyDocument=allowing("*"))
        settings.INITIAL_NO_AUTH_ACTION_COUNT = 0

    def environment(self, changes):
        ours = {"MILLRACE_URL": self.url, "AWS_ENDPOINT_URL": self.endpoint}
        return super().environment(ours | self.keys["admin"] | (changes or {}))

    def test_it_accepts_our_sqs_requests(self):
        body = 'é"&+ \n' * 130_000  # Past the size at which curl adds a header of its own.
        (self.folder / "body").write_text(body)
        self.millrace("publish", self.name, "--file", "body", "--header", "a=b", "--header", "c d=")
        self.assertEqual(len(self.objects("peek", self.name)), 1)
        [message] = self.objects("receive", self.name)
        self.assertTrue(message["body"] == body)
        self.assertEqual(message["headers"], {"a": "b", "c d": ""})

    def test_it_accepts_our_sns_requests(self):
        for number, envelope in enumerate(["", "&envelope=sns"]):
            topic, env = f"{self.name}{number}", {"MILLRACE_URL": self.url + envelope}
            self.call(SUBSCRIBER, topic, env=env)
            self.millrace("publish", topic, '{"user_id": 7}', *EVENT)
            self.assertEqual(self.call(SUBSCRIBER, topic, env=env).stdout, b"7 1 1\n")

    def test_it_accepts_a_session_token(self):
        key, secret = self.keys["admin"].values()
        sts = boto3.client("sts", endpoint_url=self.endpoint, aws_access_key_id=key, aws_secret_access_key=secret)
        issued = sts.assume_role(RoleArn=self.role, RoleSessionName="test")["Credentials"]
        env = {"AWS_ACCESS_KEY_ID": issued["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": issued["SecretAccessKey"]}
        self.millrace("publish", self.name, "x", env=env | {"AWS_SESSION_TOKEN": issued["SessionToken"]})
        self.assertEqual(self.receive(self.name, 1), [b"x"])

    def test_its_refusal_of_a_wrong_secret_is_clear(self):
        for words in [(), ("--topic",)]:
            line = self.refusal(MILLRACE, "publish", "q", "x", *words, env={"AWS_SECRET_ACCESS_KEY": "hush"}, code=1)
            self.assertRegex(line, "SignatureDoesNotMatch.*check the secret key")
            self.assertNotIn("hush", line)

    def test_what_is_wired_up_needs_few_rights(self):
        self.call(SUBSCRIBER, self.name)
        for parameters in ["&declare=false", ""]:
            env = self.keys["worker"] | {"MILLRACE_URL": self.url + parameters}
            self.millrace("publish", self.name, '{"user_id": 7}', *EVENT, env=env)
            self.assertEqual(self.call(SUBSCRIBER, self.name, env=env).stdout, b"7 1 1\n")
        self.assertIn("CreateQueue", self.refusal(MILLRACE, "publish", "new", "x", env=self.keys["worker"], code=1))

    def test_a_missing_right_is_named_with_what_to_try(self):
        self.millrace("publish", self.name, "x")
        self.millrace("publish", self.name, "x", "--topic")
        for user, words, action in [
            ("worker", ("publish", self.name, "x"), "sqs:SendMessage"),
            ("finder", ("receive", self.name), "sqs:ReceiveMessage"),
            ("finder", ("publish", self.name, "x", "--topic"), "sns:Publish"),
        ]:
            line = self.refusal(MILLRACE, *words, env=self.keys[user], code=1)
            self.assertRegex(line, f"{action}.*(AccessDenied|AuthorizationError).*allow the action in this identity")

    def test_a_missing_topic_is_reported_without_the_right_to_look_for_it(self):
        line = self.refusal(MILLRACE, "publish", self.name, "x", "--topic", env=self.keys["worker"], code=1)
        self.assertIn("NotFound", line)

    def test_tls_checks_the_certificate_and_its_name(self):
        certs = self.call(os.environ["BROKER_SCRIPT"], "certs").stdout.decode().strip()
        app = DomainDispatcherApplication(create_backend_app)
        server = make_server("127.0.0.1", 0, app, ssl_context=(f"{certs}/server.pem", f"{certs}/server.key"))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)

        def url(host, parameters=""):
            return f"--url=sqs://us-east-1?endpoint=https://{host}:{server.port}{parameters}"

        trusting = f"&ca_file={certs}/ca.pem"
        self.millrace("publish", self.name, "x", url("localhost", trusting))
        for wrong in [url("localhost"), url("127.0.0.1", trusting)]:
            self.assertIn("certificate", self.refusal(MILLRACE, "publish", self.name, "x", wrong, code=1))
            self.assertRegex(self.refusal(MILLRACE, "check", self.name, wrong, code=1), "certificate.*ca_file")

    def test_check_names_a_wrong_secret_and_a_missing_right(self):
        self.millrace("publish", self.name, "x")
        line = self.refusal(MILLRACE, "check", self.name, env={"AWS_SECRET_ACCESS_KEY": "hush"}, code=1)
        self.assertRegex(line, "SignatureDoesNotMatch.*check the secret key")
        line = self.refusal(MILLRACE, "check", self.name, env=self.keys["watcher"], code=1)
        self.assertRegex(line, "sqs:ReceiveMessage.*--topology")
        self.assertIn(b"the right to read was not tried", self.millrace("check", self.name, env=self.keys["finder"]))

    def test_a_fifo_group_comes_in_order(self):
        lines = b"".join(b"%d\n" % number for number in range(15))
        self.millrace("publish", self.name + ".fifo", "--key", "k", stdin=lines)
        self.assertEqual(self.millrace("receive", self.name + ".fifo", "--count", "15", "--wait", "30s"), lines)


if __name__ == "__main__":
    unittest.main()
