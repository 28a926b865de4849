"""--help, the man page and the manual agree on every subcommand and flag."""

import re
import shlex
import unittest
from pathlib import Path

from programs import MILLRACE, ProgramTest

DOCS = Path(__file__).resolve().parents[2] / "docs"


def man_sections():
    """The text under each subheading, by its title without the arguments."""
    parts = re.split(r"^\.S[SH] ", (DOCS / "millrace.1").read_text().replace("\\-", "-"), flags=re.MULTILINE)
    sections = {}
    for heading, _, text in (part.partition("\n") for part in parts):
        *parents, names = heading.split(" \\f")[0].lower().split()
        if not heading.isupper() and not heading.startswith("."):
            sections |= {" ".join([*parents, name]): text for name in names.split("|")}
    return sections


def flags_in(section):
    return re.findall(r"^\.TP\n\.BI? (--[\w-]+)", section, re.MULTILINE)


class Help(ProgramTest):
    def helps(self, *words):
        """The --help of the program, and of all that is under it."""
        text = self.millrace(*words, "--help").decode()
        found = {" ".join(words): text}
        for name in re.findall(r"^  (\w+)  ", text.lower().partition("\nsubcommands:")[2], re.MULTILINE):
            found |= self.helps(*words, name)
        return found

    def flags(self):
        """Of each subcommand that has any."""
        found = {name: re.findall(r"^ +(--[\w-]+)", text, re.MULTILINE) for name, text in self.helps().items() if name}
        return {name: flags for name, flags in found.items() if flags}

    def test_each_help_has_an_example_that_is_accepted(self):
        helps = self.helps()
        self.assertIn("dead purge", helps)
        for name, text in helps.items():
            with self.subTest(name):
                [example] = re.findall(rf"Example:\s+millrace ({name}.*)", text)
                # With a URL that is refused, the example is read to its end but reaches no broker.
                words = shlex.split(re.sub(r"(?<=--url )\S+", "nowhere:", example))
                line = self.refusal(MILLRACE, *words, env={"MILLRACE_URL": "nowhere:"})
                self.assertIn('unknown scheme "nowhere"', line)

    def test_the_man_page_has_exactly_the_subcommands_and_flags(self):
        sections, flags = man_sections(), self.flags()
        self.assertCountEqual([title for title in sections if not title.endswith(" options")], flags)
        for name, expected in flags.items():
            with self.subTest(name):
                [takes] = re.findall(r"^It takes .*", sections[name], re.MULTILINE)
                titles = [name, *re.findall(r"the \w+ options", takes)]
                self.assertCountEqual([flag for title in titles for flag in flags_in(sections[title])], expected)

    def test_the_manual_names_each_flag(self):
        pages = {"worker": ["any-language.md", "configuration.md"], "console": ["console.md"]}
        for name, flags in self.flags().items():
            text = "".join((DOCS / page).read_text() for page in pages.get(name, ["command.md"]))
            self.assertEqual(set(flags) - set(re.findall(r"--[\w-]+", text)), set(), name)


if __name__ == "__main__":
    unittest.main()
