"""What users stored with an earlier release opens whole."""

import base64
import contextlib
import sqlite3
import unittest
from pathlib import Path

from programs import ProgramTest

OLD = ("--url", "sqlite:old.db")


class QueueFileOfFormatOne(ProgramTest):
    def setUp(self):
        super().setUp()
        with contextlib.closing(sqlite3.connect(self.folder / "old.db")) as database:
            database.executescript(Path(__file__).with_name("queue_file_1.sql").read_text())

    def test_keeps_its_messages_with_their_order_and_unique_keys(self):
        self.millrace("publish", "orders", "a repeat", "--unique", "once", *OLD)
        found = self.objects("receive", "orders", "--count", "9", "--wait", "500ms", *OLD)
        self.assertEqual([message["id"] for message in found], ["o4", "o3", "o5", "o6"])
        urgent, plain, binary, delayed = found
        self.assertEqual((urgent["body"], delayed["body"]), ("urgent", "later"))
        self.assertEqual((plain["body"], plain["key"], plain["headers"]), ('{"total":9.5}', "ada", {"region": "eu"}))
        self.assertEqual(base64.b64decode(binary["body_base64"]), b"\xff\x00\xfe")

    def test_keeps_its_dead_letters(self):
        [letter] = self.objects("dead", "list", "orders", *OLD)
        self.assertEqual((letter["id"], letter["body"]), ("o1", "bad"))
        self.assertIn("no such customer", str(letter["error"]))

    def test_keeps_its_groups(self):
        self.millrace("publish", "users", "left", "--topic", *OLD)
        self.assertEqual(self.receive("users", 2, "--topic", "--group", "mailer", *OLD), [b"joined", b"left"])


if __name__ == "__main__":
    unittest.main()
