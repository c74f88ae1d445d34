"""Brokers, partitions and topics that are down hold up only their own records."""

import itertools
from collections import Counter
from contextlib import closing

import pytest

from harness import assert_problem, eventually, stays
from harness.mock_kafka import MockKafka, librdkafka_version
from pipelines import ARCHIVE, PROXY_WITH_ARCHIVE, under

PATIENT = {"input.http_server.timeout": "20s"}
MANUAL = under("output.kafka", partitioner="manual", partition='${! content().split(" ").0 }')
BY_TOPIC = under("output.kafka", topic='${! content().split(" ").0 }', key="one partition")
LINES = ARCHIVE.replace("http_server", "stdin")
FROZEN = 600


@pytest.fixture
def mock_kafka():
    """Broker 2 leads partitions 1 and 4."""
    with closing(MockKafka(brokers=3)) as cluster:
        cluster.use_topic("test")
        yield cluster


def await_unavailable(proxy, partitions):
    eventually(
        lambda: proxy.metrics()("eddy_kafka_unavailable_partitions") == partitions,
        f"{partitions} partitions to be unavailable",
    )


def await_sent(proxy, count):
    eventually(lambda: proxy.metrics()("output_sent") == count, f"{count} acknowledgements")


def in_partition(kafka, partition):
    return [r.value.decode() for r in kafka.records() if r.partition == partition]


@pytest.mark.parametrize("partitioner", ["round_robin", "random", "fnv1a_hash"])
def test_a_partition_without_a_leader_is_passed_over(eddy, mock_kafka, partitioner):
    proxy = eddy(ARCHIVE, {"output.kafka.partitioner": partitioner})
    mock_kafka.set_leader(2, None)
    logged = proxy.await_log("partitions have no leader")
    assert (logged["topic"], logged["partitions"]) == ("test", "2")
    await_unavailable(proxy, 1)
    assert [proxy.post().status for _ in range(60)] == [200] * 60
    assert proxy.is_ready()

    mock_kafka.set_leader(2, 1)
    used = Counter(record.partition for record in mock_kafka.records())
    assert set(used) == {0, 1, 3, 4}
    assert partitioner != "round_robin" or set(used.values()) == {15}
    proxy.await_log_line("have leaders again")


@pytest.mark.parametrize("fault", ["down", "frozen"])
def test_one_broker_of_three_fails_only_its_own_partitions(eddy, mock_kafka, fault):
    proxy = eddy(ARCHIVE, MANUAL | PATIENT, KAFKA=mock_kafka.address_of(1))
    if fault == "down":
        mock_kafka.down(2)
    else:
        mock_kafka.delay(FROZEN, 2)
    # This one may be with librdkafka before the fault is known.
    assert_problem(proxy.post("1"), 502, 503)
    await_unavailable(proxy, 2)
    assert [proxy.post(str(n)).status for n in range(5)] == [200, 503, 200, 200, 503]
    assert mock_kafka.address_of(2) in proxy.await_log_line("Kafka topic test, partition 4")
    assert proxy.await_log("Kafka broker")["broker"] == mock_kafka.address_of(2)
    now = proxy.metrics()
    up = [now("eddy_kafka_broker_up", broker=mock_kafka.address_of(n)) for n in (1, 2, 3)]
    assert up == [1, 0, 1]
    assert proxy.is_ready()

    mock_kafka.delay(0, 2)
    mock_kafka.up(2)
    await_unavailable(proxy, 0)
    assert proxy.post("4").status == 200


def test_a_frozen_cluster_is_noticed_while_idle(eddy, mock_kafka, upstream):
    proxy = eddy(PROXY_WITH_ARCHIVE)
    mock_kafka.delay(FROZEN)
    proxy.await_not_ready()
    if librdkafka_version() < (2, 8):
        proxy.await_log_line("Kafka broker does not respond")
    else:
        # This version may disconnect before eddy has waited long enough to say why.
        verdict = proxy.await_log('msg="Kafka broker ')["msg"]
        assert verdict in ("Kafka broker does not respond", "Kafka broker cannot be reached")
    assert_problem(proxy.post("refused"), 503)
    mock_kafka.delay(0)
    proxy.await_ready()
    assert proxy.post("accepted").status == 200
    assert upstream.bodies == ["accepted"]


def test_ready_fails_when_no_partition_has_a_leader(eddy, mock_kafka):
    proxy = eddy(ARCHIVE)
    for partition in range(mock_kafka.partitions):
        mock_kafka.set_leader(partition, None)
    proxy.await_not_ready()
    mock_kafka.set_leader(3, 1)
    proxy.await_ready()
    assert proxy.post().status == 200


def test_ordered_records_wait_for_their_partition_and_hold_up_no_other(eddy, mock_kafka):
    reader = eddy(LINES, MANUAL)
    mock_kafka.down(2)
    lines = [f"{partition} {n}" for n, partition in itertools.product(range(50), (1, 0))]
    reader.feed("\n".join(lines) + "\n")
    await_sent(reader, 50)
    await_unavailable(reader, 2)
    mock_kafka.up(2)
    await_sent(reader, 100)
    assert in_partition(mock_kafka, 1) == lines[::2]
    assert in_partition(mock_kafka, 0) == lines[1::2]


def test_a_missing_topic_fails_only_its_own_records(eddy, mock_kafka):
    mock_kafka.fail_topic("missing", "UNKNOWN_TOPIC_OR_PART")
    reader = eddy(LINES, BY_TOPIC)
    reader.feed("missing 1\ntest 2\nmissing 3\ntest 4\n")
    reader.end_input()
    assert reader.wait() == 0
    assert mock_kafka.values() == ["test 2", "test 4"]
    assert "Kafka topic missing" in reader.log


def test_a_topic_that_appears_is_written_at_once(eddy, mock_kafka):
    mock_kafka.fail_topic("late", "UNKNOWN_TOPIC_OR_PART")
    proxy = eddy(ARCHIVE, BY_TOPIC | PATIENT)
    assert_problem(proxy.post("late 1"), 502)
    assert proxy.is_ready()
    mock_kafka.fail_topic("late", "NO_ERROR")
    assert proxy.post("late 2").status == 200
    assert mock_kafka.values("late") == ["late 2"]


def test_a_partition_that_does_not_exist_is_a_permanent_failure(eddy, mock_kafka):
    proxy = eddy(ARCHIVE, MANUAL)
    assert_problem(proxy.post("5"), 502)
    proxy.await_log_line("partition 5: there is no such partition")
    assert stays(proxy.is_ready)
