"""The manual's snippets come from the examples, and its links lead somewhere."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def squeezed(text):
    return " ".join(text.split())


class Manual(unittest.TestCase):
    def test_each_snippet_is_part_of_an_example(self):
        examples = [squeezed(path.read_text()) for path in (ROOT / "examples").glob("*.cpp")]
        for page in PAGES:
            for snippet in re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL):
                with self.subTest(page=page.name, snippet=snippet):
                    self.assertTrue(any(squeezed(snippet) in example for example in examples))

    def test_each_link_has_a_page_and_a_heading(self):
        for page in PAGES:
            prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                        self.assertIn(anchor, [re.sub(r"[^\w-]", "", each.replace(" ", "-")) for each in headings])


if __name__ == "__main__":
    unittest.main()
