"""Results as Markdown."""

import textwrap

from .results import Race, Result

HEADER = """\
| Broker | Job | Contestant | Messages a second | Range | CPU, µs a message | Memory, MB |
|---|---|---|--:|--:|--:|--:|"""


def figure(value: float, digits: int = 3) -> str:
    """Rounds to that many significant digits."""
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    places = digits - 1 - exponent
    return f"{round(value, places):,.{max(places, 0)}f}"


def measured(result: Result) -> list[str]:
    rates = [sample.rate for sample in result.samples]
    return [
        result.title,
        figure(result.median("rate")),
        f"{figure(min(rates))} to {figure(max(rates))}",
        figure(result.median("cpu")),
        f"{result.median('memory'):.0f}",
    ]


def multiples(race: Race, job: str) -> list[str]:
    values = [race.multiple(job, measure) for measure in ("rate", "cpu", "memory")]
    rate, cpu, memory = (f"**{figure(value, 3 if value < 2 else 2)}**" if value else "" for value in values)
    return ["**Millrace's multiple**", rate, "", cpu, memory]


def table(races: list[Race]) -> str:
    lines = [HEADER]
    for race in races:
        broker = race.title
        for job in race.jobs():
            rows = [measured(result) for result in race.results if result.job == job]
            if race.best(job, "rate"):
                rows.append(multiples(race, job))
            for index, cells in enumerate(rows):
                lines.append("|" + "".join(f" {c} |" if c else " |" for c in (broker, "" if index else job, *cells)))
                broker = ""
    return "\n".join(lines)


def versions(races: list[Race]) -> str:
    merged: dict[str, dict[str, None]] = {}
    for race in races:
        for heading, names in race.versions.items():
            merged.setdefault(heading, {}).update(dict.fromkeys(names))
    rounds = sorted({len(race.results[0].samples) for race in races})
    lines = [f"- {heading}: {', '.join(names)}." for heading, names in merged.items() if names]
    lines.append(f"- Rounds: {' or '.join(map(str, rounds))}.")
    return "\n".join(textwrap.fill(line, 120, subsequent_indent="  ", break_on_hyphens=False) for line in lines)
