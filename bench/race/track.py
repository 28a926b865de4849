"""A row's broker, and the queues on it."""

import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .field import Row
from .programs import ROOT, RaceError, built, call

BROKERS = ROOT / "scripts/brokers"


@contextmanager
def broker(row: Row) -> Iterator[None]:
    """Runs the row's broker, with no data before or after."""
    if not row.server:
        yield
        return
    if subprocess.run([BROKERS, "running", row.server], check=False).returncode == 0:
        raise RaceError(f"{row.server} is running, and a race would wipe it; stop it, or set BROKER_PORT_OFFSET")
    call(BROKERS, "wipe", row.server)
    try:
        call(BROKERS, "start", row.server)
        yield
    finally:
        call(BROKERS, "wipe", row.server)


@dataclass(frozen=True)
class Queue:
    url: str
    name: str

    def admin(self, verb: str) -> str:
        return call(*built("go"), "admin", verb, self.url, self.name)


@contextmanager
def new_queue(row: Row) -> Iterator[Queue]:
    name = "race-" + uuid.uuid4().hex[:8]
    if row.server:
        queue = Queue(call(BROKERS, "url", row.server) + row.query, name)
        queue.admin("create")
        yield queue
        queue.admin("delete")
    elif row.name == "sqlite":
        # The system's temporary folder may be in memory, where a sync costs nothing.
        with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
            yield Queue(f"sqlite:{folder}/race.db", name)
    else:
        yield Queue("memory:", name)
