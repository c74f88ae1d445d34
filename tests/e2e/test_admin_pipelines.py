"""What the console's editor needs from the admin API of `eddy serve`."""

import sqlite3
from contextlib import closing

import pytest

from administration import admin_of
from harness import eventually
from hosting import Host, echo, relay


@pytest.fixture
def host(eddy):
    return Host(eddy).start(SECRET="value-of-a-variable")


def test_unsaved_text_is_linted_in_place(host):
    admin = admin_of(host)
    text = 'input: {http_server: {}}\noutput: {label: a, file: {path: "é", codek: x}}\n'
    text += "http: {address: 127.0.0.1:1}\nshutdown_timeout: ${SECRET}\n"
    linted = admin.post("pipelines/new/lint", text)
    places = [(one["severity"], one["line"], one["column"]) for one in linted["problems"]]
    assert places[:2] == [("error", 2, 38), ("warning", 3, 8)]
    assert (linted["valid"], places[2][1], "value-of" in str(linted)) == (False, 4, False)
    assert admin.post("pipelines/new/lint", echo("/a")) == {"valid": True, "problems": []}
    admin.refusal(404, "GET", "pipelines/new")
    admin.refusal(413, "POST", "pipelines/new/lint", "x" * (5 << 20))


def test_any_version_can_be_read_and_returned_to(host):
    admin = admin_of(host)
    for word in ("one", "${SECRET}", "three"):
        host.publish("greet", echo("/greet", word))
    draft = admin.get("pipelines/greet")
    assert (draft["draft"], draft["version"], "three" in draft["text"]) == ("published", 3, True)
    assert "${SECRET}" in admin.get("pipelines/greet/versions/2")["text"]
    before = admin.get("pipelines/greet/versions")["versions"]
    assert [(one["version"], one["previous"]) for one in before] == [(3, 2), (2, 1), (1, None)]

    assert admin.post("pipelines/greet/rollback", version=1)["version"] == 1
    assert host.post("/greet").text == "one"
    after = admin.get("pipelines/greet/versions")["versions"]
    assert [one["published"] for one in after] == [False, False, True]
    assert after[2]["created_at"] == before[2]["created_at"] is not None
    admin.post("pipelines/greet/rollback", version=3)
    assert host.post("/greet").text == "three"
    admin.refusal(404, "POST", "pipelines/greet/rollback", version=4)
    admin.refusal(400, "POST", "pipelines/greet/rollback", version="")
    admin.refusal(404, "GET", "pipelines/greet/versions/0")


def test_only_the_draft_that_was_reviewed_is_published(host):
    admin = admin_of(host)
    host.publish("greet", echo("/greet", "one"))
    reviewed = admin.get("pipelines/greet")["text"]
    changed = reviewed.replace("one", "two")
    admin.call("PUT", "pipelines/greet", changed)
    assert admin.post("pipelines/greet/test")["passed"]
    assert "changed the draft" in admin.refusal(409, "POST", "pipelines/greet/publish", reviewed)
    assert host.post("/greet").text == "one"
    assert admin.post("pipelines/greet/publish", changed)["version"] == 2


def test_a_store_of_format_1_opens(host):
    host.publish("greet", echo("/greet"))
    host.stop()
    with closing(sqlite3.connect(host.data / "pipelines.db")) as db:
        db.executescript("ALTER TABLE versions DROP COLUMN created_ms; PRAGMA user_version = 1")
    assert host.start().post("/greet").text == "one"
    host.publish("greet", echo("/greet", "two"))
    new, old = admin_of(host).get("pipelines/greet/versions")["versions"]
    assert (new["created_at"] is None, old["created_at"] is None) == (False, True)


def test_a_run_is_found_by_its_id(eddy, upstream):
    host = Host(eddy).start()
    admin = admin_of(host)
    host.publish("relay", relay("/relay"))
    host.publish("greet", echo("/greet"))
    assert admin.get("pipelines/relay/runs") == {"runs": []}
    upstream.stop()
    failed = host.post("/relay")
    run_id = failed.headers["X-Request-Id"]
    (run,) = eventually(lambda: admin.get("pipelines/relay/runs", id=run_id[:20])["runs"], "a run")
    assert (run["run_id"], run["status"], run["route"]) == (run_id, failed.status, "input")
    shown = admin.get(f"pipelines/relay/runs/{run_id}")
    assert (shown["run"], "request failed" in shown["lines"][-1]) == (run, True)
    admin.refusal(404, "GET", f"pipelines/greet/runs/{run_id}")

    connection = host.process.connect()
    for _ in range(205):
        connection.post("", "/greet")
    assert len(admin.get("pipelines/greet/runs")["runs"]) == 200


def test_the_overview_has_each_running_pipeline(host):
    admin = admin_of(host)
    host.publish("a", echo("/a"))
    host.publish("b", echo("/b"))
    host.put("draft", echo("/c"))
    server = admin.get("server")
    assert (server["mode"], server["pipelines"]) == ("serve", ["a", "b"])
    assert [one["name"] for one in admin.get("graph", pipeline="b")["pipelines"]] == ["b"]
    request = {"method": "POST", "path": "/b", "target": "/b", "headers": {}, "body": ""}
    stored = {"id": "1", "time": "2026-01-01T00:00:00Z", "request": request}
    assert admin.post("requests/send", {"record": stored})["body"] == "one"

    def totals():
        return [one["total"]["count"] for one in admin.get("stats")["pipelines"]]

    eventually(lambda: totals() == [0, 1], "the request to be counted")
    admin.refusal(400, "GET", "history", node="input")
