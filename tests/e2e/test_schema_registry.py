"""The schema registry's processors, against Apicurio and against a scripted registry."""

import base64
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from harness import Reply, assert_problem, eventually, in_parallel, stays
from harness.scripted_server import ScriptedServer
from harness.system import HOST, PATIENCE
from schemas import (
    ORDER_AVRO,
    ORDER_PROTO,
    Protos,
    ScriptedRegistry,
    from_avro,
    header,
    registration,
    to_avro,
)

REAL = [
    pytest.mark.skipif("EDDY_REAL_SERVERS" not in os.environ, reason="needs EDDY_REAL_SERVERS"),
    pytest.mark.xdist_group("apicurio"),
]
ORDER = {"id": 7, "note": None}
ORDER_DATA = to_avro(ORDER_AVRO, ORDER)


class Apicurio(ScriptedServer):
    def __init__(self, folder):
        super().__init__("registry", folder)
        self.url = f"http://{HOST}:{self.port}/apis/ccompat/v6"

    def register(self, subject, *arguments, **options):
        with requests.Session() as session:
            session.trust_env = False
            answer = session.post(
                f"{self.url}/subjects/{subject}/versions",
                json=registration(*arguments, **options),
                timeout=4 * PATIENCE,
            )
        assert answer.ok, answer.text
        return answer.json()["id"]


@pytest.fixture(scope="module")
def apicurio(tmp_path_factory):
    server = Apicurio(tmp_path_factory.mktemp("registry"))
    server.up()
    yield server
    server.down()


@pytest.fixture
def scripted(upstream):
    return ScriptedRegistry(upstream)


@pytest.fixture(params=["scripted", pytest.param("apicurio", marks=REAL)])
def registry(request):
    return request.getfixturevalue(request.param)


def converter(eddy, url, refresh_period="10m", **fields):
    """Serves /decode, and /encode with the subject in the query."""
    shared = {"url": url} | fields
    encoding = {"subject": '${! query("subject") }', "refresh_period": refresh_period}
    routes = [
        {
            "path": f"/{name}",
            "timeout": "30s",
            "processors": [{f"schema_registry_{name}": shared | own}],
            "output": {"sync_response": {}},
        }
        for name, own in {"encode": encoding, "decode": {}}.items()
    ]
    return eddy(json.dumps({"routes": routes}))


def encode(proxy, subject, document):
    return proxy.post(json.dumps(document), f"/encode?subject={subject}")


def decode(proxy, schema_id, data=ORDER_DATA):
    return proxy.post(header(schema_id) + data, "/decode")


def record(name, **fields):
    listed = [{"name": key, "type": content} for key, content in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


@pytest.mark.parametrize("raw", [False, True])
def test_avro_agrees_with_apaches_library(eddy, registry, raw):
    schema = record(
        "a.All",
        truth="boolean",
        large="long",
        real="double",
        short="float",
        text="string",
        data="bytes",
        pair={"type": "fixed", "name": "Pair", "size": 2},
        colour={"type": "enum", "name": "Colour", "symbols": ["RED", "GREEN"]},
        table={"type": "map", "values": {"type": "array", "items": "int"}},
        either=["null", "Colour", "long"],
        next=["null", "All"],
    )
    same = {"truth": True, "large": -(2**63), "real": 0.1, "short": 0.5, "text": "é\U0001f600"}
    same |= {"colour": "GREEN", "table": {"a": [1, -2], "b": []}}
    binary = same | {"data": b"\0\xff", "pair": b"a\x80"}
    datum = binary | {"either": "RED", "next": binary | {"either": None, "next": None}}
    textual = same | {"data": "\0\xff", "pair": "a\x80"}
    inner = textual | {"either": None, "next": None}
    unions = {"either": "RED", "next": inner}
    document = textual | (
        unions if raw else {"either": {"a.Colour": "RED"}, "next": {"a.All": inner}}
    )

    schema_id = registry.register("all", schema)
    proxy = converter(eddy, registry.url, avro_raw_json=raw)
    assert decode(proxy, schema_id, to_avro(schema, datum)).json() == document
    written = encode(proxy, "all", document).body
    assert (written[:5], from_avro(schema, written[5:])) == (header(schema_id), datum)
    refused = encode(proxy, "all", document | {"table": {"a": [1, "x"]}})
    assert "table.a.1 is not a valid int" in assert_problem(refused, 400)["detail"]


def test_avro_references(eddy, registry):
    registry.register("money", record("m.Money", cents="long"))
    registry.register("line", record("m.Line", price="Money"), references={"m.Money": "money"})
    references = {"m.Line": "line", "m.Money": "money"}
    bill = record("Bill", line="m.Line", total="m.Money")
    schema_id = registry.register("bill", bill, references=references)
    proxy = converter(eddy, registry.url)
    document = {"line": {"price": {"cents": 1}}, "total": {"cents": 2}}
    assert encode(proxy, "bill", document).body == header(schema_id) + b"\2\4"
    assert decode(proxy, schema_id, b"\2\4").json() == document


def test_protobuf_with_references_and_several_types(eddy, registry, tmp_path):
    events = """syntax = "proto3"; import "order.proto"; import "google/protobuf/timestamp.proto";
    message Placed { shop.Order order = 1; google.protobuf.Timestamp at = 2; }
    message Lost { map<string, int32> tries = 1; message Why { string reason = 1; } }"""
    protos = Protos(tmp_path, order=ORDER_PROTO, events=events)
    registry.register("order-proto", ORDER_PROTO, "PROTOBUF")
    schema_id = registry.register("events", events, "PROTOBUF", {"order.proto": "order-proto"})
    proxy = converter(eddy, registry.url)
    for name, indexes, document in [
        ("Placed", b"\0", {"order": {"id": 7}, "at": "2020-01-02T03:04:05Z"}),
        ("Lost", b"\2\2", {"tries": {"a": 2}}),
        ("Lost.Why", b"\4\2\0", {"reason": "rain"}),
    ]:
        data = indexes + protos.message(name, document).SerializeToString()
        assert decode(proxy, schema_id, data).json() == document
        if "." not in name:
            assert encode(proxy, "events", document).body == header(schema_id) + data
    for indexes in (b"", b"\2\4", b"\1\0", b"\xfe\xff\xff\xff\x7f\0"):
        assert "indexes" in assert_problem(decode(proxy, schema_id, indexes), 400)["detail"]
    assert_problem(encode(proxy, "events", {"reason": "rain"}), 400)


def test_json_schema_with_references(eddy, registry):
    # Apicurio tells a JSON Schema by this key.
    draft = {"$schema": "http://json-schema.org/draft-07/schema#"}
    registry.register("count", draft | {"type": "integer", "minimum": 1}, "JSON")
    schema = draft | {"type": "object", "properties": {"qty": {"$ref": "parts/count.json"}}}
    schema_id = registry.register("item", schema, "JSON", {"parts/count.json": "count"})
    proxy = converter(eddy, registry.url)
    assert encode(proxy, "item", {"qty": 2}).body == header(schema_id) + b'{"qty": 2}'
    assert decode(proxy, schema_id, b'{"qty": 2}').text == '{"qty": 2}'
    for answer in (encode(proxy, "item", {"qty": 0}), decode(proxy, schema_id, b'{"qty": 0}')):
        assert "qty" in assert_problem(answer, 400)["detail"]


def test_what_the_registry_lacks_is_the_messages_fault(eddy, registry):
    proxy = converter(eddy, registry.url)
    assert "/schemas/ids/9999" in assert_problem(decode(proxy, 9999), 400)["detail"]
    assert "no such schema" in assert_problem(encode(proxy, "s3cret", {}), 400)["detail"]
    for body in (b"", b"\0\0\0\0", b'{"id": 7}', b"\0\xff\0\0\0"):
        assert "zero byte" in assert_problem(proxy.post(body, "/decode"), 400)["detail"]
    assert "s3cret" not in proxy.log


def test_a_new_version_is_picked_up(eddy, registry):
    first = registry.register("growing", record("Growing", a="int"))
    proxy = converter(eddy, registry.url, refresh_period="100ms")
    assert encode(proxy, "growing", {"a": 1}).body == header(first) + b"\2"
    second = registry.register("growing", record("Growing", a="long"))
    eventually(lambda: encode(proxy, "growing", {"a": 1}).body[:5] == header(second), "version 2")


def test_a_subject_stays_one_segment_of_the_path(eddy, scripted, upstream):
    proxy = converter(eddy, scripted.url + "/")
    assert_problem(encode(proxy, "a/b%3Fc%20d", {}), 400)
    for subject in ("..", "a/../b", "", "x" * 513):
        assert_problem(encode(proxy, subject, {}), 400)
    assert upstream.only_request.target == "/subjects/a%2Fb%3Fc%20d/versions/latest"


def test_concurrent_misses_share_one_fetch_and_hits_do_not_wait(eddy, scripted, upstream):
    known, fresh = (scripted.register(name, ORDER_AVRO) for name in "ab")
    proxy = converter(eddy, scripted.url)
    assert decode(proxy, known).json() == ORDER
    upstream.hold()
    with ThreadPoolExecutor(20) as pool:
        waiting = [pool.submit(decode, proxy, fresh) for _ in range(20)]
        upstream.await_requests(2)
        assert [decode(proxy, known).json() for _ in range(4)] == [ORDER] * 4
        upstream.release()
        assert [one.result().json() for one in waiting] == [ORDER] * 20
    assert len(upstream.requests) == 2


def test_unknown_ids_cannot_flood_the_registry(eddy, scripted, upstream):
    proxy = converter(eddy, scripted.url)
    began = time.monotonic()
    assert {decode(proxy, 999).status for _ in range(30)} == {400}
    assert len(upstream.requests) <= 1 + (time.monotonic() - began) / 5
    began = time.monotonic()
    assert set(in_parallel(60, lambda n: decode(proxy, 1000 + n).status)) == {400}
    assert 60 / (time.monotonic() - began) <= 80


def test_the_cache_is_bounded_and_keeps_what_is_used(eddy, scripted, upstream):
    ids = [scripted.register("many", '"null"') for _ in range(1030)]
    proxy = converter(eddy, scripted.url)
    caller = proxy.connect()
    for schema_id in [*ids[:500], ids[0], *ids[500:], ids[0], ids[1]]:
        assert caller.post(header(schema_id), "/decode").text == "null"
    asked = [request.target for request in upstream.requests]
    assert [asked.count(f"/schemas/ids/{one}") for one in ids[:2]] == [1, 2]


def test_a_failed_refresh_keeps_the_known_version(eddy, scripted, upstream):
    expected = header(scripted.register("orders", ORDER_AVRO)) + ORDER_DATA
    proxy = converter(eddy, scripted.url, refresh_period="100ms")
    assert encode(proxy, "orders", ORDER).body == expected
    upstream.answer(Reply(500))

    def has_warned():
        assert encode(proxy, "orders", ORDER).body == expected
        return "cannot refresh a schema" in proxy.log

    eventually(has_warned, "a refresh to fail")
    assert encode(proxy, "orders", ORDER).body == expected


def test_shutdown_waits_for_a_refresh(eddy, scripted, upstream):
    scripted.register("orders", ORDER_AVRO)
    proxy = converter(eddy, scripted.url, refresh_period="100ms")
    assert encode(proxy, "orders", ORDER).status == 200
    upstream.hold()
    eventually(lambda: encode(proxy, "orders", ORDER) and len(upstream.requests) > 1, "a refresh")
    proxy.terminate()
    upstream.release()
    assert proxy.wait() == 0


def test_a_schema_that_cannot_be_used_is_not_the_callers_fault(eddy, scripted):
    ids = {
        "there is no type Other": scripted.register("a", '"Other"'),
        "lacks the reference B": scripted.register("b", '"B"', references={"B": "gone"}),
        "there is no type C": scripted.register("c", '"C"', references={"C": "c"}),
        "declares no message": scripted.register("d", "", "PROTOBUF"),
        "its type is not": scripted.register("e", "{}", "THRIFT"),
    }
    proxy = converter(eddy, scripted.url)
    for cause, schema_id in ids.items():
        assert_problem(decode(proxy, schema_id), 502)
        proxy.await_log_line(cause)


def test_credentials_are_sent_over_tls_and_not_logged(eddy, upstream, authority):
    upstream.use_tls(authority.issue().server_context())
    upstream.answer(Reply(401))
    url = upstream.url.replace("//", "//ada:s3cret@")
    proxy = converter(eddy, url, tls={"enabled": True, "root_cas_file": str(authority.cert)})
    assert "s3cret" not in json.dumps(assert_problem(decode(proxy, 1), 502))
    sent = upstream.only_request.headers["Authorization"]
    assert sent == "Basic " + base64.b64encode(b"ada:s3cret").decode()
    proxy.await_log_line("answered 401")
    assert "s3cret" not in proxy.log


def test_basic_auth_and_jwt(eddy, scripted, upstream, tmp_path):
    key = Ed25519PrivateKey.generate()
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (tmp_path / "key.pem").write_bytes(key.private_bytes(*form, serialization.NoEncryption()))
    token = {"private_key_file": "key.pem", "signing_method": "EdDSA", "claims": {"sub": "ada"}}
    for name, fields in {"basic_auth": {"username": "a", "password": "b"}, "jwt": token}.items():
        decode(converter(eddy, scripted.url, **{name: fields | {"enabled": True}}), 1)
    basic, bearer = (request.headers["Authorization"] for request in upstream.requests)
    assert basic == "Basic YTpi"
    assert jwt.decode(bearer.removeprefix("Bearer "), key.public_key(), ["EdDSA"])["sub"] == "ada"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"url": "registry:8081"}, "must be an http or https URL"),
        ({"subject": ".."}, "a subject must have"),
        ({"oauth": {"enabled": True}}, "does not support"),
    ],
)
def test_lint_names_what_is_wrong(eddy, fields, cause):
    step = {"schema_registry_encode": {"url": f"http://{HOST}", "subject": "a"} | fields}
    route = {"processors": [step], "output": {"sync_response": {}}}
    linted = eddy.lint(json.dumps({"routes": [route]}))
    assert linted.returncode != 0
    assert cause in linted.stdout + linted.stderr


class Consumer:
    """An eddy that decodes what it is fed, with no caller to wait for it."""

    def __init__(self, eddy, url):
        self._eddy = eddy
        steps = [
            {"mapping": 'root = content().decode("hex")'},
            {"schema_registry_decode": {"url": url}},
        ]
        config = {
            "input": {"stdin": {}},
            "pipeline": {"processors": steps},
            "output": {"file": {"path": "out.jsonl"}},
            "error_handling": {"dead_letter": {"file": {"path": "dead.jsonl"}}},
        }
        self.process = eddy(json.dumps(config))

    def feed(self, schema_id, numbers):
        for number in numbers:
            data = header(schema_id) + to_avro(ORDER_AVRO, ORDER | {"id": number})
            self.process.feed(data.hex() + "\n")

    def delivered(self):
        return [one["id"] for one in self._eddy.json_lines("out.jsonl")]

    def await_delivered(self, count):
        eventually(lambda: len(self.delivered()) >= count, f"{count} messages", 4 * PATIENCE)
        assert self.delivered() == list(range(count))


@pytest.mark.parametrize("reply", [None, Reply(503), Reply(404, "wrong path"), Reply(200, "<p>")])
def test_an_outage_sets_nothing_aside(eddy, scripted, upstream, reply):
    schema_id = scripted.register("orders", ORDER_AVRO)
    upstream.answer(reply) if reply else upstream.stop()
    consumer = Consumer(eddy, scripted.url)
    consumer.feed(schema_id, range(3))
    consumer.feed(999, [99])
    consumer.feed(schema_id, range(3, 6))
    consumer.process.await_log_line("the schema registry")
    assert consumer.delivered() == eddy.lines("dead.jsonl") == []
    upstream.handler = scripted.answer
    if not reply:
        upstream.start()
    consumer.await_delivered(6)
    (dead,) = eventually(lambda: eddy.json_lines("dead.jsonl"), "a dead letter")
    assert "no such schema" in dead["error"]


def test_an_outage_shows_in_metrics_and_not_in_readiness(eddy, scripted, upstream):
    def down():
        return proxy.metrics()("eddy_service_down", service="schema_registry")

    known, new = (scripted.register(name, ORDER_AVRO) for name in "ab")
    proxy = converter(eddy, scripted.url)
    assert (decode(proxy, known).status, decode(proxy, 999).status, down()) == (200, 400, 0)
    upstream.answer(Reply(500))
    assert (decode(proxy, new).status, down()) == (502, 1)
    assert "answered 500" in proxy.await_log("the schema registry is down")["error"]
    assert (decode(proxy, known).status, proxy.is_ready()) == (200, True)
    upstream.handler = scripted.answer
    eventually(lambda: decode(proxy, new).status == 200, "a fetch")
    assert down() == 0


class TestApicurio:
    pytestmark = REAL

    def test_nothing_is_lost_while_it_freezes_and_restarts(self, eddy, apicurio):
        ids = [apicurio.register(f"load{n}", ORDER_AVRO | {"doc": str(n)}) for n in range(3)]
        consumer = Consumer(eddy, apicurio.url)
        consumer.feed(ids[0], range(100))
        consumer.await_delivered(100)
        with apicurio.frozen():
            consumer.feed(ids[0], range(100, 200))
            consumer.await_delivered(200)
            consumer.feed(ids[1], range(200, 300))
            assert stays(lambda: consumer.process.is_ready() and len(consumer.delivered()) == 200)
        consumer.await_delivered(300)
        apicurio.down()
        consumer.feed(ids[2], range(300, 400))
        consumer.process.await_log_line("the schema registry failed")
        apicurio.up()
        consumer.await_delivered(400)
        assert eddy.lines("dead.jsonl") == []
