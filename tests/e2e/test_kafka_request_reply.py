"""A front that holds its callers until a worker replies through Kafka."""

import gzip
import json
import struct
import time

import pytest

from harness import ROOT, Reply, assert_problem, eventually, in_parallel, request_bytes, stays
from harness.kafka_wire import NewRecord
from pipelines import mapped, under

FRONT = """
    input:
      http_server: {timeout: 30s}
    output:
      kafka:
        addresses: ["${KAFKA}"]
        topic: ${TOPIC}
        propagate_response: true
        reply_topic: ${TOPIC}-replies
"""
READER = """
    input:
      kafka:
        addresses: ["${KAFKA}"]
        topics: ["${TOPIC}:0-${LAST}"]
        consumer_group: ${TOPIC}
        commit_period: 20ms
"""
WORKER = READER + "    output:\n      sync_response: {}\n"
RELAY = (
    READER
    + """    output:
      http_client: {url: "${UPSTREAM}/post", propagate_response: true, retries: 0, timeout: 30s}
"""
)
SHOUT = mapped("root = content().uppercase()", WORKER)


@pytest.fixture
def cluster(request):
    found = request.getfixturevalue("kafka" if "kafka" in request.fixturenames else "mock_kafka")
    found.create_topic(replies(found))
    return found


@pytest.fixture
def start(eddy, cluster):
    return lambda config, settings=None: eddy(config, settings, LAST=cluster.partitions - 1)


def replies(kafka):
    return f"{kafka.topic}-replies"


def await_records(kafka, count, topic=None):
    return eventually(lambda: len(found := kafka.records(topic)) >= count and found, "records")


def reply_to(request, value, *headers):
    correlation = ("kafka_correlationId", request.headers["kafka_correlationId"])
    return NewRecord(value, headers=[correlation, *headers])


def asking(topic, value="x", *headers):
    return NewRecord(value, headers=[("kafka_replyTopic", topic), *headers])


def test_fronts_share_the_topics(start, kafka):
    start(SHOUT)
    fronts = [start(FRONT), start(FRONT)]
    answers = in_parallel(40, lambda n: fronts[n % 2].post(f"call {n}"))
    assert [(one.status, one.text) for one in answers] == [(200, f"CALL {n}") for n in range(40)]
    for front in fronts:
        eventually(lambda f=front: f.metrics()("eddy_kafka_ignored_replies_total") == 20, "others")
        assert front.metrics()("eddy_kafka_awaited_replies") == 0


def test_replies_in_reverse_with_one_missing(start, mock_kafka):
    front = start(FRONT, {"input.http_server.timeout": "10s"})
    calls = [front.begin(str(n)) for n in range(100)]
    requests = sorted(await_records(mock_kafka, 100), key=lambda one: -int(one.value))
    answers = [reply_to(one, b"re:" + one.value) for one in requests if one.value != b"42"]
    mock_kafka.produce(*answers, topic=replies(mock_kafka))
    for n, call in enumerate(calls):
        if n == 42:
            assert_problem(call.response(), 504)
        else:
            assert call.response().text == f"re:{n}"


def test_late_repeated_and_foreign_replies_are_ignored(start, kafka):
    front = start(FRONT)
    left = front.begin("left")
    (late,) = await_records(kafka, 1)
    left.close()
    eventually(lambda: front.metrics()("eddy_kafka_awaited_replies") == 0, "the wait to end")

    call = front.begin("waits")
    (own,) = [one for one in await_records(kafka, 2) if one.value == b"waits"]
    foreign = NewRecord("foreign", headers=[("kafka_correlationId", b"\0\xff")])
    noise = [reply_to(late, "late"), foreign, NewRecord("bare"), NewRecord(None)]
    kafka.produce(*noise, reply_to(own, "own"), reply_to(own, "again"), topic=replies(kafka))
    assert call.response().text == "own"
    eventually(lambda: front.metrics()("eddy_kafka_ignored_replies_total") == 5, "the count")


def test_a_front_is_not_ready_until_it_hears_replies(eddy, start, mock_kafka):
    mock_kafka.produce(*["old"] * 3, topic=replies(mock_kafka))
    mock_kafka.fail_topic(replies(mock_kafka), "TOPIC_AUTHORIZATION_FAILED")
    front = eddy(FRONT, ready=False)
    front.await_log_line(f"cannot read the topic {replies(mock_kafka)}")
    assert not front.is_ready()
    assert_problem(front.post("early"), 503)
    assert mock_kafka.count() == 0

    start(SHOUT)
    mock_kafka.fail_topic(replies(mock_kafka), "NO_ERROR")
    front.await_ready()
    assert front.post("in time").text == "IN TIME"
    assert front.metrics()("eddy_kafka_ignored_replies_total") == 0


def test_a_caller_cannot_route_the_reply(start, mock_kafka):
    forged = {"kafka_replyTopic": "x", "kafka_correlationId": "x", "kafka_replyPartition": "x"}
    pairs = [f"{name}={value}" for name, value in forged.items()]
    front = start(mapped("meta = this", FRONT))
    plain = start(FRONT)
    headers = forged | {"Cookie": "; ".join(pairs)}
    body = json.dumps(forged | {"KAFKA_REPLYTOPIC": "x"})
    for process in (front, plain):
        process.connect().send(request_bytes(body, f"/post?{'&'.join(pairs)}", headers))

    for record in await_records(mock_kafka, 2):
        routing = {k: v for k, v in record.headers.items() if k.lower().startswith("kafka_")}
        assert len(routing.pop("kafka_correlationId")) == 32
        assert routing == {"kafka_replyTopic": replies(mock_kafka)}


def test_a_worker_sees_the_request(start, mock_kafka):
    start(mapped("root = [@http_server_verb, @http_server_request_path, @Tenant, this]", WORKER))
    headers = {"Tenant": "t1", "Content-Encoding": "gzip"}
    answer = start(FRONT).post(gzip.compress(b'{"a":1}'), headers=headers)
    assert answer.json() == ["POST", "/post", "t1", {"a": 1}]
    assert answer.headers["Content-Type"] == "application/json"


@pytest.mark.parametrize("status", [201, 404, 503])
def test_a_relayed_answer_reaches_the_caller(start, mock_kafka, upstream, status):
    cookies = [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")]
    body = bytes(range(256)) * 1000
    upstream.answer(Reply(status, body, [("Content-Type", "image/png"), *cookies]))
    start(RELAY)
    answer = start(FRONT).post("x", headers={"Content-Type": "text/csv"})
    assert (answer.status, answer.body) == (status, body)
    assert [(k, v) for k, v in answer.headers.fields if k != "Date"] == [
        ("Content-Type", "image/png"),
        *cookies,
        ("Content-Length", str(len(body))),
    ]
    assert upstream.only_request.headers["Content-Type"] == "text/csv"


def test_http_response_reaches_the_caller(start, mock_kafka):
    contract = "{type: json, source: upstream_stream, status: 202, headers: {X-Queue: fast}}"
    start(READER + f"    output:\n      http_response: {contract}\n")
    answer = start(FRONT).post('{"a":1}')
    assert (answer.status, answer.json(), answer.headers["X-Queue"]) == (202, {"a": 1}, "fast")
    assert answer.headers["Content-Type"].startswith("application/json")


def test_a_file_reaches_the_caller(start, mock_kafka):
    rest = """    pipeline:
      processors: [{label: saved, file_put: {directory: out, filename: a.csv}}]
    output:
      http_response: {type: file, source: upstream_artifact, producer: saved}
"""
    start(READER + rest)
    answer = start(FRONT).post("a,b\n" * 50_000)
    assert (answer.status, answer.text) == (200, "a,b\n" * 50_000)
    assert "a.csv" in answer.headers["Content-Disposition"]


def test_a_workers_failure_is_the_callers_error(start, mock_kafka, upstream):
    mapping = 'root = match this { "bad" => throw("no good"), "none" => deleted(), _ => this }'
    start(mapped(mapping, RELAY), {"input.kafka.dead_letter_topic": "dead"})
    front = start(FRONT)
    problem = assert_problem(front.post('"bad"'), 400)
    assert "no good" in problem["detail"]
    assert problem["request_id"] == mock_kafka.only_record().headers["eddy_request_id"]
    assert [one.value for one in await_records(mock_kafka, 1, "dead")] == [b'"bad"']

    nothing = front.post('"none"')
    assert (nothing.status, nothing.body) == (200, b"")
    upstream.stop()
    assert_problem(front.post("1"), 502, 503)


def test_a_reply_that_kafka_refuses_as_too_large_becomes_an_error(start, mock_kafka):
    call = start(FRONT).begin("x")
    await_records(mock_kafka, 1)
    mock_kafka.fail_produce("MSG_SIZE_TOO_LARGE")
    start(WORKER)
    assert_problem(call.response(), 502)


def test_the_offset_waits_for_the_reply(start, mock_kafka):
    mock_kafka.fail_topic(replies(mock_kafka), "LEADER_NOT_AVAILABLE")
    mock_kafka.produce("no request", asking(replies(mock_kafka)))
    worker = start(SHOUT)
    eventually(lambda: worker.metrics()("eddy_kafka_queued_records") == 1, "the reply to wait")
    eventually(lambda: mock_kafka.committed(mock_kafka.topic) == 1, "the first offset")
    assert stays(lambda: mock_kafka.committed(mock_kafka.topic) == 1)
    mock_kafka.fail_topic(replies(mock_kafka), "NO_ERROR")
    eventually(lambda: mock_kafka.committed(mock_kafka.topic) == 2, "the second offset")
    assert mock_kafka.values(replies(mock_kafka)) == ["X"]


def test_a_worker_answers_as_spring_expects(start, kafka):
    correlation = bytes(range(0x80, 0x90))
    routing = ("kafka_correlationId", correlation), ("kafka_replyPartition", struct.pack(">i", 3))
    kafka.produce(asking(replies(kafka), "hello", *routing))
    start(SHOUT)
    (reply,) = await_records(kafka, 1, replies(kafka))
    assert (reply.partition, reply.value) == (3, b"HELLO")
    assert reply.headers["kafka_correlationId"].encode("latin-1") == correlation


def test_a_request_that_cannot_be_answered_blocks_nothing(start, mock_kafka):
    topic = replies(mock_kafka)
    mock_kafka.fail_topic("missing", "UNKNOWN_TOPIC_OR_PART")
    mock_kafka.produce(
        asking("no topic!", "a"),
        asking("missing", "b"),
        asking(topic, "c", ("kafka_replyPartition", "1")),
        asking(topic, "d", ("kafka_replyPartition", struct.pack(">i", 99))),
        asking(topic, "e"),
    )
    start(SHOUT, {"input.kafka.dead_letter_topic": "dead"})
    eventually(lambda: mock_kafka.committed(mock_kafka.topic) == 5, "the offset")
    assert (mock_kafka.values("dead"), mock_kafka.values(topic)) == (list("abcd"), ["E"])


def test_a_reader_that_sets_no_responses_does_not_reply(start, mock_kafka):
    mock_kafka.produce(asking(replies(mock_kafka)))
    start(READER + "    output:\n      drop: {}\n")
    eventually(lambda: mock_kafka.committed(mock_kafka.topic) == 1, "the offset")
    assert mock_kafka.records(replies(mock_kafka)) == []


def test_other_workers_replies(start, mock_kafka):
    front = start(FRONT)
    extra = {
        b"plain": [("content-type", "text/csv"), ("__TypeId__", "Quote")],
        b"status": [("eddy_status", "201"), ("X-A", "1\r\nX-B: 2"), ("Content-Length", "9")],
        b"broken": [("eddy_status", "101")],
    }
    calls = [front.begin(name) for name in extra]
    answers = [reply_to(one, "ok", *extra[one.value]) for one in await_records(mock_kafka, 3)]
    mock_kafka.produce(*answers, topic=replies(mock_kafka))
    plain, status, broken = (call.response() for call in calls)
    assert (plain.status, plain.text, plain.headers["Content-Type"]) == (200, "ok", "text/csv")
    assert "__TypeId__" not in plain.headers
    assert (status.status, status.text, status.headers["X-A"]) == (201, "ok", "1  X-B: 2")
    assert_problem(broken, 502)


def test_a_retry_waits_as_long_as_the_worker_has_asked(start, mock_kafka):
    asking = {"addresses": ["${KAFKA}"], "topic": "${TOPIC}", "propagate_response": True}
    asking["reply_topic"] = "${TOPIC}-replies"
    retry = {"backoff": {"initial_interval": "1ms"}, "output": {"kafka": asking}}
    source = {"http_server": {"timeout": "30s"}}
    call = start(json.dumps({"input": source, "output": {"retry": retry}})).begin("x")
    (first,) = await_records(mock_kafka, 1)
    refused_at = time.monotonic()
    busy = reply_to(first, "", ("eddy_status", "503"), ("Retry-After", "2"))
    mock_kafka.produce(busy, topic=replies(mock_kafka))
    asked = await_records(mock_kafka, 2)
    assert time.monotonic() - refused_at >= 2
    mock_kafka.produce(*(reply_to(one, "ok") for one in asked), topic=replies(mock_kafka))
    assert call.response().text == "ok"


def test_the_outputs_timeout_ends_the_wait(start, mock_kafka):
    assert_problem(start(FRONT, under("output.kafka", timeout="1s")).post("x"), 504, 502)


def test_where_nobody_waits_no_reply_is_asked_for(eddy, cluster, mock_kafka):
    assert (
        eddy.run(FRONT.replace("http_server: {timeout: 30s}", "stdin: {}"), stdin="x\n").returncode
        == 0
    )
    assert list(mock_kafka.only_record().headers) == ["eddy_request_id"]


def test_the_shipped_front_and_worker(eddy, kafka):
    eddy(ROOT / "configs/worker.yaml")
    front = eddy(ROOT / "configs/front.yaml", {"input.http_server.timeout": "18s"})
    answer = front.post('{"item":"tea","quantity":3}', "/quotes")
    assert answer.json() == {"item": "tea", "cents": 750}
    assert "above 0" in assert_problem(front.post('{"item":"tea"}', "/quotes"), 400)["detail"]


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("propagate_response: true", "go together"),
        ("reply_topic: r", "go together"),
        ("propagate_response: true, reply_topic: t", "must differ"),
        ("propagate_response: true, reply_topic: '${! @to }'", "a topic's name"),
    ],
)
def test_lint(eddy, given, complaint):
    linted = eddy.lint(f"output: {{kafka: {{addresses: ['localhost:9092'], topic: t, {given}}}}}")
    assert linted.returncode == 1
    assert complaint in linted.stdout + linted.stderr
