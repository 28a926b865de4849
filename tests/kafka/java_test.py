"""Millrace and Kafka's own Java client read what the other wrote."""

import os
import subprocess
import unittest
from pathlib import Path

from programs import URL, ProgramTest

JARS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "millrace/brokers/kafka/libs/*"
KEYS = ["a", "ab", "abc", "abcd", "customer-7", "clé😀", "0", "a much longer key than the others"]


class Java(ProgramTest):
    @classmethod
    def setUpClass(cls):
        words = ["java", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"]
        words += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", JARS]
        words += [Path(__file__).with_name("Peer.java"), URL.removeprefix("kafka://")]
        peer = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        cls.peer = cls.enterClassContext(peer)

    def java(self, *fields):
        print(*fields, sep="\t", file=self.peer.stdin, flush=True)
        rows = []
        while (line := self.peer.stdout.readline()) != "done\n":
            self.assertTrue(line, "the Java client has ended")
            rows.append(line.rstrip("\n").split("\t"))
        return rows

    def test_java_reads_our_records(self):
        self.millrace("publish", self.name, "{}", "--key", "k", "--id", "7", "--header", "trace=é", "--header", "none=")
        self.millrace("publish", self.name, "")
        full, bare = self.java("read", self.name, 2)
        headers = ["millrace-id", "7", "content-type", "application/json", "none", "", "trace", "é"]
        self.assertEqual(full, ["0", "k", "{}", *headers])
        self.assertEqual(bare[:3], ["0", "NULL", ""])

    def test_we_read_javas_records(self):
        self.assert_empty(self.name)
        self.java("send", self.name, "clé", "héllo", "trace", "é", "content-type", "text/plain")
        expected = {"id": f"{self.name}:0:0", "key": "clé", "attempt": 1, "headers": {"trace": "é"}, "body": "héllo"}
        [seen] = self.objects("receive", self.name, "--wait", "30s")
        self.assertEqual(seen, expected | {"content_type": "text/plain"})

    def test_a_key_goes_to_the_same_partition_from_both(self):
        for key in KEYS:
            self.millrace("publish", self.name, "ours", "--key", key, "--url", URL + "?partitions=7")
            self.java("send", self.name, key, "theirs")
        rows = self.java("read", self.name, 2 * len(KEYS))
        ours, theirs = ({row[1]: row[0] for row in rows if row[2] == side} for side in ("ours", "theirs"))
        self.assertEqual(sorted(ours), sorted(KEYS))
        self.assertEqual(ours, theirs)
        self.assertGreater(len(set(ours.values())), 2)


if __name__ == "__main__":
    unittest.main()
