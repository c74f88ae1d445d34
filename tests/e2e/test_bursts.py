"""Many requests in one turn of a shard's loop, which shares buffers and a pipe between them."""

import random
import signal
from contextlib import ExitStack, contextmanager

import pytest

from gateways import GATEWAY, await_rest
from harness import Reply, in_parallel, request_bytes
from pipelines import ECHO


@contextmanager
def frozen(proxy):
    proxy.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        proxy.process.send_signal(signal.SIGCONT)


def test_callers_who_all_arrive_at_once_each_get_their_own_answers(eddy):
    proxy = eddy(ECHO, threads=1)
    sizes = random.Random(1).choices([10, 1000, 20_000], k=300)
    bodies = [str(number).encode().ljust(size, b".") for number, size in enumerate(sizes)]
    with ExitStack() as stack:
        callers = [stack.enter_context(proxy.connect()) for _ in bodies]
        assert all(caller.post(b"hello").body == b"hello" for caller in callers)
        with frozen(proxy):
            for caller, body in zip(callers, bodies, strict=True):
                caller.send(request_bytes(body) + request_bytes(body + b"!")[:-1])
            for leaver in callers[::3]:
                leaver.hang_up()
        for number, (caller, body) in enumerate(zip(callers, bodies, strict=True)):
            if number % 3:
                assert caller.response().body == body
                assert caller.send(b"!").response().body == body + b"!"
    await_rest(proxy)


@pytest.mark.parametrize("leave", ["hang_up", "close"])
def test_callers_who_leave_in_a_burst_are_all_noticed(eddy, upstream, leave):
    proxy = eddy(GATEWAY, threads=1)
    callers = [proxy.connect() for _ in range(120)]
    assert all(caller.post(b"hello").status == 200 for caller in callers)
    upstream.hold()
    with frozen(proxy):
        for caller in callers:
            getattr(caller.send(request_bytes(b"goodbye")), leave)()
    await_rest(proxy)


def test_large_bodies_side_by_side_stay_apart_and_end_where_they_should(eddy, upstream):
    upstream.handler = lambda request: Reply(body=request.body)
    proxy = eddy(GATEWAY, threads=1)

    def exchange(number):
        noise = random.Random(number)
        with proxy.connect() as caller:
            for _ in range(3):
                body = noise.randbytes(noise.randrange(70_000, 6_000_000))
                caller.send(request_bytes(body) + request_bytes(b"next"))
                assert caller.response().body == body
                assert caller.response().body == b"next"

    in_parallel(8, exchange)
