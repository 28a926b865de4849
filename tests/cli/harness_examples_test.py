"""The examples that need no broker do what the manual says."""

import unittest
from pathlib import Path

from programs import ProgramTest


class Examples(ProgramTest):
    def test_mapping(self):
        order = '{"id":7,"state":"paid","items":[{"sku":"tea","qty":2}]}'
        self.assertEqual(self.example("mapping"), [order, "tea", "2", '"new"', '"paid"', "21 C"])

    def test_testing(self):
        self.assertEqual(self.example("testing"), ["add gave 42", "6 attempts in 341 s: the bank is down"])

    def test_job_options(self):
        self.assertEqual(self.example("job_options"), ["reindexing the chemist", "reindexing the bakery"])

    def test_schedules(self):
        times = ("2030-03-30T01:30:00.000Z", "2030-03-31T01:00:00.000Z")
        self.assertEqual(self.example("schedules"), [f"{time} backing up orders" for time in times])

    def test_going_easy(self):
        lines = ["01:00.0 mailed a@example.com", "01:00.5 mailed b@example.com", "01:01.0 mailed c@example.com"]
        self.assertEqual(self.example("going_easy"), lines)

    def test_simulation(self):
        *report, last = self.example("simulation", env={"MILLRACE_SEED": "2"})
        self.assertEqual(last, "charge_once passes every seed")
        self.assertIn("\n".join(report), (Path(__file__).resolve().parents[2] / "docs/testing.md").read_text())
        self.assertIn("seed 2,", report[1])


if __name__ == "__main__":
    unittest.main()
