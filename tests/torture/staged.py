"""The base of tests that need a stage."""

import contextlib
import tempfile
import unittest
from pathlib import Path

from stage import Stage


class StagedTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.stage = self.enterContext(contextlib.closing(Stage(folder)))
        self.ledger = self.stage.ledger
        self.broker = self.stage.broker
