"""TLS and SASL, which only the real broker speaks."""

import base64
import json
import os
import time
import uuid

import pytest

from harness import Authority, Reply, assert_problem, eventually, stays
from harness.kafka import RealKafka
from harness.mock_kafka import librdkafka_version
from pipelines import ARCHIVE, under
from recordings import record

pytestmark = [
    pytest.mark.skipif(not os.environ.get("EDDY_REAL_KAFKA"), reason="needs scripts/test --kafka"),
    pytest.mark.xdist_group("real_kafka"),
]

# Before 2.6.1, librdkafka repeats its nonce in SCRAM's last message, which Kafka 4 refuses.
each_mechanism = pytest.mark.parametrize(
    ("broker", "mechanism"),
    [("real_kafka", "PLAIN"), ("kafka_3", "SCRAM-SHA-256"), ("kafka_3", "SCRAM-SHA-512")],
    indirect=["broker"],
)


@pytest.fixture(scope="module")
def kafka_3(tmp_path_factory):
    cluster = RealKafka(tmp_path_factory.mktemp("kafka"), "3.9.1")
    yield cluster
    cluster.down()


@pytest.fixture
def broker(request):
    cluster = request.getfixturevalue(getattr(request, "param", "real_kafka"))
    cluster.up()
    cluster.use_topic(f"test-{uuid.uuid4().hex}")
    return cluster


@pytest.fixture
def connect(broker, eddy):
    def start(listener, host="127.0.0.1", **fields):
        address = broker.listeners[listener].replace("127.0.0.1", host)
        settings = under("output.kafka", timeout="2s", **fields)
        return eddy(ARCHIVE, settings, ready=False, KAFKA=address, TOPIC=broker.topic)

    return start


def trust(authority, **more):
    return {"enabled": True, "root_cas_file": str(authority.cert), **more}


def sign_in(broker, mechanism, **changes):
    return {"mechanism": mechanism, "user": broker.user, "password": broker.password} | changes


def assert_stores(proxy, broker):
    proxy.await_ready()
    assert proxy.post("hello").status == 200
    assert broker.values() == ["hello"]


def assert_shut_out(proxy, broker, logged):
    proxy.await_log_line(logged)
    assert stays(lambda: not proxy.is_ready())
    assert_problem(proxy.post("hello"), 502, 503, 504)
    assert broker.count() == 0


def test_tls(connect, broker):
    assert_stores(connect("SSL", tls=trust(broker.authority)), broker)


def test_skip_cert_verify(connect, broker):
    assert_stores(connect("SSL", tls={"enabled": True, "skip_cert_verify": True}), broker)


def test_a_broker_of_another_issuer_is_refused(connect, broker, other_authority):
    assert_shut_out(connect("SSL", tls=trust(other_authority)), broker, "verify failed")


def test_a_broker_of_another_name_is_refused(connect, broker):
    proxy = connect("SSL", "localhost", tls=trust(broker.authority))
    assert_shut_out(proxy, broker, "verify failed")


@pytest.mark.parametrize("password", ["", "sesame"])
def test_a_client_certificate(connect, broker, password):
    own = broker.authority.issue("eddy", password=password).files | {"password": password}
    assert_stores(connect("MUTUAL_SSL", tls=trust(broker.authority, client_certs=[own])), broker)


@pytest.mark.parametrize("inline", [False, True])
def test_a_client_certificate_with_an_intermediate_issuer(connect, broker, tmp_path, inline):
    issuer = Authority(tmp_path, "intermediate", broker.authority)
    identity = issuer.issue("eddy")
    identity.cert.write_text(identity.cert.read_text() + issuer.cert.read_text())
    texts = {"cert": identity.cert.read_text(), "key": identity.key.read_text()}
    tls = trust(broker.authority, client_certs=[texts if inline else identity.files])
    assert_stores(connect("MUTUAL_SSL", tls=tls), broker)


def test_a_missing_client_certificate(connect, broker):
    assert_shut_out(connect("MUTUAL_SSL", tls=trust(broker.authority)), broker, "certificate")


@each_mechanism
def test_sasl_over_tls(connect, broker, mechanism):
    proxy = connect("SASL_SSL", tls=trust(broker.authority), sasl=sign_in(broker, mechanism))
    assert_stores(proxy, broker)


@each_mechanism
def test_sasl_without_tls(connect, broker, mechanism):
    assert_stores(connect("SASL_PLAINTEXT", sasl=sign_in(broker, mechanism)), broker)


def test_scram_against_kafka_4_works_or_says_which_library_it_needs(connect, broker):
    proxy = connect("SASL_PLAINTEXT", sasl=sign_in(broker, "SCRAM-SHA-256"))
    eventually(lambda: proxy.is_ready() or "Authentication failed" in proxy.log, "a verdict")
    if librdkafka_version() >= (2, 6, 1):
        assert_stores(proxy, broker)
    else:
        assert_shut_out(proxy, broker, "librdkafka before 2.6.1")


@each_mechanism
def test_a_wrong_password_is_explained_but_not_quoted(connect, broker, mechanism):
    sasl = sign_in(broker, mechanism, password="hunter2")
    proxy = connect("SASL_SSL", tls=trust(broker.authority), sasl=sasl)
    assert_shut_out(proxy, broker, "Authentication failed")
    assert "hunter2" not in proxy.log


def unsigned_token(life):
    parts = [{"alg": "none"}, {"sub": "eddy", "exp": int(time.time()) + life}]
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in parts]
    return b".".join([*encoded, b""]).decode()


def by_oauth2(upstream):
    client = {"client_key": "id", "client_secret": "hunter2", "token_url": upstream.url}
    extra = {"scopes": ["kafka"], "endpoint_params": {"audience": "brokers"}}
    return {"mechanism": "OAUTHBEARER", "oauth2": {"enabled": True} | client | extra}


def test_a_fixed_bearer_token(connect, broker):
    sasl = {
        "mechanism": "OAUTHBEARER",
        "access_token": unsigned_token(600),
        "extensions": {"a": "b"},
    }
    assert_stores(connect("SASL_SSL", tls=trust(broker.authority), sasl=sasl), broker)


def test_an_expired_bearer_token_is_explained_but_not_quoted(connect, broker):
    token = unsigned_token(-600)
    proxy = connect("SASL_PLAINTEXT", sasl={"mechanism": "OAUTHBEARER", "access_token": token})
    assert_shut_out(proxy, broker, "invalid_token")
    assert token not in proxy.log


def test_a_fetched_bearer_token_is_renewed(connect, broker, upstream):
    def issue(_):
        return Reply(body=json.dumps({"access_token": unsigned_token(600), "expires_in": 3}))

    upstream.handler = issue
    proxy = connect("SASL_PLAINTEXT", sasl=by_oauth2(upstream))
    upstream.await_requests(2)
    assert_stores(proxy, broker)
    assert upstream.bodies[0] == "grant_type=client_credentials&scope=kafka&audience=brokers"


def test_a_failing_token_endpoint_is_named(connect, broker, upstream):
    upstream.answer(Reply(401, body='{"error":"invalid_client"}'))
    proxy = connect("SASL_PLAINTEXT", sasl=by_oauth2(upstream))
    assert_shut_out(proxy, broker, "the endpoint answered 401: invalid_client")
    assert "hunter2" not in proxy.log


@pytest.mark.parametrize("mechanism", ["PLAIN", "OAUTHBEARER"])
def test_an_input_signs_in(eddy, broker, mechanism):
    secrets = {"username": broker.user, "password": broker.password}
    if mechanism == "OAUTHBEARER":
        secrets = {"token": unsigned_token(600)}
    fields = {
        "seed_brokers": [broker.listeners["SASL_SSL"]],
        "topics": [broker.topic],
        "consumer_group": broker.topic,
        "tls": trust(broker.authority),
        "sasl": [{"mechanism": mechanism} | secrets],
    }
    broker.produce("hello")
    proxy = eddy(json.dumps({"input": {"kafka_franz": fields}}))
    assert eventually(lambda: proxy.stdout, "the record") == "hello\n"


def test_no_credentials(connect, broker):
    """The broker accepts the connection, and drops it at the first real request."""
    assert_shut_out(connect("SASL_PLAINTEXT"), broker, "Kafka error")


@pytest.mark.parametrize("name", ["kafka", "redpanda"])
def test_the_archive_commands_sign_in_as_a_config_does(eddy, broker, name):
    broker.produce(json.dumps(record(7)))
    sasl = sign_in(broker, "PLAIN", password="${PASSWORD}")
    if name != "kafka":
        sasl = [{"username": sasl.pop("user")} | sasl]
    fields = {
        "addresses": ["${UNSET}"],
        "topic": broker.topic,
        "tls": trust(broker.authority),
        "sasl": sasl,
    }
    config = eddy.write(json.dumps({"output": {"spool": {"output": {name: fields}}}}))
    command = [
        "archive",
        "export",
        f"kafka://{broker.listeners['SASL_SSL']}/{broker.topic}",
        "-c",
        config,
    ]
    assert json.loads(eddy.command(*command, PASSWORD=broker.password).stdout) == record(7)
    refused = eddy.command(*command, PASSWORD="hunter2").stderr
    assert ("Authentication failed" in refused, "hunter2" in refused) == (True, False)
    assert "environment variable" in eddy.command(*command).stderr
