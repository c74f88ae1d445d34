"""What a case and a suite consist of. suites.py has the list."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from string import Template
from typing import Any

from backend_servers import Backends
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
    # Turns a reply's body into what `expected_reply` gives.
    read_reply: Callable[[bytes], Any] = json.loads
    # Whether replies under load may have the bytes of their body in another order.
    reply_in_any_order: bool = False
    # Whether its reply's body must be no longer than those of its baselines.
    replies_no_longer: bool = False
    # Gets the case's name, its request's body and the number of answers.
    has_stored: Callable[[Backends, str, bytes, int], bool] | None = None

    def config_template(self) -> Template:
        return Template((Path(__file__).parent / self.config).read_text() if self.config else "")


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
    # Whether only the cases that share a config run together. With too many at once, a server would
    # close the connections that wait for their turn.
    by_config: bool = False

    def groups(self) -> list["Suite"]:
        if not self.by_config:
            return [self]
        configs = dict.fromkeys(case.config for case in self.cases)
        return [
            replace(self, cases=tuple(case for case in self.cases if case.config == config))
            for config in configs
        ]
