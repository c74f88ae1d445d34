"""One hosted pipeline's failure or overload does not disturb another."""

import re

import pytest

from harness import Reply, assert_problem, request_bytes
from hosting import Host, echo, relay

# A message that it can neither deliver nor set aside ends it, once the upstream says so.
FRAGILE = """
    input:
      broker:
        inputs:
          - http_server: {path: /fragile}
          - generate: {mapping: 'root = "tick"', interval: 20ms}
    pipeline:
      processors:
        - switch: [{check: 'content() == "tick"', processors: [{http: {url: "${UPSTREAM}"}}]}]
        - mapping: 'root = if content() == "poison" { throw("bad") }'
    output: {drop: {}}
    error_handling: {dead_letter: {reject: no room}}
"""


@pytest.fixture
def host(eddy):
    return Host(eddy).start()


def test_a_pipeline_that_aborts_stops_alone_and_can_be_restarted(upstream, host):
    host.publish("steady", echo("/steady"))
    host.publish("fragile", FRAGILE)
    assert host.post("/fragile").status == 200
    upstream.answer(Reply(200, "poison"))
    assert "a dead letter was refused" in host.await_state("fragile", "failed")["reason"]
    assert_problem(host.post("/fragile"), 503)
    assert (host.post("/steady").text, host.process.is_ready()) == ("one", True)
    assert host.process.metrics()("eddy_pipeline_up", pipeline="fragile") == 0
    assert host.process.await_log("the pipeline has failed")["pipeline"] == "fragile"
    assert "the pipeline has failed" in host("logs", "fragile")
    assert "failed" not in host("logs", "steady")

    upstream.answer(Reply(200, "fine"))
    assert "restarted version 1" in host("restart", "fragile")
    assert host.post("/fragile").status == 200
    assert host.pipelines()["fragile"]["state"] == "running"


def test_one_that_cannot_start_after_a_restart_keeps_its_path_and_the_rest_start(eddy):
    host = Host(eddy).start(WORD="set")
    host.publish("a-needy", echo("/needy", "${WORD}"))
    host.publish("steady", echo("/steady"))
    host.stop()
    assert host.start().post("/steady").text == "one"
    assert_problem(host.post("/needy"), 503)
    assert "WORD is not set" in host.await_state("a-needy", "failed")["reason"]
    assert "WORD is not set" in host.refusal("restart", "a-needy")
    host.prepare("steady", echo("/needy"))
    assert "belongs to the pipeline a-needy" in host.refusal("publish", "steady")
    host.publish("a-needy", echo("/needy", "mended"))
    assert host.post("/needy").text == "mended"


def test_a_dead_destination_shows_in_the_list_and_not_in_ready(upstream, host):
    host.publish("down", relay("/down"))
    upstream.stop()
    assert_problem(host.post("/down"), 502)
    assert "can be reached" in host.await_state("down", "unready")["reason"]
    assert host.process.is_ready()


def test_a_pipeline_cannot_take_every_connection(upstream, eddy):
    # This leaves room for 40 callers.
    host = Host(eddy).start(prefix=["prlimit", "--nofile=160:160"])
    host.publish("slow", relay("/post"))
    host.publish("steady", echo("/steady"))
    upstream.hold()
    waiting = [host.process.begin("held") for _ in range(20)]
    upstream.await_requests(21)
    for _ in range(30):
        assert_problem(host.process.connect().send(request_bytes("more")).response(), 503)
    assert host.post("/steady").text == "one"
    upstream.release()
    assert {one.response().status for one in waiting} == {200}


def test_each_pipeline_has_its_own_limits_and_body_budget(upstream, host):
    tight = "limits: {max_body_bytes: 20000, max_buffered_bytes: 30000}"
    host.publish("tight", relay("/post", extra=tight))
    host.publish("roomy", echo("/roomy"))
    assert "limits.max_body_bytes" in assert_problem(host.post("/post", "x" * 25000), 413)["detail"]
    upstream.answer(Reply())
    upstream.hold()
    waiting = host.process.begin("x" * 20000)
    upstream.await_requests(2)
    assert_problem(host.post("/post", "x" * 20000), 503)
    assert host.post("/roomy", "x" * 25000).text == "one"
    assert host.process.metrics()("eddy_buffered_bytes", pipeline="tight") >= 20000
    upstream.release()
    assert waiting.response().status == 200


def test_warnings_go_to_their_pipelines_log_which_is_bounded(host):
    config = """
        input: {http_server: {}}
        pipeline:
          processors:
            - log: {level: WARN, message: 'line ${! content() }', fields: {pipeline: quiet}}
            - log: {level: INFO, message: routine}
        output: {drop: {}}
    """
    host.publish("noisy", config)
    host.publish("quiet", echo("/quiet"))
    caller = host.process.connect()
    assert {caller.post(str(n)).status for n in range(1010)} == {200}
    fields = host.process.await_log("line 1009")
    assert (fields["pipeline"], fields["fields.pipeline"]) == ("noisy", "quiet")
    host.stop()

    events = re.findall(r'msg="?([^"=]+)[" ]', host.start()("logs", "noisy"))
    assert events == ["test passed", "published", *(f"line {n}" for n in range(10, 1010))]
    assert "warning" not in host("logs", "quiet")


@pytest.mark.parametrize("name", ["orders", "orders_count"])
def test_metrics_that_clash_across_pipelines_leave_the_scrape_valid(eddy, name):
    def measuring(path, metric):
        return echo(path).replace("processors: [", f"processors: [{{metric: {metric}}}, ")

    host = Host(eddy).start()
    host.publish("a", measuring("/a", "{type: timing, name: orders, value: '1'}"))
    host.publish("b", measuring("/b", f"{{type: counter, name: {name}}}"))
    assert [host.post(path).status for path in ("/a", "/b")] == [200, 200]
    text = host.process.get("/metrics").text
    assert re.findall(r"^# TYPE orders.*", text, re.M) == ["# TYPE orders histogram"]
    assert set(re.findall(r'^orders\w*\{pipeline="(\w+)"', text, re.M)) == {"a"}
    assert f"# Left out: {name} of pipeline b" in text
