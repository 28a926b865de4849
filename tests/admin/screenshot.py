"""Stages a busy shop, and saves pictures of its console in a folder. scripts/screenshot runs it."""

import json
import math
import random
import sys
import time
import unittest
from pathlib import Path

from browser import emulate, start_browser
from consoles import ConsoleTest
from programs import MILLRACE
from selenium.webdriver import ActionChains, Keys

SECONDS = 60
HANDLER = """#!/bin/sh
case $(cat) in
    *visa*) echo "payment gateway timed out after 5000 ms" ;;
    *lamp*) echo "item 4471 is out of stock" ;;
    *) echo "address has no postcode" ;;
esac >&2; exit 1"""
FAULTS = [({"card": "visa"}, 23), ({"item": "lamp"}, 9), ({"country": "IE"}, 3)]


class Shop(ConsoleTest):
    def publish(self, name, count):
        self.millrace("publish", name, stdin=b"{}\n" * int(count))

    def fail_orders(self):
        faults = [fault for fault, count in FAULTS for _ in range(count)]
        random.shuffle(faults)
        for number, fault in enumerate(faults, 70412):
            body = json.dumps({"order": number, "total": random.randrange(900, 20000) / 100} | fault)
            self.millrace("publish", "orders", body, "--key", f"customer-{number % 97}", "--header", "region=eu-west")
        (self.folder / "checkout").write_text(HANDLER)
        (self.folder / "checkout").chmod(0o700)
        self.millrace("worker", "orders", "--drain", "--attempts", "3", "--backoff", "1ms", "--", "./checkout")

    def environment(self, changes):
        return super().environment({"MILLRACE_URL": "sqlite:shop.db"})

    def runTest(self):  # noqa: N802
        random.seed(4)
        self.name = "orders"
        self.fail_orders()
        for name, backlog, rate in [("orders", 300, 20), ("invoices", 2400, 30), ("emails", 10, 25)]:
            self.publish(name, backlog)
            self.start(MILLRACE, "worker", name, "--rate", str(rate), "--", "true")
        self.start_console("invoices", "emails")
        browser = start_browser()
        self.addCleanup(browser.quit)
        browser.get(self.url)
        end = time.monotonic() + SECONDS
        while (left := end - time.monotonic()) > -1:
            self.publish("orders", 20 + 12 * math.sin(left / 5 + 1) + random.randrange(6))
            self.publish("invoices", random.randrange(8))
            self.publish("emails", 130 if int(left) % 17 == 9 else random.randrange(9))
            time.sleep(0.5)

        ActionChains(browser).send_keys("j", "x", Keys.ENTER, "j", "x").perform()
        browser.execute_script("document.activeElement.blur()")
        for name, *screen in [
            ("light", 1200, 900, "light"),
            ("dark", 1200, 900, "dark"),
            ("phone", 390, 1300, "light"),
        ]:
            emulate(browser, *screen, scale=1.5)
            browser.execute_script("scrollTo(0, 0)")
            browser.save_screenshot(str(Path(sys.argv[1]) / f"{name}.png"))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
