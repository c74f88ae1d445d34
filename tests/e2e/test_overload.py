"""More callers, slower callers and fewer descriptors than eddy can serve."""

import resource
from contextlib import suppress
from pathlib import Path

import pytest

from gateways import CHUNKED, GATEWAY, await_rest, get, length, limits, server
from harness import (
    BINARY,
    Reply,
    assert_problem,
    chunk,
    cpu_seconds,
    eventually,
    free_port,
    peak_memory,
    request_bytes,
    stays,
)
from harness.crowd import Crowd
from harness.peer import MB
from pipelines import mapped

BUDGET = 64 * MB
MODES = {"streamed": GATEWAY, "buffered": mapped("root = content()", GATEWAY)}
either_mode = pytest.mark.parametrize("config", MODES.values(), ids=MODES)


def await_descriptors(proxy, count):
    """Pooled connections are kept on purpose, so they do not count."""

    def spare():
        return count + proxy.metrics()("eddy_upstream_connections_idle") - proxy.descriptor_count()

    eventually(lambda: spare() >= 0, "the descriptors to be closed")


@pytest.mark.measures_memory
def test_2000_callers_of_1_mb_and_a_stalled_upstream(eddy, upstream):
    upstream.take_over("/big")
    # One thread sends for all callers, so on a busy machine each of them is slow.
    proxy = eddy(MODES["buffered"], limits(max_buffered_bytes=BUDGET, min_transfer_rate=0))
    memory, descriptors = peak_memory(proxy.process.pid), proxy.descriptor_count()
    crowd = Crowd(proxy.port, 2000, request_bytes(bytes(MB), "/big"))

    # Nothing has timed out or been answered upstream, so these refusals waited for nothing.
    eventually(
        lambda: crowd.outcomes.total() + len(upstream.used_connections) == 2000,
        "each caller to be admitted or refused",
        timeout=50,
    )
    admitted = len(upstream.used_connections)
    assert crowd.outcomes == {503: 2000 - admitted}
    assert admitted >= 20
    assert proxy.metrics()("eddy_buffered_bytes") <= BUDGET
    # A connection takes some memory even while it is being refused. The allocator also keeps the
    # buffers that bodies have outgrown for a second.
    assert peak_memory(proxy.process.pid) - memory < 2 * BUDGET + 2000 * 16_000

    for _ in range(admitted):
        call = upstream.next_call()
        assert len(call.body()) == MB
        call.finish(Reply())
    assert crowd.wait() == {200: admitted, 503: 2000 - admitted}
    assert proxy.post(bytes(MB)).status == 200
    await_rest(proxy)
    await_descriptors(proxy, descriptors)


@pytest.mark.measures_memory
def test_400_streams_of_1_mb_and_a_stalled_upstream(eddy, upstream):
    # The kernel holds most of each upload, so many more would fill the machine's TCP memory.
    budget = 12 * MB
    upstream.take_over("/big")
    proxy = eddy(MODES["streamed"], limits(max_buffered_bytes=budget, min_transfer_rate=0))
    memory, descriptors = peak_memory(proxy.process.pid), proxy.descriptor_count()
    crowd = Crowd(proxy.port, 400, request_bytes(bytes(MB), "/big"))
    eventually(
        lambda: crowd.outcomes.total() + len(upstream.used_connections) >= 400,
        "each caller to be admitted or refused",
        timeout=50,
    )
    # Each caller may have a connection to the upstream too.
    assert peak_memory(proxy.process.pid) - memory < 2 * budget + 2 * 400 * 16_000

    def serve_waiting_calls():
        while upstream.has_call():
            call = upstream.next_call()
            # A stream may also be refused part of the way through.
            with suppress(OSError):
                call.body()
                call.finish(Reply())
        return crowd.outcomes.total() == 400

    eventually(serve_waiting_calls, "each caller to be answered", timeout=50)
    outcomes = crowd.wait()
    assert set(outcomes) <= {200, 503}
    assert outcomes[200] >= 20
    await_rest(proxy)
    await_descriptors(proxy, descriptors)


def test_the_kernel_queues_little_for_a_caller_that_does_not_read(eddy):
    proxy = eddy(mapped("root = content()"))
    caller = proxy.begin(bytes(8 * MB))
    caller.head()
    ports = f":{proxy.port:04X} 0100007F:{caller.socket.getsockname()[1]:04X}"

    def queued():
        # The kernel may list a socket twice if the table changes while it is read.
        rows = [line for line in Path("/proc/net/tcp").read_text().splitlines() if ports in line]
        return max(int(row.split()[4].split(":")[0], 16) for row in rows)

    eventually(queued, "the response to back up")
    assert stays(lambda: queued() < 1.5 * MB)


@either_mode
def test_callers_who_time_out_give_everything_back(eddy, upstream, config):
    upstream.take_over("/big")
    proxy = eddy(config, server(timeout="1s"))
    descriptors = proxy.descriptor_count()
    assert Crowd(proxy.port, 30, request_bytes(bytes(MB), "/big")).wait() == {504: 30}
    await_rest(proxy)
    await_descriptors(proxy, descriptors)


UNFINISHED = {
    "nothing": b"",
    "half a head": b"POST /post HTTP/1.1\r\nHost: a\r\nX-",
    "half a small body": request_bytes("half", headers=length(8)),
    "half a large body": request_bytes("half", headers=length(MB)),
    "half a chunk": request_bytes(chunk("a") + b"9\r\nhalf", headers=CHUNKED),
    "an invitation unused": request_bytes(headers={"Expect": "100-continue", **length(MB)}),
}


@either_mode
def test_slow_callers_hold_up_nobody_and_are_dropped(eddy, upstream, config):
    brief = limits(header_timeout="1s", idle_timeout="1s", stream_timeout="1s")
    proxy = eddy(config, brief)
    descriptors = proxy.descriptor_count()
    slow = [proxy.connect().send(data) for data in UNFINISHED.values() for _ in range(20)]
    assert proxy.post("quick").text == "up:quick"
    for caller in slow:
        last_words = caller.rest().removeprefix(b"HTTP/1.1 100 Continue\r\n\r\n")
        assert last_words[:12] in (b"", b"HTTP/1.1 408")
    # They stay connected: eddy must not depend on their leaving.
    await_rest(proxy)
    await_descriptors(proxy, descriptors)
    assert upstream.bodies == ["quick"]


def test_a_trickle_cannot_hold_a_share_of_the_budget_for_ever(eddy, upstream):
    proxy = eddy(MODES["buffered"], limits(idle_timeout="500ms"))
    caller = proxy.connect().send(request_bytes(headers=length(MB)))
    eventually(lambda: not caller.send(b"a").is_waiting(), "an answer")
    assert "limits.idle_timeout" in assert_problem(caller.response(), 408)["detail"]


def test_a_caller_that_never_reads_its_answers_is_dropped(eddy, upstream):
    upstream.answer(Reply(body=bytes(60_000)))
    proxy = eddy(GATEWAY, limits(idle_timeout="500ms"))
    proxy.connect().send(get() * 1000)
    upstream.await_requests(1)
    await_rest(proxy)
    assert len(upstream.requests) < 1000


@either_mode
@pytest.mark.parametrize("leave", ["close", "hang_up"])
def test_callers_who_leave_at_any_point_leak_nothing(eddy, upstream, config, leave):
    upstream.hold("held")
    upstream.handler = lambda request: Reply(body=bytes(10 * MB if request.body == b"big" else 1))
    proxy = eddy(config)
    descriptors = proxy.descriptor_count()
    requests = [*UNFINISHED.values(), request_bytes("held"), request_bytes("big")]
    for patient in (False, True):
        callers = [proxy.connect().send(data) for data in requests * 10]
        if patient:
            assert [caller.head().status for caller in callers[7::8]] == [200] * 10
        for caller in callers:
            getattr(caller, leave)()
    await_rest(proxy)
    await_descriptors(proxy, descriptors)
    assert proxy.post().status == 200


def is_idle(proxy):
    """A loop that spins would use all of the time, or a fair share of it on a busy machine."""
    before = cpu_seconds(proxy.process.pid)
    return stays(lambda: cpu_seconds(proxy.process.pid) - before < 0.1, seconds=0.7)


def test_with_few_descriptors_callers_who_find_no_turn_get_503(eddy, upstream):
    upstream.hold()
    port = free_port()
    run = ["run", "--threads", "2", "-s", f"http.address=127.0.0.1:{port}", eddy.write(GATEWAY)]
    proxy = eddy.spawn(["prlimit", "--nofile=64", str(BINARY), *run], port)
    proxy.await_listening()
    descriptors = proxy.descriptor_count()
    crowd = Crowd(port, 200, request_bytes("hi"))
    eventually(lambda: crowd.outcomes[503] + len(upstream.requests) == 200, "each caller's turn")
    assert is_idle(proxy)
    upstream.release()
    assert crowd.wait() == {200: 16, 503: 184}
    await_descriptors(proxy, descriptors)


def test_running_out_of_descriptors_is_survived_and_not_blamed_on_the_upstream(eddy, upstream):
    proxy = eddy(GATEWAY)
    pid, accepted = proxy.process.pid, proxy.connect()
    assert accepted.send(get("/ping")).response().status == 200
    usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, usual[1]))

    queued = proxy.begin("queued")
    assert_problem(accepted.post(), 503)
    assert accepted.send(get("/ready")).response().status == 200
    assert is_idle(proxy)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
    assert queued.response().text == "up:queued"
    assert accepted.post("again").text == "up:again"
