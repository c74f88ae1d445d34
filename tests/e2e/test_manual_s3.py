"""The page on S3, with a mock as the endpoint."""

from contextlib import closing

import pytest

import manual_reader
from harness import Reply, Upstream
from harness.s3 import aws_variables
from manual import covers
from s3_mock import MockBucket

reader = manual_reader.reader


@pytest.fixture
def bucket(reader):
    """It stands on a server of its own, since the manual's services have the upstreams."""
    with closing(Upstream()) as server:
        reader.variables |= aws_variables(server.url)
        yield MockBucket(server)


@covers("s3.md", "config")
def test_an_object_for_each_request(reader, bucket, config):
    url = bucket.server.url
    proxy = reader.start(config, {"output.aws_s3.endpoint": url}, **aws_variables(url))
    assert proxy.post('{"id": 7}', "/events").status == 200
    (put,) = bucket.puts
    assert (put.target, put.headers["Content-Type"]) == (
        "/events/orders/7.json",
        "application/json",
    )


@covers("s3.md#an-archive-in-s3", "config")
@covers("s3.md#reading", "commands")
def test_an_archive_is_shipped_and_read(
    reader, bucket, upstream, second_upstream, config, commands
):
    upstream.answer(Reply(503))
    url = bucket.server.url
    settings = {"routes.0.archive.file_archive.s3.endpoint": url}
    proxy = reader.start(config, settings, **aws_variables(url))
    proxy.client(reader.ports[8080]).request("GET", "/orders/1")
    proxy.terminate()
    assert proxy.wait() == 0
    assert "/orders/1" in reader.shell(commands)
    assert (len(bucket.objects), second_upstream.only_request.target) == (1, "/orders/1")
