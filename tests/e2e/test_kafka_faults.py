"""With Kafka down or failing nobody gets a 2xx, and service resumes by itself."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import assert_problem, eventually, stays
from pipelines import ARCHIVE, PROXY_WITH_ARCHIVE

DEADLINE = "input.http_server.timeout"
PATIENT = {DEADLINE: "15s"}


def test_kafka_down_at_start(eddy, kafka, upstream):
    kafka.down()
    proxy = eddy(PROXY_WITH_ARCHIVE, PATIENT, ready=False)
    assert stays(lambda: not proxy.is_ready())
    for _ in range(4):
        assert_problem(proxy.post("refused"), 503)

    kafka.up()
    proxy.await_ready()
    assert proxy.post("accepted").text == "up:accepted"
    assert upstream.bodies == kafka.values() == ["accepted"]


def test_kafka_lost_and_back(eddy, kafka, upstream):
    proxy = eddy(PROXY_WITH_ARCHIVE, PATIENT)
    assert proxy.post("before").status == 200

    kafka.down()
    proxy.await_not_ready()
    for _ in range(4):
        assert_problem(proxy.post("during"), 503)
    assert proxy.get("/ping").status == 200

    kafka.up()
    proxy.await_ready()
    assert proxy.post("after").status == 200
    assert upstream.bodies == ["before", "after"]
    assert kafka.values() == ["after", "before"]


def test_every_success_across_an_outage_has_its_record(eddy, kafka):
    proxy = eddy(ARCHIVE, {DEADLINE: "1s"})
    numbers, done, answers = itertools.count(), threading.Event(), []

    def call():
        for _ in range(5000):
            if done.wait(0.02):
                return
            body = str(next(numbers))
            answers.append((body, proxy.post(body).status))

    def await_answers(count, *statuses):
        start = len(answers)
        eventually(
            lambda: sum(status in statuses for _, status in answers[start:]) >= count,
            f"{count} answers among {statuses}",
            timeout=60,
        )

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call) for _ in range(4)]
        try:
            await_answers(20, 200)
            kafka.down()
            first_while_down = next(numbers)
            await_answers(20, 502, 503, 504)
            while_down = {status for body, status in answers if int(body) > first_while_down}
            kafka.up()
            await_answers(20, 200)
        finally:
            done.set()
    for caller in callers:
        caller.result()

    assert while_down <= {502, 503, 504}
    assert {body for body, status in answers if status == 200} <= set(kafka.values())


def test_where_nobody_waits_records_outlast_an_outage(eddy, kafka):
    kafka.down()
    config = """
        input:
          stdin: {}
        output:
          kafka:
            addresses: ["${KAFKA}"]
            topic: ${TOPIC}
    """
    proxy = eddy(config, ready=False)
    proxy.feed("a\nb\n")
    proxy.end_input()
    assert stays(lambda: proxy.process.poll() is None)
    kafka.up()
    assert proxy.wait() == 0
    assert kafka.values() == ["a", "b"]


def test_the_response_waits_for_the_delivery_report(eddy, mock_kafka, upstream):
    proxy = eddy(PROXY_WITH_ARCHIVE)
    assert proxy.post("warm-up").status == 200
    mock_kafka.delay(0.5)
    start = time.monotonic()
    assert proxy.post("hello").text == "up:hello"
    assert time.monotonic() - start >= 0.5


def test_a_late_report_gives_504_and_the_archive_copy_goes_on(eddy, mock_kafka):
    proxy = eddy(ARCHIVE, {DEADLINE: "300ms"})
    mock_kafka.delay(1)
    assert_problem(proxy.post("late"), 504)
    mock_kafka.delay(0)
    assert eventually(mock_kafka.values, "the record") == ["late"]


def test_the_archive_copy_goes_on_when_the_caller_hangs_up(eddy, mock_kafka, upstream):
    proxy = eddy(PROXY_WITH_ARCHIVE)
    mock_kafka.fail_produce(*["NOT_ENOUGH_REPLICAS"] * 3)
    caller = proxy.begin("hello")
    upstream.await_requests(1)
    caller.hang_up()
    assert eventually(mock_kafka.values, "the record") == ["hello"]


@pytest.mark.parametrize("error", ["NOT_ENOUGH_REPLICAS", "NOT_LEADER_FOR_PARTITION", "_TRANSPORT"])
def test_a_passing_error_is_ridden_out(eddy, mock_kafka, upstream, error):
    proxy = eddy(PROXY_WITH_ARCHIVE, PATIENT)
    mock_kafka.fail_produce(error)
    assert proxy.post("hello").text == "up:hello"
    assert upstream.bodies == mock_kafka.values() == ["hello"]


@pytest.mark.parametrize(
    ("error", "status"), [("INVALID_RECORD", 502), ("MSG_SIZE_TOO_LARGE", 413)]
)
def test_a_refused_record_fails_its_own_request_only(eddy, mock_kafka, upstream, error, status):
    proxy = eddy(PROXY_WITH_ARCHIVE, PATIENT)
    mock_kafka.fail_produce(error)
    assert_problem(proxy.post("refused"), status)
    assert proxy.post("accepted").status == 200
    assert mock_kafka.values() == ["accepted"]


def test_service_resumes_after_an_error_that_is_fatal_to_the_producer(eddy, mock_kafka):
    proxy = eddy(ARCHIVE, PATIENT)
    mock_kafka.fail_produce("OUT_OF_ORDER_SEQUENCE_NUMBER")
    acknowledged = proxy.post("unlucky").status == 200
    eventually(lambda: proxy.post("later").status == 200, "a new producer")
    assert set(mock_kafka.values()) == ({"later", "unlucky"} if acknowledged else {"later"})


LINES = """
    input: {stdin: {}}
    output:
      kafka:
        addresses: ["${KAFKA}"]
        topic: ${TOPIC}
        key: one partition
"""


def in_stored_order(kafka):
    return [record.value.decode() for record in kafka.records()]


def test_lines_keep_their_order_through_an_outage_that_outlasts_their_timeout(eddy, mock_kafka):
    reader = eddy(LINES, {"output.kafka.timeout": "500ms"})
    mock_kafka.down()
    fed = []

    def feed_until_reported():
        fed.append(str(len(fed)))
        reader.feed(f"{fed[-1]}\n")
        return "Kafka broker cannot be reached" in reader.log

    eventually(feed_until_reported, "the outage to last a second")
    mock_kafka.up()
    reader.end_input()
    assert reader.wait() == 0
    assert in_stored_order(mock_kafka) == fed


@pytest.mark.parametrize(
    "errors",
    [["OUT_OF_ORDER_SEQUENCE_NUMBER"], ["NOT_ENOUGH_REPLICAS"] * 3],
    ids=["fatal", "spent"],
)
def test_lines_keep_their_order_when_the_producer_gives_up(eddy, mock_kafka, errors):
    mock_kafka.fail_produce(*errors)
    lines = [str(n) for n in range(3000)]
    done = eddy.run(LINES, {"output.kafka.max_retries": 1}, stdin="\n".join(lines))
    assert done.returncode == 0
    assert list(dict.fromkeys(in_stored_order(mock_kafka))) == lines


def test_a_refused_batch_is_not_blamed_on_each_of_its_records(eddy, mock_kafka):
    # The first record leaves at once, and the rest follow as one batch.
    mock_kafka.fail_produce("NO_ERROR", "MSG_SIZE_TOO_LARGE")
    made = {"mapping": "root = counter()", "count": 10, "batch_size": 10, "interval": ""}
    done = eddy.run(LINES, {"input": {"generate": made}})
    assert done.returncode == 0
    assert sorted(map(int, mock_kafka.values())) == list(range(1, 11))
    assert "dead letters" not in done.stderr
