"""`eddy serve` and the lifecycle of the pipelines that it hosts."""

import re
import signal
import sqlite3
import stat
import threading
from contextlib import closing

import pytest

from harness import Connection, Reply, assert_problem, eventually, free_port, in_parallel
from harness.system import HOST
from hosting import Host, echo, relay


@pytest.fixture
def host(eddy):
    return Host(eddy).start()


def serve_fails(host, *flags, data="other", address=None, admin=None):
    address, admin = (f"{HOST}:{port or free_port()}" for port in (address, admin))
    done = host.launcher.command(
        "serve", "--data-dir", data, "--address", address, "--admin", admin, *flags
    )
    assert done.returncode == 1
    return done.stderr


def test_a_draft_is_served_only_once_it_is_tested_and_published(host):
    host.put("greet", echo("/greet"))
    assert host("list") == "NAME   STATE  VERSION  DRAFT  DETAIL\ngreet  draft  -        saved\n"
    assert "not been validated and tested" in host.refusal("publish", "greet")
    assert host("validate", "greet") == "greet: the draft is valid\n"
    assert "not been tested" in host.refusal("publish", "greet")
    assert "response: 200 one\n" in host.test("greet").stdout
    assert_problem(host.post("/greet"), 404)

    url = f"http://{HOST}:{host.port}/greet"
    assert host("publish", "greet") == f"greet: published version 1\n{url}\n"
    assert host("url", "greet") == f"{url}\n"
    assert host.post("/greet").text == "one"
    assert host("list").splitlines()[1].split() == ["greet", "running", "1", "published", url]


def test_a_changed_draft_must_be_tested_again_and_an_unchanged_one_need_not(host):
    host.prepare("greet", echo("/greet"))
    assert "already tested" in host.put("greet", echo("/greet"))
    host("validate", "greet")
    host("publish", "greet")
    host.put("greet", echo("/greet", "two"))
    assert "as it now stands" in host.refusal("publish", "greet")
    assert "response: 200 two" in host.test("greet").stdout
    assert host.post("/greet").text == "one"


def test_a_draft_with_errors_is_saved_and_then_refused_with_their_places(host):
    host.put("typo", "input: {http_server: {timeuot: 1s}}")
    problem = 'typo:1:23: input.http_server.timeuot: unknown field; did you mean "timeout"?'
    assert problem in host.refusal("validate", "typo")
    tested = host.test("typo")
    assert (tested.returncode, problem in tested.stderr) == (1, True)
    for text in (b"", b"\xff\x00\xfe", b"[1]", b"a: [1"):
        (host.launcher.folder / "bad.yaml").write_bytes(text)
        host("put", "typo", "bad.yaml")
        assert "the draft has errors:\ntypo" in host.refusal("validate", "typo")


def test_a_config_saved_on_windows_works_the_same(host):
    text = "\ufeffinput:\r\n  http_server: {path: /w}\r\noutput:\r\n  sync_response: {}\r\n"
    (host.launcher.folder / "windows.yaml").write_bytes(text.encode())
    host("put", "w", "windows.yaml")
    assert host.test("w").returncode == 0
    host("publish", "w")
    assert host.post("/w", "hello").text == "hello"


def test_rollback_goes_back_one_version_at_a_time(host):
    host.put("greet", echo("/greet"))
    assert "never been published" in host.refusal("rollback", "greet")
    for word in ("one", "two", "three"):
        host.publish("greet", echo("/greet", word))
    assert "version 3" in host("publish", "greet")
    assert "rolled back to version 2" in host("rollback", "greet")
    assert host.post("/greet").text == "two"

    assert "version 4" in host.publish("greet", echo("/greet", "four"))
    host("rollback", "greet")
    host.kill()
    assert host.start().post("/greet").text == "two"
    host("rollback", "greet")
    assert host.post("/greet").text == "one"
    assert "no earlier version" in host.refusal("rollback", "greet")


def test_publishing_and_rolling_back_under_load_fail_no_request(host):
    host.publish("greet", echo("/greet"))
    host.publish("other", echo("/other", "other"))
    done, seen = threading.Event(), set()

    def call(index):
        path = "/other" if index == 0 else "/greet"
        with Connection(host.port) as kept:
            while not done.wait(0.002):
                response = host.post(path) if index == 1 else kept.post("{}", path)
                seen.add((response.status, response.text))

    def change():
        try:
            eventually(lambda: {(200, "one"), (200, "other")} <= seen, "the load to begin")
            for word in ("two", "three"):
                host.publish("greet", echo("/greet", word))
                eventually(lambda word=word: (200, word) in seen, "the new version to answer")
                host("rollback", "greet")
        finally:
            done.set()

    in_parallel(5, lambda index: change() if index == 4 else call(index))
    assert seen == {(200, word) for word in ("one", "two", "three", "other")}


def test_a_request_under_way_finishes_in_the_version_that_took_it(upstream, host):
    host.publish("slow", relay("/post"))
    host.publish("other", echo("/other"))
    upstream.hold("held")
    waiting = host.process.begin("held")
    upstream.await_requests(2)
    host.publish("slow", echo("/post", "two"))
    assert host.post("/post").text == "two"
    assert host.pipelines()["slow"]["finishing"] == [1]
    assert host("delete", "other") == "other: deleted\n"

    upstream.release()
    assert waiting.response().text == "up:held"
    eventually(lambda: not host.pipelines()["slow"]["finishing"], "version 1 to end")


def test_a_version_that_cannot_start_leaves_the_published_one(upstream, host):
    host.publish("greet", echo("/greet"))
    host.prepare("greet", echo(f"/greet, address: '{HOST}:{upstream.port}'", "two"))
    assert f"cannot listen on {HOST}:{upstream.port}" in host.refusal("publish", "greet")
    assert host.post("/greet").text == "one"
    assert host.pipelines()["greet"]["version"] == 1


def test_paths_and_addresses_belong_to_one_pipeline(host):
    port = free_port()
    host.publish("first", echo("/hooks/a"))
    host.publish("apart", echo(f"/hooks/a, address: '{HOST}:{port}'", "apart"))
    assert host("url", "apart") == f"http://{HOST}:{port}/hooks/a\n"
    assert host.process.client(port).post("{}", "/hooks/a").text == "apart"
    for route, reason in {
        "/hooks/a": "the path /hooks/a belongs to the pipeline first",
        "/hooks/": "the path /hooks/ overlaps /hooks/a, which belongs to the pipeline first",
        f"/b, address: '{HOST}:{port}'": "belongs to the pipeline apart",
        f"/b, address: '{HOST}:{host.admin_port}'": "belongs to eddy serve itself",
    }.items():
        host.prepare("second", echo(route, "two"))
        assert reason in host.refusal("publish", "second")
    assert host.pipelines()["second"]["state"] == "draft"

    host("delete", "first")
    host("delete", "apart")
    assert not host.process.client(port).is_listening()
    host.publish("second", echo("/hooks/a", "two"))
    assert host.post("/hooks/a").text == "two"


def test_delete_removes_the_pipeline_its_versions_its_log_and_its_series(host):
    host.publish("greet", echo("/greet"))
    host.put("draft", echo("/draft"))
    assert host("delete", "greet") + host("delete", "draft") == "greet: deleted\ndraft: deleted\n"
    assert_problem(host.post("/greet"), 404)
    assert "greet" not in host.process.get("/metrics").text
    for command in ("delete", "logs", "url", "validate", "publish", "rollback", "restart"):
        assert "there is no pipeline named greet" in host.refusal(command, "greet")
    host.stop()
    assert host.start().pipelines() == {}
    assert "version 1" in host.publish("greet", echo("/greet"))


def test_drafts_versions_and_logs_outlast_a_kill(host):
    host.publish("greet", echo("/greet"))
    host.prepare("greet", echo("/greet", "two"))
    host.kill()
    assert host.start().post("/greet").text == "one"
    events = re.findall(r'msg=("[^"]+"|\S+)', host("logs", "greet"))
    assert events == ['"test passed"', "published", '"test passed"']
    host("publish", "greet")
    assert host.post("/greet").text == "two"


def test_realtime_cannot_change_once_published(host):
    host.put("greet", "realtime: true")
    host.publish("greet", echo("/greet"))
    file = host.launcher.write("realtime: true\ninput: {webhook: {instance_id: '${UNSET}'}}")
    assert "realtime cannot change" in host.refusal("put", "greet", file)
    assert host.pipelines()["greet"]["draft"] == "published"


def test_stored_files_are_private_and_variables_are_not_stored(eddy):
    host = Host(eddy).start(WORD="s3cret-word")
    host.publish("greet", echo("/greet", "${WORD}"))
    assert host.post("/greet").text == "s3cret-word"
    assert "status=200 response=[redacted]" in host("logs", "greet")
    token = (host.data / "admin.token").read_text()
    assert re.fullmatch(r"[0-9a-f]{64}\n", token)
    assert token.strip() not in host.process.log
    assert stat.S_IMODE(host.data.stat().st_mode) == 0o700
    for file in host.data.iterdir():
        assert stat.S_IMODE(file.stat().st_mode) == 0o600, file
        assert b"s3cret-word" not in file.read_bytes()
    host.stop()
    assert host.start(WORD="changed").post("/greet").text == "changed"
    assert (host.data / "admin.token").read_text() == token


def test_the_admin_api_needs_the_token_and_is_not_on_the_public_listener(host):
    client, authorized = host.admin()
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}):
        assert_problem(client.request("PUT", "/v1/pipelines/a", "x", headers), 401)
    assert client.get("/v1/pipelines", authorized).json() == {"pipelines": []}
    assert_problem(host.process.get("/v1/pipelines", authorized), 404)
    assert client.get("/v1/pipelines/a/publish", authorized).status == 404
    assert client.request("PUT", "/v1/pipelines/a%20b", "x", authorized).status == 400
    assert client.request("PUT", "/v1/pipelines/a", "x" * (5 << 20), authorized).status == 413
    assert client.request("PUT", "/v1/pipelines/a", "x", authorized).json() == {"draft": "saved"}
    refused = client.post("", "/v1/pipelines/a/publish", authorized)
    assert (refused.status, "tested" in refused.json()["detail"]) == (409, True)


def test_the_command_line_says_what_is_wrong(host):
    def reason(**variables):
        done = host.attempt("list", **variables)
        assert done.returncode == 1
        return done.stderr

    assert "admin.token" in reason(EDDY_DATA_DIR="elsewhere")
    (host.launcher.folder / "admin.token").write_text("stale\n")
    assert "needs the token" in reason(EDDY_DATA_DIR=".")
    assert "is not the admin address" in reason(EDDY_ADMIN=f"{HOST}:{host.port}")
    assert "host:port" in reason(EDDY_ADMIN="nonsense")
    assert host.attempt("list", EDDY_ADMIN=f"http://{HOST}:{host.admin_port}/").returncode == 0
    assert "cannot read missing.yaml" in host.refusal("put", "a", "missing.yaml")
    for name in ("../a", "a b", "a/logs", "é", ".", "", "x" * 65):
        assert "a pipeline's name has" in host.refusal("logs", name)
    host.stop()
    assert f"no answer from eddy at {HOST}:{host.admin_port}" in reason()


def test_serve_refuses_to_start_where_it_cannot_work(host):
    assert "another eddy serve is using it" in serve_fails(host, data=host.data)
    assert "cannot listen on" in serve_fails(host, address=host.port)
    assert "cannot listen on" in serve_fails(host, admin=host.port)
    port = free_port()
    assert "an address of its own" in serve_fails(host, address=port, admin=port)
    assert "belongs in each pipeline" in serve_fails(host, "-s", "limits.max_body_bytes=1")
    with closing(sqlite3.connect(host.launcher.folder / "other/pipelines.db")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "its format is version 99" in serve_fails(host)


def test_settings_of_the_process_are_reported_in_a_hosted_config(host):
    unused = free_port()
    own = f"""
        name: other
        http: {{address: "{HOST}:{unused}"}}
        metrics: {{address: "{HOST}:{unused}"}}
        logger: {{level: debug, access_log: true}}
        limits: {{header_timeout: 1s}}
        drain_delay: 1s
        shutdown_delay: 1s
    """
    host.prepare("greet", echo("/greet", extra=own))
    published = host.attempt("publish", "greet")
    assert published.returncode == 0
    assert re.findall(r"([\w.]+): (?:has no effect|does not hold)", published.stderr) == [
        *("name", "http.address", "metrics.address", "logger.level", "limits.header_timeout"),
        *("drain_delay", "shutdown_delay"),
    ]
    assert not host.process.client(unused).is_listening()
    assert host.post("/greet").text == "one"
    assert '"pipeline":"greet"' in host.process.await_log_line('"status":200')

    host.put("greet", echo("/greet", extra="http: {cert_file: a.pem, key_file: a.key}"))
    assert "http.cert_file: the listener is shared" in host.refusal("validate", "greet")
    for config in ("output: {drop: {}}", "input: {broker: {inputs: [{stdin: {}}]}}"):
        host.put("greet", config)
        assert "has no standard input" in host.refusal("validate", "greet")


def test_a_hosted_configs_cors_holds_for_its_routes_alone(host):
    host.publish(
        "open", echo("/open", extra="http: {cors: {enabled: true, allowed_origins: ['*']}}")
    )
    host.publish("closed", echo("/closed"))
    assert host.attempt("validate", "open").stderr == ""
    answers = [
        host.post(path, "{}", {"Origin": "https://a.example"}) for path in ("/open", "/closed")
    ]
    assert ["Access-Control-Allow-Origin" in one.headers for one in answers] == [True, False]


def test_flags_configure_the_process(eddy):
    host = Host(eddy).start("-s", "logger.format=json", "--public-url", "https://example.com/")
    host.put("greet", echo("/greet"))
    early = host.attempt("url", "greet")
    assert (early.stdout, "not published" in early.stderr) == ("https://example.com/greet\n", True)
    host.process.process.send_signal(signal.SIGHUP)
    assert host.process.await_log_line("SIGHUP reloads nothing").startswith("{")


def test_series_carry_their_pipeline_and_go_on_across_versions(host):
    host.publish("a", echo("/a"))
    host.publish("b", echo("/b"))
    host.post("/a")
    host.publish("a", echo("/a", "two"))
    host.post("/a")
    host.post("/b")
    metrics = host.process.metrics()
    assert [metrics("input_received", pipeline=name) for name in "ab"] == [2, 1]
    assert [metrics("eddy_pipeline_up", pipeline=name) for name in "ab"] == [1, 1]


def test_shutdown_finishes_accepted_requests(upstream, host):
    host.publish("slow", relay("/post"))
    upstream.hold("held")
    waiting = host.process.begin("held")
    upstream.await_requests(2)
    host.process.terminate()
    eventually(lambda: not host.process.is_listening(), "the listener to close")
    upstream.release()
    assert waiting.response().text == "up:held"
    assert host.process.wait() == 0


class TestTrial:
    def test_it_prints_the_response_and_what_each_node_made(self, upstream, host):
        config = """
            input: {http_server: {path: "/users/{id}"}}
            pipeline:
              processors:
                - mapping: root = this.n + 1
                - label: loud
                  mapping: 'root = "%s/%s\\n\\u001b%s".format(@id, header("X-Note"), content())'
            output: {http_client: {url: "${UPSTREAM}", propagate_response: true}}
        """
        host.put("p", config)
        assert "fill them in with --path" in host.test("p").stderr
        assert "no input of the draft has that path" in host.test("p", "--path", "/x").stderr
        done = host.test("p", "--path", "/users/7", "-H", "X-Note: hi", payload='{"n": 1}')
        assert done.stdout.splitlines() == [
            r"response: 200 up:7/hi\n\x1b2",
            "pipeline.processors.0 (mapping)",
            "  2",
            "loud (mapping)",
            r"  7/hi\n\x1b2",
            "output (http_client)",
            r"  7/hi\n\x1b2",
            "p: the test passed",
        ]

    def test_a_failure_names_its_node_and_undoes_an_earlier_pass(self, upstream, host):
        step = "pipeline: {processors: [{label: picky, mapping: 'root = this.test.bool()'}]}"
        host.prepare("p", relay("/p", extra=step))
        failed = host.test("p", payload='{"test": "private words"}')
        assert failed.returncode == 1
        assert "the response was 500; picky (mapping) failed" in failed.stderr
        assert re.search(r"picky \(mapping\)\n.*\n  failed: ", failed.stdout)
        assert "not been tested" in host.refusal("publish", "p")
        upstream.answer(Reply(404))
        assert "the response was 404" in host.test("p").stderr
        assert host("logs", "p").count('msg="test failed"') == 2
        assert "private words" not in host("logs", "p")

    def test_a_failure_that_the_config_catches_is_shown_and_passes(self, upstream, host):
        steps = """[{mapping: 'root = throw("no")'}, {catch: [{mapping: 'root = "caught"'}]}]"""
        host.put("p", relay("/p", extra=f"pipeline: {{processors: {steps}}}"))
        done = host.test("p")
        assert (done.returncode, "  failed: " in done.stdout) == (0, True)
        assert upstream.bodies == ["caught"]

    def test_the_draft_is_out_of_reach_while_it_runs_and_others_go_on(self, upstream, host):
        port = free_port()
        host.put("p", relay(f"/p, address: '{HOST}:{port}'"))
        host.put("q", echo("/q"))
        upstream.hold()

        def look():
            try:
                upstream.await_requests(1)
                assert not host.process.client(port).is_listening()
                assert_problem(host.post("/p"), 404)
                host("validate", "q")
            finally:
                upstream.release()

        done, _ = in_parallel(2, lambda index: look() if index else host.test("p"))
        assert done.returncode == 0

    def test_its_wait_is_bounded(self, upstream, host):
        host.put("p", relay("/p"))
        upstream.hold()
        assert "no response in time" in host.test("p", "--timeout", "100ms").stderr
        assert "expected a timeout" in host.test("p", "--timeout", "soon").stderr

    def test_without_an_http_input_the_payload_stands_for_what_is_read(self, upstream, host):
        config = """
            input:
              generate: {mapping: 'root = "generated"', count: 1}
              processors: [{mapping: root = content().uppercase()}]
            output: {http_client: {url: "${UPSTREAM}"}}
        """
        host.put("p", config)
        upstream.answer(Reply(503))
        assert "output (http_client) failed" in host.test("p", payload="refused").stderr
        upstream.answer(Reply(200))
        assert "in place of what its input reads" in host.test("p", payload="given").stdout
        host("publish", "p")
        host.await_state("p", "finished")
        assert [body for body in upstream.bodies if body != "REFUSED"] == ["GIVEN", "GENERATED"]
        assert "has no HTTP input" in host.refusal("url", "p")
