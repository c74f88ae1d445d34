"""The kafka input: what it reads, in which order, and when it commits."""

import json
import time

import pytest

from harness import Reply, cpu_seconds, eventually, stays
from harness.kafka import RealKafka
from harness.kafka_wire import NewRecord
from pipelines import mapped, under

# Named partitions spare most tests the seconds that joining a group takes.
INPUT = """
    input:
      kafka:
        addresses: ["${KAFKA}"]
        topics: ["${TOPIC}:0-1"]
        consumer_group: ${TOPIC}
        commit_period: 20ms
"""
TO_FILE = INPUT + "    output:\n      file: {path: out.txt}\n"
TO_UPSTREAM = INPUT + "    output:\n      http_client: {url: '${UPSTREAM}/post', timeout: 60s}\n"
FUSSY = mapped('root = if content().string().has_prefix("bad") { throw("no good") }', TO_FILE)


def fields(**values):
    return under("input.kafka", **values)


def in_group(kafka, **more):
    timing = {"heartbeat_interval": "100ms", "session_timeout": "4s"}
    return fields(topics=[kafka.topic], group=timing, **more)


def numbered(prefix, count):
    return [f"{prefix}{n}" for n in range(count)]


def await_lines(eddy, count):
    eventually(lambda: len(eddy.lines("out.txt")) >= count, f"{count} lines")
    return eddy.lines("out.txt")


def await_commit(kafka, offset, partition=0):
    eventually(lambda: kafka.committed(kafka.topic, partition) == offset, f"offset {offset}")


def assigned(process):
    return process.metrics()("eddy_kafka_assigned_partitions")


def shut_down(process):
    process.terminate()
    assert process.wait() == 0


def test_metadata(eddy, kafka):
    headers = [("a", "1"), ("a", "2"), ("null", None), ("kafka_topic", "x"), ("Kafka_key", "x")]
    kafka.produce(NewRecord("one", "k", headers), NewRecord(None), partition=1)
    eddy(mapped("root = @\nroot.body = content().string()", TO_FILE))
    first, second = map(json.loads, await_lines(eddy, 2))

    milliseconds = first.pop("kafka_timestamp_unix_ms")
    assert abs(milliseconds / 1000 - time.time()) < 600
    assert first == {
        "a": "2",
        "null": None,
        "body": "one",
        "kafka_key": "k",
        "kafka_topic": kafka.topic,
        "kafka_partition": 1,
        "kafka_offset": 0,
        "kafka_lag": 1,
        "kafka_timestamp_unix": milliseconds // 1000,
        "kafka_tombstone_message": False,
    }
    assert (second["kafka_tombstone_message"], second["kafka_lag"], second["body"]) == (True, 0, "")


def test_multi_header(eddy, kafka):
    kafka.produce(NewRecord("", headers=[("a", "1"), ("b", "3"), ("a", "2")]))
    eddy(mapped("root = [@a, @b]", TO_FILE), fields(multi_header=True))
    assert await_lines(eddy, 1) == ['[["1","2"],["3"]]']


def test_a_group_resumes_where_it_stopped(eddy, kafka):
    settings = in_group(kafka, commit_period="1h")
    for partition in range(kafka.partitions):
        kafka.produce(*numbered(f"{partition}-", 200), partition=partition)
    first = eddy(TO_FILE, settings)
    lines = await_lines(eddy, 200 * kafka.partitions)
    shut_down(first)
    for partition in range(kafka.partitions):
        own = [line for line in lines if line.startswith(f"{partition}-")]
        assert own == numbered(f"{partition}-", 200)
        assert kafka.committed(kafka.topic, partition) == 200

    kafka.produce("later")
    eddy(TO_FILE)
    assert await_lines(eddy, len(lines) + 1) == [*lines, "later"]


def test_partitions_without_a_group_are_read_again(eddy, kafka):
    for partition in range(3):
        kafka.produce(f"in {partition}", partition=partition)
    settings = fields(topics=[f"{kafka.topic}:0, {kafka.topic}:2"])
    for runs in (1, 2):
        process = eddy(TO_FILE.replace("consumer_group: ${TOPIC}", ""), settings)
        await_lines(eddy, 2 * runs)
        shut_down(process)
    assert sorted(eddy.lines("out.txt")) == ["in 0", "in 0", "in 2", "in 2"]


def test_starting_at_the_end_skips_nothing_that_comes_later(eddy, kafka):
    kafka.produce("old")
    first = eddy(TO_FILE, fields(start_from_oldest=False))
    await_commit(kafka, 1)
    shut_down(first)
    kafka.produce("while away")
    eddy(TO_FILE, fields(start_from_oldest=False))
    assert await_lines(eddy, 1) == ["while away"]


def test_only_an_unbroken_run_of_acknowledgements_is_committed(eddy, kafka, upstream):
    upstream.hold("r2")
    kafka.produce(*numbered("r", 20))
    eddy(TO_UPSTREAM, fields(checkpoint_limit=5) | {"output.http_client.max_in_flight": 10})
    upstream.await_requests(7)
    await_commit(kafka, 2)
    assert stays(lambda: len(upstream.requests) == 7 and kafka.committed(kafka.topic) == 2)
    upstream.release()
    await_commit(kafka, 20)
    assert sorted(upstream.bodies) == sorted(numbered("r", 20))


def test_a_stuck_partition_is_paused_while_the_others_go_on(eddy, kafka, upstream):
    # Past the 4 MiB that a partition is read ahead, and within the 5 MiB that the mock keeps.
    backlog = [f"{n:03} ".ljust(50_000, "x") for n in range(96)]
    for start in range(0, len(backlog), 4):
        kafka.produce(*backlog[start : start + 4])
    upstream.hold(backlog[0])
    process = eddy(TO_UPSTREAM, fields(checkpoint_limit=1))
    eventually(lambda: process.metrics()("eddy_kafka_paused_partitions") == 1, "a pause")

    kafka.produce("other", partition=1)
    await_commit(kafka, 1, partition=1)
    upstream.release()
    await_commit(kafka, len(backlog))
    assert [body[:5] for body in upstream.bodies if body != "other"] == [b[:5] for b in backlog]
    assert process.metrics()("eddy_kafka_paused_partitions") == 0


def test_a_temporary_failure_is_retried_in_order(eddy, kafka, upstream):
    upstream.answer(Reply(200), Reply(503), Reply(503), Reply(200))
    kafka.produce("a", "b", "c")
    eddy(TO_UPSTREAM, {"output.http_client.retries": 0})
    await_commit(kafka, 3)
    assert upstream.bodies == ["a", "b", "b", "b", "c"]


def test_a_crash_loses_nothing(eddy, kafka, upstream):
    upstream.hold("b")
    kafka.produce("a", "b", "c")
    first = eddy(TO_UPSTREAM)
    upstream.await_requests(2)
    await_commit(kafka, 1)
    first.process.kill()
    first.wait()
    upstream.release()
    eddy(TO_UPSTREAM)
    await_commit(kafka, 3)
    assert upstream.bodies == ["a", "b", "b", "c"]


def test_shutdown_finishes_what_is_under_way(eddy, kafka, upstream):
    upstream.hold()
    kafka.produce("a")
    process = eddy(TO_UPSTREAM, fields(commit_period="1h"))
    upstream.await_requests(1)
    process.terminate()
    process.await_log_line("shutting down")
    upstream.release()
    assert process.wait() == 0
    assert kafka.committed(kafka.topic) == 1


def test_shutdown_leaves_what_keeps_failing_to_the_next_reader(eddy, kafka, upstream):
    upstream.answer(Reply(200), Reply(503))
    kafka.produce("a", "b", "c")
    process = eddy(TO_UPSTREAM, {"output.http_client.retries": 0})
    upstream.await_requests(3)
    shut_down(process)
    assert kafka.committed(kafka.topic) == 1


def test_shutdown_does_not_wait_for_a_kafka_output_that_is_stuck(eddy, mock_kafka):
    mock_kafka.create_topic("copies")
    mock_kafka.fail_topic("copies", "LEADER_NOT_AVAILABLE")
    mock_kafka.produce("a", "b")
    config = INPUT + "    output:\n      kafka: {addresses: ['${KAFKA}'], topic: copies}\n"
    process = eddy(config, ready=False)
    eventually(lambda: process.metrics()("eddy_kafka_queued_records") == 2, "both to be sent")
    shut_down(process)
    assert mock_kafka.committed(mock_kafka.topic) is None


def test_a_second_member_takes_over_partitions(eddy, kafka, upstream):
    upstream.handler = lambda _: time.sleep(0.002) or Reply()
    first = eddy(TO_UPSTREAM, in_group(kafka, commit_period="1h"))
    eventually(lambda: assigned(first) == kafka.partitions, "the first to have all partitions")
    second = eddy(TO_UPSTREAM, in_group(kafka))
    sent = []

    def send_more_until_shared():
        partition = len(sent) % kafka.partitions
        sent.append(f"r{len(sent)}")
        kafka.produce(sent[-1], partition=partition)
        shares = assigned(first), assigned(second)
        return all(shares) and sum(shares) == kafka.partitions

    eventually(send_more_until_shared, "the partitions to be shared", timeout=60)
    eventually(lambda: set(upstream.bodies) == set(sent), "every record")
    # The mock refuses commits during a rebalance.
    if isinstance(kafka, RealKafka):
        shut_down(first)
        shut_down(second)
        assert sorted(upstream.bodies) == sorted(sent)


def test_reading_goes_on_after_an_outage(eddy, mock_kafka):
    mock_kafka.down()
    process = eddy(TO_FILE, ready=False)
    process.await_log_line("Kafka error")
    for count, text in enumerate(["first", "second"], 1):
        mock_kafka.up()
        mock_kafka.produce(text)
        await_commit(mock_kafka, count)
        mock_kafka.down()
    assert eddy.lines("out.txt") == ["first", "second"]
    shut_down(process)


def test_a_reload_repeats_nothing(eddy, kafka):
    kafka.produce("a")
    process = eddy(TO_FILE, fields(commit_period="1h"))
    await_lines(eddy, 1)
    assert process.reload() is None
    kafka.produce("b")
    assert await_lines(eddy, 2) == ["a", "b"]


def test_batches_are_not_held_to_the_checkpoint_limit(eddy, kafka):
    kafka.produce(*numbered("r", 6))
    batching = {"count": 3, "processors": [{"mapping": "root = [batch_index(), batch_size()]"}]}
    eddy(TO_FILE, fields(checkpoint_limit=1, batching=batching))
    await_commit(kafka, 6)
    assert [line for line in eddy.lines("out.txt") if line] == ["[0,3]", "[1,3]", "[2,3]"] * 2


def test_a_permanent_failure_goes_to_the_dead_letter_topic(eddy, kafka):
    dead = f"{kafka.topic}-dead"
    kafka.create_topic(dead)
    headers = [("Trace", "t"), ("dead_letter_offset", "stale")]
    kafka.produce("a", NewRecord(b"bad \xff", "key", headers), "b")
    process = eddy(FUSSY, fields(dead_letter_topic=dead))
    await_commit(kafka, 3)

    (letter,) = kafka.records(dead)
    assert "no good" in letter.headers.pop("dead_letter_error")
    assert (letter.key, letter.value) == (b"key", b"bad \xff")
    assert letter.headers == {
        "Trace": "t",
        "dead_letter_pipeline": "pipeline",
        "dead_letter_topic": kafka.topic,
        "dead_letter_partition": "0",
        "dead_letter_offset": "1",
    }
    assert eddy.lines("out.txt") == ["a", "b"]
    assert process.metrics()("eddy_kafka_dead_letters_total") == 1


def test_the_offset_waits_for_the_dead_letter(eddy, mock_kafka):
    mock_kafka.create_topic("dead")
    mock_kafka.fail_topic("dead", "LEADER_NOT_AVAILABLE")
    mock_kafka.produce("a", "bad", "b")
    eddy(FUSSY, fields(dead_letter_topic="dead"))
    await_lines(eddy, 2)
    await_commit(mock_kafka, 1)
    assert stays(lambda: mock_kafka.committed(mock_kafka.topic) == 1)
    mock_kafka.fail_topic("dead", "NO_ERROR")
    await_commit(mock_kafka, 3)
    assert mock_kafka.values("dead") == ["bad"]


def test_without_replays_a_temporary_failure_is_a_dead_letter(eddy, mock_kafka, upstream):
    upstream.answer(Reply(503), Reply(200))
    mock_kafka.produce("a", "b")
    settings = fields(auto_replay_nacks=False, dead_letter_topic="dead")
    eddy(TO_UPSTREAM, settings | {"output.http_client.retries": 0})
    await_commit(mock_kafka, 2)
    assert (upstream.bodies, mock_kafka.values("dead")) == (["a", "b"], ["a"])


@pytest.mark.parametrize("topic_refuses", [False, True])
def test_otherwise_it_goes_aside_in_the_journal(eddy, mock_kafka, upstream, topic_refuses):
    upstream.answer(Reply(400), Reply(200))
    mock_kafka.produce(NewRecord("a", "key"), "b")
    mock_kafka.fail_produce("MSG_SIZE_TOO_LARGE")
    settings = fields(dead_letter_topic="dead") if topic_refuses else {}
    eddy(TO_UPSTREAM, settings | {"output.http_client.headers.Key": "${! @kafka_key }"})
    await_commit(mock_kafka, 2)
    assert upstream.bodies == ["a", "b"]

    retried = eddy.command("journal", "retry", "--all")
    assert retried.returncode == 0, retried.stderr
    upstream.await_requests(3)
    assert (upstream.bodies[2], upstream.requests[2].headers["Key"]) == ("a", "key")


def test_a_record_without_a_time_has_none_in_seconds_either(eddy, mock_kafka):
    mock_kafka.produce("a", at=-0.001)
    eddy(mapped("root = [@kafka_timestamp_unix, @kafka_timestamp_unix_ms]", TO_FILE))
    await_lines(eddy, 1)
    assert eddy.json_lines("out.txt") == [[-1, -1]]


def test_an_idle_consumer_does_not_spin(eddy, mock_kafka):
    mock_kafka.produce("a")
    pid = eddy(TO_FILE, fields(commit_period="1s")).process.pid
    await_lines(eddy, 1)
    eventually(lambda: mock_kafka.committed(mock_kafka.topic) == 1, "the commit")

    # TSan takes 0.3 s of CPU, once, to look up the symbols of a report that it then suppresses.
    def has_a_quiet_second():
        before = cpu_seconds(pid)
        return stays(lambda: cpu_seconds(pid) - before < 0.1, seconds=1)

    eventually(has_a_quiet_second, "the consumer to rest")


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("topics: [a]", "need a consumer_group"),
        ("topics: []", "at least one topic"),
        ("topics: [a, 'b:0'], consumer_group: g", "not both"),
        ("topics: ['a:3-1']", "a range as a:0-3"),
        ("topics: ['a:x']", "a partition as a:0"),
        ("topics: ['a:0-2000000000']", "a range as a:0-3"),
        ("topics: ['^a.*'], consumer_group: g", "a topic's name"),
        ("topics: ['a:1'], dead_letter_topic: a", "is among the topics"),
        ("topics: ['a:1'], group: {heartbeat_interval: 1m}", "shorter than session_timeout"),
        ("topics: ['a:1'], extract_tracing_map: x", "extract_tracing_map"),
    ],
)
def test_lint(eddy, given, complaint):
    linted = eddy.lint(f"input: {{kafka: {{addresses: ['localhost:9092'], {given}}}}}")
    assert linted.returncode == 1
    assert complaint in linted.stdout + linted.stderr


@pytest.mark.parametrize(
    ("component", "brokers"), [("kafka", "addresses"), ("kafka_franz", "seed_brokers")]
)
def test_lint_reads_certificates_and_keys(eddy, authority, component, brokers):
    def lint(**tls):
        settings = {brokers: ["localhost:9092"], "topics": ["a:0"], "tls": tls}
        return eddy.lint(json.dumps({"input": {component: settings}, "output": {"drop": {}}}))

    own, other = authority.issue(), authority.issue("other")
    (eddy.folder / "cut.pem").write_text(authority.cert.read_text()[:200])
    for wrong in (
        lint(root_cas="junk"),
        lint(root_cas_file="cut.pem"),
        lint(client_certs=[{"cert_file": str(own.cert), "key": "secret-junk"}]),
        lint(client_certs=[{"cert_file": str(own.cert), "key_file": str(other.key)}]),
    ):
        said = wrong.stdout + wrong.stderr
        assert (wrong.returncode, f"{component}.tls" in said, "secret" in said) == (1, True, False)
    assert lint(root_cas_file=str(authority.cert), client_certs=[own.files]).returncode == 0
    assert lint(root_cas_file="on-another-machine.pem").returncode == 0
