"""Follows the file in which publishers and workers record events. workload.hpp writes it."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

WIDTH = 64


class Task(NamedTuple):
    kind: str
    key: str


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()
        self._offset = 0
        self.tasks: dict[int, Task] = {}
        # For each event, how often it befell each id, in the order of the first times.
        self.events: defaultdict[str, Counter[int]] = defaultdict(Counter)
        # The events that confirmed tasks are still waiting for.
        self.owed: set[tuple[str, int]] = set()

    def refresh(self) -> None:
        with self.path.open("rb") as file:
            file.seek(self._offset)
            data = file.read()
        whole = len(data) - len(data) % WIDTH
        self._offset += whole
        for line in data[:whole].decode().splitlines():
            event, number, kind, key = line.split()
            self.add(event, int(number), Task(kind, key))

    def add(self, event: str, number: int, task: Task) -> None:
        self.events[event][number] += 1
        self.owed.discard((event, number))
        self.tasks[number] = task
        if event == "confirmed":
            self.owed.update((due, number) for due in fate_of(task) if number not in self.events[due])

    def count(self, event: str) -> int:
        return len(self.events[event])


def fate_of(task: Task) -> tuple[str, ...]:
    """The events that must befall a task once it is confirmed."""
    return {"reject": ("dead",), "onward": ("handled", "arrived")}.get(task.kind, ("handled",))
