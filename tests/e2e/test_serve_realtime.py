"""Realtime pipelines under `eddy serve`: API users, tests, and journalled work across changes."""

import hashlib
import hmac
import json
import re
import sqlite3
import threading
from contextlib import closing

import pytest

from harness import ROOT, Reply, assert_problem, eventually, in_parallel, stays
from harness.system import HOST
from hosting import INSTANCE, Host, early, echo

CONFIGS = ROOT / "configs"


@pytest.fixture
def host(eddy):
    server = Host(eddy)
    server.login = server.add_user()
    return server.start()


def delivered(upstream):
    """The numbered messages that have arrived, and the version that sent each."""
    documents = map(json.loads, upstream.bodies)
    return {one["n"]: one["by"] for one in documents if "n" in one}


def accept(host, numbers):
    assert {host.hook("leads", {"n": n}).status for n in numbers} == {202}


def await_delivery(upstream, expected):
    eventually(lambda: len(delivered(upstream)) >= len(expected), "the journal's entries")
    assert delivered(upstream) == expected


def test_a_test_runs_as_the_api_user_and_waits_for_the_part_after_the_response(upstream, host):
    host.put("leads", early())
    done = host.test("leads", payload='{"a":1,"password":"hunter2"}')
    assert done.stdout.startswith('response: 202 {"a":1}\nclean (mapping)\n  {"a":1}\n')
    assert done.stdout.endswith(
        'mark (mapping)\n  {"a":1,"by":"v1"}\n'
        'output (http_client)\n  {"a":1,"by":"v1"}\n'
        "leads: the test passed\n"
    )
    assert upstream.bodies == ['{"a":1,"by":"v1"}']
    assert r'msg="test passed" status=202 response="{\"a\":1}"' in host("logs", "leads")
    assert host("url", "leads") == f"http://{HOST}:{host.port}/hooks/leads\n"


def test_a_test_goes_through_the_webhooks_guards(upstream, host):
    host.put("leads", early())
    assert "the response was 403" in host.test("leads", "-H", "syncariid: other").stderr
    assert "the response was 403" in host.test("leads", "-H", "syncariid:").stderr
    assert "the response was 400" in host.test("leads", payload="not JSON").stderr
    for host.secret in ("", "wrong-secret"):
        assert "the response was 401" in host.test("leads").stderr
    assert "not been tested" in host.refusal("publish", "leads")
    assert upstream.requests == []


def test_a_failure_after_the_response_fails_the_test(upstream, host):
    host.put("leads", early())
    for status in (503, 400):
        upstream.answer(Reply(status))
        done = host.test("leads", payload='{"n": 0}')
        assert (done.returncode, done.stdout.startswith("response: 202")) == (1, True)
        assert "output (http_client) failed" in done.stderr


def test_a_failed_tests_message_is_not_sent_later(upstream, host):
    host.put("leads", early())
    upstream.stop()
    assert host.test("leads", payload='{"n": 0}').returncode == 1
    upstream.start()
    host.publish("leads", early())
    accept(host, [1])
    await_delivery(upstream, {1: "v1"})


def test_an_interrupted_tests_message_is_discarded(upstream, host):
    def rows(table):
        with closing(sqlite3.connect(host.data / "journal.db")) as journal:
            return journal.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    arrived, killed = threading.Event(), threading.Event()

    def hold(request):
        arrived.set()
        killed.wait(30)
        return Reply()

    def kill():
        assert arrived.wait(30)
        host.kill()
        killed.set()

    upstream.handler = hold
    host.put("leads", early())
    in_parallel(2, lambda index: kill() if index else host.test("leads", payload='{"n": 0}'))
    assert rows("entries") == 1
    assert host.start().test("leads", payload='{"n": 1}').returncode == 0
    assert [json.loads(body)["n"] for body in upstream.bodies] == [0, 1]
    eventually(lambda: rows("entries") == rows("queues") == 0, "the tests' rows to go")
    assert "no component claims" not in host.process.log


def test_a_draft_without_a_route_has_its_api_key_checked(upstream, host):
    config = """
        input: {generate: {mapping: 'root = 1'}}
        output: {http_client: {url: "${UPSTREAM}"}}
    """
    host.put("sync", config)
    right, host.secret = host.secret, "wrong-secret"
    done = host.test("sync")
    assert (done.returncode, "not the secret of an API user" in done.stderr) == (1, True)
    assert upstream.requests == []
    for host.secret in (right, ""):
        assert host.test("sync").returncode == 0


def test_a_test_does_not_touch_the_published_versions_journal(upstream, second_upstream, host):
    host.publish("leads", early())
    upstream.stop()
    accept(host, range(3))
    host.prepare("leads", early("draft", "${SECOND_UPSTREAM}"))
    assert (len(second_upstream.requests), delivered(second_upstream)) == (1, {})
    upstream.start()
    await_delivery(upstream, dict.fromkeys(range(3), "v1"))


def test_secrets_stay_out_of_a_tests_output_and_the_logs(host):
    config = """
        realtime: true
        input: {webhook: {instance_id: acme}}
        pipeline:
          processors:
            - mapping: 'root = {"said": header("X-Api-Key"), "nested": [{"access_token": "t0ken"}]}'
        output: {sync_response: {}}
    """
    host.put("leads", config)
    done = host.test("leads")
    assert (done.returncode, '"said":"[redacted]"' in done.stdout) == (0, True)
    logs = host("logs", "leads")
    assert ("access_token" in logs, "t0ken" in logs) == (True, False)
    assert host.secret not in done.stdout + logs + host.process.log


def test_pipelines_share_one_token_endpoint(upstream, host):
    def token():
        form = "grant_type=client_credentials&client_id={client_id}&client_secret={client_secret}"
        return host.post("/api/v1/oauth/token", form.format(**host.login))

    host.publish("a", early())
    host.publish("b", early())
    bearer = {"Authorization": f"Bearer {token().json()['access_token']}", **INSTANCE}
    assert [host.post(f"/hooks/{name}", "{}", bearer).status for name in "ab"] == [202, 202]
    assert_problem(host.post("/hooks/a", "{}", INSTANCE), 401)
    host("delete", "a")
    assert token().status == 200
    file = host.launcher.write(echo("/hooks/b"))
    assert "realtime cannot change" in host.refusal("put", "b", file)


def test_publishing_under_load_loses_no_accepted_message(upstream, host):
    host.publish("leads", early())
    done, accepted = threading.Event(), []

    def call(index):
        count = 0
        while not done.wait(0.005):
            count += 1
            accept(host, [f"{index}-{count}"])
            accepted.append(f"{index}-{count}")

    def change():
        try:
            for mark, label in (("v2", "answer"), ("v3", "moved")):
                host.publish("leads", early(mark, label=label))
                eventually(lambda mark=mark: mark in delivered(upstream).values(), "a delivery")
            host("rollback", "leads")
        finally:
            done.set()

    in_parallel(4, lambda index: call(index) if index else change())
    eventually(lambda: set(delivered(upstream)) == set(accepted), "every accepted message")


def test_a_new_version_takes_over_entries_at_the_same_place(upstream, second_upstream, host):
    host.publish("leads", early())
    upstream.stop()
    accept(host, range(3))
    host.publish("leads", early("v2", "${SECOND_UPSTREAM}"))
    await_delivery(second_upstream, dict.fromkeys(range(3), "v2"))
    eventually(lambda: not host.pipelines()["leads"]["finishing"], "version 1 to end")


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_a_replaced_version_finishes_its_work_across_restarts(upstream, second_upstream, host, end):
    host.publish("leads", early())
    upstream.stop()
    accept(host, range(3))
    host.publish("leads", early("v2", "${SECOND_UPSTREAM}", label="moved"))
    assert "version 1 is finishing its work" in host("list")
    getattr(host, end)()

    assert host.start().pipelines()["leads"]["finishing"] == [1]
    accept(host, [3])
    await_delivery(second_upstream, {3: "v2"})
    upstream.start()
    await_delivery(upstream, dict.fromkeys(range(3), "v1"))
    eventually(lambda: not host.pipelines()["leads"]["finishing"], "version 1 to end")
    host.stop()
    assert host.start().pipelines()["leads"]["finishing"] == []


def test_a_failing_entry_of_a_replaced_version_holds_up_none_that_is_sent_again(
    eddy, upstream, host
):
    host.publish("leads", early())
    statuses = {0: 500, 1: 422}
    upstream.handler = lambda request: Reply(statuses.get(json.loads(request.body).get("n"), 200))
    accept(host, range(2))
    host.process.await_log_line("moving a message aside")
    host.publish("leads", early("v2", label="moved"))
    del statuses[1]

    def attempts():
        return sum(json.loads(body).get("n") == 1 for body in upstream.bodies)

    assert eddy.command("journal", "retry", "--all", EDDY_DATA_DIR=host.data).returncode == 0
    eventually(lambda: attempts() == 2, "the entry to be sent again")
    statuses.clear()
    eventually(lambda: not host.pipelines()["leads"]["finishing"], "version 1 to end")


def test_a_replaced_version_sends_its_partial_batch(upstream, host):
    batched = early().replace('url: "${UPSTREAM}"', 'url: "${UPSTREAM}", batching: {count: 100}')
    host.publish("leads", batched)
    accept(host, range(3))
    host.publish("leads", early("v2", label="moved"))
    await_delivery(upstream, dict.fromkeys(range(3), "v1"))
    eventually(lambda: not host.pipelines()["leads"]["finishing"], "version 1 to end")


def test_a_deleted_pipeline_finishes_its_work_across_a_kill(upstream, host):
    host.publish("leads", early())
    upstream.stop()
    accept(host, range(3))
    assert "the work that it accepted goes on" in host("delete", "leads")
    assert_problem(host.hook("leads", {}), 404)
    host.kill()
    assert host.start().pipelines()["leads"]["state"] == "deleting"
    upstream.start()
    await_delivery(upstream, dict.fromkeys(range(3), "v1"))
    eventually(lambda: host.pipelines() == {}, "the pipeline to be gone")


def test_work_waits_while_its_version_cannot_be_started(upstream, eddy):
    host = Host(eddy)
    host.add_user()
    host.start(MARK="v1").publish("leads", early("${MARK}"))
    upstream.stop()
    accept(host, [1])
    host.kill()
    upstream.start()
    assert_problem(host.start().hook("leads", {}), 503)
    host("delete", "leads")
    assert "MARK is not set" in host.pipelines()["leads"]["reason"]
    assert stays(lambda: not delivered(upstream))
    host.stop()
    host.start(MARK="v1")
    await_delivery(upstream, {1: "v1"})


@pytest.mark.parametrize("command", ["restart", "delete"])
def test_a_stuck_version_is_tried_again_beside_a_running_one(
    upstream, second_upstream, host, command
):
    schema = host.launcher.folder / "lead.json"
    schema.write_text('{"type": "object"}')
    host.publish("leads", early().replace("acme", f"acme, schema_path: '{schema}'"))
    upstream.stop()
    accept(host, [1])
    host.publish("leads", early("v2", "${SECOND_UPSTREAM}", label="moved"))
    host.kill()
    schema.unlink()
    upstream.start()
    assert "version 1 cannot be started" in host.start().await_state("leads", "running")["reason"]
    schema.write_text('{"type": "object"}')
    host(command, "leads")
    await_delivery(upstream, {1: "v1"})


def test_a_hosted_poll_keeps_its_cursor_across_tests_and_versions(upstream, second_upstream, host):
    def changes(request):
        after = int(request.target.partition("=")[2] or 0)
        return Reply(body=json.dumps([{"n": n} for n in range(after + 1, newest + 1)]))

    def config(mark):
        return f"""
            input:
              poll:
                url: '${{SECOND_UPSTREAM}}/changes?after=${{! @cursor | "" }}'
                interval: 50ms
                records: root = this
                cursor: root = this.index(-1).n.catch(null)
            pipeline: {{processors: [{{mapping: 'root = this.merge({{"by": "{mark}"}})'}}]}}
            output: {{http_client: {{url: "${{UPSTREAM}}"}}}}
        """

    newest = 2
    second_upstream.handler = changes
    host.prepare("sync", config("v1"))
    assert second_upstream.requests == []
    host("publish", "sync")
    await_delivery(upstream, {1: "v1", 2: "v1"})
    host.publish("sync", config("v2"))
    newest = 3
    await_delivery(upstream, {1: "v1", 2: "v1", 3: "v2"})


class TestExamples:
    def test_the_walk_through_prints_what_the_manual_shows(self, host):
        manual = (ROOT / "docs/realtime.md").read_text()
        payload = re.search(r"echo '(.*)' > signup.json", manual)[1]
        host("put", "signups", CONFIGS / "realtime_signups.yaml")
        done = host.test("signups", payload=payload)
        assert (done.returncode, done.stderr) == (0, "")
        assert done.stdout in manual
        host("publish", "signups")
        assert host.hook("signups", {"email": "b@example.org"}).status == 202
        eventually(lambda: len(host.launcher.lines("signups.jsonl")) == 2, "the signup")
        assert host.launcher.json_lines("signups.jsonl")[1]["domain"] == "example.org"

    def test_leads(self, upstream, mock_kafka, eddy):
        mock_kafka.create_topic("leads")
        upstream.handler = lambda request: Reply(body=b'{"lead":' + request.body + b"}")
        host = Host(eddy)
        host.add_user()
        host.start(ENRICH_URL=upstream.url)("put", "leads", CONFIGS / "realtime_leads.yaml")
        assert host.test("leads", payload='{"email":"a"}').returncode == 0
        host("publish", "leads")
        assert_problem(host.hook("leads", {}), 400)
        assert host.hook("leads", {"email": "b", "password": "x"}).json() == {"email": "b"}
        eventually(lambda: len(mock_kafka.records("leads")) == 2, "the lead to reach Kafka")
        assert b'{"lead":{"email":"b"}}' in [one.value for one in mock_kafka.records("leads")]

    def test_github(self, upstream, eddy):
        host = Host(eddy).start(API_KEY="shared", BUILDS_URL=upstream.url)
        host("put", "github", CONFIGS / "realtime_github.yaml")
        push = '{"repository": {"full_name": "a/b"}, "after": "c0ffee"}'
        signature = hmac.new(b"shared", push.encode(), hashlib.sha256).hexdigest()
        flags = ["-H", "X-GitHub-Event: push", "-H", f"X-Hub-Signature-256: sha256={signature}"]
        assert "the response was 401" in host.test("github", *flags[:2], payload=push).stderr
        assert host.test("github", *flags, payload=push).returncode == 0
        assert upstream.bodies == ['{"commit":"c0ffee","repository":"a/b"}']
