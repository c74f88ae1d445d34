"""Bodies that nothing reads pass through as they arrive, and are never passed off as whole."""

import contextlib
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from footprint import PROCESS_BYTES
from gateways import (
    CHUNKED,
    GATEWAY,
    await_rest,
    client,
    get,
    length,
    limits,
    secure_gateway,
    server,
)
from harness import Reply, assert_problem, chunk, eventually, peak_memory, request_bytes, stays
from harness.peer import MB
from pipelines import mapped

LARGE = 200_000
EVENTS = {"Content-Type": "text/event-stream"}
FRAMINGS = {"length": length(LARGE), "chunked": CHUNKED, "until close": {}}
UPLOAD_FRAMINGS = {"length": length(LARGE), "chunked": CHUNKED}

either_framing = pytest.mark.parametrize("chunked", [False, True], ids=["length", "chunked"])
every_framing = pytest.mark.parametrize("framing", FRAMINGS.values(), ids=FRAMINGS)
upload_framing = pytest.mark.parametrize("framing", UPLOAD_FRAMINGS.values(), ids=UPLOAD_FRAMINGS)


def framed(data, framing):
    return chunk(data) if framing is CHUNKED else data


def start_download(front, upstream, framing, request=None):
    """Returns both ends of a response whose first bytes have reached the caller."""
    upstream.take_over("/")
    caller = front.connect().send(request or get())
    call = upstream.next_call().send_head(framing).send(framed(b"start", framing))
    assert (caller.head().status, caller.body(5)) == (200, b"start")
    return caller, call


def start_upload(front, upstream, framing, method="POST"):
    """Returns both ends of a request whose first bytes have reached the upstream."""
    upstream.take_over("/")
    caller = front.connect().send(request_bytes(framed(b"start", framing), "/", framing, method))
    call = upstream.next_call()
    assert call.body(5) == b"start"
    return caller, call


def transfer(sender, receiver, megabytes, chunked):
    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(sender.send_noise, megabytes, chunked)
        assert receiver.body_summary() == sent.result()


def up_then_down(caller, upstream, megabytes, chunked):
    framing = CHUNKED if chunked else length(megabytes * MB)
    upstream.take_over()
    caller.send(request_bytes(headers=framing))
    call = upstream.next_call()
    transfer(caller, call, megabytes, chunked)
    call.send_head(framing)
    response = caller.head()
    transfer(call, caller, megabytes, chunked)
    for name, value in framing.items():
        assert call.request.headers[name] == response.headers[name] == value


@either_framing
def test_200_mb_go_up_and_then_down_in_80_mb(eddy, upstream, chunked):
    proxy = eddy(GATEWAY)
    up_then_down(proxy.connect(), upstream, 200, chunked)
    assert peak_memory(proxy.process.pid) < 80 * MB


@either_framing
def test_200_mb_go_up_and_down_at_once_in_80_mb(eddy, upstream, chunked):
    framing = CHUNKED if chunked else length(200 * MB)
    upstream.take_over("/")
    proxy = eddy(GATEWAY)
    caller = proxy.connect().send(request_bytes(target="/", headers=framing))
    call = upstream.next_call().send_head(framing)
    assert caller.head().status == 200

    def echo():
        while piece := call.body(MB // 10):
            call.send(framed(piece, framing))
        call.send(framed(b"", framing))

    with ThreadPoolExecutor(1) as pool:
        echoed = pool.submit(echo)
        transfer(caller, caller, 200, chunked)
        echoed.result()
    assert peak_memory(proxy.process.pid) < 80 * MB
    call.finish()
    assert caller.post("next").text == "up:next"


@either_framing
def test_100_mb_go_each_way_over_tls_on_both_sides(eddy, upstream, authority, chunked):
    identity = authority.issue()
    upstream.use_tls(identity.server_context())
    settings = client(url=upstream.url, tls={"enabled": True, "root_cas_file": str(authority.cert)})
    proxy, port = secure_gateway(eddy, identity, settings)
    up_then_down(proxy.client(port, authority.client_context()).connect(), upstream, 100, chunked)
    assert peak_memory(proxy.process.pid) < 80 * MB


def test_a_mapping_of_headers_alone_leaves_the_body_streaming(eddy, upstream):
    proxy = eddy(mapped('meta "X-Path" = @http_server_request_path', GATEWAY))
    _, call = start_upload(proxy, upstream, length(100 * MB))
    assert call.request.headers["X-Path"] == "/"


@pytest.mark.parametrize(
    ("config", "settings"),
    [(mapped("root = content()", GATEWAY), {}), (GATEWAY, client(retries=1))],
    ids=["mapping", "retries"],
)
@pytest.mark.usefixtures("http_version")
def test_a_body_that_is_read_or_may_be_resent_is_gathered_first(eddy, upstream, config, settings):
    proxy = eddy(config, settings | limits(max_body_bytes=2 * LARGE))
    caller = proxy.connect().send(request_bytes(chunk(b"a" * LARGE), headers=CHUNKED))
    assert stays(lambda: not upstream.used_connections)
    assert caller.send(chunk("")).response().status == 200
    assert upstream.only_request.headers["Content-Length"] == str(LARGE)
    assert_problem(proxy.post(b"a" * 3 * LARGE), 413)


def test_a_slow_upstream_holds_the_caller_back(eddy, upstream):
    proxy = eddy(GATEWAY)
    caller, call = start_upload(proxy, upstream, length(500 * MB))
    taken = caller.send_until_blocked(200 * MB)
    # The buffers of four sockets lie between them.
    assert taken < 80 * MB
    assert peak_memory(proxy.process.pid) < PROCESS_BYTES
    assert call.body(taken) == bytes(taken)


@pytest.mark.usefixtures("http_version")
def test_a_slow_caller_holds_the_upstream_back(eddy, upstream):
    proxy = eddy(GATEWAY)
    caller, call = start_download(proxy, upstream, length(500 * MB))
    taken = call.send_until_blocked(200 * MB)
    assert taken < 80 * MB
    assert peak_memory(proxy.process.pid) < PROCESS_BYTES
    assert proxy.post("other").text == "up:other"
    assert caller.body(taken) == bytes(taken)


@pytest.mark.parametrize("framing", [CHUNKED, {}], ids=["chunked", "until close"])
@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_each_event_arrives_before_the_next_is_sent(eddy, upstream, authority, framing, tls):
    upstream.take_over()
    if tls:
        upstream.use_tls(authority.issue().server_context())
        trust = {"enabled": True, "root_cas_file": str(authority.cert)}
        proxy, port = secure_gateway(eddy, authority.issue(), client(url=upstream.url, tls=trust))
        front = proxy.client(port, authority.client_context())
    else:
        front = eddy(GATEWAY)
    caller = front.connect().send(get())
    call = upstream.next_call().send_head(EVENTS | framing)
    assert caller.head().headers["Content-Type"] == "text/event-stream"
    for number in range(3):
        event = b"data: %d\n\n" % number
        call.send(framed(event, framing))
        assert caller.body(len(event)) == event


@every_framing
def test_a_stream_ends_as_it_should_and_the_connection_goes_on(eddy, upstream, framing):
    caller, call = start_download(eddy(GATEWAY), upstream, framing)
    call.send(framed(bytes(LARGE - 5), framing))
    if framing is CHUNKED:
        call.send(b"0\r\nX-Trailer: 1\r\n\r\n")
    call.finish() if framing else call.close()
    assert caller.body() == bytes(LARGE - 5)
    assert caller.post("next").text == "up:next"
    assert len(upstream.used_connections) == (1 if framing else 2)


def test_http_1_0_gets_a_stream_without_chunks(eddy, upstream):
    caller, call = start_download(eddy(GATEWAY), upstream, CHUNKED, b"GET / HTTP/1.0\r\n\r\n")
    call.send(chunk("end") + chunk(""))
    assert caller.rest() == b"end"


CUTS = {
    "length, closed": (FRAMINGS["length"], lambda call: call.close()),
    "length, reset": (FRAMINGS["length"], lambda call: call.hang_up()),
    "chunked, closed": (CHUNKED, lambda call: call.close()),
    "chunked, reset": (CHUNKED, lambda call: call.hang_up()),
    "chunked, within a chunk": (CHUNKED, lambda call: call.send(b"9\r\nabc").close()),
    "chunked, within the trailers": (CHUNKED, lambda call: call.send(b"0\r\nX-A: 1").close()),
    "chunked, garbage": (CHUNKED, lambda call: call.send(b"xyz\r\n0\r\n\r\n")),
}
RESPONSE_CUTS = CUTS | {"until close, reset": ({}, lambda call: call.hang_up())}


@pytest.mark.parametrize(("framing", "cut"), RESPONSE_CUTS.values(), ids=RESPONSE_CUTS)
@pytest.mark.parametrize("version", ["1.1", "1.0"])
def test_a_response_that_is_cut_short_looks_it(eddy, upstream, framing, cut, version):
    proxy = eddy(GATEWAY)
    request = f"GET / HTTP/{version}\r\nHost: a\r\n\r\n".encode()
    caller, call = start_download(proxy, upstream, framing, request)
    cut(call)
    with pytest.raises(ConnectionError):
        caller.body()
    proxy.await_log_line("cut short")
    await_rest(proxy)


def test_a_cut_response_over_tls_gets_no_close_notify(eddy, upstream, authority):
    proxy, port = secure_gateway(eddy, authority.issue())
    front = proxy.client(port, authority.client_context())
    caller, call = start_download(front, upstream, CHUNKED, b"GET / HTTP/1.0\r\n\r\n")
    call.close()
    with pytest.raises((ConnectionError, ssl.SSLError)):
        caller.body()


@pytest.mark.parametrize("notify", [True, False])
def test_an_unframed_response_over_tls_needs_close_notify(eddy, upstream, authority, notify):
    upstream.use_tls(authority.issue().server_context())
    trust = {"enabled": True, "root_cas_file": str(authority.cert)}
    caller, call = start_download(eddy(GATEWAY, client(url=upstream.url, tls=trust)), upstream, {})
    if notify:
        call.socket.setblocking(False)
        with contextlib.suppress(OSError):  # eddy's own may or may not have arrived yet.
            call.socket.unwrap()
        assert caller.body() == b""
    else:
        call.close()
        with pytest.raises(ConnectionError):
            caller.body()


@pytest.mark.parametrize(("framing", "cut"), CUTS.values(), ids=CUTS)
def test_an_upload_that_is_cut_short_looks_it(eddy, upstream, framing, cut):
    proxy = eddy(GATEWAY)
    caller, call = start_upload(proxy, upstream, framing)
    cut(caller)
    with pytest.raises(ConnectionError):
        call.body()
    caller.close()
    await_rest(proxy)
    assert proxy.is_ready()


@upload_framing
def test_a_caller_that_stops_short_gets_400(eddy, upstream, framing):
    caller, _ = start_upload(eddy(GATEWAY), upstream, framing)
    caller.half_close()
    assert_problem(caller.response(), 400)


@upload_framing
def test_an_upload_that_the_upstream_drops_gets_502_and_is_not_resent(eddy, upstream, framing):
    caller, call = start_upload(eddy(GATEWAY), upstream, framing, "PUT")
    call.hang_up()
    assert_problem(caller.response(), 502)
    assert caller.rest() == b""
    assert len(upstream.used_connections) == 1


@pytest.mark.parametrize("closes", [False, True], ids=["stays", "closes"])
@pytest.mark.usefixtures("http_version")
def test_an_early_refusal_reaches_a_caller_who_is_still_sending(eddy, upstream, closes):
    proxy = eddy(GATEWAY)
    caller, call = start_upload(proxy, upstream, length(100 * MB))
    caller.send_until_blocked(80 * MB)
    call.send(Reply(413, "too much").raw().data)
    if closes:
        call.close()
    response = caller.response()
    assert (response.status, response.text) == (413, "too much")
    assert caller.rest() == b""
    assert proxy.post("next").text == "up:next"


@every_framing
@pytest.mark.parametrize("leave", ["close", "hang_up"])
def test_a_caller_who_leaves_a_silent_stream_frees_the_upstream(eddy, upstream, framing, leave):
    proxy = eddy(GATEWAY)
    caller, call = start_download(proxy, upstream, framing)
    getattr(caller, leave)()
    assert call.is_dropped()
    await_rest(proxy)


def test_a_caller_who_leaves_a_full_stream_frees_the_upstream(eddy, upstream):
    proxy = eddy(GATEWAY)
    caller, call = start_download(proxy, upstream, length(500 * MB))
    call.send_until_blocked(200 * MB)
    caller.close()
    assert call.is_dropped()
    await_rest(proxy)


def test_a_caller_who_leaves_a_blocked_upload_is_noticed(eddy, upstream):
    proxy = eddy(GATEWAY)
    caller, _ = start_upload(proxy, upstream, length(500 * MB))
    caller.send_until_blocked(200 * MB)
    caller.hang_up()
    await_rest(proxy)


@pytest.mark.parametrize("leave", ["close", "hang_up"])
def test_a_caller_who_leaves_before_the_head_frees_the_upstream(eddy, upstream, leave):
    upstream.take_over()
    proxy = eddy(GATEWAY)
    caller = proxy.connect().send(get())
    call = upstream.next_call()
    getattr(caller, leave)()
    assert call.is_dropped()
    await_rest(proxy)


def test_a_half_closed_caller_still_gets_a_large_answer(eddy, upstream):
    upstream.answer(Reply(body=bytes(10 * MB)))
    caller = eddy(GATEWAY).connect().send(get())
    caller.half_close()
    assert len(caller.response().body) == 10 * MB


TIMEOUTS = {"input": server(timeout="1s"), "output": client(timeout="1s")}
either_timeout = pytest.mark.parametrize("settings", TIMEOUTS.values(), ids=TIMEOUTS)


@either_timeout
def test_timeout_does_not_cover_a_stream_that_has_begun(eddy, upstream, settings):
    caller, call = start_download(eddy(GATEWAY, settings), upstream, CHUNKED)
    assert stays(caller.is_waiting, seconds=1.3)
    call.send(chunk("late") + chunk(""))
    assert caller.body() == b"late"


@either_timeout
def test_timeout_restarts_with_each_piece_of_an_upload(eddy, upstream, settings):
    caller, call = start_upload(eddy(GATEWAY, settings), upstream, CHUNKED)
    for _ in range(14):
        assert stays(caller.is_waiting, seconds=0.1)
        caller.send(chunk("a"))
    caller.send(chunk(""))
    assert call.body() == b"a" * 14
    # It does run once the upload is over.
    assert_problem(caller.response(), 504)
    assert call.is_dropped()


@either_timeout
def test_a_caller_that_falls_silent_within_an_upload_gets_408(eddy, upstream, settings):
    proxy = eddy(GATEWAY, settings)
    caller, call = start_upload(proxy, upstream, CHUNKED)
    assert_problem(caller.response(), 408)
    with pytest.raises(ConnectionError):
        call.body()
    assert proxy.metrics()("eddy_upstream_failures_total", upstream=upstream.url) == 0


def test_an_upstream_that_stops_reading_an_upload_gives_504(eddy, upstream):
    proxy = eddy(GATEWAY, server(timeout="1s"))
    caller, _ = start_upload(proxy, upstream, length(500 * MB))
    caller.send_until_blocked(200 * MB)
    assert_problem(caller.response(), 504)
    eventually(lambda: proxy.metrics()("eddy_upstream_failures_total") == 1, "the failure")


def test_stream_timeout_restarts_with_each_piece_and_then_cuts(eddy, upstream):
    proxy = eddy(GATEWAY, limits(stream_timeout="1s"))
    caller, call = start_download(proxy, upstream, CHUNKED)
    for _ in range(14):
        assert stays(caller.is_waiting, seconds=0.1)
        call.send(chunk("a"))
        assert caller.body(1) == b"a"
    with pytest.raises(ConnectionError):
        caller.body()
    assert call.is_dropped()


def test_stream_timeout_drops_a_caller_that_stops_reading(eddy, upstream):
    proxy = eddy(GATEWAY, limits(stream_timeout="1s"))
    _, call = start_download(proxy, upstream, length(500 * MB))
    with pytest.raises(ConnectionError):
        call.send_noise(500, chunked=False)
    await_rest(proxy)


def test_shutdown_waits_for_a_stream(eddy, upstream):
    proxy = eddy(GATEWAY)
    caller, call = start_download(proxy, upstream, CHUNKED)
    proxy.terminate()
    proxy.await_log_line("shutting down")
    assert stays(caller.is_waiting)
    call.send(chunk("end") + chunk(""))
    assert caller.body() == b"end"
    assert proxy.wait() == 0


def test_a_stream_that_outlasts_shutdown_timeout_looks_cut(eddy, upstream):
    proxy = eddy(GATEWAY, {"shutdown_timeout": "200ms"})
    caller, _ = start_download(proxy, upstream, CHUNKED, b"GET / HTTP/1.0\r\n\r\n")
    proxy.terminate()
    with pytest.raises(ConnectionError):
        caller.body()
    assert proxy.wait() == 1
