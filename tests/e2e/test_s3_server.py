"""eddy and boto3 on one real server with S3's API."""

import json
import os
import threading

import pytest

from harness import eventually
from harness.s3 import BUCKET, SECRET, RealS3, aws_variables
from recordings import as_lines, moment, numbers, record, segments, store

pytestmark = [
    pytest.mark.skipif(not os.environ.get("EDDY_REAL_SERVERS"), reason="needs a real server"),
    pytest.mark.xdist_group("real_s3"),
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    started = RealS3(tmp_path_factory.mktemp("s3"))
    yield started
    started.down()


@pytest.fixture
def s3(server):
    server.use_new_prefix()
    return server


def start(eddy, s3, path="${! content() }", **fields):
    output = {"bucket": BUCKET, "endpoint": s3.url, "path": s3.prefix + path, "timeout": "20s"}
    config = {"input": {"http_server": {"timeout": "30s"}}, "output": {"aws_s3": output | fields}}
    return eddy(json.dumps(config), **aws_variables(s3.url))


def test_odd_keys_stay_text(eddy, s3):
    names = ["a b", "k=v&w", "1+1", "100%", "%41", "a..b", "?q#f", "é/日本", "~*'(!)$,;:@", "<&>"]
    keys = {name: name for name in names} | {"../up": "%2E%2E/up", "d/./e": "d/%2E/e"}
    proxy = start(eddy, s3)
    assert {proxy.post(name).status for name in keys} == {200}
    assert {key: s3.read(key).decode() for key in s3.listed()} == {v: k for k, v in keys.items()}


@pytest.mark.parametrize("checksum", ["CRC32", "CRC32C", "SHA1", "SHA256"])
def test_an_object_has_its_body_and_properties(eddy, s3, checksum):
    fields = {"content_type": "image/png", "cache_control": "max-age=5", "tags": {"k": "a b+c"}}
    proxy = start(eddy, s3, "big", checksum_algorithm=checksum, **fields)
    body = os.urandom(1 << 20)
    assert proxy.post(body, headers={"X-Note": "two  spaces", "X-Empty": ""}).status == 200
    got = s3.get("big")
    assert got["Body"].read() == body
    assert (got["ContentType"], got["CacheControl"]) == ("image/png", "max-age=5")
    assert {k.lower(): v for k, v in got["Metadata"].items()}["x-note"] == "two  spaces"
    tags = s3.client.get_object_tagging(Bucket=BUCKET, Key=s3.prefix + "big")["TagSet"]
    assert tags == [{"Key": "k", "Value": "a b+c"}]


def test_a_wrong_secret_shows_in_the_log_and_in_ready(eddy, s3):
    proxy = start(eddy, s3, credentials={"id": "eddy", "secret": SECRET + "x"})
    assert proxy.post("a").status in (502, 503)
    assert "SignatureDoesNotMatch" in proxy.await_log("the S3 bucket is down")["error"]
    assert (proxy.is_ready(), SECRET in proxy.log, s3.listed()) == (False, False, [])


def test_nothing_acknowledged_is_lost_in_a_freeze_or_a_restart(eddy, s3):
    proxy = start(eddy, s3, timeout="1s")
    acknowledged, done = [], threading.Event()

    def keep_posting(caller):
        for number in range(100_000):
            if done.wait(0.02):
                return
            if proxy.post(f"{caller}-{number}").status == 200:
                acknowledged.append(f"{caller}-{number}")

    def await_progress():
        enough = len(acknowledged) + 20
        eventually(lambda: len(acknowledged) > enough, "more objects", timeout=90)

    callers = [threading.Thread(target=keep_posting, args=[n]) for n in range(3)]
    for one in callers:
        one.start()
    try:
        await_progress()
        with s3.frozen():
            proxy.await_not_ready()
        await_progress()
        s3.kill()
        proxy.await_not_ready()
        s3.up()
        await_progress()
    finally:
        done.set()
        for one in callers:
            one.join()
    assert [s3.read(key).decode() for key in acknowledged] == acknowledged


def test_an_archive_is_read_by_time_whoever_uploaded_it(eddy, s3):
    variables = aws_variables(s3.url)
    prefix = "a b+é/"
    shipping = {"bucket": BUCKET, "endpoint": s3.url, "prefix": s3.prefix + prefix}
    output = {"file_archive": {"directory": "traffic", "s3": shipping}}
    proxy = eddy(json.dumps({"input": {"http_server": {}}, "output": output}), **variables)
    assert proxy.post(as_lines([record(1)])).status == 200
    proxy.terminate()
    assert proxy.wait() == 0
    (key,) = s3.listed()
    assert s3.read(key) == segments(eddy)[0].read_bytes()

    (other,) = segments(eddy, store(eddy, map(record, [10, 11]), "other"))
    s3.put(f"{prefix}20260101T000011.000Z_20260101T000010.000Z_{other.name}", other.read_bytes())

    def found(*flags):
        url = f"s3://{BUCKET}/{s3.prefix}{prefix}"
        done = eddy.command("archive", "search", url, "--json", *flags, **variables)
        assert done.returncode == 0
        return numbers(map(json.loads, done.stdout.splitlines()))

    assert (found(), found("--since", moment(11))) == ([1, 10, 11], [11])
