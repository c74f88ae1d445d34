"""The outputs that act on a failure: `fallback`, `retry`, `drop_on` and `reject_errored`."""

import json

import pytest

from harness import HANG_UP, Raw, Reply, assert_problem, eventually, in_parallel, stays

LARGE = "x" * 300_000
PARSE = {"pipeline.processors": [{"mapping": "root = this"}]}
QUICKLY = {"initial_interval": "5ms", "max_interval": "20ms"}


def serving(output, **input_fields):
    return json.dumps({"input": {"http_server": input_fields}, "output": output})


def reading(output):
    return json.dumps({"input": {"stdin": {}}, "output": output})


def call(upstream, **fields):
    defaults = {"url": upstream.url, "propagate_response": True, "retries": 0}
    return {"http_client": defaults | fields}


def file(path, mapping=None):
    return {"file": {"path": path}, "processors": [{"mapping": mapping}] if mapping else []}


def fallback(*outputs):
    return {"fallback": list(outputs)}


def retry(output, **fields):
    return {"retry": {"output": output, "backoff": QUICKLY} | fields}


def drop_on(output, **fields):
    return {"drop_on": {"output": output} | fields}


def fan_out(*outputs):
    return {"broker": {"outputs": list(outputs)}}


def answer_of(response):
    return response.status, response.text


@pytest.mark.parametrize("failure", [Reply(500), Reply(429), HANG_UP])
def test_fallback_gives_the_next_output_the_original(eddy, upstream, second_upstream, failure):
    upstream.answer(failure)
    first = call(upstream) | {"processors": [{"mapping": "root = content().uppercase()"}]}
    proxy = eddy(serving(fallback(first, call(second_upstream))))
    assert answer_of(proxy.post(LARGE)) == (200, "up:" + LARGE)
    assert upstream.bodies == [LARGE.upper()]
    assert proxy.await_log("falling back")["level"].startswith("warn")


@pytest.mark.parametrize("status", [200, 302, 401, 404, 422])
def test_fallback_passes_other_answers_on(eddy, upstream, second_upstream, status):
    upstream.answer(Reply(status, "first"))
    proxy = eddy(serving(fallback(call(upstream), call(second_upstream))))
    assert answer_of(proxy.post("hello")) == (status, "first")
    assert not second_upstream.requests


def test_fallback_acts_on_a_refusal_that_the_caller_would_not_see(eddy, upstream):
    upstream.answer(Reply(404))
    outputs = call(upstream, propagate_response=False), file("kept", "root = @fallback_error")
    assert eddy(serving(fallback(*outputs))).post("hello").status == 200
    (reason,) = eddy.lines("kept")
    assert reason.endswith("answered 404")


def test_fallback_error_quotes_no_body(eddy):
    first = file("unused", "root = throw(content().string())")
    proxy = eddy(serving(fallback(first, file("kept", "root = @fallback_error"))))
    assert proxy.post("hunter2", "/post?fallback_error=forged").status == 200
    (reason,) = eddy.lines("kept")
    assert "throw()" in reason
    assert "hunter2" not in reason + proxy.log


@pytest.mark.parametrize(
    ("second", "expected"), [(Reply(500, "second"), (500, "second")), (HANG_UP, (503, LARGE))]
)
def test_fallback_ends_with_the_last_real_answer(eddy, upstream, second_upstream, second, expected):
    upstream.answer(Reply(503, LARGE))
    second_upstream.answer(second)
    proxy = eddy(serving(fallback(call(upstream), call(second_upstream))))
    assert answer_of(proxy.post("hello")) == expected


def test_an_error_page_that_never_ends_does_not_stop_a_fallback(eddy, upstream, second_upstream):
    upstream.answer(Raw(b"HTTP/1.1 503 No\r\nTransfer-Encoding: chunked\r\n\r\n", close=False))
    proxy = eddy(serving(fallback(call(upstream), call(second_upstream))))
    assert answer_of(proxy.post("hello")) == (200, "up:hello")


def test_fallback_takes_over_after_a_timeout(eddy, upstream, second_upstream):
    upstream.hold()
    proxy = eddy(serving(fallback(call(upstream, timeout="100ms"), call(second_upstream))))
    assert proxy.post("hello").text == "up:hello"
    assert second_upstream.bodies == ["hello"]


def test_fallback_is_ready_while_any_output_is(eddy, upstream, second_upstream):
    proxy = eddy(serving(fallback(call(upstream), call(second_upstream))))
    upstream.stop()
    assert proxy.post("hello").status == 200
    assert proxy.is_ready()
    second_upstream.stop()
    assert_problem(proxy.post("hello"), 502, 503)
    proxy.await_not_ready()


def test_fallback_gets_nothing_while_a_sound_output_connects(eddy, mock_kafka):
    mock_kafka.delay(0.03)
    kafka = {"kafka": {"addresses": ["${KAFKA}"], "topic": "${TOPIC}"}}
    proxy = eddy(serving(fallback(kafka, {"file": {"path": "spare.txt"}})))
    assert proxy.post("first").status == 200
    assert proxy.reload() is None
    assert proxy.post("second").status == 200
    assert eddy.lines("spare.txt") == []


def test_where_nobody_waits_fallback_starts_over_in_order(eddy, upstream, second_upstream):
    upstream.answer(Reply(503), Reply(200))
    second_upstream.answer(Reply(400))
    done = eddy.run(reading(fallback(call(upstream), call(second_upstream))), stdin="1\n2\n3\n")
    assert done.returncode == 0
    assert upstream.bodies == ["1", "1", "2", "3"]
    assert second_upstream.bodies == ["1"]


def test_a_flagged_message_does_not_slip_out_through_a_fallback(eddy, upstream):
    assert_problem(eddy(serving(fallback(call(upstream), file("kept"))), PARSE).post("raw"), 400)
    assert upstream.requests == eddy.lines("kept") == []


@pytest.mark.parametrize("wrap", [lambda output: output, retry, fan_out])
def test_reject_errored_hands_it_to_the_next_output(eddy, upstream, wrap):
    keeping = fallback(wrap({"reject_errored": call(upstream)}), file("kept"))
    proxy = eddy(serving(keeping), PARSE)
    assert proxy.post("{}").text == "up:{}"
    assert proxy.post("raw").status == 200
    assert upstream.bodies == ["{}"]
    assert eddy.lines("kept") == ["raw"]


def test_reject_errored_hands_on_only_the_flagged_part_of_a_batch(eddy, upstream):
    proxy = eddy(serving(fallback({"reject_errored": call(upstream)}, file("kept"))), PARSE)
    body = "".join(f"--cut\r\nX: y\r\n\r\n{part}\r\n" for part in ("1", "raw", "3")) + "--cut--\r\n"
    assert proxy.post(body, headers={"Content-Type": "multipart/mixed; boundary=cut"}).status == 200
    assert upstream.bodies == ["1", "3"]
    assert eddy.lines("kept") == ["raw"]


def test_reject_errored_refuses_even_where_flags_are_ignored(eddy, upstream):
    settings = PARSE | {"error_handling.strategy": "none"}
    assert_problem(eddy(serving({"reject_errored": call(upstream)}), settings).post("raw"), 400)
    assert not upstream.requests


@pytest.mark.parametrize(
    "wrap", [lambda o: {"reject_errored": o}, lambda o: drop_on(o, error=True)]
)
def test_an_output_that_sends_once_lets_a_body_stream(eddy, upstream, wrap):
    proxy = eddy(serving(wrap(call(upstream))), {"limits.max_body_bytes": 100_000})
    assert proxy.post(LARGE).text == "up:" + LARGE


@pytest.mark.parametrize("failure", [Reply(503, LARGE), Reply(429), HANG_UP])
def test_retry_sends_the_whole_body_again(eddy, upstream, failure):
    upstream.answer(failure, failure, Reply(201, "made"))
    proxy = eddy(serving(retry(call(upstream, max_in_flight=1))))
    assert answer_of(proxy.post(LARGE)) == (201, "made")
    assert upstream.bodies == [LARGE] * 3


def test_retry_rides_out_refused_connections(eddy, upstream):
    proxy = eddy(serving(retry(call(upstream)), timeout="20s"))
    upstream.stop()
    caller = proxy.begin("hello")
    proxy.await_log("retrying")
    upstream.start()
    assert caller.response().text == "up:hello"


@pytest.mark.parametrize(
    ("status", "fields", "seen"),
    [
        (400, {}, 400),
        (401, {}, 401),
        (400, {"propagate_response": False}, 502),
        (429, {"drop_on": [429]}, 429),
    ],
)
def test_retry_sends_once_what_cannot_succeed(eddy, upstream, status, fields, seen):
    upstream.answer(Reply(status))
    assert eddy(serving(retry(call(upstream, **fields)))).post("hello").status == seen
    assert len(upstream.requests) == 1


def test_retry_ends_with_the_last_real_answer(eddy, upstream):
    upstream.answer(Reply(500, "first"), Reply(503, "boom"), HANG_UP)
    proxy = eddy(serving(retry(call(upstream), max_retries=2)))
    assert answer_of(proxy.post("hello")) == (503, "boom")
    assert len(upstream.requests) == 3


@pytest.mark.parametrize(("timeout", "limit"), [("10s", "0s"), ("10m", "10s")])
def test_retry_does_not_begin_a_gap_that_ends_too_late(eddy, upstream, timeout, limit):
    upstream.answer(Reply(500, "boom"))
    gaps = {"initial_interval": "1m", "max_interval": "1m", "max_elapsed_time": limit}
    proxy = eddy(serving(retry(call(upstream), backoff=gaps), timeout=timeout))
    assert answer_of(proxy.post("hello")) == (500, "boom")
    assert len(upstream.requests) == 1


def test_one_request_that_always_fails_holds_up_no_other(eddy, upstream):
    upstream.handler = lambda request: Reply(500 if request.text == "bad" else 200)
    proxy = eddy(serving(retry(call(upstream)), timeout="3s"))
    bad = proxy.begin("bad")
    assert in_parallel(100, lambda n: proxy.post(str(n)).status) == [200] * 100
    assert bad.response().status in (500, 504)
    attempts = upstream.bodies.count("bad")
    assert attempts > 1
    assert stays(lambda: upstream.bodies.count("bad") <= attempts + 1)


def test_retry_stops_when_the_caller_hangs_up(eddy, upstream):
    upstream.answer(Reply(500))
    upstream.hold()
    proxy = eddy(serving(retry(call(upstream, propagate_response=False)), timeout="1m"))
    caller = proxy.begin("hello")
    upstream.await_requests(1)
    caller.hang_up()
    eventually(lambda: '"499"' in proxy.get("/metrics").text, "eddy to notice")
    upstream.release()
    assert stays(lambda: len(upstream.requests) == 1)


def test_where_nobody_waits_retry_keeps_order_and_gives_way_to_a_fallback(eddy, upstream):
    upstream.handler = lambda request: Reply(503 if request.text == "2" else 200)
    output = fallback(retry(call(upstream), max_retries=2), file("kept"))
    assert eddy.run(reading(output), stdin="1\n2\n3\n").returncode == 0
    assert upstream.bodies == ["1", "2", "2", "2", "3"]
    assert eddy.lines("kept") == ["2"]


def test_drop_on_error_keeps_a_side_branch_from_failing_callers(eddy, upstream, second_upstream):
    side = drop_on(call(second_upstream, propagate_response=False), error=True)
    proxy = eddy(serving(fan_out(call(upstream), side)))
    second_upstream.stop()
    assert [proxy.post("hello").text for _ in range(3)] == ["up:hello"] * 3
    assert proxy.is_ready()
    assert proxy.await_log("dropping a message")["path"] == "output.broker.outputs.1"
    metrics = proxy.get("/metrics").text.splitlines()
    assert [m.split()[-1] for m in metrics if m.startswith("eddy_output_dropped_total")] == ["3"]


def test_drop_on_patterns_drop_only_what_they_match(eddy, upstream):
    upstream.answer(Reply(404), Reply(500))
    output = drop_on(call(upstream, propagate_response=False), error_patterns=["answered 40[49]$"])
    proxy = eddy(serving(output))
    assert answer_of(proxy.post("hello")) == (200, "")
    assert_problem(proxy.post("hello"), 502)


def test_drop_on_does_not_hide_a_relayed_answer(eddy, upstream):
    upstream.answer(Reply(500, "boom"))
    proxy = eddy(serving(drop_on(call(upstream), error=True)))
    assert answer_of(proxy.post("hello")) == (500, "boom")


def test_drop_on_discards_a_flagged_message_only_behind_reject_errored(eddy, upstream):
    assert_problem(eddy(serving(drop_on(call(upstream), error=True)), PARSE).post("raw"), 400)
    screened = drop_on({"reject_errored": call(upstream)}, error=True)
    assert eddy(serving(screened), PARSE).post("raw").status == 200
    assert not upstream.requests


def test_where_nobody_waits_drop_on_retries_what_it_does_not_drop(eddy, upstream):
    upstream.answer(Reply(503), Reply(500), Reply(200))
    output = drop_on(call(upstream), error_patterns=["answered 503"])
    assert eddy.run(reading(output), stdin="1\n2\n").returncode == 0
    assert upstream.bodies == ["1", "2", "2"]


@pytest.mark.parametrize(("error", "status"), [(True, 200), (False, 503)])
def test_back_pressure_sheds_until_the_output_moves_again(eddy, upstream, error, status):
    upstream.hold()
    output = drop_on(call(upstream), back_pressure="500ms", error=error)
    proxy = eddy(serving(output, timeout="1m"))
    assert [proxy.post(body).status for body in ("slow", "shed", "shed")] == [status] * 3
    assert upstream.bodies == ["slow"]
    upstream.release()
    eventually(lambda: proxy.post("again").text == "up:again", "the output to be used again")


@pytest.mark.parametrize(
    ("output", "complaint"),
    [
        (fallback(), "fallback"),
        ({"retry": {}}, "output"),
        (drop_on({"drop": {}}, error_patterns=["("]), "bad regular expression"),
        (retry({"drop": {}}, backoff={"initial_interval": "0s"}), "initial_interval"),
    ],
)
def test_lint_refuses_what_cannot_work(eddy, output, complaint):
    done = eddy.lint(serving(output))
    assert done.returncode == 1
    assert complaint in done.stdout + done.stderr
