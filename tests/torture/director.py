"""Keeps a workload running, and deals faults to it."""

import random
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from stage import ORDERED, UNORDERED, Actor, Stage

PUBLISHERS = 2


@dataclass(frozen=True)
class Plan:
    seed: int
    messages: int
    faults: int
    rate: int
    patience: float
    brief: bool
    flaw: str


@dataclass
class Troupe:
    """Processes that do the same job."""

    start: Callable[[], Actor]
    usual: int
    actors: list[Actor]

    def fill(self) -> None:
        while len(self.actors) < self.usual:
            self.actors.append(self.start())


class Director:
    def __init__(self, stage: Stage, plan: Plan) -> None:
        self.dealt: Counter[str] = Counter()
        self._stage = stage
        self._plan = plan
        self._broker = stage.broker
        self._random = random.Random(plan.seed)
        worker = partial(stage.start, "worker", flaw=plan.flaw)
        self._publishers = Troupe(partial(stage.start_publisher, plan.seed, plan.rate // PUBLISHERS), PUBLISHERS, [])
        self._unordered = Troupe(partial(worker, *UNORDERED), 2, [])
        self._ordered = Troupe(partial(worker, *ORDERED), 2 if self._broker.traits.orders_across_workers else 1, [])
        self._troupes = (self._unordered, self._ordered, self._publishers)

    def run(self) -> None:
        plan, began = self._plan, time.monotonic()
        if self._broker.name == "sqs":
            for queue in ("work", "ordered.fifo", "onward", "dead"):
                self._broker.shorten_lease(self._stage.prefix + queue)
        self._fill()
        for number, (name, fault) in zip(range(1, plan.faults + 1), self._deal(), strict=False):
            self._await_work(plan.messages * number // (plan.faults + 1))
            self._surge()
            ledger = self._stage.ledger
            state = f"{ledger.count('confirmed')} confirmed, {len(ledger.owed)} in flight"
            print(f"{time.monotonic() - began:6.1f} s  fault {number}: {name} ({state})", flush=True)
            fault()
            self.dealt[name] += 1
            self._fill()
        self._await_work(plan.messages)
        self._settle()

    def _deal(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Shuffles a deck again and again, so that every kind of fault is spread over the run."""
        deck: dict[str, Callable[[], None]] = {"freeze links": self._freeze}
        for name, troupe in zip(("worker", "ordered worker", "publisher"), self._troupes, strict=True):
            deck[f"kill {name}"] = partial(self._kill, troupe)
            deck[f"suspend {name}"] = partial(self._suspend, troupe)
            if troupe is not self._publishers:
                deck[f"stop {name}"] = partial(self._stop, troupe)
                if troupe.usual > 1:
                    deck[f"add or remove {name}"] = partial(self._resize, troupe)
        if self._broker.name == "sqlite":
            deck["kill every process"] = self._kill_all
        else:
            deck |= {"cut links": self._cut, "freeze and cut links": self._freeze_and_cut}
        cards = list(deck.items())
        outages = self._outages()
        while True:
            hand = [*cards, *([outages[0]] if outages else [])]
            outages.reverse()
            yield from self._random.sample(hand, len(hand))

    def _outages(self) -> list[tuple[str, Callable[[], None]]]:
        """These take long, so each pass through the deck has one. The SQS emulator would forget its messages."""
        if self._plan.brief or self._broker.name in ("sqlite", "sqs"):
            return []
        return [(f"{verb} broker", partial(self._restart_broker, verb)) for verb in ("kill", "stop")]

    def _await_work(self, confirmed: int) -> None:
        """Waits until that many are confirmed, and publishers and handlers are both moving."""
        stage, ledger = self._stage, self._stage.ledger

        def await_more(event: str) -> None:
            ledger.refresh()
            before = ledger.count(event)
            stage.wait_until(lambda: ledger.count(event) > before, f"another message to be {event}")

        await_more("confirmed")
        while ledger.count("confirmed") < confirmed:
            await_more("confirmed")
        await_more("handled")

    def _surge(self) -> None:
        """Fills the workers' windows, so that a fault finds each with messages in hand."""
        owed = self._stage.ledger.owed
        if len(owed) < self._plan.rate:
            for publisher in self._publishers.actors:
                publisher.process.send_signal(signal.SIGUSR1)
        self._stage.wait_for(lambda: len(owed) > self._plan.rate / 10, 1)
        self._stage.wait_until(lambda: owed, "work to be in flight")

    def _settle(self) -> None:
        """Lets the workers finish, for as long as they make progress."""
        stage, owed = self._stage, self._stage.ledger.owed
        stage.stop(*self._publishers.actors)
        stage.ledger.refresh()

        def advances() -> bool:
            before = len(owed)
            return stage.wait_for(lambda: len(owed) < before, self._plan.patience)

        while owed and advances():
            pass
        stage.stop(*self._unordered.actors, *self._ordered.actors)
        # A wrong dead letter is not owed, so nothing above has waited for it.
        stage.finish(stage.launch("worker", "--handle", "dead", "--drain"))

    def _fill(self) -> None:
        for troupe in self._troupes:
            troupe.fill()

    def _pause(self, longest: float) -> None:
        time.sleep(self._random.uniform(0.2, 0.6 if self._plan.brief else longest))

    def _take(self, troupe: Troupe) -> Actor:
        return troupe.actors.pop(self._random.randrange(len(troupe.actors)))

    def _kill(self, troupe: Troupe) -> None:
        self._stage.kill(self._take(troupe))
        self._pause(1)

    def _kill_all(self) -> None:
        for troupe in self._troupes:
            while troupe.actors:
                self._stage.kill(troupe.actors.pop())

    def _stop(self, troupe: Troupe) -> None:
        self._stage.stop(self._take(troupe))

    def _suspend(self, troupe: Troupe) -> None:
        process = self._random.choice(troupe.actors).process
        process.send_signal(signal.SIGSTOP)
        self._pause(2 if troupe is self._publishers else self._broker.traits.longest_pause)
        process.send_signal(signal.SIGCONT)

    def _resize(self, troupe: Troupe) -> None:
        if len(troupe.actors) > troupe.usual:
            self._stop(troupe)
        else:
            troupe.actors.append(troupe.start())

    def _freeze(self) -> None:
        self._broker.link.freeze()
        self._pause(self._broker.traits.longest_pause)
        self._broker.link.mend()

    def _cut(self) -> None:
        self._broker.link.cut()
        self._pause(2)
        self._broker.link.mend()

    def _freeze_and_cut(self) -> None:
        """Loses the publishes, confirms, deliveries and acks that have piled up."""
        self._broker.link.freeze()
        self._pause(2)
        self._cut()

    def _restart_broker(self, verb: str) -> None:
        self._broker.control(verb)
        self._broker.control("start")
