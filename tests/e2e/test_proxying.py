"""What http_client sends upstream, and what comes back to the caller."""

import gzip
import random
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from harness import HANG_UP, Raw, Reply, assert_problem, in_parallel, spelled
from pipelines import PROXY, mapped, under

CLIENT = "output.http_client"
RESPONSE = "input.http_server.sync_response"


def test_status_headers_and_body_are_relayed(eddy, upstream, http_version):
    headers = [
        ("Content-Type", "application/json"),
        ("Blob", "fish"),
        ("Set-Cookie", "a=1"),
        ("Set-Cookie", "b=2"),
        ("Date", "Tue, 15 Nov 1994 08:12:31 GMT"),
    ]
    upstream.answer(Reply(201, '{"id":1}', headers))
    response = eddy(PROXY).post()
    assert (response.status, response.text) == (201, '{"id":1}')
    headers = spelled(headers, http_version)
    assert [field for field in response.headers.fields if field[0] in dict(headers)] == headers


@pytest.mark.parametrize("status", [301, 307, 404, 422, 429, 500, 503])
@pytest.mark.usefixtures("http_version")
def test_any_answer_is_relayed_after_one_attempt(eddy, upstream, status):
    upstream.answer(Reply(status, "boom", {"Location": f"{upstream.url}/elsewhere"}))
    response = eddy(PROXY).post()
    assert (response.status, response.text) == (status, "boom")
    assert response.headers["Location"] == f"{upstream.url}/elsewhere"
    assert len(upstream.requests) == 1


@pytest.mark.usefixtures("http_version")
def test_hop_by_hop_headers_are_not_relayed(eddy, upstream):
    hops = {
        "X-Hop": "1",
        "Keep-Alive": "timeout=5",
        "Upgrade": "h2c",
        "Proxy-Authenticate": "Basic",
    }
    upstream.answer(Reply(headers={"Connection": "close, X-Hop", "X-Kept": "1", **hops}))
    response = eddy(PROXY).post()
    assert [name for name in hops if name in response.headers] == []
    assert "close" not in "".join(response.headers.all("Connection"))
    assert response.headers["X-Kept"] == "1"


FRAMINGS = {
    "chunked": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    b"2\r\nhe\r\n3\r\nllo\r\n0\r\nX-Extra: trailer\r\n\r\n",
    "until close": b"HTTP/1.0 200 OK\r\n\r\nhello",
    "after 100": b"HTTP/1.1 100 Continue\r\nX-Extra: interim\r\n\r\n"
    b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 5\r\n\r\nhello",
}


@pytest.mark.parametrize("data", FRAMINGS.values(), ids=FRAMINGS)
@pytest.mark.usefixtures("http_version")
def test_every_framing_of_an_answer_is_understood(eddy, upstream, data):
    upstream.answer(Raw(data))
    response = eddy(PROXY).post()
    assert (response.status, response.text) == (200, "hello")
    assert "X-Extra" not in response.headers


@pytest.mark.parametrize("status", [204, 304])
def test_an_answer_without_a_body_leaves_both_connections_usable(eddy, upstream, status):
    upstream.answer(Reply(status), Reply(200, "next"))
    caller = eddy(PROXY).connect()
    assert caller.post().status == status
    assert caller.post().text == "next"
    assert len(upstream.used_connections) == 1


@pytest.mark.usefixtures("http_version")
def test_the_answer_to_head_is_not_waited_on_for_a_body(eddy, upstream):
    upstream.answer(Reply(headers={"Content-Length": "1234"}))
    response = eddy(PROXY, {f"{CLIENT}.verb": "HEAD"}).post()
    assert (response.status, response.body) == (200, b"")


BROKEN = {
    "nothing": HANG_UP,
    "not HTTP": Raw(b"SSH-2.0-OpenSSH\r\n\r\n"),
    "half a header": Raw(b"HTTP/1.1 200 OK\r\nContent-"),
    "short body": Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nshort"),
    "short chunks": Raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nshort\r\n"),
    "two lengths": Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab"),
    "huge header": Reply(headers={"X-Big": "a" * 100_000}),
}


@pytest.mark.parametrize("reply", BROKEN.values(), ids=BROKEN)
def test_a_broken_answer_gets_502_and_the_post_is_not_repeated(eddy, upstream, reply):
    upstream.answer(reply, Reply(200, "fine"))
    caller = eddy(PROXY).connect()
    assert_problem(caller.post("first"), 502)
    assert caller.post("second").text == "fine"
    assert upstream.bodies == ["first", "second"]


def test_bytes_after_an_answer_are_not_taken_for_the_next_one(eddy, upstream):
    doubled = Reply(body="first").raw().data + Reply(body="stray").raw().data
    upstream.answer(Raw(doubled, close=False), Reply(body="second"))
    caller = eddy(PROXY).connect()
    assert [caller.post().text, caller.post().text] == ["first", "second"]


@pytest.mark.usefixtures("http_version")
def test_the_inputs_status_and_headers_override_a_relayed_answer(eddy, upstream):
    upstream.answer(Reply(201, "made", {"X-Both": "upstream", "X-Upstream": "kept"}))
    response = eddy(PROXY, under(RESPONSE, status=202, headers={"X-Both": "config"})).post()
    assert (response.status, response.text) == (202, "made")
    assert (response.headers["X-Both"], response.headers["X-Upstream"]) == ("config", "kept")


@pytest.mark.parametrize(
    ("answered", "configured", "sent"),
    [
        (404, "${! @http_status_code }", 404),
        (302, 302, 302),
        (404, 410, 410),
        (404, 200, 502),
        (500, 302, 502),
    ],
)
@pytest.mark.usefixtures("http_version")
def test_a_configured_status_cannot_hide_a_failure(eddy, upstream, answered, configured, sent):
    upstream.answer(Reply(answered))
    assert eddy(PROXY, under(RESPONSE, status=configured)).post().status == sent


@pytest.mark.parametrize("status", [302, 404, 500])
@pytest.mark.usefixtures("http_version")
def test_a_failure_that_is_not_relayed_gets_502(eddy, upstream, status):
    upstream.answer(Reply(status, "internal detail"))
    response = eddy(PROXY, under(CLIENT, propagate_response=False)).post()
    assert_problem(response, 502)
    assert "internal detail" not in response.text
    assert len(upstream.requests) == 1


@pytest.mark.usefixtures("http_version")
def test_successful_on_counts_a_status_as_delivered(eddy, upstream):
    upstream.answer(Reply(404))
    assert (
        eddy(PROXY, under(CLIENT, propagate_response=False, successful_on=[404])).post().status
        == 200
    )


@pytest.mark.usefixtures("http_version")
def test_the_configured_verb_and_url_are_used_and_the_callers_are_not(eddy, upstream):
    proxy = eddy(PROXY, under(CLIENT, verb="PUT", url=f"{upstream.url}/a%2Fb?x=1&x=2"))
    private = {"Authorization": "Bearer a", "Cookie": "b=c", "X-Mine": "d"}
    proxy.post("hello", "/post?q=1", private)
    request = upstream.only_request
    assert (request.method, request.target, request.text) == ("PUT", "/a%2Fb?x=1&x=2", "hello")
    assert request.headers["Host"] == f"127.0.0.1:{upstream.port}"
    assert [name for name in private if name in request.headers] == []


@pytest.mark.usefixtures("http_version")
def test_a_host_name_is_resolved(eddy, upstream):
    proxy = eddy(PROXY, under(CLIENT, url=f"http://localhost:{upstream.port}"))
    assert proxy.post("hello").text == "up:hello"
    request = upstream.only_request
    assert (request.target, request.headers["Host"]) == ("/", f"localhost:{upstream.port}")


@pytest.mark.usefixtures("http_version")
def test_type_and_encoding_travel_with_an_unchanged_body_both_ways(eddy, upstream):
    headers = {"Content-Type": "text/csv", "Content-Encoding": "gzip"}
    sent, answered = gzip.compress(b"question"), gzip.compress(b"answer")
    upstream.answer(Reply(200, answered, headers))
    response = eddy(PROXY).post(sent, headers=headers)
    for message, body in ((upstream.only_request, sent), (response, answered)):
        assert message.body == body
        assert {name: message.headers[name] for name in headers} == headers


@pytest.mark.usefixtures("http_version")
def test_a_body_built_as_json_is_sent_as_json(eddy, upstream):
    proxy = eddy(mapped("root.text = content().string()", PROXY))
    headers = {"Content-Type": "text/plain", "Content-Encoding": "gzip"}
    proxy.post(gzip.compress(b"hello"), headers=headers)
    request = upstream.only_request
    assert (request.json(), request.headers["Content-Type"]) == (
        {"text": "hello"},
        "application/json",
    )
    assert "Content-Encoding" not in request.headers


@pytest.mark.usefixtures("http_version")
def test_a_large_body_passes_both_ways(eddy, upstream):
    body = random.Random(0).randbytes(10_000_000)
    assert eddy(PROXY).post(body).body == b"up:" + body


@pytest.mark.usefixtures("http_version")
def test_configured_headers_are_interpolated_and_replace_the_defaults(eddy, upstream):
    headers = {"X-User": "${! this.user }", "Host": "shop.test", "content-type": "text/x-own"}
    proxy = eddy(PROXY, under(CLIENT, headers=headers))
    proxy.post('{"user":"ada"}', headers={"Content-Type": "application/json"})
    sent = upstream.only_request.headers
    assert [sent[name] for name in headers] == ["ada", "shop.test", "text/x-own"]


@pytest.mark.usefixtures("http_version")
def test_a_line_break_in_a_value_cannot_add_a_header(eddy, upstream):
    proxy = eddy(PROXY, under(CLIENT, headers={"X-Echo": "${! content() }"}))
    proxy.post("a\r\nX-Added: yes")
    assert proxy.post("harmless").status == 200
    assert [request for request in upstream.requests if "X-Added" in request.headers] == []


@pytest.mark.usefixtures("http_version")
def test_a_prefix_picks_the_metadata_that_is_sent_as_headers(eddy, upstream):
    proxy = eddy(mapped('meta "X-Set" = 1', PROXY), {f"{CLIENT}.metadata.include_prefixes": ["X-"]})
    proxy.post(headers={"X-A": "a", "Other": "b"})
    sent = upstream.only_request.headers
    assert (sent["X-A"], sent["X-Set"]) == ("a", "1")
    assert [name for name in ("Other", "http_server_verb") if name in sent] == []


def test_sending_all_metadata_sends_no_query_value_cookie_or_stale_length(
    eddy, upstream, http_version
):
    settings = {f"{CLIENT}.metadata.include_patterns": [".*"]}
    proxy = eddy(mapped('root = "a longer body"', PROXY), settings)
    hop = {"Keep-Alive": "timeout=5"} if http_version == "HTTP/1.1" else {}
    proxy.post("x", "/post?q=1", {"X-A": "a", "Cookie": "crumb=2", **hop})
    request = upstream.only_request
    assert (request.text, request.headers["X-A"]) == ("a longer body", "a")
    assert [name for name in ("q", "crumb", "Keep-Alive") if name in request.headers] == []


@pytest.mark.parametrize(
    "expression", ["content().string()", "content().string().escape_url_query()"]
)
@pytest.mark.usefixtures("http_version")
def test_a_value_in_a_query_stays_one_value(eddy, upstream, expression):
    proxy = eddy(PROXY, under(CLIENT, url=f"{upstream.url}/find?q=${{! {expression} }}&page=1"))
    value = "a&b=2 c#d%20+é/?"
    assert proxy.post(value).status == 200
    assert parse_qs(urlsplit(upstream.only_request.target).query) == {"q": [value], "page": ["1"]}


@pytest.mark.parametrize("value", ["a/b", "a b", "a?admin=1", "a#b", "é"])
@pytest.mark.usefixtures("http_version")
def test_a_value_in_a_path_stays_in_the_path(eddy, upstream, value):
    eddy(PROXY, under(CLIENT, url=upstream.url + "/files/${! content() }")).post(value)
    url = urlsplit(upstream.only_request.target)
    assert [unquote(segment) for segment in url.path.split("/")] == ["", "files", *value.split("/")]
    assert (url.query, url.fragment) == ("", "")


@pytest.mark.parametrize("value", ["..", "../admin", "a/../../admin", "%2e%2e/admin"])
@pytest.mark.usefixtures("http_version")
def test_a_value_in_a_path_cannot_climb_out(eddy, upstream, value):
    response = eddy(PROXY, under(CLIENT, url=upstream.url + "/files/${! content() }")).post(value)
    if upstream.requests:
        assert ".." not in map(unquote, upstream.only_request.target.split("/"))
    else:
        assert_problem(response, 400, 500)


@pytest.mark.usefixtures("http_version")
def test_a_value_after_the_host_cannot_change_the_host(eddy, upstream, second_upstream):
    proxy = eddy(PROXY, under(CLIENT, url=upstream.url + "${! content() }"))
    proxy.post(f"@127.0.0.1:{second_upstream.port}/")
    assert second_upstream.requests == []
    assert proxy.post("/a/b").status == 200
    assert upstream.requests[-1].target == "/a/b"


def test_a_url_that_is_one_expression_is_taken_as_it_is(eddy, upstream, second_upstream):
    caller = eddy(PROXY, under(CLIENT, url="${! content() }")).connect()
    for server in (upstream, second_upstream):
        assert caller.post(f"{server.url}/a%20b?x=1&y=2").status == 200
        assert server.only_request.target == "/a%20b?x=1&y=2"


def test_upstream_connections_are_pooled(eddy, upstream):
    proxy = eddy(PROXY)

    def call(_):
        caller = proxy.connect()
        return [caller.post("x").status for _ in range(50)]

    assert in_parallel(32, call) == [[200] * 50] * 32
    assert len(upstream.used_connections) <= 32


@pytest.mark.usefixtures("http_version")
def test_a_pooled_connection_that_the_upstream_closed_is_not_used(eddy, upstream):
    proxy = eddy(PROXY, threads=1)
    for n in range(5):
        assert proxy.post(str(n)).text == f"up:{n}"
        upstream.drop_connections()
    assert upstream.bodies == list("01234")
