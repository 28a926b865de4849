"""What scripts/bench makes of its measurements. No peer or broker runs here."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from race import manual
from race.chart import chart
from race.programs import ROOT, RaceError
from race.results import Race, Result, load, save
from race.stopwatch import Sample, timed
from race.table import figure, table

RACE = Race(
    "Broker",
    [
        Result("consume", "Millrace", False, [Sample(rate, 2, 10) for rate in (9000, 1000, 8000)]),
        Result("consume", "Quick", True, [Sample(4000, 20, 200)]),
        Result("consume", "Lean & <small>", True, [Sample(2000, 10, 40)]),
        Result("consume", "bare", False, [Sample(99000, 1, 1)]),
        Result("publish", "Millrace", False, [Sample(1000, 2, 10)]),
        Result("publish", "Lean & <small>", True, [Sample(2000, 1, 40)]),
    ],
    {"Brokers": ["Broker 1.2"]},
)


class Report(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_a_line_has_the_median_and_the_range(self):
        self.assertIn("| Broker | consume | Millrace | 8,000 | 1,000 to 9,000 | 2.00 | 10 |", table([RACE]))

    def test_each_multiple_is_against_the_best_framework_in_its_column(self):
        self.assertIn("| **2.0** | | **5.0** | **4.0** |", table([RACE]))

    def test_a_framework_that_wins_gives_a_multiple_below_one(self):
        self.assertIn("| **0.500** | | **0.500** | **4.0** |", table([RACE]))

    def test_figures_keep_three_digits(self):
        self.assertEqual([figure(n) for n in (1637412, 99.96, 0.8712)], ["1,640,000", "100", "0.871"])

    def test_results_come_back_from_their_file(self):
        save(RACE, self.folder / "row.json")
        self.assertEqual(load(self.folder / "row.json"), RACE)

    def test_bars_are_in_proportion_and_titles_stay_text(self):
        svg = ElementTree.fromstring(chart([RACE]))
        ours, theirs = (float(svg.findall(f"*[@class='{who}']")[1].get("width")) for who in ("ours", "theirs"))
        self.assertEqual(ours / theirs, 2)
        self.assertIn("Lean & <small>", list(svg.itertext()))

    def test_writing_the_manual_replaces_the_figures_and_keeps_the_rest(self):
        page = Path(shutil.copy(ROOT / "docs/performance.md", self.folder))
        manual.write([RACE], self.folder)
        once = page.read_text()
        manual.write([RACE], self.folder)
        self.assertEqual(page.read_text(), once)
        for part in (table([RACE]), "- Brokers: Broker 1.2.", "## Method", "## Without a broker"):
            self.assertIn(part, once)
        self.assertNotIn("| SQLite, full sync |", once)
        self.assertEqual((self.folder / "performance.svg").read_text(), chart([RACE]))

    def test_a_trial_is_not_written_to_the_manual(self):
        for trial in (["--scale", "0.1"], ["--only", "river"]):
            command = [sys.executable, "-B", "-m", "race", "--report", "--write", *trial]
            ended = subprocess.run(command, capture_output=True, text=True, check=False)
            self.assertEqual(ended.returncode, 2)
            self.assertIn("--write needs the default peers", ended.stderr)


class Stopwatch(unittest.TestCase):
    def test_only_a_clean_run_with_the_right_sum_counts(self):
        self.assertGreater(timed(["sh", "-c", "echo warm; echo done 6"], 3).rate, 0)
        for script in ("echo warm; echo done 5", "echo done 6", "echo warm; echo done 6; exit 1"):
            with self.subTest(script), self.assertRaises(RaceError):
                timed(["sh", "-c", script], 3)


if __name__ == "__main__":
    unittest.main()
