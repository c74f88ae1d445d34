"""`dedupe`, and `cache` with `add` in its place: a key counts only once it is acknowledged."""

import random
import sqlite3
from contextlib import closing
from itertools import chain

import pytest

from flows import FAIL, PARTS, QUICKLY, batch, bodies, call, processing, through
from harness import Reply, assert_problem, eventually, in_parallel, request_bytes, stays
from pipelines import ECHO

KEY = "${! content().slice(0, 1) }"
DEDUPE = {"dedupe": {"cache": "seen", "key": KEY}}
ADD = {
    "processors": [
        {"cache": {"resource": "seen", "operator": "add", "key": KEY, "value": "t"}},
        {"mapping": "root = if errored() { deleted() }"},
    ]
}
MEMORY = {"cache_resources": [{"label": "seen", "memory": {}}]}
SQLITE = {"cache_resources": [{"label": "seen", "sqlite": {}}]}
both_ways = pytest.mark.parametrize("dedupe", [DEDUPE, ADD], ids=["dedupe", "add"])
both_caches = pytest.mark.parametrize("cache", [MEMORY, SQLITE], ids=["memory", "sqlite"])

SEND = """
    input:
      http_server: {timeout: 1m}
    output:
      http_client: {url: "${UPSTREAM}", retries: 0}
"""


def arrivals(proxy, path="root.pipeline.processors.0"):
    return proxy.metrics()("processor_received", path=path)


@both_ways
@both_caches
def test_a_retry_after_a_failure_passes_and_one_after_a_success_does_not(
    eddy, upstream, dedupe, cache
):
    upstream.answer(Reply(500), Reply())
    proxy = eddy(SEND, processing(dedupe, **cache))
    assert [proxy.post(body).status for body in ("a1", "a2", "a3", "b1")] == [502, 200, 200, 200]
    assert upstream.bodies == ["a1", "a2", "b1"]


@both_ways
@pytest.mark.parametrize("status", [200, 500])
def test_a_duplicate_waits_for_the_outcome_of_the_first(eddy, upstream, dedupe, status):
    upstream.hold("a1")
    upstream.handler = lambda request: Reply(status if request.text == "a1" else 200)
    proxy = eddy(SEND, processing(dedupe, **MEMORY))
    first = proxy.begin("a1")
    upstream.await_requests(1)
    second = proxy.begin("a2")
    eventually(lambda: arrivals(proxy) == 2, "the duplicate to arrive")
    assert proxy.post("b1").status == 200
    assert stays(second.is_waiting, 0.1)
    upstream.release()
    assert first.response().status == (200 if status == 200 else 502)
    assert second.response().status == 200
    assert upstream.bodies == ["a1", "b1"] + ([] if status == 200 else ["a2"])


def test_the_key_of_a_caller_who_left_does_not_count(eddy, upstream):
    nap = {"sleep": {"duration": '${! if content() == "a1" { "1h" } else { "0s" } }'}}
    proxy = eddy(SEND, processing(DEDUPE, nap, **MEMORY))
    first = proxy.begin("a1")
    eventually(lambda: arrivals(proxy, "root.pipeline.processors.1") == 1, "the first to pass")
    second = proxy.begin("a2")
    first.hang_up()
    assert second.response().status == 200
    assert upstream.bodies == ["a2"]


@both_ways
def test_a_restart_keeps_delivered_keys_and_no_others(eddy, upstream, dedupe):
    upstream.hold("b1")
    proxy = eddy(SEND, processing(dedupe, **SQLITE))
    assert proxy.post("a1").status == 200
    proxy.begin("b1")
    upstream.await_requests(2)
    proxy.process.kill()
    proxy.wait()
    proxy = eddy(SEND, processing(dedupe, **SQLITE))
    assert [proxy.post(body).status for body in ("a2", "b2")] == [200, 200]
    assert upstream.bodies == ["a1", "b1", "b2"]


@pytest.mark.parametrize(
    ("steps", "kept"),
    [
        ([DEDUPE], ["a1", "b1"]),
        ([ADD], ["a1", "b1"]),
        ([{"dedupe": DEDUPE["dedupe"] | {"strategy": "LIFO"}}], ["b1", "a2"]),
        ([{"split": {}}, DEDUPE], ["a1", "b1"]),
        ([{"parallel": {"processors": [DEDUPE]}}], ["a1", "b1"]),
    ],
)
def test_duplicates_within_a_request_do_not_wait_for_each_other(eddy, steps, kept):
    assert through(eddy, steps, "a1", "b1", "a2", **SQLITE) == kept


@both_caches
def test_overlapping_batches_on_all_shards_deliver_each_key_once(eddy, cache):
    proxy = eddy(ECHO, processing(DEDUPE, **cache) | {"input.http_server.timeout": "1m"}, threads=4)
    sent = [random.Random(seed).sample("abcdefghijklmnopqrstuvwxyz", 5) for seed in range(24)]
    passed = in_parallel(24, lambda n: bodies(proxy.post(batch(*sent[n]), headers=PARTS)))
    assert sorted(chain(*passed)) == sorted(set(chain(*sent)))


def test_two_requests_that_each_hold_the_others_key_both_finish(eddy, upstream):
    upstream.hold()
    proxy = eddy(ECHO, processing({"for_each": [DEDUPE, call(upstream)]}, **MEMORY))
    callers = [
        proxy.connect().send(request_bytes(batch(*keys), headers=PARTS)) for keys in ("ab", "ba")
    ]
    upstream.await_requests(2)
    upstream.release()
    assert [caller.response().status for caller in callers] == [200, 200]


@both_caches
def test_an_ordered_input_does_not_stall_behind_a_batching_policy(eddy, cache):
    config = """
        input:
          stdin: {}
        output:
          broker:
            batching: {count: 3}
            outputs: [{stdout: {}}]
    """
    done = eddy.run(config, processing(DEDUPE, **cache), stdin="a1\na2\nb1\na3\nc1\nd1\nc2\n")
    assert done.stdout.split() == ["a1", "b1", "c1", "d1"]


@pytest.mark.parametrize("place", ["processor", "output"])
def test_a_second_attempt_is_no_duplicate_of_the_first(eddy, upstream, place):
    upstream.answer(Reply(500), Reply())
    inner = {"http_client": {"url": upstream.url, "retries": 0}, "processors": [DEDUPE]}
    settings = {
        "processor": processing(
            {"retry": {"backoff": QUICKLY, "processors": [DEDUPE, call(upstream)]}}
        ),
        "output": {"output": {"retry": {"backoff": QUICKLY, "output": inner}}},
    }
    proxy = eddy(ECHO, settings[place] | MEMORY)
    assert [proxy.post(body).status for body in ("a1", "a2")] == [200, 200]
    assert upstream.bodies == ["a1", "a1"]
    proxy.await_log_line("move this before it")


def test_a_duplicate_still_waits_when_the_first_has_set_the_key_it_added(eddy, upstream):
    upstream.hold()
    done = {"cache": {"resource": "seen", "operator": "set", "key": KEY, "value": "done"}}
    proxy = eddy(SEND, processing(ADD, done, **SQLITE))
    first = proxy.begin("a1")
    upstream.await_requests(1)
    second = proxy.begin("a2")
    eventually(lambda: arrivals(proxy) == 2, "the duplicate to arrive")
    assert stays(second.is_waiting, 0.1)
    upstream.release()
    assert (first.response().status, second.response().status) == (200, 200)
    assert upstream.bodies == ["a1"]


def test_messages_without_a_key_are_not_duplicates(eddy):
    by_header = {"dedupe": {"cache": "seen", "key": 'id-${! header("Idempotency-Key") }'}}
    proxy = eddy(ECHO, processing(by_header, **MEMORY))
    assert [proxy.post(body).text for body in "ab"] == ["a", "b"]
    assert [proxy.post(body, headers={"Idempotency-Key": "k"}).text for body in "cd"] == ["c", ""]


def test_a_failure_is_never_dropped_as_a_duplicate(eddy):
    failing = {"switch": [{"check": 'content() == "1 "', "processors": [FAIL]}]}
    by_value = {"dedupe": {"cache": "seen", "key": "${! this }"}}
    proxy = eddy(ECHO, processing(failing, by_value, **MEMORY))
    assert proxy.post("1").text == "1"
    assert "no good" in assert_problem(proxy.post("1 "), 400)["detail"]
    assert "invalid JSON" in assert_problem(proxy.post("{"), 400)["detail"]


@pytest.mark.parametrize(("fields", "status"), [({}, 503), ({"drop_on_err": True}, 200)])
def test_a_broken_cache_loses_messages_only_if_told_to(eddy, upstream, fields, status):
    proxy = eddy(SEND, processing({"dedupe": DEDUPE["dedupe"] | fields}, **SQLITE))
    with closing(sqlite3.connect(eddy.folder / "eddy-data/cache.db")) as database:
        database.execute("ALTER TABLE cache_items RENAME TO away")
        assert proxy.post("a1").status == status
        database.execute("ALTER TABLE away RENAME TO cache_items")
    assert proxy.post("a2").status == 200
    assert upstream.bodies == ["a2"]
