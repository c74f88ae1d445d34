"""A record that ends the process at each start is set aside, and its neighbours are not."""

from harness import Reply, eventually

READER = """
    input:
      kafka:
        addresses: ["${KAFKA}"]
        topics: ["${TOPIC}:0-1"]
        consumer_group: readers
        commit_period: 1h
        dead_letter_topic: dead
    output:
      http_client: {url: "${UPSTREAM}", timeout: 1m, max_in_flight: 64}
"""

FIRST = ["a", "b", "fatal", "c", "d"]
SECOND = ["e", "f", "g"]


def crash_once(eddy, upstream):
    """Kills eddy while the upstream holds the fatal record, as a crash on that record would."""
    before = upstream.bodies.count("fatal")
    reader = eddy(READER)
    eventually(lambda: upstream.bodies.count("fatal") > before, "the fatal record")
    reader.process.kill()
    reader.wait()


def start_with_records(mock_kafka, upstream):
    mock_kafka.create_topic("dead")
    mock_kafka.produce(*FIRST)
    mock_kafka.produce(*SECOND, partition=1)
    upstream.answer(Reply())
    upstream.hold("fatal")


def test_a_record_in_flight_at_three_crashes_is_set_aside(eddy, mock_kafka, upstream):
    start_with_records(mock_kafka, upstream)
    for _ in range(3):
        crash_once(eddy, upstream)

    reader = eddy(READER)
    eventually(lambda: reader.metrics()("output_sent") == 7, "the other records")
    (letter,) = eventually(lambda: mock_kafka.records("dead"), "the dead letter")
    assert letter.value == b"fatal"
    assert "three crashes" in letter.headers["dead_letter_error"]
    reader.terminate()
    assert reader.wait() == 0
    assert upstream.bodies.count("fatal") == 3
    assert [mock_kafka.committed("readers", n) for n in (0, 1)] == [5, 3]


def test_two_crashes_set_nothing_aside(eddy, mock_kafka, upstream):
    start_with_records(mock_kafka, upstream)
    for _ in range(2):
        crash_once(eddy, upstream)

    upstream.release()
    reader = eddy(READER)
    eventually(lambda: reader.metrics()("output_sent") == 8, "every record")
    assert mock_kafka.records("dead") == []
