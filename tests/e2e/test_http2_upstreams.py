"""Upstreams that speak HTTP/2."""

import json
import subprocess

import pytest

from gateways import CHUNKED, GATEWAY, client, get, server
from harness import assert_problem, chunk, eventually, free_port, peak_memory, request_bytes, stays
from harness.client import Client
from harness.http2 import Http2Caller
from harness.system import PATIENCE

INTERNAL_ERROR, REFUSED_STREAM, CANCEL = 2, 7, 8


@pytest.fixture
def proxy(eddy, http2_upstream):
    return eddy(GATEWAY, threads=1, UPSTREAM=http2_upstream.url)


def test_a_request_is_translated_for_http2(proxy, http2_upstream):
    hops = {"Connection": "X-Hop", "X-Hop": "1", "Keep-Alive": "5", "TE": "gzip", "X-End": "1"}
    caller = proxy.connect().send(request_bytes("hi", "/a%2Fb?c=d", hops, "PUT"))
    stream = http2_upstream.accept().next_request()
    request = stream.request()
    assert (request.method, request.target, request.text) == ("PUT", "/a%2Fb?c=d", "hi")
    assert stream.head()[":authority"] == f"127.0.0.1:{http2_upstream.port}"
    assert (request.headers["x-end"], request.headers["content-length"]) == ("1", "2")
    assert not any(name in request.headers for name in [*list(hops)[:4], "host"])
    stream.reply(201, "made", [("set-cookie", "a=1"), ("set-cookie", "b=2")])
    response = caller.response()
    assert (response.status, response.text) == (201, "made")
    assert response.headers.all("Set-Cookie") == ["a=1", "b=2"]


def test_a_response_to_head_keeps_its_length(proxy, http2_upstream):
    caller = proxy.connect().send(request_bytes(method="HEAD"))
    stream = http2_upstream.accept().next_request()
    stream.send_head([(":status", "200"), ("content-length", "1234")], end=True)
    assert caller.response("HEAD").headers["Content-Length"] == "1234"


def test_calls_share_a_connection_until_it_is_full(proxy, http2_upstream):
    callers = [proxy.begin("first")]
    first = http2_upstream.accept(max_streams=3)
    first.next_request().reply()
    assert callers.pop().response().status == 200
    callers = [proxy.begin(str(n)) for n in range(5)]
    second = http2_upstream.accept()
    streams = [peer.next_request() for peer in [first] * 3 + [second] * 2]
    for stream in reversed(streams):
        stream.reply(200, stream.request().body)
    assert [caller.response().text for caller in callers] == list("01234")
    eventually(lambda: proxy.metrics()("eddy_upstream_connections_idle") == 2, "idle connections")


def test_a_new_connection_assumes_the_servers_last_limit(proxy, http2_upstream):
    caller = proxy.begin()
    http2_upstream.accept(max_streams=1).next_request().reply()
    assert caller.response().status == 200
    for _ in range(4):
        proxy.begin()
    # These servers have sent no settings yet.
    for connection in [http2_upstream.listener.accept()[0] for _ in range(3)]:
        connection.close()
    assert proxy.metrics()("eddy_upstream_connections_opened_total") == 4


def test_an_idle_connection_is_closed(eddy, http2_upstream):
    proxy = eddy(GATEWAY, client(idle_timeout="100ms"), UPSTREAM=http2_upstream.url)
    caller = proxy.begin()
    peer = http2_upstream.accept()
    peer.next_request().reply()
    assert caller.response().status == 200
    peer.await_close()
    assert proxy.metrics()("eddy_upstream_connections_idle") == 0


def test_tls_chooses_the_version_by_alpn(eddy, http2_upstream, authority):
    trust = client(tls={"enabled": True, "root_cas_file": str(authority.cert)})
    proxy = eddy(GATEWAY, trust, threads=1, UPSTREAM=http2_upstream.url.replace("h2c", "https"))
    first = proxy.begin("1")
    peer = http2_upstream.accept(authority.issue().server_context())
    streams = [peer.next_request()]
    second = proxy.begin("2" * 300_000)
    streams.append(peer.next_request())
    for stream in streams:
        assert stream.head()[":scheme"] == "https"
        stream.reply(200, stream.request().body[:1])
    assert (first.response().text, second.response().text) == ("1", "2")


@pytest.mark.parametrize("why", ["disable_http2", "websocket"])
def test_http2_is_not_offered(eddy, upstream, authority, why):
    context = authority.issue().server_context()
    context.set_alpn_protocols(["h2", "http/1.1"])
    upstream.use_tls(context)
    settings = client(tls={"enabled": True, "root_cas_file": str(authority.cert)})
    settings |= client(disable_http2=why == "disable_http2")
    proxy = eddy(GATEWAY, settings, UPSTREAM=f"https://127.0.0.1:{upstream.port}")
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"} if why == "websocket" else {}
    assert proxy.get("/", upgrade).text == "up:"


@pytest.mark.parametrize("refusal", ["reset", "goaway"])
@pytest.mark.parametrize("streamed", [False, True])
def test_a_refused_post_is_sent_again(proxy, http2_upstream, refusal, streamed):
    caller = proxy.connect()
    caller.send(request_bytes(chunk("ab"), headers=CHUNKED) if streamed else request_bytes("abcd"))
    peer = http2_upstream.accept()
    refused = peer.next_request()
    peer.until(lambda: refused.body)
    if refusal == "reset":
        refused.reset(REFUSED_STREAM)
    else:
        peer.go_away(0)
        peer = http2_upstream.accept()
    again = peer.next_request()
    if streamed:
        caller.send(chunk("cd") + chunk(""))
    again.reply(200, again.request().body)
    assert caller.response().text == "abcd"


def test_a_stream_below_a_goaway_finishes(proxy, http2_upstream):
    first = proxy.begin("1")
    old = http2_upstream.accept()
    accepted = old.next_request()
    old.go_away(accepted.number)
    second = proxy.begin("2")
    http2_upstream.accept().next_request().reply(200, "new")
    accepted.reply(200, "old")
    assert (first.response().text, second.response().text) == ("old", "new")


def test_a_server_that_refuses_every_stream_gives_502(proxy, http2_upstream):
    caller = proxy.begin("x")
    peer = http2_upstream.accept()
    for _ in range(6):
        peer.next_request().reset(REFUSED_STREAM)
    assert_problem(caller.response(), 502)
    proxy.await_log_line("the server refused the stream")


@pytest.mark.parametrize("how", ["reset", "close"])
def test_a_post_that_the_server_may_have_seen_is_not_sent_again(proxy, http2_upstream, how):
    caller = proxy.begin("x")
    peer = http2_upstream.accept()
    stream = peer.next_request().finish()
    stream.reset(INTERNAL_ERROR) if how == "reset" else peer.socket.close()
    assert_problem(caller.response(), 502)
    assert proxy.metrics()("eddy_upstream_retries_total") == 0


@pytest.mark.parametrize(
    "fields",
    [
        [(":status", "200"), ("x-a", "1\r\nX-Smuggled: 1")],
        [(":status", "200"), ("transfer-encoding", "chunked")],
        [(":status", "200"), ("content-length", "1")],
        [(":status", "200"), ("content-length", "9")],
        [(":status", "200"), *[("x-big", "x" * 1000)] * 40],
        [(":status", "20")],
        [("x-a", "1")],
    ],
    ids=lambda fields: ascii(fields[-1])[:40],
)
def test_a_malformed_response_gives_502(proxy, http2_upstream, fields):
    caller = proxy.begin("x")
    peer = http2_upstream.accept()
    peer.next_request().send_head(fields).send("12345", end=True)
    assert_problem(caller.response(), 502)
    caller = proxy.begin("next")
    peer.next_request().reply(200, "fine")
    assert caller.response().text == "fine"


def test_an_http1_server_behind_an_h2c_url_is_named(proxy, http2_upstream):
    caller = proxy.begin("x")
    with http2_upstream.listener.accept()[0] as connection:
        connection.sendall(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n")
        assert_problem(caller.response(), 502)
    proxy.await_log_line("did not answer in HTTP/2")


def test_a_caller_that_leaves_resets_only_its_stream(proxy, http2_upstream):
    leaving = proxy.connect().send(get())
    peer = http2_upstream.accept()
    download = peer.next_request().send_head([(":status", "200")]).send("start")
    staying = proxy.begin()
    other = peer.next_request()
    leaving.head()
    leaving.hang_up()
    assert download.await_reset() == CANCEL
    other.reply(200, "here")
    assert staying.response().text == "here"


def test_a_caller_that_reads_nothing_holds_up_no_other_stream(proxy, http2_upstream):
    with Http2Caller(proxy.port) as caller:
        caller.request("GET").reads = False
        peer = http2_upstream.accept()
        stalled, sent = peer.next_request().send_head([(":status", "200")]), 0
        for _ in range(30):
            sent += (room := stalled.window())
            stalled.send(bytes(room))
            other = proxy.begin()
            peer.next_request().reply(200, "x" * 1000)
            assert len(other.response().body) == 1000
        assert sent < 1_000_000


def test_a_connection_that_goes_silent_is_replaced(eddy, http2_upstream):
    proxy = eddy(GATEWAY, server(timeout="300ms"), threads=1, UPSTREAM=http2_upstream.url)
    caller = proxy.begin()
    dead = http2_upstream.accept()
    dead.next_request().reply()
    assert caller.response().status == 200
    assert_problem(proxy.post("lost"), 504)
    dead.await_close()
    assert dead.streams[3].body == b"lost"


def test_a_connection_that_never_spoke_gets_no_more_calls(eddy, http2_upstream):
    # A host that varies is not probed, so each connection here is a call's.
    url = http2_upstream.url.replace("127.0.0.1", "${! content() }")
    config = {"input": {"http_server": {"timeout": "1m"}}, "output": {"http_client": {"url": url}}}
    proxy = eddy(json.dumps(config), threads=1)
    stuck = proxy.begin("127.0.0.1")
    with http2_upstream.listener.accept()[0]:
        assert stays(stuck.is_waiting, seconds=2.2)
        caller = proxy.begin("127.0.0.1")
        http2_upstream.accept().next_request().reply()
        assert caller.response().status == 200


def test_a_server_that_stops_reading_an_upload_is_blamed(eddy, http2_upstream):
    proxy = eddy(GATEWAY, server(timeout="1s"), threads=1, UPSTREAM=http2_upstream.url)
    caller = proxy.connect().send(request_bytes(chunk("a" * 100_000), headers=CHUNKED))
    http2_upstream.accept()
    assert_problem(caller.response(), 504)
    eventually(lambda: proxy.metrics()("eddy_upstream_failures_total") == 1, "the failure")


def test_a_spooled_message_is_not_delivered_until_its_upload_ends(eddy, http2_upstream):
    output = {"http_client": {"url": http2_upstream.url}}
    proxy = eddy(
        json.dumps({"input": {"http_server": {}}, "output": {"spool": {"output": output}}})
    )
    assert proxy.post("x" * 300_000).status == 200
    stream = http2_upstream.accept().next_request()
    stream.reply(202)
    assert len(stream.request().body) == 300_000
    eventually(lambda: proxy.metrics()("eddy_journal_entries") == 0, "the acknowledgement")


@pytest.mark.parametrize("version", ["--http1.1", "--http2-prior-knowledge"])
def test_200_mb_pass_each_way_in_flat_memory(eddy, version):
    size, port = 200_000_000, free_port()
    with (eddy.folder / "zeros").open("wb") as zeros:
        zeros.truncate(size)
    command = ["nghttpd", "--no-tls", "-a", "127.0.0.1", "-d", eddy.folder, str(port)]
    with subprocess.Popen(["timeout", "120", *command]) as service:
        try:
            eventually(Client(port).is_listening, "nghttpd to listen")
            proxy = eddy(GATEWAY, UPSTREAM=f"h2c://127.0.0.1:{port}")
            before = peak_memory(proxy.process.pid)
            curl = ["curl", "-sS", version, "-T", eddy.folder / "zeros", "-o", "/dev/null"]
            curl += ["-w", "%{size_upload} %{size_download}", f"127.0.0.1:{proxy.port}/zeros"]
            moved = subprocess.check_output(curl, text=True, timeout=3 * PATIENCE)
        finally:
            service.terminate()
    assert moved == f"{size} {size}"
    assert peak_memory(proxy.process.pid) - before < 20_000_000
