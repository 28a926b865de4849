"""The millrace command, on a real broker."""

import base64
import json
import os
import subprocess
import unittest

from programs import BROKER, MILLRACE, URL, ProgramTest


class Command(ProgramTest):
    def test_receive_prints_what_was_published_and_acks_it(self):
        self.millrace("publish", self.name, "[1, 2]", "--url", URL, env={"MILLRACE_URL": "memory:"})
        self.assertEqual(self.receive(self.name, 1), [b"[1, 2]"])
        self.assert_empty(self.name)

    def test_lines_are_read_as_people_save_them(self):
        self.millrace("publish", self.name, stdin=b"\xef\xbb\xbfone\r\n\r\n  \n two \r\n\nthree\r\rfour")
        self.assertEqual(self.receive(self.name, 4), [b" two ", b"four", b"one", b"three"])
        self.assert_empty(self.name)

    def test_a_file_is_sent_byte_for_byte(self):
        body = b"\xef\xbb\xbf" + bytes(range(256)) + b"\r\n"
        (self.folder / "body").write_bytes(body)
        self.millrace("publish", self.name, "--file", "body")
        [seen] = self.objects("peek", self.name, "--wait", "30s")
        self.assertEqual(base64.b64decode(seen["body_base64"]), body)
        self.assertEqual(self.millrace("receive", self.name, "--raw", "--wait", "30s"), body)

    def test_json_shows_the_key_and_headers(self):
        self.millrace("publish", self.name, "{}", "--key", "k", "--header", "a=b=c", "--header", "d=", "--id", "7")
        [seen] = self.objects("receive", self.name, "--wait", "30s")
        expected = {"id": "7", "key": "k", "attempt": 1, "headers": {"a": "b=c", "d": ""}, "body": "{}"}
        self.assertEqual(seen, expected | {"content_type": "application/json"})

    def test_receive_takes_no_more_than_its_count(self):
        bodies = [b"%04d" % number for number in range(2500)]
        self.millrace("publish", self.name, stdin=b"\n".join(bodies))
        self.assertIn(self.objects("stats", self.name)[0]["ready"], (2500, None))
        self.assertEqual(sorted(self.receive(self.name, 3) + self.receive(self.name, 2497)), bodies)

    def test_an_event_reaches_a_group(self):
        where = ("--topic", "--group", "g")
        self.millrace("publish", self.name, "--event", "paid", *where, stdin=b'\xef\xbb\xbf{"total": 1.10}\r\n')
        [body] = self.receive(self.name, 1, *where)
        self.assertIn(b"1.10", body)
        self.assertEqual(json.loads(body), {"event": "paid", "payload": {"total": 1.1}})

    def test_what_could_not_be_printed_is_not_acked(self):
        self.millrace("publish", self.name, "kept")
        reader, writer = os.pipe()
        os.close(reader)
        words = [MILLRACE, "receive", self.name, "--wait", "30s"]
        done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, env=self.environment({}), check=False)
        os.close(writer)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertEqual(self.receive(self.name, 1), [b"kept"])


class OnSqlite(ProgramTest):
    def test_a_higher_priority_goes_first(self):
        for priority in ("-3", "0", "7"):
            self.millrace("publish", self.name, "p" + priority, "--priority", priority)
        self.assertEqual(self.millrace("receive", self.name, "--count", "3"), b"p7\np0\np-3\n")

    def test_a_unique_key_is_held_until_its_message_is_acked(self):
        for body, key in [("first", "a"), ("repeat", "a"), ("other", "b")]:
            self.millrace("publish", self.name, body, "--unique", key)
        self.assertEqual(self.millrace("receive", self.name, "--count", "9", "--wait", "0s"), b"first\nother\n")
        self.millrace("publish", self.name, "again", "--unique", "a")
        self.assertEqual(self.receive(self.name, 1), [b"again"])

    def test_what_the_far_broker_cannot_take_stays_and_the_rest_move(self):
        self.millrace("publish", self.name, stdin=b"one\n" + b"x" * 300_000 + b"\ntwo\n")
        line = self.refusal(MILLRACE, "move", self.name, "--to", "sqlite:small.db?max_bytes=200000", code=1)
        self.assertRegex(line, "moved 2 of the 3 seen.*1 could not be sent, and stayed")
        self.assertEqual(self.receive(self.name, 2, "--url", "sqlite:small.db"), [b"one", b"two"])
        self.assertEqual(self.receive(self.name, 1), [b"x" * 300_000])

    def test_stats_counts_a_dead_letter_queue_of_the_handles_own(self):
        own = ("--url", "sqlite:own.db")
        self.millrace("publish", "jobs", "x", *own)
        self.millrace("publish", "failed", *own, stdin=b"a\nb\n")
        self.assertEqual(self.objects("stats", "jobs", "--dead-letter", "failed", *own)[0]["dead"], 2)
        moved = self.millrace("dead", "replay", "jobs", "--dead-letter", "failed", "--match", "b", "--count", "1", *own)
        self.assertEqual(moved, b"replayed 1 letter\n")

    def test_dead_letters_that_fill_a_file_are_replayed_but_do_not_fill_another(self):
        full = ("--url", "sqlite:full.db?max_bytes=1500")
        self.millrace("publish", "jobs", "x" * 1000, *full)
        self.millrace("worker", "jobs", "--drain", *full, "--", "sh", "-c", "exit 65")
        self.refusal(MILLRACE, "move", "jobs.dead", *full, "--to", "sqlite:small.db?max_bytes=500", code=1)
        self.millrace("dead", "replay", "jobs", *full)
        self.millrace("move", "jobs", *full, "--to", "sqlite:./full.db?max_bytes=1500", "--as", "moved")
        self.assertEqual(self.receive("moved", 1, *full), [b"x" * 1000])


if __name__ == "__main__":
    unittest.main(defaultTest=None if BROKER == "sqlite" else "Command")
