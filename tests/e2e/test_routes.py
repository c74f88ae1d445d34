"""`routes`: matching, where a route ends, defaults, and its archive."""

import json

import pytest

from gateways import CHUNKED
from harness import (
    BINARY,
    Client,
    Reply,
    assert_problem,
    chunk,
    eventually,
    free_port,
    request_bytes,
    stays,
)
from hosting import Host
from route_configs import listener, proxied, routed, says

ARCHIVE = {"file": {"path": "archive.jsonl"}}
MISSPELT = '/u/${! path_param("di") }'
KEYED = {"api_key": {"keys": ["a key of sixteen bytes"]}}


@pytest.mark.usefixtures("http_version")
def test_the_most_specific_route_wins(eddy):
    proxy = eddy(
        routed(
            says("any"),
            says("wild", host="*.example.com"),
            says("deep", host="*.eu.example.com"),
            says("api", host=["API.example.com", "api.example.org"], path="/v1/"),
            says("item", host="api.example.com", path="/v1/{id}"),
            says("put", host="api.example.com", path="/v1/{id}", methods=["put"]),
            says("beta", host="api.example.com", path="/v1/{id}", headers={"X-Beta": "yes"}),
        )
    )
    cases = [
        ("GET", "other.org", "/v1/7", {}, "any"),
        ("GET", "example.com", "/", {}, "any"),
        ("GET", "a.b.example.com", "/", {}, "wild"),
        ("GET", "shop.eu.example.com", "/", {}, "deep"),
        ("GET", "Api.Example.COM:8443", "/v1/7/x", {}, "api"),
        ("GET", "api.example.org.", "/v1/7", {}, "api"),
        ("GET", "api.example.com", "/other", {}, "wild"),
        ("GET", "api.example.com", "/v1/7", {"X-Beta": "no"}, "item"),
        ("PUT", "api.example.com", "/v1/7", {}, "put"),
        ("GET", "api.example.com", "/v1/7", {"x-beta": "yes"}, "beta"),
    ]
    for method, host, path, headers, wanted in cases:
        assert proxy.request(method, path, headers={"Host": host} | headers).text == wanted


@pytest.mark.usefixtures("http_version")
def test_a_wider_route_gets_no_method_or_spelling_of_a_guarded_path(eddy):
    proxy = eddy(routed(says("open"), says("admin", path="/admin", methods=["GET"], auth=KEYED)))
    assert_problem(proxy.get("/admin"), 401)
    assert_problem(proxy.post("", "/admin"), 405)
    assert_problem(proxy.get("/ADMIN/"), 404)


@pytest.mark.usefixtures("http_version")
def test_thousands_of_routes_each_get_their_requests(eddy, upstream):
    routes = [
        {"path": f"/s{n}/{{id}}", "proxy": {"url": "${UPSTREAM}", "path": f"/{n}"}}
        for n in range(2000)
    ]
    proxy = eddy(routed(*routes), threads=1)
    for n in (0, 999, 1999):
        assert proxy.get(f"/s{n}/x").status == 200
    assert [request.target for request in upstream.requests] == ["/0", "/999", "/1999"]
    assert len(upstream.used_connections) == 1


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (routed(says("a", path="/{a}"), says("b", path="/{b}")), "routes.0 has the same path"),
        (routed(says("a", host=["x", "y"]), says("b", host="Y")), "the same host, path and method"),
        (routed({"path": "/"}), "exactly one of proxy, redirect and output"),
        (routed(says("a", proxy="http://a")), "exactly one of proxy, redirect and output"),
        (routed(says("a"), input={"stdin": {}}), "replace input"),
        (routed(says("a", host="a.com:80")), "without a scheme or port"),
        (routed(says("a", listeners="public")), 'no listener has the name "public"'),
        (routed({"proxy": "usres"}, upstreams={"users": {"servers": ["http://a"]}}), '"users"'),
        (routed({"proxy": {"url": "http://a", "timout": "1s"}}), "routes.0.proxy.timout"),
        (routed(says("a", name="x"), says("b", name="x", path="/b")), "already used"),
        (routed(says("a"), route_defaults={"path": "/a"}), "belongs in each route"),
        (routed({"redirect": "example.com"}), "a URL with a fixed host"),
        (routed({"redirect": "https://$host$request_uri"}), "a URL with a fixed host"),
        (routed(says("a", path="/static/*")), "end a prefix with /"),
        (routed(says("a", path="/users/:id")), "write {name}"),
        (routed({"proxy": {"url": "http://a", "path": "/u/{id}"}}), "path_param"),
        (routed({"path": "/{id}", "proxy": {"url": "http://a", "path": MISSPELT}}), "no {di}"),
        (routed({"path": "/{id}", "proxy": "http://a" + MISSPELT}), "routes.0.proxy.url"),
        (routed({"path": "/{id}", "redirect": MISSPELT}), "path /{id} has no {di}"),
        (routed({"redirect": {"to": MISSPELT, "status": 301}}), "has no {di}"),
        (routed({}, route_defaults={"proxy": {"url": "http://a", "path": MISSPELT}}), "no {di}"),
        (routed(says("a", rate_limit={"count": 1, "key": "client_ip"})), "client_ip()"),
        (routed(says("a", processors=[{"sync_response": {}}], response={})), "set it in output"),
        (routed(), "at least one route"),
    ],
)
def test_lint_names_the_mistake(eddy, config, message):
    done = eddy.lint(config)
    assert done.returncode == 1
    assert message in done.stdout + done.stderr


def test_lint_warns_of_a_guard_that_a_host_bypasses(eddy):
    routes = [says("admin", path="/admin/", auth=KEYED), says("shop", host="shop.test")]
    listeners = [listener()[1]]
    assert "without these guards" in eddy.lint(routed(*routes, listeners=listeners)).stderr
    routes.append(routes[0] | {"host": "shop.test"})
    assert eddy.lint(routed(*routes, listeners=listeners)).stderr == ""


@pytest.mark.usefixtures("http_version")
def test_a_route_that_sets_a_header_keeps_the_inherited_ones(eddy, upstream):
    def sets(name, text):
        return {
            "proxy": {"url": "${UPSTREAM}", "headers": {f"X-Up-{name}": text, "X-Both": text}},
            "response": {"headers": {"set": {f"X-Stage-{name}": text, "X-Both": text}}},
            "response_headers": {f"X-Fixed-{name}": text},
        }

    answer = eddy(routed(sets("Own", "own"), route_defaults=sets("All", "all"))).get("/x").headers
    sent = upstream.only_request.headers
    assert [sent[f"X-{name}"] for name in ("Up-Own", "Up-All", "Both")] == ["own", "all", "own"]
    assert [answer[f"X-{name}"] for name in ("Stage-All", "Fixed-All", "Both")] == [
        "all",
        "all",
        "own",
    ]


@pytest.mark.usefixtures("http_version")
def test_a_proxy_is_transparent(eddy, upstream):
    upstream.answer(Reply(404, "gone", [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")]))
    answer = eddy(routed(proxied())).request("DELETE", "/a%2Fb?x=1&x=2", "tea", {"X-Who": "ada"})
    assert (answer.status, answer.text) == (404, "gone")
    assert answer.headers.all("Set-Cookie") == ["a=1", "b=2"]
    sent = upstream.only_request
    assert (sent.method, sent.target, sent.text) == ("DELETE", "/a%2Fb?x=1&x=2", "tea")
    assert sent.headers["X-Who"] == "ada"


@pytest.mark.usefixtures("http_version")
def test_a_rewritten_path_keeps_the_query_and_escapes_its_values(eddy, upstream):
    to = {"url": "${UPSTREAM}/base", "path": '/users/${! path_param("id") }?v=2'}
    proxy = eddy(routed({"path": "/accounts/{id}", "proxy": to}))
    proxy.get("/accounts/a%3Fb%2Fc?full=1")
    assert upstream.only_request.target == "/base/users/a%3Fb%2Fc?v=2&full=1"


@pytest.mark.usefixtures("http_version")
def test_the_verb_is_interpolated(eddy, upstream):
    proxy = eddy(routed({"proxy": {"url": "${UPSTREAM}", "verb": '${! header("X-Method") }'}}))
    proxy.post("", "/", {"X-Method": "PATCH"})
    for wrong in ({"X-Method": "GET / HTTP/1.1"}, {"X-Method": "CONNECT"}, {}):
        assert_problem(proxy.post("", "/", wrong), 400)
    assert upstream.only_request.method == "PATCH"


@pytest.mark.parametrize(
    ("redirect", "status", "location"),
    [
        ("https://", 307, "https://shop.test/old/7?a=1"),
        ({"to": "https://new.test:8443", "status": 301}, 301, "https://new.test:8443/old/7?a=1"),
        ('https://new.test/items/${! path_param("id") }', 307, "https://new.test/items/7?a=1"),
        ("/new?b=2", 307, "/new?b=2&a=1"),
        ('/${! header("X-To") }', 307, "/evil.test/%20x?a=1"),
    ],
)
@pytest.mark.usefixtures("http_version")
def test_a_redirect_keeps_what_it_does_not_name(eddy, redirect, status, location):
    proxy = eddy(routed({"path": "/old/{id}", "redirect": redirect}))
    answer = proxy.get("/old/7?a=1", {"Host": "shop.test:80", "X-To": "/evil.test/ x"})
    assert (answer.status, answer.headers["Location"]) == (status, location)


@pytest.mark.usefixtures("http_version")
def test_routes_inherit_defaults_and_can_opt_out(eddy, upstream):
    defaults = {
        "auth": KEYED,
        "proxy": {"url": "${UPSTREAM}", "headers": {"X-Via": "defaults"}},
        "response": {"headers": {"set": {"X-Stage": "on"}}},
    }
    routes = [{"path": "/a"}, {"path": "/b", "auth": "none", "proxy": {"path": "/other"}}]
    proxy = eddy(routed(*routes, route_defaults=defaults))
    assert_problem(proxy.get("/a"), 401)
    assert proxy.get("/a", {"X-Api-Key": KEYED["api_key"]["keys"][0]}).headers["X-Stage"] == "on"
    assert proxy.get("/b").status == 200
    sent = [(request.target, request.headers["X-Via"]) for request in upstream.requests]
    assert sent == [("/a", "defaults"), ("/other", "defaults")]


@pytest.mark.usefixtures("http_version")
def test_one_routes_outage_affects_neither_the_others_nor_readiness(eddy, upstream):
    proxy = eddy(routed(proxied(), {"path": "/down", "proxy": f"http://127.0.0.1:{free_port()}"}))
    assert_problem(proxy.get("/down"), 502, 503)
    assert proxy.get("/up").status == 200
    assert proxy.is_ready()


@pytest.mark.usefixtures("http_version")
def test_max_body_stops_declared_and_streamed_bodies(eddy, upstream):
    proxy = eddy(routed(proxied(max_body=100_000), proxied(path="/small", max_body=4)))
    assert proxy.post(bytes(100_000), "/").status == 200
    assert proxy.post(chunk(bytes(100_000)) + chunk(b""), "/", CHUNKED).status == 200
    assert_problem(proxy.post("12345", "/small"), 413)
    declared = proxy.connect().send(request_bytes(b"", "/", {"Content-Length": "100001"}))
    assert_problem(declared.response(), 413)
    streamed = proxy.connect().send(request_bytes(chunk(bytes(100_001)), "/", CHUNKED))
    assert "100000" in assert_problem(streamed.response(), 413)["detail"]
    assert len(upstream.requests) == 2


@pytest.mark.usefixtures("http_version")
def test_a_route_is_served_on_its_own_listeners(eddy):
    (first, one), (second, other) = listener(name="one"), listener(name="other")
    routes = [says("both", path="/both"), says("one", path="/one", listeners="one")]
    proxy = eddy(routed(*routes, listeners=[one, other]))
    served = {
        (port, path): proxy.client(port).get(path).status == 200
        for port in (first, second, proxy.port)
        for path in ("/both", "/one", "/ready")
    }
    wanted = {(first, "/both"), (first, "/one"), (second, "/both"), (proxy.port, "/ready")}
    assert {place for place, found in served.items() if found} == wanted


def records(eddy, count):
    eventually(lambda: len(eddy.lines("archive.jsonl")) >= count, f"{count} records")
    return eddy.json_lines("archive.jsonl")


@pytest.mark.usefixtures("http_version")
def test_the_archive_has_what_the_caller_was_sent(eddy, upstream):
    upstream.answer(Reply(201, '{"ssn":"123"}', {"Content-Type": "application/json"}))
    response = {"processors": [{"redact": {"fields": ["ssn"]}}]}
    proxy = eddy(routed(proxied(response=response, archive={"spool": {"output": ARCHIVE}})))
    assert proxy.post("hello").json() == {"ssn": "***"}
    (record,) = records(eddy, 1)
    assert record["response"]["status"] == 201
    assert "123" not in json.dumps(record["response"]["body"])
    assert record["request"]["body"] == "hello"


@pytest.mark.usefixtures("http_version")
def test_refusals_are_archived_without_what_processors_might_remove(eddy):
    routes = [says("a", path="/a", auth=KEYED), says("b", path="/b", methods=["GET"])]
    proxy = eddy(routed(*routes, route_defaults={"archive": {"output": ARCHIVE, "max_body": 9}}))
    refused = proxy.post("private", "/a?q=private", {"X-Note": "private"})
    proxy.post("private", "/b")
    found = {one["response"]["status"]: one for one in records(eddy, 2)}
    assert set(found) == {401, 405}
    assert refused.headers["X-Request-Id"] in json.dumps(found[401])
    assert found[401]["request"]["path"] == "/a"
    assert "private" not in json.dumps(found)
    assert stays(lambda: len(eddy.lines("archive.jsonl")) == 2)


def assert_recorded(answer, record):
    """The record has the status and the headers that the caller got."""
    framing = {"date", "content-length", "transfer-encoding", "connection"}
    sent = {name.lower(): ", ".join(answer.headers.all(name)) for name, _ in answer.headers.fields}
    recorded = {name.lower(): text for name, text in record["response"]["headers"].items()}
    assert record["response"]["status"] == answer.status
    for name in (sent.keys() | recorded.keys()) - framing:
        assert recorded.get(name) == sent.get(name), name


DECORATED = {
    "archive": ARCHIVE,
    "cors": {"enabled": True, "allowed_origins": ["https://app.test"]},
    "response_headers": {"X-Frame-Options": "DENY"},
    "rate_limit": {"count": 1, "interval": "1h", "key": "client_ip()"},
}
FROM_APP = {"Origin": "https://app.test"}


@pytest.mark.parametrize(
    ("route", "reply", "status"),
    [
        (proxied(), Reply(200, "small", {"X-Frame-Options": "SAMEORIGIN"}), 200),
        (proxied(), Reply(500, "x" * 100_000), 500),
        (proxied(response={"processors": [{"mapping": "root = this.a"}]}), Reply(200, "{"), 502),
        (says("word"), Reply(), 200),
        ({"output": {"drop": {}}}, Reply(), 200),
        ({"redirect": "/new"}, Reply(), 307),
    ],
)
@pytest.mark.usefixtures("http_version")
def test_a_record_has_every_header_that_was_sent(eddy, upstream, route, reply, status):
    upstream.answer(reply)
    proxy = eddy(routed(route | DECORATED))
    answer, refusal = (proxy.get("/x", FROM_APP) for _ in range(2))
    assert (answer.status, refusal.status) == (status, 429)
    assert answer.headers["Access-Control-Allow-Origin"] == FROM_APP["Origin"]
    first, second = records(eddy, 2)
    assert_recorded(answer, first)
    assert first["response"]["body_size"] == len(answer.body)
    assert_recorded(refusal, second)
    assert second["response"]["body_size"] == 0


@pytest.mark.usefixtures("http_version")
def test_a_timeout_is_recorded_as_the_504_that_was_sent(eddy):
    slow = {"sync_response": {}, "processors": [{"sleep": {"duration": "300ms"}}]}
    answer = eddy(routed({"timeout": "50ms", "output": slow} | DECORATED)).get("/x", FROM_APP)
    assert answer.status == 504
    assert_recorded(answer, *records(eddy, 1))


@pytest.mark.usefixtures("http_version")
def test_a_refusals_headers_are_masked_and_bounded(eddy, upstream):
    auth = {"jwt": {"secret": "s" * 32, "claims_to_headers": {"sub": "X-User"}}}
    archive = {"output": ARCHIVE, "redact": {"fields": ["X-Card"]}}
    proxy = eddy(routed(proxied(auth=auth, methods=["GET"], archive=archive)))
    hidden = {"Authorization": "Bearer private", "X-Card": "private", "X-User": "private"}
    headers = hidden | {"X-Long": "x" * 9000, "X-Note": "kept"}
    assert [proxy.get("/x", headers).status, proxy.post("", "/x", headers).status] == [401, 405]
    for record in records(eddy, 2):
        kept = record["request"]["headers"]
        assert kept["X-Note"] == "kept"
        assert {"Authorization", "X-Card"} <= kept.keys()
        assert not {"X-Long", "X-User"} & kept.keys()
        assert "private" not in json.dumps(record)


@pytest.mark.usefixtures("http_version")
def test_refusals_never_fill_the_journal(eddy, upstream):
    upstream.stop()
    archive = {"spool": {"output": {"http_client": {"url": "${UPSTREAM}"}}}}
    config = routed(says("in", auth=KEYED, archive=archive), limits={"max_journal_bytes": "64KiB"})
    proxy = eddy(config)
    assert {proxy.get("/x").status for _ in range(400)} == {401}
    assert proxy.metrics()("eddy_unarchived_refusals_total") > 0
    assert proxy.get("/x", {"X-Api-Key": KEYED["api_key"]["keys"][0]}).text == "in"


@pytest.mark.usefixtures("http_version")
def test_a_reload_changes_the_routes(eddy):
    proxy = eddy(routed(says("old")))
    eddy.write(routed(says("new"), says("added", path="/added")))
    assert proxy.reload() is None
    assert [proxy.get(path).text for path in ("/x", "/added")] == ["new", "added"]


def test_eddy_test_finds_a_routes_processors_by_its_name(eddy):
    case = {
        "name": "says",
        "target_processors": "greet",
        "input_batch": [{"content": "x"}],
        "output_batches": [[{"content_equals": "hello"}]],
    }
    for word, status in (("hello", 0), ("bye", 1)):
        path = eddy.write(routed(says(word, name="greet"), tests=[case]))
        assert eddy.command("test", path).returncode == status


@pytest.mark.usefixtures("http_version")
def test_hosted_pipelines_share_a_path_on_different_hosts(eddy):
    host = Host(eddy).start()
    for name in ("shop", "blog"):
        host.publish(name, routed(says(name, host=f"{name}.test")))
    host.stop()
    host.start()
    for name in ("shop", "blog"):
        host.await_state(name, "running")
        assert host.post("/x", headers={"Host": f"{name}.test"}).text == name
    host.prepare("all", routed(says("all", host="*.test")))
    assert "belongs to the pipeline" in host.refusal("publish", "all")


def test_eddy_proxy_forwards_every_path_and_stores_nothing(eddy, upstream):
    port = free_port()
    flags = ["--listen", f"127.0.0.1:{port}", "--to", upstream.url, "--threads", "1"]
    proxy = eddy.spawn([str(BINARY), "proxy", *flags], port)
    proxy.await_listening()
    assert Client(port).post("x", "/metrics").text == "up:x"
    assert proxy.await_log("listening")["port"] == str(port)
    assert proxy.log.count("msg=listening") == 1
    assert not (eddy.folder / "eddy-data").exists()
    assert "http://" in eddy.command("proxy", *flags[:2], "--to", "localhost:1").stderr


def test_lint_warns_of_an_exact_path_that_is_stripped_as_a_prefix(eddy):
    route = "routes: [{path: %s, proxy: {url: 'http://127.0.0.1:1', strip_prefix: /api}}]"
    assert "takes only /api itself" in eddy.lint(route % "/api").stderr
    assert eddy.lint(route % "/api/").stderr == ""


def test_lint_says_where_an_archives_output_goes(eddy):
    route = "routes: [{proxy: 'http://127.0.0.1:1', archive: {drop: {}, redact: {fields: [a]}}}]"
    assert "under the key output" in eddy.lint(route).stderr
