"""What forward_request sends upstream."""

import gzip
import json

import pytest

from gateways import GATEWAY, client, server
from harness import Reply, assert_problem
from pipelines import mapped

CLAIMS = {
    "X-Forwarded-For": "203.0.113.7",
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Host": "shop.example",
    "X-Forwarded-Port": "443",
    "X_Forwarded_For": "203.0.113.8",
    "X-Real-IP": "203.0.113.7",
    "Forwarded": "for=203.0.113.7",
}


def names(message):
    return sorted(name.lower() for name, _ in message.headers.fields)


@pytest.mark.usefixtures("http_version")
def test_any_method_is_forwarded_with_its_body(eddy, upstream):
    proxy = eddy(GATEWAY)
    methods = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND"]
    for method in methods:
        assert proxy.request(method, "/a", method).text == f"up:{method}"
    assert [request.method for request in upstream.requests] == methods


@pytest.mark.usefixtures("http_version")
def test_path_and_query_arrive_byte_for_byte(eddy, upstream):
    proxy = eddy(GATEWAY)
    targets = [
        "/",
        "/api/a%2Fb?x=1&x=2",
        "/a%2fb/%7Euser/caf%C3%A9",
        "//a///b//",
        "/a;v=1/b+c?q=a+b%20c&empty=&flag&&bad=%zz",
        "/a?",
        "/a?next=/../b?c",
        "/.well-known/a..b/...",
        "/a|b?filter={x}&list[]=1",
    ]
    assert [proxy.get(target).status for target in targets] == [200] * len(targets)
    assert [request.target for request in upstream.requests] == targets


@pytest.mark.parametrize(
    ("base", "target", "sent"),
    [
        ("/v2", "/a?x=1", "/v2/a?x=1"),
        ("/v2/", "/a", "/v2/a"),
        ("/v2", "/", "/v2/"),
        ("/v2?key=k", "/a", "/v2/a?key=k"),
        ("/v2?key=k", "/a?x=1", "/v2/a?key=k&x=1"),
    ],
)
@pytest.mark.usefixtures("http_version")
def test_the_callers_path_follows_that_of_the_url(eddy, upstream, base, target, sent):
    eddy(GATEWAY, client(url=upstream.url + base)).get(target)
    assert upstream.only_request.target == sent


@pytest.mark.parametrize("prefix", ["/api/v1", "/api/v1/"])
@pytest.mark.usefixtures("http_version")
def test_strip_prefix_removes_whole_segments_however_they_are_spelled(eddy, upstream, prefix):
    proxy = eddy(GATEWAY, client(strip_prefix=prefix))
    expected = {
        "/api/v1/a%2Fb?x=1": "/a%2Fb?x=1",
        "/api/v1/": "/",
        "/api/v1": "/",
        "/api/v1?x=1": "/?x=1",
        "//api//v1/a": "/a",
        "/%61pi/v1/a": "/a",
        "/api/v1/api/v1": "/api/v1",
        "/api/v10/a": "/api/v10/a",
        "/other/api/v1": "/other/api/v1",
    }
    upstream.handler = lambda request: Reply(body=request.target)
    assert {target: proxy.get(target).text for target in expected} == expected


@pytest.mark.usefixtures("http_version")
def test_a_path_that_matched_a_route_never_keeps_its_prefix(eddy, upstream):
    """Or a caller of /public/ could reach the upstream's own /public."""
    proxy = eddy(GATEWAY, server(path="/public/") | client(strip_prefix="/public"))
    assert proxy.get("/public%2Fa").status in (200, 400, 404)
    assert [request.target for request in upstream.requests if "public" in request.target] == []


@pytest.mark.usefixtures("http_version")
def test_a_configured_verb_and_headers_win(eddy, upstream):
    settings = client(verb="PUT", headers={"Host": "inner.example", "X-A": "ours"})
    eddy(GATEWAY, settings).post("hi", headers=[("x-a", "1"), ("X-A", "2")])
    sent = upstream.only_request
    assert (sent.method, sent.headers["Host"], sent.headers["X-A"]) == (
        "PUT",
        "inner.example",
        "ours",
    )


def test_nothing_is_added_but_the_gateways_own_headers(eddy, upstream, http_version):
    eddy(GATEWAY).get("/a?q=1&X-Query=1", {"Host": "shop.example:8080"})
    headers = dict(upstream.only_request.headers.fields)
    assert headers.pop("X-Request-Id")
    assert headers == {
        "Host": f"127.0.0.1:{upstream.port}",
        "Via": "2.0 eddy" if http_version == "HTTP/2" else "1.1 eddy",
        "X-Forwarded-For": "127.0.0.1",
        "X-Forwarded-Proto": "http",
        "X-Forwarded-Host": "shop.example:8080",
    }


@pytest.mark.parametrize("config", [GATEWAY, mapped("meta seen = true", GATEWAY)], ids=["", "meta"])
def test_end_to_end_headers_keep_their_order_spelling_and_repeats(
    eddy, upstream, request, http_version, config
):
    headers = [
        ("x-lower", "1"),
        ("Authorization", "Bearer secret"),
        ("X-Twice", "b"),
        ("Cookie", "a=1; b=2"),
        ("X-Twice", "a"),
        ("X-Empty", ""),
        ("X-Latin", "caf\xe9"),
        ("under_score", "1"),
        ("kafka_hint", "1"),
        ("Accept-Encoding", "br"),
    ]
    eddy(config).get("/", headers)
    sent = upstream.only_request.headers.fields
    if http_version == "HTTP/2":
        headers = [("-".join(map(str.capitalize, n.split("-"))), value) for n, value in headers]
    assert [field for field in sent if field[0] in dict(headers)] == headers


@pytest.mark.usefixtures("http_version")
def test_a_request_id_is_kept_or_else_made(eddy, upstream):
    proxy = eddy(GATEWAY)
    for headers in ({"X-Request-Id": "callers-own"}, {}, {}):
        proxy.get("/", headers)
    ids = [request.headers["X-Request-Id"] for request in upstream.requests]
    assert ids[0] == "callers-own"
    assert len(set(ids)) == 3


@pytest.mark.parametrize("trusted", [[], ["10.0.0.0/8", "127.0.0.2/31", "::1"]], ids=str)
@pytest.mark.usefixtures("http_version")
def test_claims_of_origin_from_a_stranger_are_dropped(eddy, upstream, trusted):
    eddy(GATEWAY, client(trusted_proxies=trusted)).get("/", {"Host": "here", **CLAIMS})
    sent = upstream.only_request.headers.fields
    assert {name: value for name, value in sent if name in CLAIMS} == {
        "X-Forwarded-For": "127.0.0.1",
        "X-Forwarded-Proto": "http",
        "X-Forwarded-Host": "here",
    }


@pytest.mark.parametrize("trusted", ["127.0.0.1", "127.0.0.0/31", "0.0.0.0/0"])
@pytest.mark.usefixtures("http_version")
def test_claims_of_origin_from_a_trusted_proxy_are_extended(eddy, upstream, trusted):
    headers = [*CLAIMS.items(), ("X-Forwarded-For", "10.0.0.1")]
    eddy(GATEWAY, client(trusted_proxies=[trusted])).get("/", headers)
    sent = upstream.only_request.headers
    chain = "203.0.113.7, 10.0.0.1, 127.0.0.1"
    # A second spelling of the header that eddy extends would contradict it.
    expected = CLAIMS | {"X-Forwarded-For": chain}
    del expected["X_Forwarded_For"]
    assert {name: sent[name] for name in CLAIMS if name in sent} == expected


@pytest.mark.usefixtures("http_version")
def test_sending_all_metadata_does_not_bring_a_strangers_claims_back(eddy, upstream):
    config = mapped("meta = metadata()", GATEWAY)
    eddy(config, client(metadata={"include_patterns": [".*"]})).get("/", CLAIMS)
    assert "203.0.113" not in repr(upstream.only_request.headers)


@pytest.mark.parametrize("entry", ["10.0.0.0/33", "10.0.0", "proxy.example", "::1/129", "::/"])
def test_a_bad_trusted_proxy_stops_start_up(eddy, upstream, entry):
    done = eddy.run(GATEWAY, client(trusted_proxies=[entry]))
    assert done.returncode == 1
    assert "trusted_proxies" in done.stderr


@pytest.mark.usefixtures("http_version")
def test_a_mapping_adds_changes_and_removes_headers(eddy, upstream):
    mapping = """
        meta "X-Added" = "new"
        meta "x-lower" = 7
        meta Tenant = "acme"
        meta "X-Changed" = @"X-Changed".uppercase()
        meta "X-Removed" = deleted()
        meta "x-also-removed" = deleted()
        meta Authorization = deleted()
        meta scratch = "the pipeline's own"
    """
    headers = [
        ("x-changed", "a"),
        ("X-Changed", "b"),
        ("x-removed", "1"),
        ("X-Removed", "2"),
        ("X-Also-Removed", "1"),
        ("Authorization", "Bearer secret"),
        ("X-Kept", "1"),
    ]
    assert eddy(mapped(mapping, GATEWAY)).post("body", headers=headers).text == "up:body"
    sent = upstream.only_request.headers
    kept = {"X-Added": "new", "X-Lower": "7", "Tenant": "acme", "X-Changed": "A", "X-Kept": "1"}
    assert {name: sent[name] for name in kept} == kept
    gone = ["X-Removed", "X-Also-Removed", "Authorization", "scratch"]
    assert [name for name in gone if name in sent] == []


@pytest.mark.usefixtures("http_version")
def test_deleting_all_metadata_removes_every_header_of_the_callers(eddy, upstream):
    eddy(mapped("meta = deleted()", GATEWAY)).get("/a?x=1", {"X-A": "1", "Cookie": "a=1"})
    assert upstream.only_request.target == "/a?x=1"
    assert {"x-a", "cookie"}.isdisjoint(names(upstream.only_request))


@pytest.mark.parametrize("mapping", ["meta seen = true", "meta = metadata()"])
@pytest.mark.usefixtures("http_version")
def test_query_values_and_cookies_never_become_headers(eddy, upstream, mapping):
    proxy = eddy(mapped(mapping, GATEWAY))
    proxy.get("/?X-Admin=1&X-User=query", {"X-User": "header", "Cookie": "X-Role=root"})
    assert upstream.only_request.headers["X-User"] == "header"
    assert {"x-admin", "x-role"}.isdisjoint(names(upstream.only_request))


@pytest.mark.usefixtures("http_version")
def test_a_query_value_cannot_bring_back_a_removed_header(eddy, upstream):
    proxy = eddy(mapped('meta "X-Admin" = deleted()', GATEWAY))
    proxy.get("/?X-Admin=1&x-admin=1", {"X-Admin": "1", "Cookie": "X-Admin=1"})
    assert "X-Admin" not in upstream.only_request.headers


@pytest.mark.usefixtures("http_version")
def test_a_mapping_cannot_change_the_framing_or_add_a_line(eddy, upstream):
    mapping = """
        meta "Content-Length" = "1"
        meta "Transfer-Encoding" = "chunked"
        meta "X-Note" = "a\\r\\nX-Injected: 1"
        meta "X-Bad: 1\\r\\nX-Injected" = "1"
    """
    assert eddy(mapped(mapping, GATEWAY)).post("whole").text == "up:whole"
    assert "X-Injected" not in upstream.only_request.headers


@pytest.mark.usefixtures("http_version")
def test_a_rewritten_body_gets_headers_that_are_true_of_it(eddy, upstream):
    headers = {
        "Content-Type": "application/merge-patch+json",
        "Content-Encoding": "gzip",
        "Content-MD5": "c3RhbGU=",
        "Content-Digest": "sha-256=:c3RhbGU=:",
    }
    body = gzip.compress(json.dumps({"name": "ada", "card": "4111"}).encode())
    eddy(mapped('root = this.without("card")', GATEWAY)).request("PATCH", "/u", body, headers)
    sent = upstream.only_request
    assert sent.json() == {"name": "ada"}
    assert [name for name in headers if name in sent.headers] == ["Content-Type"]
    assert sent.headers["Content-Type"] == "application/merge-patch+json"


@pytest.mark.usefixtures("http_version")
def test_a_body_that_is_only_read_travels_as_it_came(eddy, upstream):
    headers = {"Content-Encoding": "gzip", "Content-MD5": "dHJ1ZQ==", "Content-Type": "text/x"}
    body = gzip.compress(b'{"user": "ada"}')
    eddy(mapped('meta "X-User" = this.user', GATEWAY)).post(body, headers=headers)
    sent = upstream.only_request
    assert (sent.body, sent.headers["X-User"]) == (body, "ada")
    assert {name: sent.headers[name] for name in headers} == headers


@pytest.mark.usefixtures("http_version")
def test_checks_see_the_normalised_path_and_the_upstream_the_raw_one(eddy, upstream):
    config = mapped('meta "X-Checked" = @http_server_request_path', GATEWAY)
    proxy = eddy(config)
    targets = [
        "/orders/7",
        "//orders/7",
        "/orders///7",
        "/%6Frders/7",
        "/orders%2F7",
        "/%2forders/7",
    ]
    for target in targets:
        proxy.get(target)
    seen = [(request.target, request.headers["X-Checked"]) for request in upstream.requests]
    assert seen == [(target, "/orders/7") for target in targets]


def test_no_dot_segment_reaches_the_upstream(eddy, upstream, http_version):
    proxy = eddy(GATEWAY)
    for target in [
        "/a/../orders",
        "/./orders",
        "/a/..",
        "/a/%2e%2E/orders",
        "/a/.%2e/orders",
        "/a%2F..%2Forders",
        "/a/..;x/orders",
        "/a\\..\\orders",
        "/a/..?x=1",
        "/orders%00",
        "/orders#x",
    ]:
        assert_problem(proxy.get(target), 400)
    if http_version == "HTTP/1.1":
        assert_problem(proxy.get("http://127.0.0.1/a/../orders"), 400)
    assert upstream.requests == []


def test_without_a_caller_forward_request_posts_to_the_url(eddy, upstream):
    config = """
        input:
          stdin: {}
        output:
          http_client: {url: "${UPSTREAM}/in", forward_request: true}
    """
    assert eddy.run(config, stdin="line\n").returncode == 0
    sent = upstream.only_request
    assert (sent.method, sent.target, sent.text) == ("POST", "/in", "line")


@pytest.mark.parametrize(
    "mapping",
    [
        'meta "X-Role" = "guest"',
        'meta = {"X-Role": "guest"}',
        'meta = @.assign({"X-Role": "guest"})',
    ],
)
@pytest.mark.parametrize("first", ["guest", "admin"])
@pytest.mark.usefixtures("http_version")
def test_a_caller_cannot_override_a_header_that_a_mapping_sets(eddy, upstream, mapping, first):
    forged = [("X-Role", first), ("X-Role", "admin"), ("X_Role", "admin")]
    eddy(mapped(mapping, GATEWAY)).get("/?z=guest&X-Role=guest", forged)
    sent = upstream.only_request.headers.fields
    assert [field for field in sent if "role" in field[0].lower()] == [("X-Role", "guest")]


@pytest.mark.usefixtures("http_version")
def test_removing_a_header_removes_its_other_spellings(eddy, upstream):
    eddy(mapped('meta "X-Admin" = deleted()', GATEWAY)).get("/", {"x_admin": "1", "X-Kept": "1"})
    names = [name.lower() for name, _ in upstream.only_request.headers.fields]
    assert "x-kept" in names
    assert "x_admin" not in names
