"""One round of one case."""

import json
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass

import wrk
from cases import MAPPING, ORDER, Case
from harness import request_bytes
from harness.mock_kafka import MockKafka
from server import Server, serve
from wrk import BenchmarkError

WARM_UP_SECONDS = 1
SETTLE_SECONDS = 0.2
IDLE_SECONDS = 1


@dataclass(frozen=True)
class Sample:
    requests_a_second: float
    cpu_us_a_request: float
    p50_ms: float
    p99_ms: float
    peak_mb: float
    idle_cpu_ms_a_second: float


def measure(case: Case, core: int, upstream_port: int, seconds: int) -> Sample:
    variables = {"UPSTREAM_PORT": upstream_port, "MAPPING": json.dumps(MAPPING.read_text())}
    with ExitStack() as stack:
        kafka = stack.enter_context(closing(MockKafka())) if case.archives else None
        if kafka:
            kafka.use_topic("archive")
            variables["KAFKA"] = kafka.bootstrap
        server = stack.enter_context(serve(case, core, variables))

        reply_size = _check_reply(case, server)
        warm_up = wrk.post(server.port, ORDER, WARM_UP_SECONDS, reply_size)
        cpu_before = server.cpu_seconds()
        load = wrk.post(server.port, ORDER, seconds, reply_size)
        cpu = server.cpu_seconds() - cpu_before
        _check_reply(case, server)
        idle_cpu = _idle_cpu(server)

        if kafka:
            _check_archive(kafka, answered=2 + warm_up.requests + load.requests)
        return Sample(
            requests_a_second=load.requests / load.microseconds * 1e6,
            cpu_us_a_request=cpu / load.requests * 1e6,
            p50_ms=load.p50 / 1e3,
            p99_ms=load.p99 / 1e3,
            peak_mb=server.peak_memory() / 1e6,
            idle_cpu_ms_a_second=idle_cpu * 1e3,
        )


def _check_reply(case: Case, server: Server) -> int:
    """Returns the reply's size on the wire."""
    request = request_bytes(ORDER.read_bytes(), headers={"Content-Type": "application/json"})
    reply = server.exchange(request)
    head, _, body = reply.partition(b"\r\n\r\n")
    if not head.startswith(b"HTTP/1.1 200 ") or json.loads(body) != case.expected_reply():
        raise BenchmarkError(f"{case.name} gave a wrong reply: {reply!r}")
    return len(reply)


def _check_archive(kafka: MockKafka, answered: int) -> None:
    # Each of wrk's two runs ends with up to one request a connection unanswered.
    stored = kafka.count()
    if not answered <= stored <= answered + 2 * wrk.CONNECTIONS:
        raise BenchmarkError(f"Kafka has {stored} records for {answered} answered requests")


def _idle_cpu(server: Server) -> float:
    """The share of a core that the server uses once the load has gone."""
    time.sleep(SETTLE_SECONDS)
    before = server.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return (server.cpu_seconds() - before) / IDLE_SECONDS
