"""Passwords, as programs meet them."""

import os
import subprocess
import unittest

from programs import BROKER, MILLRACE, SUBJECT, URL, ProgramTest

if BROKER == "activemq":  # Only its second broker asks for a login.
    URL = subprocess.check_output([os.environ["BROKER_SCRIPT"], "url", BROKER, "guarded"], text=True).strip()


class Login(ProgramTest):
    def test_a_wrong_password_is_one_line_that_does_not_repeat_it(self):
        env = {"MILLRACE_URL": URL.replace(":guest@", ":hunter2@")}
        for words in ([SUBJECT], [MILLRACE, "publish", "q", "x"], [MILLRACE, "receive", "q"], [MILLRACE, "stats", "q"]):
            with self.subTest(words):
                line = self.refusal(*words, env=env, code=1)
                self.assertRegex(line, "(?i)login|password")
                self.assertNotIn("hunter2", line)

    def test_a_password_file_is_read_as_people_save_it(self):
        (self.folder / "password").write_bytes(b"\xef\xbb\xbfguest\r\n")
        self.millrace("publish", self.name, "x", "--url", URL.replace(":guest@", "@") + "?password_file=password")
        self.assertEqual(self.receive(self.name, 1, "--url", URL), [b"x"])
        (self.folder / "password").write_bytes(b"wrong\n")
        url = URL.replace(":guest@", "@") + "?password_file=password"
        self.assertRegex(self.refusal(MILLRACE, "stats", self.name, "--url", url, code=1), "(?i)login|password")


if __name__ == "__main__":
    unittest.main()
