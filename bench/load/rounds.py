"""Starts a suite's servers once, and gives each a short slice of load in turn.

A shared machine's speed drifts within seconds, so only slices close in time can be compared.
"""

import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from statistics import median

import brokers
from backend_servers import Backends
from cases import Broker, Method, Suite
from errors import BenchmarkError
from harness.kafka import Kafka
from measure import Contender
from results import LoadResult, Sample, SuiteResult
from server import body_of
from stage import Stage

WARM_UP_SECONDS = 1
JVM_WARM_UP_SECONDS = 4
CAPACITY_SLICES = 5
SETTLE_SECONDS = 0.2
IDLE_SECONDS = 1


def run(suite: Suite, stage: Stage, rounds: int, seconds: float) -> SuiteResult:
    with ExitStack() as stack:
        kinds = {case.broker for case in suite.cases if case.broker}
        clusters = {kind: stack.enter_context(brokers.start(kind)) for kind in kinds}
        backends = Backends(stack)
        parts = [
            _run_together(group, stage, clusters, backends, rounds, seconds)
            for group in suite.groups()
        ]
    return replace(parts[0], loads=[load for part in parts for load in part.loads])


def _run_together(
    suite: Suite,
    stage: Stage,
    clusters: dict[Broker, Kafka],
    backends: Backends,
    rounds: int,
    seconds: float,
) -> SuiteResult:
    with ExitStack() as stack:
        contenders = _start(suite, stage, clusters, backends, stack)
        _check_reply_sizes(contenders)
        for one in contenders:
            one.measure(JVM_WARM_UP_SECONDS if one.case.broker is Broker.REAL else WARM_UP_SECONDS)
        rate = _capacity(contenders[0], seconds) // 2 if suite.method is Method.PACED else 0
        samples = _alternate(suite, contenders, rounds, seconds, rate)
        idle_shares = _idle_cpu(contenders)
        for one in contenders:
            one.check()
            one.drain()
            if kind := one.case.broker:
                brokers.check_archive(clusters[kind], one.case.name, one.answered, one.abandoned)
            has_stored, name = one.case.has_stored, one.case.name
            if has_stored and not has_stored(backends, name, one.traffic.body, one.answered):
                raise BenchmarkError(f"{name} has not stored what its {one.answered} answers say")
        loads = [
            LoadResult(
                name=one.case.name,
                baselines=list(one.case.baselines),
                connections=one.traffic.connections,
                body_bytes=len(one.traffic.body),
                samples=samples[one],
                peak_mb=one.server.peak_memory() / 1e6,
                idle_cpu_ms_a_second=share * 1e3,
            )
            for one, share in zip(contenders, idle_shares, strict=True)
        ]
    return SuiteResult(suite.name, suite.summary, seconds, rate, loads)


def _start(
    suite: Suite, stage: Stage, clusters: dict[Broker, Kafka], backends: Backends, stack: ExitStack
) -> list[Contender]:
    contenders = []
    for case in suite.cases:
        variables = backends.variables(case.config_template().get_identifiers())
        if case.broker:
            clusters[case.broker].create_topic(case.name)
            variables |= {"KAFKA": clusters[case.broker].bootstrap, "TOPIC": case.name}
        server = stack.enter_context(stage.serve(case, **variables))
        contenders.append(Contender(case, server, stage.connections(case), suite.method, stack))
    return contenders


def _check_reply_sizes(contenders: list[Contender]) -> None:
    sizes = {one.case.name: len(body_of(one.reply)) for one in contenders}
    for case in (one.case for one in contenders if one.case.replies_no_longer):
        if any(sizes[case.name] > sizes[other] for other in case.baselines if other in sizes):
            raise BenchmarkError(f"{case.name} gives a longer reply than a baseline: {sizes}")


def _capacity(contender: Contender, seconds: float) -> int:
    slices = [contender.measure(seconds) for _ in range(CAPACITY_SLICES)]
    return round(median(sample.requests_a_second for sample in slices))


def _alternate(
    suite: Suite, contenders: list[Contender], rounds: int, seconds: float, rate: int
) -> dict[Contender, list[Sample]]:
    samples: dict[Contender, list[Sample]] = {one: [] for one in contenders}
    for turn in range(rounds):
        # Reverse the order every other round: drift favours no case, and neighbours stay adjacent.
        for one in reversed(contenders) if turn % 2 else contenders:
            samples[one].append(one.measure(seconds, rate))
        costs = (f"{one.case.name} {samples[one][-1].cpu_us_a_request:.1f}" for one in contenders)
        print(f"{suite.name} {turn + 1}/{rounds}, µs: {', '.join(costs)}", file=sys.stderr)
    return samples


def _idle_cpu(contenders: list[Contender]) -> list[float]:
    """The share of a core that each server uses once the load has gone."""
    time.sleep(SETTLE_SECONDS)
    before = {one: one.server.cpu_seconds() for one in contenders}
    time.sleep(IDLE_SECONDS)
    return [(one.server.cpu_seconds() - before[one]) / IDLE_SECONDS for one in contenders]
