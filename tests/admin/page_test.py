"""The console's page, as Chromium shows it."""

import unittest

from browser import emulate, start_browser
from consoles import ConsoleTest
from programs import MILLRACE
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By


class Page(ConsoleTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = start_browser()
        cls.addClassCleanup(cls.browser.quit)

    def open_page(self, *words, letters):
        self.console = self.start_console(*words)
        emulate(self.browser, 1200, 900)
        self.browser.get("about:blank")
        self.complaints()
        self.browser.get(self.url)
        self.await_letters(letters)

    def complaints(self):
        """Errors in the script, and whatever the content policy has blocked."""
        return [entry["message"] for entry in self.browser.get_log("browser") if entry["level"] == "SEVERE"]

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.browser.execute_script(script + ".map(e => e.textContent)", selector)

    def await_text(self, selector, text):
        self.await_true(lambda: any(text in each for each in self.texts(selector)))

    def await_letters(self, count):
        self.await_true(lambda: len(self.texts("[aria-busy=false] .letter")) == count)

    def click(self, selector):
        self.browser.find_element(By.CSS_SELECTOR, selector).click()

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def test_a_letter_is_found_replayed_and_handled_from_the_keyboard(self):
        self.bury(b"no stock 1", b"no stock 2", b"card declined", flags=["--header", "tenant=north"])
        self.open_page(letters=3)
        self.assertEqual(self.texts(".group .count"), ["3", "2", "1"])
        self.press("/", "declined")
        self.await_letters(1)
        self.press(Keys.DOWN, Keys.ENTER)
        self.await_text(".body", "card declined")
        self.assertEqual(self.texts(".headers dt, .headers dd"), ["tenant", "north"])

        self.start(MILLRACE, "worker", self.name, "--", "sh", "-c", "cat >>handled")
        self.press("x", "r")
        self.await_text("#question", "Replay 1 letter?")
        self.press(Keys.ENTER)
        self.await_text("#notice", "Replayed 1 letter.")
        handled = self.folder / "handled"
        self.await_true(lambda: handled.exists() and handled.read_text() == "card declined")
        self.await_text(".queue .dead", "2 dead")
        self.assertEqual(self.complaints(), [])

    def test_a_purge_asks_first_and_takes_only_what_was_found(self):
        self.bury(b"no stock 1", b"no stock 2", b"card declined")
        self.open_page(letters=3)
        self.click(".group:nth-child(2)")
        self.await_letters(2)
        self.bury(b"no stock 3")
        self.press("a", "p")
        self.await_text("#question", "Purge 2 letters?")
        self.press(Keys.ENTER)  # On Cancel.
        self.await_true(lambda: not self.texts("#question"))
        self.assertEqual(len(self.dead()), 4)
        self.click("#purge")
        self.click("#agree")
        self.await_text("#notice", "Purged 2 letters.")
        self.assertEqual(self.dead(), ["card declined", "no stock 3"])

    def test_markup_in_a_message_stays_text(self):
        markup = "<script>document.title='run'</script><img src=x onerror=\"document.title='run'\">"
        self.millrace("publish", self.name, markup, "--key", markup, "--id", markup, "--header", "<b>=" + markup)
        self.reject_all()
        self.open_page(letters=1)
        self.click("summary")
        for place in [".body", ".group .reason", ".letter .reason", ".facts dd", ".headers dd"]:
            self.await_text(place, markup)
        self.assertEqual(self.browser.find_elements(By.CSS_SELECTOR, "main script, main img, dt b"), [])
        self.assertNotEqual(self.browser.title, "run")
        self.assertEqual(self.complaints(), [])

    def test_json_is_indented_without_a_change_to_its_values(self):
        self.bury(b'{"id":9007199254740993,"note":"a, \\"b\\": {c}","tags":[]}')
        self.open_page(letters=1)
        self.click("summary")
        self.await_text(".body", '{\n  "id": 9007199254740993,\n  "note": "a, \\"b\\": {c}",\n  "tags": []\n}')

    def test_each_queue_has_live_charts_and_letters_of_its_own(self):
        self.bury(b"one")
        self.millrace("publish", "other", "waiting")
        self.open_page("other", letters=1)
        self.await_true(lambda: self.texts(".depth b") == ["0", "1"])
        self.millrace("publish", self.name, stdin=b"x\n" * 1500)
        self.await_true(lambda: self.texts(".depth b") == ["1,500", "1"])
        self.await_text(".rate .note", "growing")
        heights = "return [...document.querySelectorAll('.line, .rise')].map(path => path.getBBox().height)"
        self.assertEqual([height > 0 for height in self.browser.execute_script(heights)], [True, True, False, False])
        self.press(Keys.TAB, Keys.RIGHT)
        self.await_text("#nothing", "other has no dead letters")
        self.reject_all("other")
        self.await_letters(1)
        self.console.terminate()
        self.await_text("#pulse", "Offline")

    def test_it_fits_a_phone_and_follows_the_colour_scheme(self):
        self.bury(b"w" * 500)
        self.open_page(letters=1)
        self.click("summary")
        self.await_text(".body", "w")
        colours = set()
        for scheme in ("light", "dark"):
            emulate(self.browser, 360, 740, scheme)
            right = "Math.max(...[...document.querySelectorAll('body *')].map(e => e.getBoundingClientRect().right))"
            self.assertLessEqual(self.browser.execute_script("return " + right), 360)
            colours.add(self.browser.execute_script("return getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(len(colours), 2)

    def test_without_the_token_there_is_no_page(self):
        self.bury(b"secret")
        self.open_page(letters=1)
        self.browser.get(self.url[:-33])
        self.await_text("body", "the token is missing")


if __name__ == "__main__":
    unittest.main()
