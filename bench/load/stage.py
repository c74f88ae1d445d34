"""Shares out the cores, and puts an upstream behind a suite's servers."""

import os
import resource
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from cases import Case, Method, Suite
from errors import BenchmarkError
from programs import NGINX
from server import Server, room_for, serve


@dataclass(frozen=True)
class Stage:
    # The first core runs the load generator. Servers take cores from the end of the list.
    cores: list[int]
    default_connections: int
    variables: Mapping[str, object]

    def connections(self, case: Case) -> int:
        return case.workload.connections or self.default_connections

    def serve(self, case: Case, **variables: object) -> AbstractContextManager[Server]:
        values = {**self.variables, **room_for(self.connections(case)), **variables}
        return serve(case, self.cores[-case.threads :], values)

    @contextmanager
    def with_upstream(self, suite: Suite) -> Iterator["Stage"]:
        limits = room_for(sum(map(self.connections, suite.cases)))
        with serve(Case("upstream", NGINX, suite.upstream_config), self.cores[:1], limits) as one:
            yield replace(self, variables={**self.variables, "UPSTREAM_PORT": one.port})


def prepare(connections: int, variables: Mapping[str, object]) -> Stage:
    """Sets what children inherit: load generators and brokers stay on the first core."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise BenchmarkError("needs two cores")
    os.sched_setaffinity(0, cores[:1])
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    return Stage(cores, connections, variables)


def most_connections() -> int:
    """eddy accepts callers up to half of the limit on open files, less some for its own use."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return (limit - 400) // 2


def check_file_limit(stage: Stage, suites: list[Suite]) -> None:
    """Idle connections are exempt: opening fewer gives the same figure per connection."""
    for case in (c for suite in suites if suite.method is not Method.IDLE for c in suite.cases):
        if stage.connections(case) > most_connections():
            raise BenchmarkError(f"{case.name} needs more open files than ulimit -Hn allows")
