"""The manual's configs and mappings, run to see that they do what their pages say."""

import base64
import gzip
import hmac
import json
import re
import textwrap
import time
from datetime import UTC, datetime

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

import manual_reader
from api_users import bearer
from harness import Reply, assert_problem, eventually, in_parallel
from manual import SECTIONS, covers
from pipelines import ECHO, mapped

reader = manual_reader.reader


def shape(document):
    """Its keys at any depth, with the kinds of their values. Headers differ between requests."""
    if not isinstance(document, dict):
        return float if type(document) is int else type(document)
    return {key: dict if key == "headers" else shape(value) for key, value in document.items()}


def signature(secret, text):
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()


def assert_admits_only(caller, credentials, target="/post"):
    assert caller.post("{}", target, credentials).status == 200
    assert_problem(caller.post("{}", target), 401)


class TestGateway:
    @covers("gateway.md#in-a-pipeline", "config")
    def test_it_is_transparent(self, reader, upstream, config):
        upstream.answer(Reply(404, "gone", {"X-Why": "sold"}))
        answer = reader.front(config).request("PUT", "/metrics?a=1", "tea", {"X-Who": "ada"})
        assert (answer.status, answer.text, answer.headers["X-Why"]) == (404, "gone", "sold")
        sent = upstream.only_request
        assert (sent.method, sent.target, sent.text) == ("PUT", "/metrics?a=1", "tea")
        assert sent.headers["X-Who"] == "ada"

    def test_the_callers_host_can_be_kept(self, reader, upstream):
        spans = SECTIONS["gateway.md#what-is-forwarded"].column("Becomes")
        (field,) = (span for span in spans if span.startswith("headers:"))
        front = reader.front(f"{SECTIONS['gateway.md#in-a-pipeline'].blocks[0]}    {field}\n")
        front.get("/", {"Host": "shop"})
        assert upstream.only_request.headers["Host"] == "shop"

    @covers("gateway.md#changing-a-request", "mapping")
    def test_a_mapping_changes_the_request(self, reader, upstream, mapping):
        front = reader.front(SECTIONS["gateway.md#in-a-pipeline"].blocks[0] + mapping)
        assert_problem(front.get("/"), 400)
        front.post('{"card":"4111","user":{"id":7}}', "/", bearer("secret"))
        sent = upstream.only_request
        assert (sent.json(), sent.headers["X-User"]) == ({"user": {"id": 7}}, "7")
        assert "Authorization" not in sent.headers

    @covers("gateway.md#tls", "config")
    def test_both_sides_show_certificates(
        self, reader, upstream, authority, other_authority, config
    ):
        listener, own, caller = authority.issue(), authority.issue(), other_authority.issue()
        files = {"chain": listener.cert, "key": listener.key, "callers": other_authority.cert}
        files |= {"ca": authority.cert, "eddy": own.cert, "eddy-key": own.key}
        for name, file in files.items():
            (reader.eddy.folder / f"{name}.pem").symlink_to(file)
        upstream.use_tls(authority.issue().server_context(clients=authority))
        proxy, port = reader.start(config), reader.ports[443]
        with pytest.raises((OSError, EOFError)):
            proxy.client(port, authority.client_context()).post("stranger")
        assert proxy.client(port, authority.client_context(caller)).post("tea").status == 200
        assert upstream.bodies == ["tea"]


class TestGuards:
    @covers("guards.md", "config")
    def test_each_guard_answers(self, reader, config):
        proxy = reader.start(config, {"rate_limit_resources.0.local.interval": "1h"}, API_KEY="k")
        page = {"Origin": "https://app.example.com"}
        asks = {"Access-Control-Request-Method": "POST"}
        asks["Access-Control-Request-Headers"] = "content-type,x-api-key"
        assert proxy.request("OPTIONS", "/orders", headers=page | asks).status == 200
        assert_problem(proxy.get("/orders"), 405)
        assert_problem(proxy.post("tea", "/orders"), 401)
        *served, last = (
            proxy.post("tea", "/orders", page | {"X-Api-Key": "k"}) for _ in range(101)
        )
        assert {answer.text for answer in served} == {"up:tea"}
        assert_problem(last, 429)
        assert last.headers["Cache-Control"] == "no-store"
        assert last.headers["Access-Control-Allow-Origin"] == page["Origin"]

    def test_each_method_admits_what_its_row_says(self, reader):
        key = Ed25519PrivateKey.generate()
        public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        reader.eddy.write(public.decode(), "idp.pem")
        claims = {"iss": "https://idp.example.com", "aud": "orders", "exp": time.time() + 3600}
        basic = ("basic", {"Authorization": "Basic " + base64.b64encode(b"ann:pw").decode()})
        callers = [
            ("api_key", {"X-Api-Key": "new"}),
            basic,
            basic,
            ("hmac", {"X-Signature": signature("s", "{}")}),
            ("jwt", bearer(jwt.encode(claims, key, "EdDSA"))),
        ]
        examples = SECTIONS["guards.md#authentication"].column("Example")
        for (method, credentials), example in zip(callers, examples, strict=True):
            secrets = {"OLD": "old", "NEW": "new", "PW": "pw", "SECRET": "s"}
            proxy = reader.start(f"auth: {{{method}: {example}}}\n", **secrets)
            assert_admits_only(proxy, credentials)

    @covers("guards.md#signed-webhooks", "github", "stripe")
    def test_signatures(self, reader, github, stripe):
        signed = {"X-Hub-Signature-256": "sha256=" + signature("s", "{}")}
        assert_admits_only(reader.start(github, GITHUB_SECRET="s"), signed)
        now = int(time.time())
        signed = {"Stripe-Signature": f"t={now},v1=" + signature("whsec_s", f"{now}.{{}}")}
        assert_admits_only(reader.start(stripe, STRIPE_SECRET="whsec_s"), signed)

    @covers("webhooks.md#checks", "config")
    def test_a_webhooks_auth_replaces_api_users(self, reader, config):
        proxy = reader.start(config, {"name": "push"}, GITHUB_SECRET="s")
        signed = {"X-Hub-Signature-256": "sha256=" + signature("s", "{}")}
        assert_admits_only(proxy, signed, "/hooks/push")


class TestRouting:
    @covers("routing.md#choosing-an-output", "output")
    def test_the_path_picks_the_service(self, reader, upstream, second_upstream, output):
        proxy = reader.start(output, {"input.http_server.path": "/"})
        assert [proxy.post("a", target).text for target in ("/api/x", "/x")] == ["up:a", "up:a"]
        assert upstream.only_request.target == "/api/x"
        assert second_upstream.only_request.target == "/x"

    @covers("routing.md#when-an-output-fails", "output")
    def test_a_silent_service_is_failed_over(self, reader, upstream, second_upstream, output):
        upstream.hold()
        second_upstream.answer(Reply(body="spare"))
        assert reader.start(output, {"input.http_server.timeout": "1m"}).post("a").text == "spare"

    @covers("routing.md#when-a-processor-fails", "output")
    def test_failed_messages_are_kept(self, reader, mock_kafka, output):
        mock_kafka.use_topic("orders")
        proxy = reader.start(output + "pipeline: {processors: [{mapping: root = this}]}\n")
        eventually(lambda: proxy.metrics()("eddy_kafka_connected"), "the producer to connect")
        assert [proxy.post(body).status for body in ("{}", "broken")] == [200, 200]
        assert (mock_kafka.values(), reader.eddy.lines("failed.jsonl")) == (["{}"], ["broken"])


class TestStoring:
    @covers("archiving.md", "config")
    def test_a_sidecar_outlasts_kafka(self, reader, mock_kafka, config):
        mock_kafka.use_topic("exchanges")
        mock_kafka.down()
        assert reader.front(config).post("tea").text == "up:tea"
        mock_kafka.up()
        record = json.loads(eventually(mock_kafka.values, "the record")[0])
        assert (record["request"]["body"], record["response"]["body"]) == ("tea", "up:tea")

    @covers("archiving.md#the-record", "sample")
    def test_the_record(self, reader, mock_kafka, sample):
        mock_kafka.use_topic("exchanges")
        reader.front(SECTIONS["archiving.md"].blocks[0]).post(
            '{"pin":1234}', "/orders?dry=1&token=t"
        )
        record, shown = json.loads(eventually(mock_kafka.values, "a record")[0]), json.loads(sample)
        assert shape(record) == shape(shown)
        assert record["request"] | {"headers": {}} == shown["request"] | {"headers": {}}

    @covers("journal.md", "config")
    def test_a_spool_outlasts_kafka_and_a_crash(self, reader, mock_kafka, config):
        mock_kafka.use_topic("orders")
        mock_kafka.down()
        first = reader.start(config)
        assert first.post("tea").status == 200
        first.process.kill()
        first.wait()
        mock_kafka.up()
        reader.start(config)
        assert eventually(mock_kafka.values, "the record") == ["tea"]

    @covers("scaling.md#the-kafka-input", "config")
    def test_a_refused_record_is_a_dead_letter(self, reader, upstream, mock_kafka, config):
        mock_kafka.create_topic("orders_dead")
        mock_kafka.use_topic("orders")
        mock_kafka.produce("bad", "good")
        upstream.answer(Reply(400), Reply())
        reader.start(config)
        eventually(lambda: mock_kafka.committed("billing") == 2, "the commit")
        assert (upstream.bodies, mock_kafka.values("orders_dead")) == (["bad", "good"], ["bad"])


class TestProcessing:
    @covers("batching.md", "output")
    def test_requests_leave_as_arrays(self, reader, upstream, output):
        proxy = reader.start(output)
        assert {answer.status for answer in in_parallel(8, lambda n: proxy.post(str(n)))} == {200}
        assert sorted(n for call in upstream.requests for n in call.json()) == list(range(8))

    @covers("processing.md#branches-loops-and-waits", "config")
    def test_a_lookup_is_retried_and_remembered(self, reader, upstream, config):
        upstream.answer(Reply(503), Reply(503), Reply(body='{"tier":"gold"}'))
        proxy = reader.start(config, {"input.http_server.timeout": "1m"})
        for _ in range(2):
            assert proxy.post('{"customer":7}').json() == {"customer": 7, "tier": "gold"}
        assert upstream.bodies == ['{"id":7}'] * 3
        upstream.answer(Reply(503))
        assert_problem(proxy.post('{"customer":8}'), 502)
        assert upstream.bodies.count('{"id":8}') == 3

    @covers("processing.md#workflows", "config")
    def test_a_discount_waits_for_its_customer(self, reader, upstream, config):
        upstream.answer(Reply(body='{"tier":"gold","all":true,"percent":5}'))
        order = reader.start(config).post('{"customer_id":7,"items":[1]}').json()
        assert (order["discount"], order["in_stock"]) == (5, True)
        assert upstream.bodies[2] == '{"tier":"gold"}'

    @covers("operations.md#changing-series", "config")
    def test_series_are_renamed(self, reader, config):
        proxy = reader.start(config)
        assert proxy.post("x").status == 200
        assert proxy.metrics().samples["shop_input_received"] == {
            frozenset({("label", ""), ("region", "eu")}): 1
        }

    @covers("processing.md#duplicates", "config")
    def test_a_duplicate_gets_an_empty_200(self, reader, config):
        proxy = reader.start(config)
        answers = [proxy.post(key, headers={"Idempotency-Key": key}) for key in "aab"]
        assert [(each.status, each.text) for each in answers] == [(200, "a"), (200, ""), (200, "b")]

    @covers("responses.md", "config")
    def test_a_report_downloads(self, reader, config):
        answer = reader.start(config).post("who,cents\nada,250\nada,100\n", "/report")
        assert answer.text == "who,total\r\nada,350\r\n"
        assert answer.headers["Content-Disposition"] == 'attachment; filename="report.csv"'

    @covers("responses.md#sql_transform", "processor")
    def test_a_query_joins_a_file_and_a_producer(self, reader, processor):
        reader.eddy.write("sku,price\ntea,250", "prices.csv")
        before = """
            - mapping: meta order = content()
            - label: stock_levels
              mapping: 'root = [{"sku": "tea", "region": "eu"}, {"sku": "tea", "region": "us"}]'
            - mapping: root = @order
            -
        """
        proxy = reader.start(textwrap.dedent(before).lstrip() + textwrap.indent(processor, "  "))
        answer = proxy.post('{"sku":"tea","count":3}', "/post?region=eu")
        assert answer.json() == [{"sku": "tea", "due": 750}]

    @covers("bloblang.md#grammar", "mapping")
    def test_the_grammar(self, eddy, mapping):
        kept = {"id": 1, "kind": "k", "first": "A", "last": "L", "user": {"name": "ada"}}
        given = kept | {"card": 1, "secret": 1, "tags": ["old"], "total": 101, "text": "aa"}
        given |= {"items": [{"qty": n} for n in range(3)], "code": "7", "price": 2.5}
        proxy = eddy(
            mapped(mapping), {"input.http_server.sync_response.headers.To": "${! @topic }"}
        )
        answer = proxy.post(json.dumps(given), "/post?limit=1&region=eu")
        assert answer.headers["To"] == "orders-eu"
        assert answer.json() == kept | {
            "customer": {"full name": "A L"},
            "tags": ["old", "new"],
            "items": [{"qty": 1}],
            "name": "ada",
            "ids": {"k": [1, 1.5, True, None], "raw": "no \\escapes"},
            "text": "bb",
            "total": 101,
            "vip": True,
            "size": "small",
            "code": 7,
            "price": 250,
        }
        refusal = proxy.post(json.dumps(given | {"id": None}), "/post?region=eu")
        assert "id is required" in assert_problem(refusal, 400)["detail"]

    @covers("bloblang.md#time", "mapping")
    def test_time(self, eddy, mapping):
        millis = datetime(2020, 1, 1, 23, 30, tzinfo=UTC).timestamp() * 1000 + 250
        given = {"sent": "2020-01-01T23:30:00Z", "millis": millis, "date": "01/02/2020"}
        assert eddy(mapped(mapping)).post(json.dumps(given)).json() == {
            "day": "2020-01-02",
            "sent": "2020-01-01T23:30:00.25Z",
            "due": "2020-03-02T00:00:00Z",
            "late": True,
        }


class TestReading:
    @covers("files.md", "config")
    def test_rows_are_posted_and_their_file_deleted(self, reader, upstream, config):
        file = reader.eddy.folder / "inbox/may/orders.csv.gz"
        file.parent.mkdir(parents=True)
        file.write_bytes(gzip.compress(b"sku\ntea\njam\n"))
        assert reader.eddy.run(reader.localize(config)).returncode == 0
        assert (upstream.bodies, file.exists()) == (['{"sku":"tea"}', '{"sku":"jam"}'], False)

    @staticmethod
    def poll(reader, upstream, config, pages):
        """Returns what the first round asked for, and its records."""
        upstream.answer(*(Reply(body=json.dumps(page)) for page in pages))
        poller = reader.start(config + "output: {stdout: {}}\n")
        upstream.await_requests(len(pages))
        eventually(lambda: poller.stdout.endswith("\n"), "a record")
        return [call.target for call in upstream.requests], poller.stdout

    @covers("polling.md", "config")
    def test_a_poll_follows_its_cursor(self, reader, upstream, config):
        pages = [{"items": [{"id": 1}], "next": "b"}, {"items": [], "next": None}]
        asked = ["/contacts?after=0", "/contacts?after=b"]
        assert self.poll(reader, upstream, config, pages) == (asked, '{"id":1}\n')

    @covers("polling.md#pages", "cursor")
    def test_a_cursor_from_the_last_record(self, reader, upstream, cursor):
        config = re.sub(r"\bcursor: .*\n", cursor, SECTIONS["polling.md"].blocks[0])
        pages = [{"items": [{"updated_at": 5}, {"updated_at": 9}]}, {"items": []}]
        assert self.poll(reader, upstream, config, pages)[0][1] == "/contacts?after=9"


class TestSamples:
    @covers("delivery.md#what-the-caller-gets", "sample")
    def test_a_problem(self, eddy, sample):
        anonymous = {"request_id": ""}
        assert eddy(ECHO).get("/post").json() | anonymous == json.loads(sample) | anonymous

    @covers("operations.md#the-access-log", "sample", "config")
    def test_the_access_log(self, eddy, sample, config):
        eddy(textwrap.dedent(ECHO) + config).post(headers={"User-Agent": "a"})
        (chosen,) = eventually(lambda: eddy.json_lines("access.log"), "a line in the file")
        assert list(chosen) == ["time", "route", "status", "duration_ms", "user_agent"]
        proxy = eddy(ECHO, {"logger.access_log": True})
        proxy.post()
        assert shape(json.loads(proxy.await_log_line('"POST"'))) == shape(json.loads(sample))
