"""Searching the archive, sending a request again and trying a mapping, through the admin API."""

import base64
import json
import os

import pytest

from administration import administered
from harness import Reply, eventually
from hosting import echo
from recordings import moment, numbers, record, store

ARCHIVING = """
    name: shop
    route_defaults:
      archive: {file_archive: {directory: traffic}}
    routes:
      - {path: /open/, proxy: "${UPSTREAM}"}
      - path: /guarded/
        host: shop.example
        auth: {api_key: {keys: [right-token]}}
        proxy: ${UPSTREAM}
"""


def found(admin, **query):
    return [one for page in admin.pages("archives/records", "records", **query) for one in page]


def test_a_search_pages_from_the_newest(eddy, upstream):
    seconds = [*range(100), *range(5000, 5020), 9_000_000]
    store(eddy, [record(n, f"/n/{n}", 500 if n % 10 == 0 else 200) for n in seconds])
    _, admin = administered(eddy, ARCHIVING)
    (archive,) = admin.get("archives")["archives"]
    assert (archive["type"], archive["name"]) == ("file_archive", "traffic")

    pages = admin.pages("archives/records", "records", archive=archive["id"], limit=50)
    assert max(map(len, pages)) == 50
    assert [n for page in pages for n in numbers(page)] == seconds[::-1]
    window = {"since": moment(20), "until": moment(50)}
    assert numbers(found(admin, status="5xx,404", limit=2, **window)) == [40, 30, 20]
    assert numbers(found(admin, path="/n/501*", where='this.request.path != "/n/5019"'))[0] == 5018
    assert numbers(found(admin, id=f"{5003:032x}")) == [5003]
    assert found(admin, method="POST") == []
    assert admin.get("archives/records", where="this.id.number() > 1")["skipped"] > 0


def test_records_of_one_moment_are_each_on_one_page(eddy, upstream):
    store(eddy, [record(n, time=moment(1)) for n in range(7)])
    _, admin = administered(eddy, ARCHIVING)
    assert numbers(found(admin, limit=2)) == [6, 5, 4, 3, 2, 1, 0]


def test_large_records_make_a_page_short(eddy, upstream):
    store(eddy, [record(n, request={"body": "x" * (3 << 20)}) for n in range(4)])
    _, admin = administered(eddy, ARCHIVING)
    assert [numbers(page) for page in admin.pages("archives/records", "records")] == [
        [3, 2, 1],
        [0],
    ]


def test_a_search_reads_only_what_the_config_writes(eddy, upstream):
    store(eddy, [record(1)], directory="private")
    _, admin = administered(eddy, ARCHIVING)
    for name in ("private", str(eddy.folder / "private"), "shop/../private"):
        admin.refusal(404, "GET", "archives/records", archive=name)
    for name, text in {
        "where": 'env("UPSTREAM") != ""',
        "since": "yesterday",
        "status": "9",
        "limit": "201",
        "cursor": "x",
    }.items():
        assert admin.refusal(400, "GET", "archives/records", **{name: text}).startswith(name)
    for cursor in ("-9223372036854775808-", "0-", "9223372036854775807-"):
        assert admin.attempt("GET", "archives/records", cursor=cursor).status in (200, 400)


# The mock cannot find an offset by its time.
@pytest.mark.parametrize("kafka", ["real"], indirect=True)
@pytest.mark.skipif(not os.environ.get("EDDY_REAL_KAFKA"), reason="needs scripts/test --kafka")
def test_a_topic_is_searched(eddy, upstream, kafka):
    config = """
        routes:
          - proxy: ${UPSTREAM}
            archive: {spool: {output: {kafka: {addresses: ["${KAFKA}"], topic: "${TOPIC}"}}}}
    """
    proxy, admin = administered(eddy, config)
    for path in ("/first", "/second"):
        assert proxy.get(path).status == 200
    eventually(lambda: kafka.count() == 2, "the records")
    assert [one["request"]["path"] for one in found(admin)] == ["/second", "/first"]


def test_a_request_is_sent_again_once_its_credential_is_given(eddy, upstream):
    proxy, admin = administered(eddy, ARCHIVING)
    headers = {"Host": "shop.example", "X-Api-Key": "right-token", "X-Kept": "1"}
    assert proxy.post(b"\xff\x00", "/guarded/a%2Fb?x=1", headers).status == 200
    (stored,) = eventually(lambda: found(admin), "the record")
    missing = ["request.headers.X-Api-Key"]

    curl = admin.post("requests/curl", {"record": stored})
    assert "http://shop.example/guarded/a%2Fb?x=1" in curl["command"]
    assert (curl["missing"], "right-token" in curl["command"]) == (missing, False)

    refused = admin.attempt("POST", "requests/send", {"record": stored})
    assert (refused.status, refused.json()["missing"]) == (422, missing)
    assert admin.post("requests/send", {"record": stored, "incomplete": True})["status"] == 401
    assert len(upstream.requests) == 1

    upstream.answer(Reply(201, '{"password":"hunter2","n":1}', {"Set-Cookie": "session=abc"}))
    given = {"x-api-key": "right-token"}
    sent = admin.post("requests/send", {"record": stored, "headers": given})
    assert (sent["status"], json.loads(sent["body"])) == (201, {"password": "***", "n": 1})
    assert (sent["truncated"], "abc" in sent["headers"]["Set-Cookie"]) == (False, False)
    first, again = upstream.requests
    assert (again.target, again.body, again.headers["X-Kept"]) == (first.target, first.body, "1")


def test_an_archived_request_is_not_processed_twice_unasked(eddy, upstream):
    config = """
        routes:
          - path: /cents
            processors: [{mapping: root.cents = this.cents * 100}]
            proxy: ${UPSTREAM}
            archive: {file_archive: {directory: archive}}
          - {path: /plain, proxy: "${UPSTREAM}"}
    """
    proxy, admin = administered(eddy, config)
    assert proxy.post('{"cents":5}', "/cents").status == 200
    (stored,) = eventually(lambda: found(admin), "the record")
    assert "a second time" in admin.refusal(422, "POST", "requests/send", {"record": stored})
    admin.post("requests/send", {"record": stored, "incomplete": True})
    assert upstream.bodies == ['{"cents":500}', '{"cents":50000}']
    assert admin.post("requests/send", {"record": record(1, "/plain")})["status"] == 200


def test_a_response_to_sending_again_echoes_no_secret(eddy):
    config = """
        routes:
          - processors: [{mapping: 'root = [@Authorization, env("SHOP_KEY")]'}]
            output: {sync_response: {}}
    """
    _, admin = administered(eddy, config, SHOP_KEY="hunter22")
    asked = {"record": record(1), "headers": {"Authorization": "Bearer hunter33"}}
    assert admin.post("requests/send", asked)["body"] == '["***","${SHOP_KEY}"]'


def test_a_request_goes_only_to_a_route_of_this_eddy(eddy, upstream, second_upstream):
    _, admin = administered(eddy, ARCHIVING)
    elsewhere = {"headers": {"Host": second_upstream.url.removeprefix("http://")}}
    upstream.answer(Reply(200, "x" * (1 << 20)))
    sent = admin.post("requests/send", {"record": record(1, "/open/", request=elsewhere)})
    assert (sent["truncated"], len(sent["body"])) == (True, 256 << 10)

    def refusal(status, target="/open/", **fields):
        return admin.refusal(
            status, "POST", "requests/send", {"record": record(1, target)} | fields
        )

    assert "no running route" in refusal(422, "/v1/server")
    assert "not valid" in refusal(422, f"{second_upstream.url}/open/")
    assert "headers" in refusal(400, headers={"A": "b\r\nC: d"})
    assert "headers" in refusal(400, headers={"Content-Length": "5"})
    assert "headers" in refusal(400, headers=["A: b"])
    assert "record" in refusal(400, record={})
    assert "JSON object" in admin.refusal(400, "POST", "requests/curl", "{")
    assert (len(upstream.requests), second_upstream.requests) == (1, [])


@pytest.fixture
def playground(eddy):
    _, admin = administered(eddy, echo("/post"), SECRET="from-the-environment")
    return lambda mapping, sample="{}", **fields: admin.attempt(
        "POST", "playground", {"mapping": mapping, "input": sample} | fields
    ).json()


def test_the_playground_shows_a_result_or_where_the_error_is(playground):
    mapped = playground("root.a = this.b + counter()\nmeta to = @k", '{"b":1}', metadata={"k": "v"})
    assert (mapped["output"], mapped["metadata"]) == ('{"a":2}', {"k": "v", "to": "v"})
    assert playground("root = content().uppercase()", "text")["output"] == "TEXT"
    assert playground("root = deleted()")["deleted"]
    binary = playground('root = "ff".decode("hex")')
    assert (base64.b64decode(binary["output"]), binary["output_encoding"]) == (b"\xff", "base64")

    wrong = playground('root.a = 1\nroot.b = "é" + nope()')["error"]
    assert (wrong["stage"], wrong["line"], wrong["column"]) == ("compile", 2, 16)
    failed = playground("root.a = 1\nroot.b = this.x.uppercase()")["error"]
    assert (failed["stage"], failed["line"], failed["column"]) == ("run", 2, None)


def test_the_playground_cannot_read_the_server(eddy, playground):
    (eddy.folder / "own.blobl").write_text("map m { root = 1 }")
    for mapping in (
        'root = env("SECRET")',
        "root = hostname()",
        'root = file("own.blobl")',
        'root = file_rel("own.blobl")',
        'root = cache_get("a", "b")',
        'import "own.blobl"\nroot = this.apply("m")',
        'from "own.blobl"',
        'root = this.bloblang("root = env(\\"SECRET\\")")',
    ):
        assert "cannot" in playground(mapping)["error"]["message"], mapping


def test_the_playground_is_bounded(playground):
    endless = "root = range(0, 3000).map_each(range(0, 3000).map_each(1).length())"
    assert "max_mapping_steps" in playground(endless)["error"]["message"]
    assert "max_value_bytes" in playground('root = "x".repeat(10000000)')["error"]["message"]
    assert playground("root = 1", "x" * (2 << 20))["status"] == 413
    assert playground("#" * 70_000)["status"] == 413
