"""The checker must be able to fail."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from checker import Verdict, check
from ledger import Ledger, Task


class FlawedWorkers(unittest.TestCase):
    def report_of(self, flaw: str) -> str:
        command = [sys.executable, "-B", str(Path(__file__).with_name("torture.py"))]
        command += ["--flaw", flaw, "--messages", "1200", "--faults", "0", "--patience", "1"]
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"TMPDIR": folder}
            done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)
        self.assertEqual(done.returncode, 1, done.stdout)
        self.assertNotIn("broke off", done.stdout)
        return done.stdout

    def test_an_ack_without_handling_is_reported_as_a_loss(self) -> None:
        self.assertRegex(self.report_of("drop"), r"lost: \d+, such as \d+07\b")

    def test_a_key_out_of_order_is_reported(self) -> None:
        self.assertRegex(self.report_of("reorder"), "reordered: [1-9]")

    def test_a_wrong_dead_letter_is_reported(self) -> None:
        self.assertRegex(self.report_of("reject"), r"wrongly dead-lettered: \d+, such as \d+07\b")


class Rules(unittest.TestCase):
    def judge(self, kind: str, history: str) -> Verdict:
        ledger = Ledger(Path(self.enterContext(tempfile.TemporaryDirectory())) / "ledger")
        for entry in history.split(", "):
            event, number = entry.split()
            ledger.add(event, int(number), Task(kind, "key"))
        return check(ledger)

    def test_a_repeat_is_a_duplicate_and_not_a_reordering(self) -> None:
        verdict = self.judge("ordered", "handled 1, confirmed 1, confirmed 2, handled 2, handled 1")
        self.assertEqual(verdict.duplicated, 1)
        self.assertTrue(verdict.passed)

    def test_what_a_handler_published_must_arrive(self) -> None:
        self.assertEqual(self.judge("onward", "confirmed 1, handled 1").lost, [1])

    def test_a_rejected_message_must_reach_the_dead_letters(self) -> None:
        self.assertEqual(self.judge("reject", "confirmed 1, confirmed 2, dead 1").lost, [2])

    def test_a_dead_letter_is_wrong_even_if_a_copy_was_handled(self) -> None:
        self.assertFalse(self.judge("plain", "confirmed 1, handled 1, dead 1").passed)

    def test_a_run_that_confirmed_nothing_does_not_pass(self) -> None:
        self.assertFalse(self.judge("plain", "failed 1").passed)


if __name__ == "__main__":
    unittest.main()
