"""Each message keeps its own outcome through the processors inside a wrapper or a batch."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Reply
from journals import await_empty, post_all

CLIENT = {"http_client": {"url": "${UPSTREAM}", "retries": 0}}
LINES = {"unarchive": {"format": "lines"}}
JOIN = {"archive": {"format": "concatenate"}}
UPPER = {"mapping": "root = content().uppercase()"}
DEDUPE = {"dedupe": {"cache": "seen", "key": "${! content() }"}}
BY_LETTER = {"group_by_value": {"value": "${! content().slice(0, 1) }"}}
SPARE = {"file": {"path": "spare"}}
CACHES = [{"label": "seen", "memory": {}}]


def spooled(output):
    spool = {"spool": {"output": output}, "processors": [LINES]}
    return json.dumps({"input": {"http_server": {}}, "output": spool, "cache_resources": CACHES})


def refuse_b(request):
    return Reply(500 if "b" in request.text.lower() else 200)


# The processors, and which of the messages a1, b1, c1, a2 and b2 fail with those that have a "b".
STEPS = {
    "a deletion": ([{"mapping": 'root = if content() == "b1" { deleted() }'}], ["b2"]),
    "http": ([{"http": {"url": "${SECOND_UPSTREAM}"}}], ["b1", "b2"]),
    "branch": ([{"branch": {"processors": [UPPER], "result_map": "meta x = 1"}}], ["b1", "b2"]),
    "switch": ([{"switch": [{"check": 'content() < "b"', "processors": [UPPER]}]}], ["b1", "b2"]),
    "pieces": (
        [{"mapping": 'root = content().string().split("").join("\\n")'}, LINES],
        ["b1", "b2"],
    ),
    "pieces joined again": ([{"for_each": [LINES, JOIN]}], ["b1", "b2"]),
    "dedupe": ([DEDUPE], ["b1", "b2"]),
    "split": ([{"split": {"size": 2}}], ["b1", "b2"]),
    "groups that are archived": ([BY_LETTER, JOIN], ["b1", "b2"]),
    "a split that is archived": ([{"split": {"size": 2}}, JOIN], ["a1", "b1", "b2"]),
    "archive": ([JOIN], ["a1", "b1", "c1", "a2", "b2"]),
    "a nested archive": ([{"try": [JOIN]}], ["a1", "b1", "c1", "a2", "b2"]),
    "a check that reads the batch": (
        [{"switch": [{"check": "batch_index() == 0", "processors": [{"mapping": "deleted()"}]}]}],
        ["a1", "b1", "c1", "a2", "b2"],
    ),
}


@pytest.mark.parametrize(("steps", "failed"), STEPS.values(), ids=STEPS)
def test_only_what_a_failed_message_was_made_from_falls_back(
    eddy, upstream, second_upstream, steps, failed
):
    upstream.handler = refuse_b
    second_upstream.handler = lambda request: Reply(body=request.text)
    proxy = eddy(spooled({"fallback": [CLIENT | {"processors": steps}, SPARE]}))
    post_all(proxy, ["a1\nb1\nc1\na2\nb2"])
    await_empty(proxy)
    assert eddy.lines("spare") == failed


def test_a_retry_repeats_only_the_failed_group_in_the_failed_branch(eddy, upstream):
    failures = iter([500, 500])
    upstream.handler = lambda request: Reply(next(failures, 200) if "b" in request.text else 200)
    both = {"broker": {"outputs": [SPARE, CLIENT]}, "processors": [BY_LETTER, JOIN]}
    retry = {"output": both, "backoff": {"initial_interval": "10ms"}}
    post_all(proxy := eddy(spooled({"retry": retry})), ["a1\nb1\na2\nb2"])
    await_empty(proxy)
    assert sorted(upstream.bodies) == ["a1a2", "b1b2", "b1b2", "b1b2"]
    assert sorted(eddy.lines("spare")) == ["a1a2", "b1b2"]


def test_a_branch_that_has_the_good_messages_still_gets_the_errored_one(eddy, upstream):
    upstream.handler = lambda request: Reply(500 if len(upstream.requests) <= 2 else 200)
    both = {"broker": {"outputs": [SPARE, CLIENT]}}
    failing = {"mapping": 'root = if content() == "b" { throw("no") }'}
    output = {"fallback": [{"reject_errored": {"reject": "full"}}, both], "processors": [failing]}
    post_all(proxy := eddy(spooled(output)), ["a\nb"])
    await_empty(proxy)
    assert sorted(upstream.bodies[2:]) == sorted(eddy.lines("spare")) == ["a", "b"]


def statuses_of_one_batch(eddy, steps, bodies):
    batching = {"count": len(bodies), "period": "10s", "processors": steps}
    output = {"broker": {"outputs": [CLIENT], "batching": batching}}
    config = {"input": {"http_server": {}}, "output": output, "cache_resources": CACHES}
    proxy = eddy(json.dumps(config))
    with ThreadPoolExecutor(len(bodies)) as callers:
        return list(callers.map(lambda body: proxy.post(body).status, bodies))


def test_callers_in_one_batch_fail_only_with_their_own_group(eddy, upstream):
    upstream.handler = refuse_b
    statuses = statuses_of_one_batch(eddy, [BY_LETTER, JOIN], ["b1", "a1", "b2", "c1"])
    assert statuses == [502, 200, 502, 200]
    assert len(upstream.requests) == 3


@pytest.mark.parametrize("steps", [[DEDUPE], [{"split": {}}, DEDUPE], [{"for_each": [DEDUPE]}]])
def test_a_callers_duplicate_fails_with_the_message_that_it_repeats(eddy, upstream, steps):
    upstream.handler = refuse_b
    assert statuses_of_one_batch(eddy, steps, ["b", "b"]) == [502, 502]
    assert upstream.bodies == ["b"]


def from_stdin(output):
    return json.dumps({"input": {"stdin": {}}, "output": output, "cache_resources": CACHES})


def dropping(output, **fields):
    return {"drop_on": {"output": output} | fields}


DEDUPED = CLIENT | {"processors": [DEDUPE]}
REPEATERS = {
    "drop_on": dropping(DEDUPED, error_patterns=["answered 400"]),
    "back_pressure": dropping(DEDUPED, back_pressure="10s"),
    "round_robin": {"broker": {"pattern": "round_robin", "outputs": [DEDUPED, DEDUPED]}},
    "greedy": {"broker": {"pattern": "greedy", "outputs": [DEDUPED]}},
}


@pytest.mark.parametrize("output", REPEATERS.values(), ids=REPEATERS)
def test_dedupe_lets_a_messages_own_retry_pass(eddy, upstream, output):
    upstream.answer(Reply(500), Reply())
    assert eddy.run(from_stdin(output), stdin="m\n").returncode == 0
    assert upstream.bodies == ["m", "m"]


BATCHED = {"http_client": CLIENT["http_client"] | {"batching": {"count": 4, "period": "50ms"}}}
DIVERTERS = {
    "drop_on": dropping(CLIENT, error=True),
    "a pattern": dropping(CLIENT, error_patterns=["answered 500"]),
    "batching": dropping(BATCHED, error=True),
    "a retry": dropping({"retry": {"output": CLIENT, "max_retries": 1}}, error=True),
    "fallback": {"fallback": [CLIENT, SPARE]},
    "fallback in drop_on": dropping({"fallback": [CLIENT, {"reject": "no"}]}, error=True),
}


@pytest.mark.parametrize("output", DIVERTERS.values(), ids=DIVERTERS)
def test_what_waited_behind_a_failed_message_is_still_sent_in_order(eddy, upstream, output):
    upstream.handler = refuse_b
    spaced = [{"mapping": 'root = content().string().replace_all(" ", "\\n")'}, LINES]
    assert (
        eddy.run(from_stdin(output | {"processors": spaced}), stdin="a b1 c b2 d\n").returncode == 0
    )
    assert list(dict.fromkeys(upstream.bodies)) == ["a", "b1", "c", "b2", "d"]
    assert [body for body in upstream.bodies if "b" not in body] == ["a", "c", "d"]
    assert eddy.lines("spare") == (["b1", "b2"] if SPARE in output.get("fallback", []) else [])


def test_what_waited_behind_a_message_that_is_retried_does_not_pass_it(eddy, upstream):
    upstream.answer(Reply(500), Reply())
    output = dropping(BATCHED | {"processors": [UPPER]}, error_patterns=["answered 400"])
    assert eddy.run(from_stdin(output), stdin="a\nb\nc\nd\n").returncode == 0
    assert upstream.bodies == ["A", "A", "B", "C", "D"]


def test_a_batch_fills_inside_a_fallback(eddy, upstream):
    batching = {"count": 5, "period": "1h", "processors": [JOIN]}
    first = {"http_client": CLIENT["http_client"] | {"batching": batching}}
    eddy(from_stdin({"fallback": [first, CLIENT]})).feed("1\n2\n3\n4\n5\n")
    upstream.await_requests(1)
    assert upstream.bodies == ["12345"]


def test_a_branch_that_has_all_groups_of_a_batch_gets_none_again(eddy, upstream):
    upstream.handler = lambda request: Reply(400 if "b" in request.text else 200)
    grouping = [{"group_by": [{"check": 'content().has_prefix("a")', "processors": [JOIN]}]}]
    batching = {"count": 4, "period": "1s", "processors": grouping}
    eddy.run(
        from_stdin({"broker": {"outputs": [CLIENT, SPARE], "batching": batching}}),
        stdin="a1\nb\na2\nc\n",
    )
    assert eddy.lines("spare") == ["a1a2", "b", "c"]
