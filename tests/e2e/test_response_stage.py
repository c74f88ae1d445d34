"""`response`: processors, header edits and compression on the way back."""

import gzip
import json
import time
import zlib
from contextlib import suppress

import brotli
import pytest
import zstandard

from gateways import CHUNKED, GATEWAY, get
from harness import Raw, Reply, assert_problem, chunk, spelled
from route_configs import proxied, routed, says

JSON = {"Content-Type": "application/json"}
EVENTS = {"Content-Type": "text/event-stream"}
REDACT = {"processors": [{"redact": {"fields": ["ssn"]}}]}
DROP = {"processors": [{"mapping": 'root = this.without("ssn")'}]}
SECRET = '{"a":1,"ssn":"123"}'
TEXT = json.dumps([{"n": n} for n in range(500)]).encode()
DECODERS = {
    "gzip": lambda: zlib.decompressobj(31).decompress,
    "br": lambda: brotli.Decompressor().process,
    "zstd": lambda: zstandard.ZstdDecompressor().decompressobj().decompress,
}


def staged(eddy, response, **sections):
    return eddy(routed(proxied(response=response), **sections))


def mapped(text):
    return {"processors": [{"mapping": text}]}


def test_status_and_headers_survive_except_those_of_the_old_body(eddy, upstream, http_version):
    kept = [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2"), ("x-odd_Name", "1")]
    stale = [("ETag", '"1"'), ("Content-MD5", "x"), ("Accept-Ranges", "bytes")]
    upstream.answer(
        Reply(404, SECRET, [("Content-Type", "application/problem+json"), *kept, *stale])
    )
    answer = staged(eddy, DROP).get("/")
    assert (answer.status, answer.json()) == (404, {"a": 1})
    assert answer.headers["Content-Type"] == "application/problem+json"
    kept, stale = spelled(kept, http_version), spelled(stale, http_version)
    assert [field for field in answer.headers.fields if field in kept + stale] == kept


@pytest.mark.usefixtures("http_version")
def test_it_stands_beside_any_output(eddy, upstream):
    upstream.answer(Reply(200, SECRET, JSON))
    assert eddy(GATEWAY, {"output.response": DROP}).get("/").json() == {"a": 1}
    own = eddy(routed(says("hi", response=mapped("root = content().uppercase()"))))
    assert own.get("/").text == "HI"


@pytest.mark.usefixtures("http_version")
def test_a_mapping_reads_and_changes_the_status_and_headers(eddy, upstream):
    headers = [("x-old", "1"), ("X-Gone", "1"), ("X-Two", "1"), ("X-Two", "2"), ("X-Edit", "a")]
    upstream.answer(Reply(500, "{}", headers))
    mapping = """
        root = [@http_status_code, metadata("X-Old"), metadata_values("X-Two"), header("X-Ask")]
        meta http_status_code = 202
        meta "x-gone" = deleted()
        meta "x-edit" = "b\\r\\nX-Injected: 1"
        meta "Set-Cookie" = ["a=1", "b=2"]
        meta scratch = "private"
    """
    answer = staged(eddy, mapped(mapping)).get("/", {"X-Ask": "q"})
    assert (answer.status, answer.json()) == (202, [500, "1", ["1", "2"], "q"])
    assert answer.headers.all("X-Two") == ["1", "2"]
    assert answer.headers.all("Set-Cookie") == ["a=1", "b=2"]
    assert answer.headers["X-Edit"].startswith("b ")
    assert not any(name in answer.headers for name in ("X-Gone", "X-Injected", "scratch"))


def test_headers_are_removed_set_and_added_without_holding_the_body(eddy, upstream):
    upstream.take_over()
    edits = {
        "remove": ["x-powered-by"],
        "set": {"Server": "eddy"},
        "add": {"Link": "${! @http_status_code }"},
    }
    caller = staged(eddy, {"headers": edits}).connect().send(get(headers={"Range": "bytes=0-1"}))
    call = upstream.next_call()
    call.send_head({"X-Powered-By": "x", "Server": "y", "Link": "z"} | CHUNKED, 206)
    head = caller.head().headers
    assert ("X-Powered-By" in head, head["Server"], head.all("Link")) == (
        False,
        "eddy",
        ["z", "206"],
    )
    assert call.request.headers["Range"] == "bytes=0-1"


@pytest.mark.parametrize("strategy", ["reject", "none"])
@pytest.mark.parametrize(
    "reply",
    [
        Reply(200, "ssn 123", JSON),
        Reply(206, SECRET, JSON),
        Reply(200, SECRET, JSON | {"Content-Encoding": "gzip"}),
        Reply(200, json.dumps({"ssn": "123" * 50_000}), JSON),
        Raw(b'HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n{"ssn":"123"}'),
    ],
    ids=["not JSON", "a range", "not gzip", "too large", "cut short"],
)
@pytest.mark.usefixtures("http_version")
def test_a_response_that_cannot_be_processed_is_a_502(eddy, upstream, reply, strategy):
    upstream.answer(reply)
    sections = {"limits": {"max_body_bytes": 100_000}, "error_handling": {"strategy": strategy}}
    assert "ssn" not in str(assert_problem(staged(eddy, DROP, **sections).get("/"), 502))


@pytest.mark.usefixtures("http_version")
def test_the_upstream_is_asked_for_the_whole_body_and_it_is_decoded(eddy, upstream):
    upstream.answer(Reply(200, gzip.compress(SECRET.encode()), JSON | {"Content-Encoding": "gzip"}))
    asked = {"Range": "bytes=5-", "If-Range": "x", "If-None-Match": "x", "Accept-Encoding": "br"}
    answer = staged(eddy, REDACT).get("/", asked)
    assert (answer.json()["ssn"], "Content-Encoding" in answer.headers) == ("***", False)
    assert not any(name in upstream.only_request.headers for name in asked)


@pytest.mark.usefixtures("http_version")
def test_responses_without_a_body_pass(eddy, upstream):
    proxy = staged(eddy, DROP)
    for status in (204, 302, 304):
        upstream.answer(Reply(status, "", {"X-Kept": "1"}))
        answer = proxy.get("/")
        assert (answer.status, answer.headers["X-Kept"]) == (status, "1")
    upstream.answer(Reply(200, "", {"Content-Length": "19", "ETag": '"1"'}))
    head = proxy.request("HEAD", "/")
    assert (head.status, "Content-Length" in head.headers, "ETag" in head.headers) == (
        200,
        False,
        False,
    )


@pytest.mark.parametrize(
    "when", ['metadata("Content-Type") == "application/json"', 'content().has_prefix("{")']
)
@pytest.mark.usefixtures("http_version")
def test_when_picks_the_responses_to_process(eddy, upstream, when):
    proxy = staged(eddy, DROP | {"when": when})
    upstream.answer(
        Reply(200, "<p>", {"Content-Type": "text/html", "ETag": '"1"'}), Reply(200, SECRET, JSON)
    )
    page = proxy.get("/")
    assert (page.text, page.headers["ETag"]) == ("<p>", '"1"')
    assert proxy.get("/").json() == {"a": 1}


@pytest.mark.usefixtures("http_version")
def test_a_when_that_fails_lets_nothing_through(eddy, upstream):
    assert_problem(staged(eddy, DROP | {"when": "@missing.length() > 0"}).get("/"), 502)


def stream(eddy, upstream, response, headers, asked=()):
    upstream.take_over()
    caller = staged(eddy, response).connect().send(get(headers=asked))
    call = upstream.next_call().send_head(headers | CHUNKED)
    return call, caller, caller.head()


def test_events_are_processed_as_they_arrive(eddy, upstream):
    call, caller, _ = stream(eddy, upstream, DROP, EVENTS)
    steps = [
        (['id: 1\r\ndata: {"a":1,\r\nda', 'ta: "ssn":2}\r\n\r\n'], b'id: 1\ndata: {"a":1}\n\n'),
        ([": ping\n\n"], b": ping\n\n"),
        (['{"ssn":1}\ndata: [DONE]\n\n'], b"data: [DONE]\n\n"),
    ]
    for pieces, wanted in steps:
        call.send(b"".join(map(chunk, pieces)))
        assert caller.body(len(wanted)) == wanted
    call.send(chunk(b""))
    assert caller.body() == b""


def test_a_record_that_fails_cuts_the_stream_after_those_before_it(eddy, upstream):
    call, caller, _ = stream(eddy, upstream, DROP, {"Content-Type": "application/x-ndjson"})
    call.send(chunk(f"{SECRET}\nssn 123\n{SECRET}\n"))
    assert caller.body(8) == b'{"a":1}\n'
    with pytest.raises(ConnectionError):
        caller.body(1)


def test_redact_refuses_a_line_that_is_not_json(eddy, upstream):
    call, caller, _ = stream(eddy, upstream, REDACT, {"Content-Type": "application/x-ndjson"})
    call.send(chunk('  "ssn": "123"\n'))
    with pytest.raises(ConnectionError):
        caller.body(1)


@pytest.mark.usefixtures("http_version")
def test_compressed_json_lines_are_filtered_line_by_line(eddy, upstream):
    lines = "\n".join(json.dumps({"n": n}) for n in range(20_000))
    headers = {"Content-Type": "application/jsonl", "Content-Encoding": "gzip"}
    upstream.answer(Reply(200, gzip.compress(lines.encode()), headers))
    proxy = staged(eddy, mapped("root = if this.n % 9999 == 1 { this.n } else { deleted() }"))
    assert proxy.get("/").text == "1\n10000\n19999\n"


def test_a_caller_who_leaves_ends_the_upstreams_stream(eddy, upstream):
    asked = {"Accept-Encoding": "gzip"}
    call, caller, _ = stream(eddy, upstream, DROP | {"compress": True}, EVENTS, asked)
    call.send(chunk("data: {"))
    caller.close()
    with suppress(ConnectionResetError):
        assert call.read(1) == b""


def test_a_shutdown_breaks_off_a_stream_that_does_not_end(eddy, upstream):
    upstream.take_over()
    proxy = staged(eddy, DROP, shutdown_timeout="200ms")
    caller = proxy.connect().send(get())
    call = upstream.next_call().send_head(EVENTS | CHUNKED)
    call.send(chunk(f"data: {SECRET}\n\n"))
    caller.head()
    assert caller.body(15) == b'data: {"a":1}\n\n'
    proxy.terminate()
    with pytest.raises(ConnectionError):
        caller.body(1)
    assert proxy.wait() == 1


@pytest.mark.usefixtures("http_version")
def test_each_part_of_a_multipart_response_is_processed(eddy, upstream):
    part = f"--b\r\nContent-Type: application/json\r\n\r\n{SECRET}\r\n"
    headers = {"Content-Type": "multipart/mixed; boundary=b"}
    upstream.answer(Reply(200, part * 2 + "--b--\r\n", headers))
    answer = staged(eddy, DROP).get("/")
    assert (answer.text.count('{"a":1}'), "ssn" in answer.text) == (2, False)
    assert answer.headers["Content-Type"].startswith("multipart/")


@pytest.mark.usefixtures("http_version")
def test_the_response_of_a_fallback_is_processed(eddy, upstream, second_upstream):
    upstream.answer(Reply(500, SECRET, JSON))
    second_upstream.answer(Reply(200, SECRET, JSON))
    clients = [
        {"http_client": {"url": url, "propagate_response": True}}
        for url in ("${UPSTREAM}", "${SECOND_UPSTREAM}")
    ]
    answer = eddy(routed({"output": {"fallback": clients, "response": DROP}})).post("x", "/")
    assert (answer.status, answer.json()) == (200, {"a": 1})


def test_a_stream_outlasts_a_reload(eddy, upstream):
    upstream.take_over()
    proxy = staged(eddy, DROP)
    caller = proxy.connect().send(get())
    call = upstream.next_call().send_head(EVENTS | CHUNKED)
    caller.head()
    assert proxy.reload() is None
    call.send(chunk(f"data: {SECRET}\n\n") + chunk(b""))
    assert caller.body() == b'data: {"a":1}\n\n'


@pytest.mark.parametrize(
    ("accepted", "coding"),
    [
        ("gzip, deflate", "gzip"),
        ("gzip, BR", "br"),
        ("gzip, br, zstd", "zstd"),
        ("zstd;q=0.1, gzip;q=0.5", "gzip"),
        ("*, zstd;q=0", "br"),
    ],
)
@pytest.mark.parametrize("body", [TEXT, TEXT * 200], ids=["small", "streamed"])
@pytest.mark.usefixtures("http_version")
def test_compress_negotiates(eddy, upstream, accepted, coding, body):
    upstream.answer(Reply(200, body, JSON | {"ETag": '"1"', "Vary": "Origin"}))
    answer = staged(eddy, {"compress": True}).get("/", {"Accept-Encoding": accepted})
    assert (answer.headers["Content-Encoding"], answer.headers["ETag"]) == (coding, 'W/"1"')
    assert answer.headers.all("Vary") == ["Origin", "Accept-Encoding"]
    assert DECODERS[coding]()(answer.body) == body
    assert len(answer.body) < len(body) / 2


@pytest.mark.parametrize(
    ("asked", "tag"),
    [
        ({"Accept-Encoding": "gzip", "If-None-Match": 'W/"1"'}, 'W/"1"'),
        (
            {"Accept-Encoding": "gzip", "If-Modified-Since": "Fri, 01 Jan 2021 00:00:00 GMT"},
            'W/"1"',
        ),
        ({"Accept-Encoding": "gzip", "If-None-Match": '"0", "1"'}, '"1"'),
        ({"Accept-Encoding": "identity", "If-None-Match": '"1"'}, '"1"'),
    ],
)
@pytest.mark.usefixtures("http_version")
def test_a_304_describes_the_callers_copy(eddy, upstream, asked, tag):
    upstream.answer(Reply(304, headers={"ETag": '"1"'}))
    answer = staged(eddy, {"compress": True}).get("/", asked)
    assert (answer.status, answer.headers["ETag"]) == (304, tag)
    assert answer.headers.all("Vary") == ["Accept-Encoding"]
    assert answer.headers.all("Content-Encoding") == []


@pytest.mark.usefixtures("http_version")
def test_compress_leaves_alone_what_it_should(eddy, upstream):
    proxy = staged(eddy, {"compress": True})
    cases = [
        (Reply(200, TEXT, JSON), "gzip;q=0"),
        (Reply(200, TEXT, JSON), ""),
        (Reply(200, b"{}", JSON), "gzip"),
        (Reply(206, TEXT, JSON), "gzip"),
        (Reply(200, TEXT, {"Content-Type": "image/png"}), "gzip"),
        (Reply(200, TEXT, JSON | {"Cache-Control": "public, no-transform"}), "gzip"),
        (Reply(200, TEXT, JSON | {"Content-Encoding": "br"}), "gzip"),
    ]
    for reply, accepted in cases:
        upstream.answer(reply)
        assert proxy.get("/", {"Accept-Encoding": accepted}).body == reply.body


@pytest.mark.parametrize("coding", DECODERS)
def test_a_compressed_event_is_not_held_back(eddy, upstream, coding):
    asked = {"Accept-Encoding": coding}
    call, caller, head = stream(eddy, upstream, DROP | {"compress": True}, EVENTS, asked)
    assert head.headers["Content-Encoding"] == coding
    call.send(chunk(f"data: {SECRET}\n\n"))
    decode, text = DECODERS[coding](), b""
    while not text.endswith(b"\n\n"):
        text += decode(caller.body(1))
    assert text == b'data: {"a":1}\n\n'


@pytest.mark.parametrize("coding", DECODERS)
@pytest.mark.usefixtures("http_version")
def test_one_compression_leaves_nothing_for_the_next(eddy, upstream, coding):
    proxy = eddy(routed(proxied(response={"compress": True})), threads=1)
    for body in (TEXT, TEXT[::-1] * 100, TEXT[:300], TEXT * 400):
        upstream.answer(Reply(200, body, JSON))
        assert DECODERS[coding]()(proxy.get("/", {"Accept-Encoding": coding}).body) == body


def begin_large_gzip(eddy, upstream, body):
    upstream.take_over()
    caller = staged(eddy, {"compress": True}).connect()
    caller.send(get(headers={"Accept-Encoding": "gzip"}))
    call = upstream.next_call().send_head(JSON | {"Content-Length": str(len(body))})
    assert caller.head().headers["Content-Encoding"] == "gzip"
    return call, caller


def test_a_slow_body_of_known_length_is_streamed(eddy, upstream):
    body = TEXT * 20
    call, caller = begin_large_gzip(eddy, upstream, body)
    call.send(body[:100])
    time.sleep(0.3)
    call.send(body[100:200])
    decode, text = DECODERS["gzip"](), b""
    while len(text) < 100:
        text += decode(caller.body(1))
    call.send(body[200:])
    assert text + decode(caller.body()) == body


def test_a_gathered_body_that_is_cut_short_does_not_look_whole(eddy, upstream):
    call, caller = begin_large_gzip(eddy, upstream, TEXT * 20)
    call.send(TEXT)
    call.close()
    with pytest.raises(ConnectionError):
        caller.body()


@pytest.mark.usefixtures("http_version")
def test_a_mapping_beside_redact_sees_the_head(eddy, upstream):
    upstream.answer(Reply(201, SECRET, JSON | {"X-Note": "hi"}))
    reading = mapped('root = [this.ssn, @http_status_code, metadata("X-Note")]')
    response = {"processors": REDACT["processors"] + reading["processors"]}
    assert staged(eddy, response).get("/").json() == ["***", 201, "hi"]
