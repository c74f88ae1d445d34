"""A stand-in for an OpenTelemetry collector. It decodes OTLP with Google's Protobuf library."""

import gzip
from dataclasses import dataclass
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from harness import Reply, Upstream, eventually

KINDS = {1: "internal", 2: "server", 3: "client", 4: "producer", 5: "consumer"}


@dataclass
class Span:
    trace: str
    id: str
    state: str
    parent: str
    name: str
    kind: str
    start: int
    end: int
    attributes: dict[str, Any]
    # The status's message, or None unless the status is an error.
    error: str | None
    resource: dict[str, Any]

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace}-{self.id}-01"


def _all(message: bytes, number: int) -> list[Any]:
    fields = UnknownFieldSet(Empty.FromString(message))
    return [field.data for field in fields if field.field_number == number]


def _one(message: bytes, number: int, default: Any = b"") -> Any:
    return (_all(message, number) or [default])[-1]


def _attributes(message: bytes, number: int) -> dict[str, Any]:
    found = {}
    for pair in _all(message, number):
        key, value = _one(pair, 1).decode(), _one(pair, 2)
        assert key not in found
        found[key] = _one(value, 3) if _all(value, 3) else _one(value, 1).decode()
    return found


def _span(span: bytes, resource: dict[str, Any]) -> Span:
    status = _one(span, 15)
    return Span(
        trace=_one(span, 1).hex(),
        id=_one(span, 2).hex(),
        state=_one(span, 3).decode(),
        parent=_one(span, 4).hex(),
        name=_one(span, 5).decode(),
        kind=KINDS[_one(span, 6)],
        start=_one(span, 7),
        end=_one(span, 8),
        attributes=_attributes(span, 9),
        error=_one(status, 2).decode() if _one(status, 3) == 2 else None,
        resource=resource,
    )


class Collector(Upstream):
    def __init__(self) -> None:
        super().__init__()
        self.answer(Reply())
        self.variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url, "OTEL_BSP_SCHEDULE_DELAY": 10}

    def spans(self) -> list[Span]:
        found = []
        for request in list(self.requests):
            assert request.headers["Content-Type"] == "application/x-protobuf"
            zipped = request.headers.all("Content-Encoding") == ["gzip"]
            for group in _all(gzip.decompress(request.body) if zipped else request.body, 1):
                resource = _attributes(_one(group, 1), 1)
                found += [_span(one, resource) for one in _all(_one(group, 2), 2)]
        return found

    def await_spans(self, count: int) -> list[Span]:
        eventually(lambda: len(self.spans()) >= count, f"{count} spans")
        assert len(self.spans()) == count
        return self.spans()


def outline(spans: list[Span], parent: str = "") -> list[Any]:
    """The names below `parent`. A span that has children is a pair of its name and theirs."""
    children = sorted((one for one in spans if one.parent == parent), key=lambda one: one.start)
    trees = [(one.name, outline(spans, one.id)) for one in children]
    return [(name, below) if below else name for name, below in trees]
