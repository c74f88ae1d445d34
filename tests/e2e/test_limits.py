"""Each limit refuses what is past it, names itself, and leaves eddy serving."""

import gzip
import json

import pytest

from harness import Reply, assert_problem, eventually, peak_memory, request_bytes, stays
from pipelines import ECHO, PROXY, mapped, under

KIB, MIB = 1 << 10, 1 << 20


def limits(**fields):
    return under("limits", **fields)


def assert_refused(proxy, response, limit, *statuses):
    """A 5xx body gives no cause, so there the name may be in the log."""
    problem = assert_problem(response, *statuses)
    if response.status < 500:
        assert limit in problem["detail"]
    elif limit not in response.text:
        proxy.await_log_line(limit)


def announce(size):
    """Only the head of a request, which asks whether to send that much body."""
    return request_bytes(headers={"Content-Length": str(size), "Expect": "100-continue"})


@pytest.mark.parametrize(
    ("size", "settings"), [(32 * KIB, {}), (KIB, limits(max_header_bytes=KIB))]
)
def test_a_large_header_gets_431_and_a_long_target_414(eddy, http_version, size, settings):
    proxy = eddy(ECHO, settings)
    # HTTP/2 counts 32 bytes more for each field, and resets a stream far beyond the limit.
    other_fields, too_many = (300, size // 32) if http_version == "HTTP/2" else (200, size)
    assert proxy.post(headers={"X-Big": "a" * (size - other_fields)}).status == 200
    assert_refused(proxy, proxy.post(headers={"X-Big": "a" * size}), "max_header_bytes", 431)
    assert_refused(proxy, proxy.post(headers=[("X", "a")] * too_many), "max_header_bytes", 431)
    assert_refused(proxy, proxy.post(target="/post?" + "a" * size), "max_header_bytes", 414)


@pytest.mark.parametrize(("size", "settings"), [(16 * MIB, {}), (KIB, limits(max_body_bytes=KIB))])
@pytest.mark.usefixtures("http_version")
def test_a_large_body_gets_413_before_it_is_sent(eddy, size, settings):
    proxy = eddy(ECHO, settings)
    assert len(proxy.post(b"a" * size).body) == size
    caller = proxy.connect().send(announce(size + 1))
    assert_refused(proxy, caller.response(), "max_body_bytes", 413)
    assert caller.rest() == b""


@pytest.mark.usefixtures("http_version")
def test_a_caller_that_sends_a_large_body_anyway_still_reads_the_413(eddy):
    proxy = eddy(ECHO, limits(max_body_bytes=KIB))
    assert_refused(proxy, proxy.post(b"a" * MIB), "max_body_bytes", 413)


def test_a_chunked_body_is_refused_once_it_passes_the_limit(eddy, upstream):
    proxy = eddy(PROXY, limits(max_body_bytes=KIB))
    unfinished = (b"100\r\n" + b"a" * 0x100 + b"\r\n") * 5
    response = proxy.post(unfinished, headers={"Transfer-Encoding": "chunked"})
    assert_refused(proxy, response, "max_body_bytes", 413)
    assert upstream.requests == []


@pytest.mark.parametrize("start", [b"1;", b"0\r\nX-Trailer: "], ids=["extension", "trailer"])
def test_chunk_framing_cannot_grow_without_bound(eddy, start):
    response = eddy(ECHO).post(start + b"a" * 200 * KIB, headers={"Transfer-Encoding": "chunked"})
    assert_problem(response, 400, 413, 431)


@pytest.mark.usefixtures("http_version")
def test_the_body_limit_applies_after_decompression(eddy):
    proxy = eddy(mapped("root = content().length()"), limits(max_body_bytes=64 * KIB))

    def post(size):
        return proxy.post(gzip.compress(b"a" * size), headers={"Content-Encoding": "gzip"})

    assert post(64 * KIB).json() == 64 * KIB
    assert_refused(proxy, post(64 * KIB + 1), "max_body_bytes", 413)


@pytest.mark.usefixtures("http_version")
def test_an_upstream_answer_past_the_body_limit_gets_502(eddy, upstream):
    upstream.answer(Reply(body="a" * (KIB + 1)))
    proxy = eddy(PROXY, limits(max_body_bytes=KIB))
    assert_refused(proxy, proxy.post(), "max_body_bytes", 502)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.usefixtures("http_version")
def test_requests_are_admitted_only_while_their_bodies_fit_together(eddy, upstream, threads):
    upstream.hold()
    upstream.answer(Reply())
    proxy = eddy(
        mapped("root = content()", PROXY), limits(max_buffered_bytes=250 * KIB), threads=threads
    )
    admitted = [proxy.begin(b"a" * 100 * KIB) for _ in range(2)]
    upstream.await_requests(2)

    refusal = proxy.connect().send(announce(100 * KIB)).response()
    assert_refused(proxy, refusal, "max_buffered_bytes", 503)
    assert proxy.get("/ping").status == 200

    upstream.release()
    assert [caller.response().status for caller in admitted] == [200, 200]
    eventually(lambda: proxy.post(b"a" * 200 * KIB).status == 200, "the budget to be free again")


@pytest.mark.usefixtures("http_version")
def test_a_caller_that_leaves_gives_its_share_back(eddy):
    proxy = eddy(mapped("root = content()"), limits(max_buffered_bytes=150 * KIB))
    leaver = proxy.connect().send(announce(100 * KIB))
    assert leaver.response().status == 100
    leaver.send(b"a" * 99 * KIB)
    eventually(lambda: proxy.metrics()("eddy_buffered_bytes") >= 99 * KIB, "the body to arrive")
    assert_problem(proxy.connect().send(announce(100 * KIB)).response(), 503)
    leaver.hang_up()
    eventually(lambda: proxy.post(b"a" * 100 * KIB).status == 200, "the budget to be free again")


@pytest.mark.usefixtures("http_version")
def test_memory_stays_bounded_while_the_upstream_is_stalled(eddy, upstream):
    upstream.hold()
    # A request that may be retried is held in memory.
    held = {"input.http_server.timeout": "1m", "output.http_client.retries": 1}
    proxy = eddy(PROXY, {**limits(max_buffered_bytes=8 * MIB), **held})
    before = peak_memory(proxy.process.pid)
    for _ in range(8):
        proxy.begin(b"a" * (MIB - KIB))
    upstream.await_requests(8)
    for _ in range(200):
        assert_problem(proxy.post(b"a" * MIB), 503)
    assert peak_memory(proxy.process.pid) - before < 40 * MIB


@pytest.mark.parametrize(("depth", "settings"), [(512, {}), (8, limits(max_json_depth=8))])
@pytest.mark.usefixtures("http_version")
def test_json_depth(eddy, depth, settings):
    proxy = eddy(mapped("root = this.length()"), settings)
    assert proxy.post("[" * depth + "]" * depth).json() == 1
    for deeper in (depth + 1, 100_000):
        assert_refused(proxy, proxy.post("[" * deeper + "]" * deeper), "max_json_depth", 400, 413)


@pytest.mark.usefixtures("http_version")
def test_endless_recursion_in_a_mapping_is_stopped(eddy):
    proxy = eddy(mapped('map again { root = this.apply("again") }\nroot = this.apply("again")'))
    assert_refused(proxy, proxy.post("1"), "max_mapping_depth", 413, 500)


@pytest.mark.usefixtures("http_version")
def test_mapping_steps(eddy):
    mapping = "let all = this\nroot = $all.map_each(a -> $all.map_each(b -> a * b).sum()).sum()"
    proxy = eddy(mapped(mapping), limits(max_mapping_steps=1000))
    assert_refused(proxy, proxy.post(json.dumps([1] * 100)), "max_mapping_steps", 413, 500)
    assert proxy.post("[1,2]").json() == 9


@pytest.mark.usefixtures("http_version")
def test_value_size(eddy):
    doubled = mapped("root = content().string() + content().string()")
    proxy = eddy(doubled, limits(max_value_bytes=1000))
    assert_refused(proxy, proxy.post("a" * 600), "max_value_bytes", 413, 500)
    assert proxy.post("a" * 400).text == "a" * 800


def test_an_unfinished_header_gets_408_even_while_it_trickles(eddy):
    proxy = eddy(ECHO, limits(header_timeout="300ms"))
    caller = proxy.connect().send(b"POST /post HTTP/1.1\r\nX-Slow: ")
    eventually(lambda: not caller.send(b"a").is_waiting(), "an answer", timeout=5)
    assert_refused(proxy, caller.response(), "header_timeout", 408)


def test_an_idle_connection_is_closed_without_a_word(eddy):
    caller = eddy(ECHO, limits(idle_timeout="300ms")).connect()
    assert caller.post("hello").status == 200
    assert caller.rest() == b""


def test_the_header_timeout_does_not_run_between_requests(eddy):
    caller = eddy(ECHO, limits(header_timeout="300ms")).connect()
    assert caller.post("first").status == 200
    assert stays(caller.is_waiting, seconds=1.5)
    assert caller.post("second").text == "second"


def test_silence_within_a_body_ends_the_connection(eddy, upstream):
    proxy = eddy(PROXY, {**limits(idle_timeout="300ms"), "input.http_server.timeout": "1h"})
    caller = proxy.connect().send(request_bytes("half", headers={"Content-Length": "8"}))
    assert caller.rest()[:12] in (b"", b"HTTP/1.1 408")
    assert upstream.requests == []


def test_a_caller_that_waits_for_its_answer_is_not_idle(eddy, upstream):
    upstream.hold()
    caller = eddy(PROXY, limits(idle_timeout="300ms")).begin("patient")
    assert stays(caller.is_waiting, seconds=1.5)
    upstream.release()
    assert caller.response().text == "up:patient"
