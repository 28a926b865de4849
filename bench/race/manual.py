"""Puts results into the manual."""

from pathlib import Path

from .chart import chart
from .programs import RaceError
from .results import Race
from .table import table, versions

PICTURE = "![Messages a second, and CPU for each, beside the best other framework on each broker](performance.svg)"


def between(page: str, marker: str, content: str) -> str:
    begin, end = f"<!-- {marker}: scripts/bench writes this -->", f"<!-- end of {marker} -->"
    before, _, rest = page.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise RaceError(f"performance.md has no {begin} followed by {end}")
    return f"{before}{begin}\n\n{content}\n\n{end}{after}"


def write(races: list[Race], docs: Path) -> None:
    path = docs / "performance.md"
    page = between(path.read_text(), "table", f"{PICTURE}\n\n{table(races)}")
    path.write_text(between(page, "versions", versions(races)))
    (docs / "performance.svg").write_text(chart(races))
