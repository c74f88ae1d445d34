"""The http_client input."""

import gzip
import json
import time
import zlib
from itertools import pairwise

import pytest

from harness import Raw, Reply, chunk, eventually, stays
from pipelines import under

FETCH = """
    input:
      http_client:
        url: ${UPSTREAM}/feed
        retry_period: 10ms
    output:
      file: {path: out.txt}
"""
CHUNKED = {"Transfer-Encoding": "chunked"}


def fields(**given):
    return under("input.http_client", **given)


def await_lines(eddy, *expected):
    eventually(lambda: len(eddy.lines("out.txt")) >= len(expected), "the messages")
    assert eddy.lines("out.txt") == list(expected)


def test_each_answer_is_a_message_and_leads_to_the_next(eddy, upstream):
    first, second = (json.dumps({"next": token}) for token in ("a&b", "c"))
    upstream.answer(Reply(body=first), Reply(500), Reply(), Reply(body=second), Reply(204))
    eddy(FETCH, fields(url=upstream.url + '/feed?page=${! this.next.or("").catch("") }'))
    upstream.await_requests(5)
    await_lines(eddy, first, second)
    asked = [(r.method, r.target.removeprefix("/feed?page="), r.text) for r in upstream.requests]
    assert asked[:5] == [("GET", page, "") for page in ("", "a%26b", "a%26b", "a%26b", "c")]


def test_it_waits_for_its_rate_limit_and_still_stops(eddy, upstream):
    limit = [{"label": "slow", "local": {"count": 2, "interval": "1h"}}]
    eddy(FETCH, {"rate_limit_resources": limit, **fields(rate_limit="slow", payload="x")})
    await_lines(eddy, "up:x", "up:x")
    assert stays(lambda: len(upstream.requests) == 2)


@pytest.mark.parametrize("status", [200, 500])
@pytest.mark.parametrize("streams", [False, True])
def test_without_a_rate_limit_it_asks_at_most_ten_times_a_second(eddy, upstream, status, streams):
    times = []
    upstream.handler = lambda _: times.append(time.monotonic()) or Reply(status, "x")
    eddy(FETCH, fields(stream={"enabled": streams}), ready=False)
    upstream.await_requests(5)
    assert min(after - before for before, after in pairwise(times)) >= 0.1


def test_a_stream_is_cut_as_it_arrives_and_resumed_when_it_breaks(eddy, upstream):
    upstream.take_over()
    server = eddy(FETCH, fields(stream={"enabled": True}))
    call = upstream.next_call().send_head(CHUNKED).send(chunk("one\r\n\ntw"))
    await_lines(eddy, "one")
    call.send(chunk("o\nthree\nhalf"))
    call.over.set()
    upstream.next_call().send_head(CHUNKED).send(chunk("four\n"))
    await_lines(eddy, "one", "two", "three", "four")
    server.await_log_line("fetch failed")


def test_without_reconnect_the_input_ends_with_the_stream(eddy, upstream):
    rows = [f"{n:0999}" for n in range(300)]
    upstream.answer(Reply(body=";".join(rows)))
    once = fields(stream={"enabled": True, "reconnect": False, "codec": "delim:;"})
    assert eddy.run(FETCH, once).returncode == 0
    assert eddy.lines("out.txt") == rows

    upstream.answer(Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\nwhole;half"))
    assert eddy.run(FETCH, once).returncode == 1
    assert eddy.lines("out.txt") == [*rows, "whole"]


@pytest.mark.parametrize("charset", ["ISO-8859-1", "UTF-16"])
def test_a_stream_is_decoded_and_converted_as_it_arrives(eddy, upstream, charset):
    upstream.take_over()
    eddy(FETCH, fields(stream={"enabled": True}))
    labels = {"Content-Type": f"text/plain; charset={charset}", "Content-Encoding": "deflate"}
    call = upstream.next_call().send_head(CHUNKED | labels)
    packer = zlib.compressobj()
    text = "Zoë\nRené\n".encode(charset)
    for piece, lines in [(text[:-3], ["Zoë"]), (text[-3:], ["Zoë", "René"])]:
        packed = packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH)
        call.send(b"%x\r\n%s\r\n" % (len(packed), packed))
        await_lines(eddy, *lines)


@pytest.mark.parametrize("codec", ["lines", "gzip/lines"])
def test_a_stream_is_decoded_and_converted_once(eddy, upstream, codec):
    labels = {"Content-Type": "text/xml; charset=latin1", "Content-Encoding": "gzip"}
    body = gzip.compress(b'<?xml version="1.0" encoding="latin1"?><n>Zo\xeb</n>')
    upstream.answer(Reply(body=body, headers=labels))
    once = fields(stream={"enabled": True, "reconnect": False, "codec": codec})
    read = {"pipeline.processors": [{"mapping": "root = content().parse_xml().n"}]}
    assert eddy.run(FETCH, once | read).returncode == 0
    assert eddy.lines("out.txt") == ["Zoë"]


def test_a_stream_that_does_not_fit_its_charset_fails(eddy, upstream):
    labels = {"Content-Type": "text/plain; charset=windows-1252"}
    upstream.answer(Reply(body=b"\x80\n\x81\n", headers=labels))
    done = eddy.run(FETCH, fields(stream={"enabled": True, "reconnect": False}))
    assert (done.returncode, "not in the charset" in done.stdout + done.stderr) == (1, True)
    assert eddy.lines("out.txt") == ["€"]
