"""Rate limits, on callers and on calls to an upstream."""

import hmac
import secrets
import time
from collections import Counter

import pytest

from harness import assert_problem, in_parallel, request_bytes
from pipelines import ECHO, PROXY

INPUT = "input.http_server"
CLIENT = "output.http_client"


def limited(component, count, interval="1h"):
    return {
        "rate_limit_resources": [{"label": "cap", "local": {"count": count, "interval": interval}}],
        f"{component}.rate_limit": "cap",
    }


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.usefixtures("http_version")
def test_shards_share_one_count(eddy, upstream, threads):
    proxy = eddy(PROXY, limited(INPUT, 15), threads=threads)
    assert Counter(in_parallel(40, lambda _: proxy.post().status)) == {200: 15, 429: 25}
    assert len(upstream.requests) == 15
    assert proxy.is_ready()


def test_a_caller_who_waits_as_told_is_served(eddy):
    caller = eddy(ECHO, limited(INPUT, 1, "1900ms")).connect()
    caller.send(request_bytes() * 2)
    assert caller.response().status == 200
    refusal = caller.response()
    assert_problem(refusal, 429)
    time.sleep(int(refusal.headers["Retry-After"]))
    assert caller.post().status == 200


@pytest.mark.usefixtures("http_version")
def test_the_refusal_comes_before_the_body_and_says_how_long_is_left(eddy):
    proxy = eddy(ECHO, limited(INPUT, 1))
    assert proxy.post().status == 200
    head = request_bytes(headers={"Content-Length": "1000000", "Expect": "100-continue"})
    refusal = proxy.connect().send(head).response()
    assert "rate_limit" in assert_problem(refusal, 429)["detail"]
    assert 3500 < int(refusal.headers["Retry-After"]) <= 3600


@pytest.mark.parametrize("method", ["api_key", "hmac"])
@pytest.mark.usefixtures("http_version")
def test_refused_callers_use_up_nothing(eddy, method):
    secret = secrets.token_hex(32)
    fields, proof = {
        "api_key": ({"keys": [secret]}, secret),
        "hmac": ({"secret": secret}, hmac.digest(secret.encode(), b"", "sha256").hex()),
    }[method]
    auth = {f"{INPUT}.auth": {method: {"header": "X-Proof", **fields}}}
    proxy = eddy(ECHO, limited(INPUT, 2) | auth)
    right, wrong = {"X-Proof": proof}, {"X-Proof": secrets.token_hex(32)}
    for _ in range(3):
        assert [proxy.post(headers=headers).status for headers in ({}, wrong)] == [401, 401]
        assert proxy.get("/post", right).status == 405
    assert [proxy.post(headers=right).status for _ in range(3)] == [200, 200, 429]
    assert_problem(proxy.post(headers=wrong), 401)


@pytest.mark.usefixtures("http_version")
def test_routes_share_a_limit_by_its_label(eddy):
    proxy = eddy("""
        input:
          broker:
            inputs:
              - http_server: {path: /a, rate_limit: shared}
              - http_server: {path: /b, rate_limit: shared}
              - http_server: {path: /c, rate_limit: own}
              - http_server: {path: /d}
        output:
          sync_response: {}
        rate_limit_resources:
          - {label: shared, local: {count: 3, interval: 1h}}
          - {label: own, local: {count: 1, interval: 1h}}
    """)
    statuses = [proxy.post(target=f"/{route}").status for route in "ababccdd"]
    assert statuses == [200, 200, 200, 429, 200, 429, 200, 200]


def test_an_unknown_label_fails_lint(eddy):
    done = eddy.lint("""
        input:
          http_server: {rate_limit: slwo}
        rate_limit_resources:
          - {label: slow, local: {}}
    """)
    assert done.returncode == 1
    assert "http_server.rate_limit" in done.stderr
    assert "slow" in done.stderr


@pytest.mark.usefixtures("http_version")
def test_calls_to_an_upstream_wait_their_turn(eddy, upstream):
    proxy = eddy(PROXY, limited(CLIENT, 2, "300ms") | {f"{INPUT}.timeout": "20s"}, threads=4)
    start = time.monotonic()
    assert in_parallel(6, lambda n: proxy.post(str(n)).text) == [f"up:{n}" for n in range(6)]
    # Six calls need three intervals, and the third cannot begin before two have ended.
    assert time.monotonic() - start >= 0.6
    assert len(upstream.requests) == 6


@pytest.mark.usefixtures("http_version")
def test_a_call_whose_turn_comes_after_the_deadline_is_not_made(eddy, upstream):
    proxy = eddy(PROXY, limited(CLIENT, 1))
    assert proxy.post("first").status == 200
    assert_problem(proxy.post("second"), 503)
    assert upstream.bodies == ["first"]
