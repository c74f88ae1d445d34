"""Batching policies gather messages, and acknowledge none before its batch is delivered."""

import json

import pytest

from harness import Reply, assert_problem, eventually, in_parallel, stays

JOIN = [
    {"mapping": "root = content().from_all().map_each(m -> m.string()).join()"},
    {"select_parts": {"parts": [0]}},
]


def to_stdout(**policy):
    broker = {"outputs": [{"stdout": {}}], "batching": {**policy, "processors": JOIN}}
    return {"output": {"broker": broker}}


def from_stdin(**policy):
    broker = {"inputs": [{"stdin": {}}], "batching": {**policy, "processors": JOIN}}
    return {"input": {"broker": broker}}


@pytest.mark.parametrize("place", [to_stdout, from_stdin])
@pytest.mark.parametrize(
    ("policy", "batches"),
    [
        ({"count": 2}, ["ab", "cd", "e"]),
        ({"byte_size": 3}, ["abc", "de"]),
        ({"check": 'content() == "d"'}, ["abcd", "e"]),
        ({"period": "1h"}, ["abcde"]),
    ],
)
def test_a_batch_ends_by_its_policy_or_with_the_input(eddy, place, policy, batches):
    done = eddy.run(json.dumps(place(**policy)), stdin="a\nb\nc\nd\ne\n")
    assert (done.returncode, done.stdout.split()) == (0, batches)


def test_slow_processors_do_not_shorten_the_last_batch(eddy):
    slow = {"pipeline": {"processors": [{"sleep": {"duration": "80ms"}}]}}
    assert eddy.run(json.dumps(to_stdout(count=9) | slow), stdin="a\nb\nc\n").stdout == "abc\n"


def test_a_batch_may_be_larger_than_a_source_reads_ahead(eddy):
    config = to_stdout(count=2500)
    config["output"]["broker"]["batching"]["processors"] = [
        {"mapping": "root = if batch_index() == 0 { batch_size() } else { deleted() }"}
    ]
    assert eddy.run(json.dumps(config), stdin="x\n" * 5001).stdout.split() == ["2500", "2500", "1"]


def callers(eddy, settings=None, **policy):
    output = {"http_client": {"url": "${UPSTREAM}", "batching": policy}}
    config = json.dumps({"input": {"http_server": {"timeout": "1m"}}, "output": output})
    return eddy(config, settings, threads=3)


def post_together(proxy, bodies):
    def call(index):
        with proxy.connect() as caller:
            return caller.post(bodies[index])

    return in_parallel(len(bodies), call)


def test_callers_on_all_shards_share_a_batch_and_wait_for_it(eddy, upstream):
    upstream.hold()
    proxy = callers(eddy, count=6, processors=JOIN)
    waiting = [proxy.begin(letter) for letter in "abcdef"]
    upstream.await_requests(1)
    assert sorted(upstream.only_request.text) == list("abcdef")
    assert stays(lambda: all(caller.is_waiting() for caller in waiting))
    upstream.release()
    assert [caller.response().status for caller in waiting] == [200] * 6


def test_a_period_ends_a_short_batch(eddy, upstream):
    assert callers(eddy, count=100, period="20ms", jitter=0.5).post("a").status == 200
    assert upstream.bodies == ["a"]


def test_every_caller_hears_of_a_failure(eddy, upstream):
    upstream.answer(Reply(503))
    for answer in post_together(callers(eddy, count=3, processors=JOIN), "abc"):
        assert_problem(answer, 502)


def test_only_the_message_at_fault_fails(eddy, upstream):
    upstream.handler = lambda request: Reply(400 if "b" in request.text else 200)
    answers = post_together(callers(eddy, count=3, processors=JOIN), "abc")
    assert [answer.status for answer in answers] == [200, 502, 200]


def test_a_flagged_message_is_not_merged_into_a_batch(eddy, upstream):
    settings = {"pipeline.processors": [{"mapping": "root = this.n"}]}
    proxy = callers(eddy, settings, count=2, processors=JOIN)
    answers = post_together(proxy, ['{"n":1}', "SECRET", '{"n":1}'])
    assert [answer.status for answer in answers] == [200, 400, 200]
    assert upstream.bodies == ["11"]


def test_callers_whose_answers_are_relayed_are_never_mixed(eddy, upstream):
    settings = {"output.http_client.propagate_response": True}
    proxy = callers(eddy, settings, count=3, processors=JOIN)
    assert [answer.text for answer in post_together(proxy, "abc")] == ["up:a", "up:b", "up:c"]
    proxy.await_log_line("batch of its own")


def test_a_shutdown_sends_the_batch_that_is_filling(eddy, upstream):
    proxy = callers(eddy, count=100, period="1h")
    caller = proxy.begin("a")
    eventually(lambda: proxy.metrics()("input_received") == 1, "the request")
    proxy.terminate()
    assert (caller.response().status, upstream.bodies, proxy.wait()) == (200, ["a"], 0)


def test_kafka_takes_a_policy(eddy, mock_kafka):
    config = """
        output:
          kafka:
            addresses: ["${KAFKA}"]
            topic: ${TOPIC}
            batching:
              count: 2
              processors: [{mapping: 'root = content() + batch_index().string()'}]
    """
    assert eddy.run(config, stdin="a\nb\nc").returncode == 0
    assert mock_kafka.values() == ["a0", "b1", "c0"]
