"""Balancing over `upstreams`, members that fail, and the bounds on calls."""

import socket

import pytest

from gateways import CHUNKED, GATEWAY, await_rest, client, get, server
from harness import HANG_UP, Reply, assert_problem, chunk, eventually, in_parallel, stays

LARGE = 200_000
CHECKS = {"path": "/health", "interval": "20ms", "timeout": "10s"}


@pytest.fixture
def balanced(eddy, upstream, second_upstream):
    """Starts a gateway to two members, which answer `a` and `b`."""
    upstream.answer(Reply(body="a"))
    second_upstream.answer(Reply(body="b"))

    def start(threads=2, **fields):
        members = [upstream.url, second_upstream.url]
        return eddy(GATEWAY, client(**{"upstreams": members} | fields), threads=threads)

    return start


def answers(proxy, count):
    return "".join(sorted(proxy.post().text for _ in range(count)))


@pytest.mark.parametrize("threads", [1, 2])
def test_idle_members_share_evenly(balanced, threads):
    assert answers(balanced(threads), 20) == "a" * 10 + "b" * 10


def test_members_replace_the_origin_and_keep_the_path(balanced, upstream, second_upstream):
    proxy = balanced(url="http://127.0.0.1:1/base")
    assert answers(proxy, 2) == "ab"
    for member in (upstream, second_upstream):
        assert member.only_request.target == "/base/post"
        assert member.only_request.headers["Host"] == f"127.0.0.1:{member.port}"


def test_a_busy_member_is_passed_over(balanced, upstream, second_upstream):
    upstream.hold()
    proxy = balanced()
    while not upstream.requests:
        caller = proxy.begin()
        eventually(lambda: upstream.requests or not caller.is_waiting(), "a member")  # noqa: B023
    assert answers(proxy, 10) == "b" * 10


def test_a_member_is_busy_for_as_long_as_it_streams(balanced, upstream, second_upstream):
    upstream.take_over("/events")
    second_upstream.stop()
    proxy = balanced()
    caller = proxy.connect().send(get("/events"))
    call = upstream.next_call().send_head(CHUNKED)
    assert caller.head().status == 200
    second_upstream.start()
    eventually(lambda: proxy.post().text == "b", "the second member to be used")
    assert answers(proxy, 10) == "b" * 10
    call.send(chunk("")).finish()
    eventually(lambda: proxy.post().text == "a", "the first member to be used")


@pytest.mark.parametrize("size", [5, LARGE], ids=["small", "streamed"])
def test_a_dead_member_costs_no_post_and_is_taken_back(balanced, upstream, second_upstream, size):
    proxy = balanced()
    upstream.stop()
    assert [proxy.post(b"x" * size).text for _ in range(6)] == ["b"] * 6
    assert second_upstream.bodies == ["x" * size] * 6
    assert proxy.is_ready()
    upstream.start()
    eventually(lambda: proxy.post().text == "a", "the member to be used again")


def test_a_member_that_dies_under_load_costs_no_get(balanced, upstream):
    proxy = balanced()

    def call(index):
        if index == 0:
            upstream.await_requests(50)
            upstream.stop()
            return {200}
        return {proxy.get("/").status for _ in range(60)}

    assert set().union(*in_parallel(9, call)) == {200}


def test_a_member_that_accepts_no_connection_is_given_up_on(balanced, second_upstream):
    # With its queue full, a listener leaves further handshakes unanswered.
    with socket.create_server(("127.0.0.1", 0), backlog=0) as deaf:
        address = deaf.getsockname()
        with socket.create_connection(address):
            members = [f"http://127.0.0.1:{address[1]}", second_upstream.url]
            proxy = balanced(upstreams=members, connect_timeout="200ms")
            assert answers(proxy, 4) == "bbbb"
            proxy.await_log_line("upstream is unreachable")


def test_a_dropped_get_goes_to_another_member_and_a_post_does_not(
    balanced, upstream, second_upstream
):
    upstream.answer(HANG_UP)
    proxy = balanced()
    assert sorted(proxy.post(str(n)).status for n in range(2)) == [200, 502]
    assert sorted(upstream.bodies + second_upstream.bodies) == ["0", "1"]
    assert [proxy.get("/").text for _ in range(2)] == ["b", "b"]


def test_with_every_member_dead_ready_fails_until_one_is_back(balanced, upstream, second_upstream):
    proxy = balanced(retries=0)
    upstream.stop()
    second_upstream.stop()
    assert_problem(proxy.post(), 502, 503)
    proxy.await_not_ready()
    second_upstream.start()
    proxy.await_ready()
    assert proxy.post().text == "b"


@pytest.mark.parametrize("failure", [Reply(500), HANG_UP], ids=["500", "hang-up"])
def test_five_failures_in_a_row_eject_a_member(balanced, upstream, failure):
    upstream.answer(failure)
    proxy = balanced()
    statuses = [proxy.post().status for _ in range(20)]
    assert (len(upstream.requests), statuses.count(200)) == (5, 15)
    assert upstream.url in proxy.await_log_line("passed over")


def test_a_success_or_a_4xx_breaks_the_row(balanced, upstream):
    upstream.answer(*[Reply(500)] * 4, Reply(200), *[Reply(500)] * 4, Reply(404))
    answers(balanced(), 40)
    assert len(upstream.requests) == 20


def test_when_all_are_ejected_they_are_still_tried(balanced, upstream, second_upstream):
    for member in (upstream, second_upstream):
        member.answer(*[Reply(500)] * 5, Reply(200))
    proxy = balanced()
    assert [proxy.post().status for _ in range(12)] == [500] * 10 + [200] * 2


def test_callers_cannot_eject_a_member(balanced, upstream, second_upstream):
    """Their own hang-ups and broken uploads say nothing about it."""
    upstream.take_over("/upload")
    proxy = balanced(upstreams=[upstream.url, upstream.url])
    for _ in range(12):
        caller = proxy.connect().send(get("/upload", CHUNKED) + chunk("a"))
        call = upstream.next_call()
        assert call.body(1) == b"a"
        caller.hang_up()
        assert call.read(2) == b"\r\n"
        assert call.is_dropped()
    await_rest(proxy)
    assert "passed over" not in proxy.log


def test_a_health_check_takes_a_member_out_and_brings_it_back(balanced, upstream):
    health = [503]
    upstream.handler = lambda r: Reply(health[0]) if r.target == "/health" else Reply(body="a")
    proxy = balanced(health_check=CHECKS)
    assert upstream.url in proxy.await_log_line("fails its health check")
    assert answers(proxy, 6) == "bbbbbb"
    assert {(r.method, r.target) for r in upstream.requests} == {("GET", "/health")}
    health[0] = 302
    proxy.await_log_line("passes its health check")
    assert "a" in answers(proxy, 6)


def test_fewer_failed_checks_than_configured_change_nothing(balanced, upstream):
    upstream.answer(Reply(500), Reply(500), Reply(), Reply(500), Reply(500), Reply())
    proxy = balanced(health_check=CHECKS | {"failures": 3})
    upstream.await_requests(8)
    assert "fails its health check" not in proxy.log


def test_a_check_that_hangs_fails_and_ready_follows(eddy, upstream):
    proxy = eddy(GATEWAY, client(health_check=CHECKS | {"timeout": "300ms"}))
    upstream.hold()
    proxy.await_not_ready()
    upstream.release()
    proxy.await_ready()
    assert proxy.post("hi").text == "up:hi"


def test_checks_run_once_whatever_the_shard_count(eddy, upstream):
    eddy(GATEWAY, client(health_check={"interval": "1h"}), threads=4)
    upstream.await_requests(1)
    assert stays(lambda: len(upstream.requests) == 1)


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE"])
def test_a_stale_connection_costs_no_idempotent_request(eddy, upstream, method):
    upstream.answer(Reply(), HANG_UP, Reply(body="again"))
    caller = eddy(GATEWAY, client(retry_period="1h")).connect()
    caller.post()
    assert caller.send(get().replace(b"GET", method.encode())).response().text == "again"


def test_connections_that_the_upstream_closed_leave_the_pool(eddy, upstream):
    proxy = eddy(GATEWAY)
    in_parallel(8, lambda _: proxy.post())
    assert proxy.metrics()("eddy_upstream_connections_idle") > 0
    upstream.drop_connections()
    eventually(lambda: proxy.metrics()("eddy_upstream_connections_idle") == 0, "an empty pool")
    assert [proxy.post(b"a" * LARGE).status for _ in range(4)] == [200] * 4


@pytest.mark.parametrize("queued", [0, 3])
def test_calls_past_max_in_flight_queue_and_past_max_queued_get_503(eddy, upstream, queued):
    upstream.hold()
    proxy = eddy(GATEWAY, client(max_in_flight=2, max_queued=queued))
    callers = [proxy.begin() for _ in range(10)]
    refused = 10 - 2 - queued
    eventually(lambda: sum(not c.is_waiting() for c in callers) >= refused, "the refusals")
    upstream.await_requests(2)
    assert stays(lambda: len(upstream.requests) == 2)
    assert_problem(proxy.post(), 503)
    proxy.await_log_line("max_queued")
    upstream.release()
    assert sorted(c.response().status for c in callers) == [200] * (2 + queued) + [503] * refused
    assert proxy.post().status == 200


def test_a_caller_who_leaves_the_queue_frees_its_place_and_is_not_sent(eddy, upstream):
    upstream.hold("first")
    proxy = eddy(GATEWAY, client(max_in_flight=1, max_queued=1))
    first = proxy.begin("first")
    upstream.await_requests(1)
    leaver = proxy.begin("leaver")
    proxy.await_not_ready()
    leaver.hang_up()
    eventually(proxy.is_ready, "room in the queue", timeout=10)
    last = proxy.begin("last")
    upstream.release()
    assert [first.response().status, last.response().status] == [200, 200]
    assert upstream.bodies == ["first", "last"]


def test_a_stream_holds_its_place_and_a_queued_call_times_out_unsent(eddy, upstream):
    upstream.take_over("/events")
    proxy = eddy(GATEWAY, client(max_in_flight=1) | server(timeout="1s"))
    caller = proxy.connect().send(get("/events"))
    call = upstream.next_call().send_head(CHUNKED)
    assert caller.head().status == 200
    assert_problem(proxy.post("late"), 504, 503)
    call.send(chunk("")).finish()
    assert proxy.post("next").status == 200
    assert upstream.bodies == ["next"]


def test_an_answer_that_nobody_wants_is_read_to_free_its_connection(eddy, upstream):
    upstream.answer(Reply(body=bytes(LARGE)))
    caller = eddy(GATEWAY, client(propagate_response=False)).connect()
    eventually(
        lambda: (
            caller.post().body == b"" and len(upstream.used_connections) < len(upstream.requests)
        ),
        "a connection to be used twice",
    )


def test_an_endless_answer_that_nobody_wants_is_dropped(eddy, upstream):
    upstream.take_over()
    caller = eddy(GATEWAY, client(propagate_response=False)).begin()
    call = upstream.next_call().send_head(CHUNKED).send(chunk("a"))
    assert caller.response().status == 200
    assert call.is_dropped()
