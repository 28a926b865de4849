"""Races one row, and checks that each contestant did the work."""

import sys

from . import versions
from .field import BARE, Contestant, Entry, Row
from .programs import RaceError, command_of
from .results import Race, Result
from .stopwatch import Sample, timed
from .track import Queue, broker, new_queue

FEWEST = 1000  # messages in a heat


def run(contestant: Contestant, job: str, row: Row, queue: Queue, total: int) -> Sample:
    sample = timed([*command_of(contestant), job, queue.url, queue.name], total)
    # STOMP can tell only whether a queue is empty.
    if row.server and (job == "consume" or row.server != "activemq"):
        left, expected = int(queue.admin("depth")), total if job == "publish" else 0
        if left != expected:
            raise RaceError(f"{contestant.title} left {left} messages on {row.name} after {job}, not {expected}")
    return sample


def heat(entry: Entry, row: Row, scale: float) -> dict[str, Sample]:
    """One sample for each of the entry's jobs."""
    contestant, total = entry.contestant, max(FEWEST, int(row.messages * entry.share * scale))
    samples: dict[str, Sample] = {}
    if not row.server or contestant == BARE:  # It reads what it wrote.
        with new_queue(row) as queue:
            for job in ("publish", "consume", "relay"):
                if job in entry.jobs:
                    samples[job] = run(contestant, job, row, queue, total)
        return samples
    for job in entry.jobs:
        with new_queue(row) as queue:
            if job == "consume":  # Every consumer is given the same bytes.
                run(BARE, "publish", row, queue, total)
            samples[job] = run(contestant, job, row, queue, total)
            if job == "publish" and row.server == "activemq":  # Reading the queue is the way to count it.
                run(BARE, "consume", row, queue, total)
    return samples


def race(row: Row, entries: list[Entry], rounds: int, scale: float) -> Race:
    results = {
        (entry, job): Result(job, entry.contestant.title, entry.contestant.framework, [])
        for job in row.jobs
        for entry in entries
        if job in entry.jobs
    }
    with broker(row):
        if row.server:  # The first contestant should not meet a cold broker.
            heat(Entry(BARE, share=0.25), row, scale)
        for number in range(rounds):
            first = number % len(entries)
            for entry in entries[first:] + entries[:first]:
                for job, sample in heat(entry, row, scale).items():
                    results[entry, job].samples.append(sample)
                    progress = f"{row.name}, round {number + 1}: {entry.contestant.title}, {job}"
                    print(f"{progress}: {sample.rate:,.0f} a second, {sample.cpu:.2f} µs", file=sys.stderr)
        return Race(row.title, list(results.values()), versions.of(row, entries))
