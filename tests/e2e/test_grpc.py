"""A real gRPC client and server, with eddy between them."""

import json
import queue
import time
from contextlib import ExitStack, closing, suppress

import grpc
import pytest
from grpc import StatusCode

from grpc_service import Service, channel_to
from harness import eventually, free_port
from harness.http2 import Http2Caller
from harness.system import PATIENCE
from journals import await_empty, await_metric

ARCHIVE = {"file": {"path": "records.jsonl"}}


@pytest.fixture
def service():
    with closing(Service()) as server:
        yield server


@pytest.fixture
def gateway(eddy, service):
    """Starts eddy with one route, and returns it with a channel to it."""
    with ExitStack() as cleanup:

        def start(top=None, **route):
            own = {"path": "/test.Echo/"} | ({} if "output" in route else {"proxy": service.url})
            proxy = eddy(json.dumps({"routes": [own | route]} | (top or {})))
            return proxy, cleanup.enter_context(channel_to(proxy.port))

        yield start


def failure_of(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as raised:
        list(call(*arguments, **{"timeout": PATIENCE} | options))
    return raised.value


def await_calls(proxy, status, count=1):
    def counted():
        return proxy.metrics()("eddy_grpc_calls_total", grpc_status=str(status.value[0])) == count

    eventually(counted, f"{count} calls with {status}")


@pytest.mark.parametrize("size", [0, 10, 3_000_000])
def test_a_unary_call_with_metadata(gateway, size):
    proxy, channel = gateway()
    metadata = [("note", "a"), ("note", "b"), ("note-bin", b"\0\xff")]
    answer, call = channel.unary_unary("/test.Echo/Unary").with_call(bytes(size), metadata=metadata)
    assert answer == bytes(size)
    assert list(call.initial_metadata()) == list(call.trailing_metadata()) == metadata
    await_calls(proxy, StatusCode.OK)


def test_a_servers_error_is_relayed_and_logged(gateway, service):
    service.fails_with = StatusCode.NOT_FOUND
    proxy, channel = gateway({"logger": {"access_log": True}})
    failure = failure_of(channel.unary_unary("/test.Echo/Unary"), b"")
    assert (failure.code(), failure.details()) == (StatusCode.NOT_FOUND, "no, 100% not")
    await_calls(proxy, StatusCode.NOT_FOUND)
    assert json.loads(proxy.await_log_line('"grpc_status"'))["grpc_status"] == 5


def test_a_stream_of_responses_outlasts_the_routes_timeout(gateway):
    _, channel = gateway(timeout="400ms")
    words = channel.unary_stream("/test.Echo/Split")(b"a pause b", timeout=PATIENCE)
    assert list(words) == [b"a", b"pause", b"b"]


def test_a_stream_of_requests_may_pause(gateway):
    def parts():
        yield b"a"
        time.sleep(1)
        yield b"b"

    _, channel = gateway(timeout="400ms")
    assert channel.stream_unary("/test.Echo/Join")(parts(), timeout=PATIENCE) == b"ab"


@pytest.mark.parametrize("shape", ["plain", "archived", "retries", "fallback"])
@pytest.mark.parametrize("last", [None, b"bye"], ids=["the caller ends", "the server ends"])
def test_both_sides_stream_in_turn(gateway, service, shape, last):
    relay = {"forward_request": True, "propagate_response": True}
    urls = [f"h2c://127.0.0.1:{free_port()}", service.url]
    shapes = {
        "plain": {},
        "archived": {"archive": ARCHIVE},
        "retries": {"proxy": {"url": service.url, "retries": 1}},
        "fallback": {"output": {"fallback": [{"http_client": relay | {"url": u}} for u in urls]}},
    }
    proxy, channel = gateway(**shapes[shape])
    outgoing = queue.Queue()
    chat = channel.stream_stream("/test.Echo/Chat")(iter(outgoing.get, None), timeout=PATIENCE)
    for word in (b"a", b"b", b"c" * 500_000):
        outgoing.put(word)
        assert next(chat) == word.upper()
    outgoing.put(last)
    assert (list(chat), chat.code()) == ([], StatusCode.OK)
    outgoing.put(None)
    await_calls(proxy, StatusCode.OK)


@pytest.mark.parametrize("side", ["request", "response"])
def test_a_stream_that_waits_on_a_processor_ends_at_the_timeout(gateway, side):
    steps = {"processors": [{"mapping": "root = content()"}]}
    _, channel = gateway(timeout="300ms", **(steps if side == "request" else {"response": steps}))
    outgoing = queue.Queue()
    outgoing.put(b"a")
    failure = failure_of(channel.stream_stream("/test.Echo/Chat"), iter(outgoing.get, None))
    outgoing.put(None)
    assert "(request " in failure.details()


@pytest.mark.parametrize("wrapper", ["retries", "retry", "fallback"])
def test_a_stream_that_has_been_read_is_not_sent_again(eddy, http2_upstream, wrapper):
    relay = {"url": http2_upstream.url, "forward_request": True, "propagate_response": True}
    outputs = {
        "retries": {"http_client": relay | {"retries": 2, "retry_period": "1ms"}},
        "retry": {"retry": {"output": {"http_client": relay}}},
        "fallback": {"fallback": [{"http_client": relay}] * 2},
    }
    proxy = eddy(json.dumps({"routes": [{"path": "/", "output": outputs[wrapper]}]}))
    with Http2Caller(proxy.port) as caller:
        stream = caller.begin(headers={"content-type": "application/grpc"}).send(bytes(5))
        peer = http2_upstream.accept()
        call = peer.next_request()
        peer.until(lambda: call.body)
        call.reset(2)
        assert stream.response().headers["grpc-status"] == "14"


def test_a_response_without_a_status_counts_as_unknown(eddy, http2_upstream):
    proxy = eddy(json.dumps({"routes": [{"path": "/", "proxy": http2_upstream.url}]}))
    with Http2Caller(proxy.port) as caller:
        stream = caller.request(body=bytes(5), headers={"content-type": "application/grpc"})
        http2_upstream.accept().next_request().reply(200, "<p>", {"content-type": "text/html"})
        stream.finish()
    await_calls(proxy, StatusCode.UNKNOWN)


def test_the_deadline_reaches_the_server_and_blames_nobody(gateway, service):
    proxy, channel = gateway(processors=[{"sleep": {"duration": "500ms"}}])
    failure = failure_of(channel.unary_unary("/test.Echo/Hang"), b"", timeout=2)
    assert failure.code() == StatusCode.DEADLINE_EXCEEDED
    assert 0 < service.next_event() < 1.6
    assert service.next_event() == "cancelled"
    assert proxy.metrics()("eddy_upstream_failures_total") == 0


@pytest.mark.parametrize(("timeout", "status"), [("100m", "4"), ("soon", "3"), ("123456789S", "3")])
def test_eddy_enforces_the_deadline_itself(eddy, http2_upstream, timeout, status):
    proxy = eddy(json.dumps({"routes": [{"path": "/", "proxy": http2_upstream.url}]}))
    with Http2Caller(proxy.port) as caller:
        fields = {"content-type": "application/grpc", "grpc-timeout": timeout}
        response = caller.request(body=bytes(5), headers=fields).response()
    assert (response.status, response.headers["grpc-status"], response.body) == (200, status, b"")


def test_a_cancellation_reaches_the_server(gateway, service):
    proxy, channel = gateway()
    call = channel.unary_unary("/test.Echo/Hang").future(b"")
    service.next_event()
    call.cancel()
    assert service.next_event() == "cancelled"
    await_calls(proxy, StatusCode.CANCELLED)


@pytest.mark.parametrize(
    ("route", "method", "status", "reason"),
    [
        ({}, "/other.Service/Unary", StatusCode.UNIMPLEMENTED, "no route"),
        ({"auth": {"api_key": {"keys": ["k" * 20]}}}, "Unary", StatusCode.UNAUTHENTICATED, ""),
        ({"allow_ips": ["10.0.0.0/8"]}, "Unary", StatusCode.PERMISSION_DENIED, ""),
        ({"max_body": 10}, "Unary", StatusCode.RESOURCE_EXHAUSTED, "over 10 bytes"),
        ({"timeout": "100ms"}, "Hang", StatusCode.DEADLINE_EXCEEDED, "Gateway Timeout"),
        ({"proxy": f"h2c://127.0.0.1:{free_port()}"}, "Unary", StatusCode.UNAVAILABLE, ""),
        (
            {"processors": [{"mapping": 'root = throw("100% wrong\\né")'}]},
            "Unary",
            StatusCode.INVALID_ARGUMENT,
            "100% wrong\né",
        ),
    ],
    ids=range(7),
)
def test_eddys_own_refusals_are_grpc_statuses(gateway, route, method, status, reason):
    proxy, channel = gateway(**route)
    path = method if method.startswith("/") else f"/test.Echo/{method}"
    failure = failure_of(channel.unary_unary(path), bytes(20))
    assert failure.code() == status
    assert reason in failure.details()
    assert "(request " in failure.details()
    await_calls(proxy, status)


def test_a_server_that_dies_in_a_stream_is_unavailable(eddy, http2_upstream):
    proxy = eddy(json.dumps({"routes": [{"path": "/", "proxy": http2_upstream.url}]}))
    with Http2Caller(proxy.port) as caller:
        stream = caller.request(body=bytes(5), headers={"content-type": "application/grpc+proto"})
        peer = http2_upstream.accept()
        call = peer.next_request()
        assert call.head()["te"] == "trailers"
        call.send_head([(":status", "200"), ("content-type", "application/grpc")]).send(bytes(5))
        caller.until(lambda: stream.body)
        peer.socket.close()
        assert stream.finish().trailers["grpc-status"] == "14"


def test_a_call_that_is_only_stored_gets_an_empty_message(eddy, gateway):
    _, channel = gateway(output={"file": {"path": "calls", "codec": "append"}})
    assert channel.unary_unary("/test.Echo/Unary")(b"hi", timeout=PATIENCE) == b""
    assert (eddy.folder / "calls").read_bytes() == b"\0\0\0\0\2hi"


@pytest.mark.parametrize("method", ["Unary", "Split"])
def test_a_stored_call_is_delivered_only_by_status_ok(gateway, service, method):
    service.fails_with = StatusCode.UNAVAILABLE
    sending = {"http_client": {"url": service.url, "forward_request": True}}
    proxy, channel = gateway(output={"spool": {"output": sending}})
    channel.unary_unary(f"/test.Echo/{method}")(b"hi", timeout=PATIENCE)
    eventually(lambda: service.calls >= 2, "a retry")
    proxy.await_log_line("gRPC status 14")
    service.fails_with = None
    await_empty(proxy)

    service.fails_with = StatusCode.INVALID_ARGUMENT
    channel.unary_unary(f"/test.Echo/{method}")(b"hi", timeout=PATIENCE)
    await_metric(proxy, "eddy_journal_set_aside_entries", 1)


@pytest.mark.parametrize("method", ["Unary", "Split"])
@pytest.mark.parametrize(
    ("status", "ejected"), [(StatusCode.INTERNAL, True), (StatusCode.NOT_FOUND, False)]
)
def test_only_a_servers_own_failures_eject_it(gateway, service, method, status, ejected):
    service.fails_with = status
    with closing(Service()) as healthy:
        upstreams = {"pair": {"servers": [service.url, healthy.url], "ejection": {"failures": 2}}}
        _, channel = gateway({"upstreams": upstreams}, proxy={"upstream": "pair"})
        for _ in range(16):
            with suppress(grpc.RpcError):
                list(channel.unary_stream(f"/test.Echo/{method}")(b"a", timeout=PATIENCE))
    assert (service.calls <= 3) == ejected


def test_a_health_check_speaks_grpc(gateway, service):
    check = {"grpc_service": "test.Echo", "interval": "50ms"}
    upstreams = {"one": {"servers": [service.url], "health_check": check}}
    proxy, _ = gateway({"upstreams": upstreams}, proxy={"upstream": "one"})
    service.serving = False
    proxy.await_log_line("fails its health check")
    service.serving = True
    proxy.await_log_line("passes its health check")


def test_the_archive_has_the_status_and_the_start_of_a_long_stream(eddy, gateway, service):
    proxy, channel = gateway(archive={"output": ARCHIVE, "max_body": 100})
    service.fails_with = StatusCode.ABORTED
    failure_of(channel.unary_stream("/test.Echo/Split"), b"word " * 1000)
    failure_of(channel.unary_unary("/test.Echo/Unary"), b"")
    await_calls(proxy, StatusCode.ABORTED, 2)
    long, short = (record["response"] for record in eddy.json_lines("records.jsonl"))
    assert (long["grpc_status"], short["grpc_status"]) == (10, 10)
    assert (long["body_size"], long["body_truncated"]) == (9000, True)
