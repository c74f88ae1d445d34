"""Where nobody waits, one bad message or destination does not stop the rest."""

import json
from collections import Counter
from contextlib import closing

import pytest

from harness import Reply, eventually, in_parallel, stays
from harness.mock_kafka import MockKafka
from journals import await_empty, await_metric, journal, stop, stranded

SPOOL = """
    input:
      http_server: {}
    output:
      label: out
      spool:
        output:
          http_client: {url: "${UPSTREAM}"}
"""

RETRY = """
    input:
      http_server: {}
    output:
      spool:
        output:
          retry:
            output:
              http_client: {url: "${UPSTREAM}"}
"""

MEMORY = """
    input:
      http_server: {}
    buffer:
      memory: {}
    output:
      http_client: {url: "${UPSTREAM}"}
"""

SPLIT = [{"unarchive": {"format": "json_array"}}]
TO_SUBSCRIBER = {"http_client": {"url": "${! this.url }"}}
FROM_CALLERS = "input: {http_server: {}}"

# The ways in which a batch for several subscribers can reach an output.
SUBSCRIPTIONS = {
    "split, then spool": {"output": {"processors": SPLIT, "spool": {"output": TO_SUBSCRIBER}}},
    "spool, then split": {"output": {"spool": {"output": TO_SUBSCRIBER | {"processors": SPLIT}}}},
    "retry": {
        "output": {"processors": SPLIT, "spool": {"output": {"retry": {"output": TO_SUBSCRIBER}}}}
    },
}

ENRICH = """
    input:
      kafka:
        addresses: ["${KAFKA}"]
        topics: ["${TOPIC}:0"]
    pipeline:
      processors:
        - http: {url: "${UPSTREAM}", retries: 0}
    output:
      file: {path: out.txt}
"""

# More than a journal keeps in memory while they back off.
MANY = 1200


def numbered(prefix, count):
    return [f"{prefix}{n}" for n in range(count)]


def send(proxy, bodies):
    """Posts from several callers, since each waits for a sync."""

    def share(caller):
        return {proxy.post(body).status for body in bodies[caller::8]}

    assert set().union(*in_parallel(8, share)) == {200}


def fail_bad(upstream, status=500):
    upstream.handler = lambda request: Reply(status if "bad" in request.text else 200)


def await_bodies(upstream, wanted):
    eventually(lambda: set(wanted) <= set(upstream.bodies), f"{len(wanted)} messages", timeout=60)


def by_path(upstream):
    upstream.handler = lambda request: Reply(int(request.target[1:]))


def subscribers(upstream, *statuses):
    return json.dumps([{"url": f"{upstream.url}/{status}"} for status in statuses])


def calls(upstream):
    return Counter(int(request.target[1:]) for request in upstream.requests)


@pytest.mark.parametrize(
    ("config", "settings", "status"),
    [
        (SPOOL, {}, 500),
        (SPOOL, {}, 503),
        (SPOOL, {"output.spool.output.http_client.max_in_flight": 4}, 500),
        (RETRY, {}, 500),
        (MEMORY, {}, 500),
    ],
    ids=["500", "503", "max_in_flight", "retry", "memory"],
)
def test_messages_that_always_fail_do_not_stop_later_ones(eddy, upstream, config, settings, status):
    fail_bad(upstream, status)
    proxy = eddy(config, settings)
    send(proxy, numbered("bad", 64))
    good = numbered("good", 200)
    send(proxy, good)
    await_bodies(upstream, good)
    assert sorted(body for body in upstream.bodies if "good" in body) == sorted(good)
    upstream.answer(Reply())
    eventually(lambda: proxy.metrics()("output_sent") >= 2 * 264, "the rest")


def test_messages_that_always_time_out_do_not_stop_later_ones(eddy, upstream):
    upstream.hold("bad")
    proxy = eddy(SPOOL, {"output.spool.output.http_client.timeout": "1s"})
    send(proxy, ["bad"] * 64)
    send(proxy, numbered("good", 100))
    await_bodies(upstream, numbered("good", 100))


def test_a_bad_message_is_taken_out_of_its_batch(eddy, upstream):
    fail_bad(upstream)
    batching = {"count": 5, "period": "20ms", "processors": [{"archive": {"format": "lines"}}]}
    proxy = eddy(SPOOL, {"output.spool.output.http_client.batching": batching})
    send(proxy, ["bad", *numbered("good", 20)])
    await_metric(proxy, "eddy_journal_entries", 1)
    accepted = [line for body in upstream.bodies if "bad" not in body for line in body.split()]
    assert sorted(accepted) == sorted(numbered("good", 20))


def test_messages_that_back_off_can_be_listed_and_dropped(eddy, upstream):
    fail_bad(upstream)
    proxy = eddy(SPOOL)
    send(proxy, numbered("bad", 64))
    eventually(lambda: journal(eddy, "list").count("answered 500") == 64, "the errors")
    journal(eddy, "drop", *(entry["id"] for entry in stranded(eddy)))
    await_empty(proxy)
    stop(proxy)
    assert stranded(eddy) == []


def test_more_bad_messages_than_fit_in_memory_do_not_stop_later_ones(eddy, upstream):
    fail_bad(upstream)
    proxy = eddy(SPOOL)
    bad = numbered("bad", MANY)
    send(proxy, bad)
    send(proxy, numbered("good", 50))
    await_bodies(upstream, numbered("good", 50))
    upstream.answer(Reply())
    eventually(lambda: proxy.metrics()("eddy_journal_entries") == 0, "the backlog", timeout=60)


def test_a_service_that_is_overloaded_is_probed_and_then_gets_its_backlog(eddy, upstream):
    upstream.answer(Reply(503))
    proxy = eddy(SPOOL)
    send(proxy, numbered("m", 300))
    assert stays(lambda: len(upstream.requests) < 150, seconds=1)
    upstream.answer(Reply())
    await_empty(proxy)
    assert set(upstream.bodies) == set(numbered("m", 300))


def test_a_branch_that_is_down_neither_holds_up_nor_repeats_the_other(eddy, upstream):
    upstream.stop()
    branches = [{"file": {"path": "out.txt"}}, {"http_client": {"url": upstream.url}}]
    proxy = eddy(FROM_CALLERS, {"output.spool.output": {"broker": {"outputs": branches}}})
    bodies = numbered("m", MANY)
    send(proxy, bodies)
    eventually(lambda: len(eddy.lines("out.txt")) >= MANY, "the healthy branch")
    upstream.start()
    await_bodies(upstream, bodies)
    await_empty(proxy)
    assert sorted(eddy.lines("out.txt")) == sorted(upstream.bodies) == sorted(bodies)


@pytest.mark.parametrize(
    ("fault", "retried"), [("refuses", False), ("hangs", False), ("hangs", True)]
)
def test_a_host_that_is_down_holds_up_no_other(eddy, upstream, second_upstream, fault, retried):
    (second_upstream.stop if fault == "refuses" else second_upstream.hold)()
    output = {"http_client": {"url": "${! this.url }", "timeout": "1s"}}
    proxy = eddy(
        SPOOL, {"output.spool.output": {"retry": {"output": output}} if retried else output}
    )
    stuck, flowing = (
        [json.dumps({"url": host.url, "n": n}) for n in range(200)]
        for host in (second_upstream, upstream)
    )
    send(proxy, stuck + flowing)
    await_bodies(upstream, flowing)
    # `retry` follows its own `backoff` for each message.
    assert retried or len(second_upstream.requests) < 150
    (second_upstream.start if fault == "refuses" else second_upstream.release)()
    await_empty(proxy)


@pytest.mark.parametrize("shape", SUBSCRIPTIONS)
@pytest.mark.parametrize("statuses", [(200, 503), (503, 200)])
def test_only_the_subscriber_that_failed_is_retried(eddy, upstream, shape, statuses):
    by_path(upstream)
    proxy = eddy(FROM_CALLERS, SUBSCRIPTIONS[shape])
    assert proxy.post(subscribers(upstream, *statuses)).status == 200
    eventually(lambda: calls(upstream)[503] >= 3, "retries")
    assert calls(upstream)[200] == 1


def test_a_restart_does_not_repeat_the_subscriber_that_succeeded(eddy, upstream):
    by_path(upstream)
    proxy = eddy(FROM_CALLERS, SUBSCRIPTIONS["spool, then split"])
    assert proxy.post(subscribers(upstream, 200, 503)).status == 200
    eventually(lambda: calls(upstream)[503] >= 2, "a retry")
    stop(proxy)
    upstream.answer(Reply())
    proxy = eddy(FROM_CALLERS, SUBSCRIPTIONS["spool, then split"])
    eventually(lambda: proxy.metrics()("output_sent") >= 1, "the delivery")
    await_empty(proxy)
    assert calls(upstream)[200] == 1


@pytest.mark.parametrize("shape", SUBSCRIPTIONS)
def test_only_the_subscriber_that_is_gone_is_set_aside(eddy, upstream, shape):
    by_path(upstream)
    proxy = eddy(FROM_CALLERS, SUBSCRIPTIONS[shape])
    assert proxy.post(subscribers(upstream, 410, 200)).status == 200
    await_metric(proxy, "eddy_journal_set_aside_entries", 1)
    assert calls(upstream) == {410: 1, 200: 1}
    journal(eddy, "retry", "--all")
    eventually(lambda: calls(upstream)[410] == 2, "the retry")
    assert stays(lambda: calls(upstream)[200] == 1)


def test_only_the_failed_message_of_a_batch_is_a_dead_letter(eddy, upstream):
    by_path(upstream)
    settings = {"pipeline.processors": SPLIT, "output": TO_SUBSCRIBER}
    done = eddy.run("input: {stdin: {}}", settings, stdin=subscribers(upstream, 410, 200))
    (letter,) = eddy.json_lines("eddy-data/dead-letters.jsonl")
    assert (done.returncode, calls(upstream)) == (0, {410: 1, 200: 1})
    assert "/410" in letter["body"]


def test_only_the_failed_message_of_a_batch_falls_back(eddy, upstream):
    by_path(upstream)
    settings = {"pipeline.processors": SPLIT, "output.fallback": [TO_SUBSCRIBER, {"stdout": {}}]}
    done = eddy.run("input: {stdin: {}}", settings, stdin=subscribers(upstream, 200, 410, 201))
    assert [json.loads(line)["url"][-3:] for line in done.stdout.splitlines()] == ["410"]


def test_a_kafka_input_outlasts_the_outage_of_a_processors_service(eddy, upstream, kafka):
    upstream.answer(Reply(503))
    records = numbered("r", 200)
    kafka.produce(*records)
    proxy = eddy(ENRICH)
    upstream.await_requests(4)
    assert set(upstream.bodies) == {"r0"}
    upstream.handler = lambda request: Reply(body=request.body)
    eventually(lambda: len(eddy.lines("out.txt")) >= 200, "the records")
    assert eddy.lines("out.txt") == records
    assert proxy.metrics()("eddy_journal_set_aside_entries") == 0


def test_a_backlog_probes_a_processors_service(eddy, upstream):
    upstream.answer(Reply(503))
    steps = [{"http": {"url": upstream.url, "retries": 0}}]
    output = {"spool": {"output": {"processors": steps, "file": {"path": "out.txt"}}}}
    proxy = eddy(FROM_CALLERS, {"output": output})
    send(proxy, numbered("m", 300))
    assert stays(lambda: len(upstream.requests) < 150, seconds=1)
    upstream.handler = lambda request: Reply(body=request.body)
    await_empty(proxy)
    assert sorted(eddy.lines("out.txt")) == sorted(numbered("m", 300))


def test_a_processors_retry_repeats_neither_its_batch_nor_counts_as_a_duplicate(eddy, upstream):
    upstream.answer(Reply(body="a"), Reply(503), Reply(503), Reply(body="b"))
    steps = [
        *SPLIT,
        {"http": {"url": upstream.url, "retries": 0}},
        {"dedupe": {"cache": "seen", "key": "${! content() }"}},
    ]
    settings = {"pipeline.processors": steps, "cache_resources": [{"label": "seen", "memory": {}}]}
    done = eddy.run("{input: {stdin: {}}, output: {stdout: {}}}", settings, stdin="[1, 2]")
    assert (done.stdout, upstream.bodies) == ("a\nb\n", ["1", "2", "2", "2"])


def test_a_services_error_that_the_config_handles_is_not_retried(eddy, upstream):
    upstream.answer(Reply(503))
    steps = [{"http": {"url": upstream.url, "retries": 0}}, {"catch": []}]
    output = {"broker": {"outputs": [{"stdout": {}}], "batching": {"count": 10}}}
    settings = {"pipeline.processors": steps, "output": output}
    done = eddy.run("input: {stdin: {}}", settings, stdin="a\nb\n")
    assert (done.stdout, upstream.bodies) == ("a\nb\n", ["a", "b"])


def test_a_missing_topic_costs_only_its_own_message(eddy, mock_kafka):
    mock_kafka.create_topic("missing")
    mock_kafka.fail_topic("missing", "UNKNOWN_TOPIC_OR_PART")
    output = {"kafka": {"addresses": [mock_kafka.bootstrap], "topic": "${! this.t }"}}
    topics = ["test", "missing", "test"]
    settings = {"pipeline.processors": SPLIT, "output": output}
    lines = [json.dumps([{"t": t} for t in topics]), json.dumps([{"t": "test"}])]
    done = eddy.run("input: {stdin: {}}", settings, stdin="\n".join(lines))
    (letter,) = eddy.json_lines("eddy-data/dead-letters.jsonl")
    assert (done.returncode, mock_kafka.count(), letter["body"]) == (0, 3, '{"t":"missing"}')
    assert "topic missing" in done.stderr


def test_a_broker_that_is_down_holds_up_only_its_own_partitions(eddy):
    with closing(MockKafka(brokers=3)) as cluster:
        cluster.use_topic("test")
        kafka = {
            "addresses": [cluster.bootstrap],
            "topic": "test",
            "partitioner": "manual",
            "partition": "${! this.p }",
        }
        proxy = eddy(FROM_CALLERS, {"output.spool.output": {"kafka": kafka}})
        send(proxy, ['{"p":0}'])
        await_empty(proxy)
        cluster.down(cluster.first_leader(2))
        send(proxy, ['{"p":2}'] * MANY + ['{"p":0}', '{"p":1}'] * 100)
        eventually(
            lambda: proxy.metrics()("eddy_journal_entries") == MANY, "the others", timeout=30
        )
        cluster.up()
        await_empty(proxy)
        assert cluster.count() >= MANY + 201
        stop(proxy)
