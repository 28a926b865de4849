"""One seeded run, on the broker that scripts/with-broker names. scripts/torture describes the flags."""

import argparse
import contextlib
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from checker import check
from director import Director, Plan
from stage import RunError, Stage


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/torture BROKER", add_help=False)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--messages", type=int, default=20_000)
    parser.add_argument("--faults", type=int, default=15)
    parser.add_argument("--rate", type=int)
    parser.add_argument("--patience", type=float, default=60)
    parser.add_argument("--brief", action="store_true")
    parser.add_argument("--flaw", choices=("drop", "reorder", "reject"), default="")
    return parser.parse_args()


def run(flags: argparse.Namespace, folder: Path) -> bool:
    began = time.monotonic()
    finished = True
    with contextlib.closing(Stage(folder)) as stage:
        flags.rate = flags.rate or stage.broker.traits.rate
        director = Director(stage, Plan(**vars(flags)))
        try:
            director.run()
        except RunError as error:
            print(f"the run broke off, so what was in flight counts as lost: {error}")
            finished = False
    stage.ledger.refresh()
    verdict = check(stage.ledger)
    kinds = ", ".join(f"{name} {count}" for name, count in sorted(director.dealt.items()))
    print(f"{stage.broker.name}, seed {flags.seed}, {time.monotonic() - began:.0f} s")
    print(f"faults: {director.dealt.total()} ({kinds})", *verdict.lines(), sep="\n")
    return finished and verdict.passed


def main() -> int:
    flags = parse_flags()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the processes of the run end with it.
    folder = Path(tempfile.mkdtemp(prefix="millrace-torture."))
    if not run(flags, folder):
        print(f"FAILED; the ledger and the logs are in {folder}")
        return 1
    shutil.rmtree(folder)
    print("passed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
