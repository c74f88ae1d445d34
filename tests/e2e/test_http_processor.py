"""The http processor, which lets a pipeline go on with an upstream's answer."""

import gzip
import json

import pytest

from gateways import CHUNKED, await_rest, limits
from harness import HANG_UP, Raw, Reply, assert_problem, chunk, request_bytes
from harness.forms import FORM, form, parts_of
from pipelines import under

LARGE = 200_000


def pipeline(*after, before=()):
    processors = [*before, {"http": {"url": "${UPSTREAM}", "retries": 0}}, *after]
    return json.dumps(
        {
            "input": {"http_server": {"path": "/", "allowed_verbs": ["*"], "timeout": "1m"}},
            "pipeline": {"processors": processors},
            "output": {"sync_response": {}},
        }
    )


def http(**fields):
    return under("pipeline.processors.0.http", **fields)


def test_the_answer_replaces_the_body_and_brings_its_type(eddy, upstream):
    upstream.answer(Reply(201, "<p>", {"Content-Type": "text/html", "X-Inner": "1"}))
    response = eddy(pipeline()).post("hi", "/a", {"Content-Type": "text/x", "Cookie": "a=1"})
    assert (response.status, response.text) == (200, "<p>")
    assert response.headers["Content-Type"] == "text/html"
    assert "X-Inner" not in response.headers
    sent = upstream.only_request
    assert (sent.method, sent.target, sent.text) == ("POST", "/", "hi")
    assert sent.headers["Content-Type"] == "text/x"
    assert "Cookie" not in sent.headers


def test_a_forwarded_requests_answer_can_be_mapped(eddy, upstream):
    upstream.answer(Reply(203, '{"name": "ada", "card": "4111"}', {"X-Version": "7", "X-B": "1"}))
    mapping = 'root = this.without("card")\nroot.seen = [@"x-version", @"x-b"]'
    settings = http(forward_request=True, extract_headers={"include_prefixes": ["x-v"]})
    settings["input.http_server.sync_response.status"] = "${! @http_status_code }"
    proxy = eddy(pipeline({"mapping": mapping}), settings)
    response = proxy.get("/users/7?full=1", {"Accept-Encoding": "br", "X-A": "1"})
    assert (response.status, response.json()) == (203, {"name": "ada", "seen": ["7", None]})
    sent = upstream.only_request
    assert (sent.method, sent.target, sent.headers["X-A"]) == ("GET", "/users/7?full=1", "1")
    assert "Accept-Encoding" not in sent.headers, "eddy could not read such an answer"


def test_a_gzipped_answer_is_decoded_for_a_mapping(eddy, upstream):
    upstream.answer(Reply(body=gzip.compress(b'{"a": 1}'), headers={"Content-Encoding": "gzip"}))
    response = eddy(pipeline({"mapping": "root.b = this.a"})).post()
    assert (response.json(), "Content-Encoding" in response.headers) == ({"b": 1}, False)


def test_an_answer_that_cannot_be_parsed_is_not_the_callers_fault(eddy, upstream):
    upstream.answer(Reply(body="<html>"))
    assert_problem(eddy(pipeline({"mapping": "root = this.a"})).post("{}"), 500, 502)


@pytest.mark.parametrize("reply", [Reply(404, "inner"), Reply(500, "inner"), HANG_UP], ids=str)
def test_a_failed_call_gets_502(eddy, upstream, reply):
    upstream.answer(reply)
    response = eddy(pipeline()).post()
    assert_problem(response, 502)
    assert "inner" not in response.text


@pytest.mark.parametrize("size", [5, LARGE])
def test_catch_sees_the_status_and_the_original_body(eddy, upstream, size):
    upstream.answer(Reply(404, "inner"))
    recover = {"catch": [{"mapping": "root = [@http_status_code, content().length()]"}]}
    assert eddy(pipeline(recover)).post(b"a" * size).json() == [404, size]


def test_successful_on_lets_an_error_answer_through(eddy, upstream):
    upstream.answer(Reply(404, "inner"))
    assert eddy(pipeline(), http(successful_on=[404])).post().text == "inner"


def test_retries_recover(eddy, upstream):
    upstream.answer(Reply(503), HANG_UP, Reply(body="third"))
    assert eddy(pipeline(), http(retries=2, retry_period="1ms")).post("hi").text == "third"
    assert upstream.bodies == ["hi"] * 3


def test_a_message_that_failed_before_is_not_sent(eddy, upstream):
    proxy = eddy(pipeline(before=[{"mapping": 'root = this.without("card")'}]))
    assert_problem(proxy.post('{"card": "4111"'), 400)
    assert upstream.requests == []


def test_a_long_answer_is_gathered_up_to_the_limit(eddy, upstream):
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    piece = chunk(bytes(LARGE))
    upstream.answer(Raw(head + piece + chunk("")), Raw(head + piece), Raw(head + piece * 3))
    proxy = eddy(pipeline({"mapping": "root = content().length()"}), limits(max_body_bytes=500_000))
    assert proxy.post().json() == LARGE
    assert_problem(proxy.post(), 502)
    assert_problem(proxy.post(), 502)
    proxy.await_log_line("max_body_bytes")
    await_rest(proxy)


@pytest.mark.parametrize("stall", ["head", "body"])
def test_timeout_covers_the_whole_answer(eddy, upstream, stall):
    upstream.take_over()
    caller = eddy(pipeline(), http(timeout="500ms")).begin()
    call = upstream.next_call()
    if stall == "body":
        call.send_head(CHUNKED).send(chunk("a"))
    assert_problem(caller.response(), 504)
    assert call.is_dropped()


def test_a_call_that_waits_holds_up_no_other(eddy, upstream):
    upstream.hold("slow")
    proxy = eddy(pipeline(), threads=1)
    slow = proxy.begin("slow")
    upstream.await_requests(1)
    assert proxy.post("quick").text == "up:quick"
    upstream.release()
    assert slow.response().text == "up:slow"


def test_parallel_sends_a_batch_at_once_and_keeps_its_order(eddy, upstream):
    upstream.hold("1")
    split = {"mapping": "root = content()"}
    proxy = eddy(pipeline(before=[split]), {"pipeline.processors.1.http.parallel": True})
    caller = proxy.connect().send(request_bytes(form(a="1", b="2", c="3"), headers=FORM))
    upstream.await_requests(3)
    upstream.release()
    assert [part.body for part in parts_of(caller.response())] == [b"up:1", b"up:2", b"up:3"]


def test_lines_keep_their_order(eddy, upstream):
    config = """
        pipeline:
          processors:
            - http: {url: "${UPSTREAM}"}
    """
    done = eddy.run(config, stdin="".join(f"{n}\n" for n in range(50)))
    assert (done.returncode, done.stdout.split()) == (0, [f"up:{n}" for n in range(50)])


def test_a_caller_cannot_choose_which_bytes_of_the_answer_the_pipeline_sees(eddy, upstream):
    """A range could cut an inner object out of a document, and so out of a redaction's reach."""
    eddy(pipeline(), http(forward_request=True)).get("/", {"Range": "bytes=8-24"})
    assert "Range" not in upstream.only_request.headers
