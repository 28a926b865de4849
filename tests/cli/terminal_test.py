"""The command as a person meets it: on a terminal, in a pipe, and typing times."""

import contextlib
import os
import pty
import subprocess
import unicodedata
import unittest
from datetime import datetime, timedelta, timezone

from programs import MILLRACE, PATIENCE, SUBJECT, ProgramTest


def columns(text):
    return sum(2 if unicodedata.east_asian_width(character) == "W" else 1 for character in text)


class Person(ProgramTest):
    def fail_on(self, *bodies):
        self.queue = self.name + "orders"
        self.millrace("publish", self.queue, stdin="\n".join(f"fail {body}" for body in bodies).encode())
        self.call(SUBJECT, "--handle", "orders", "--set", "orders.attempts=1", "--drain")

    def dead(self):
        return self.objects("stats", self.queue)[0]["dead"]

    def on_terminal(self, *words, typed=b"", meanwhile=None, env=None, code=0):
        """Gives all that the terminal shows. It calls meanwhile between a question and the answer."""
        screen, line = pty.openpty()
        self.addCleanup(os.close, screen)
        env = self.environment({"TERM": "xterm", "NO_COLOR": None} | (env or {}))
        with subprocess.Popen([MILLRACE, *words], stdin=line, stdout=line, stderr=line, env=env) as child:
            os.close(line)
            shown = b""
            if meanwhile:
                while b"[y/N]" not in shown:
                    shown += os.read(screen, 4096)
                meanwhile()
            os.write(screen, typed)
            with contextlib.suppress(OSError):  # That is how a terminal says that the other end has gone.
                while more := os.read(screen, 4096):
                    shown += more
            self.assertEqual(child.wait(PATIENCE), code, shown)
        return shown.decode()

    def test_a_purge_asks_and_takes_only_yes_for_an_answer(self):
        self.fail_on(1, 2, 3)
        for typed in (b"\n", b"no\n", b"yesterday\n", b"\x04"):
            shown = self.on_terminal("dead", "purge", self.queue, typed=typed, code=1)
            self.assertIn(f'Remove 3 from "{self.queue}.dead" for good? [y/N]', shown)
        self.assertEqual(self.dead(), 3)
        self.assertIn("Remove 1 ", self.on_terminal("dead", "purge", self.queue, "--match", "2", typed=b"y\n"))
        self.assertIn("purged 2 letters", self.on_terminal("dead", "purge", self.queue, typed=b"YES \n"))
        self.assertEqual(self.dead(), 0)

    def test_a_purge_spares_a_letter_that_came_while_it_asked(self):
        self.fail_on(1)
        dead = self.queue + ".dead"
        self.on_terminal(
            *("dead", "purge", self.queue),
            typed=b"y\n",
            meanwhile=lambda: self.millrace("publish", dead, "new", "--priority", "1"),
        )
        self.assertEqual(self.receive(dead, 1), [b"new"])

    def test_long_work_shows_progress_on_a_terminal_and_nowhere_else(self):
        self.fail_on(*range(24))
        slowly = ("dead", "replay", self.queue, "--rate", "10", "--count", "8")
        shown = self.on_terminal(*slowly)
        self.assertRegex(shown, r"\rreplayed \d of \d seen, \d+ a second")
        self.assertTrue(shown.endswith("\r\x1b[Kreplayed 8 letters\r\n"), shown)
        self.assertEqual(self.on_terminal(*slowly, env={"TERM": "dumb"}), "replayed 8 letters\r\n")
        self.assertEqual(self.call(MILLRACE, *slowly).stderr, b"")

    def test_titles_are_bold_only_on_a_terminal_without_no_color(self):
        self.fail_on(1)
        for words in (("stats", self.queue), ("dead", "list", self.queue), ("dead", "summary", self.queue)):
            self.assertIn("\x1b[1m", self.on_terminal(*words))
            self.assertNotIn("\x1b", self.on_terminal(*words, env={"NO_COLOR": "1"}))
            self.assertNotIn(b"\x1b", self.millrace(*words))

    def test_columns_line_up_whatever_the_script(self):
        names = ["a", "commandes-été", "注文キュー注文キュー"]
        for count, name in enumerate(names):
            self.millrace("publish", name, stdin=b"x\n" * 11**count)
        lines = self.millrace("stats", *names).decode().splitlines()
        self.assertEqual([line.split()[:2] for line in lines[1:]], [[names[n], str(11**n)] for n in range(3)])
        self.assertEqual(len({columns(line) for line in lines}), 1, lines)

    def test_a_body_cannot_steer_the_terminal_or_flood_a_table(self):
        self.fail_on("\x1b[2J\u202e\u009b" + "é" * 5000)
        _, row = self.millrace("dead", "list", self.queue).decode().splitlines()
        self.assertRegex(row, r"fail \\x1b\[2J\\xe2\\x80\\xae\\xc2\\x9bé{5}\.\.\.$")

    def test_a_pipe_that_closes_early_loses_nothing(self):
        self.fail_on(*(f"{number:0200}" for number in range(3000)))
        letters = self.queue + ".dead"
        for words in (("dead", "list", self.queue, "--json"), ("peek", letters), ("receive", letters)):
            script = '"$0" "$@" --count 3000 | head -n 1; exit "${PIPESTATUS[0]}"'
            done = self.call("bash", "-c", script, MILLRACE, *words, code=1)
            self.assertRegex(done.stderr.decode(), "^millrace: .*cannot write to stdout.*\n$")
            self.assertEqual(self.dead(), 3000)

    def test_times_are_read_as_people_type_them(self):
        self.fail_on(1)
        [letter] = self.objects("dead", "list", self.queue)
        failed = datetime.fromisoformat(letter["failed_at"])
        india = failed.astimezone(timezone(timedelta(hours=5, minutes=30)))
        azores = failed.astimezone(timezone(timedelta(hours=-1)))

        def count(*words):
            return len(self.objects("dead", "list", self.queue, *words))

        for time in (
            letter["failed_at"].lower(),
            india.isoformat(),
            f"{india:%F %T %z}",
            f"{azores:%FT%T,%f}-01",
            f" {failed:%F %R} UTC\r",
            f"{failed:%F}",
        ):
            self.assertEqual(count("--since", time, "--until", time), 1, time)
        step = timedelta(milliseconds=1)
        self.assertEqual(count("--since", (failed + step).isoformat(timespec="milliseconds")), 0)
        self.assertEqual(count("--until", (failed - step).isoformat(timespec="milliseconds")), 0)
        self.assertEqual((count("--since", "1H ago", "--until", "Now"), count("--until", "1h")), (1, 0))
        for time in ("", "01/02/2027", "2027-02-30", "1700000000", "2027-01-31T25:00", "2027-01-31T10:00 CET"):
            self.assertIn("--since: it takes a time", self.refusal(MILLRACE, "dead", "list", "q", "--since", time))


if __name__ == "__main__":
    unittest.main()
