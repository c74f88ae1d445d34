"""One caller or route that takes much memory, or many connections, leaves room for the others."""

import json
import resource
import socket
import time

import pytest

from gateways import CHUNKED, GATEWAY, get, length, limits
from harness import (
    ROOT,
    Reply,
    assert_problem,
    chunk,
    eventually,
    peak_memory,
    request_bytes,
    stays,
)
from harness.system import memory_cap, queued_in_sockets
from pipelines import ECHO, mapped

KIB, MIB = 1 << 10, 1 << 20
BUFFERED = mapped("root = content()", GATEWAY)
TWO_ROUTES = """
    input:
      broker:
        inputs:
          - http_server: {path: /hung, allowed_verbs: ["*"], timeout: 1m}
          - http_server: {path: /, allowed_verbs: ["*"], timeout: 1m}
    output:
      http_client: {url: "${UPSTREAM}", forward_request: true, propagate_response: true}
"""
# 256 descriptors allow 64 connections, with a reserve of 24 and 16 spares.
FEW_DESCRIPTORS = ["prlimit", "--nofile=256"]
CAPACITY = 64
BUDGET_64 = {**limits(max_buffered_bytes=64 * MIB), "input.http_server.timeout": "1m"}
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket"}


@pytest.fixture(autouse=True)
def _many_descriptors():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def buffered(proxy):
    return proxy.metrics()("eddy_buffered_bytes")


def shed(proxy, reason):
    return proxy.metrics()("eddy_http_connections_shed_total", reason=reason)


def await_connections(proxy, count):
    eventually(lambda: proxy.metrics()("eddy_http_connections") > count, f"{count} connections")


def never_reads(proxy, target):
    caller = proxy.connect()
    caller.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 * KIB)
    return caller.send(get(target))


@pytest.mark.parametrize(
    ("callers", "declared", "sent"), [(16, 16 * MIB, b"a"), (4096, 64 * KIB, b"")]
)
def test_a_declared_length_is_not_charged(eddy, callers, declared, sent):
    proxy = eddy(mapped("root = content()"), {"input.http_server.timeout": "1m"})
    for _ in range(callers):
        proxy.connect().send(request_bytes(sent, headers=length(declared)))
    await_connections(proxy, callers)
    assert proxy.post(bytes(16 * MIB)).status == 200
    eventually(lambda: buffered(proxy) == callers * len(sent), "only what arrived to be charged")


def test_slow_senders_are_cut_only_when_room_is_short(eddy, upstream):
    proxy = eddy(BUFFERED, limits(max_buffered_bytes=8 * MIB))
    unfinished = request_bytes(bytes(MIB - 1), headers=length(MIB))
    first = proxy.connect().send(unfinished)
    assert stays(first.is_waiting, seconds=3)

    for _ in range(6):
        proxy.connect().send(unfinished)
    assert "limits.min_transfer_rate" in assert_problem(first.response(), 408)["detail"]
    assert shed(proxy, "slow") >= 1
    assert "min_transfer_rate" in proxy.await_log("closing connections")["reason"]
    assert proxy.post(bytes(MIB)).status == 200


def test_a_sender_above_the_minimum_rate_finishes_while_room_is_short(eddy, upstream):
    upstream.hold()
    proxy = eddy(BUFFERED, limits(max_buffered_bytes=8 * MIB, min_transfer_rate=KIB))
    waiting = proxy.begin(bytes(7 * MIB))
    upstream.await_requests(1)
    steady = proxy.connect().send(request_bytes(headers=length(30 * 4 * KIB)))
    for _ in range(30):
        steady.send(bytes(4 * KIB))
        time.sleep(0.1)
    upstream.release()
    assert [waiting.response().status, steady.response().status] == [200, 200]


def test_callers_that_never_read_hold_up_nobody_and_are_cut(eddy):
    mapping = 'root = if query("big") != null { "a".repeat(1000).repeat(12000) } else { content() }'
    proxy = eddy(mapped(mapping), {"input.http_server.allowed_verbs": ["*"], **BUDGET_64})
    for count in range(1, 7):
        never_reads(proxy, "/post?big=1")
        eventually(lambda n=count: buffered(proxy) > n * 11e6 or shed(proxy, "slow"), "an answer")
    assert proxy.post("small").text == "small"
    eventually(lambda: buffered(proxy) <= 48 * MIB, "the readers to be cut")
    assert shed(proxy, "slow") >= 1
    assert proxy.post(bytes(4 * MIB)).status == 200


def test_the_kernel_queues_little_for_a_caller_that_never_reads(eddy):
    padding = mapped('root = "a".repeat(1000).repeat(8000)')
    proxy = eddy(padding, {"input.http_server.allowed_verbs": ["*"]})
    never_reads(proxy, "/post")
    eventually(lambda: queued_in_sockets(proxy.process.pid) > 64 * KIB, "the response to begin")
    assert stays(lambda: queued_in_sockets(proxy.process.pid) < 320 * KIB)


def test_an_upload_that_waits_is_charged_what_it_holds(eddy, upstream):
    upstream.take_over("/hung")
    queue = {"output.http_client.max_in_flight": 1, "output.http_client.max_queued": 2000}
    proxy = eddy(TWO_ROUTES, queue)
    start = request_bytes(bytes(1000), "/hung", length(MIB))
    uploads = [proxy.connect().send(start) for _ in range(1100)]
    eventually(lambda: buffered(proxy) == 1099 * 1000, "the queued bytes to be charged")
    assert all(upload.is_waiting() for upload in uploads)


def test_a_hung_route_gets_the_whole_budget_and_another_route_is_still_served(eddy, upstream):
    upstream.take_over("/hung")
    proxy = eddy(mapped("root = content()", TWO_ROUTES), limits(max_buffered_bytes=8 * MIB))
    for _ in range(8):
        proxy.connect().send(request_bytes(bytes(MIB), "/hung"))
        upstream.next_call()
    assert_problem(proxy.post(bytes(100 * KIB), "/hung"), 503)
    assert proxy.post(bytes(500 * KIB), "/healthy").status == 200


def test_downloads_through_the_sidecar_leave_room_for_requests(eddy, upstream, mock_kafka):
    upstream.take_over("/download")
    sidecar = (ROOT / "configs/sidecar.yaml").read_text()
    sidecar = sidecar.replace("address: ${ADDRESS:127.0.0.1:8080}", "")
    proxy = eddy(sidecar, limits(max_buffered_bytes=8 * MIB))
    downloads = []
    for _ in range(32):
        caller = proxy.connect().send(get("/download"))
        call = upstream.next_call().send_head(length(MIB)).send(bytes(300 * KIB))
        assert caller.head().status == 200
        caller.body(300 * KIB)
        downloads.append((caller, call))
    assert 8 * MIB < buffered(proxy) < 10 * MIB
    assert proxy.post("small").text == "up:small"
    for caller, call in downloads:
        call.send(bytes(MIB - 300 * KIB))
        assert len(caller.body()) == MIB - 300 * KIB


def test_heads_that_are_still_arriving_are_charged(eddy):
    proxy = eddy(ECHO, limits(header_timeout="1m"))
    callers = [proxy.connect().send(b"GET / HTTP/1.1\r\nX: " + b"a" * 30_000) for _ in range(10)]
    eventually(lambda: buffered(proxy) >= 300_000, "the heads to be charged")
    for caller in callers:
        caller.hang_up()
    eventually(lambda: buffered(proxy) == 0, "the charge to end")


def test_the_longest_idle_connections_give_way(eddy):
    proxy = eddy(ECHO, prefix=FEW_DESCRIPTORS, threads=1)
    idle = []
    for _ in range(CAPACITY):
        idle.append(proxy.connect())
        assert idle[-1].post().status == 200
    assert proxy.post("new").text == "new"
    assert idle[0].is_dropped()
    assert idle[-1].post("kept").text == "kept"
    assert 1 <= shed(proxy, "idle") < CAPACITY / 4


@pytest.mark.parametrize(
    "sent",
    [b"", b"POST /post HTTP/1.1\r\n", request_bytes(headers=length(100))],
    ids=["nothing", "half a head", "no body"],
)
def test_silent_connections_give_way(eddy, sent):
    proxy = eddy(ECHO, limits(header_timeout="1h", idle_timeout="1h"), prefix=FEW_DESCRIPTORS)
    for _ in range(CAPACITY + 20):
        proxy.connect().send(sent)
    assert proxy.get("/ready").status == 200
    eventually(lambda: proxy.post().status == 200, "room for a new caller")


def test_a_hung_route_leaves_connections_for_probes_and_another_route(eddy, upstream):
    upstream.take_over("/hung")
    proxy = eddy(TWO_ROUTES, prefix=FEW_DESCRIPTORS)
    polls = []
    for _ in range(CAPACITY):
        polls.append((proxy.connect().send(get("/hung")), upstream.next_call()))
    excess = [proxy.connect().send(get("/hung")) for _ in range(200)]

    assert proxy.get("/ready").status == 200
    assert [proxy.post("hi", "/healthy").text for _ in range(30)] == ["up:hi"] * 30
    for caller in excess:
        assert_problem(caller.response(), 503)
    proxy.await_log("limit on open files")
    for caller, call in polls:
        call.finish(Reply(body="news"))
        assert caller.response().text == "news"


def test_quiet_streams_outlast_a_shortage_of_both_memory_and_connections(eddy, upstream):
    upstream.take_over()
    proxy = eddy(GATEWAY, limits(max_buffered_bytes=MIB), prefix=FEW_DESCRIPTORS)
    events = proxy.connect().send(get("/events"))
    source = upstream.next_call().send_head(CHUNKED).send(chunk("one"))
    assert (events.head().status, events.body(3)) == (200, b"one")
    websocket = proxy.connect().send(get("/chat", UPGRADE))
    peer = upstream.next_call().send_head(UPGRADE, 101)
    assert websocket.head().status == 101
    poll, polled = proxy.connect().send(get("/poll")), upstream.next_call()
    for number in range(CAPACITY - 3):
        proxy.begin(bytes(60 * KIB if number < 17 else 0))
        upstream.next_call()

    assert buffered(proxy) > 0.9 * MIB
    assert stays(lambda: proxy.get("/ping").status == 200 and poll.is_waiting(), seconds=3)
    source.send(chunk("two"))
    assert events.body(3) == b"two"
    websocket.send(b"ping")
    assert peer.read(4) == b"ping"
    polled.finish(Reply(body="news"))
    assert poll.response().text == "news"
    upstream.stop()


ROWS = "name,email,age\n" + "a,b,1\n" * 40_000
ONE_LARGE_HEADER = {"X-Large": "a" * 30_000}
MANY_HEADERS = {f"X-{number}": "a" for number in range(2000)}


def for_each_row(mapping):
    steps = [{"unarchive": {"format": "csv"}}, {"mapping": mapping}]
    steps += [{"select_parts": {"parts": [-1]}}]
    return json.dumps(
        {
            "input": {"http_server": {"timeout": "1m"}},
            "pipeline": {"processors": steps},
            "output": {"sync_response": {}},
        }
    )


@pytest.mark.measures_memory
@pytest.mark.parametrize("headers", [ONE_LARGE_HEADER, MANY_HEADERS], ids=["large", "many"])
def test_the_messages_of_a_split_share_their_metadata(eddy, headers):
    proxy = eddy(for_each_row("root = @http_server_verb"), prefix=memory_cap(512 * MIB))
    assert proxy.post(ROWS, headers=headers).text == "POST"
    assert peak_memory(proxy.process.pid) < 200 * MIB


@pytest.mark.measures_memory
@pytest.mark.parametrize(
    ("mapping", "headers"),
    [('meta copy = header("X-Large")', ONE_LARGE_HEADER), ("meta a = 1", MANY_HEADERS)],
    ids=["large", "many"],
)
def test_metadata_that_each_message_changes_is_counted(eddy, mapping, headers):
    small = limits(max_buffered_bytes=16 * MIB, max_body_bytes=MIB, max_value_bytes=MIB)
    proxy = eddy(for_each_row(mapping), small, prefix=memory_cap(512 * MIB))
    rows = ROWS[: 15 + 6 * 3000]
    assert proxy.post(rows).status == 200
    refused = assert_problem(proxy.post(rows, headers=headers), 413)
    assert "limits.max_buffered_bytes" in refused["detail"]
    eventually(lambda: buffered(proxy) == 0, "the charge to end")


@pytest.mark.measures_memory
def test_the_headers_of_kafka_records_are_counted(eddy, mock_kafka):
    recipe = ROOT / "configs/cookbook/csv_upload.yaml"
    proxy = eddy(recipe, {"input.http_server.timeout": "1m"}, prefix=memory_cap(512 * MIB))
    refused = assert_problem(proxy.post(ROWS, "/contacts", ONE_LARGE_HEADER), 413)
    assert "limits.max_buffered_bytes" in refused["detail"]
    assert peak_memory(proxy.process.pid) < 400 * MIB


@pytest.mark.measures_memory
def test_running_out_of_memory_is_logged(eddy):
    generous = limits(max_value_bytes="1GiB", max_mapping_steps=10**9)
    proxy = eddy(
        mapped('root = "a".repeat(1000).repeat(this)'), generous, prefix=memory_cap(64 * MIB)
    )
    proxy.begin("1000000")
    assert proxy.await_log("out of memory")["level"] == "fatal"
    proxy.terminate()
    proxy.wait()


def test_a_sum_over_the_batch_is_computed_once(eddy):
    """Done for each row, the sum would take 1.6 billion steps, and outlast the timeout."""
    proxy = eddy(for_each_row('root = json("age").number().from_all().sum()'))
    assert proxy.post(ROWS).json() == 40_000
