"""The examples of docs/admin-api.md, held against what eddy answers."""

import json
import subprocess

import pytest

from administration import admin_of, administered
from harness import Reply, eventually
from hosting import Host, echo
from manual import covers

ORDERS = """
    name: orders
    routes:
      - name: api
        path: /api/
        proxy: ${UPSTREAM}
        archive: {file_archive: {directory: archive/api}}
      - path: /later
        output: {spool: {output: {http_client: {url: "${UPSTREAM}"}}}}
"""


def assert_like(example, reply):
    """The reply has each key of the example, with the same type unless one of them is null."""
    if isinstance(example, dict):
        for key, part in example.items():
            assert_like(part, reply[key])
    elif isinstance(example, list):
        assert_like(example[0], reply[0])
    elif example is not None and reply is not None:
        assert isinstance(example, str) == isinstance(reply, str), (example, reply)


@pytest.fixture
def admin(eddy, upstream):
    """Of an eddy that has archived a request."""
    proxy, admin = administered(eddy, ORDERS)
    upstream.answer(Reply(201, "{}", {"Content-Type": "application/json"}))
    assert proxy.get("/api/", {"Authorization": "Bearer abc"}).status == 201
    return admin


def archived(admin):
    return eventually(lambda: admin.get("archives/records")["records"], "the record")[0]


def failing(eddy, upstream):
    upstream.answer(Reply(400))
    proxy, admin = administered(eddy, ORDERS)
    assert proxy.post("{}", "/later").status == 200
    eventually(lambda: admin.get("failures")["total"], "the entry to fail")
    return admin


@covers("admin-api.md", "command")
def test_the_first_call(eddy, upstream, admin, command):
    command = command.replace("4190", str(admin.client.port))
    done = subprocess.run(["sh", "-c", command], cwd=eddy.folder, capture_output=True, check=True)
    assert json.loads(done.stdout)["mode"] == "run"


@covers("admin-api.md#get-v1server", "server")
@covers("admin-api.md#get-v1graphpipeline", "graph")
@covers("admin-api.md#get-v1statspipeline", "stats")
@covers("admin-api.md#get-v1historypipelinenode", "history")
@covers("admin-api.md#get-v1healthpipeline", "health")
def test_the_overview(eddy, upstream, admin, server, graph, stats, history, health):
    eventually(lambda: admin.get("history")["points"], "a step of the history", timeout=30)
    drawn = json.loads(graph)
    drawn["pipelines"][0]["nodes"][0]["http"]["hosts"] = None
    assert_like(drawn, admin.get("graph"))
    for target, example in {"server": server, "stats": stats, "history": history}.items():
        assert_like(json.loads(example), admin.get(target))
    servers = [check for check in admin.get("health")["checks"] if check["kind"] == "upstream"]
    assert_like(json.loads(health), {"checks": servers})


@covers("admin-api.md#get-v1archives", "archives")
@covers("admin-api.md#get-v1archivesrecordsarchiveid", "records")
@covers("admin-api.md#post-v1requestscurl", "curl")
@covers("admin-api.md#post-v1requestssend", "asked", "sent")
def test_the_requests(eddy, upstream, admin, archives, records, curl, asked, sent):
    given = {"record": archived(admin)}
    assert_like(json.loads(archives), admin.get("archives"))
    assert_like(json.loads(records), admin.get("archives/records"))
    assert_like(json.loads(curl), admin.post("requests/curl", given))
    assert_like(json.loads(sent), admin.post("requests/send", json.loads(asked) | given))


@covers("admin-api.md#get-v1failurespipeline", "groups")
@covers("admin-api.md#get-v1failuresentriesgrouppipelinelimitcursor", "entries")
def test_the_failures(eddy, upstream, groups, entries):
    admin = failing(eddy, upstream)
    assert_like(json.loads(groups), admin.get("failures"))
    assert_like(json.loads(entries), admin.get("failures/entries"))


@covers("admin-api.md#post-v1playground", "mapped", "failed")
def test_the_playground(eddy, upstream, admin, mapped, failed):
    asked = {"mapping": "root.a = this.b", "input": '{"b":1}', "metadata": {"k": "v"}}
    assert admin.post("playground", asked) == json.loads(mapped)
    assert_like(json.loads(failed), admin.post("playground", {"mapping": "root.a ="}))


@covers("admin-api.md#hosted-pipelines", "problem", "tested", "run")
def test_hosted_pipelines(eddy, problem, tested, run):
    host = Host(eddy).start()
    admin = admin_of(host)
    linted = admin.post("pipelines/a/lint", "output: {htp_client: {}}")
    assert_like(json.loads(problem), linted["problems"][0])
    host.publish("a", echo("/a"))
    assert_like(json.loads(tested), admin.post("pipelines/a/test", "{}"))
    host.post("/a")
    runs = eventually(lambda: admin.get("pipelines/a/runs")["runs"], "the run")
    assert_like(json.loads(run), runs[0])
