"""boto3 and Millrace on the same queues and topics."""

import base64
import json
import unittest

import boto3
from programs import BUILD, MILLRACE, URL, ProgramTest

SUBSCRIBER = BUILD / "tests/aws/aws_subscriber"
sqs, sns = boto3.client("sqs"), boto3.client("sns")


def text(value, kind="String"):
    return {"DataType": kind, "StringValue": value}


def blocked(user):
    return json.dumps({"event": "user_blocked", "payload": {"user_id": user}, "version": "2019-05-11"})


def url_of(name):
    return sqs.get_queue_url(QueueName=name)["QueueUrl"]


def attributes_of(name):
    return sqs.get_queue_attributes(QueueUrl=url_of(name), AttributeNames=["All"])["Attributes"]


def take(name):
    options = {"MessageAttributeNames": ["All"], "MessageSystemAttributeNames": ["All"], "MaxNumberOfMessages": 10}
    return sqs.receive_message(QueueUrl=url_of(name), WaitTimeSeconds=10, **options)["Messages"]


def subscribe(topic, name, raw):
    sqs.create_queue(QueueName=name)
    arn = attributes_of(name)["QueueArn"]
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn, Attributes={"RawMessageDelivery": json.dumps(raw)})


def headers(pairs):
    return [word for name, value in pairs.items() for word in ("--header", f"{name}={value}")]


class Queues(ProgramTest):
    def test_boto3_reads_our_body_and_headers_as_they_are(self):
        self.millrace("publish", self.name, "línea\r\n😀", "--key", "k", "--id", "7", *headers({"Trace.Id": "é"}))
        [message] = take(self.name)
        self.assertEqual(message["Body"], "línea\r\n😀")
        expected = {"Trace.Id": text("é"), "millrace-key": text("k"), "millrace-id": text("7")}
        self.assertEqual(message["MessageAttributes"], expected | {"millrace-content-type": text("text/plain")})

    def test_only_a_forbidden_body_travels_as_base64(self):
        for number, body in enumerate([b"", b"\x00", b"\xff", "\uffff".encode()]):
            (self.folder / "body").write_bytes(body)
            self.millrace("publish", f"{self.name}{number}", "--file", "body")
            [message] = take(f"{self.name}{number}")
            self.assertEqual(message["MessageAttributes"]["millrace-encoding"], text("base64"))
            self.assertEqual(base64.b64decode(message["Body"]), body)

    def test_headers_that_sqs_would_refuse_share_one_attribute(self):
        given = {":a": "1", "AWS.x": "2", "amazon.y": "3", "a..b": "4", "empty": ""} | {f"h{i}": "v" for i in range(10)}
        self.millrace("publish", self.name, "x", *headers(given))
        self.assertEqual(self.objects("peek", self.name)[0]["headers"], given)
        attributes = take(self.name)[0]["MessageAttributes"]
        surplus = json.loads(attributes.pop("millrace-headers")["StringValue"])
        self.assertEqual(list(attributes), [f"h{i}" for i in range(9)])
        self.assertEqual({each["name"] for each in surplus}, given.keys() - attributes | {"millrace-content-type"})

    def test_we_read_boto3s_message_by_queue_url(self):
        url = sqs.create_queue(QueueName=self.name)["QueueUrl"]
        attributes = {"s": text("é"), "n": text("1.5", "Number"), "b": {"DataType": "Binary", "BinaryValue": b"ab"}}
        sent = sqs.send_message(QueueUrl=url, MessageBody="hello", MessageAttributes=attributes)
        [message] = self.objects("receive", url)
        self.assertEqual((message["id"], message["body"]), (sent["MessageId"], "hello"))
        self.assertEqual(message["headers"], {"s": "é", "n": "1.5", "b": "ab"})

    def test_the_fifo_group_is_the_key(self):
        name = self.name + ".fifo"
        self.millrace("publish", name, "ours", "--key", "a")
        self.assertEqual(take(name)[0]["Attributes"]["MessageGroupId"], "a")
        sqs.send_message(QueueUrl=url_of(name), MessageBody="theirs", MessageGroupId="b", MessageDeduplicationId="1")
        self.assertEqual(self.objects("receive", name)[0]["key"], "b")


class Topics(ProgramTest):
    def setUp(self):
        super().setUp()
        self.topic = sns.create_topic(Name=self.name)["TopicArn"]

    def subscriber(self, parameters="", code=0, topic=None):
        return self.call(SUBSCRIBER, topic or self.name, env={"MILLRACE_URL": URL + parameters}, code=code)

    def test_raw_and_enveloped_groups_see_the_same_and_a_look_alike_is_untouched(self):
        subscribe(self.topic, self.name + "-raw", raw=True)
        subscribe(self.topic, self.name + "-wrapped", raw=False)
        subscribe(self.topic, self.name + "-plain", raw=False)
        (self.folder / "body").write_bytes(b"\x00&=+\xff")
        given = {"a": "1 & 2", "b": "é", "c d": ""}
        self.millrace("publish", self.topic, "--topic", "--file", "body", "--key", "k", "--id", "7", *headers(given))
        wrapped = f"--url={URL}&envelope=sns"
        [first] = self.objects("receive", self.name, "--topic", "--group", "raw")
        [second] = self.objects("receive", self.name, "--topic", "--group", "wrapped", wrapped)
        self.assertEqual(first, second)
        self.assertEqual((first["key"], first["headers"], first["body_base64"]), ("k", given, "ACY9K/8="))
        [untouched] = self.objects("receive", self.name + "-plain", wrapped)
        self.assertEqual(json.loads(untouched["body"])["Type"], "Notification")

    def test_enveloped_events_go_both_ways_on_what_was_wired_up_beforehand(self):
        subscribe(self.topic, self.name + "-ours", raw=False)
        before = attributes_of(self.name + "-ours")
        sns.publish(TopicArn=self.topic, Message=blocked(0))
        subscribe(self.topic, self.name + "-theirs", raw=False)
        done = self.subscriber(f"&declare=false&envelope=sns&queue={self.name}-ours", topic=self.topic)
        self.assertEqual(done.stdout, b"0 2019-05-11 2\n", "its retry went straight to the queue")
        self.assertEqual(attributes_of(self.name + "-ours"), before)
        [message] = take(self.name + "-theirs")
        event = json.loads(json.loads(message["Body"])["Message"])
        self.assertEqual(event, {"event": "user_notified", "payload": {"user_id": 0}, "version": "2019-05-11"})

    def test_an_existing_subscription_decides_about_the_envelope(self):
        subscribe(self.topic, self.name + "-app", raw=False)
        sns.publish(TopicArn=self.topic, Message=blocked(5))
        self.assertEqual(self.subscriber().stdout, b"5 2019-05-11 1\n")
        self.assertNotIn("Policy", attributes_of(self.name + "-app"))

    def test_a_new_groups_queue_admits_its_topics_and_its_dead_letters_last(self):
        self.subscriber()
        other = sns.create_topic(Name=self.name + "2")["TopicArn"]
        self.subscriber(f"&queue={self.name}-app", topic=other)
        statements = json.loads(attributes_of(self.name + "-app")["Policy"])["Statement"]
        self.assertEqual([each["Condition"]["ArnEquals"]["aws:SourceArn"] for each in statements], [self.topic, other])
        self.assertEqual(statements[0]["Principal"], {"Service": "sns.amazonaws.com"})
        self.assertEqual(attributes_of(self.name + "-app-dead")["MessageRetentionPeriod"], "1209600")

    def test_someone_elses_queue_that_would_get_nothing_is_refused(self):
        sqs.create_queue(QueueName=self.name + "-app")
        self.assertIn(b"is not subscribed", self.subscriber(code=2).stderr)
        self.assertNotIn("Policy", attributes_of(self.name + "-app"))

    def test_a_dead_letter_keeps_ten_foreign_attributes_and_their_types(self):
        subscribe(self.topic, self.name + "-app", raw=True)
        given = {"b": {"DataType": "Binary", "BinaryValue": b"\x00\xff"}}
        given |= {f"n{i}": text(str(i), "Number.int") for i in range(9)}
        sqs.send_message(QueueUrl=url_of(self.name + "-app"), MessageBody=blocked(-1), MessageAttributes=given)
        self.subscriber()
        [letter] = self.objects("peek", self.name + ".app.dead")
        self.assertEqual(letter["headers"], {"b_base64": "AP8="} | {f"n{i}": str(i) for i in range(9)})
        attributes = take(self.name + "-app-dead")[0]["MessageAttributes"]
        surplus = json.loads(attributes.pop("millrace-headers")["StringValue"])
        self.assertIn({"name": "n8", "value": "8", "type": "Number.int"}, surplus)
        self.assertEqual(attributes | {"n8": given["n8"]}, given)

    def test_a_fifo_topic_reaches_a_fifo_queue(self):
        topic = self.name + ".fifo"
        self.subscriber(topic=topic)
        self.millrace("publish", topic, "--topic", "--key", "k", stdin=b"1\n2\n")
        self.assertEqual(take(self.name + "-app.fifo")[0]["Body"], "1")
        self.assertIn("delay", self.refusal(MILLRACE, "publish", topic, "x", "--topic", "--delay", "1s"))


if __name__ == "__main__":
    unittest.main()
