"""The processes of one run, with their broker, ledger and logs."""

import os
import signal
import subprocess
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from broker import Broker
from ledger import Ledger

PROGRAMS = Path(os.environ["BUILD_DIR"]) / "tests/torture"
PATIENCE = 120
UNORDERED = ("--handle", "work", "--handle", "onward", "--handle", "dead")
ORDERED = ("--handle", "ordered")


class RunError(Exception):
    """A process failed or work stood still, so the run cannot go on."""


@dataclass(eq=False)
class Actor:
    process: subprocess.Popen[bytes]
    log: Path

    def failure(self, what: str) -> RunError:
        return RunError(f"{self.log.stem} {what}; its log ends: {self.log.read_text()[-600:]}")


class Stage:
    """Closing it kills whatever it started."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ledger = Ledger(folder / "ledger")
        self.broker = Broker()
        self.prefix = f"t{uuid.uuid4().hex[:12]}-"
        self._actors: list[Actor] = []  # Those that ought to be running.
        self._launched = 0

    def close(self) -> None:
        for actor in self._actors.copy():
            self.kill(actor)
        self.broker.link.close()

    def launch(self, program: str, *words: object, flaw: str = "", stdout: int | None = None) -> Actor:
        self._launched += 1
        log = self.folder / f"{program}-{self._launched}.log"
        environment = os.environ | {
            "MILLRACE_URL": self.broker.url,
            "TORTURE_PREFIX": self.prefix,
            "TORTURE_LEDGER": str(self.ledger.path),
            "TORTURE_FLAW": flaw,
        }
        with log.open("wb") as errors:
            command = [str(word) for word in (PROGRAMS / f"torture_{program}", *words)]
            actor = Actor(subprocess.Popen(command, env=environment, stdout=stdout, stderr=errors), log)
        self._actors.append(actor)
        return actor

    def start(self, program: str, *words: object, flaw: str = "") -> Actor:
        """Launches a program, and waits until it is ready."""
        actor = self.launch(program, *words, flaw=flaw)
        started = self.ledger.events["started"]
        del started[actor.process.pid]  # The id may have been used before.
        self.wait_until(lambda: actor.process.pid in started, f"{actor.log.stem} to start")
        return actor

    def start_publisher(self, seed: int, rate: int, count: int = 10**9) -> Actor:
        return self.start("publisher", self._launched + 1, seed, rate, count)

    def kill(self, actor: Actor) -> None:
        actor.process.kill()
        actor.process.wait()
        self._actors.remove(actor)

    def stop(self, *actors: Actor) -> None:
        for actor in actors:
            actor.process.send_signal(signal.SIGTERM)
        for actor in actors:
            self.finish(actor)

    def finish(self, actor: Actor, code: int = 0) -> None:
        """Waits for it to exit with that code."""
        try:
            actual = actor.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            raise actor.failure("did not end") from None
        self._actors.remove(actor)
        if actual != code:
            raise actor.failure(f"ended with code {actual}")

    def wait_for(self, condition: Callable[[], object], seconds: float) -> bool:
        """Follows the ledger until the condition holds, or the time is up."""
        deadline = time.monotonic() + seconds
        while True:
            self.ledger.refresh()
            if condition():
                return True
            for actor in self._actors:
                if actor.process.poll():
                    raise actor.failure(f"ended by itself with code {actor.process.returncode}")
            if time.monotonic() > deadline:
                return False
            time.sleep(0.02)

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        if not self.wait_for(condition, PATIENCE):
            raise RunError(f"waited {PATIENCE} s for {what}")
