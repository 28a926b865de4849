"""Each mistake gets one line that names its cause."""

import unittest

from programs import MILLRACE, SUBJECT, ProgramTest


class WorkerMistakes(ProgramTest):
    def test_bad_flags(self):
        for words, cause in [
            (["--drian"], 'unknown flag "--drian"; the choices are --help, --handle'),
            (["--url=amqp://me:secret@host"], 'unknown flag "--url"'),
            (["--handle", "order"], 'unknown handle "order"; the choices are audit, mail.send and orders'),
            (["--handle"], "--handle"),
            (["--handle", "orders", "--jobs-only"], "not a job"),
            (["--jobs-only", "--messaging-only"], "excludes"),
            (["--concurrency", "0"], "concurrency must be from 1"),
            (["--concurrency", "many"], "--concurrency"),
            (["--grace", "25"], '--grace: "25" is not a duration'),
            (["--set", "orders.prefech=1"], 'unknown option "prefech"; the choices are url,'),
            (["--set", "order.prefetch=1"], 'unknown handle "order"'),
            (["--set", "orders.on_failure=shrug"], "the choices are retry, stop and block_key"),
            (["--set", "orders.group=g"], "only a topic has a group"),
            (["--set", "orders.start_from=newest", "--handle", "orders"], "start_from is for a log"),
            (["--set", "orders"], "HANDLE.OPTION=VALUE"),
        ]:
            with self.subTest(words):
                line = self.refusal(SUBJECT, *words)
                self.assertIn(cause, line)
                self.assertNotIn("secret", line)

    def test_bad_variables(self):
        for env, cause in [
            (
                {"MILLRACE_URL": "rabbit://me:secret@host"},
                'MILLRACE_URL: bad URL: unknown scheme "rabbit"; the choices',
            ),
            ({"MILLRACE_URL": "sqlite:a.db?max_byte=1"}, 'parameter "max_byte"'),
            ({"MILLRACE_URL": ""}, "MILLRACE_URL is empty"),
            ({"MILLRACE_URL": None, "AMQP_URL": " "}, "AMQP_URL is empty"),
            ({"MILLRACE_ORDERS_URL": ""}, "MILLRACE_ORDERS_URL is empty"),
            ({"MILLRACE_ORDER_URL": "memory:"}, 'unknown URL variable "MILLRACE_ORDER_URL"'),
            ({"MILLRACE_URL": None, "REQUIRE_URL": "1"}, "this app requires one"),
            ({"MILLRACE_URL": None, "KUBERNETES_SERVICE_HOST": "x"}, "would vanish with this container"),
            ({"MILLRACE_HANDLES": "orders,nope"}, 'unknown handle "nope"'),
            ({"MILLRACE_RUN": "serve"}, 'unknown role "serve"'),
        ]:
            with self.subTest(env):
                line = self.refusal(SUBJECT, env=env)
                self.assertIn(cause, line)
                self.assertNotIn("secret", line)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_help_needs_no_broker(self):
        text = self.call(SUBJECT, "--help", env={"MILLRACE_URL": "nonsense"}).stdout.decode()
        self.assertIn("--drain", text)
        self.assertIn("audit, mail.send, orders", text)

    def test_the_default_file_is_announced(self):
        done = self.call(SUBJECT, "--drain", env={"MILLRACE_URL": None})
        self.assertIn(str(self.folder.resolve() / "millrace.db"), done.stderr.decode().splitlines()[0])


class CommandMistakes(ProgramTest):
    def test_bad_arguments(self):
        for words, cause in [
            ([], "a command is needed"),
            (["pubish"], '"pubish"'),
            (["publish"], "NAME"),
            (["publish", "q", "x", "--urll=amqp://me:secret@host"], '"--urll"'),
            (["publish", "q", "x", "--url", "amqp://me:secret@host:port"], "port must be a number"),
            (["publish", "q", "x", "--url", ""], "--url"),
            (["publish", "q", "x", "--header", "a"], "NAME=VALUE"),
            (["publish", "q", "x", "--header", "Millrace-Attempt=9"], "reserved"),
            (["publish", "q", "x", "--delay", "5"], "--delay"),
            (["publish", "q", "{", "--event", "e"], "must be JSON"),
            (["publish", "q", "--file", "missing"], "cannot read missing"),
            (["publish", "", "x"], "needs a name"),
            (["receive", "q", "--count", "-1"], "--count"),
            (["receive", "q", "--topic"], "--group"),
            (["publish", "q", "x", "--priority", "high"], "--priority"),
            (["publish", "q", "x", "--priority", "101"], "100"),
            (["publish", "q", "x", "--unique", ""], "--unique"),
            (["dead"], "summary, list, replay or purge"),
            (["dead", "purge", "q", "--yes", "--match", ""], "--match"),
            (["dead", "purge", "q", "--yes", "--id", ""], "--id"),
            (["dead", "replay", "q", "--rate", "0"], "--rate"),
            (["move", "q"], "--to"),
            (["move", "q", "--to", "amqp://me:secret@host:port"], "port must be a number"),
            (["move", "q", "--to", "sqlite:b.db", "--follow", "--match", "x"], "takes no filter"),
            (["seek", "q", "--to", "1h"], "only a log such as Kafka"),
        ]:
            with self.subTest(words):
                line = self.refusal(MILLRACE, *words)
                self.assertIn(cause, line)
                self.assertNotIn("secret", line)

    def test_a_bad_line_is_named_and_those_before_it_are_kept(self):
        line = self.refusal(MILLRACE, "publish", self.name, "--event", "e", stdin=b"1\n\n2\n{\n3\n")
        self.assertIn("2 published, but line 4 failed", line)
        self.assertEqual(self.objects("stats", self.name)[0]["ready"], 2)

    def test_a_mistyped_name_does_not_pass_for_a_queue_with_no_letters(self):
        self.millrace("publish", "orders", "x")
        self.assertIn("has no letters", self.refusal(MILLRACE, "dead", "summary", "orders", code=0))
        self.assertIn('no queue "order"', self.refusal(MILLRACE, "dead", "summary", "order", code=1))

    def test_json_that_spans_lines_is_refused_rather_than_cut_up(self):
        for text in (b'{\n  "id": 1\n}\n', b'\xef\xbb\xbf\r\n[\r\n  {"id": 1}\r\n]'):
            self.assertRegex(self.refusal(MILLRACE, "publish", self.name, stdin=text), "0 published.*--file")

    def test_utf16_is_refused_rather_than_garbled(self):
        self.assertIn("UTF-16", self.refusal(MILLRACE, "publish", self.name, stdin="one\ntwo\n".encode("utf-16")))

    def test_looking_creates_nothing(self):
        for words in (["peek"], ["stats"], ["check"], ["dead", "list"], ["move", "--to", "sqlite:b.db"]):
            self.assertIn("new.db", self.refusal(MILLRACE, *words, "q", "--url", "sqlite:new.db", code=1))
        self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    unittest.main()
