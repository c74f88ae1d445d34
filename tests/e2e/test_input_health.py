"""An input that cannot read shows in /ready, in the log and in a metric."""

import pytest

from harness import Reply, eventually, stays

READER = """
    input:
      kafka:
        addresses: ["${KAFKA}"]
        topics: ["${TOPIC}"]
        consumer_group: readers
    output:
      drop: {}
"""

BESIDE_A_ROUTE = """
    input:
      broker:
        inputs:
          - http_server: {}
          - kafka: {addresses: ["${KAFKA}"], topics: ["${TOPIC}:0"]}
    output:
      drop: {}
"""


def is_up(proxy):
    return proxy.metrics()("eddy_input_up") == 1


def await_failure(reader, cause):
    """A slow first connection is itself logged as a failure, before the cause can be known."""

    def logged():
        lines = reader.log.splitlines()
        return any(cause in line for line in lines if "the input cannot read" in line)

    eventually(logged, f"a failure that names {cause!r}")


@pytest.mark.parametrize("config", [READER, BESIDE_A_ROUTE], ids=["alone", "beside a route"])
def test_an_address_where_no_broker_listens(eddy, mock_kafka, config):
    mock_kafka.down()
    reader = eddy(config, ready=False)
    assert not reader.is_ready()
    assert reader.await_log("the input cannot read")["error"] == "Kafka cannot be reached"
    assert (reader.is_ready(), is_up(reader)) == (False, False)
    mock_kafka.up()
    reader.await_ready()
    assert is_up(reader)


@pytest.mark.parametrize("error", ["UNKNOWN_TOPIC_OR_PART", "TOPIC_AUTHORIZATION_FAILED"])
def test_a_wrong_topic(eddy, mock_kafka, error):
    mock_kafka.fail_topic("test", error)
    reader = eddy(READER, ready=False)
    assert not reader.is_ready()
    await_failure(reader, "test: Broker")
    assert not reader.is_ready()


def test_a_wrong_partition(eddy, mock_kafka):
    reader = eddy(READER, {"input.kafka.topics": ["test:4-5"]}, ready=False)
    await_failure(reader, "partition 5")
    assert not reader.is_ready()


def test_a_group_that_refuses_the_reader(eddy, mock_kafka):
    mock_kafka.fail_join(*["GROUP_AUTHORIZATION_FAILED"] * 100)
    reader = eddy(READER, ready=False)
    await_failure(reader, "Group authorization")
    assert not reader.is_ready()


def test_a_frozen_broker(eddy, mock_kafka):
    reader = eddy(READER)
    mock_kafka.delay(600)
    reader.await_not_ready()
    mock_kafka.delay(0)
    reader.await_ready()


def test_a_later_outage_leaves_the_other_inputs_their_traffic(eddy, mock_kafka):
    proxy = eddy(BESIDE_A_ROUTE)
    mock_kafka.down()
    eventually(lambda: not is_up(proxy), "the outage to show")
    assert stays(proxy.is_ready)
    assert proxy.post().status == 200
    mock_kafka.up()


def test_a_reload_with_a_wrong_topic_is_refused(eddy, mock_kafka):
    mock_kafka.fail_topic("typo", "UNKNOWN_TOPIC_OR_PART")
    proxy = eddy(BESIDE_A_ROUTE)
    eddy.write(BESIDE_A_ROUTE.replace("${TOPIC}", "typo"))
    assert proxy.reload()
    assert "topic typo" in proxy.await_log("reload failed")["error"]
    assert proxy.is_ready()


@pytest.mark.parametrize(
    "source",
    ["http_client: {retry_period: 10ms, ", "poll: {interval: 10ms, "],
    ids=["http", "poll"],
)
def test_a_service_that_refuses_to_be_fetched(eddy, upstream, source):
    upstream.answer(Reply(404))
    config = f"input: {{{source}max_retry_backoff: 50ms, url: '${{UPSTREAM}}'}}}}"
    reader = eddy(config + "\noutput: {drop: {}}", ready=False)
    assert upstream.url in reader.await_log("the input cannot read")["error"]
    assert (reader.is_ready(), is_up(reader)) == (False, False)
    upstream.answer(Reply(body="[]"))
    reader.await_ready()
