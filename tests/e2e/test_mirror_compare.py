"""The `compare` field of `mirror`."""

import json
from contextlib import closing

import pytest

from harness import Reply, Upstream, chunk, eventually
from shop import REGRESSIONS, Shop, as_json, traffic

COMPARED = "eddy_mirror_compared_total"
REPORTS = {"file": {"path": "differences.jsonl"}}


def calling(url):
    return {"http_client": {"url": url, "forward_request": True, "propagate_response": True}}


def shadowed(compare, **fields):
    mirror = {"output": calling("${SECOND_UPSTREAM}"), "compare": compare} | fields
    outputs = [calling("${UPSTREAM}"), {"mirror": mirror}]
    return json.dumps({"routes": [{"output": {"broker": {"outputs": outputs}}}]})


def await_results(proxy, count):
    def results():
        now = proxy.metrics()
        found = {
            name: now(COMPARED, result=name)
            for name in ("same", "same_head", "different", "skipped")
        }
        return sum(found.values()) == count and {name: n for name, n in found.items() if n}

    return eventually(results, "the comparisons")


@pytest.mark.parametrize("bugs", [{}, REGRESSIONS], ids=["unchanged", "regressions"])
def test_a_baseline_tells_regressions_from_noise(eddy, upstream, second_upstream, bugs):
    with closing(Upstream()) as baseline:
        upstream.handler, baseline.handler = Shop(1), Shop(2)
        proxy = eddy(shadowed({"baseline": calling(baseline.url), "output": REPORTS}))
        sent = 0
        # Noise that shows only now and then takes some requests to learn.
        for candidate, each in ((Shop(3), 30), (Shop(3, bugs), 70)):
            second_upstream.handler = candidate
            learning = len(eddy.lines("differences.jsonl"))
            for target in traffic(each):
                assert proxy.get(target).status == 200
                count = await_results(proxy, sent := sent + 1).get("different", 0)
            eventually(lambda n=count: len(eddy.lines("differences.jsonl")) == n, "the reports")
    found = {
        (report["endpoint"], one["field"], one["change"])
        for report in eddy.json_lines("differences.jsonl")[learning:]
        for one in report["differences"]
    }
    assert found == set(bugs.values())


def test_a_report_is_redacted(eddy, upstream, second_upstream):
    upstream.answer(as_json({"user": {"ssn": "111", "token": "aaa"}, "n": 1}))
    second_upstream.answer(as_json({"user": [{"ssn": "222", "token": "bbb"}], "n": 1}))
    proxy = eddy(shadowed({"output": REPORTS, "redact": {"fields": ["ssn"]}}))
    proxy.get("/users/7?api_key=secret", {"Authorization": "Bearer secret"})
    (report,) = eventually(lambda: eddy.json_lines("differences.jsonl"), "a report")
    masked = {"ssn": "***", "token": "***"}
    assert report | {"id": "", "time": ""} == {
        "version": 1,
        "id": "",
        "time": "",
        "endpoint": "GET /users/{id}",
        "method": "GET",
        "target": "/users/7?api_key=***",
        "differences": [
            {
                "field": "body.user",
                "change": "type object to array",
                "expected": masked,
                "actual": [masked],
            }
        ],
    }


@pytest.mark.parametrize(
    "as_body", [as_json, lambda one: Reply(body=str(one))], ids=["JSON", "text"]
)
def test_a_report_has_no_credential_that_is_echoed(eddy, upstream, second_upstream, as_body):
    upstream.answer(as_body({"saw": "nothing"}))
    second_upstream.answer(as_body({"saw": "Bearer SECRETauth, SECRET/cookie and SECRETquery"}))
    proxy = eddy(shadowed({"output": REPORTS}))
    headers = {"Authorization": "Bearer SECRETauth", "Cookie": "a=1; sid=SECRET/cookie"}
    proxy.get("/?api_key=SECRETquery", headers)
    (report,) = eventually(lambda: eddy.lines("differences.jsonl"), "a report")
    assert ("SECRET" in report, "***, *** and ***" in report) == (False, True)


def test_a_change_next_to_a_mask_is_a_difference(eddy, upstream, second_upstream):
    upstream.answer(as_json({"url": "/1?sig=a", "same": "/?sig=a", "rating": "***"}))
    second_upstream.answer(as_json({"url": "/2?sig=b", "same": "/?sig=b", "rating": "*"}))
    eddy(shadowed({"output": REPORTS})).get("/")
    (report,) = eventually(lambda: eddy.json_lines("differences.jsonl"), "a report")
    assert [one["field"] for one in report["differences"]] == ["body.rating", "body.url"]


def test_a_hung_candidate_delays_no_caller_and_is_a_difference(eddy, upstream, second_upstream):
    second_upstream.hold()
    proxy = eddy(shadowed({"output": REPORTS}, timeout="2s", max_in_flight=2))
    assert [proxy.post("m").text for _ in range(4)] == ["up:m"] * 4
    assert await_results(proxy, 2) == {"different": 2}
    assert proxy.metrics()("eddy_mirror_dropped_total", reason="max_in_flight") == 2
    reports = eventually(lambda: eddy.json_lines("differences.jsonl"), "a report")
    assert reports[0]["differences"][0]["change"] == "200 to no response"


@pytest.mark.parametrize(("shadow", "result"), [("one two", "same"), ("one 2", "different")])
def test_a_response_still_streams_to_its_caller(eddy, upstream, second_upstream, shadow, result):
    upstream.take_over()
    second_upstream.answer(Reply(body=shadow))
    proxy = eddy(shadowed({}))
    caller = proxy.begin("m")
    call = upstream.next_call().send_head({"Transfer-Encoding": "chunked"}).send(chunk("one "))
    assert caller.head().status == 200
    assert caller.body(4) == b"one "
    call.send(chunk("two") + chunk(""))
    assert caller.body() == b"two"
    assert await_results(proxy, 1) == {result: 1}


def test_large_bodies_are_compared_by_their_heads(eddy, upstream, second_upstream):
    upstream.answer(Reply(body="a" * 2_000_000))
    second_upstream.answer(Reply(body="b" * 2_000_000))
    proxy = eddy(shadowed({}))
    assert len(proxy.get("/").body) == 2_000_000
    assert await_results(proxy, 1) == {"same_head": 1}


def test_a_caller_without_a_response_is_skipped(eddy, upstream, second_upstream):
    upstream.stop()
    proxy = eddy(shadowed({}), ready=False)
    assert proxy.get("/").status in (502, 503)
    assert await_results(proxy, 1) == {"skipped": 1}
    assert len(second_upstream.requests) == 1


def test_a_shutdown_waits_for_the_reports(eddy, upstream, second_upstream):
    second_upstream.answer(Reply(500))
    second_upstream.hold()
    proxy = eddy(shadowed({"output": REPORTS}))
    proxy.get("/")
    proxy.terminate()
    proxy.await_log("shutting down")
    second_upstream.release()
    assert (proxy.wait(), len(eddy.lines("differences.jsonl"))) == (0, 1)


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        (shadowed({}, output={"drop": {}}), "set propagate_response: true"),
        (shadowed({"baseline": {"drop": {}}}), "set propagate_response: true"),
        (shadowed({"ignore": ["a..b"]}), "each step of a path"),
    ],
    ids=["candidate", "baseline", "ignore"],
)
def test_lint_names_a_mistake(eddy, config, problem):
    urls = {"UPSTREAM": "http://127.0.0.1:1", "SECOND_UPSTREAM": "http://127.0.0.1:2"}
    assert problem in eddy.command("lint", eddy.write(config), **urls).stderr
