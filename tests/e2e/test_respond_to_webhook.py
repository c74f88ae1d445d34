"""The caller is answered from the journal, and the rest of the pipeline runs from there."""

import json

import pytest

from harness import Reply, assert_problem, eventually
from journals import await_empty, await_metric, crash, stranded

RESPOND = {"respond_to_webhook": {"status": 202, "type": "text", "source": "upstream_stream"}}


def append(text):
    return {"mapping": f'root = content() + "{text}"'}


def config(*processors, output=None, **top):
    sink = output or {"http_client": {"url": "${UPSTREAM}"}}
    steps = {"processors": processors}
    return json.dumps({"input": {"http_server": {}}, "pipeline": steps, "output": sink, **top})


@pytest.mark.usefixtures("http_version")
def test_the_answer_waits_for_nothing_after_it_and_survives_a_crash(
    eddy, upstream, second_upstream
):
    enrich = {"http": {"url": "${SECOND_UPSTREAM}"}}
    text = config({"mapping": "root = uuid_v4()"}, RESPOND, enrich)
    second_upstream.hold()
    upstream.stop()
    proxy = eddy(text)
    answers = [proxy.post("x") for _ in range(3)]
    assert [answer.status for answer in answers] == [202] * 3
    second_upstream.await_requests(3)
    crash(proxy)
    second_upstream.release()
    upstream.start()
    eddy(text)
    upstream.await_requests(3)
    assert sorted(upstream.bodies) == sorted(f"up:{answer.text}" for answer in answers)


@pytest.mark.usefixtures("http_version")
def test_retrying_an_output_does_not_rerun_processors(eddy, upstream, second_upstream):
    call = {"http": {"url": "${SECOND_UPSTREAM}"}}
    upstream.answer(Reply(503), Reply(503), Reply())
    proxy = eddy(config(call, RESPOND, call))
    assert proxy.post("x").text == "up:x"
    upstream.await_requests(3)
    await_empty(proxy)
    assert second_upstream.bodies == ["x", "up:x"]


@pytest.mark.usefixtures("http_version")
def test_a_failure_before_it_is_an_error_and_one_after_it_is_set_aside(eddy, upstream):
    before, after = ({"mapping": f"root = this\nroot.{key} = this.{key} + 1"} for key in "ab")
    proxy = eddy(config(before, RESPOND, after))
    assert assert_problem(proxy.post('{"a":"x"}'), 500)["request_id"]
    assert proxy.post('{"a":1,"b":"x"}').status == 202
    await_metric(proxy, "eddy_journal_set_aside_entries", 1)
    assert (len(stranded(eddy)), upstream.requests) == (1, [])


INNER = [append("1"), RESPOND, append("2")]
NESTED = {
    "switch": {
        "switch": [
            {"check": "false", "processors": [{"respond_to_webhook": {}}, append("!")]},
            {"check": 'content() == "x"', "processors": INNER},
        ]
    },
    "fallthrough": {
        "switch": [{"processors": INNER[:2], "fallthrough": True}, {"processors": INNER[2:]}]
    },
    "try": {"try": [{"try": INNER}]},
    "catch": {"processors": [{"mapping": 'root = throw("no")'}, {"catch": INNER}]},
}


@pytest.mark.parametrize("outer", NESTED.values(), ids=NESTED)
@pytest.mark.usefixtures("http_version")
def test_it_goes_on_from_inside_another_processor(eddy, upstream, outer):
    answer = eddy(config(outer, append("3"))).post("x")
    assert (answer.status, answer.text) == (202, "x1")
    upstream.await_requests(1)
    assert upstream.bodies == ["x123"]


@pytest.mark.usefixtures("http_version")
def test_it_may_stand_before_one_output(eddy):
    proxy = eddy(config(output={"stdout": {}, "processors": INNER}))
    assert proxy.post("x").text == "x1"
    eventually(lambda: proxy.stdout == "x12\n", "the message")


TWICE = {
    "switch": [
        {"check": "true", "processors": [{"resource": "r"}]},
        {"processors": [{"resource": "r"}]},
    ]
}
MISPLACED = {
    "several places": config(TWICE, processor_resources=[RESPOND | {"label": "r"}]),
    "inside the while": config({"while": {"check": "true", "processors": [RESPOND]}}),
    "inside the for_each": config({"for_each": [RESPOND]}),
    "after the split": config({"split": {}}, RESPOND),
    "after the respond_to_webhook": config({"try": [RESPOND]}, RESPOND),
    "already been answered": config(RESPOND, buffer={"memory": {}}),
    "needs an HTTP input": config(RESPOND, input={"stdin": {}}),
}


@pytest.mark.parametrize("cause", MISPLACED)
def test_lint_refuses_a_place_that_a_request_could_reach_twice(eddy, upstream, cause):
    linted = eddy.lint(MISPLACED[cause])
    assert linted.returncode == 1
    assert cause in linted.stderr
