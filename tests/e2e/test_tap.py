"""One record for each exchange, whatever its outcome."""

import base64
import gzip
import json
import zlib

import brotli
import pytest
import zstandard

from gateways import CHUNKED, get, length
from harness import (
    ROOT,
    Reply,
    assert_problem,
    chunk,
    eventually,
    free_port,
    in_parallel,
    peak_memory,
    request_bytes,
    stays,
)
from journals import stop

TAP = """
    input:
      http_server: {path: /, address: "127.0.0.1:${PORT}", allowed_verbs: ["*"], timeout: 1m}
    output:
      tap:
        output:
          http_client: {url: "${UPSTREAM}", forward_request: true, propagate_response: true}
        archive:
          http_client: {url: "${SECOND_UPSTREAM}"}
"""


class Sidecar:
    def __init__(self, eddy, archive, settings=None):
        port = free_port()
        self.proxy = eddy(TAP, settings, PORT=port)
        self.front = self.proxy.client(port)
        self.archive = archive

    def record(self):
        self.archive.await_requests(1)
        return self.archive.only_request.json()


@pytest.fixture
def sidecar(eddy, upstream, second_upstream):
    return lambda settings=None: Sidecar(eddy, second_upstream, settings)


def test_the_record_holds_both_sides_without_credentials(sidecar, upstream, http_version):
    upstream.answer(Reply(404, "nö", [("X-Up", "a"), ("X-Up", "b"), ("Set-Cookie", "s=SECRET")]))
    tap = sidecar()
    headers = {"Authorization": "SECRET", "Cookie": "c=SECRET", "X-Tag": "t"}
    answer = tap.front.post("hi", "/a%20b?x=1&token=SECRET&x=2", headers)
    assert (answer.status, answer.text, answer.headers["Set-Cookie"]) == (404, "nö", "s=SECRET")
    record = tap.record()
    assert "SECRET" not in tap.archive.only_request.text
    assert record["id"] == upstream.only_request.headers["X-Request-Id"]
    first_keys = {"id", "time", "duration_ms", "request", "response", "error"}
    assert set(record) == first_keys | {"version", "client_ip", "redacted"}
    assert record["request"].pop("headers")["X-Tag"] == "t"
    sent = {"method": "POST", "path": "/a b", "query": "x=1&x=2", "body": "hi", "body_size": 2}
    sent |= {"scheme": "http", "protocol": http_version, "target": "/a%20b?x=1&token=***&x=2"}
    assert record["request"] == sent
    assert record["response"].pop("headers")["X-Up"] == "a, b"
    assert record["response"] == {"status": 404, "body": "nö", "body_size": 3}
    assert record["error"] is None


@pytest.mark.usefixtures("http_version")
def test_the_request_is_recorded_as_it_reaches_the_tap(sidecar):
    edit = 'root = this.without("pin")\nmeta "X-Ssn" = deleted()\nmeta "X-New" = "n"'
    tap = sidecar({"pipeline.processors": [{"mapping": edit}]})
    tap.front.post('{"pin":1,"a":2}', headers={"X-Ssn": "1"})
    request = tap.record()["request"]
    assert (request["body"], request["headers"]["X-New"]) == ('{"a":2}', "n")
    assert "X-Ssn" not in request["headers"]


@pytest.mark.usefixtures("http_version")
def test_a_body_that_a_processor_failed_on_stays_out(sidecar, upstream):
    tap = sidecar({"pipeline.processors": [{"mapping": 'root = this.without("pin")'}]})
    assert_problem(tap.front.post("pin=SECRET"), 400)
    assert tap.record()["request"]["body"] is None
    assert ("SECRET" in tap.archive.only_request.text, upstream.requests) == (False, [])


@pytest.mark.usefixtures("http_version")
def test_an_unreachable_upstream_is_recorded(sidecar, upstream):
    tap = sidecar({"output.tap.output.http_client.retries": 0})
    upstream.stop()
    assert_problem(tap.front.post("hi"), 502, 503)
    record = tap.record()
    assert (record["request"]["body"], record["response"]) == ("hi", None)
    assert "connect" in record["error"]


@pytest.mark.usefixtures("http_version")
def test_a_timeout_is_recorded(sidecar, upstream):
    upstream.hold()
    tap = sidecar({"input.http_server.timeout": "200ms"})
    assert_problem(tap.front.post("hi"), 504)
    assert tap.record()["error"]


@pytest.mark.usefixtures("http_version")
def test_success_waits_for_the_archive(sidecar, second_upstream):
    second_upstream.answer(Reply(500))
    assert_problem(sidecar().front.post("hi"), 502)


@pytest.mark.parametrize(
    ("coding", "compress"),
    [
        ("gzip", gzip.compress),
        ("deflate", zlib.compress),
        ("br", brotli.compress),
        ("zstd", zstandard.ZstdCompressor().compress),
    ],
)
@pytest.mark.usefixtures("http_version")
def test_bodies_are_decompressed_for_the_record_only(sidecar, upstream, coding, compress):
    reply = compress(b"r" * 100_000)
    upstream.answer(Reply(200, reply, {"Content-Encoding": coding}))
    tap = sidecar({"output.tap.max_body": 10})
    asked = compress(b"asked")
    assert tap.front.post(asked, headers={"Content-Encoding": coding}).body == reply
    assert upstream.only_request.body == asked
    record = tap.record()
    assert record["request"]["body"] == "asked"
    assert "body_truncated" not in record["request"]
    got = record["response"]
    assert (got["body"], got["body_size"], got["body_truncated"]) == ("r" * 10, 100_000, True)


@pytest.mark.usefixtures("http_version")
def test_binary_is_marked_and_text_is_cut_between_characters(sidecar, upstream):
    upstream.answer(Reply(body="ééé"))
    tap = sidecar({"output.tap.max_body": 3})
    assert tap.front.post(b"\xff\x00").text == "ééé"
    request, response = (tap.record()[side] for side in ("request", "response"))
    assert (request["body_encoding"], base64.b64decode(request["body"])) == ("base64", b"\xff\x00")
    assert (response["body"], response["body_size"]) == ("é", 6)


@pytest.mark.parametrize("byte", [b"a", b"\x01", b"\xff"])
@pytest.mark.usefixtures("http_version")
def test_the_default_record_fits_kafka(sidecar, byte):
    tap = sidecar()
    assert len(tap.front.post(byte * 1_000_000).body) == 1_000_003
    assert tap.record()["request"]["body_size"] == 1_000_000
    assert 500_000 < len(tap.archive.only_request.body) < 850_000


def start_download(tap, upstream, framing):
    upstream.take_over()
    caller = tap.front.connect().send(get())
    call = upstream.next_call().send_head(framing)
    call.send(chunk("first") if framing is CHUNKED else b"x" * 70_000)
    caller.head()
    assert caller.body(5)
    return caller, call


@pytest.mark.parametrize("framing", [CHUNKED, length(70_001)], ids=["chunked", "sized"])
def test_a_stream_flows_but_ends_only_after_the_archive(sidecar, upstream, framing):
    tap = sidecar()
    tap.archive.hold()
    caller, call = start_download(tap, upstream, framing)
    if framing is not CHUNKED:
        caller.body(69_995)
    call.send(chunk("") if framing is CHUNKED else b"y")
    record = tap.record()
    assert stays(caller.is_waiting)
    tap.archive.release()
    assert caller.body() == (b"" if framing is CHUNKED else b"y")
    assert record["error"] is None
    assert record["response"]["body"] == ("first" if framing is CHUNKED else "x" * 70_000 + "y")


def test_a_stream_whose_record_is_refused_looks_cut_short(sidecar, upstream):
    tap = sidecar()
    tap.archive.answer(Reply(500))
    caller, call = start_download(tap, upstream, CHUNKED)
    call.send(chunk(""))
    with pytest.raises(ConnectionError):
        caller.body()


@pytest.mark.parametrize("by", ["caller", "upstream", "shutdown"])
def test_a_stream_that_is_cut_off_is_recorded(sidecar, upstream, by):
    tap = sidecar({"shutdown_timeout": "100ms" if by == "shutdown" else "20s"})
    caller, call = start_download(tap, upstream, CHUNKED)
    {"caller": caller.hang_up, "upstream": call.close, "shutdown": tap.proxy.terminate}[by]()
    record = tap.record()
    assert record["error"]
    assert (record["response"]["body"], record["response"]["body_truncated"]) == ("first", True)
    if by == "shutdown":
        assert tap.proxy.wait() == 1


def test_a_cut_body_that_breaks_the_redaction_is_stored_nowhere(eddy, sidecar, upstream):
    redact = 'root.response.body = this.response.body.parse_json().without("pin")'
    tap = sidecar({"output.tap.archive.processors": [{"mutation": redact}]})
    _, call = start_download(tap, upstream, CHUNKED)
    call.close()
    (letter,) = eventually(lambda: eddy.json_lines("eddy-data/dead-letters.jsonl"), "the outline")
    assert "first" not in json.dumps(letter)
    assert json.loads(letter["body"])["response"]["body_size"] == 5


@pytest.mark.usefixtures("http_version")
def test_the_archive_is_awaited_when_another_response_wins(eddy, upstream, second_upstream):
    config = """
        input:
          http_server: {}
        output:
          broker:
            outputs:
              - tap:
                  output: {http_client: {url: "${UPSTREAM}", propagate_response: true}}
                  archive: {http_client: {url: "${SECOND_UPSTREAM}"}}
              - sync_response: {}
    """
    upstream.answer(Reply(body="x" * 200_000))
    second_upstream.answer(Reply(400))
    assert_problem(eddy(config).post("hi"), 502)
    assert second_upstream.only_request.json()["error"] is None


@pytest.mark.parametrize("size", [5, 200_000])
def test_the_response_is_recorded_where_nobody_waits(eddy, upstream, size):
    config = """
        output:
          tap:
            output: {http_client: {url: "${UPSTREAM}", propagate_response: true}}
            archive: {stdout: {}}
    """
    upstream.answer(Reply(503), Reply(201, "x" * size))
    response = json.loads(eddy.run(config, stdin="hi").stdout)["response"]
    assert (response["status"], response["body"]) == (201, "x" * size)


def test_a_large_upload_is_archived_in_flat_memory(sidecar, upstream):
    tap = sidecar()
    upstream.take_over()
    caller = tap.front.connect().send(request_bytes(headers=length(100_000_000)))
    sent, received = in_parallel(
        2,
        lambda side: caller.send_noise(100, chunked=False) if side == 0 else receive(upstream),
    )
    assert sent == received
    assert caller.response().status == 200
    assert tap.record()["request"]["body_size"] == 100_000_000
    assert peak_memory(tap.proxy.process.pid) < 60_000_000


def receive(upstream):
    call = upstream.next_call()
    summary = call.body_summary()
    call.finish(Reply())
    return summary


def test_the_sidecar_example_outlasts_kafka(eddy, upstream, mock_kafka):
    mock_kafka.down()
    address = f"127.0.0.1:{(port := free_port())}"
    proxy = eddy(ROOT / "configs/sidecar.yaml", ADDRESS=address)
    front = proxy.client(port)
    upstream.handler = lambda request: Reply(body=str(request.json()["n"]))

    def call(number):
        with front.connect() as caller:
            bodies = [{"n": number * 10 + n, "password": 'a"b'} for n in range(10)]
            return [caller.post(json.dumps(body)).status for body in bodies]

    assert in_parallel(20, call) == [[200] * 10] * 20
    stop(proxy)
    mock_kafka.up()
    eddy(ROOT / "configs/sidecar.yaml", ADDRESS=address)
    eventually(lambda: mock_kafka.count() >= 200, "the records")
    records = [json.loads(value) for value in mock_kafka.values()]
    pairs = [(json.loads(one["request"]["body"]), one["response"]["body"]) for one in records]
    assert all(asked == {"n": int(answer), "password": "***"} for asked, answer in pairs)
    assert {int(answer) for _, answer in pairs} == set(range(200))
