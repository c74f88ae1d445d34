"""When http_client tries again while a caller waits, and when it must not."""

import time

import pytest

from harness import HANG_UP, Reply, assert_problem, in_parallel, stays
from pipelines import PROXY, under

DEADLINE = "input.http_server.timeout"


def client(retry_period="10ms", **fields):
    return under("output.http_client", retry_period=retry_period, **fields)


def has_stopped_calling(upstream):
    # One attempt may have been on its way.
    limit = len(upstream.requests) + 1
    return stays(lambda: len(upstream.requests) <= limit, seconds=0.5)


def test_a_post_is_not_resent_when_a_pooled_connection_dies_under_it(eddy, upstream):
    upstream.answer(Reply(), HANG_UP, Reply())
    caller = eddy(PROXY, client()).connect()
    assert caller.post("first").status == 200
    assert_problem(caller.post("second"), 502)
    assert upstream.bodies == ["first", "second"]


def test_an_idempotent_request_is_resent_when_a_pooled_connection_dies_under_it(eddy, upstream):
    upstream.answer(Reply(), HANG_UP, Reply())
    caller = eddy(PROXY, client(verb="PUT")).connect()
    assert [caller.post("first").status, caller.post("second").status] == [200, 200]
    assert upstream.bodies == ["first", "second", "second"]


def test_a_refused_connection_is_retried(eddy, upstream):
    proxy = eddy(PROXY, {**client("1s"), DEADLINE: "10s"})
    upstream.stop()
    caller = proxy.begin("hello")
    proxy.await_not_ready()
    upstream.start()
    assert caller.response().text == "up:hello"
    assert upstream.bodies == ["hello"]


@pytest.mark.usefixtures("http_version")
def test_only_the_first_callers_wait_for_an_upstream_that_stays_unreachable(eddy, upstream):
    proxy = eddy(PROXY, client("400ms"))
    upstream.stop()

    def waits_out_three_retries():
        start = time.monotonic()
        assert_problem(proxy.post(), 502)
        return time.monotonic() - start >= 3 * 0.4

    assert waits_out_three_retries()
    assert stays(lambda: not proxy.is_ready())
    assert [waits_out_three_retries() for _ in range(4)] == [False] * 4


@pytest.mark.usefixtures("http_version")
def test_ready_follows_the_upstream_without_help_from_callers(eddy, upstream):
    proxy = eddy(PROXY, client())
    upstream.stop()
    problem = assert_problem(proxy.post(), 502)
    assert [proxy.is_ready() for _ in range(4)] == [False] * 4
    assert proxy.get("/ping").status == 200
    proxy.await_log_line(problem["request_id"])

    upstream.start()
    proxy.await_ready()
    assert upstream.requests == []
    assert proxy.post("back").text == "up:back"


@pytest.mark.usefixtures("http_version")
def test_an_upstream_that_answers_with_errors_is_not_down(eddy, upstream):
    upstream.answer(Reply(500))
    proxy = eddy(PROXY)
    assert proxy.post().status == 500
    assert proxy.is_ready()


@pytest.mark.parametrize(
    "failure",
    [Reply(408), Reply(429), Reply(500), Reply(503), HANG_UP],
    ids=["408", "429", "500", "503", "hang-up"],
)
@pytest.mark.usefixtures("http_version")
def test_with_retries_set_a_temporary_failure_is_retried(eddy, upstream, failure):
    upstream.answer(failure, failure, Reply(200, "at last"))
    assert eddy(PROXY, client(retries=2)).post("hello").text == "at last"
    assert upstream.bodies == ["hello"] * 3


@pytest.mark.parametrize("status", [302, 400, 401, 404, 422])
@pytest.mark.usefixtures("http_version")
def test_other_answers_are_never_retried(eddy, upstream, status):
    upstream.answer(Reply(status), Reply())
    assert eddy(PROXY, client(retries=2)).post().status == status
    assert len(upstream.requests) == 1


@pytest.mark.usefixtures("http_version")
def test_when_retries_run_out_the_caller_gets_the_last_answer(eddy, upstream):
    upstream.answer(Reply(500, "first"), Reply(500, "second"), Reply(503, "last"), Reply())
    response = eddy(PROXY, client(retries=2)).post()
    assert (response.status, response.text) == (503, "last")
    assert len(upstream.requests) == 3


@pytest.mark.usefixtures("http_version")
def test_a_real_answer_is_not_lost_to_a_later_broken_attempt(eddy, upstream):
    upstream.answer(Reply(503, "busy"), HANG_UP)
    response = eddy(PROXY, client(retries=1)).post()
    assert (response.status, response.text) == (503, "busy")


@pytest.mark.usefixtures("http_version")
def test_retries_are_a_retry_period_apart(eddy, upstream):
    upstream.answer(Reply(500), Reply(500), Reply())
    proxy = eddy(PROXY, client("200ms", retries=2))
    start = time.monotonic()
    assert proxy.post().status == 200
    assert time.monotonic() - start >= 2 * 0.2


@pytest.mark.usefixtures("http_version")
def test_drop_on_skips_retries_but_discards_nothing(eddy, upstream):
    upstream.answer(Reply(429), Reply())
    proxy = eddy(PROXY, client(retries=2, drop_on=[429], propagate_response=False))
    assert_problem(proxy.post(), 502)
    assert len(upstream.requests) == 1


@pytest.mark.usefixtures("http_version")
def test_retries_stop_at_the_deadline(eddy, upstream):
    upstream.answer(HANG_UP)
    proxy = eddy(PROXY, {**client("50ms", retries=1000), DEADLINE: "500ms"})
    assert_problem(proxy.post(), 502, 504)
    assert len(upstream.requests) > 1
    assert has_stopped_calling(upstream)


def test_retries_stop_when_the_caller_hangs_up(eddy, upstream):
    upstream.answer(Reply(500))
    proxy = eddy(PROXY, {**client("100ms", retries=1000), DEADLINE: "1m"})
    caller = proxy.begin()
    upstream.await_requests(2)
    caller.hang_up()
    assert has_stopped_calling(upstream)


@pytest.mark.usefixtures("http_version")
def test_a_request_that_keeps_failing_holds_up_no_other(eddy, upstream):
    upstream.handler = lambda request: Reply(500 if request.text == "poison" else 200)
    proxy = eddy(PROXY, {**client("50ms", retries=1000), DEADLINE: "1m"}, threads=1)
    poisoned = proxy.begin("poison")
    upstream.await_requests(2)
    assert in_parallel(100, lambda _: proxy.post("good").status) == [200] * 100
    assert poisoned.is_waiting()
    upstream.answer(Reply())
    assert poisoned.response().status == 200
