"""custom_topic_creation, which needs the real broker's admin API."""

import os
import uuid

import pytest

from harness import eventually
from pipelines import ARCHIVE, under

pytestmark = [
    pytest.mark.skipif(not os.environ.get("EDDY_REAL_KAFKA"), reason="needs scripts/test --kafka"),
    pytest.mark.xdist_group("real_kafka"),
]


@pytest.fixture
def creating(eddy, real_kafka):
    real_kafka.up()

    def start(topic, **layout):
        creation = {"enabled": True, **layout}
        settings = under("output.kafka", custom_topic_creation=creation, partitioner="round_robin")
        settings["input.http_server.timeout"] = "15s"
        return eddy(ARCHIVE, settings, ready=False, KAFKA=real_kafka.bootstrap, TOPIC=topic)

    return start


@pytest.mark.parametrize("computed", [False, True])
def test_a_topic_is_created_with_its_partitions(creating, real_kafka, computed):
    name = uuid.uuid4().hex
    proxy = creating("${! content() }" if computed else name, partitions=7)
    eventually(lambda: proxy.post(name).status == 200, "the topic")
    assert [proxy.post(name).status for _ in range(7)] == [200] * 7
    assert {record.partition for record in real_kafka.records(name)} == set(range(7))


def test_a_topic_that_cannot_be_created_is_reported(creating):
    proxy = creating(uuid.uuid4().hex, replication_factor=3)
    assert "replication factor" in proxy.await_log_line("cannot be created").lower()
    proxy.await_not_ready()
