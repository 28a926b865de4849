"""What a race found, and its file."""

import json
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path

from .field import MILLRACE
from .stopwatch import Sample


@dataclass(frozen=True)
class Result:
    job: str
    title: str
    framework: bool
    samples: list[Sample]

    def median(self, measure: str) -> float:
        return statistics.median(float(getattr(sample, measure)) for sample in self.samples)


@dataclass(frozen=True)
class Race:
    """One row. Its results come from one sitting, so that they can be compared."""

    title: str
    results: list[Result]
    versions: dict[str, list[str]]  # by heading

    def jobs(self) -> list[str]:
        return list(dict.fromkeys(result.job for result in self.results))

    def millrace(self, job: str) -> Result:
        return next(result for result in self.results if (result.job, result.title) == (job, MILLRACE.title))

    def best(self, job: str, measure: str) -> Result | None:
        """The framework that does best by this measure, if any ran."""
        frameworks = [result for result in self.results if result.job == job and result.framework]
        choose = max if measure == "rate" else min
        return choose(frameworks, key=lambda result: result.median(measure), default=None)

    def multiple(self, job: str, measure: str) -> float | None:
        """Millrace against that framework. Above 1, Millrace does better."""
        best = self.best(job, measure)
        if best is None:
            return None
        ours, theirs = self.millrace(job).median(measure), best.median(measure)
        if not (ours and theirs):  # A run can be too short to measure.
            return None
        return ours / theirs if measure == "rate" else theirs / ours


def save(race: Race, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(asdict(race), indent=1) + "\n")


def load(path: Path) -> Race:
    saved = json.loads(path.read_text())
    results = [Result(**one | {"samples": [Sample(**each) for each in one["samples"]]}) for one in saved["results"]]
    return Race(**saved | {"results": results})
