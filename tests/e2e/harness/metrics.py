"""Prometheus's text format, read strictly, so that every scrape also checks it."""

import math
import re
from collections import defaultdict

from harness.wire import Response

_NAME = r"[a-zA-Z_][a-zA-Z0-9_]*"
_LABEL = rf'({_NAME})="((?:[^"\\\n]|\\["\\n])*)"'
_SAMPLE = re.compile(
    rf"(?P<name>{_NAME})(?:\{{(?P<labels>{_LABEL}(?:,{_LABEL})*)\}})? (?P<value>-?\d[\d.e+-]*)"
)
_FAMILY = re.compile(
    rf"# HELP ({_NAME}) \S.*\n# TYPE \1 (counter|gauge|histogram)\n((?:[^#\n].*\n)*)"
)

Labels = frozenset[tuple[str, str]]


class Metrics:
    def __init__(self, response: Response) -> None:
        assert response.status == 200
        assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        self.types: dict[str, str] = {}
        self.samples: dict[str, dict[Labels, float]] = defaultdict(dict)
        text, position = response.text, 0
        while position < len(text):
            family = _FAMILY.match(text, position)
            assert family, f"no HELP and TYPE at {text[position:][:200]!r}"
            self._add_family(family[1], family[2], family[3].splitlines())
            position = family.end()

    def __call__(self, name: str, **labels: object) -> float:
        """The sum of the series that have these labels."""
        wanted = {(key, str(value)) for key, value in labels.items()}
        return sum(value for have, value in self.samples.get(name, {}).items() if wanted <= have)

    def _add_family(self, name: str, kind: str, lines: list[str]) -> None:
        assert name not in self.types, f"{name} is declared twice"
        self.types[name] = kind
        suffixes = ("_bucket", "_sum", "_count") if kind == "histogram" else ("",)
        for line in lines:
            sample = _SAMPLE.fullmatch(line)
            assert sample, f"not a sample: {line!r}"
            assert sample["name"] in [name + suffix for suffix in suffixes], line
            pairs = re.findall(_LABEL, sample["labels"] or "")
            assert len(dict(pairs)) == len(pairs), f"a label is repeated: {line}"
            series = self.samples[sample["name"]]
            assert frozenset(pairs) not in series, f"a series is repeated: {line}"
            assert kind == "gauge" or float(sample["value"]) >= 0, line
            series[frozenset(pairs)] = float(sample["value"])
        if kind == "histogram":
            self._check_histogram(name)

    def _check_histogram(self, name: str) -> None:
        buckets: dict[Labels, list[tuple[float, float]]] = defaultdict(list)
        for labels, count in self.samples[f"{name}_bucket"].items():
            bound = dict(labels)["le"]
            buckets[labels - {("le", bound)}].append((float(bound), count))
        totals = self.samples[f"{name}_count"]
        assert set(buckets) == set(totals) == set(self.samples[f"{name}_sum"])
        for labels, steps in buckets.items():
            bounds, counts = zip(*steps, strict=True)
            assert list(bounds) == sorted(set(bounds)), name
            assert list(counts) == sorted(counts), name
            assert steps[-1] == (math.inf, totals[labels]), name
