"""Measures the memory that idle keep-alive connections take."""

import select
import time
from contextlib import ExitStack

from cases import Case, Suite
from errors import BenchmarkError
from results import IdleResult, SuiteResult
from stage import Stage, most_connections
from traffic import Traffic

WARM_UP_REQUESTS = 200
SETTLE_SECONDS = 1


def run(suite: Suite, stage: Stage) -> SuiteResult:
    return SuiteResult(suite.name, suite.summary, idle=[_hold(case, stage) for case in suite.cases])


def _hold(case: Case, stage: Stage) -> IdleResult:
    connections = min(stage.connections(case), most_connections())
    with stage.serve(case) as server, ExitStack() as crowd:
        traffic = Traffic(server, case.workload.body, {}, connections)
        # Warm up first, so that one-time setup does not count as a cost of connections.
        for _ in range(WARM_UP_REQUESTS):
            with ExitStack() as connection:
                traffic.ask(case, connection)
        before = server.resident_memory()
        watcher = select.poll()
        for _ in range(connections):
            peer, _ = traffic.ask(case, crowd)
            watcher.register(peer, select.POLLIN)
        time.sleep(SETTLE_SECONDS)
        after = server.resident_memory()
        if closed := watcher.poll(0):
            raise BenchmarkError(f"{case.name} closed {len(closed)} idle connections")
    return IdleResult(case.name, connections, before, after)
