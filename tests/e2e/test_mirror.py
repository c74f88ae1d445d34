"""Shadowing traffic with the `mirror` output."""

import hashlib
import os
import re

import pytest

from harness import (
    HANG_UP,
    Reply,
    assert_problem,
    eventually,
    peak_memory,
    request_bytes,
    stays,
)
from pipelines import under

MIRROR = "output.broker.outputs.1.mirror"
MB = 1_000_000

SHADOWED = """
    input:
      http_server: {path: /, allowed_verbs: ["*"], timeout: 20s}
    output:
      broker:
        pattern: ${PATTERN:fan_out}
        outputs:
          - http_client: {url: "${UPSTREAM}", forward_request: true, propagate_response: true}
          - mirror:
              timeout: 20s
              output:
                http_client:
                  url: ${SECOND_UPSTREAM}
                  forward_request: true
                  propagate_response: true
"""


@pytest.fixture
def primary(upstream):
    return upstream


@pytest.fixture
def shadow(second_upstream):
    return second_upstream


def digest(body):
    return hashlib.sha256(body).hexdigest()


def count(proxy, what, reason=""):
    series = rf"^eddy_mirror_{what}_total\{{.*{reason}.*\}} (\d+)$"
    return sum(map(int, re.findall(series, proxy.get("/metrics").text, re.MULTILINE)))


def await_count(proxy, expected, what, reason=""):
    eventually(lambda: count(proxy, what, reason) == expected, f"{expected} {what} {reason}")


def upload(proxy, block, times, chunked):
    framing = (
        {"Transfer-Encoding": "chunked"} if chunked else {"Content-Length": len(block) * times}
    )
    caller = proxy.connect().send(request_bytes(headers=framing, method="PUT"))
    for _ in range(times):
        caller.send(b"%x\r\n%b\r\n" % (len(block), block) if chunked else block)
    return caller.send(b"0\r\n\r\n" if chunked else b"").response()


@pytest.mark.usefixtures("http_version")
def test_the_copy_is_the_same_request_for_another_host(eddy, primary, shadow):
    shadow.answer(Reply(201, "from the shadow"))
    proxy = eddy(SHADOWED)
    response = proxy.request("PATCH", "/a%2Fb?x=1&x=2", "hello", {"Authorization": "Bearer t"})
    assert (response.status, response.text) == (200, "up:hello")
    await_count(proxy, 1, "sent")
    original, copy = primary.only_request, shadow.only_request
    assert (copy.method, copy.target, copy.text) == ("PATCH", "/a%2Fb?x=1&x=2", "hello")
    for name in ("Authorization", "X-Request-Id", "X-Forwarded-For"):
        assert copy.headers[name] == original.headers[name]
    assert original.headers["Host"] == f"127.0.0.1:{primary.port}"
    assert copy.headers["Host"] == f"127.0.0.1:{shadow.port}"


@pytest.mark.usefixtures("http_version")
def test_the_copy_has_the_pipelines_edits(eddy, primary, shadow):
    edits = 'meta "X-Gone" = deleted()\nmeta "X-Old" = "new"\nmeta "X-Added" = "1"\nroot.n = 1'
    proxy = eddy(SHADOWED, {"pipeline.processors": [{"mapping": edits}]})
    proxy.post("{}", "/?q=1", {"X-Gone": "1", "X-Old": "old", "X-Kept": "1", "Digest": "stale"})
    shadow.await_requests(1)

    def sent(upstream):
        request = upstream.only_request
        return request.text, [field for field in request.headers.fields if field[0] != "Host"]

    assert sent(shadow) == sent(primary)
    assert shadow.only_request.headers["X-Old"] == "new"
    assert "X-Gone" not in shadow.only_request.headers


@pytest.mark.usefixtures("http_version")
def test_credentials_stay_out_of_an_archived_copy(eddy, primary, shadow):
    archive = {"file": {"path": "copies"}, "processors": [{"mapping": "root = @"}]}
    rename = 'meta = @.with("Authorization", "q").map_each_key(k -> "x" + k.slice(0, 1))'
    proxy = eddy(
        SHADOWED, {f"{MIRROR}.output": archive, "pipeline.processors": [{"mapping": rename}]}
    )
    proxy.post("hello", "/?q=1", {"Authorization": "hunter2"})
    await_count(proxy, 1, "sent")
    assert eddy.json_lines("copies") == [{"xq": "1"}]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_upload_streams_to_the_primary_and_reaches_both(eddy, primary, shadow, chunked):
    primary.handler = shadow.handler = lambda request: Reply(body=digest(request.body))
    block = os.urandom(MB)
    proxy = eddy(SHADOWED, {"limits.max_body_bytes": MB})
    assert upload(proxy, block, 10, chunked).text == digest(block * 10)
    await_count(proxy, 1, "sent")
    assert digest(shadow.only_request.body) == digest(block * 10)


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.usefixtures("http_version")
def test_an_upload_past_the_budget_loses_only_its_copy(eddy, primary, shadow, chunked):
    primary.handler = lambda request: Reply(body=str(len(request.body)))
    proxy = eddy(SHADOWED, {f"{MIRROR}.max_buffered_bytes": "16MiB"})
    assert upload(proxy, b"x" * MB, 200, chunked).text == str(200 * MB)
    assert peak_memory(proxy.process.pid) < 80 * MB
    assert count(proxy, "dropped", "max_buffered_bytes") == 1
    assert proxy.await_log("copy was lost")["reason"] == "max_buffered_bytes"
    proxy.post("next")
    await_count(proxy, 1, "sent")
    assert shadow.bodies == ["next"]


def test_an_upload_that_breaks_off_is_not_copied(eddy, primary, shadow):
    proxy = eddy(SHADOWED)
    caller = proxy.connect().send(request_bytes(b"x" * 200_000, headers={"Content-Length": MB}))
    caller.half_close()
    await_count(proxy, 1, "dropped", "incomplete")
    assert not shadow.requests


def test_a_copy_is_given_up_when_the_primary_reads_no_body(eddy, primary, shadow):
    proxy = eddy(SHADOWED, {"output.broker.outputs.0": {"reject": "closed"}})
    caller = proxy.connect().send(request_bytes(headers={"Content-Length": MB}))
    assert_problem(caller.response(), 502)
    await_count(proxy, 1, "dropped", "incomplete")


@pytest.mark.usefixtures("http_version")
def test_a_switch_can_mirror_a_stream(eddy, primary, shadow):
    cases = [
        {"output": {"mirror": {"output": {"http_client": {"url": shadow.url}}}}, "continue": True},
        {"output": {"http_client": {"url": primary.url}}},
    ]
    proxy = eddy(SHADOWED, {"output": {"switch": {"cases": cases}}, "limits.max_body_bytes": 1000})
    assert proxy.post("x" * MB).status == 200
    await_count(proxy, 1, "sent")
    assert primary.bodies == shadow.bodies == ["x" * MB]


def test_a_mirror_on_its_own_reads_the_upload(eddy, primary, shadow):
    alone = {"mirror": {"output": {"http_client": {"url": shadow.url}}, "max_buffered_bytes": MB}}
    proxy = eddy(SHADOWED, {"output": alone})
    caller = proxy.connect()
    assert [caller.post("x" * size).status for size in (2 * MB, MB)] == [200, 200]
    await_count(proxy, 1, "sent")
    assert shadow.bodies == ["x" * MB]


@pytest.mark.usefixtures("http_version")
def test_a_mirror_that_is_down_changes_nothing(eddy, primary, shadow):
    shadow.stop()
    proxy = eddy(SHADOWED)
    assert [proxy.post("hello").text for _ in range(5)] == ["up:hello"] * 5
    await_count(proxy, 5, "failed", "error")
    assert proxy.is_ready()
    assert proxy.log.count("copy was lost") <= 2, "one warning a shard"


@pytest.mark.parametrize(
    ("failure", "reason"), [(Reply(500), "error"), (HANG_UP, "error"), (Reply(400), "refused")]
)
@pytest.mark.usefixtures("http_version")
def test_a_copy_is_tried_once(eddy, primary, shadow, failure, reason):
    shadow.answer(failure)
    insistent = {"retry": {"output": {"http_client": {"url": shadow.url, "retries": 5}}}}
    proxy = eddy(SHADOWED, {f"{MIRROR}.output": insistent})
    assert proxy.post("hello").text == "up:hello"
    await_count(proxy, 1, "failed", reason)
    assert len(shadow.requests) == 1


@pytest.mark.usefixtures("http_version")
def test_a_slow_mirror_sheds_copies_past_max_in_flight(eddy, primary, shadow):
    shadow.hold()
    proxy = eddy(SHADOWED, {f"{MIRROR}.max_in_flight": 3})
    assert [proxy.post("hello").status for _ in range(10)] == [200] * 10
    assert count(proxy, "dropped", "max_in_flight") == 7
    shadow.release()
    await_count(proxy, 3, "sent")
    proxy.post("later")
    await_count(proxy, 4, "sent")


@pytest.mark.usefixtures("http_version")
def test_copies_use_their_own_memory_and_not_the_callers(eddy, primary, shadow):
    shadow.hold()
    budgets = {"limits.max_buffered_bytes": 200_000, f"{MIRROR}.max_buffered_bytes": 500_000}
    proxy = eddy(SHADOWED, budgets)
    assert [proxy.post("x" * 50_000).status for _ in range(15)] == [200] * 15
    shadow.await_requests(10)
    assert count(proxy, "dropped", "max_buffered_bytes") == 5


@pytest.mark.usefixtures("http_version")
def test_a_copy_has_its_own_deadline(eddy, primary, shadow):
    shadow.hold()
    proxy = eddy(SHADOWED, under(MIRROR, timeout="100ms"))
    assert proxy.post("hello").status == 200
    await_count(proxy, 1, "failed", "timeout")


@pytest.mark.usefixtures("http_version")
def test_shutdown_waits_for_copies_under_way(eddy, primary, shadow):
    shadow.hold()
    proxy = eddy(SHADOWED)
    proxy.post("hello")
    shadow.await_requests(1)
    proxy.terminate()
    assert stays(lambda: proxy.process.poll() is None)
    shadow.release()
    assert proxy.wait() == 0


@pytest.mark.parametrize("pattern", ["fan_out", "fan_out_sequential"])
@pytest.mark.usefixtures("http_version")
def test_a_mirror_does_not_hide_the_primarys_refusal(eddy, primary, shadow, pattern):
    primary.answer(Reply(422, "no"))
    response = eddy(SHADOWED, PATTERN=pattern).post("hello")
    assert (response.status, response.text) == (422, "no")
    shadow.await_requests(1)


@pytest.mark.parametrize(("strategy", "status"), [("reject", 400), ("none", 200)])
@pytest.mark.usefixtures("http_version")
def test_a_flagged_message_is_never_copied(eddy, primary, shadow, strategy, status):
    redact = {"mapping": 'root = this.without("secret")'}
    proxy = eddy(SHADOWED, {"pipeline.processors": [redact], "error_handling.strategy": strategy})
    assert proxy.post("secret: not json").status == status
    assert count(proxy, "dropped", "flagged") == 1
    assert not shadow.requests


@pytest.mark.parametrize(("percent", "fewest", "most"), [(0, 0, 0), (25, 15, 90), (100, 200, 200)])
def test_percent_picks_a_share(eddy, primary, shadow, percent, fewest, most):
    proxy = eddy(SHADOWED, under(MIRROR, percent=percent))
    for _ in range(200):
        proxy.post("hello")
    proxy.terminate()
    assert proxy.wait() == 0
    assert len(primary.requests) == 200
    assert fewest <= len(shadow.requests) <= most


def test_a_mirror_reads_the_pipelines_caches(eddy):
    done = eddy.run("""
        input: {generate: {count: 1, mapping: 'root = "x"'}}
        cache_resources: [{label: c, memory: {init_values: {k: found}}}]
        output:
          mirror:
            output: {processors: [{mapping: 'root = cache_get("c", "k")'}], stdout: {}}
    """)
    assert done.stdout == "found\n"
