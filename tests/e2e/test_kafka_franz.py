"""Where `kafka_franz` and `redpanda` differ from `kafka`."""

import json
import subprocess

import pytest

from harness import assert_problem, eventually
from harness.kafka_wire import NewRecord

both = pytest.mark.parametrize("name", ["kafka_franz", "redpanda"])
BROKERS = {"seed_brokers": ["${KAFKA}"]}


def writing(name, *processors, **fields):
    output = {name: BROKERS | {"topic": "${TOPIC}"} | fields, "processors": processors}
    return json.dumps({"input": {"http_server": {}}, "output": output})


def reading(name, mapping="root = content()", **fields):
    source = {name: BROKERS | {"topics": ["${TOPIC}"], "consumer_group": "${TOPIC}"} | fields}
    return json.dumps({"input": source, "pipeline": {"processors": [{"mapping": mapping}]}})


@both
def test_a_key_goes_where_the_java_client_sends_it(eddy, kafka, name):
    keys = [f"key-{n}" for n in range(20)]
    subprocess.run(
        ["kcat", "-P", "-K:", "-b", kafka.bootstrap, "-t", kafka.topic, "-Xpartitioner=murmur2"],
        input="".join(f"{key}:theirs\n" for key in keys).encode(),
        check=True,
    )
    proxy = eddy(writing(name, key="${! content() }"))
    assert {proxy.post(key).status for key in keys} == {200}
    places = [(record.key, record.partition) for record in kafka.records()]
    assert (len(places), len(set(places))) == (40, 20)


@both
def test_batches_are_compressed_and_idempotent(eddy, kafka, name):
    proxy = eddy(writing(name, partitioner="manual", partition="0"))
    assert proxy.post("x" * 5000).status == 200
    sent = kafka.first_batch(0)
    assert (sent.codec, sent.idempotent) == ("snappy", True)


@both
@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({}, set()),
        ({"include_prefixes": ["X-"]}, {"X-Tenant"}),
        ({"include_patterns": ["^(own|Authorization)$"]}, {"own"}),
    ],
)
def test_only_included_metadata_becomes_headers(eddy, kafka, name, metadata, expected):
    proxy = eddy(writing(name, {"mapping": 'meta own = "1"'}, metadata=metadata))
    headers = {"X-Tenant": "a", "Authorization": "Bearer secret", "Content-Type": "text/plain"}
    assert proxy.post("x", headers=headers).status == 200
    assert set(kafka.only_record().headers) == expected | {"eddy_request_id"}


@both
def test_a_large_record_is_refused_in_the_fields_own_name(eddy, mock_kafka, name):
    refused = eddy(writing(name, max_message_bytes="2KB")).post("x" * 3000)
    assert_problem(refused, 413)
    assert "max_message_bytes (2000)" in refused.text


@pytest.mark.parametrize(
    ("name", "key"),
    [("kafka_franz", "kafka_timestamp_unix_ms"), ("redpanda", "kafka_timestamp_ms")],
)
def test_records_are_read_and_committed(eddy, kafka, name, key):
    kafka.produce(NewRecord("one", headers=[("h", "v")]), at=1_000_000_000)
    proxy = eddy(reading(name, f"root = [content().string(), @h, @{key}]", commit_period="50ms"))
    eventually(lambda: kafka.committed(kafka.topic) == 1, "the commit")
    assert json.loads(proxy.stdout) == ["one", "v", 1_000_000_000_000]


@pytest.mark.parametrize(
    ("name", "field"), [("kafka_franz", "auto_offset_reset"), ("redpanda", "start_offset")]
)
def test_a_group_may_start_at_the_end(eddy, kafka, name, field):
    kafka.produce("old")
    proxy = eddy(reading(name, commit_period="50ms", **{field: "latest"}))
    eventually(lambda: kafka.committed(kafka.topic) == 1, "the start to be stored")
    kafka.produce("new")
    assert eventually(lambda: proxy.stdout, "a record") == "new\n"


@pytest.mark.parametrize(
    ("fields", "status", "text"),
    [
        ({"fetch_max_bytes": "50MiB", "regexp_topics": False, "sasl": []}, 0, ""),
        ({"fetch_max_bytes": "1MB"}, 0, "has no effect"),
        ({"regexp_topics": True}, 1, "list the topics by name"),
        ({"sasl": [{"mechanism": "none"}] * 2}, 0, "only the first mechanism"),
        ({"sasl": [{"mechanism": "OAUTHBEARER"}]}, 1, "either a token or oauth2"),
        ({"sasl": [{"mechanism": "PLAIN", "username": "u"}]}, 1, "a user and a password"),
    ],
)
def test_lint(eddy, fields, status, text):
    done = eddy.lint(
        reading("kafka_franz", **fields).replace("${KAFKA}", "h:1").replace("${TOPIC}", "t")
    )
    assert (done.returncode, bool(done.stderr), text in done.stderr) == (status, bool(text), True)
