"""Trailers pass between any two versions, and stay apart from headers."""

import json

import pytest

from gateways import CHUNKED, GATEWAY, client, get
from harness import Raw, chunk, request_bytes
from harness.http2 import Http2Caller
from harness.wire import Headers, serialize
from pipelines import mapped

SIZES = pytest.mark.parametrize("size", [0, 5, 300_000])
SUM = [("x-sum", "1"), ("x-sum", "2")]


def chunked(size, trailers):
    fields = "".join(f"{name}: {value}\r\n" for name, value in trailers)
    return (chunk("x" * size) if size else b"") + f"0\r\n{fields}\r\n".encode()


def reply_with_trailers(size):
    return Raw(serialize("HTTP/1.1 200 OK", Headers(CHUNKED), chunked(size, SUM)), close=False)


def assert_relayed(message, size):
    assert (len(message.body), message.trailers.all("x-sum")) == (size, ["1", "2"])
    assert "x-sum" not in message.headers


@SIZES
def test_from_http1_to_http1(eddy, upstream, size):
    upstream.answer(reply_with_trailers(size))
    assert_relayed(eddy(GATEWAY).post(chunked(size, SUM), headers=CHUNKED), size)
    assert_relayed(upstream.only_request, size)


@SIZES
def test_from_http2_to_http1(eddy, upstream, size):
    upstream.answer(reply_with_trailers(size))
    with Http2Caller(eddy(GATEWAY).port) as caller:
        stream = caller.begin().send("x" * size).send_head(SUM, end=True)
        assert_relayed(stream.finish(), size)
    assert_relayed(upstream.only_request, size)


@SIZES
def test_from_http1_to_http2(eddy, http2_upstream, size):
    caller = eddy(GATEWAY, UPSTREAM=http2_upstream.url).connect()
    caller.send(request_bytes(chunked(size, SUM), headers=CHUNKED))
    stream = http2_upstream.accept().next_request()
    assert_relayed(stream.finish(), size)
    head = [(":status", "200"), ("content-length", str(size)), ("trailer", "x-sum")]
    stream.send_head(head).send("x" * size).send_head(SUM, end=True)
    assert_relayed(caller.response(), size)


def test_a_trailer_cannot_stand_in_for_a_header(eddy, upstream):
    forged = ["X-Forwarded-For", "Host", "Authorization", "x_tenant", "Cookie", "Keep-Alive"]
    proxy = eddy(GATEWAY, client(headers={"X-Tenant": "acme"}))
    trailers = [*SUM, *((name, "forged") for name in forged)]
    assert proxy.post(chunked(5, trailers), headers=CHUNKED).status == 200
    assert upstream.only_request.trailers.fields == SUM


@pytest.mark.parametrize(
    ("config", "settings"),
    [(mapped('root = "other"', GATEWAY), {}), (GATEWAY, client(forward_request=False))],
    ids=["a new body", "a new request"],
)
def test_trailers_stay_with_their_own_request(eddy, upstream, config, settings):
    assert eddy(config, settings).post(chunked(5, SUM), headers=CHUNKED).status == 200
    request = upstream.only_request
    assert (request.trailers.fields, request.headers["Content-Length"]) == ([], "5")


def test_a_caller_of_http_1_0_gets_the_body_alone(eddy, upstream):
    upstream.answer(reply_with_trailers(5))
    sent = eddy(GATEWAY).connect().send(get().replace(b"HTTP/1.1", b"HTTP/1.0")).rest()
    assert sent.endswith(b"\r\n\r\nxxxxx")


@SIZES
def test_the_archive_masks_credentials_in_trailers(eddy, upstream, size):
    body = chunked(size, [("X-Sum", "1"), ("X-Api-Key", "secret")])
    upstream.answer(Raw(serialize("HTTP/1.1 200 OK", Headers(CHUNKED), body)))
    route = {"path": "/", "proxy": "${UPSTREAM}", "archive": {"file": {"path": "records.jsonl"}}}
    assert eddy(json.dumps({"routes": [route]})).get("/").trailers["X-Api-Key"] == "secret"
    (record,) = eddy.json_lines("records.jsonl")
    assert record["response"]["trailers"] == {"X-Sum": "1", "X-Api-Key": "***"}
