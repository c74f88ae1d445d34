"""`idempotency` on a route, with each kind of cache."""

import gzip
import hmac
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import jwt
import pytest

from harness import (
    HANG_UP,
    Reply,
    assert_problem,
    eventually,
    in_parallel,
    redis_server,
    request_bytes,
)
from harness.http2 import Http2Caller
from harness.redis_server import needs_redis
from journals import stop

pytestmark = pytest.mark.xdist_group("idempotency")
redis, shared_server = redis_server.redis, redis_server.shared_server

GATEWAY = """
    routes:
      - path: /post
        timeout: 20s
        idempotency: {cache: answers, max_response: 200KB%s}
        proxy: {url: "${UPSTREAM}", retries: 0, timeout: 20s}
    cache_resources: [{label: answers, %s}]
"""
MEMORY = GATEWAY % ("", "memory: {}")
KEY = {"Idempotency-Key": '"one"'}
GZIP = {"Accept-Encoding": "gzip"}


def on_redis(server):
    fields = f"url: '{server.url}', lease: 3s, timeout: 20s, retries: {{max_elapsed_time: 1ms}}"
    return GATEWAY % ("", f"redis: {{{fields}}}")


@pytest.fixture(params=["memory", "sqlite", pytest.param("redis", marks=needs_redis)])
def replicas(request, eddy, upstream):
    """Two ways to the same route: two processes with Redis, and otherwise the same one twice."""
    if request.param == "redis":
        config = on_redis(request.getfixturevalue("redis"))
        return eddy(config, {"name": "one"}), eddy(config, {"name": "two"})
    proxy = eddy(GATEWAY % ("", request.param + ": {}"))
    return proxy, proxy


def test_a_repeat_gets_the_first_answer(replicas, upstream):
    one, two = replicas
    body = gzip.compress(b"made")
    headers = {"Content-Type": "text/x", "Content-Encoding": "gzip", "Location": "/7"}
    upstream.answer(Reply(201, body, headers | {"Set-Cookie": "a=b"}), Reply(500))
    first = one.post("order", headers=KEY | GZIP)
    repeat = two.post("order", headers={"Idempotency-Key": "one"} | GZIP)
    for response in (first, repeat):
        assert (response.status, response.body) == (201, body)
        assert {name: response.headers[name] for name in headers} == headers
    assert "Idempotent-Replayed" not in first.headers
    assert repeat.headers["Idempotent-Replayed"] == "true"
    assert ["Set-Cookie" in r.headers for r in (first, repeat)] == [True, False]
    assert_problem(two.post("another", headers=KEY), 422)
    assert_problem(two.post("order", "/post?a", headers=KEY), 422)
    assert upstream.bodies == ["order"]


def test_a_repeat_of_a_request_in_progress_gets_409(replicas, upstream):
    one, two = replicas
    upstream.hold()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(one.post, "order", headers=KEY)
        upstream.await_requests(1)
        assert_problem(two.post("order", headers=KEY), 409)
        assert_problem(two.post("another", headers=KEY), 422)
        upstream.release()
        assert first.result().text == two.post("order", headers=KEY).text == "up:order"
    assert upstream.bodies == ["order"]


def test_concurrent_repeats_reach_the_upstream_once(replicas, upstream):
    keys = [f"{n:02}" for n in range(15)]

    def send(n):
        return {replicas[n % 2].post(key, headers={"Idempotency-Key": key}).status for key in keys}

    assert set().union(*in_parallel(6, send)) <= {200, 409}
    assert sorted(upstream.bodies) == keys


def test_only_an_answer_that_invites_a_retry_frees_the_key(replicas, upstream):
    one, two = replicas
    upstream.answer(Reply(503), Reply(429), Reply(500, "broken"), Reply(200))
    statuses = [proxy.post("order", headers=KEY).status for proxy in (one, two, one, two)]
    assert statuses == [503, 429, 500, 500]
    assert len(upstream.bodies) == 3


def test_an_unreachable_upstream_frees_the_key_but_a_lost_answer_does_not(eddy, upstream):
    proxy = eddy(MEMORY)
    upstream.stop()
    assert_problem(proxy.post("order", headers=KEY), 502, 503)
    upstream.answer(HANG_UP, Reply(200))
    upstream.start()
    eventually(lambda: proxy.post("order", headers=KEY) and upstream.bodies, "a second try")
    assert_problem(proxy.post("order", headers=KEY), 502)
    assert upstream.bodies == ["order"]


@pytest.mark.parametrize("version", ["HTTP/1.1", "HTTP/2"])
def test_a_caller_that_hung_up_gets_the_answer_when_it_asks_again(eddy, upstream, version):
    proxy = eddy(MEMORY)
    upstream.hold()
    if version == "HTTP/2":
        with Http2Caller(proxy.port) as peer:
            stream = peer.begin("POST", "/post", KEY).send("order", end=True)
            upstream.await_requests(1)
            stream.reset()
    else:
        caller = proxy.connect().send(request_bytes(body="order", headers=KEY))
        upstream.await_requests(1)
        caller.hang_up()
    assert_problem(proxy.post("order", headers=KEY), 409)
    upstream.release()
    eventually(lambda: proxy.post("order", headers=KEY).text == "up:order", "the answer")
    assert upstream.bodies == ["order"]


def test_streamed_bodies_are_kept_up_to_a_size(eddy, upstream, http_version):
    proxy = eddy(MEMORY)
    kept, too_large = "k" * 150_000, "l" * 300_000
    for _ in range(2):
        assert proxy.post(kept, headers=KEY).text == "up:" + kept
    assert proxy.post(too_large, headers={"Idempotency-Key": "two"}).text == "up:" + too_large
    assert_problem(proxy.post(too_large, headers={"Idempotency-Key": "two"}), 410)
    assert len(upstream.bodies) == 2


@pytest.mark.parametrize(
    ("scope", "header"),
    [
        ("", "Authorization"),
        ("", "X-Api-Key"),
        ("", "Cookie"),
        (", scope: 'header(\"Who\")'", "Who"),
    ],
)
def test_keys_belong_to_their_caller(eddy, upstream, scope, header):
    proxy = eddy(GATEWAY % (scope, "memory: {}"))
    upstream.answer(Reply(200, "first"), Reply(200, "second"))
    answers = [proxy.post(headers=KEY | {header: f"id={who}"}).text for who in "abab"]
    assert answers == ["first", "second"] * 2


def test_an_empty_scope_is_no_scope(eddy, upstream):
    proxy = eddy(GATEWAY % (", scope: 'header(\"Who\")'", "memory: {}"))
    upstream.answer(Reply(200, "first"), Reply(200, "second"))
    answers = [proxy.post(headers=KEY | {"Who": "", "X-Api-Key": who}).text for who in "ab"]
    assert answers == ["first", "second"]


def test_routes_that_differ_by_a_header_have_their_own_keys(eddy, upstream):
    common = {"path": "/post", "idempotency": {"cache": "answers"}, "proxy": upstream.url}
    proxy = eddy(MEMORY, {"routes": [common | {"headers": {"X-Env": env}} for env in "ab"]})
    upstream.answer(Reply(200, "first"), Reply(200, "second"))
    assert [proxy.post(headers=KEY | {"X-Env": env}).text for env in "aba"] == [
        "first",
        "second",
        "first",
    ]


def test_a_request_stays_in_progress_through_a_reload(eddy, upstream):
    proxy = eddy(GATEWAY % ("", "sqlite: {}"))
    upstream.hold()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(proxy.post, "order", headers=KEY)
        upstream.await_requests(1)
        assert proxy.reload() is None
        assert_problem(proxy.post("order", headers=KEY), 409)
        upstream.release()
        assert first.result().text == proxy.post("order", headers=KEY).text == "up:order"
    assert upstream.bodies == ["order"]


@needs_redis
def test_a_lease_that_redis_has_lost_is_taken_again(eddy, upstream, redis):
    one, two = (eddy(on_redis(redis)) for _ in range(2))
    upstream.hold()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(one.post, "order", headers=KEY)
        upstream.await_requests(1)
        redis.client().flushall()
        eventually(redis.client().keys, "the lease")
        assert_problem(two.post("order", headers=KEY), 409)
        upstream.release()
        assert first.result().text == two.post("order", headers=KEY).text == "up:order"


@needs_redis
def test_a_request_that_a_frozen_redis_failed_leaves_no_lease(eddy, upstream, redis):
    proxy = eddy(on_redis(redis).replace("lease: 3s, timeout: 20s", "lease: 10m, timeout: 1s"))
    eventually(lambda: proxy.post("warm", headers={"Idempotency-Key": "w"}).status == 200, "Redis")
    with redis.frozen():
        assert_problem(proxy.post("order", headers=KEY), 503)
    eventually(lambda: proxy.post("order", headers=KEY).text == "up:order", "the key to be free")


def test_a_new_token_of_the_same_subject_is_the_same_caller(eddy, upstream):
    secret = "s" * 32
    proxy = eddy(MEMORY, {"routes.0.auth": {"jwt": {"secret": secret}}})
    upstream.answer(Reply(200, "first"), Reply(200, "second"))

    def as_user(name, serial):
        token = jwt.encode({"sub": name, "jti": serial, "exp": 1 << 32}, secret)
        return proxy.post(headers=KEY | {"Authorization": f"Bearer {token}"}).text

    assert [as_user(*one) for one in ("a1", "b2", "a3")] == ["first", "second", "first"]
    assert_problem(proxy.post(headers=KEY), 401)


def test_a_signed_request_is_checked_before_it_gets_a_kept_answer(eddy, upstream):
    secret = "s" * 32
    proxy = eddy(MEMORY, {"routes.0.auth": {"hmac": {"secret": secret, "header": "X-Signed"}}})
    signed = KEY | {"X-Signed": hmac.new(secret.encode(), b"order", "sha256").hexdigest()}
    assert [proxy.post("order", headers=signed).text for _ in range(2)] == ["up:order"] * 2
    assert_problem(proxy.post("order", headers=KEY | {"X-Signed": "00" * 32}), 401)
    assert upstream.bodies == ["order"]


def test_which_requests_need_a_key(eddy, upstream):
    optional, required = eddy(MEMORY), eddy(GATEWAY % (", required: true", "memory: {}"))
    assert [optional.post("a").status for _ in range(2)] == [200, 200]
    assert [required.get("/post", KEY).status for _ in range(2)] == [200, 200]
    assert_problem(required.post("a"), 400)
    for keys in (['""'], ["k" * 256], ["a", "b"]):
        assert_problem(optional.post(headers=[("Idempotency-Key", key) for key in keys]), 400)
    assert len(upstream.bodies) == 4


@needs_redis
def test_a_killed_replica_frees_its_key_and_an_outage_gives_503(eddy, upstream, redis):
    one, two = eddy(on_redis(redis)), eddy(on_redis(redis))
    upstream.hold()
    with one.connect() as caller:
        caller.send(request_bytes(body="order", headers=KEY))
        upstream.await_requests(1)
        one.process.send_signal(signal.SIGKILL)
        one.wait()
    upstream.release()
    eventually(lambda: two.post("order", headers=KEY).status == 200, "the lease to expire")
    redis.down()
    assert_problem(two.post("order", headers=KEY), 503)
    assert two.post("no key").status == 200
    assert upstream.bodies == ["order", "order", "no key"]


@pytest.mark.parametrize("compressor", ["upstream", "eddy"])
def test_a_repeat_gets_a_coding_that_it_accepts(eddy, upstream, compressor):
    plain, headers = b"made " * 100_000, {"Content-Type": "text/plain", "ETag": '"7"'}
    if compressor == "upstream":
        upstream.answer(Reply(201, gzip.compress(plain), headers | {"Content-Encoding": "gzip"}))
    else:
        upstream.answer(Reply(201, plain, headers))
    proxy = eddy(MEMORY.replace("timeout: 20s\n", "response: {compress: true}\n", 1))
    first = proxy.post(headers=KEY | GZIP)
    assert gzip.decompress(first.body) == plain
    assert proxy.post(headers=KEY | {"Accept-Encoding": "br, *;q=0.5"}).body == first.body
    for accepted in ({}, {"Accept-Encoding": "br"}, {"Accept-Encoding": "gzip;q=0, *"}):
        repeat = proxy.post(headers=KEY | accepted)
        assert (repeat.status, repeat.body, repeat.headers["ETag"]) == (201, plain, 'W/"7"')
        assert "Content-Encoding" not in repeat.headers
    assert len(upstream.requests) == 1


def test_a_stored_answer_of_a_later_version_is_not_misread(eddy, upstream):
    config = GATEWAY % ("", "sqlite: {}")
    proxy = eddy(config)
    assert proxy.post(headers=KEY).status == 200
    stop(proxy)
    with closing(sqlite3.connect(eddy.folder / "eddy-data/cache.db")) as cache, cache:
        ((stored,),) = cache.execute("SELECT content FROM cache_items")
        heading, rest = stored.split(b"\n", 1)
        assert heading == b"eddy-idempotency 1"
        cache.execute("UPDATE cache_items SET content = ?", [b"eddy-idempotency 2\n" + rest])
    proxy = eddy(config)
    assert_problem(proxy.post(headers=KEY), 503)
    proxy.await_log_line("in an unknown format")
    assert len(upstream.requests) == 1
