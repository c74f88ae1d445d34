"""The `switch` output, and the `switch` and `try` processors."""

import json

import pytest

from harness import Reply, assert_problem, eventually, request_bytes
from pipelines import ECHO

SWITCH = "output.switch"
FIRST, SECOND = f"{SWITCH}.cases.0", f"{SWITCH}.cases.1"
LARGE = "x" * 300_000
# A body of LARGE's size gets through under this limit only if it streams.
STREAM_ONLY = {"limits.max_body_bytes": 100_000}
FAILING = {"pipeline.processors": [{"mapping": 'root = throw("no good")'}]}

ROUTES = """
    input:
      http_server: {}
    output:
      switch:
        cases:
          - check: this.kind == "a"
            output:
              http_client: {url: "${UPSTREAM}", propagate_response: true, retries: 0}
          - output:
              http_client: {url: "${SECOND_UPSTREAM}", propagate_response: true, retries: 0}
"""

LINES = """
    input:
      stdin: {}
    output:
      switch:
        cases:
          - check: this.kind == "a"
            output:
              file: {path: a.jsonl}
          - output:
              file: {path: b.jsonl}
"""


def post_parts(proxy, *parts):
    body = "".join(f"--cut\r\nContent-Type: text/plain\r\n\r\n{part}\r\n" for part in parts)
    return proxy.post(
        body + "--cut--\r\n", headers={"Content-Type": "multipart/mixed; boundary=cut"}
    )


def processing(*processors):
    return {"pipeline.processors": list(processors)}


def append(text):
    return {"mapping": f'root = content().string() + "{text}"'}


def test_a_message_goes_to_the_first_case_it_passes(eddy, upstream, second_upstream):
    proxy = eddy(ROUTES)
    assert proxy.post('{"kind":"a"}').text == 'up:{"kind":"a"}'
    assert proxy.post('{"kind":"b"}').text == 'up:{"kind":"b"}'
    assert upstream.bodies == ['{"kind":"a"}']
    assert second_upstream.bodies == ['{"kind":"b"}']


def test_an_upstreams_refusal_is_relayed(eddy, upstream, second_upstream):
    upstream.answer(Reply(422, '{"e":1}'))
    response = eddy(ROUTES).post('{"kind":"a"}')
    assert (response.status, response.text) == (422, '{"e":1}')
    assert len(upstream.requests) == 1
    assert not second_upstream.requests


@pytest.mark.parametrize(
    ("check", "body", "status"),
    [('this.kind == "a"', "not json", 400), ("this.kind", '{"kind":1}', 500)],
)
def test_a_check_that_fails_lets_nothing_slip_to_a_later_case(
    eddy, upstream, second_upstream, check, body, status
):
    assert_problem(eddy(ROUTES, {f"{FIRST}.check": check}).post(body), status)
    assert upstream.requests == second_upstream.requests == []


def test_no_match_is_a_failure_by_default(eddy, upstream, second_upstream):
    assert_problem(eddy(ROUTES, {f"{SECOND}.check": "1 == 2"}).post("{}"), 502)
    assert upstream.requests == second_upstream.requests == []


def test_without_strict_mode_no_match_is_read_and_discarded(eddy, upstream, second_upstream):
    never = {f"{FIRST}.check": "1 == 2", f"{SECOND}.check": "1 == 2"}
    caller = eddy(ROUTES, {**never, **STREAM_ONLY, f"{SWITCH}.strict_mode": False}).connect()
    assert [caller.post(body).status for body in (LARGE, "small")] == [200, 200]
    assert upstream.requests == second_upstream.requests == []


def test_without_strict_mode_a_flagged_message_is_still_refused(eddy, upstream, second_upstream):
    settings = {**FAILING, f"{SECOND}.check": "1 == 2", f"{SWITCH}.strict_mode": False}
    assert "no good" in assert_problem(eddy(ROUTES, settings).post("{}"), 400)["detail"]


def test_continue_sends_to_each_match_and_the_last_answers(eddy, upstream, second_upstream):
    second_upstream.answer(Reply(201, "second"))
    settings = {f"{FIRST}.check": "1 == 1", f"{FIRST}.continue": True}
    assert eddy(ROUTES, settings).post(LARGE).text == "second"
    assert upstream.bodies == second_upstream.bodies == [LARGE]


def test_a_later_match_cannot_hide_a_refusal(eddy, upstream, second_upstream):
    upstream.answer(Reply(422))
    assert_problem(eddy(ROUTES, {f"{FIRST}.continue": True}).post('{"kind":"a"}'), 502)


def test_a_body_streams_unless_it_reaches_a_check_that_reads_it(eddy, upstream, second_upstream):
    checks = {f"{FIRST}.check": 'header("X-Raw") != null', f"{SECOND}.check": "this.kind == 1"}
    proxy = eddy(ROUTES, checks | STREAM_ONLY)
    assert proxy.post(LARGE, headers={"X-Raw": "1"}).text == "up:" + LARGE
    with proxy.connect() as caller:
        caller.send(request_bytes(headers={"Content-Length": str(len(LARGE))}))
        assert_problem(caller.response(), 413)
    assert not second_upstream.requests


def test_an_earlier_match_gets_the_body_that_a_later_check_read(eddy, upstream, second_upstream):
    settings = {
        f"{FIRST}.check": '@http_server_verb == "POST"',
        f"{FIRST}.continue": True,
        f"{SECOND}.check": "this.pad.length() > 9",
    }
    body = json.dumps({"pad": LARGE})
    assert eddy(ROUTES, settings).post(body).status == 200
    assert upstream.bodies == second_upstream.bodies == [body]


def test_a_batch_is_shared_out_in_order(eddy, upstream, second_upstream):
    parts = [json.dumps({"kind": kind, "n": n}) for n, kind in enumerate("abab")]
    assert post_parts(eddy(ROUTES), *parts).status == 200
    assert upstream.bodies == parts[0::2]
    assert second_upstream.bodies == parts[1::2]


def test_a_check_on_the_flag_routes_a_flagged_message(eddy, upstream, second_upstream):
    settings = {**FAILING, f"{FIRST}.check": 'error().contains("no good")'}
    assert eddy(ROUTES, settings).post("raw").text == "up:raw"
    assert not second_upstream.requests


def test_no_other_check_does(eddy, upstream, second_upstream):
    proxy = eddy(ROUTES, FAILING)
    assert_problem(proxy.post('{"kind":"a"}'), 400)
    assert_problem(proxy.post('{"kind":"b"}'), 400)
    assert upstream.requests == second_upstream.requests == []


def test_routing_a_flag_to_one_case_does_not_open_the_next(eddy, upstream, second_upstream):
    settings = {**FAILING, f"{FIRST}.check": "errored()", f"{FIRST}.continue": True}
    assert_problem(eddy(ROUTES, settings).post("raw"), 400)
    assert not second_upstream.requests


def test_retry_until_success_repeats_only_the_case_that_failed(eddy, upstream, second_upstream):
    second_upstream.answer(Reply(503), Reply(200, "at last"))
    settings = {f"{FIRST}.continue": True, f"{SWITCH}.retry_until_success": True}
    assert eddy(ROUTES, settings).post('{"kind":"a"}').text == "at last"
    assert (len(upstream.requests), len(second_upstream.requests)) == (1, 2)


def test_a_switch_is_ready_while_any_case_is(eddy, upstream, second_upstream):
    proxy = eddy(ROUTES)
    upstream.stop()
    assert_problem(proxy.post('{"kind":"a"}'), 502, 503)
    assert proxy.is_ready()
    second_upstream.stop()
    assert_problem(proxy.post("{}"), 502, 503)
    proxy.await_not_ready()


def test_an_input_keeps_its_order_past_a_heavy_check(eddy):
    lines = [{"kind": "a", "n": n, "pad": LARGE if n % 5 == 0 else ""} for n in range(40)]
    assert eddy.run(LINES, stdin="\n".join(map(json.dumps, lines))).returncode == 0
    assert [line["n"] for line in eddy.json_lines("a.jsonl")] == list(range(40))


def test_a_line_that_cannot_be_checked_blocks_no_other(eddy):
    done = eddy.run(LINES, stdin='{"kind":"a"}\nnot json\n{"kind":"b"}\n')
    assert "dead letters" in done.stderr
    assert eddy.lines("a.jsonl") == ['{"kind":"a"}']
    assert eddy.lines("b.jsonl") == ['{"kind":"b"}']


def test_the_processor_runs_the_first_match_and_what_it_falls_through_to(eddy):
    cases = [
        {"check": 'content() == "a"', "processors": [append("1")], "fallthrough": True},
        {"check": 'content() == "b"', "processors": [append("2")], "fallthrough": True},
        {"check": 'content() == "c"', "processors": [append("3")]},
        {"check": 'content() != "z"', "processors": [append("4")]},
    ]
    proxy = eddy(ECHO, processing({"switch": cases}))
    assert [proxy.post(body).text for body in "abcdz"] == ["a123", "b23", "c3", "d4", "z"]


def test_the_processor_keeps_a_batch_in_order(eddy, upstream, second_upstream):
    cases = [
        {"check": 'content() == "a"', "processors": [append("!")]},
        {"check": 'content() == "b"', "processors": [{"mapping": "root = deleted()"}]},
    ]
    proxy = eddy(ROUTES, processing({"switch": cases}) | {f"{FIRST}.check": "1 == 1"})
    assert post_parts(proxy, *"acbaad").status == 200
    assert upstream.bodies == ["a!", "c", "a!", "a!", "d"]


def test_the_processor_flags_a_message_that_it_cannot_check(eddy):
    switch = {"switch": [{"check": "this.ok"}, {"processors": [append(" slipped")]}]}
    assert_problem(eddy(ECHO, processing(switch)).post("not json"), 400)
    caught = eddy(ECHO, processing(switch, {"catch": [append(" caught")]}))
    assert caught.post("not json").text == "not json caught"


def test_the_processor_routes_a_flagged_message_only_by_its_flag(eddy):
    cases = [
        {"check": 'content() == "plain"', "processors": [append("!")]},
        {"check": "errored()", "processors": [{"mapping": "root = error()"}]},
    ]
    proxy = eddy(ECHO, processing(*FAILING["pipeline.processors"], {"switch": cases}))
    assert_problem(proxy.post("plain"), 400)
    handled = proxy.post("other")
    assert handled.status == 200
    assert "no good" in handled.text


def test_the_processor_leaves_other_routes_streaming(eddy, upstream, second_upstream):
    redact = {"mapping": 'root = this.without("secret")'}
    switch = {"switch": [{"check": 'query("redact") != null', "processors": [redact]}]}
    proxy = eddy(ROUTES, processing(switch) | STREAM_ONLY | {f"{FIRST}.check": "1 == 1"})
    assert proxy.post('{"secret":1}', "/post?redact=1").text == "up:{}"
    assert proxy.post(LARGE).text == "up:" + LARGE


@pytest.mark.parametrize("wrap", [lambda p: {"try": p}, lambda p: {"switch": [{"processors": p}]}])
def test_a_nested_processor_can_set_the_response(eddy, wrap):
    steps = [append(" early"), {"sync_response": {}}, append(" late")]
    proxy = eddy(ECHO, processing(wrap(steps)) | {"output": {"file": {"path": "out"}}})
    assert proxy.post("said").text == "said early"
    assert eventually(lambda: eddy.lines("out"), "the file") == ["said early late"]


def test_try_skips_the_rest_for_the_message_that_failed(eddy, upstream, second_upstream):
    steps = [{"mapping": "root = this + 1"}, append(" done")]
    settings = processing({"try": steps}, {"catch": [append(" caught")]})
    proxy = eddy(ROUTES, settings | {f"{FIRST}.check": "1 == 1"})
    assert post_parts(proxy, "1", "two", "3").status == 200
    assert upstream.bodies == ["2 done", "two caught", "4 done"]


def test_try_skips_a_message_that_came_flagged(eddy):
    steps = [*FAILING["pipeline.processors"], {"try": [append(" tried")]}]
    assert_problem(eddy(ECHO, processing(*steps)).post("raw"), 400)
    assert eddy(ECHO, processing(*steps, {"catch": []})).post("raw").text == "raw"
