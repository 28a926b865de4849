"""Finds and runs the programs that a race needs."""

import shlex
import subprocess
from functools import cache
from pathlib import Path

from .field import Contestant

ROOT = Path(__file__).resolve().parents[2]
PEERS = ROOT / "bench/peers"


class RaceError(Exception):
    """Ends the race with a message."""


def call(*words: str | Path) -> str:
    """Runs a command, and gives what it printed."""
    command = [str(word) for word in words]
    ended = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if ended.returncode != 0:
        raise RaceError(f"this failed: {shlex.join(command)}")
    return ended.stdout.strip()


@cache
def built(toolchain: str) -> tuple[str, ...]:
    return tuple(call(PEERS / "build", toolchain).splitlines())


def command_of(contestant: Contestant) -> list[str]:
    return [*built(contestant.toolchain), *contestant.words]
