"""What a run found, down to each slice, and its form as JSON."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any


@dataclass(frozen=True)
class Sample:
    requests_a_second: float
    cpu_us_a_request: float
    p50_ms: float
    p99_ms: float


Figure = Callable[[Sample], float]


@dataclass(frozen=True)
class LoadResult:
    name: str
    baselines: list[str]
    connections: int
    body_bytes: int
    # One for each round.
    samples: list[Sample]
    peak_mb: float
    idle_cpu_ms_a_second: float

    def median(self, figure: Figure) -> float:
        return median(map(figure, self.samples))

    def ratio(self, baseline: "LoadResult", figure: Figure) -> float:
        """Taken within each round, so that the machine's drift cancels out."""
        pairs = zip(self.samples, baseline.samples, strict=True)
        return median(figure(own) / figure(other) for own, other in pairs)


@dataclass(frozen=True)
class IdleResult:
    name: str
    connections: int
    resident_bytes_before: int
    resident_bytes_after: int


@dataclass(frozen=True)
class SuiteResult:
    name: str
    summary: str
    slice_seconds: float = 0
    # Requests a second, or 0 for as many as each server takes.
    rate: int = 0
    loads: list[LoadResult] = field(default_factory=list)
    idle: list[IdleResult] = field(default_factory=list)


@dataclass(frozen=True)
class Results:
    date: str
    hardware: str
    versions: dict[str, str]
    suites: list[SuiteResult]


def save(results: Results, path: Path) -> None:
    rounded = json.loads(json.dumps(asdict(results)), parse_float=lambda n: round(float(n), 3))
    path.write_text(json.dumps(rounded, indent=1) + "\n")


def load(path: Path) -> Results:
    fields = json.loads(path.read_text())
    return Results(**fields | {"suites": list(map(_suite, fields["suites"]))})


def _suite(fields: dict[str, Any]) -> SuiteResult:
    loads = [
        LoadResult(**one | {"samples": [Sample(**sample) for sample in one["samples"]]})
        for one in fields["loads"]
    ]
    idle = [IdleResult(**one) for one in fields["idle"]]
    return SuiteResult(**fields | {"loads": loads, "idle": idle})
