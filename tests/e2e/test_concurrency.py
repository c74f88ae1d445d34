"""Many callers and many shards."""

import random
import time

import pytest

from footprint import PROCESS_BYTES
from harness import Reply, cpu_seconds, in_parallel, peak_memory, stays
from pipelines import PROXY, PROXY_WITH_ARCHIVE, mapped

PATIENT = {"input.http_server.timeout": "1m"}


def test_each_of_10_000_requests_gets_its_own_answer_and_its_own_record(eddy, kafka, upstream):
    answered = []

    def answer_out_of_order(request):
        time.sleep(random.uniform(0, 0.01))
        answered.append(request.text)
        return Reply(body=f"up:{request.text}")

    upstream.handler = answer_out_of_order
    proxy = eddy(PROXY_WITH_ARCHIVE, PATIENT, threads=3)

    def call(caller):
        connection = proxy.connect()
        bodies = [f"{caller}-{turn}" for turn in range(100)]
        for body in bodies:
            response = connection.post(body, headers={"X-Body": body})
            assert (response.status, response.text) == (200, f"up:{body}")
        return bodies

    sent = sorted(body for bodies in in_parallel(100, call) for body in bodies)
    assert len(sent) == 10_000
    assert answered != upstream.bodies
    assert sorted(upstream.bodies) == sent

    records = kafka.records()
    assert sorted(record.value.decode() for record in records) == sent
    assert [r for r in records if r.headers["X-Body"] != r.value.decode()] == []
    assert len({record.headers["eddy_request_id"] for record in records}) == 10_000


def test_a_slow_broker_serves_many_callers_at_once(eddy, mock_kafka, upstream):
    proxy = eddy(PROXY_WITH_ARCHIVE)
    # One at a time, these would take twenty times the input's timeout.
    mock_kafka.delay(0.2)
    statuses = in_parallel(100, lambda n: [proxy.post(f"{n}-{i}").status for i in range(5)])
    assert statuses == [[200] * 5] * 100
    mock_kafka.delay(0)
    assert mock_kafka.values() == sorted(upstream.bodies)


def test_only_the_limits_bound_how_many_requests_are_in_flight(eddy, upstream):
    upstream.hold()
    proxy = eddy(PROXY, PATIENT, threads=1)
    callers = [proxy.begin(str(n)) for n in range(300)]
    upstream.await_requests(300)
    upstream.release()
    assert [caller.response().text for caller in callers] == [f"up:{n}" for n in range(300)]


@pytest.mark.parametrize("threads", [1, 4])
def test_max_in_flight_is_one_bound_for_all_shards(eddy, upstream, threads):
    upstream.hold()
    proxy = eddy(PROXY, {**PATIENT, "output.http_client.max_in_flight": 2}, threads=threads)
    callers = [proxy.begin(str(n)) for n in range(8)]
    upstream.await_requests(2)
    assert stays(lambda: len(upstream.requests) == 2)
    upstream.release()
    assert [caller.response().text for caller in callers] == [f"up:{n}" for n in range(8)]


@pytest.mark.parametrize("threads", [1, 2, 3, 8])
def test_the_shard_count_changes_no_result(eddy, mock_kafka, upstream, threads):
    mapping = """
let n = this.n
root = match $n % 3 {
  0 => deleted()
  1 => throw("refused")
  _ => $n * 2
}"""
    proxy = eddy(mapped(mapping, PROXY_WITH_ARCHIVE), threads=threads)

    def call(n):
        response = proxy.post(f'{{"n":{n}}}')
        return response.text if response.status == 200 else response.status

    assert in_parallel(60, call) == [["", 400, f"up:{2 * n}"][n % 3] for n in range(60)]
    delivered = sorted(str(2 * n) for n in range(2, 60, 3))
    assert sorted(upstream.bodies) == mock_kafka.values() == delivered


def test_connections_spread_evenly_over_shards(eddy, upstream):
    # Each shard has its own pool, so with one request at a time a connection stands for a shard.
    proxy = eddy(PROXY, threads=4)
    callers = [proxy.connect() for _ in range(8)]
    assert [caller.post().status for caller in callers] == [200] * 8
    assert len(upstream.used_connections) == 4


@pytest.mark.measures_memory
def test_plain_proxying_fits_in_30_mb_and_then_rests(eddy, upstream):
    proxy = eddy(PROXY, threads=1)

    def call(_):
        caller = proxy.connect()
        return {caller.post("a" * 1000).status for _ in range(30)}

    assert in_parallel(64, call) == [{200}] * 64
    assert peak_memory(proxy.process.pid) < PROCESS_BYTES

    # CPU time, which a busy machine does not add to. Any polling would cost more.
    budget = cpu_seconds(proxy.process.pid) + 0.005
    assert stays(lambda: cpu_seconds(proxy.process.pid) < budget, seconds=2)


def test_large_bodies_from_every_shard_reach_an_output_that_exists_once(eddy):
    proxy = eddy("{input: {http_server: {}}, output: {file: {path: all}}}", PATIENT, threads=4)
    assert in_parallel(16, lambda n: proxy.post(f"{n:x}" * 1_500_000).status) == [200] * 16
    assert sorted(eddy.lines("all")) == [f"{n:x}" * 1_500_000 for n in range(16)]
