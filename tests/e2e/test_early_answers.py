"""An answer that comes before the upload has ended, or that ends long after it began."""

import pytest

from gateways import CHUNKED, GATEWAY, client, get, length, server
from harness import assert_problem, chunk, request_bytes, stays

HALF = bytes(100_000)


def begin_upload(proxy):
    head = request_bytes(target="/", headers=length(2 * len(HALF)))
    return proxy.connect().send(head + HALF)


@pytest.mark.parametrize(
    ("framing", "relayed"), [(length(0), True), (length(0), False), (CHUNKED, False)]
)
def test_an_early_yes_waits_for_a_caller_who_pauses(eddy, upstream, framing, relayed):
    upstream.take_over()
    caller = begin_upload(eddy(GATEWAY, client(propagate_response=relayed)))
    call = upstream.next_call().send_head(framing)
    assert call.body(len(HALF)) == HALF
    assert stays(caller.is_waiting, 2.2)
    caller.send(HALF)
    assert call.body() == HALF
    if framing == CHUNKED:
        call.send(chunk(b""))
    assert caller.response().status == 200


def test_dropping_failures_does_not_make_a_success_of_half_an_upload(eddy):
    proxy = eddy("""
        input: {http_server: {path: /}}
        output: {drop_on: {error: true, output: {drop: {}}}}
    """)
    caller = begin_upload(proxy)
    caller.half_close()
    assert_problem(caller.response(), 400)


def test_a_signed_upload_that_never_comes_ends_at_the_timeout(eddy, upstream):
    auth = {"hmac": {"header": "X-Signature", "secret": "sesame"}}
    proxy = eddy(GATEWAY, server(timeout="100ms", auth=auth))
    headers = length(1 << 24) | {"X-Signature": "0" * 64}
    assert_problem(proxy.connect().send(request_bytes(target="/", headers=headers)).response(), 408)


def test_the_timeout_does_not_cover_the_body_of_a_small_answer(eddy, upstream):
    upstream.take_over()
    caller = eddy(GATEWAY, server(timeout="1s")).connect().send(get())
    call = upstream.next_call().send_head(length(4)).send(b"sl")
    assert caller.head().status == 200
    assert stays(call.is_waiting, 1.2)
    call.send(b"ow")
    assert caller.body() == b"slow"
