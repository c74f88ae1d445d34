"""What a case and a suite consist of. suites.py has the list."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from programs import Program
from workloads import Workload, upstream_reply


class Broker(Enum):
    MOCK = auto()
    SLOW = auto()
    REAL = auto()


class Method(Enum):
    # Full speed, from tools/caller, which keeps its connections open between slices.
    STEADY = auto()
    # Full speed, from wrk, which can connect for each request but only runs for whole seconds.
    WRK = auto()
    # Full speed over HTTP/2, from h2load, which connects again for each slice.
    H2LOAD = auto()
    # From tools/caller, at half of what the suite's first case can take.
    PACED = auto()
    # One request on each connection, which then stays open.
    IDLE = auto()


@dataclass(frozen=True)
class Case:
    name: str
    program: Program
    config: str | None
    # The cases to compare with, which run in the same rounds even if they are of another suite.
    baselines: tuple[str, ...] = ()
    workload: Workload = field(default_factory=Workload)
    expected_reply: Callable[[bytes], Any] = upstream_reply
    variables: Mapping[str, object] = field(default_factory=dict)
    threads: int = 1
    broker: Broker | None = None
    spools: bool = False
    needs_token: bool = False


@dataclass(frozen=True)
class Suite:
    name: str
    summary: str
    method: Method
    rounds: int
    cases: tuple[Case, ...]
    # Slice length. Shorter slices drift less, but each must still hold many round trips.
    seconds: float = 1
    upstream_config: str = "upstream.nginx.conf"
