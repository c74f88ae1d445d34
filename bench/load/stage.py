"""Shares out the cores, and puts an upstream behind a suite's servers."""

import os
import resource
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from cases import Case, Method, Suite
from errors import BenchmarkError
from programs import NGHTTPD, NGINX
from server import Server, room_for, serve
from workloads import GRPC_METHOD, GRPC_REPLY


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
        if case.workload.is_grpc:
            values["UPSTREAM_PORT"] = values["GRPC_PORT"]
        return serve(case, self.cores[-case.threads :], values)

    @contextmanager
    def with_upstream(self, suite: Suite) -> Iterator["Stage"]:
        limits = room_for(sum(map(self.connections, suite.cases)))
        with ExitStack() as running:
            upstream = serve(Case("upstream", NGINX, suite.upstream_config), self.cores[:1], limits)
            ports = {"UPSTREAM_PORT": running.enter_context(upstream).port}
            if any(case.workload.is_grpc for case in suite.cases):
                ports["GRPC_PORT"] = running.enter_context(self._grpc_upstream()).port
            yield replace(self, variables={**self.variables, **ports})

    @contextmanager
    def _grpc_upstream(self) -> Iterator[Server]:
        case = Case("grpc-upstream", NGHTTPD, "upstream-grpc.types")
        with tempfile.TemporaryDirectory(prefix="eddy-bench-") as files:
            reply = Path(files + GRPC_METHOD)
            reply.parent.mkdir()
            reply.write_bytes(GRPC_REPLY)
            with serve(case, self.cores[:1], {"FILES": files}) as server:
                yield server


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
    return (limit - max(400, limit // 8)) // 2


def check_file_limit(stage: Stage, suites: list[Suite]) -> None:
    """Idle connections are exempt: opening fewer gives the same figure per connection."""
    for case in (c for suite in suites if suite.method is not Method.IDLE for c in suite.cases):
        if stage.connections(case) > most_connections():
            raise BenchmarkError(f"{case.name} needs more open files than ulimit -Hn allows")
