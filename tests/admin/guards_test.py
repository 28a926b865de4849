"""Whom and what the console refuses, and the bounds that it keeps."""

import json
import os
import re
import sqlite3
import unittest
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from consoles import ConsoleTest
from programs import MILLRACE, URL
from web import fetch

PURGE = json.dumps({"queue": 0, "match": "", "reason": "", "count": 1})


class Refusals(ConsoleTest):
    def setUp(self):
        super().setUp()
        self.bury(b"precious")
        self.start_console()

    def tearDown(self):
        self.assertEqual(self.dead(), ["precious"])

    def test_it_is_on_loopback_with_a_new_token_each_time(self):
        first = self.url
        self.assertRegex(first, r"^http://127\.0\.0\.1:\d+/[0-9a-f]{32}/$")
        self.out.write_text("")
        self.start_console()
        self.assertNotEqual(urlsplit(first).path, urlsplit(self.url).path)

    def test_every_request_needs_the_whole_token(self):
        site, token = self.url[:-33], self.url[-33:-1]
        wrong = token[:-1] + ("1" if token.endswith("0") else "0")
        for base in [site, f"{site}{wrong}/", f"{site}{token[:-1]}/", f"{site}{token}0/", f"{site}x/../{token}/"]:
            for path, body in [("", None), ("main.js", None), ("queues", None), ("tasks/1", None), ("purge", PURGE)]:
                response = fetch(base + path, body)
                self.assertEqual(response.status, 403, base + path)
                self.assertNotIn(token, response.text)

    def test_another_host_or_origin_is_refused_even_with_the_token(self):
        ours = urlsplit(self.url).netloc
        hosts = ["other.example", "localhost.other.example:80", "127.0.0.1.other.example", ""]
        origins = ["http://other.example", "null", "", "http://127.0.0.1:1", f"http://{ours}.other.example"]
        for headers in [{"Host": host} for host in hosts] + [{"Origin": origin} for origin in origins]:
            self.assertEqual(fetch(self.url, headers=headers).status, 403, headers)
            self.assertEqual(fetch(self.url + "purge", PURGE, headers).status, 403, headers)
        tunnel = {"Host": "LocalHost:9000", "Origin": "http://localhost:9000"}
        self.assertEqual(fetch(self.url, headers=tunnel).status, 200)

    def test_the_policy_allows_only_its_own_files(self):
        policy = fetch(self.url).headers["Content-Security-Policy"]
        self.assertIn("default-src 'none'", policy)
        sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
        self.assertEqual(sources, {"'none'", "'self'", "'script'"})

    def test_a_bad_request_says_why(self):
        mistakes = [
            ({}, "needs the count"),
            ({"count": 1, "ids": []}, "no letter is chosen"),
            ({"count": 1, "ids": ["zz"]}, "not hexadecimal"),
            ({"count": 1, "reason": "abc"}, "not hexadecimal"),
            ({"count": 1, "queue": 1}, "no such queue"),
            ({"count": -1}, "$.count"),
        ]
        for choice, why in mistakes:
            response = self.ask("purge", **choice)
            self.assertEqual(response.status, 400, choice)
            self.assertIn(why, response.text)
        self.assertEqual(fetch(self.url + "purge", "not JSON").status, 400)
        self.assertEqual(fetch(self.url + "purge").status, 405)
        for path in ["../CMakeLists.txt", "tasks/", "tasks/99"]:
            self.assertEqual(fetch(self.url + path).status, 404)

    def test_a_mistyped_name_or_address_ends_the_command(self):
        self.assertIn('"nothing"', self.refusal(MILLRACE, "console", "nothing", code=1))
        self.assertIn("bad console address", self.refusal(MILLRACE, "console", self.name, "--listen", "somewhere"))


class Bounds(ConsoleTest):
    def test_memory_and_answers_do_not_grow_with_the_letters(self):
        self.millrace("publish", self.name, "x")
        console = self.start_console()
        peaks = []
        for total in (10_000, 40_000):
            more = total - (10_000 if peaks else 0)
            self.millrace("publish", self.name + ".dead", stdin=(b"x" * 2000 + b"\n") * more)
            found = self.sweep("search")
            self.assertEqual((found["found"], len(found["letters"])), (total, 100))
            status = Path(f"/proc/{console.pid}/status").read_text()
            peaks.append(int(re.search(r"VmHWM:\s*(\d+)", status)[1]))
        if not {"ASAN_OPTIONS", "TSAN_OPTIONS"} & os.environ.keys():  # The sanitizers keep what is freed.
            self.assertLess(peaks[1] - peaks[0], 30_000)  # KiB: half of what the added letters hold.

    def test_a_large_binary_letter_is_cut_short_and_replayed_whole(self):
        body = b"\xff\xfe bad\n" + bytes(range(256)) * 1000
        (self.folder / "body").write_bytes(body)
        self.millrace("publish", self.name, "--file", "body", "--id", b"\xffid")
        self.reject_all()
        self.start_console()
        found = self.sweep("search")
        [letter], [group] = found["letters"], found["groups"]
        self.assertEqual((letter["bytes"], letter["cut"], letter["binary"]), (len(body), True, True))
        self.assertLess(len(letter["body"]), 70_000)
        self.assertEqual(self.sweep("replay", ids=[letter["hexId"]], reason=group["hexReason"], count=1), 1)
        self.assertEqual(self.millrace("receive", self.name, "--raw"), body)

    def test_a_change_has_the_console_to_itself(self):
        self.bury(b"one")
        self.start_console()
        with closing(sqlite3.connect(URL.removeprefix("sqlite:"), isolation_level=None)) as file:
            file.execute("BEGIN IMMEDIATE")  # The replay cannot end until this does.
            self.assertEqual(self.ask("replay", count=1).status, 200)
            self.assertEqual(self.ask("search").status, 409)
            self.assertEqual(self.ask("purge", count=1).status, 409)
            self.assertEqual(fetch(self.url + "queues").status, 200)
        self.assertEqual(self.receive(self.name, 1), [b"one"])


if __name__ == "__main__":
    unittest.main()
