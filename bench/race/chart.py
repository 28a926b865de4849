"""Results as an SVG chart: a pair of bars for each broker, job and measure."""

from html import escape

from .results import Race
from .table import figure

MARGIN, LABELS, COLUMN, BAR = 20, 128, 188, 132
TOP, ROW = 104, 58
COLUMNS = (("consume", "rate"), ("consume", "cpu"), ("publish", "rate"), ("publish", "cpu"))
WIDTH = 2 * MARGIN + LABELS + COLUMN * len(COLUMNS)
JOB_TITLES = {"consume": "Consuming", "publish": "Publishing"}
MEASURE_TITLES = {"rate": "messages a second; more is better", "cpu": "CPU for each message; less is better"}

# The chart has its own ground, so it can be read when the page's theme is not the browser's.
STYLE = """
svg { --ground: #fff; --ink: #1f2328; --soft: #59636e; --rule: #d1d9e0; --ours: #0969da; --theirs: #a5aeb8 }
@media (prefers-color-scheme: dark) {
  svg { --ground: #0d1117; --ink: #f0f6fc; --soft: #9198a1; --rule: #3d444d; --ours: #4493f8; --theirs: #656c76 }
}
text { font: 12px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: var(--ink) }
.head { font-size: 13px; font-weight: 600 }
.soft { font-size: 10.5px; fill: var(--soft) }
.ground { fill: var(--ground); stroke: var(--rule) }
.rule { fill: var(--rule) }
.ours { fill: var(--ours) }
.theirs { fill: var(--theirs) }
"""


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, style: str, radius: int = 2) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:.1f}" height="{height:g}" rx="{radius}" class="{style}"/>'


def label(value: float, measure: str) -> str:
    if measure == "cpu":
        return figure(value, 2) + " µs"
    return figure(value / 1e6) + "M" if value >= 999_500 else figure(value / 1e3) + "k"


def pair(x: float, y: float, race: Race, job: str, measure: str) -> list[str]:
    """Millrace's bar over the best framework's, with the longer at full width."""
    best = race.best(job, measure)
    values = {"ours": race.millrace(job).median(measure)} | ({"theirs": best.median(measure)} if best else {})
    shapes = []
    for index, (style, value) in enumerate(values.items()):
        top, length = y + 9 + 15 * index, max(1.5, BAR * value / (max(values.values()) or 1))
        shapes += [box(x, top, length, 12, style), text(x + length + 5, top + 10.5, label(value, measure))]
    if best:
        shapes.append(text(x, y + 49, best.title, "soft"))
    return shapes


def heading() -> list[str]:
    shapes = [
        box(MARGIN, 20, 12, 12, "ours"),
        text(MARGIN + 18, 30.5, "Millrace, with default settings"),
        box(MARGIN + 220, 20, 12, 12, "theirs"),
        text(MARGIN + 238, 30.5, "The best other framework, tuned"),
        text(MARGIN + LABELS + 3 * COLUMN, 30.5, "Each pair has its own scale.", "soft"),
    ]
    for index, (job, measure) in enumerate(COLUMNS):
        x = MARGIN + LABELS + index * COLUMN
        what, better = MEASURE_TITLES[measure].split("; ")
        shapes += [
            text(x, TOP - 40, JOB_TITLES[job], "head"),
            text(x, TOP - 24, what),
            text(x, TOP - 9, better, "soft"),
        ]
    return shapes


def chart(races: list[Race]) -> str:
    height = TOP + ROW * len(races) + 8
    shapes = [box(0.5, 0.5, WIDTH - 1, height - 1, "ground", 6), *heading()]
    for line, race in enumerate(races):
        y = TOP + line * ROW
        name, _, detail = race.title.partition(", ")
        shapes += [box(MARGIN, y, WIDTH - 2 * MARGIN, 1, "rule", 0), text(MARGIN, y + 21, name, "head")]
        if detail:
            shapes.append(text(MARGIN, y + 36, detail, "soft"))
        for index, (job, measure) in enumerate(COLUMNS):
            x = MARGIN + LABELS + index * COLUMN
            if job in race.jobs():
                shapes += pair(x, y, race, job, measure)
            elif job == "consume":
                shapes += pair(x, y, race, "relay", measure)
            elif measure == "rate":
                shapes.append(text(x, y + 27, "One process does both, so the bars on the left include it.", "soft"))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"',
            f'  viewBox="0 0 {WIDTH} {height}">',
            "<title>Millrace beside the best other framework on each broker</title>",
            f"<style>{STYLE}</style>",
            *shapes,
            "</svg>\n",
        ]
    )
