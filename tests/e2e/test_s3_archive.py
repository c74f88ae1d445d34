"""Shipping a `file_archive` to a bucket, and reading it there."""

import json
import secrets

import pytest

from harness import ROOT, Client, eventually, free_port, stays
from harness.s3 import aws_variables
from recordings import moment, numbers, record, search, segments, store
from replays import replay
from s3_mock import MockBucket, s3_error

SHIPPING = {"bucket": "things", "prefix": "shop", "period": "1s", "endpoint": "${AWS_ENDPOINT_URL}"}
URL = "s3://things/shop"


@pytest.fixture
def bucket(upstream, monkeypatch):
    for name, text in aws_variables(upstream.url).items():
        monkeypatch.setenv(name, text)
    return MockBucket(upstream)


@pytest.fixture
def eddy(bucket, eddy):
    """Starts after `bucket`, whose variables it must inherit."""
    return eddy


def shipping(**fields):
    output = {"file_archive": {"directory": "traffic", "s3": SHIPPING} | fields}
    return json.dumps({"input": {"http_server": {}}, "output": output})


def post(proxy, number, **fields):
    assert proxy.post(json.dumps(record(number, **fields))).status == 200


def test_an_idle_segment_is_shipped_once_and_as_it_is(eddy, bucket):
    proxy = eddy(shipping())
    post(proxy, 1)
    eventually(lambda: bucket.objects, "the segment")
    eventually(lambda: proxy.metrics()("eddy_archive_unshipped_segments") == 0, "the gauge")
    (segment,) = segments(eddy)
    key = f"shop/20260101T000001.000Z_20260101T000001.000Z_{segment.name}"
    assert bucket.objects == {key: segment.read_bytes()}
    assert stays(lambda: len(bucket.puts) == 1, 1.5)


def test_a_range_lists_from_its_start_and_downloads_only_its_segments(eddy, bucket):
    for group in ([0, 1], [10, 11], [20, 21], [30, 31], [40, 41], [5, 22, 99]):
        store(eddy, map(record, group), s3=SHIPPING)
    assert len(search(eddy, URL)) == len(search(eddy, URL + "/", "traffic")) == 13
    bucket.server.requests.clear()
    found = search(eddy, URL, "--since", moment(21), "--until", moment(25))
    assert sorted(numbers(found)) == [21, 22]
    targets = [one.target for one in bucket.server.requests]
    assert "start-after=shop%2F20260101T000021.000Z" in targets[0]
    assert sum(target.endswith(".zst") for target in targets) == 2
    assert search(eddy, URL, "--since", moment(500)) == []


def test_a_large_segment_comes_back_whole(eddy):
    records = [record(n, request={"body": secrets.token_hex(250_000)}) for n in range(8)]
    store(eddy, records, s3=SHIPPING)
    assert search(eddy, URL) == records


def test_replay_reads_a_bucket(eddy, second_upstream):
    store(eddy, [record(1, "/a")], s3=SHIPPING)
    assert replay(eddy, URL, second_upstream, "--no-compare").returncode == 0
    assert second_upstream.only_request.target == "/a"


def test_keep_waits_for_shipping_which_survives_a_kill(eddy, bucket):
    bucket.fault = lambda _: s3_error(403, "InvalidAccessKeyId")
    proxy = eddy(shipping(keep="1s"))
    post(proxy, 1)
    assert "InvalidAccessKeyId" in proxy.await_log("cannot ship")["error"]
    assert stays(lambda: segments(eddy) and proxy.is_ready(), 2)
    assert proxy.metrics()("eddy_archive_unshipped_segments") == 1
    post(proxy, 2)
    proxy.process.kill()
    proxy.wait()
    bucket.fault = lambda _: None
    eddy(shipping(keep="1s"))
    eventually(lambda: not list((eddy.folder / "traffic").rglob("*.zst*")), "an empty folder")
    assert numbers(search(eddy, URL)) == [1, 2]


def test_an_outage_of_the_bucket_shows_in_the_metrics(eddy, bucket):
    bucket.fault = lambda _: s3_error(503, "ServiceUnavailable")
    proxy = eddy(shipping())
    post(proxy, 1)
    eventually(lambda: proxy.metrics()("eddy_service_down", service="s3") == 1, "the outage")
    bucket.fault = lambda _: None
    eventually(lambda: proxy.metrics()("eddy_service_down", service="s3") == 0, "its end")


def test_max_bytes_names_the_unshipped_segments_that_it_removes(eddy, bucket):
    bucket.server.stop()
    proxy = eddy(shipping(max_bytes="64KiB"))
    for number in range(8):
        post(proxy, number, request={"body": secrets.token_hex(16_000)})
    lost = proxy.await_log("max_bytes removed a segment that was not shipped")["file"]
    eventually(lambda: not (eddy.folder / lost).exists(), "the segment to go")


def test_a_frozen_bucket_holds_up_neither_callers_nor_the_stop(eddy, bucket):
    bucket.server.hang()
    proxy = eddy(shipping())
    post(proxy, 1)
    bucket.server.await_requests(1)
    post(proxy, 2)
    proxy.terminate()
    assert proxy.wait() == 0
    assert "wait for the next start" in proxy.log


def test_reloads_lose_no_segment(eddy, bucket):
    proxy = eddy(shipping())
    for number in range(3):
        post(proxy, number)
        eddy.write(shipping(keep=f"{number + 1}h"))
        assert proxy.reload() is None
    eventually(lambda: len(bucket.objects) == 3, "all segments")
    assert numbers(search(eddy, URL)) == [0, 1, 2]


def test_erasing_ships_a_segment_again(eddy, bucket):
    store(eddy, map(record, [1, 2, 3]), s3=SHIPPING)
    done = eddy.command("archive", "erase", "traffic", "--where", 'this.id.has_suffix("3")')
    assert (done.returncode, "only in the bucket keep their records" in done.stderr) == (0, True)
    store(eddy, [], s3=SHIPPING)
    assert (len(bucket.objects), numbers(search(eddy, URL))) == (1, [1, 2])


def test_a_source_that_cannot_be_read_says_why(eddy, bucket):
    def complaint(*arguments):
        done = eddy.command("archive", "search", *arguments)
        assert done.returncode != 0
        return done.stderr

    store(eddy, [record(1)], s3=SHIPPING)
    assert "has no segments" in complaint("s3://things/sho")
    assert "a bucket's name" in complaint("s3:///shop")
    assert "not a bucket" in complaint(URL, "--follow")
    bucket.fault = lambda r: s3_error(403, "InvalidObjectState") if ".zst" in r.target else None
    assert "403 InvalidObjectState" in complaint(URL)
    bucket.fault = lambda _: s3_error(404, "NoSuchBucket")
    assert "404 NoSuchBucket" in complaint(URL)


def test_the_example_for_a_year(eddy, bucket, second_upstream):
    port = free_port()
    variables = {"ADDRESS": f"127.0.0.1:{port}", "UPSTREAM": second_upstream.url}
    settings = {"routes.0.archive.file_archive.s3.endpoint": bucket.server.url}
    proxy = eddy(ROOT / "configs/archive_in_s3.yaml", settings, BUCKET="things", **variables)
    assert Client(port).post("hello", "/orders").text == "up:hello"
    proxy.terminate()
    assert proxy.wait() == 0
    assert [one["request"]["body"] for one in search(eddy, URL)] == ["hello"]
