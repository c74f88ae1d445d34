"""The live feed of the admin API, and `eddy trace`."""

import base64
import gzip
import json
import threading

import pytest

from gateways import GATEWAY
from harness import Reply, eventually, free_port, in_parallel
from harness.forms import FORM, form
from hosting import Host, echo
from pipelines import ECHO, mapped
from watching import Watched

JSON = {"Content-Type": "application/json"}

STAGES = """
    name: shop
    input:
      label: door
      http_server: {}
    pipeline:
      processors:
        - label: clean
          mapping: |
            root = this.without("note").assign({"qty": this.qty * 2, "ok": true})
            meta region = "eu"
        - try:
            - label: check
              mapping: 'root = if this.qty > 10 { throw("too many") } else { this }'
    output:
      http_client: {url: "${UPSTREAM}/post", propagate_response: true}
"""


def changes(step):
    """As tuples, which lack a side that the change does not have."""
    keys = ("in", "op", "path", "before", "after")
    return [tuple(change[key] for key in keys if key in change) for change in step["changes"]]


def outline(record):
    return [(step["kind"], step["path"], step["parent"]) for step in record["steps"]]


class TestRecord:
    @pytest.mark.usefixtures("http_version")
    def test_it_has_the_exchange_and_what_each_stage_changed(self, eddy, upstream):
        upstream.answer(Reply(201, "made"))
        trace = "0af7651916cd43dd8448eb211c80319c"
        headers = JSON | {"traceparent": f"00-{trace}-b7ad6b7169203331-01"}
        record = Watched(eddy, STAGES).record_of('{"qty":2,"note":"x"}', "/post?a=1", headers)
        assert (record["pipeline"], record["trace_id"]) == ("shop", trace)
        assert record["route"] == {"path": "input", "label": "door"}
        assert (record["method"], record["status"], record["failure"]) == ("POST", 201, None)
        assert record["url"] == f"http://{record['request']['headers']['Host']}/post?a=1"
        assert record["request"]["body"] == '{"qty":2,"note":"x"}'
        assert record["response"]["body"] == "made"
        assert outline(record) == [
            ("processor", "pipeline.processors.0", None),
            ("processor", "pipeline.processors.1", None),
            ("processor", "pipeline.processors.1.try.0", 1),
            ("output", "output", None),
            ("attempt", "output", 3),
        ]
        clean, _, check, _, attempt = record["steps"]
        assert changes(clean) == [
            ("body", "remove", "note", "x"),
            ("body", "replace", "qty", 2, 4),
            ("body", "add", "ok", True),
            ("metadata", "add", "region", "eu"),
        ]
        assert clean["result"]["body"] == '{"ok":true,"qty":4}'
        assert (check["changes"], check["result"]) == ([], None)
        assert attempt["upstream"]["status"] == 201
        assert 0 <= clean["start_ms"] < attempt["start_ms"] < record["duration_ms"]
        assert 0 < attempt["duration_ms"] < record["duration_ms"]
        assert (record["concealed"], record["truncated"]) == (False, False)

    def test_a_text_body_is_replaced_as_a_whole(self, eddy):
        record = Watched(eddy, mapped("root = content().uppercase()")).record_of("tea")
        assert changes(record["steps"][0]) == [("body", "replace", "", "tea", "TEA")]

    def test_a_split_and_a_filter_change_the_count(self, eddy):
        config = f"""{ECHO}    pipeline:
      processors:
        - unarchive: {{format: json_array}}
        - mapping: root = if this == 1 {{ deleted() }}"""
        split, chosen, _ = Watched(eddy, config).record_of("[1,2,3]")["steps"]
        assert (split["messages_in"], split["messages_out"]) == (1, 3)
        assert (chosen["messages_in"], chosen["messages_out"], chosen["changes"]) == (3, 2, [])

    def test_bodies_and_changes_are_cut(self, eddy):
        body = json.dumps({f"key{n}": "é" * 20 for n in range(500)}, ensure_ascii=False)
        watched = Watched(eddy, mapped("root = this.map_each(one -> one.value + one.value)"))
        record = watched.record_of(body)
        assert record["request"]["body_truncated"]
        assert record["request"]["body_size"] == len(body.encode())
        assert body.startswith(record["request"]["body"])
        assert 16_380 < len(record["request"]["body"].encode()) <= 16_384
        assert (len(record["steps"][0]["changes"]), record["truncated"]) == (100, True)

    def test_a_body_that_streams_is_not_held(self, eddy, upstream):
        upstream.answer(Reply(200, "y" * 1_000_000))
        record = Watched(eddy, GATEWAY).record_of("x" * 2_000_000)
        assert len(upstream.only_request.text) == 2_000_000
        assert (record["request"]["body"], record["request"]["body_size"]) == ("", 2_000_000)
        assert record["request"]["body_truncated"]
        assert record["response"]["body_truncated"]

    def test_a_stream_that_a_stage_buffers_is_shown(self, eddy):
        record = Watched(eddy, mapped("root = content().length()")).record_of("x" * 200_000)
        assert (record["request"]["body"], record["request"]["body_size"]) == (
            "x" * 16_384,
            200_000,
        )
        assert changes(record["steps"][0]) == [("body", "replace", "", "***", "***")]
        assert (record["concealed"], record["truncated"]) == (True, True)

    def test_a_source_has_its_metadata_and_no_response(self, eddy):
        config = """
            input: {stdin: {}}
            pipeline: {processors: [{mapping: root.n = this.n + 1}]}
            output: {drop: {}}
        """
        watched = Watched(eddy, config)
        watch = watched.watch()
        watched.process.feed('{"n":1}\n')
        (record,) = watch.take(1)
        assert [record[key] for key in ("method", "url", "status", "response")] == [None] * 4
        assert (record["request"]["body"], record["metadata"]) == ('{"n":1}', {})
        assert changes(record["steps"][0]) == [("body", "replace", "n", 1, 2)]

    def test_it_is_a_record_that_the_archive_commands_read(self, eddy):
        eddy.write(json.dumps(Watched(eddy, ECHO).record_of("tea")), "live.jsonl")
        assert "POST /post" in eddy.command("archive", "search", "live.jsonl").stdout


class TestFailure:
    def test_it_begins_in_the_innermost_processor_that_raised_it(self, eddy, upstream):
        record = Watched(eddy, STAGES).record_of('{"qty":6}')
        failure = record["failure"]
        assert (failure["step"], failure["label"]) == (2, "check")
        assert "too many" in failure["error"]
        assert [step["error"] is None for step in record["steps"][:3]] == [True, True, False]

    def test_an_error_that_is_caught_is_no_failure(self, eddy):
        config = f"""{ECHO}    pipeline:
      processors: [{{mapping: 'root = throw("no")'}}, {{catch: []}}]"""
        record = Watched(eddy, config).record_of("{}")
        assert (record["status"], record["failure"]) == (200, None)
        assert "no" in record["steps"][0]["error"]

    def test_it_begins_in_the_attempt_of_the_branch_that_failed(self, eddy, upstream):
        config = f"""
            input: {{http_server: {{}}}}
            output:
              broker:
                outputs:
                  - http_client: {{url: "http://127.0.0.1:{free_port()}", retries: 0}}
                  - http_client: {{url: "${{UPSTREAM}}"}}
        """
        record = Watched(eddy, config).record_of()
        assert record["failure"]["path"] == "output.broker.outputs.0"
        assert record["steps"][record["failure"]["step"]]["kind"] == "attempt"

    @pytest.mark.parametrize(("status", "error"), [(404, None), (503, "503 Service Unavailable")])
    def test_a_relayed_5xx_is_the_upstreams(self, eddy, upstream, status, error):
        upstream.answer(Reply(status))
        failure = Watched(eddy, GATEWAY).record_of()["failure"]
        assert (failure and failure["error"]) == (error and f"the upstream answered {error}")

    def test_a_timeout_names_the_attempt_that_hung(self, eddy, upstream):
        upstream.hold()
        record = Watched(eddy, GATEWAY.replace("1m", "1s")).record_of()
        assert (record["status"], record["steps"][record["failure"]["step"]]["kind"]) == (
            504,
            "attempt",
        )

    def test_a_dead_letter_of_a_source_is_a_failure(self, eddy):
        config = """
            input: {stdin: {}}
            pipeline: {processors: [{label: parse, mapping: root = this.a}]}
            output: {file: {path: out.txt}}
        """
        watched = Watched(eddy, config)
        watch = watched.watch()
        watched.process.feed("no JSON\n")
        assert watch.take(1)[0]["failure"]["label"] == "parse"

    def test_a_refusal_has_no_step(self, eddy):
        record = Watched(eddy, ECHO).record_of("tea", "/nowhere")
        assert (record["status"], record["steps"], record["failure"]["step"]) == (404, [], None)
        assert record["request"]["body_truncated"]


class TestMasking:
    def test_credentials_are_masked_wherever_a_stage_copies_them(self, eddy):
        mapping = (
            "root = this\n"
            "root.copies = [this.user.password, @Authorization, @access_token, this.pin]\n"
            'root.configured = "${SHOP_KEY}"\n'
            'meta harmless = "is " + this.user.password\n'
            'meta "X-Api-Key" = "made-by-a-stage"\n'
            'meta link = "https://a.example/?api_key=inside-a-url"'
        )
        watched = Watched(eddy, mapped(mapping), SHOP_KEY="from-the-environment-77")
        body = '{"user":{"password":"in-the-body"},"pin":98765432}'
        headers = JSON | {"Authorization": "Bearer in-a-header", "Cookie": "s=in-a-cookie"}
        record = watched.record_of(body, "/post?access_token=in-the-query", headers)
        assert record["status"] == 200
        hidden = ["in-the-body", "98765432", "in-a-header", "in-a-cookie", "in-the-query"]
        hidden += ["from-the-environment", "made-by-a-stage", "inside-a-url"]
        assert [secret for secret in hidden if secret in json.dumps(record)] == []
        assert ("metadata", "add", "harmless", "is ***") in changes(record["steps"][0])
        assert "request.body.user.password" in record["redacted"]

    @pytest.mark.parametrize(
        ("body", "headers"),
        [
            (gzip.compress(b'{"password":"hunter22"}'), JSON | {"Content-Encoding": "gzip"}),
            ("a=1&password=hunter22", {"Content-Type": "application/x-www-form-urlencoded"}),
            ("<a><password>hunter22</password></a>", {"Content-Type": "application/xml"}),
            ('{"password":"hunter22", broken', JSON),
        ],
        ids=["gzip", "form", "xml", "malformed"],
    )
    def test_an_error_that_quotes_a_body_has_no_credential(self, eddy, body, headers):
        watched = Watched(eddy, mapped("root = throw(content().string())"))
        record = watched.record_of(body, headers=headers)
        assert record["failure"]["step"] == 0
        assert "hunter22" not in json.dumps(record)

    @pytest.mark.parametrize("size", [10, 200_000])
    def test_the_field_of_a_multipart_form_is_masked(self, eddy, size):
        watched = Watched(eddy, mapped("root = content().uppercase()"))
        record = watched.record_of(form(password="hunter22", photo=b"\xff" * size), headers=FORM)
        assert record["steps"][0]["messages_in"] == 2
        assert changes(record["steps"][0])[0] == ("body", "replace", "", "***", "***")
        assert "hunter22" not in json.dumps(record).lower()

    @pytest.mark.parametrize("encoding", [None, "gzip"])
    def test_a_copy_from_beyond_what_is_kept_is_concealed(self, eddy, encoding):
        watched = Watched(eddy, mapped("root.copy = this.password\nmeta copy = this.password"))
        body = json.dumps({"filler": "x" * 200_000, "password": "hunter22"}).encode()
        headers = JSON | ({"Content-Encoding": encoding} if encoding else {})
        record = watched.record_of(gzip.compress(body) if encoding else body, headers=headers)
        assert (record["status"], record["concealed"]) == (200, True)
        assert ("metadata", "add", "copy", "***") in changes(record["steps"][0])
        assert "hunter22" not in json.dumps(record)

    def test_a_copy_from_another_request_of_the_batch_is_concealed(self, eddy):
        config = """
            input: {http_server: {}}
            pipeline: {processors: [{mapping: root.copy = this.password}]}
            output:
              broker:
                batching: {count: 2, period: 1m, processors: [{archive: {format: json_array}}]}
                outputs: [{file: {path: out.txt}}]
        """
        watched = Watched(eddy, config)
        watch = watched.watch()
        in_parallel(2, lambda n: watched.process.post(json.dumps({"password": f"hunter2{n}"})))
        records = watch.take(2)
        assert "hunter2" not in json.dumps(records)
        for record in records:
            assert changes(record["steps"][0])[-1] == ("body", "add", "copy", "***")
            assert [step["shared"] for step in record["steps"] if step["type"] == "archive"] == [
                True
            ]

    @pytest.mark.parametrize("kind", ["sqlite", "memory"])
    @pytest.mark.parametrize(
        ("processors", "stored"),
        [("[]", '{"password":"***"}'), ("[{mapping: root.copy = this.password}]", "***")],
    )
    def test_a_stored_message_is_concealed_after_a_processor(self, eddy, kind, processors, stored):
        config = f"""
            input: {{http_server: {{}}, processors: {processors}}}
            buffer: {{{kind}: {{{"path: buffer.db" if kind == "sqlite" else ""}}}}}
            pipeline: {{processors: [{{label: after, mapping: 'root = [this]'}}]}}
            output: {{file: {{path: out.txt}}}}
        """
        watched = Watched(eddy, config)
        watch = watched.watch()
        watched.process.post('{"password":"hunter22"}', headers=JSON)
        records = watch.take(2)
        assert "hunter22" not in json.dumps(records)
        (later,) = [one for one in records if one["route"]["path"] == "buffer"]
        assert later["request"]["body"] == stored

    def test_a_variable_that_a_mapping_reads_is_masked(self, eddy):
        config = mapped('root = [env("SHOP_KEY"), env("RATE_" + this.code)]')
        watched = Watched(eddy, config, SHOP_KEY="hunter22", RATE_EU="hunter33")
        record = watched.record_of('{"code":"EU"}')
        assert record["response"]["body"] == '["${SHOP_KEY}","${RATE_EU}"]'

    @pytest.mark.parametrize("status", [200, 400])
    def test_an_upstreams_echo_of_the_configs_credentials_is_masked(self, eddy, upstream, status):
        config = """
            input: {http_server: {}}
            output:
              http_client:
                url: ${HOOK}
                headers: {Authorization: Bearer hunter22}
                propagate_response: true
        """
        upstream.answer(Reply(status, "no hunter22 at /hooks/hunter33hunter33?sig=hunter44"))
        hook = f"{upstream.url}/hooks/hunter33hunter33?sig=hunter44"
        record = Watched(eddy, config, HOOK=hook).record_of()
        assert "no *** at /hooks/***?sig=***" in json.dumps(record).replace("[redacted]", "***")
        assert "hunter" not in json.dumps(record)

    def test_a_compressed_response_is_masked(self, eddy, upstream):
        body = gzip.compress(b'{"token":"hunter22"}')
        upstream.answer(Reply(200, body, JSON | {"Content-Encoding": "gzip"}))
        assert Watched(eddy, GATEWAY).record_of()["response"]["body"] == '{"token":"***"}'

    def test_a_binary_body_is_masked_too(self, eddy):
        watched = Watched(eddy, mapped('root = "ff".decode("hex") + @Authorization.bytes()'))
        response = watched.record_of(headers={"Authorization": "hunter22"})["response"]
        assert base64.b64decode(response["body"]) == b"\xff***"

    def test_a_query_sees_only_what_is_masked(self, eddy):
        watched = Watched(eddy, ECHO)
        watch = watched.watch('this.string().contains("hunter") || this.request.body == "last"')
        watched.process.post("first", headers={"Authorization": "hunter22"})
        watched.process.post("last")
        assert [record["request"]["body"] for record in watch.take(1)] == ["last"]


class TestFeed:
    def test_it_needs_the_token(self, eddy):
        assert Watched(eddy, ECHO).admin.client.get("/v1/requests/live").status == 401

    def test_a_bad_parameter_is_named(self, eddy):
        watched = Watched(eddy, ECHO)
        for name, text in [
            ("match", "this.status >"),
            ("match", 'env("HOME") == "/"'),
            ("wait", "1h"),
            ("wait", "soon"),
            ("limit", "0"),
            ("after", "here"),
        ]:
            response = watched.poll(**{name: text})
            assert (response.status, name in response.json()["detail"]) == (400, True)

    def test_each_watch_gets_its_own_matches_and_no_admin_call(self, eddy):
        watched = Watched(eddy, ECHO)
        everything, missing = watched.watch(), watched.watch("this.status == 404")
        for target in ("/ping", "/post", "/nowhere"):
            watched.process.post("", target)
        assert [record["request"]["path"] for record in missing.take(1)] == ["/nowhere"]
        assert sorted(record["status"] for record in everything.take(2)) == [200, 404]
        assert everything.poll(wait="100ms")["requests"] == []

    def test_a_query_that_fails_is_reported(self, eddy):
        watched = Watched(eddy, ECHO)
        watch = watched.watch("this.status")
        watched.process.post()
        error = eventually(lambda: watch.poll(wait="100ms")["match_error"], "the error")
        assert error == "it gives neither true nor false"

    def test_a_reply_that_was_lost_can_be_asked_for_again(self, eddy):
        watched = Watched(eddy, ECHO)
        watch = watched.watch()
        watched.process.post("one")
        watched.process.post("two")
        lost = watched.poll(after=watch.cursor, limit=1).json()["requests"]
        assert watch.poll(limit=1)["requests"] == lost
        assert {each["request"]["body"] for each in lost + watch.take(1)} == {"one", "two"}

    def test_a_rare_request_is_found_under_load(self, eddy):
        watched = Watched(eddy, mapped("root = this"))
        watch = watched.watch('this.request.body == "77"')
        load = threading.Thread(
            target=in_parallel,
            args=(3, lambda n: [watched.process.post(str(n * 50 + i)) for i in range(50)]),
        )
        load.start()
        found = watch.take(1)
        load.join()
        assert (len(found), watch.dropped) == (1, 0)

    def test_a_watcher_that_reads_nothing_gets_a_sample_and_delays_no_request(self, eddy):
        watched = Watched(eddy, ECHO)
        watch = watched.watch()
        sent = 0

        def overflows():
            nonlocal sent
            assert {watched.process.post("x" * 60_000).status for _ in range(100)} == {200}
            sent += 100
            return watch.poll(wait="0s", limit=1)["dropped"] > 0

        eventually(overflows, "dropped requests")
        assert watch.dropped < sent

    def test_observing_ends_soon_after_the_last_poll(self, eddy):
        watched = Watched(eddy, ECHO)
        watch = watched.watch()
        watched.process.await_log_line("no longer watching live requests")
        watched.process.post("unseen")
        assert watch.poll()["expired"]
        watched.process.post("seen")
        assert [record["request"]["body"] for record in watch.take(1)] == ["seen"]

    def test_a_new_watch_replaces_the_idlest_of_too_many(self, eddy):
        watched = Watched(eddy, ECHO)
        first, *_ = [watched.watch() for _ in range(17)]
        assert first.poll(wait="0s")["expired"]

    def test_a_watch_outlasts_a_reload_and_does_not_hold_up_the_shutdown(self, eddy):
        watched = Watched(eddy, ECHO)
        tracing = watched.trace("--json")
        eddy.write(mapped('root = "new"'))
        assert watched.process.reload() is None
        watched.process.post()
        assert json.loads(eventually(lambda: tracing.stdout, "a line"))["response"]["body"] == "new"
        watched.process.disconnect()
        watched.process.terminate()
        assert (watched.process.wait(), tracing.wait()) == (0, 1)

    def test_hosted_pipelines_are_watched_but_not_their_tests(self, eddy):
        host = Host(eddy).start()
        host.publish("one", echo("/one"))
        tracing = Watched(eddy, host=host).trace("--json", "-n", "2")
        host.publish("two", echo("/two"))
        host.post("/one", "a")
        host.post("/two", "b")
        assert tracing.wait() == 0
        records = map(json.loads, tracing.stdout.splitlines())
        assert {each["pipeline"]: each["request"]["body"] for each in records} == {
            "one": "a",
            "two": "b",
        }


class TestCommand:
    def test_it_prints_the_changes_and_where_a_failure_began(self, eddy, upstream):
        watched = Watched(eddy, STAGES)
        tracing = watched.trace("--match", "this.failure != null", "-n", "1")
        watched.process.post('{"qty":1}')
        watched.process.post('{"qty":6,"note":"x"}')
        assert tracing.wait() == 0
        lines = [" ".join(line.split()) for line in tracing.stdout.splitlines()]
        assert {'- body.note: "x"', "~ body.qty: 6 -> 12", '+ @region: "eu"'} <= set(lines)
        assert lines[-2].startswith("failed in check (pipeline.processors.1.try.0): ")

    @pytest.mark.parametrize("flags", [[], ["--json"]], ids=["text", "json"])
    def test_captured_text_cannot_drive_the_terminal(self, eddy, flags):
        config = mapped("root = {}\nmeta = this") + "        - mapping: root = throw(@.string())\n"
        watched = Watched(eddy, config)
        tracing = watched.trace("-n", "1", *flags)
        hostile = "\x1b[2J\x9b\u202e\r\x07\x7f"
        watched.process.post(json.dumps({hostile: hostile}))
        assert tracing.wait() == 0
        assert "[2J" in tracing.stdout
        assert tracing.stdout.replace("\n", "").isprintable()

    def test_its_errors_name_the_cause(self, eddy):
        watched = Watched(eddy, ECHO)
        for flags, complaint in [
            (["--match", "this.status >"], "--match:1:"),
            (["--match", ""], "is empty"),
            (["-n", "0"], "--count"),
            (["--admin", f"127.0.0.1:{free_port()}"], "no answer from eddy"),
        ]:
            done = eddy.command("trace", *flags, **watched.variables)
            assert (done.returncode, complaint in done.stderr) == (1, True)
