"""What the console's page asks of it, on each kind of broker."""

import json
import unittest

from consoles import ConsoleTest
from programs import PATIENCE
from web import fetch


class Letters(ConsoleTest):
    def test_they_are_counted_searched_replayed_and_purged(self):
        self.bury(b"no stock 1", b"no stock 2", b"no stock 3", b"declined")
        console = self.start_console()
        self.await_true(lambda: json.loads(fetch(self.url + "queues").text)[0]["dead"] == 4)

        groups = sorted(self.sweep("search")["groups"], key=lambda group: group["count"])
        self.assertEqual([group["count"] for group in groups], [1, 3])
        [letter] = self.sweep("search", match="STOCK 2")["letters"]
        self.assertEqual(self.sweep("replay", ids=[letter["hexId"]], count=1), 1)
        self.assertEqual(self.receive(self.name, 1), [b"no stock 2"])

        self.assertEqual(self.sweep("purge", reason=groups[1]["hexReason"], count=2), 2)
        self.assertEqual([letter["body"] for letter in self.sweep("search")["letters"]], ["declined"])
        console.terminate()
        self.assertEqual(console.wait(PATIENCE), 0)


if __name__ == "__main__":
    unittest.main()
