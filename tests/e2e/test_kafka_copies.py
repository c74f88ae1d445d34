"""What a record keeps on its way through eddy: nulls, repeated headers, its time and its labels."""

import gzip
import json
import time

import pytest

from harness import Reply, assert_problem, eventually
from harness.kafka_wire import NewRecord
from pipelines import ARCHIVE, under

INPUT = {
    "kafka": {"addresses": ["${KAFKA}"], "topics": ["${TOPIC}:0"], "consumer_group": "${TOPIC}"}
}
COPY = {"addresses": ["${KAFKA}"], "topic": "${TOPIC}-copy", "key": "${! @kafka_key }"}
COPY |= {"partitioner": "manual", "partition": "0"}
JSON = '{"a":1}'


def config(mapping="", output=None, **more):
    steps = [{"mapping": mapping}] if mapping else []
    output = output or {"kafka": COPY}
    return json.dumps({"input": INPUT, "pipeline": {"processors": steps}, "output": output, **more})


def written(kafka, count, topic=None):
    """Records as kcat shows them, which keeps nulls and repeats."""

    def read():
        to_end = ["-o", "beginning", "-e", "-X", "fetch.wait.max.ms=10"]
        lines = kafka._kcat("-C", "-J", "-t", topic or kafka.topic, *to_end).split("\n")
        found = [json.loads(line) for line in lines if line]
        return len(found) >= count and found

    return eventually(read, f"{count} records")


def values(record, name):
    flat = record["headers"]
    pairs = zip(flat[::2], flat[1::2], strict=True)
    return [content for key, content in pairs if key.lower() == name.lower()]


@pytest.fixture
def copied(eddy, kafka):
    """Runs a config over some records, and gives those that it writes."""

    def run(pipeline, *records, settings=None):
        kafka.create_topic(f"{kafka.topic}-copy")
        kafka.produce(*records)
        eddy(pipeline, settings)
        return written(kafka, len(records), f"{kafka.topic}-copy")

    return run


WAYS = {
    "direct": config(),
    "metadata edited": config('meta = @.without("kafka_tombstone_message")'),
    "memory": config(buffer={"memory": {}}),
    "sqlite": config(buffer={"sqlite": {}}),
    "spool": config(output={"spool": {"output": {"kafka": COPY}}}),
    "batching": config(output={"kafka": {**COPY, "batching": {"count": 3}}}),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_copy_keeps_nulls_and_repeats(copied, kafka, way):
    headers = [("a", "1"), ("a", None), ("a", ""), ("null", None), ("page_token", "p2")]
    records = NewRecord(None, "k", headers), NewRecord("", ""), NewRecord("x")
    found = copied(WAYS[way], *records)
    assert [(one["key"], one["payload"]) for one in found] == [("k", None), ("", ""), (None, "x")]
    assert values(found[0], "a") == ["1", None, ""]
    assert values(found[0], "null") == [None]
    assert values(found[0], "page_token") == ["p2"]


def test_lists_of_multi_header_are_written_as_headers(copied, kafka):
    record = NewRecord("x", headers=[("a", "1"), ("b", "3"), ("a", "2")])
    (found,) = copied(config(), record, settings={"input.kafka.multi_header": True})
    assert (values(found, "a"), values(found, "b")) == (["1", "2"], ["3"])


def test_the_config_decides_what_is_a_tombstone(copied, kafka):
    mapping = """
root = if @kafka_key == "revived" { "back" }
meta kafka_tombstone_message = match @kafka_key { "deleted" => true, "emptied" => false }
"""
    labelled = NewRecord(gzip.compress(b"x"), "deleted", [("Content-Encoding", "gzip")])
    found = copied(
        config(mapping), NewRecord(None, "revived"), labelled, NewRecord(None, "emptied")
    )
    assert [one["payload"] for one in found] == ["back", None, ""]
    assert values(found[1], "Content-Encoding") == []


def test_null_never_becomes_text(copied, kafka):
    mapping = 'meta set = null\nroot = [@null, meta("null"), meta().null]'
    output = {"kafka": {**COPY, "key": '${! meta("kafka_key") }'}}
    (found,) = copied(config(mapping, output), NewRecord("x", headers=[("null", None)]))
    assert (found["key"], values(found, "set")) == (None, [None])
    assert found["payload"] == "[null,null,null]"


def test_a_request_keeps_its_repeated_headers_and_cannot_ask_for_a_tombstone(eddy, kafka):
    headers = [("X-Tag", "a"), ("x-tag", "b"), ("kafka_tombstone_message", "true")]
    assert eddy(ARCHIVE).post("x", "/post?kafka_tombstone_message=true", headers).status == 200
    (found,) = written(kafka, 1)
    assert (values(found, "X-Tag"), found["payload"]) == (["a", "b"], "x")


def test_repeated_headers_reach_a_service_and_null_ones_do_not(eddy, kafka, upstream):
    kafka.produce(NewRecord("x", headers=[("x-tag", "a"), ("x-tag", "b"), ("x-null", None)]))
    client = {"url": "${UPSTREAM}", "metadata": {"include_prefixes": ["x-"]}}
    eddy(config(output={"http_client": client}))
    upstream.await_requests(1)
    sent = upstream.only_request.headers
    assert (sent.all("X-Tag"), "X-Null" in sent) == (["a", "b"], False)


def test_repeats_pass_through_request_and_reply(eddy, kafka, upstream):
    kafka.create_topic(replies := f"{kafka.topic}-replies")
    upstream.answer(Reply(headers=[("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")]))
    client = {"url": "${UPSTREAM}", "propagate_response": True}
    client["metadata"] = {"include_prefixes": ["X-"]}
    eddy(config('root = @"X-Tag"', {"http_client": client}))
    asking = {"propagate_response": True, "reply_topic": replies}
    front = under("output.kafka", partitioner="manual", partition="0", **asking)
    front["input.http_server.timeout"] = "30s"
    response = eddy(ARCHIVE, front).post("x", headers=[("X-Tag", "a"), ("X-Tag", "b")])
    assert response.headers.all("Set-Cookie") == ["a=1", "b=2"]
    sent = upstream.only_request
    assert (sent.headers.all("X-Tag"), sent.text) == (["a", "b"], "a")


def test_a_dead_letter_keeps_nulls_and_repeats(copied, kafka):
    settings = {"input.kafka.dead_letter_topic": f"{kafka.topic}-copy"}
    record = NewRecord(None, "", [("a", None), ("a", "1")])
    (found,) = copied(config('root = throw("no")', {"drop": {}}), record, settings=settings)
    assert (found["key"], found["payload"], values(found, "a")) == ("", None, [None, "1"])


@pytest.mark.parametrize(("field", "unit"), [("timestamp", 1000), ("timestamp_ms", 1)])
def test_the_time_of_a_record_can_be_set(eddy, kafka, field, unit):
    proxy = eddy(ARCHIVE, {f"output.kafka.{field}": "${! this.at }"})
    at = (int(time.time()) - 3600) * 1000 + 250
    assert proxy.post(json.dumps({"at": at / unit})).status == 200
    for bad in ("soon", None, -5, 1e18):
        response = proxy.post(json.dumps({"at": bad}))
        assert_problem(response, 400)
        assert "timestamp" in response.text
    assert [one["ts"] for one in written(kafka, 1)] == [at]


@pytest.mark.parametrize("field", ["timestamp", "timestamp_ms"])
def test_a_time_of_zero_stays_in_1970_and_no_time_is_now(eddy, mock_kafka, field):
    before = int(time.time() * 1000)
    proxy = eddy(ARCHIVE, {f"output.kafka.{field}": "${! this.at }"})
    assert [proxy.post(json.dumps({"at": at})).status for at in (0, -1)] == [200, 200]
    zero, unset = sorted(one["ts"] for one in written(mock_kafka, 2))
    assert (zero, unset >= before) == (1, True)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [({"timestamp": "1", "timestamp_ms": "1"}, "set either"), ({"timestamp": "soon"}, "a number")],
)
def test_a_time_that_cannot_work_is_a_config_error(eddy, fields, complaint):
    done = eddy.lint(
        config(
            output={"kafka": {"addresses": ["127.0.0.1:1"], "topic": "t", **fields}},
            input={"stdin": {}},
        )
    )
    assert done.returncode != 0
    assert complaint in done.stdout + done.stderr


STALE = [
    *(
        ("Content-Encoding", coding)
        for coding in ("gzip", "deflate", "zstd", "br", "snappy", "lz4")
    ),
    ("content-encoding", "GZIP"),
    ("Content-Type", "multipart/form-data"),
    ("Content-Type", "multipart/form-data; boundary=gone"),
]


@pytest.mark.parametrize("mapping", ["", "root = this"])
def test_a_stale_label_is_ignored_and_not_passed_on(copied, kafka, mapping):
    found = copied(config(mapping), *(NewRecord(JSON, headers=[label]) for label in STALE))
    for one in found:
        assert (one["payload"], values(one, "Content-Encoding")) == (JSON, [])
        assert values(one, "Content-Type") == (["application/json"] if mapping else [])


def test_a_true_label_stays_until_the_value_changes(copied, kafka):
    packed = gzip.compress(JSON.encode())
    headers = [("content-encoding", "gzip"), ("content-length", str(len(packed)))]
    records = NewRecord(packed, "same", headers), NewRecord(packed, "mapped", headers)
    same, changed = copied(config('root = if @kafka_key == "mapped" { this }'), *records)
    assert (same["payload"].encode("latin-1"), values(same, "Content-Encoding")) == (
        packed,
        ["gzip"],
    )
    assert changed["payload"] == JSON
    assert values(changed, "Content-Encoding") + values(changed, "Content-Length") == []


def test_a_services_labels_are_not_written_beside_another_body(eddy, kafka, upstream):
    upstream.answer(Reply(body=gzip.compress(JSON.encode()), headers={"Content-Encoding": "gzip"}))
    call = {"url": upstream.url, "extract_headers": {"include_patterns": [".*"]}}
    steps = [{"http": call}, {"mapping": "root = this"}]
    assert eddy(ARCHIVE, {"pipeline.processors": steps}).post("x").status == 200
    (found,) = written(kafka, 1)
    assert (found["payload"], values(found, "Content-Encoding")) == (JSON, [])
    assert values(found, "Content-Type") == ["application/json"]


def test_a_label_that_the_config_copies_follows_the_value(eddy, kafka):
    steps = [{"mapping": 'meta "Content-Type" = header("Content-Type")\nroot = this'}]
    label = {"Content-Type": "application/json; charset=ISO-8859-1"}
    proxy = eddy(ARCHIVE, {"pipeline.processors": steps})
    assert proxy.post(b'"Zo\xeb"', headers=label).status == 200
    (found,) = written(kafka, 1)
    assert values(found, "Content-Type") == ["application/json; charset=utf-8"]
