"""What the kafka output writes."""

import random
from collections import Counter

import pytest

from harness import assert_problem
from pipelines import ARCHIVE, PROXY_WITH_ARCHIVE, mapped, under

KEYS = [f"key-{n}" + "x" * (n % 4) for n in range(40)] + ["a", "ab", "abc", "é", "日本語"]


def fields(**values):
    return under("output.kafka", **values)


def signed(number):
    return (number & 0x7FFFFFFF) - (number & 0x80000000)


def fnv1a(data):
    state = 0x811C9DC5
    for byte in data:
        state = (state ^ byte) * 0x01000193 % 2**32
    return state


def murmur2(data):
    def mix(number):
        return number * 0x5BD1E995 % 2**32

    state = 0x9747B28C ^ len(data)
    whole = len(data) - len(data) % 4
    for at in range(0, whole, 4):
        word = mix(int.from_bytes(data[at : at + 4], "little"))
        state = mix(state) ^ mix(word ^ word >> 24)
    if whole < len(data):
        state = mix(state ^ int.from_bytes(data[whole:], "little"))
    state = mix(state ^ state >> 13)
    return state ^ state >> 15


def as_sarama(key, partitions):
    return abs(signed(fnv1a(key))) % partitions


def as_java(key, partitions):
    return (murmur2(key) & 0x7FFFFFFF) % partitions


def test_the_reference_hashes_match_their_published_values():
    assert [fnv1a(b"a"), fnv1a(b"foobar")] == [0xE40C292C, 0xBF9CF968]
    assert [signed(murmur2(key)) for key in (b"21", b"foobar")] == [-973932308, -790332482]


@pytest.mark.parametrize(
    ("settings", "partition_of"),
    [
        pytest.param({}, as_sarama, id="default"),
        pytest.param(fields(partitioner="fnv1a_hash"), as_sarama, id="fnv1a_hash"),
        pytest.param(fields(partitioner="murmur2_hash"), as_java, id="murmur2_hash"),
    ],
)
def test_a_key_goes_to_the_partition_that_other_clients_choose(eddy, kafka, settings, partition_of):
    proxy = eddy(ARCHIVE, settings | fields(key="${! content() }"))
    assert {proxy.post(key).status for key in KEYS} == {200}
    expected = {key: partition_of(key, kafka.partitions) for key in map(str.encode, KEYS)}
    assert {record.key: record.partition for record in kafka.records()} == expected


def test_round_robin_is_even_across_shards_and_ignores_the_key(eddy, kafka):
    proxy = eddy(ARCHIVE, fields(partitioner="round_robin", key="same"), threads=3)
    assert {proxy.post("x").status for _ in range(2 * kafka.partitions)} == {200}
    counts = Counter(record.partition for record in kafka.records())
    assert counts == dict.fromkeys(range(kafka.partitions), 2)


def test_random_ignores_the_key(eddy, kafka):
    proxy = eddy(ARCHIVE, fields(partitioner="random", key="same"))
    assert {proxy.post("x").status for _ in range(40)} == {200}
    assert len({record.partition for record in kafka.records()}) > 1


def test_manual_takes_the_partition_from_the_message(eddy, kafka):
    proxy = eddy(ARCHIVE, fields(partitioner="manual", partition="${! content() }"))
    for impossible, status in (("99", 502), ("-1", 400), ("one", 400)):
        assert_problem(proxy.post(impossible), status)
    assert [proxy.post(n).status for n in "302"] == [200] * 3
    assert {r.value: r.partition for r in kafka.records()} == {b"3": 3, b"0": 0, b"2": 2}


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_compression(eddy, kafka, codec):
    proxy = eddy(ARCHIVE, fields(compression=codec, partitioner="manual", partition="0"))
    assert proxy.post("squeeze me " * 1000).status == 200
    assert kafka.values() == ["squeeze me " * 1000]
    assert kafka.first_batch(partition=0).codec == codec


def test_the_producer_is_idempotent_by_default(eddy, kafka):
    assert eddy(ARCHIVE).post("hello").status == 200
    assert kafka.first_batch(kafka.only_record().partition).idempotent


@pytest.mark.parametrize("size", [0, 900_000])
def test_any_bytes_are_stored_unchanged(eddy, kafka, size):
    body = random.Random(size).randbytes(size)
    assert eddy(ARCHIVE).post(body).status == 200
    assert kafka.only_record().value == body


def test_an_empty_key_is_no_key(eddy, kafka):
    proxy = eddy(ARCHIVE, fields(key="${! this.key }"))
    proxy.post('{"key":""}')
    proxy.post('{"key":"k"}')
    assert {record.key for record in kafka.records()} == {None, b"k"}


def test_the_topic_is_interpolated(eddy, kafka):
    for name in "ab":
        kafka.create_topic(f"{kafka.topic}-{name}")
    proxy = eddy(ARCHIVE, fields(topic=kafka.topic + "-${! content() }"))
    assert [proxy.post(name).status for name in "aba"] == [200] * 3
    assert [kafka.values(f"{kafka.topic}-{name}") for name in "ab"] == [["a", "a"], ["b"]]


def test_headers_hold_metadata_but_no_credential_query_value_or_cookie(eddy, kafka):
    proxy = eddy(mapped("meta count = 2", ARCHIVE), {"credential_names": ["X-Badge"]})
    credentials = ["Authorization", "Proxy-Authorization", "X-Api-Key", "X-Auth-Token", "X-Badge"]
    headers = {"X-Trace": "abc", "Cookie": "theme=dark", **dict.fromkeys(credentials, "hush")}
    assert proxy.post("hello", "/post?page=2&api_key=hush", headers).status == 200

    stored = kafka.only_record().headers
    assert stored.pop("eddy_request_id")
    assert stored == {
        "http_server_remote_ip": "127.0.0.1",
        "http_server_request_path": "/post",
        "http_server_user_agent": "",
        "http_server_verb": "POST",
        "Content-Length": "5",
        "X-Trace": "abc",
        "count": "2",
    }


def test_what_the_config_names_is_stored(eddy, kafka):
    proxy = eddy(mapped('meta who = @Authorization\nmeta page = query("page")', ARCHIVE))
    proxy.post("hello", "/post?page=2", {"Authorization": "ada"})
    stored = kafka.only_record().headers
    assert (stored["who"], stored["page"]) == ("ada", "2")
    assert "Authorization" not in stored


def test_copying_all_metadata_does_not_name_a_credential(eddy, kafka):
    proxy = eddy(mapped("meta = @\nroot = @", ARCHIVE))
    proxy.post("hello", "/post?page=2", {"Authorization": "hush", "X-Trace": "abc"})
    record = kafka.only_record()
    assert "hush" not in str(record)
    assert record.headers["X-Trace"] == "abc"
    assert "page" not in record.headers


def test_static_headers_and_excluded_prefixes(eddy, kafka):
    exclusions = {"exclude_prefixes": ["http_server_", "Content-"]}
    proxy = eddy(ARCHIVE, fields(static_headers={"source": "eddy"}, metadata=exclusions))
    proxy.post("hello", headers={"X-Trace": "abc"})
    stored = kafka.only_record().headers
    assert stored.pop("eddy_request_id")
    assert stored == {"source": "eddy", "X-Trace": "abc"}


def test_a_record_carries_the_request_id_that_the_caller_is_told(eddy, kafka):
    proxy = eddy("""
        input:
          http_server: {}
        output:
          broker:
            pattern: fan_out_sequential
            outputs:
              - kafka:
                  addresses: ["${KAFKA}"]
                  topic: ${TOPIC}
              - reject: after the archive
    """)
    problem = assert_problem(proxy.post("hello"), 502)
    assert kafka.only_record().headers["eddy_request_id"] == problem["request_id"]


@pytest.mark.parametrize(
    ("settings", "size", "headers"),
    [
        pytest.param({}, 1_000_000, {}, id="default limit"),
        pytest.param({"max_msg_bytes": 2000}, 2001, {}, id="configured limit"),
        pytest.param({"max_msg_bytes": 2000}, 1000, {"X-Big": "a" * 1500}, id="with headers"),
    ],
)
def test_too_large_for_kafka_gets_413_before_a_sibling_is_called(
    eddy, kafka, upstream, settings, size, headers
):
    proxy = eddy(PROXY_WITH_ARCHIVE, under("output.broker.outputs.0.kafka", **settings))
    assert_problem(proxy.post("a" * size, headers=headers), 413)
    assert proxy.post("small").status == 200
    assert upstream.bodies == kafka.values() == ["small"]


def test_a_flagged_message_is_not_archived(eddy, kafka):
    proxy = eddy(mapped("root = this.a", ARCHIVE))
    assert_problem(proxy.post("not JSON"), 400)
    assert proxy.post('{"a":"fine"}').status == 200
    assert kafka.values() == ["fine"]


def test_lines_of_one_key_keep_their_order(eddy, kafka):
    config = """
        input:
          stdin: {}
        output:
          kafka:
            addresses: ["${KAFKA}"]
            topic: ${TOPIC}
            key: same
    """
    lines = [str(n) for n in range(300)]
    assert eddy.run(config, stdin="\n".join(lines)).returncode == 0
    assert [record.value.decode() for record in kafka.records()] == lines


def test_a_credential_in_a_path_or_a_referer_stays_out_of_the_record_and_the_log(eddy, kafka):
    proxy = eddy(ARCHIVE, {"input.http_server.path": "/hook/{token}", "logger.access_log": True})
    headers = {"Referer": "http://127.0.0.1/?access_token=hunter2", "X-Kept": "yes"}
    assert proxy.post("hello", "/hook/hunter2", headers).status == 200
    proxy.await_log_line('"route"')
    stored = kafka.only_record().headers
    assert stored["X-Kept"] == "yes"
    assert "hunter2" not in f"{stored}{proxy.log}"


def test_an_encoded_body_says_so_even_without_metadata(eddy, kafka):
    proxy = eddy(mapped("meta = deleted()", ARCHIVE))
    assert proxy.post("opaque", headers={"Content-Encoding": "br"}).status == 200
    assert kafka.only_record().headers["Content-Encoding"] == "br"
