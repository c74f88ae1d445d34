"""What gets into the head of a request or a response, and what is kept out."""

import json

import pytest

from gateways import GATEWAY, client
from harness import Raw, assert_problem
from harness.kafka_wire import NewRecord
from pipelines import PROXY, mapped

ADDED = ["Via", "X-Forwarded-For", "X-Forwarded-Proto", "X-Forwarded-Host", "X-Request-Id"]


def test_odd_hop_by_hop_fields_are_dropped_in_both_directions(eddy, upstream):
    odd = {"Proxy-Connection": "two words", "Connection": "X-Hop, a=b", "X-Hop": "1", "TE": ";"}
    lines = "".join(f"{name}: {value}\r\n" for name, value in odd.items())
    upstream.answer(Raw(f"HTTP/1.1 200 OK\r\n{lines}Content-Length: 2\r\n\r\nok".encode()))
    response = eddy(GATEWAY).post("hi", headers=odd)
    assert (response.status, response.text, upstream.bodies) == (200, "ok", ["hi"])
    for headers in response.headers, upstream.only_request.headers:
        assert not [name for name in odd if name in headers]


def test_a_bare_line_feed_in_a_request_is_named(eddy, upstream):
    caller = eddy(GATEWAY).connect().send(b"GET / HTTP/1.1\nHost: a\n\n")
    assert "bare line feed" in assert_problem(caller.response(), 400)["detail"]


@pytest.mark.parametrize("name", ADDED)
@pytest.mark.usefixtures("http_version")
def test_a_mapping_removes_a_header_that_eddy_adds(eddy, upstream, name):
    proxy = eddy(mapped(f'meta "{name}" = deleted()', GATEWAY))
    proxy.get("/")
    proxy.get("/", {name: "a"})
    for request in upstream.requests:
        assert [added for added in ADDED if added not in request.headers] == [name]


@pytest.mark.usefixtures("http_version")
def test_a_removed_header_stays_removed_behind_a_spool(eddy, upstream):
    output = {"spool": {"output": {"http_client": {"url": upstream.url, "forward_request": True}}}}
    steps = {"processors": [{"mapping": "meta Via = deleted()"}]}
    eddy(json.dumps({"input": {"http_server": {}}, "pipeline": steps, "output": output})).post()
    upstream.await_requests(1)
    assert [added for added in ADDED if added not in upstream.only_request.headers] == ["Via"]


@pytest.mark.usefixtures("http_version")
def test_a_mapping_removes_the_headers_of_eddys_own_request(eddy, upstream):
    config = mapped('meta "User-Agent" = deleted()\nmeta traceparent = deleted()', PROXY)
    eddy(config).post(headers={"traceparent": "a", "tracestate": "b"})
    sent = upstream.only_request.headers
    assert [name for name in ("User-Agent", "traceparent", "tracestate") if name in sent] == [
        "tracestate"
    ]


@pytest.mark.parametrize("name", ["Content-Type", "Content-Encoding"])
def test_a_line_break_in_a_records_header_stays_in_its_value(eddy, upstream, mock_kafka, name):
    values = ["text/plain\r\n", "a\r\nX-Extra: 1", "a\r\n\r\nGET /second HTTP/1.1", "a\0\n"]
    mock_kafka.produce(*(NewRecord("hi", headers=[(name, value)]) for value in values))
    source = {"addresses": ["${KAFKA}"], "topics": ["${TOPIC}:0"], "consumer_group": "g"}
    output = {"url": f"{upstream.url}/post", "headers": {"X-Own": "1"}}
    eddy(json.dumps({"input": {"kafka": source}, "output": {"http_client": output}}))
    upstream.await_requests(len(values))
    for request in upstream.requests:
        assert (request.target, request.text, request.headers["X-Own"]) == ("/post", "hi", "1")
        assert "X-Extra" not in request.headers


@pytest.mark.usefixtures("http_version")
def test_a_computed_host_must_be_a_host(eddy, upstream):
    proxy = eddy(PROXY, client(headers={"Host": "${! content() }"}))
    assert_problem(proxy.post("a.test/admin b"), 500)
    assert proxy.post("a.test:80").status == 200
    assert upstream.only_request.headers["Host"] == "a.test:80"
