"""Races Millrace against other frameworks, prints a table, and draws build/bench/performance.svg.

Each broker's results are kept in build/bench until it is raced again. Those of a trial, which has a smaller --scale or
leaves out a default peer, go to build/bench/trial and never reach the manual.
"""

import argparse
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from . import manual
from .chart import chart
from .field import MILLRACE, ROWS, Row, lineup
from .heats import race
from .programs import ROOT, RaceError, built
from .results import Race, load, save
from .table import table, versions

KEPT = ROOT / "build/bench"
BROKER_NAMES = [row.name for row in ROWS]
NAMES = [MILLRACE.name, *dict.fromkeys(entry.contestant.name for row in ROWS for entry in row.peers)]


def some_of(choices: list[str]) -> Callable[[str], list[str]]:
    def parse(words: str) -> list[str]:
        names = [word.strip().lower() for word in words.split(",")]
        for name in names:
            if name not in ["all", *choices]:
                raise argparse.ArgumentTypeError(f'unknown name "{name}"; the choices are: all, {", ".join(choices)}')
        return choices if "all" in names else names

    return parse


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", None, __doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--broker", type=some_of(BROKER_NAMES), default="all", metavar="NAME,...", help=", ".join(BROKER_NAMES))
    add("--only", type=some_of(NAMES), metavar="NAME,...", help=f"all, or {', '.join(NAMES)}\n(default: the best)")
    add("--rounds", type=int, default=3, metavar="N", help="default: 3")
    add("--scale", type=float, default=1, metavar="SHARE", help="of the usual number of messages")
    add("--report", action="store_true", help="race nothing, and show the results that are kept")
    add("--write", action="store_true", help="put the kept results of every broker in docs/performance.md and .svg")
    options = parser.parse_args()
    if options.rounds < 1 or not 0 < options.scale <= 100:
        parser.error("--rounds must be at least 1, and --scale above 0 and at most 100")
    options.rows = [row for row in ROWS if row.name in options.broker]
    options.trial = options.scale < 1 or any(leaves_out_a_default(row, options.only) for row in options.rows)
    if options.write and options.trial:
        parser.error("--write needs the default peers and the full number of messages")
    return options


def leaves_out_a_default(row: Row, only: list[str] | None) -> bool:
    return not {entry.contestant for entry in lineup(row)} <= {entry.contestant for entry in lineup(row, only)}


def kept(folder: Path, rows: list[Row]) -> dict[str, Race]:
    return {row.name: load(path) for row in rows if (path := folder / f"{row.name}.json").exists()}


def main() -> None:
    options = parse_options()
    folder = KEPT / "trial" if options.trial else KEPT
    if not options.report:
        # Everything is built before anything is timed.
        for row in options.rows:
            for entry in lineup(row, options.only):
                built(entry.contestant.toolchain)
            if row.server:
                built("go")
        for row in options.rows:
            save(race(row, lineup(row, options.only), options.rounds, options.scale), folder / f"{row.name}.json")
    shown, every = list(kept(folder, options.rows).values()), kept(folder, list(ROWS))
    if not shown:
        raise RaceError(f"there are no results in {folder}; race first")
    print(table(shown), versions(shown), sep="\n\n")
    (folder / "performance.svg").write_text(chart(list(every.values())))
    if options.write:
        if missing := [name for name in BROKER_NAMES if name not in every]:
            raise RaceError(f"the manual needs every broker; run scripts/bench --broker {','.join(missing)} --write")
        manual.write(list(every.values()), ROOT / "docs")


if __name__ == "__main__":
    for ending in (signal.SIGTERM, signal.SIGHUP):  # The broker must be stopped then too.
        signal.signal(ending, signal.default_int_handler)
    try:
        main()
    except RaceError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
