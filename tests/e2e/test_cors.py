"""CORS and fixed response headers."""

import json
import secrets

import pytest

from harness import HANG_UP, Client, Reply, assert_problem, free_port
from pipelines import ECHO, PROXY, under

INPUT = "input.http_server"
APP, STRANGER = "https://app.example.com", "https://app.example.com.example.org"
ALLOW_ORIGIN = "Access-Control-Allow-Origin"


def cors(**fields):
    return {f"{INPUT}.cors": {"enabled": True, "allowed_origins": [APP], **fields}}


def preflight(client, method="POST", headers=None, origin=APP, target="/post"):
    asked = {"Origin": origin, "Access-Control-Request-Method": method}
    if headers:
        asked["Access-Control-Request-Headers"] = headers
    return client.request("OPTIONS", target, headers=asked)


def granted(response):
    """The CORS headers, without their common prefix. None may be repeated."""
    names = [name.title() for name, _ in response.headers.fields]
    names = [name for name in names if name.startswith("Access-Control-")]
    return {name.removeprefix("Access-Control-"): response.headers[name] for name in names}


@pytest.mark.parametrize("own_address", [False, True], ids=["shared listener", "own address"])
@pytest.mark.usefixtures("http_version")
def test_any_origin_gets_the_same_answer(eddy, own_address):
    port = free_port()
    address = under(INPUT, address=f"127.0.0.1:{port}") if own_address else {}
    shared = eddy(ECHO, cors(allowed_origins=["*"]) | address)
    client = Client(port) if own_address else shared
    permission = preflight(client)
    assert permission.status == 200
    assert granted(permission) == {"Allow-Origin": "*", "Allow-Methods": "POST"}
    for headers in ({"Origin": APP}, {}):
        response = client.post("hi", headers=headers)
        assert (response.text, granted(response)) == ("hi", {"Allow-Origin": "*"})
        assert "Vary" not in response.headers


@pytest.mark.usefixtures("http_version")
def test_only_a_listed_origin_is_named_and_every_response_varies(eddy):
    proxy = eddy(ECHO, cors(allow_credentials=True, exposed_headers=["Retry-After", "ETag"]))
    response = proxy.post(headers={"Origin": APP})
    assert response.headers["Vary"] == "Origin"
    assert granted(response) == {
        "Allow-Origin": APP,
        "Allow-Credentials": "true",
        "Expose-Headers": "Retry-After, ETag",
    }
    for headers in ({"Origin": STRANGER}, {"Origin": "null"}, {"Origin": "*"}, {}):
        response = proxy.post(headers=headers)
        assert (response.status, granted(response), response.headers["Vary"]) == (200, {}, "Origin")


@pytest.mark.usefixtures("http_version")
def test_a_preflight_is_granted_what_it_asks_for(eddy, upstream):
    fields = {"allowed_headers": ["Content-Type"], "allow_credentials": True, "max_age": "10m"}
    response = preflight(eddy(PROXY, cors(**fields)), "PUT", "accept,content-type")
    assert (response.status, response.text, upstream.requests) == (200, "", [])
    assert granted(response) == {
        "Allow-Origin": APP,
        "Allow-Methods": "PUT",
        "Allow-Headers": "accept, content-type",
        "Allow-Credentials": "true",
        "Max-Age": "600",
    }
    assert set(response.headers["Vary"].split(", ")) == {
        "Origin",
        "Access-Control-Request-Method",
        "Access-Control-Request-Headers",
    }


@pytest.mark.usefixtures("http_version")
def test_a_refused_preflight_names_the_field_to_change(eddy):
    proxy = eddy(ECHO, cors(allowed_methods=["POST"], allowed_headers=["X-A"]))
    for response, field in (
        (preflight(proxy, origin=STRANGER), "allowed_origins"),
        (preflight(proxy, "DELETE"), "allowed_methods"),
        (preflight(proxy, headers="x-a, x-b"), "allowed_headers"),
    ):
        assert field in assert_problem(response, 403)["detail"]
        assert "Allow-Methods" not in granted(response)
    assert granted(preflight(proxy, origin=STRANGER)) == {}


@pytest.mark.usefixtures("http_version")
def test_a_wildcard_grants_methods_and_headers_by_name(eddy):
    proxy = eddy(ECHO, cors(allowed_methods=["*"], allowed_headers=["*"]))
    permission = granted(preflight(proxy, "PURGE", "authorization"))
    assert (permission["Allow-Methods"], permission["Allow-Headers"]) == ("PURGE", "authorization")


@pytest.mark.usefixtures("http_version")
def test_other_options_requests_reach_the_pipeline(eddy):
    proxy = eddy(ECHO, cors() | under(INPUT, allowed_verbs=["*"]))
    response = proxy.request("OPTIONS", body="hi", headers={"Origin": APP})
    assert (response.text, granted(response)) == ("hi", {"Allow-Origin": APP})


@pytest.mark.usefixtures("http_version")
def test_preflights_pass_the_guards_and_every_response_carries_the_headers(eddy, upstream):
    key = secrets.token_hex(16)
    guards = under(
        INPUT,
        auth={"api_key": {"keys": [key]}},
        rate_limit="three",
        response_headers={"X-Frame-Options": "DENY"},
    )
    limits = {
        "rate_limit_resources": [{"label": "three", "local": {"count": 3, "interval": "1h"}}],
        "limits.max_body_bytes": 10,
    }
    proxy = eddy(PROXY, cors() | guards | limits)
    upstream.answer(Reply(), HANG_UP)
    page = {"Origin": APP}
    known = page | {"X-Api-Key": key}
    responses = [
        preflight(proxy),
        proxy.get("/post", page),
        proxy.post(headers=page),
        proxy.post(headers=known),
        proxy.post(headers=known),
        proxy.post("x" * 11, headers=known),
        proxy.post(headers=known),
        preflight(proxy),
    ]
    assert [response.status for response in responses] == [200, 405, 401, 200, 502, 413, 429, 200]
    for response in responses:
        assert response.headers[ALLOW_ORIGIN] == APP
        assert response.headers["X-Frame-Options"] == "DENY"


UPSTREAM_CORS = {ALLOW_ORIGIN: "*", "Access-Control-Allow-Credentials": "true"}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (["Accept-Encoding", "Cookie"], "Accept-Encoding, Cookie, Origin"),
        (["origin"], "origin"),
        (["*"], "*"),
    ],
)
@pytest.mark.usefixtures("http_version")
def test_an_upstream_loses_its_cors_headers_and_keeps_its_vary(eddy, upstream, theirs, ours):
    upstream.answer(Reply(headers=[*UPSTREAM_CORS.items(), *(("Vary", name) for name in theirs)]))
    proxy = eddy(PROXY, cors())
    response = proxy.post(headers={"Origin": APP})
    assert (granted(response), response.headers["Vary"]) == ({"Allow-Origin": APP}, ours)
    assert granted(proxy.post(headers={"Origin": STRANGER})) == {}


@pytest.mark.usefixtures("http_version")
def test_without_cors_the_upstream_decides(eddy, upstream):
    upstream.answer(Reply(headers=UPSTREAM_CORS))
    response = preflight(eddy(PROXY, under(INPUT, allowed_verbs=["*"])))
    assert granted(response) == {"Allow-Origin": "*", "Allow-Credentials": "true"}


@pytest.mark.usefixtures("http_version")
def test_routes_on_one_path_have_their_own_policies(eddy):
    config = """
        input:
          broker:
            inputs:
              - http_server:
                  allowed_verbs: [GET]
                  cors: {enabled: true, allowed_origins: ["*"]}
              - http_server:
                  allowed_verbs: [POST]
                  cors: {enabled: true, allowed_origins: ["${APP}"]}
              - http_server: {path: /closed}
        output:
          sync_response: {}
    """
    proxy = eddy(config, APP=APP)
    assert preflight(proxy, "GET", origin=STRANGER).headers[ALLOW_ORIGIN] == "*"
    assert preflight(proxy, "POST").headers[ALLOW_ORIGIN] == APP
    assert_problem(preflight(proxy, "POST", origin=STRANGER), 403)
    assert_problem(preflight(proxy, target="/closed"), 405)
    assert granted(proxy.post(target="/closed", headers={"Origin": APP})) == {}


@pytest.mark.parametrize("size", [1, 1_000_000], ids=["buffered", "streamed"])
@pytest.mark.usefixtures("http_version")
def test_fixed_headers_replace_an_upstreams(eddy, upstream, size):
    theirs = [("cache-control", "public"), ("Cache-Control", "max-age=9"), ("ETag", '"a"')]
    upstream.answer(Reply(body=bytes(size), headers=theirs))
    response = eddy(PROXY, under(INPUT, response_headers={"Cache-Control": "no-store"})).post()
    assert (response.headers["Cache-Control"], response.headers["ETag"]) == ("no-store", '"a"')
    assert response.body == bytes(size)


ENABLED = {"enabled": True, "allowed_origins": [APP]}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"cors": {"enabled": True}}, "at least one origin"),
        ({"cors": ENABLED | {"allowed_origins": [APP, "*"], "allow_credentials": True}}, "every"),
        ({"cors": ENABLED | {"exposed_headers": ["*"], "allow_credentials": True}}, "ignore"),
        ({"cors": ENABLED | {"allowed_origins": [APP + "/"]}}, "whole origin"),
        ({"cors": ENABLED | {"allowed_origins": ["example.com"]}}, "whole origin"),
        ({"cors": ENABLED | {"allowed_origins": ["https://a*.example.com"]}}, "whole origin"),
        ({"cors": ENABLED | {"allowed_methods": ["GET, POST"]}}, "one name an item"),
        ({"cors": ENABLED, "response_headers": {ALLOW_ORIGIN: "*"}}, "set by cors"),
        ({"response_headers": {"Content-Length": "0"}}, "connection"),
        ({"response_headers": {"X Y": "z"}}, "header's name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_policy_that_cannot_work_fails_lint(eddy, fields, words):
    done = eddy.lint(json.dumps({"input": {"http_server": fields}}))
    assert done.returncode == 1
    assert words in done.stderr
