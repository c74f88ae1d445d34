"""Redirects that eddy follows, and those that it relays under the public path."""

import json

import pytest

from flows import call, processing
from gateways import GATEWAY, client
from harness import Reply, assert_problem, eventually
from pipelines import ECHO, PROXY

SENDER = PROXY.replace("propagate_response: true", "")
FROM_STDIN = """
    input:
      stdin: {}
    output:
      http_client: {url: "${UPSTREAM}/post"}
    error_handling:
      dead_letter:
        file: {path: dead.jsonl}
"""


def moved(location, status=307):
    return Reply(status, "moved", {"Location": location})


def calls(upstream):
    return [(request.method, request.target, request.text) for request in upstream.requests]


@pytest.mark.parametrize("status", [301, 307, 308])
@pytest.mark.usefixtures("http_version")
def test_a_post_follows_with_its_body_and_credentials(eddy, upstream, status):
    upstream.answer(moved(f"{upstream.url}/new?a=%2F%3A", status), Reply())
    assert eddy(SENDER, client(headers={"Authorization": "Bearer a"})).post("hi").status == 200
    assert calls(upstream) == [("POST", "/post", "hi"), ("POST", "/new?a=%2F%3A", "hi")]
    assert upstream.requests[1].headers["Authorization"] == "Bearer a"


@pytest.mark.usefixtures("http_version")
def test_each_kind_of_reference_is_resolved(eddy, upstream):
    own = f"//127.0.0.1:{upstream.port}"
    references = ["/a/b/c", "d#top", "?x=1", "../e f", "./", "../../g", own]
    upstream.answer(*map(moved, references), Reply(body="found"))
    assert eddy(ECHO, processing(call(upstream))).post().text == "found"
    targets = [request.target for request in upstream.requests[1:]]
    assert targets == ["/a/b/c", "/a/b/d", "/a/b/d?x=1", "/a/e%20f", "/a/", "/g", "/"]


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_an_input_follows(eddy, upstream, status):
    upstream.answer(moved("/new", status), Reply(body=json.dumps([1])))
    source = {"url": upstream.url, "interval": "1h", "records": "root = this"}
    eddy(json.dumps({"input": {"poll": source}, "output": {"file": {"path": "out"}}}))
    eventually(lambda: eddy.lines("out") == ["1"], "the record")
    assert calls(upstream) == [("GET", "/", ""), ("GET", "/new", "")]


@pytest.mark.parametrize(
    ("reply", "fields", "sent", "cause"),
    [
        (moved("/done", 302), {}, 1, "asks for a GET"),
        (moved("/done", 303), {}, 1, "asks for a GET"),
        (moved("/again"), {}, 11, "after 10 others"),
        (Reply(308), {}, 1, "no http or https Location"),
        (moved("mailto:a@b.test"), {}, 1, "no http or https Location"),
        (moved("/new"), {"follow_redirects": "none"}, 1, "follow_redirects is none"),
        (moved("/new"), {"follow_redirects": False}, 1, "follow_redirects is none"),
    ],
)
def test_a_redirect_that_is_not_followed_fails_for_good(eddy, upstream, reply, fields, sent, cause):
    upstream.answer(reply)
    eddy.run(FROM_STDIN, client(**fields), stdin="a\n")
    assert [request.method for request in upstream.requests] == ["POST"] * sent
    (letter,) = eddy.json_lines("dead.jsonl")
    assert cause in letter["error"]


@pytest.mark.usefixtures("http_version")
def test_a_status_in_successful_on_is_not_followed(eddy, upstream):
    upstream.answer(moved("/new"))
    assert eddy(SENDER, client(successful_on=[307])).post().status == 200
    assert len(upstream.requests) == 1


@pytest.mark.usefixtures("http_version")
def test_another_server_is_not_called_by_default(eddy, upstream, second_upstream):
    upstream.answer(moved(second_upstream.url))
    proxy = eddy(SENDER)
    assert_problem(proxy.post(), 502)
    proxy.await_log_line("needs follow_redirects: any")
    assert not second_upstream.requests


@pytest.mark.parametrize("scope", ["any", True])
@pytest.mark.usefixtures("http_version")
def test_no_credential_crosses_origins(eddy, upstream, second_upstream, scope):
    upstream.answer(moved(second_upstream.url), Reply())
    second_upstream.answer(moved(f"{upstream.url}/back"))
    own = {"X-Shop": "hunter2", "Host": "shop.test"}
    proxy = eddy(GATEWAY, client(follow_redirects=scope, headers=own))
    sent = {"Authorization": "hunter2", "Cookie": "a=hunter2", "Content-Type": "text/plain"}
    assert proxy.post("hi", headers=sent).status == 200
    for request in second_upstream.only_request, upstream.requests[1]:
        assert (request.text, request.headers["Content-Type"]) == ("hi", "text/plain")
        assert not [field for field in request.headers.fields if "hunter2" in field[1]]
    assert second_upstream.only_request.headers["Host"] == f"127.0.0.1:{second_upstream.port}"


@pytest.mark.usefixtures("http_version")
def test_a_server_may_name_itself_by_the_host_that_it_was_sent(eddy, upstream):
    upstream.answer(moved("http://127.0.0.1:1/new"), Reply())
    assert eddy(SENDER, client(headers={"Host": "127.0.0.1:1"})).post().status == 200
    assert upstream.requests[1].target == "/new"


@pytest.mark.usefixtures("http_version")
def test_upstreams_count_as_one_origin(eddy, upstream, second_upstream):
    upstream.answer(moved(f"{second_upstream.url}/leader"))
    settings = client(upstreams=[upstream.url, second_upstream.url], headers={"X-Shop": "a"})
    proxy = eddy(SENDER, settings)
    assert [proxy.post().status for _ in range(2)] == [200, 200]
    assert [request.headers["X-Shop"] for request in second_upstream.requests] == ["a", "a"]


@pytest.mark.usefixtures("http_version")
def test_http_may_lead_to_https_but_not_back(eddy, upstream, second_upstream, authority):
    second_upstream.use_tls(authority.issue().server_context())
    upstream.answer(moved(second_upstream.url, 308))
    second_upstream.answer(Reply(), moved(upstream.url))
    proxy = eddy(SENDER, SSL_CERT_FILE=authority.cert)
    assert proxy.post("hi").status == 200
    assert_problem(proxy.post("hi"), 502)
    proxy.await_log_line("from https to http")


@pytest.mark.usefixtures("http_version")
def test_a_large_body_follows_once_the_field_is_set(eddy, upstream):
    upstream.handler = lambda request: moved("/new") if request.target == "/post" else Reply()
    large = "a" * 200_000
    streaming = eddy(SENDER)
    assert_problem(streaming.post(large), 502)
    streaming.await_log_line("the body was streamed")
    assert eddy(SENDER, client(follow_redirects="same_host")).post(large).status == 200
    assert calls(upstream)[-1] == ("POST", "/new", large)


@pytest.mark.usefixtures("http_version")
def test_a_relayed_location_names_the_public_path(eddy, upstream):
    own = upstream.url
    proxy = eddy(GATEWAY, client(url=f"{own}/v1", strip_prefix="/api"))
    for given, public in {
        f"{own}/v1/orders/7?a=%2F#top": "/api/orders/7?a=%2F#top",
        f"{own.removeprefix('http:')}/v1": "/api",
        "/v1/login": "/api/login",
        f"{own}/v10": "/v10",
        own: "/",
        f"{own}//other.test/": "/other.test/",
        "next?to=http://a.test/": "next?to=http://a.test/",
        "https://other.test/v1/a": "https://other.test/v1/a",
    }.items():
        upstream.answer(Reply(302, "", {"Location": given, "content-location": given}))
        headers = proxy.get("/api/orders").headers
        assert (headers["Location"], headers["Content-Location"]) == (public, public)


@pytest.mark.usefixtures("http_version")
def test_a_location_gains_no_prefix_that_the_request_did_not_lose(eddy, upstream):
    upstream.answer(moved(f"{upstream.url}/b"))
    assert eddy(GATEWAY, client(strip_prefix="/api")).get("/a").headers["Location"] == "/b"


@pytest.mark.usefixtures("http_version")
def test_a_location_on_the_callers_host_keeps_it(eddy, upstream):
    upstream.answer(moved("https://shop.test/b"))
    proxy = eddy(GATEWAY, client(strip_prefix="/api", headers={"Host": '${! header("Host") }'}))
    response = proxy.get("/api/a", {"Host": "shop.test"})
    assert response.headers["Location"] == "https://shop.test/api/b"


@pytest.mark.usefixtures("http_version")
def test_a_server_that_is_told_its_prefix_adds_it_itself(eddy, upstream):
    upstream.answer(moved(f"{upstream.url}/api/b"))
    proxy = eddy(GATEWAY, client(strip_prefix="/api", headers={"X-Forwarded-Prefix": "/api"}))
    assert proxy.get("/api/a").headers["Location"] == "/api/b"
