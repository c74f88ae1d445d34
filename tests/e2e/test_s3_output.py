"""The `aws_s3` output, against a mock that can fail in every way."""

import base64
import gzip
import json
import threading
import zlib

import pytest

from harness import HANG_UP, Reply, assert_problem, eventually, in_parallel, stays
from harness.s3 import SECRET, aws_variables
from s3_mock import STORED, MockBucket, s3_error

STDIN = {"stdin": {}}
STDIN_BATCH = {"broker": {"inputs": [STDIN], "batching": {"count": 4}}}


@pytest.fixture
def bucket(upstream):
    return MockBucket(upstream)


def to_s3(bucket, source=None, processors=(), **fields):
    output = {"aws_s3": {"bucket": "things", "endpoint": bucket.server.url} | fields}
    source = source or {"http_server": {}}
    return json.dumps({"input": source, "pipeline": {"processors": processors}, "output": output})


def start(eddy, bucket, *arguments, variables=None, **fields):
    environment = aws_variables(bucket.server.url) | (variables or {})
    return eddy(to_s3(bucket, *arguments, **fields), **environment)


def dead_letters(eddy):
    files = eddy.folder.rglob("dead-letters.jsonl")
    return [json.loads(line)["body"] for file in files for line in file.read_text().splitlines()]


def test_fields_become_headers(eddy, bucket):
    proxy = start(
        eddy,
        bucket,
        path="a b/${! this.id }",
        tags={"k &": "${! this.id }"},
        content_language="${! this.id }\r\nx-amz-acl: public-read",
        storage_class="GLACIER_IR",
        kms_key_id="key-1",
        checksum_algorithm="CRC32",
        variables={"AWS_SESSION_TOKEN": "session", "AWS_REGION": "eu-west-1"},
    )
    body = gzip.compress(b'{"id": "x=1+2?"}')
    assert proxy.post(body, headers={"Content-Encoding": "gzip"}).status == 200
    (put,) = bucket.puts
    assert (put.target, put.body) == ("/things/a%20b/x%3D1%2B2%3F", body)
    expected = {
        "Content-Type": "application/octet-stream",
        "Content-Encoding": "gzip",
        "x-amz-tagging": "k%20%26=x%3D1%2B2%3F",
        "x-amz-storage-class": "GLACIER_IR",
        "x-amz-server-side-encryption": "aws:kms",
        "x-amz-server-side-encryption-aws-kms-key-id": "key-1",
        "x-amz-checksum-crc32": base64.b64encode(zlib.crc32(body).to_bytes(4)).decode(),
        "x-amz-security-token": "session",
    }
    assert {name: put.headers[name] for name in expected} == expected
    assert "/eu-west-1/s3/" in put.headers["Authorization"]
    assert "x-amz-acl" not in put.headers


def test_metadata_is_stored_without_credentials(eddy, bucket):
    mapping = {"mapping": 'meta tenant = "ours"\nmeta "a b" = "é"'}
    proxy = start(eddy, bucket, None, [mapping], metadata={"exclude_prefixes": ["X-Skip"]})
    hidden = dict.fromkeys(["Authorization", "X-Api-Key", "X-Skip-Me", "Tenant"], "hidden")
    headers = hidden | {"Cookie": "a=hidden", "X-Kept": "yes"}
    assert proxy.post("x", "/post?token=hidden&q=hidden", headers).status == 200
    (put,) = bucket.puts
    assert "hidden" not in repr(put.headers)
    stored = [put.headers[f"x-amz-meta-{name}"] for name in ("x-kept", "tenant", "a%20b")]
    assert stored == ["yes", "ours", "=?UTF-8?B?w6k=?="]


def test_default_keys_of_two_processes_differ_by_more_than_the_time(eddy, bucket):
    for _ in range(2):
        assert start(eddy, bucket).post("x").status == 200
    first, second = (key.split("-") for key in bucket.objects)
    assert first[0] == second[0]
    assert first[2] != second[2]


def test_a_message_without_a_valid_key_is_not_sent(eddy, bucket):
    proxy = start(eddy, bucket, path="${! content() }")
    causes = {"": "nothing", "null": "nothing", "/": "empty", "d/": "slash", "k" * 1025: "1024"}
    for name, cause in causes.items():
        assert cause in assert_problem(proxy.post(name), 400)["detail"]
    assert bucket.puts == []


def test_each_message_of_a_batch_has_its_own_outcome(eddy, bucket):
    faults = {"big": [s3_error(400, "EntityTooLarge")], "late": [s3_error(500, "InternalError")]}
    bucket.fault = lambda request: (faults.get(request.text) or [None]).pop()
    config = to_s3(bucket, STDIN_BATCH, path="${! content() }")
    done = eddy.run(config, stdin="a\nbig\nlate\n/\n", **aws_variables(bucket.server.url))
    assert sorted(put.text for put in bucket.puts) == ["a", "big", "late", "late"]
    assert sorted(dead_letters(eddy)) == ["/", "big"]
    assert "private words" not in done.stderr


def test_a_batch_larger_than_max_in_flight_is_stored_whole(eddy, bucket):
    source = {"broker": {"inputs": [STDIN], "batching": {"count": 200}}}
    config = to_s3(bucket, source, path="${! content() }-of-${! batch_size() }", max_in_flight=8)
    lines = "".join(f"{n}\n" for n in range(200))
    eddy.run(config, stdin=lines, **aws_variables(bucket.server.url))
    assert bucket.objects == {f"{n}-of-200": b"%d" % n for n in range(200)}
    assert len(bucket.server.used_connections) <= 8


def test_the_last_message_of_a_batch_wins_its_key_though_an_earlier_one_is_retried(eddy, bucket):
    faults = {"2": [s3_error(500, "InternalError")]}
    bucket.fault = lambda request: (faults.get(request.text) or [None]).pop()
    config = to_s3(bucket, STDIN_BATCH, path="latest")
    eddy.run(config, stdin="1\n2\n3\n4\n", **aws_variables(bucket.server.url))
    assert [put.text for put in bucket.puts] == ["1", "2", "2", "3", "4"]


@pytest.mark.parametrize(
    ("status", "code"),
    [(403, "SignatureDoesNotMatch"), (404, "NoSuchBucket"), (301, "PermanentRedirect")],
)
def test_what_an_operator_can_mend_loses_nothing(eddy, bucket, status, code):
    bucket.fault = lambda _: s3_error(status, code)
    proxy = start(eddy, bucket, STDIN)
    proxy.feed("kept\n")
    assert code in proxy.await_log("the S3 bucket is down")["error"]
    assert proxy.metrics()("eddy_service_down", service="s3") == 1
    assert not proxy.is_ready()
    bucket.fault = lambda _: None
    proxy.await_ready()
    eventually(lambda: list(bucket.objects.values()) == [b"kept"], "the object")
    assert SECRET not in proxy.log


@pytest.mark.parametrize(
    "fault", [s3_error(403, "AccessDenied"), s3_error(400, "New"), Reply(404, "<p>"), Reply(200)]
)
def test_an_unclear_response_is_retried(eddy, bucket, fault):
    bucket.server.answer(fault, STORED)
    eddy.run(to_s3(bucket, STDIN), stdin="kept\n", **aws_variables(bucket.server.url))
    assert (len(bucket.puts), dead_letters(eddy)) == (2, [])


def test_a_caller_does_not_see_a_passing_failure(eddy, bucket):
    bucket.server.answer(s3_error(500, "InternalError"), s3_error(500, "InternalError"), STORED)
    assert start(eddy, bucket).post("x").status == 200


def test_one_message_cannot_get_others_refused(eddy, bucket):
    def fault(request):
        if request.method == "GET":
            return s3_error(403, "AccessDenied")
        return HANG_UP if request.text == "bad" else None

    bucket.fault = fault
    proxy = start(eddy, bucket)
    assert [proxy.post(body).status for body in ("bad", "good")] == [502, 200]
    assert stays(proxy.is_ready)


def test_service_resumes_after_a_freeze_without_a_caller(eddy, bucket):
    proxy = start(eddy, bucket, timeout="1s")
    bucket.server.hang()
    assert proxy.post("x").status == 504
    proxy.await_not_ready()
    assert proxy.post("x").status == 503
    bucket.server.release()
    proxy.await_ready()
    assert proxy.post("x").status == 200


def test_a_reload_and_a_stop_end_the_probes(eddy, bucket):
    bucket.server.stop()
    proxy = start(eddy, bucket)
    assert proxy.post("x").status in (502, 503)
    proxy.await_not_ready()
    eddy.write(to_s3(bucket, path="other"))
    assert proxy.reload() is None
    assert proxy.post("x").status in (502, 503)
    proxy.await_not_ready()


def test_max_in_flight_covers_all_shards(eddy, bucket):
    proxy = start(eddy, bucket, {"http_server": {"timeout": "60s"}}, max_in_flight=2, timeout="60s")
    bucket.server.hold()
    callers = threading.Thread(target=in_parallel, args=(6, lambda _: proxy.post("x")))
    callers.start()
    bucket.server.await_requests(2)
    assert stays(lambda: len(bucket.puts) == 2)
    bucket.server.release()
    callers.join()
    assert len(bucket.objects) == 6


def test_tls_is_verified_against_the_named_roots(eddy, bucket, authority, other_authority):
    bucket.server.use_tls(authority.issue("s3").server_context())
    for roots, works in [(authority, True), (other_authority, False)]:
        proxy = start(eddy, bucket, variables={"AWS_CA_BUNDLE": roots.cert})
        assert (proxy.post("x").status == 200) == works


def test_a_pipeline_without_a_key_does_not_start(eddy, bucket):
    variables = aws_variables(bucket.server.url) | {"AWS_SECRET_ACCESS_KEY": ""}
    done = eddy.run(to_s3(bucket), **variables)
    assert (done.returncode, "S3 needs a key" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"credentials": {"from_ec2_role": True}}, "does not support"),
        ({"credentials": {"role": "arn:aws:iam::1:role/r"}}, "does not support"),
        ({"credentials": {"profile": "work"}}, "does not support"),
        ({"credentials": {"secret": SECRET}}, "both id and secret"),
        ({"endpoint": f"http://u:{SECRET}@127.0.0.1"}, "no user, path or query"),
        ({"region": "a/b"}, "a region's name"),
        ({"storage_class": "COLD"}, "expected STANDARD"),
        ({"checksum_algorithm": "MD5"}, "expected CRC32"),
        ({"path": ""}, "key is empty"),
    ],
)
def test_lint_refuses(eddy, bucket, fields, complaint):
    done = eddy.lint(to_s3(bucket, **fields))
    assert (done.returncode, complaint in done.stdout + done.stderr) == (1, True)
    assert SECRET not in done.stdout + done.stderr


def test_lint_accepts_the_defaults_that_bento_writes_out(eddy, bucket):
    texts = ["profile", "id", "secret", "token", "role", "role_external_id", "expiry_window"]
    credentials = dict.fromkeys(texts, "") | {"from_ec2_role": False}
    path = '${!count("files")}-${!timestamp_unix_nano()}.txt'
    config = to_s3(bucket, credentials=credentials, checksum_algorithm="", region="", path=path)
    assert eddy.lint(config).returncode == 0
