"""The duties of a gateway under RFC 9110 and 9112, where they involve an upstream."""

import email.utils
import gzip

import pytest

from gateways import CHUNKED, GATEWAY, client, get, length, server
from harness import Raw, Reply, assert_problem, chunk, free_port, request_bytes, stays
from pipelines import mapped

LARGE = 200_000
HINTS = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>; rel=preload\r\n\r\n"


def test_hop_by_hop_request_headers_are_removed(eddy, upstream):
    hops = [
        ("Connection", "keep-alive, X-One"),
        ("connection", "x-two"),
        ("X-One", "1"),
        ("X-Two", "2"),
        ("Keep-Alive", "timeout=5"),
        ("Proxy-Connection", "keep-alive"),
        ("Proxy-Authorization", "Basic YTpi"),
        ("TE", "gzip"),
        ("Upgrade", "websocket"),
    ]
    eddy(GATEWAY).get("/", [*hops, ("X-Kept", "1")])
    sent = upstream.only_request.headers
    assert [name for name, _ in hops if name in sent] == []
    assert sent["X-Kept"] == "1"


def test_connection_cannot_remove_what_the_gateway_adds(eddy, upstream):
    added = ["X-Forwarded-For", "X-Forwarded-Proto", "Via", "X-Request-Id", "X-User", "X-Env"]
    proxy = eddy(mapped('meta "X-User" = "ada"', GATEWAY), client(headers={"X-Env": "test"}))
    headers = {"Connection": ", ".join([*added, "Host", "Content-Length"])}
    assert proxy.post("whole", headers=headers).text == "up:whole"
    assert [name for name in [*added, "Host"] if name not in upstream.only_request.headers] == []


def test_via_is_extended_with_the_callers_version(eddy, upstream):
    caller = eddy(GATEWAY).connect()
    caller.send(b"GET / HTTP/1.0\r\nVia: 1.1 edge\r\nVia: 1.1 inner\r\n\r\n")
    assert caller.response().status == 200
    # The upstream itself checks that it is spoken to in HTTP/1.1.
    assert upstream.only_request.headers["Via"] == "1.1 edge, 1.1 inner, 1.0 eddy"
    assert upstream.only_request.headers["Host"] == f"127.0.0.1:{upstream.port}"


@pytest.mark.usefixtures("http_version")
def test_a_gateway_pointed_at_itself_ends_the_loop(eddy):
    address = f"127.0.0.1:{(port := free_port())}"
    proxy = eddy(GATEWAY, server(address=address), UPSTREAM=f"http://{address}")
    assert_problem(proxy.client(port).get("/"), 502, 508)
    proxy.await_log_line("loop")


@pytest.mark.parametrize("method", ["OPTIONS", "TRACE"])
@pytest.mark.usefixtures("http_version")
def test_max_forwards_counts_down_and_stops_at_zero(eddy, upstream, method):
    proxy = eddy(GATEWAY)
    assert proxy.request(method, "/", headers={"Max-Forwards": "0"}).status == 200
    assert upstream.requests == []
    proxy.request(method, "/", headers={"Max-Forwards": "1"})
    assert upstream.only_request.headers["Max-Forwards"] == "0"


@pytest.mark.usefixtures("http_version")
def test_max_forwards_means_nothing_on_other_methods(eddy, upstream):
    eddy(GATEWAY).get("/", {"Max-Forwards": "0"})
    assert upstream.only_request.headers["Max-Forwards"] == "0"


def test_an_absolute_target_names_the_host_but_picks_no_server(eddy, upstream, second_upstream):
    eddy(GATEWAY).get(f"{second_upstream.url}/a%2Fb?x=1", {"Host": "overridden"})
    sent = upstream.only_request
    assert sent.target == "/a%2Fb?x=1"
    assert sent.headers["X-Forwarded-Host"] == f"127.0.0.1:{second_upstream.port}"
    assert second_upstream.requests == []


def test_connect_and_the_asterisk_are_not_forwarded(eddy, upstream):
    proxy = eddy(GATEWAY)
    assert_problem(proxy.request("CONNECT", f"127.0.0.1:{upstream.port}"), 501, 405)
    assert proxy.request("OPTIONS", "*").status == 200
    assert_problem(proxy.get("*"), 400)
    assert upstream.requests == []


def test_a_folded_request_header_is_unfolded_or_refused(eddy, upstream):
    response = eddy(GATEWAY).get("/", {"X-Folded": "a\r\n b"})
    forwarded = [request.headers["X-Folded"] for request in upstream.requests]
    assert (response.status, forwarded) in [(200, ["a b"]), (400, [])]


@pytest.mark.usefixtures("http_version")
def test_a_folded_response_header_is_unfolded_or_refused(eddy, upstream):
    upstream.answer(Reply(headers={"X-Folded": "a\r\n b"}))
    response = eddy(GATEWAY).get("/")
    assert (response.status, response.headers.all("X-Folded")) in [(200, ["a b"]), (502, [])]


BAD_HEADS = {
    "length and chunked": b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n",
    "unknown coding": b"Transfer-Encoding: gzip\r\n",
    "two codings": b"Transfer-Encoding: gzip, chunked\r\n",
    "negative length": b"Content-Length: -5\r\n",
    "space before the colon": b"Content-Length : 5\r\n",
    "NUL in a value": b"Content-Length: 5\r\nX-A: a\0b\r\n",
    "bare CR in a value": b"Content-Length: 5\r\nX-A: a\rb\r\n",
}


@pytest.mark.parametrize("fields", BAD_HEADS.values(), ids=BAD_HEADS)
def test_a_badly_framed_answer_gets_502_and_loses_its_connection(eddy, upstream, fields):
    upstream.take_over()
    caller = eddy(GATEWAY).begin()
    call = upstream.next_call().send(b"HTTP/1.1 200 OK\r\n" + fields + b"\r\n0\r\n\r\n")
    assert_problem(caller.response(), 502)
    assert call.is_dropped()


@pytest.mark.usefixtures("http_version")
def test_a_status_line_without_a_reason_is_understood(eddy, upstream):
    """RFC 9112 asks for the space after the code, but servers omit it and nginx accepts that."""
    upstream.answer(Raw(b"HTTP/1.1 200\r\nContent-Length: 2\r\n\r\nok"))
    response = eddy(GATEWAY).post()
    assert (response.status, response.text) == (200, "ok")


@pytest.mark.parametrize("size", [5, LARGE])
def test_request_trailers_do_not_become_headers(eddy, upstream, size):
    body = chunk(b"a" * size) + b"0\r\nX-Admin: 1\r\n\r\n"
    assert eddy(GATEWAY).post(body, headers=CHUNKED).body == b"up:" + b"a" * size
    assert "X-Admin" not in upstream.only_request.headers


@pytest.mark.parametrize("size", [0, 1234, 10**10])
def test_head_keeps_the_upstreams_length(eddy, upstream, size):
    upstream.answer(Reply(headers=length(size)), Reply(body="next"))
    caller = eddy(GATEWAY).connect()
    response = caller.send(request_bytes(target="/", method="HEAD")).response("HEAD")
    assert response.headers["Content-Length"] == str(size)
    assert caller.post().text == "next"
    assert len(upstream.used_connections) == 1


def test_head_invents_no_length(eddy, upstream):
    chunked_head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    upstream.answer(Raw(chunked_head, close=False), Reply(body="next"))
    caller = eddy(GATEWAY).connect()
    response = caller.send(request_bytes(target="/", method="HEAD")).response("HEAD")
    assert "Content-Length" not in response.headers
    assert caller.post().text == "next"


@pytest.mark.parametrize(
    ("reply", "lengths"),
    [
        (Reply(204, headers=length(0)), [[]]),
        (Reply(205, "unwanted"), [["0"]]),
        (Reply(304), [[]]),
        (Reply(304, headers=length(1234)), [[], ["1234"]]),
    ],
    ids=["204", "205", "304", "304 with a length"],
)
def test_statuses_without_a_body_get_no_false_length(eddy, upstream, reply, lengths):
    upstream.answer(reply, Reply(body="next"))
    caller = eddy(GATEWAY).connect()
    response = caller.send(get()).response()
    assert (response.status, response.body) == (reply.status, b"")
    assert response.headers.all("Content-Length") in lengths
    assert caller.post().text == "next"


@pytest.mark.usefixtures("http_version")
def test_a_missing_date_is_added(eddy, upstream):
    assert email.utils.parsedate_to_datetime(eddy(GATEWAY).get("/").headers["Date"]).tzinfo


@pytest.mark.usefixtures("http_version")
def test_ranges_validators_and_encodings_pass_untouched(eddy, upstream):
    described = {"Content-Range": "bytes 0-9/99", "ETag": '"v1"', "Content-Encoding": "gzip"}
    part = gzip.compress(b"a" * 999)[:10]
    upstream.answer(Reply(206, part, described))
    asked = {"Range": "bytes=0-9", "If-Range": '"v1"', "Cache-Control": "no-transform"}
    response = eddy(GATEWAY).get("/", asked)
    assert (response.status, response.body) == (206, part)
    assert {name: response.headers[name] for name in described} == described
    assert {name: upstream.only_request.headers[name] for name in asked} == asked


def test_interim_answers_are_relayed_as_they_come(eddy, upstream):
    upstream.take_over()
    caller = eddy(GATEWAY).connect().send(get())
    call = upstream.next_call()
    call.send(HINTS)
    hints = caller.response()
    assert (hints.status, hints.headers["Link"]) == (103, "</a.css>; rel=preload")
    call.send_head({"Connection": "X-Hop", "X-Hop": "1", **length(0)}, 102)
    processing = caller.response()
    assert processing.status == 102
    assert [name for name, _ in processing.headers.fields if name != "Date"] == []
    call.finish(Reply(body="final"))
    final = caller.response()
    assert (final.text, "Link" in final.headers) == ("final", False)


def test_any_number_of_interim_answers_is_read_past(eddy, upstream):
    upstream.answer(Raw(HINTS * 200 + Reply(body="final").raw().data))
    caller = eddy(GATEWAY).connect().send(get())
    responses = [caller.response() for _ in range(201)]
    assert [response.status for response in responses] == [103] * 200 + [200]


def test_http_1_0_gets_no_interim_answer(eddy, upstream):
    upstream.answer(Raw(HINTS + Reply(body="final").raw().data))
    response = eddy(GATEWAY).connect().send(b"GET / HTTP/1.0\r\n\r\n").response()
    assert (response.status, response.text) == (200, "final")


def test_http_1_0_is_not_kept_alive_even_when_it_asks(eddy, upstream):
    caller = eddy(GATEWAY).connect().send(b"GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
    assert caller.response().headers["Connection"] == "close"
    assert caller.rest() == b""


@pytest.mark.parametrize("framing", [length(5), length(LARGE), CHUNKED], ids=str)
def test_expect_continue_is_answered_once(eddy, upstream, framing):
    upstream.answer(Raw(b"HTTP/1.1 100 Continue\r\n\r\n" + Reply(201).raw().data))
    caller = eddy(GATEWAY).connect()
    caller.send(request_bytes(headers={"Expect": "100-continue", **framing}))
    assert caller.response().status == 100
    body = b"a" * int(framing.get("Content-Length", 5))
    caller.send(chunk(body) + chunk("") if framing is CHUNKED else body)
    assert caller.response().status == 201
    assert upstream.only_request.body == body


def test_an_upload_is_not_invited_when_the_upstream_is_down(eddy, upstream):
    proxy = eddy(GATEWAY, client(retries=0))
    upstream.stop()
    caller = proxy.connect()
    caller.send(request_bytes(headers={"Expect": "100-continue", **length(LARGE)}))
    assert_problem(caller.response(), 502, 503)
    assert caller.rest() == b""


def test_a_pipelined_request_waits_for_the_stream_before_it(eddy, upstream):
    upstream.take_over("/stream")
    caller = eddy(GATEWAY).connect().send(get("/stream") + request_bytes(b"b" * LARGE) + get())
    call = upstream.next_call().send_head(CHUNKED).send(chunk("first"))
    assert (caller.head().status, caller.body(5)) == (200, b"first")
    assert stays(caller.is_waiting)
    call.send(chunk("last") + chunk("")).finish()
    assert caller.body() == b"last"
    assert [caller.response().body for _ in range(2)] == [b"up:" + b"b" * LARGE, b"up:"]
