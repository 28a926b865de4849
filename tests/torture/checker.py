"""Judges a finished run from its ledger."""

from dataclasses import dataclass

from ledger import Ledger, fate_of


@dataclass(frozen=True)
class Verdict:
    confirmed: int
    failed: int  # Publishes that reported an error, and so are promised nothing.
    rejected: int
    duplicated: int  # Confirmed tasks that were handled, passed on or dead-lettered more than once.
    lost: list[int]
    reordered: list[int]
    wrongly_dead: list[int]

    @property
    def passed(self) -> bool:
        return self.confirmed > 0 and not (self.lost or self.reordered or self.wrongly_dead)

    def lines(self) -> list[str]:
        return [
            f"confirmed: {self.confirmed} ({self.rejected} to be rejected); publishes that failed: {self.failed}",
            f"duplicated: {self.duplicated} ({self.duplicated / max(self.confirmed, 1):.2%})",
            f"lost: {sample(self.lost)}",
            f"reordered: {sample(self.reordered)}",
            f"wrongly dead-lettered: {sample(self.wrongly_dead)}",
        ]


def sample(ids: list[int]) -> str:
    return f"{len(ids)}, such as {', '.join(map(str, ids[:5]))}" if ids else "0"


def reordered(ledger: Ledger) -> list[int]:
    """The confirmed tasks that were first handled after a later one of their key."""
    latest: dict[str, int] = {}
    late = []
    for number in ledger.events["handled"]:
        task = ledger.tasks[number]
        if task.kind != "ordered" or number not in ledger.events["confirmed"]:
            continue
        if number < latest.get(task.key, 0):
            late.append(number)
        else:
            latest[task.key] = number
    return late


def check(ledger: Ledger) -> Verdict:
    confirmed = {number: ledger.tasks[number] for number in ledger.events["confirmed"]}
    wrongly_dead = {number for number in ledger.events["dead"] if ledger.tasks[number].kind != "reject"}
    return Verdict(
        confirmed=len(confirmed),
        failed=ledger.count("failed"),
        rejected=sum(task.kind == "reject" for task in confirmed.values()),
        duplicated=sum(
            any(ledger.events[event][number] > 1 for event in fate_of(task)) for number, task in confirmed.items()
        ),
        lost=sorted({number for _, number in ledger.owed} - wrongly_dead),
        reordered=reordered(ledger),
        wrongly_dead=sorted(wrongly_dead),
    )
