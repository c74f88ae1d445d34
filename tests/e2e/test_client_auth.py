"""How eddy signs in to an upstream. The second upstream plays the token endpoint."""

import base64
import itertools
import json
from urllib.parse import parse_qs

import pytest

from gateways import GATEWAY, client
from harness import HANG_UP, Reply, assert_problem, eventually, in_parallel


def basic(text):
    return "Basic " + base64.b64encode(text.encode()).decode()


def authorizations(upstream):
    return [request.headers["Authorization"] for request in upstream.requests]


def issue_tokens(endpoint, **more):
    numbers = itertools.count(1)
    endpoint.handler = lambda _: Reply(
        body=json.dumps({"access_token": f"token-{next(numbers)}", "token_type": "bearer", **more})
    )


@pytest.fixture
def signed_in(eddy, upstream, second_upstream):
    issue_tokens(second_upstream, expires_in=3600)

    def start(settings=None, **fields):
        oauth2 = {
            "enabled": True,
            "client_key": "gateway",
            "client_secret": "hunter2",
            "token_url": f"{second_upstream.url}/token",
        }
        return eddy(GATEWAY, client(oauth2=oauth2 | fields) | (settings or {}))

    return start


def test_basic_auth_replaces_the_callers_credentials(eddy, upstream):
    settings = client(basic_auth={"enabled": True, "username": "ada", "password": "p:ä ss"})
    eddy(GATEWAY, settings).get("/", [("Authorization", "Bearer a"), ("authorization", "Bearer b")])
    assert authorizations(upstream) == [basic("ada:p:ä ss")]


def test_basic_auth_that_is_not_enabled_sends_nothing(eddy, upstream):
    eddy(GATEWAY, client(basic_auth={"username": "ada", "password": "hunter2"})).get("/")
    assert "Authorization" not in upstream.only_request.headers


def test_a_user_in_the_url_signs_in_and_stays_out_of_the_log(eddy, upstream):
    upstream.answer(HANG_UP)
    proxy = eddy(GATEWAY, client(url=f"http://ada:hunter2%40@127.0.0.1:{upstream.port}"))
    assert_problem(proxy.post(), 502)
    assert authorizations(upstream) == [basic("ada:hunter2@")]
    assert upstream.only_request.headers["Host"] == f"127.0.0.1:{upstream.port}"
    proxy.await_log_line("request failed")
    assert "hunter2" not in proxy.log


def test_a_token_is_asked_for_with_client_credentials(signed_in, upstream, second_upstream):
    extra = {"audience": "a b&c", "resource": ["one", "two"]}
    proxy = signed_in(client_secret="s:/+", scopes=["read", "write"], endpoint_params=extra)
    assert proxy.get("/", {"Authorization": "Bearer callers", "Cookie": "a=1"}).status == 200
    asked = second_upstream.only_request
    assert (asked.method, asked.target) == ("POST", "/token")
    assert asked.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert asked.headers["Authorization"] == basic("gateway:s%3A%2F%2B")
    assert "Cookie" not in asked.headers
    assert parse_qs(asked.text) == {
        "grant_type": ["client_credentials"],
        "scope": ["read write"],
        "audience": ["a b&c"],
        "resource": ["one", "two"],
    }
    assert authorizations(upstream) == ["Bearer token-1"]


def test_a_crowd_on_every_shard_shares_one_token(signed_in, upstream, second_upstream):
    second_upstream.hold()
    proxy = signed_in()
    callers = [proxy.begin() for _ in range(30)]
    second_upstream.await_requests(1)
    second_upstream.release()
    assert {caller.response().status for caller in callers} == {200}
    assert set(in_parallel(8, lambda _: proxy.post().status)) == {200}
    assert set(authorizations(upstream)) == {"Bearer token-1"}
    assert len(second_upstream.requests) == 1


@pytest.mark.parametrize("expires_in", [1, "1"], ids=["number", "string"])
def test_a_token_is_renewed_when_it_expires(signed_in, upstream, second_upstream, expires_in):
    issue_tokens(second_upstream, expires_in=expires_in)
    upstream.handler = lambda request: Reply(body=request.headers["Authorization"])
    proxy = signed_in()
    assert proxy.post().text == "Bearer token-1"
    eventually(lambda: proxy.post().text == "Bearer token-2", "a new token")


def test_a_token_that_gets_401_is_not_used_again(signed_in, upstream):
    upstream.answer(Reply(401), Reply(403), Reply())
    proxy = signed_in()
    assert [proxy.post().status for _ in range(3)] == [401, 403, 200]
    assert authorizations(upstream) == ["Bearer token-1", "Bearer token-2", "Bearer token-2"]


def test_an_endpoint_that_wants_the_secret_in_the_form_gets_it(signed_in, second_upstream):
    second_upstream.answer(Reply(401), Reply(body='{"access_token": "t"}'))
    assert signed_in().post().status == 200
    last = second_upstream.requests[-1]
    assert "Authorization" not in last.headers
    form = parse_qs(last.text)
    assert (form["client_id"], form["client_secret"]) == (["gateway"], ["hunter2"])


FAILURES = {
    "refused": Reply(401, '{"error": "invalid_client"}'),
    "broken": HANG_UP,
    "not JSON": Reply(body="<html>"),
    "not an object": Reply(body="[1]"),
    "no token": Reply(body='{"access_token": null}'),
}


@pytest.mark.parametrize("failure", FAILURES.values(), ids=FAILURES)
def test_without_a_token_nothing_is_sent(signed_in, upstream, second_upstream, failure):
    second_upstream.answer(failure)
    proxy = signed_in()
    assert_problem(proxy.post(), 502)
    assert upstream.requests == []
    proxy.await_log_line("OAuth 2")
    assert "hunter2" not in proxy.log
    issue_tokens(second_upstream)
    eventually(lambda: proxy.post().status == 200, "a token")


def test_a_token_cannot_add_a_header(signed_in, upstream, second_upstream):
    second_upstream.answer(Reply(body=json.dumps({"access_token": "t\r\nX-Injected: 1"})))
    assert signed_in().post().status in (200, 502)
    assert [request for request in upstream.requests if "X-Injected" in request.headers] == []


@pytest.mark.parametrize("stall", ["head", "body"])
def test_an_endpoint_that_stalls_once_does_not_block_later_calls(signed_in, second_upstream, stall):
    second_upstream.take_over()
    proxy = signed_in({"input.http_server.timeout": "1s"})
    caller = proxy.begin()
    with second_upstream.next_call() as call:
        if stall == "body":
            call.send_head({"Transfer-Encoding": "chunked"})
        assert_problem(caller.response(), 502, 504)
        second_upstream.take_over("/nothing")
        eventually(lambda: proxy.post().status == 200, "a token", timeout=10)


def test_a_streamed_upload_waits_for_its_token(signed_in, upstream):
    assert signed_in().post(b"a" * 500_000).body == b"up:" + b"a" * 500_000
    assert authorizations(upstream) == ["Bearer token-1"]
