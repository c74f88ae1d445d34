"""The configs of the gateway's pages, run to see that they do what those pages say."""

import base64
import gzip
import json
import time
from contextlib import closing

import jwt
import pytest

import manual_reader
from api_users import bearer
from grpc_service import Service, channel_to
from harness import Client, Reply, assert_problem, eventually
from manual import SECTIONS, covers
from route_configs import routed
from test_identity import SECRET, Provider, SigningKey

reader = manual_reader.reader

JSON = {"Content-Type": "application/json"}
PERSON = json.dumps({"ssn": "123", "note": "x" * 300})
ZIPPED = {"Accept-Encoding": "gzip"}


def install(reader, authority, *names):
    for name in names:
        identity = authority.issue(name)
        (reader.eddy.folder / f"{name}.pem").symlink_to(identity.cert)
        (reader.eddy.folder / f"{name}.key").symlink_to(identity.key)


@covers("gateway.md", "command")
def test_the_proxy_command(reader, command):
    port = reader.ports[8080]
    shell = ["bash", "-c", f"exec {reader.localize(command)}"]
    reader.eddy.spawn(shell, port, **reader.variables).await_listening()
    assert Client(port).post("tea").text == "up:tea"


@covers("routes.md", "config")
def test_the_first_route(reader, upstream, second_upstream, mock_kafka, config):
    mock_kafka.use_topic("exchanges")
    second_upstream.answer(Reply(200, PERSON, JSON))
    front = reader.start(config, JWT_SECRET=SECRET).client(reader.ports[8080])
    caller = bearer(jwt.encode({"sub": "ada", "exp": time.time() + 600}, SECRET))
    answer = front.get("/v2/accounts/7", caller | ZIPPED | {"Host": "api.example.com"})
    assert json.loads(gzip.decompress(answer.body))["ssn"] == "***"
    sent = second_upstream.only_request
    assert (sent.target, sent.headers["X-User"]) == ("/users/7", "ada")
    (record,) = eventually(mock_kafka.values, "the record")
    assert "***" in json.dumps(json.loads(record)["response"]["body"])
    assert front.post("tea", "/v2/accounts/7").text == "up:tea"


def test_each_redirect_leads_where_its_row_says(eddy):
    table = SECTIONS["routes.md#redirects"]
    results = table.column("`/old/7?a=1` on shop.example.com leads to")
    for target, location in zip(table.column("`redirect`"), results, strict=True):
        proxy = eddy(routed({"path": "/old/{id}", "redirect": target}))
        assert proxy.get("/old/7?a=1", {"Host": "shop.example.com"}).headers["Location"] == location


@covers("http2.md", "config")
def test_a_grpc_service_beside_a_web_app(reader, config):
    with closing(Service("shop.Orders")) as service:
        reader.ports[50051] = service.port
        front = reader.front(config)
        assert front.post("tea", "/cart").text == "up:tea"
        with channel_to(front.port) as channel:
            assert channel.unary_unary("/shop.Orders/Unary")(b"tea", timeout=20) == b"tea"


@covers("routes.md#defaults", "config")
def test_defaults(reader, upstream, config):
    front = reader.start(config, API_KEY="k").client(reader.ports[8080])
    assert_problem(front.get("/orders/7"), 401)
    front.get("/orders/7", {"X-Api-Key": "k"})
    front.get("/status")
    assert [request.target for request in upstream.requests] == ["/orders/7", "/healthz"]


@covers("response-stage.md", "config")
def test_the_response_stage(reader, upstream, config):
    image = Reply(200, "plain", {"Content-Type": "image/png"})
    upstream.answer(Reply(201, PERSON, JSON | {"X-Powered-By": "x"}), image)
    front = reader.front(config)
    answer = front.get("/", ZIPPED)
    assert json.loads(gzip.decompress(answer.body))["ssn"] == "***"
    assert (answer.headers["X-Upstream-Status"], answer.headers["Cache-Control"]) == (
        "201",
        "no-store",
    )
    assert "X-Powered-By" not in answer.headers
    assert front.get("/").text == "plain"


@covers("listeners.md", "config")
def test_listeners(reader, authority, config):
    install(reader, authority, "shop", "api")
    proxy = reader.start(config)
    assert proxy.client(reader.ports[80]).get("/a").headers["Location"] == "https://127.0.0.1/a"
    assert proxy.client(reader.ports[443], authority.client_context()).post("tea").text == "up:tea"


@covers("upstreams.md", "config")
def test_calls_pass_over_a_server_that_is_down(reader, upstream, second_upstream, config):
    upstream.stop()
    front = reader.front(config)
    assert {front.post("tea", path).text for path in ("/orders/", "/reports/") * 3} == {"up:tea"}
    eventually(lambda: "/health" in [r.target for r in second_upstream.requests], "a check")


@covers("nginx.md", "config")
def test_the_translation_from_nginx(reader, upstream, second_upstream, authority, config):
    install(reader, authority, "shop")
    proxy = reader.start(config)
    assert proxy.client(reader.ports[80]).get("/api/a").status == 301
    secure = proxy.client(reader.ports[443], authority.client_context())
    answers = [secure.get("/api/a") for _ in range(2)]
    assert upstream.only_request.target == second_upstream.only_request.target == "/a"
    assert all("RateLimit" in one.headers for one in answers)
    assert "Strict-Transport-Security" in secure.get("/", {"Host": "shop"}).headers
    assert upstream.requests[-1].headers["Host"] == "shop"


SHOWS_IDENTITY = {"pipeline.processors": [{"mapping": 'root = header("X-User")'}]}


@covers("guards.md#keys-from-an-identity-provider", "auth")
def test_keys_from_a_provider(reader, second_upstream, auth):
    provider = Provider(second_upstream, key := SigningKey("one"))
    proxy = reader.start(auth, SHOWS_IDENTITY)
    assert proxy.post("", headers=provider.bearer(key, sub="ada")).text == "ada"


@covers("guards.md#asking-a-service", "auth")
def test_asking_a_service(reader, second_upstream, auth):
    second_upstream.answer(Reply(200, "", {"X-User": "ada"}))
    assert reader.start(auth, SHOWS_IDENTITY).post().text == "ada"


@pytest.mark.parametrize(
    "credentials",
    [{"X-Api-Key": "k"}, {"Authorization": "Basic " + base64.b64encode(b"ann:pw").decode()}],
)
@covers("guards.md#several-methods", "auth")
def test_several_methods(reader, auth, credentials):
    proxy = reader.start(auth, API_KEY="k", PW="pw")
    assert proxy.post("tea", headers=credentials).text == "tea"
    assert_problem(proxy.post("tea"), 401)
