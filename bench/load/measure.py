"""One round of one case."""

import json
import subprocess
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass

import wrk
from cases import MAPPING, ORDER, Case
from harness import BINARY, Client, eventually, request_bytes
from harness.metrics import Metrics
from harness.mock_kafka import MockKafka
from server import Server, serve
from wrk import BenchmarkError

WARM_UP_SECONDS = 1
SETTLE_SECONDS = 0.2
IDLE_SECONDS = 1
USERS_RELOAD_SECONDS = 1.5


@dataclass(frozen=True)
class Sample:
    requests_a_second: float
    cpu_us_a_request: float
    p50_ms: float
    p99_ms: float
    peak_mb: float
    idle_cpu_ms_a_second: float


def measure(case: Case, core: int, upstream_port: int, seconds: int, connections: int) -> Sample:
    variables = {"UPSTREAM_PORT": upstream_port, "MAPPING": json.dumps(MAPPING.read_text())}
    with ExitStack() as stack:
        kafka = stack.enter_context(closing(MockKafka())) if case.archives else None
        if kafka:
            kafka.use_topic("archive")
            variables["KAFKA"] = kafka.bootstrap
        server = stack.enter_context(serve(case, core, variables))

        headers = _sign_in(server) if case.needs_token else {}
        traffic = wrk.Traffic(server.port, ORDER, headers, connections)
        reply_size = _check_reply(case, server, headers)
        warm_up = wrk.post(traffic, WARM_UP_SECONDS, reply_size)
        if kafka:
            await_empty_journal(server)
        cpu_before = server.cpu_seconds()
        load = wrk.post(traffic, seconds, reply_size)
        # A spool's work is not done until Kafka has it all.
        elapsed = load.microseconds / 1e6 + (await_empty_journal(server) if kafka else 0)
        cpu = server.cpu_seconds() - cpu_before
        _check_reply(case, server, headers)
        idle_cpu = _idle_cpu(server)

        if kafka:
            _check_archive(kafka, 2 + warm_up.requests + load.requests, connections)
        return Sample(
            requests_a_second=load.requests / elapsed,
            cpu_us_a_request=cpu / load.requests * 1e6,
            p50_ms=load.p50 / 1e3,
            p99_ms=load.p99 / 1e3,
            peak_mb=server.peak_memory() / 1e6,
            idle_cpu_ms_a_second=idle_cpu * 1e3,
        )


def journal_depth(server: Server) -> int:
    client = Client(server.port)
    try:
        return int(Metrics(client.get("/metrics"))("eddy_journal_entries"))
    finally:
        client.disconnect()


def await_empty_journal(server: Server) -> float:
    """Returns how long that took."""
    start = time.monotonic()
    if journal_depth(server) == 0:
        return 0
    eventually(lambda: journal_depth(server) == 0, "the journal to drain", timeout=600)
    return time.monotonic() - start


def _sign_in(server: Server) -> dict[str, str]:
    """The headers of a new API user."""
    command = [str(BINARY), "users", "add", "bench", "--json"]
    user = json.loads(subprocess.check_output(command, cwd=server.folder))
    form = "grant_type=client_credentials&client_id={client_id}&client_secret={client_secret}"
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    request = request_bytes(form.format(**user), "/api/v1/oauth/token", headers)
    time.sleep(USERS_RELOAD_SECONDS)
    granted = json.loads(server.exchange(request).partition(b"\r\n\r\n")[2])
    return {"Authorization": f"Bearer {granted['access_token']}", "syncariid": "bench"}


def _check_reply(case: Case, server: Server, headers: dict[str, str]) -> int:
    """Returns the reply's size on the wire."""
    request = request_bytes(
        ORDER.read_bytes(), headers={"Content-Type": "application/json"} | headers
    )
    reply = server.exchange(request)
    head, _, body = reply.partition(b"\r\n\r\n")
    if not head.startswith(b"HTTP/1.1 200 ") or json.loads(body) != case.expected_reply():
        raise BenchmarkError(f"{case.name} gave a wrong reply: {reply!r}")
    return len(reply)


def _check_archive(kafka: MockKafka, answered: int, connections: int) -> None:
    # Each of wrk's two runs ends with up to one request a connection unanswered.
    stored = kafka.count()
    if not answered <= stored <= answered + 2 * connections:
        raise BenchmarkError(f"Kafka has {stored} records for {answered} answered requests")


def _idle_cpu(server: Server) -> float:
    """The share of a core that the server uses once the load has gone."""
    time.sleep(SETTLE_SECONDS)
    before = server.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return (server.cpu_seconds() - before) / IDLE_SECONDS
