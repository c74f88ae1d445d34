"""The output broker's patterns."""

import pytest

from harness import Reply, assert_problem, in_parallel, stays

FAN_OUTS = ["fan_out", "fan_out_fail_fast"]
SEQUENTIALS = ["fan_out_sequential", "fan_out_sequential_fail_fast"]
FIRST, SECOND = "output.broker.outputs.0", "output.broker.outputs.1"

PAIR = """
    input:
      http_server: {}
    output:
      broker:
        pattern: ${PATTERN:fan_out}
        outputs:
          - http_client:
              url: ${UPSTREAM}
              retry_period: 10ms
          - http_client:
              url: ${SECOND_UPSTREAM}
              retry_period: 10ms
              propagate_response: true
"""


@pytest.fixture
def first(upstream):
    return upstream


@pytest.fixture
def second(second_upstream):
    return second_upstream


@pytest.mark.parametrize("pattern", FAN_OUTS + SEQUENTIALS)
def test_every_branch_gets_the_message_once(eddy, first, second, pattern):
    assert eddy(PAIR, PATTERN=pattern).post("hello").text == "up:hello"
    assert first.bodies == second.bodies == ["hello"]


@pytest.mark.parametrize("pattern", FAN_OUTS)
def test_branches_run_together_and_the_response_waits_for_all(eddy, first, second, pattern):
    first.hold()
    caller = eddy(PAIR, PATTERN=pattern).begin("hello")
    second.await_requests(1)
    assert stays(caller.is_waiting)
    first.release()
    assert caller.response().text == "up:hello"


@pytest.mark.parametrize("pattern", SEQUENTIALS)
def test_a_sequential_branch_waits_for_the_one_before(eddy, first, second, pattern):
    first.hold()
    caller = eddy(PAIR, PATTERN=pattern).begin("hello")
    first.await_requests(1)
    assert stays(lambda: not second.requests)
    first.release()
    assert caller.response().text == "up:hello"


@pytest.mark.parametrize("pattern", FAN_OUTS)
def test_a_failed_branch_fails_the_request_and_nothing_is_resent(eddy, first, second, pattern):
    first.answer(Reply(500))
    assert_problem(eddy(PAIR, PATTERN=pattern).post("hello"), 502)
    second.await_requests(1)
    assert stays(lambda: first.bodies == second.bodies == ["hello"])


@pytest.mark.parametrize("pattern", SEQUENTIALS)
def test_a_failed_sequential_branch_stops_the_rest(eddy, first, second, pattern):
    first.answer(Reply(500))
    assert_problem(eddy(PAIR, PATTERN=pattern).post("hello"), 502)
    assert stays(lambda: (first.bodies, second.bodies) == (["hello"], []))


@pytest.mark.parametrize("pattern", SEQUENTIALS)
def test_no_further_branch_is_called_after_the_deadline(eddy, first, second, pattern):
    first.hold()
    assert_problem(eddy(PAIR, {"input.http_server.timeout": "200ms"}, PATTERN=pattern).post(), 504)
    first.release()
    assert stays(lambda: not second.requests)


def test_fail_fast_does_not_wait_for_the_other_branches(eddy, first, second):
    first.answer(Reply(500))
    second.hold()
    proxy = eddy(PAIR, {"input.http_server.timeout": "1h"}, PATTERN="fan_out_fail_fast")
    assert_problem(proxy.post(), 502)


def test_retries_in_one_branch_do_not_repeat_its_sibling(eddy, first, second):
    first.answer(Reply(500), Reply(500), Reply())
    assert eddy(PAIR, {f"{FIRST}.http_client.retries": 2}).post("hello").status == 200
    assert (first.bodies, second.bodies) == (["hello"] * 3, ["hello"])


def test_a_stuck_branch_holds_up_no_other_request(eddy, first, second):
    first.hold("stuck")
    proxy = eddy(PAIR, {"input.http_server.timeout": "1m"}, threads=1)
    stuck = proxy.begin("stuck")
    first.await_requests(1)
    assert [proxy.post(str(n)).text for n in range(20)] == [f"up:{n}" for n in range(20)]
    assert stuck.is_waiting()


@pytest.mark.parametrize("pattern", FAN_OUTS + SEQUENTIALS)
def test_a_branch_known_to_be_down_spares_its_siblings(eddy, first, second, pattern):
    proxy = eddy(PAIR, PATTERN=pattern)
    second.stop()
    assert_problem(proxy.post("finds out"), 502, 503)
    for _ in range(4):
        assert_problem(proxy.post("spared"), 503)

    second.start()
    proxy.await_ready()
    assert proxy.post("back").text == "up:back"
    assert "spared" not in first.bodies


@pytest.mark.parametrize("slow", ["first", "second"])
def test_the_last_branch_in_the_config_answers_whichever_finishes_last(eddy, first, second, slow):
    first.answer(Reply(200, "first"))
    second.answer(Reply(201, "second"))
    held, quick = (first, second) if slow == "first" else (second, first)
    held.hold()
    caller = eddy(PAIR, {f"{FIRST}.http_client.propagate_response": True}).begin()
    quick.await_requests(1)
    assert stays(caller.is_waiting, seconds=0.1)
    held.release()
    response = caller.response()
    assert (response.status, response.text) == (201, "second")


def test_an_error_answer_that_reaches_the_caller_counts_as_delivered(eddy, first, second):
    second.answer(Reply(422, "wrong size"))
    response = eddy(PAIR).post()
    assert (response.status, response.text) == (422, "wrong size")


def test_an_error_answer_that_another_response_would_hide_is_a_failure(eddy, first, second):
    first.answer(Reply(422))
    assert_problem(eddy(PAIR, {f"{FIRST}.http_client.propagate_response": True}).post(), 502)


def test_a_branchs_processors_and_host_are_its_own(eddy, first, second):
    settings = {
        f"{FIRST}.processors": [{"mapping": 'root = content().uppercase()\nmeta tag = "first"'}],
        f"{FIRST}.http_client.headers": {"Host": "first.test", "Tag": "${! @tag }"},
        f"{SECOND}.http_client.headers": {"Host": "second.test", "Tag": "${! @tag }"},
    }
    eddy(PAIR, settings, PATTERN="fan_out_sequential").post("hello")
    requests = [first.only_request, second.only_request]
    seen = [(request.text, request.headers["Host"], request.headers["Tag"]) for request in requests]
    assert seen == [("HELLO", "first.test", "first"), ("hello", "second.test", "null")]


def test_a_branch_may_delete_its_copy(eddy, first, second):
    proxy = eddy(PAIR, {f"{FIRST}.processors": [{"mapping": "root = deleted()"}]})
    assert proxy.post("hello").text == "up:hello"
    assert first.requests == []


def test_a_failed_processor_in_a_branch_fails_the_request(eddy, first, second):
    proxy = eddy(PAIR, {f"{FIRST}.processors": [{"mapping": "root = this.a"}]})
    assert_problem(proxy.post("not JSON"), 400)
    assert first.requests == []


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_round_robin_takes_turns_whatever_the_shard_count(eddy, first, second, threads):
    proxy = eddy(PAIR, threads=threads, PATTERN="round_robin")
    assert [proxy.post(str(n)).status for n in range(8)] == [200] * 8
    assert (first.bodies, second.bodies) == (list("0246"), list("1357"))


def test_round_robin_does_not_pass_a_failure_on_to_the_next_output(eddy, first, second):
    first.answer(Reply(500))
    assert_problem(eddy(PAIR, PATTERN="round_robin").post(), 502)
    assert second.requests == []


def test_greedy_gives_each_message_to_one_output(eddy, first, second):
    proxy = eddy(PAIR, PATTERN="greedy")
    assert in_parallel(40, lambda n: proxy.post(str(n)).status) == [200] * 40
    assert sorted(map(int, first.bodies + second.bodies)) == list(range(40))


def test_greedy_prefers_an_output_that_is_free(eddy, first, second):
    first.hold()
    second.hold()
    proxy = eddy(PAIR, threads=1, PATTERN="greedy")
    proxy.begin("one")
    proxy.begin("two")
    first.await_requests(1)
    second.await_requests(1)
    assert sorted(first.bodies + second.bodies) == ["one", "two"]


def test_copies_repeat_every_output(eddy, first, second):
    assert eddy(PAIR, {"output.broker.copies": 3}).post("hello").status == 200
    assert first.bodies == second.bodies == ["hello"] * 3


def test_brokers_nest(eddy):
    proxy = eddy("""
        input:
          http_server: {}
        output:
          broker:
            outputs:
              - broker:
                  pattern: fan_out_sequential
                  outputs:
                    - sync_response: {}
                    - file: {path: inner.txt}
                processors:
                  - mapping: root = content().uppercase()
              - file: {path: outer.txt}
              - drop: {}
    """)
    assert proxy.post("hello").text == "HELLO"
    assert (eddy.lines("inner.txt"), eddy.lines("outer.txt")) == (["HELLO"], ["hello"])
