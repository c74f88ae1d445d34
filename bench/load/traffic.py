"""What the load generators are told, and what they report."""

from collections.abc import Mapping
from dataclasses import dataclass

from harness import request_bytes
from server import Server


@dataclass(frozen=True)
class Traffic:
    server: Server
    body: bytes
    headers: Mapping[str, str]
    connections: int

    def request(self) -> bytes:
        return request_bytes(
            self.body, headers={"Content-Type": "application/json", **self.headers}
        )


@dataclass(frozen=True)
class Load:
    """Latencies are in microseconds."""

    requests: int
    microseconds: int
    p50: int
    p99: int
    # At most this many more were sent and not waited for.
    abandoned: int = 0
