"""Upstreams that hang or refuse: how eddy notices, avoids and reports them."""

from collections import Counter
from contextlib import closing

from gateways import GATEWAY, client, server
from harness import Reply, Upstream, assert_problem, eventually, stays


def is_up(proxy, member):
    return proxy.metrics()("eddy_upstream_up", upstream=member.url) == 1


def begin_at(proxy, member):
    """Returns a caller whose request is with this member."""
    while True:
        caller = proxy.begin()
        eventually(lambda: member.requests or not caller.is_waiting(), "a member")  # noqa: B023
        if member.requests:
            return caller


def test_a_hung_member_costs_one_request_and_is_taken_back(eddy, upstream, second_upstream):
    upstream.hang()
    proxy = eddy(
        GATEWAY, client(upstreams=[upstream.url, second_upstream.url]) | server(timeout="1s")
    )
    assert Counter(proxy.post().status for _ in range(10)) == {200: 9, 504: 1}
    assert proxy.await_log("upstream does not respond")["upstream"] == upstream.url
    assert upstream.url in proxy.await_log_line("no response in time")
    assert "the caller is gone" not in proxy.log
    assert (is_up(proxy, upstream), is_up(proxy, second_upstream)) == (False, True)
    assert proxy.metrics()("eddy_upstream_failures_total", upstream=upstream.url) == 1
    assert proxy.is_ready()

    upstream.release()
    eventually(lambda: is_up(proxy, upstream), "the member to be taken back")
    assert [proxy.post().status for _ in range(4)] == [200] * 4
    assert len(upstream.requests) == 3


def test_a_hung_member_is_noticed_long_before_a_call_times_out(eddy, upstream, second_upstream):
    upstream.hang()
    proxy = eddy(GATEWAY, client(upstreams=[upstream.url, second_upstream.url]))
    caller = begin_at(proxy, upstream)
    proxy.await_log_line("upstream does not respond")
    caller.hang_up()
    assert [proxy.post().status for _ in range(6)] == [200] * 6
    assert len(upstream.requests) == 1


def test_a_long_poll_does_not_count_against_a_member(eddy, upstream, second_upstream):
    upstream.hold()
    proxy = eddy(GATEWAY, client(upstreams=[upstream.url, second_upstream.url]))
    caller = begin_at(proxy, upstream)
    eventually(lambda: upstream.probes, "a probe")
    assert stays(lambda: is_up(proxy, upstream) and upstream.probes == 1)
    upstream.release()
    assert caller.response().status == 200


def test_ready_follows_an_only_upstream_that_hangs(eddy, upstream):
    proxy = eddy(GATEWAY, server(timeout="300ms"))
    upstream.hang()
    assert_problem(proxy.post(), 504)
    proxy.await_not_ready()
    assert not is_up(proxy, upstream)
    upstream.release()
    proxy.await_ready()


def test_an_only_upstream_that_hangs_is_noticed_long_before_a_call_times_out(eddy, upstream):
    proxy = eddy(GATEWAY, server(timeout="10m"))
    upstream.hang()
    caller = proxy.begin()
    assert proxy.await_log("upstream does not respond")["upstream"] == upstream.url
    assert (proxy.is_ready(), is_up(proxy, upstream)) == (False, False)
    upstream.release()
    assert caller.response().status == 200
    proxy.await_ready()


def test_a_fan_out_still_sends_to_a_server_that_may_be_only_busy(eddy, upstream):
    branches = [{"http_client": {"url": upstream.url}}, {"drop": {}}]
    proxy = eddy(
        "input: {http_server: {timeout: 10m}}", {"output": {"broker": {"outputs": branches}}}
    )
    upstream.hang()
    first = proxy.begin()
    proxy.await_not_ready()
    second = proxy.begin()
    eventually(lambda: len(upstream.requests) == 2, "the second call")
    upstream.release()
    assert (first.response().status, second.response().status) == (200, 200)


def test_a_stream_that_has_begun_causes_no_probes(eddy, upstream):
    upstream.take_over()
    caller = eddy(GATEWAY).begin()
    upstream.next_call().send(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n")
    assert caller.head().status == 200
    assert stays(lambda: upstream.probes == 0, seconds=2.5)


def test_a_slow_path_does_not_take_the_only_upstream_down(eddy, upstream):
    proxy = eddy(GATEWAY, server(timeout="300ms"))
    upstream.hold("slow")
    assert_problem(proxy.post("slow"), 504)
    eventually(lambda: upstream.probes, "a probe")
    assert stays(lambda: proxy.is_ready() and is_up(proxy, upstream))


def test_a_member_that_answers_only_probes_is_ejected(eddy, upstream, second_upstream):
    upstream.hold()
    proxy = eddy(
        GATEWAY, client(upstreams=[upstream.url, second_upstream.url]) | server(timeout="300ms")
    )
    eventually(lambda: proxy.post() and "passed over" in proxy.log, "the ejection")
    assert not is_up(proxy, upstream)
    assert len(upstream.requests) == 5


def test_a_refused_connection_is_retried_within_a_short_deadline(eddy, upstream):
    # No retry starts after the deadline, so retries a second apart would not be made at all.
    proxy = eddy(GATEWAY, server(timeout="950ms"))
    upstream.stop()
    assert_problem(proxy.post(), 502)
    assert 1 <= proxy.metrics()("eddy_upstream_retries_total") <= 3
    assert not is_up(proxy, upstream)


def test_two_members_share_evenly_while_the_third_is_down(eddy, upstream, second_upstream):
    upstream.answer(Reply(body="a"))
    second_upstream.answer(Reply(body="b"))
    with closing(Upstream()) as third:
        third.stop()
        proxy = eddy(GATEWAY, client(upstreams=[third.url, upstream.url, second_upstream.url]))
        assert Counter(proxy.post().text for _ in range(30)) == {"a": 15, "b": 15}
