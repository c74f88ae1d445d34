"""Records for a partition that was added after the producer had read the topic's metadata."""

import os
import struct

import pytest

from harness import assert_problem, eventually
from harness.kafka_wire import NewRecord
from pipelines import ARCHIVE, under

pytestmark = [
    pytest.mark.skipif(not os.environ.get("EDDY_REAL_KAFKA"), reason="needs scripts/test --kafka"),
    pytest.mark.parametrize("kafka", ["real"], indirect=True),
]

MANUAL = under("output.kafka", partitioner="manual", partition='${! content().split(" ").0 }')


def test_an_explicit_partition(eddy, kafka):
    proxy = eddy(ARCHIVE, MANUAL)
    assert proxy.post("0").status == 200
    assert_problem(proxy.post("5"), 502)
    kafka.add_partitions(6)
    assert proxy.post("5").status == 200
    assert_problem(proxy.post("6"), 502)
    assert {r.value: r.partition for r in kafka.records()} == {b"0": 0, b"5": 5}


def test_an_inputs_records_keep_their_order(eddy, kafka):
    proxy = eddy(ARCHIVE.replace("http_server", "stdin"), MANUAL)
    proxy.feed("0\n")
    eventually(kafka.records, "the first record")
    kafka.add_partitions(5)
    lines = [f"4 {n}" for n in range(300)]
    proxy.feed("\n".join(lines) + "\n")
    proxy.end_input()
    assert proxy.wait() == 0
    assert [r.value.decode() for r in kafka.records() if r.partition == 4] == lines


def test_a_reply_partition(eddy, kafka):
    requests = kafka.topic
    worker = f"""
        input:
          kafka: {{addresses: ["${{KAFKA}}"], topics: ["{requests}:0"]}}
        output:
          sync_response: {{}}
    """
    eddy(worker)
    kafka.use_topic(f"{requests}-replies")

    def ask(partition):
        headers = [
            ("kafka_replyTopic", kafka.topic),
            ("kafka_replyPartition", struct.pack(">i", partition)),
        ]
        kafka.produce(NewRecord("x", headers=headers), topic=requests)
        eventually(lambda: partition in [r.partition for r in kafka.records()], "the reply")

    ask(0)
    kafka.add_partitions(5)
    ask(4)
