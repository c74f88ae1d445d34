"""The processors that map, branch, loop and wait."""

import json
import time

import pytest

from flows import FAIL, PARTS, QUICKLY, SIZES, append, batch, bodies, call, processing, through
from harness import Reply, assert_problem, eventually, in_parallel, request_bytes, stays
from pipelines import ECHO, PROXY

TIMEOUT = "input.http_server.timeout"
NOOP = {"noop": {}}
CAUGHT = {"catch": [{"mapping": "root = error()"}]}


def branch(*processors, **maps):
    return {"branch": {"processors": list(processors), **maps}}


def loop(check, *processors, **fields):
    return {"while": {"check": check, "processors": list(processors), **fields}}


def retry(*processors, **fields):
    return {"retry": {"backoff": QUICKLY, "processors": list(processors), **fields}}


def finished(proxy, path="root.pipeline.processors.0"):
    return proxy.metrics()("processor_received", path=path)


def test_a_mutation_keeps_what_it_does_not_assign(eddy):
    proxy = eddy(ECHO, processing({"mutation": "root.b = this.a + 1\nroot.c = deleted()"}))
    assert proxy.post('{"a":1,"c":3}').json() == {"a": 1, "b": 2}


def test_this_in_a_mutation_sees_assignments_until_root_is_replaced(eddy):
    mutation = 'root.b = this.a + 1\nroot = this.without("a")\nroot.c = this.a + this.b'
    assert eddy(ECHO, processing({"mutation": mutation})).post('{"a":1}').json() == {"b": 2, "c": 3}


def test_a_failed_mutation_keeps_none_of_its_changes(eddy):
    mutation = {"mutation": 'root.b = 1\nmeta m = "set"\nroot.c = throw("no")'}
    proxy = eddy(ECHO, processing(mutation, {"catch": [{"mutation": "root.m = @m"}]}))
    assert proxy.post('{"a":1}').json() == {"a": 1, "m": None}


@pytest.mark.parametrize(
    "adding", [{"mutation": "root.seen = true"}, branch(NOOP, result_map="root.seen = true")]
)
def test_a_broken_document_is_refused_and_not_replaced(eddy, adding):
    proxy = eddy(ECHO, processing(adding))
    assert "invalid JSON" in assert_problem(proxy.post('{"a":'), 400)["detail"]
    assert proxy.post("").json() == {"seen": True}


def test_a_large_batch_is_mapped_in_order(eddy):
    numbers = range(600)
    doubled = through(eddy, [{"bloblang": "root = this * 2"}], *numbers)
    assert doubled == [str(n * 2) for n in numbers]


def test_a_branch_enriches_from_a_service(eddy, upstream):
    upstream.answer(Reply(body='{"name":"ada"}'))
    lookup = branch(
        call(upstream),
        request_map="root.id = this.user",
        result_map='root.name = this.name\nroot.code = metadata("http_status_code")',
    )
    proxy = eddy(ECHO, processing(lookup, {"mutation": "root.copied = @http_status_code"}))
    assert proxy.post('{"user":7}').json() == {
        "user": 7,
        "name": "ada",
        "code": 200,
        "copied": None,
    }
    assert upstream.bodies == ['{"id":7}']


def test_a_branch_without_maps_leaves_the_bytes_alone(eddy, upstream):
    assert eddy(ECHO, processing(branch(call(upstream)))).post('{ "b": 1 }').text == '{ "b": 1 }'
    assert upstream.bodies == ['{ "b": 1 }']


def test_a_request_map_starts_from_an_empty_body(eddy, upstream, second_upstream):
    settings = processing(branch(call(second_upstream), request_map='meta a = "b"'))
    large = "x" * 300_000
    # Under this limit, it gets through only if it streams.
    proxy = eddy(PROXY, settings | {"limits.max_body_bytes": 100_000})
    assert proxy.post(large).text == "up:" + large
    assert second_upstream.bodies == [""]


def test_results_find_their_messages_when_some_skip_or_fail(eddy):
    tenfold = branch(
        {"mapping": 'root = if this == 3 { throw("three") } else { this * 10 }'},
        request_map="root = if this.n == 1 { deleted() } else { this.n + 0 }",
        result_map="root.out = this",
    )
    made = through(eddy, [tenfold, CAUGHT], {"n": 1}, {"n": "x"}, {"n": 2}, {"n": 3}, {"n": 4})
    assert made[0] == '{"n": 1}'
    assert made[1].startswith("request mapping failed: ")
    assert made[2::2] == ['{"n":2,"out":20}', '{"n":4,"out":40}']
    assert made[3].startswith("processors failed: ")


def test_a_branch_that_drops_its_request_flags_the_message(eddy):
    proxy = eddy(ECHO, processing(branch({"mapping": "root = deleted()"})))
    assert_problem(proxy.post("a"), 500)
    proxy.await_log("made 0 messages of 1")


def test_an_answer_that_cannot_be_parsed_is_not_the_callers_fault(eddy, upstream):
    proxy = eddy(ECHO, processing(branch(call(upstream), result_map="root.a = this.a")))
    assert_problem(proxy.post("{}"), 502)


def test_credentials_stay_marked_when_a_branch_copies_metadata(eddy):
    copying = branch(NOOP, request_map="root = {}", result_map="meta = metadata()")
    proxy = eddy(ECHO, processing(copying, {"mapping": "root = @"}))
    headers = {"Authorization": "hush", "Cookie": "sid=hush", "X-Plain": "loud"}
    keys = proxy.post("{}", headers=headers)
    assert keys.json()["X-Plain"] == "loud"
    assert "hush" not in keys.text


NESTS = {
    "branch": branch,
    "for_each": lambda inner: {"for_each": [inner]},
    "parallel": lambda inner: {"parallel": {"processors": [inner]}},
    "processors": lambda inner: {"processors": [inner]},
    "group_by": lambda inner: {"group_by": [{"check": "true", "processors": [inner]}]},
    "while": lambda inner: loop("true", inner),
    "retry": lambda inner: retry(inner, max_retries=2),
    "cached": lambda inner: {"cached": {"cache": "c", "key": "k", "processors": [inner]}},
}
CACHE = {"cache_resources": [{"label": "c", "memory": {}}]}


@pytest.mark.parametrize("nest", NESTS.values(), ids=NESTS)
def test_whose_fault_it_is_survives_nesting(eddy, upstream, nest):
    upstream.answer(Reply(503))
    inner = {
        "switch": [
            {"check": 'content() == "thrown"', "processors": [FAIL]},
            {"check": 'content() == "down"', "processors": [call(upstream)]},
            {"processors": [{"mapping": "root = content() * 2"}]},
        ]
    }
    proxy = eddy(ECHO, processing(nest(inner), **CACHE))
    assert "no good" in assert_problem(proxy.post("thrown"), 400)["detail"]
    assert_problem(proxy.post("down"), 502)
    assert_problem(proxy.post("mistyped"), 500)


@pytest.mark.parametrize("nest", NESTS.values(), ids=NESTS)
def test_a_flagged_message_stays_so_and_reaches_no_service(eddy, upstream, nest):
    proxy = eddy(ECHO, processing(FAIL, nest(call(upstream)), **CACHE))
    assert "no good" in assert_problem(proxy.post("secret"), 400)["detail"]
    assert upstream.requests == []


@pytest.mark.parametrize("nest", ["branch", "retry", "cached"])
def test_a_catch_may_call_a_service_from_within(eddy, upstream, nest):
    handling = {"catch": [NESTS[nest](call(upstream)), {"mapping": "root = error()"}]}
    assert "no good" in bodies(eddy(ECHO, processing(FAIL, handling, **CACHE)).post("a"))[0]
    assert upstream.bodies == ["a"]


def test_for_each_shows_one_message_at_a_time_and_joins_them_again(eddy):
    assert through(eddy, [{"for_each": [SIZES]}, SIZES], "a", "b") == ["a/1/2", "b/1/2"]


@pytest.mark.parametrize("nest", ["for_each", "try"])
def test_responses_set_message_by_message_are_all_returned(eddy, nest):
    whole = {"for_each": []}
    settings = processing(whole, {nest: [{"sync_response": {}}]}, output={"drop": {}})
    assert bodies(eddy(ECHO, settings).post(batch("a", "b"), headers=PARTS)) == ["a", "b"]


def test_parallel_keeps_to_its_cap_and_to_the_order(eddy, upstream):
    upstream.take_over()
    proxy = eddy(ECHO, processing({"parallel": {"cap": 2, "processors": [call(upstream)]}}))
    caller = proxy.connect().send(request_bytes(batch("a", "b", "c"), headers=PARTS))
    calls = {(one := upstream.next_call()).body(): one for _ in range(2)}
    assert set(calls) == {b"a", b"b"}
    assert stays(lambda: finished(proxy, "root.pipeline.processors.0.parallel.processors.0") == 2)
    calls[b"b"].finish(Reply(body="B"))
    third = upstream.next_call()
    assert third.body() == b"c"
    third.finish(Reply(body="C"))
    calls[b"a"].finish(Reply(body="A"))
    assert bodies(caller.response()) == ["A", "B", "C"]


@pytest.mark.parametrize(
    ("fields", "given", "made"),
    [({}, 0, 3), ({}, 5, 5), ({"at_least_once": True}, 5, 6), ({"max_loops": 2}, 0, 2)],
)
def test_while_counts_its_rounds(eddy, fields, given, made):
    proxy = eddy(ECHO, processing(loop("this < 3", {"mapping": "root = this + 1"}, **fields)))
    assert proxy.post(str(given)).json() == made


def test_while_may_loop_on_an_error(eddy, upstream):
    upstream.answer(Reply(500), Reply(500), Reply(body="at last"))
    again = loop("errored()", {"catch": []}, call(upstream), at_least_once=True)
    assert eddy(ECHO, processing(again)).post("a").text == "at last"


def test_an_endless_loop_shares_its_shard_and_ends_with_its_caller(eddy):
    spin = loop('content() == "spin"', NOOP)
    proxy = eddy(ECHO, processing(spin) | {TIMEOUT: "1h"}, threads=1)
    spinner = proxy.begin("spin")
    eventually(lambda: finished(proxy) == 1, "the loop to start")
    assert proxy.post("other").text == "other"
    spinner.hang_up()
    inner = "root.pipeline.processors.0.while.processors.0"
    eventually(lambda: finished(proxy, inner) == finished(proxy, inner), "the loop to end")


@pytest.mark.parametrize(
    "endless", [loop("true", NOOP), {"sleep": {"duration": "1h"}}], ids=["while", "sleep"]
)
def test_the_timeout_ends_it_so_that_nothing_holds_up_a_shutdown(eddy, upstream, endless):
    proxy = eddy(PROXY, processing(endless) | {TIMEOUT: "100ms"})
    assert_problem(proxy.post("a"), 504)
    proxy.terminate()
    assert proxy.wait() == 0
    assert upstream.requests == []


def test_a_loop_that_multiplies_its_messages_is_stopped(eddy):
    doubling = {"for_each": [{"select_parts": {"parts": [0] * 600}}]}
    proxy = eddy(ECHO, processing(loop("true", doubling)) | {TIMEOUT: "1h"})
    assert_problem(proxy.post("a"), 500)
    proxy.await_log("a loop has made over")


def test_retry_starts_each_attempt_from_the_original(eddy, upstream):
    upstream.answer(Reply(500), Reply(500), Reply(body="done"))
    counted = {"mapping": "root = [content().string(), @retry_count, @backoff_duration > 0]"}
    proxy = eddy(ECHO, processing(retry(append("!"), call(upstream)), counted))
    assert proxy.post("a").json() == ["done", 2, True]
    assert upstream.bodies == ["a!"] * 3


def test_retry_stops_at_max_retries_and_repeats_no_sibling(eddy, upstream):
    upstream.handler = lambda request: Reply(500 if request.text == "bad" else 200)
    proxy = eddy(ECHO, processing(retry(call(upstream), max_retries=3, parallel=True)))
    assert_problem(proxy.post(batch("good", "bad"), headers=PARTS), 502)
    assert sorted(upstream.bodies) == ["bad", "bad", "bad", "good"]


@pytest.mark.parametrize("elapsed", ["0s", "1m"])
def test_retry_reports_the_failure_when_no_time_is_left_for_another_attempt(eddy, elapsed):
    gaps = {"initial_interval": "1h", "max_interval": "1h", "max_elapsed_time": elapsed}
    settings = {TIMEOUT: "1m" if elapsed == "0s" else "9h"}
    assert_problem(eddy(ECHO, processing(retry(FAIL, backoff=gaps)) | settings).post("a"), 400)


def test_a_sleeper_holds_up_nobody_else(eddy):
    nap = {"sleep": {"duration": "${! content() }"}}
    proxy = eddy(ECHO, processing(nap) | {TIMEOUT: "2h"}, threads=1)
    proxy.begin("1h")
    eventually(lambda: finished(proxy) == 1, "the sleep to start")
    start = time.monotonic()
    assert proxy.post("50ms").text == "50ms"
    assert time.monotonic() - start >= 0.05
    assert proxy.post("soon").text == "soon"
    proxy.await_log("cannot tell how long to sleep")


def limited(count, interval):
    limits = [{"label": "slow", "local": {"count": count, "interval": interval}}]
    return processing({"rate_limit": {"resource": "slow"}}, rate_limit_resources=limits)


def test_rate_limit_spreads_requests_of_all_shards_over_time(eddy):
    proxy = eddy(ECHO, limited(2, "50ms") | {TIMEOUT: "1m"})
    start = time.monotonic()
    assert in_parallel(8, lambda n: proxy.post(str(n)).json()) == list(range(8))
    assert time.monotonic() - start >= 0.15


def test_rate_limit_counts_messages_and_gives_up_with_the_caller(eddy):
    proxy = eddy(ECHO, limited(2, "1h") | {TIMEOUT: "1h"})
    assert bodies(proxy.post(batch("a", "b"), headers=PARTS)) == ["a", "b"]
    waiting = [proxy.begin("c") for _ in range(3)]
    eventually(lambda: finished(proxy) == 4, "all to wait")
    for caller in waiting:
        caller.hang_up()
    proxy.terminate()
    assert proxy.wait() == 0


@pytest.mark.parametrize(
    ("processor", "complaint"),
    [
        ({"sleep": {"duration": "5"}}, "expected a duration"),
        ({"branch": {"processors": []}}, "must not be empty"),
        ({"while": {"processors": []}}, "check"),
        ({"rate_limit": {"resource": "nope"}}, "no such rate limit"),
        ({"bounds_check": {"min_parts": 200}}, "every message would be dropped"),
    ],
)
def test_lint_names_the_mistake(eddy, processor, complaint):
    config = {"input": {"stdin": {}}, "pipeline": {"processors": [processor]}}
    linted = eddy.lint(json.dumps(config | {"output": {"drop": {}}}))
    assert linted.returncode == 1
    assert complaint in linted.stdout + linted.stderr
