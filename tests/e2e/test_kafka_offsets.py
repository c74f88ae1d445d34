"""Where the kafka input starts and commits when a partition's offsets have gaps."""

import os

import pytest

from harness import eventually, stays
from pipelines import under

pytestmark = [
    pytest.mark.skipif(not os.environ.get("EDDY_REAL_KAFKA"), reason="needs scripts/test --kafka"),
    pytest.mark.parametrize("kafka", ["real"], indirect=True),
]

FORWARD = """
    input:
      kafka:
        addresses: ["${KAFKA}"]
        topics: ["${TOPIC}:0"]
        consumer_group: ${TOPIC}
        commit_period: 20ms
    output:
      http_client: {url: "${UPSTREAM}/post", timeout: 60s}
"""


def await_commit(kafka, offset):
    eventually(lambda: kafka.committed(kafka.topic) == offset, f"offset {offset}", timeout=30)


@pytest.mark.parametrize("partitions", ["", ":0"])
def test_an_offset_that_retention_has_passed_resumes_at_the_oldest(
    eddy, kafka, upstream, partitions
):
    settings = under("input.kafka", start_from_oldest=False, topics=[kafka.topic + partitions])
    kafka.produce("before the first start")
    first = eddy(FORWARD, settings)
    await_commit(kafka, 1)
    first.terminate()
    assert first.wait() == 0

    kafka.produce(*map(str, range(1, 20)))
    kafka.discard_before(10)
    second = eddy(FORWARD, settings)
    await_commit(kafka, 20)
    assert upstream.bodies == [str(n) for n in range(10, 20)]
    warning = second.await_log_line("resumes at its oldest record")
    assert f"{kafka.topic} [0]" in warning


@pytest.mark.parametrize(
    ("isolation", "seen"), [("read_committed", "abd"), ("read_uncommitted", "abcde")]
)
def test_the_commit_passes_markers_and_aborted_records(eddy, kafka, upstream, isolation, seen):
    eddy(FORWARD, under("input.kafka", transaction_isolation_level=isolation))
    kafka.transact("a", "b")
    await_commit(kafka, 3)
    kafka.transact("c", commit=False)
    kafka.transact("d")
    kafka.transact("e", commit=False)
    await_commit(kafka, 9)
    assert upstream.bodies == list(seen)


def test_a_marker_is_not_committed_ahead_of_an_unfinished_record(eddy, kafka, upstream):
    kafka.transact("a")
    kafka.transact("b")
    upstream.hold("b")
    eddy(FORWARD)
    await_commit(kafka, 2)
    assert stays(lambda: kafka.committed(kafka.topic) == 2)
    upstream.release()
    await_commit(kafka, 4)
