"""HTTP/1.0 and 1.1 as callers speak them, well or badly."""

import email.utils
import random
import time

import pytest

from harness import assert_problem, request_bytes, stays
from pipelines import ECHO, PROXY, mapped

HEAD = b"POST /post HTTP/1.1\r\nHost: a\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n"

MALFORMED = {
    "not HTTP": b"hello there\r\n\r\n",
    "binary": b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\r\n\r\n",
    "no version": b"POST /post\r\nHost: a\r\n\r\n",
    "space in the target": b"POST /po st HTTP/1.1\r\nHost: a\r\n\r\n",
    "relative target": b"POST post HTTP/1.1\r\nHost: a\r\n\r\n",
    "bad escape in the path": b"POST /post%zz HTTP/1.1\r\nHost: a\r\n\r\n",
    "user in the target": b"POST http://u:p@a/post HTTP/1.1\r\nHost: a\r\n\r\n",
    "no Host": b"POST /post HTTP/1.1\r\n\r\n",
    "two Hosts": HEAD + b"Host: b\r\n\r\n",
    "invalid Host": b"POST /post HTTP/1.1\r\nHost: a b/c\r\n\r\n",
    "no colon": HEAD + b"X-A\r\n\r\n",
    "space before the colon": HEAD + b"X-A : b\r\n\r\n",
    "bare line feed": HEAD + b"X-A: b\nX-B: c\r\n\r\n",
    "NUL in a value": HEAD + b"X-A: b\0c\r\n\r\n",
    "length is a word": HEAD + b"Content-Length: abc\r\n\r\n",
    "negative length": HEAD + b"Content-Length: -1\r\n\r\n",
    "two lengths": HEAD + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
    "length, chunked": HEAD + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    "chunked, length": HEAD + b"Transfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n0\r\n\r\n",
    "chunked on 1.0": b"POST /post HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    "bad chunk size": CHUNKED + b"xyz\r\nabc\r\n0\r\n\r\n",
    "chunk longer than it says": CHUNKED + b"1\r\nabc\r\n0\r\n\r\n",
}


@pytest.mark.parametrize("data", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_request_gets_400_and_a_closed_connection(eddy, upstream, data):
    proxy = eddy(PROXY)
    caller = proxy.connect().send(data + request_bytes("behind the bad one"))
    assert_problem(caller.response(), 400)
    assert caller.rest() == b""
    assert proxy.post("next").status == 200
    assert upstream.bodies == ["next"]


@pytest.mark.parametrize("coding", [b"gzip", b"chunked, gzip", b"gzip, chunked"])
def test_an_unknown_transfer_coding_ends_the_connection(eddy, upstream, coding):
    head = HEAD + b"Transfer-Encoding: " + coding + b"\r\n\r\n"
    caller = eddy(PROXY).connect().send(head + request_bytes("behind the bad one"))
    assert_problem(caller.response(), 400, 501)
    assert caller.rest() == b""
    assert upstream.requests == []


@pytest.mark.parametrize("cut", [HEAD + b"Content-Length: 9\r\n\r\nabc", CHUNKED + b"3\r\nabc\r\n"])
def test_a_body_that_breaks_off_is_not_delivered(eddy, upstream, cut):
    proxy = eddy(PROXY)
    caller = proxy.connect().send(cut)
    caller.half_close()
    assert caller.rest()[:12] in (b"", b"HTTP/1.1 400")
    assert proxy.post("next").status == 200
    assert upstream.bodies == ["next"]


def test_damaged_requests_never_take_the_process_down(eddy):
    proxy, chance = eddy(ECHO), random.Random(1)
    whole = [
        request_bytes("body", "/post?a=%20", {"Cookie": "a=b"}),
        CHUNKED + b"1\r\na\r\n0\r\n\r\n",
    ]
    for _ in range(300):
        data = bytearray(chance.choice(whole))
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 2)] = chance.randbytes(chance.randint(0, 2))
        with proxy.connect() as caller:
            caller.send(data).half_close()
            assert caller.rest()[:7] in (b"", b"HTTP/1."), data
    assert proxy.post("still here").text == "still here"


def test_a_connection_serves_many_requests(eddy):
    caller = eddy(ECHO).connect()
    bodies = [str(n) * n for n in range(50)]
    assert [caller.post(body).text for body in bodies] == bodies


def test_a_failed_request_leaves_the_connection_usable(eddy):
    caller = eddy(mapped("root = this.a")).connect()
    assert_problem(caller.post("not JSON"), 400)
    assert caller.post('{"a":"b"}').text == "b"


def test_the_body_of_a_refused_request_is_not_taken_for_a_request(eddy, upstream):
    caller = eddy(PROXY).connect().send(request_bytes(request_bytes("inner"), "/nope"))
    caller.half_close()
    assert_problem(caller.response(), 404)
    assert caller.rest() == b""
    assert upstream.requests == []


def test_connection_close_is_honoured(eddy):
    caller = eddy(ECHO).connect()
    response = caller.post("bye", headers={"Connection": "close"})
    assert (response.text, response.headers["Connection"]) == ("bye", "close")
    assert caller.rest() == b""


def test_http_1_0_needs_no_host_and_is_closed_after_its_answer(eddy):
    caller = eddy(ECHO).connect().send(b"POST /post HTTP/1.0\r\nContent-Length: 3\r\n\r\nold")
    response = caller.response()
    assert (response.status, response.text) == (200, "old")
    assert "Transfer-Encoding" not in response.headers
    assert caller.rest() == b""


def test_chunked_bodies_are_joined_and_their_trailers_are_not_headers(eddy):
    caller = eddy(mapped('root = [content().string(), header("X-Late")]')).connect()
    caller.send(CHUNKED + b"3;note=x\r\nfoo\r\nA\r\n bar 12345\r\n0\r\nX-Late: yes\r\n\r\n")
    assert caller.response().json() == ["foo bar 12345", None]
    assert caller.post("next").json() == ["next", None]


def test_a_request_may_arrive_a_byte_at_a_time(eddy):
    caller = eddy(ECHO).connect()
    for byte in CHUNKED + b"4\r\nslow\r\n0\r\n\r\n":
        caller.send(bytes([byte]))
        time.sleep(0.001)  # Lets each byte be read by itself.
    assert caller.response().text == "slow"


def test_pipelined_requests_are_answered_in_order(eddy, upstream):
    upstream.hold("0")
    caller = eddy(PROXY).connect().send(b"".join(request_bytes(str(n)) for n in range(20)))
    upstream.await_requests(1)
    assert stays(caller.is_waiting)
    upstream.release()
    assert [caller.response().text for _ in range(20)] == [f"up:{n}" for n in range(20)]


def test_expect_continue_is_answered_before_the_body_is_sent(eddy):
    caller = eddy(ECHO).connect().send(HEAD + b"Expect: 100-continue\r\nContent-Length: 2\r\n\r\n")
    assert caller.response().status == 100
    assert caller.send(b"ok").response().text == "ok"


def test_expect_continue_gets_the_refusal_when_the_body_is_not_wanted(eddy):
    head = request_bytes(b"", "/nope", {"Expect": "100-continue", "Content-Length": "2"})
    assert_problem(eddy(ECHO).connect().send(head).response(), 404)


def test_expect_continue_is_ignored_on_http_1_0(eddy):
    data = b"POST /post HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\nok"
    assert eddy(ECHO).connect().send(data).response().status == 200


def test_head_gets_the_length_but_no_body(eddy):
    proxy = eddy(mapped('root = "hello"'), {"input.http_server.allowed_verbs": ["HEAD", "POST"]})
    caller = proxy.connect().send(request_bytes(method="HEAD"))
    assert caller.response("HEAD").headers["Content-Length"] == "5"
    assert caller.post().text == "hello"


def test_an_absolute_target_is_routed_by_its_path(eddy):
    assert eddy(ECHO).post("hello", "http://shop.test/post?a=b").text == "hello"


def test_one_empty_line_before_a_request_is_tolerated(eddy):
    assert eddy(ECHO).connect().send(b"\r\n" + request_bytes("hello")).response().text == "hello"


def test_a_half_closed_caller_still_gets_its_answer(eddy, upstream):
    upstream.hold()
    caller = eddy(PROXY).begin("hello")
    caller.half_close()
    upstream.await_requests(1)
    upstream.release()
    assert caller.response().text == "up:hello"


@pytest.mark.parametrize("size", [0, 1, 65_536, 65_537, 10_000_000])
def test_any_bytes_come_back_unchanged(eddy, size):
    body = random.Random(size).randbytes(size)
    response = eddy(ECHO).post(body)
    assert response.status == 200
    assert response.body == body


def test_responses_carry_the_date(eddy):
    proxy = eddy(ECHO)
    for response in (proxy.post(), proxy.get("/nope")):
        date = email.utils.parsedate_to_datetime(response.headers["Date"])
        assert date.timestamp() == pytest.approx(time.time(), abs=60)


def test_responses_are_never_gzipped(eddy):
    response = eddy(ECHO).post("a" * 10_000, headers={"Accept-Encoding": "gzip"})
    assert "Content-Encoding" not in response.headers
    assert response.text == "a" * 10_000
