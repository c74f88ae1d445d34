"""The HTTP client's less common fields."""

import email

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from harness import Reply
from pipelines import PROXY, under


def client(**fields):
    return under("output.http_client", **fields)


@pytest.mark.usefixtures("http_version")
def test_jwt_signs_the_configured_claims(eddy, upstream):
    key = ed25519.Ed25519PrivateKey.generate()
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (eddy.folder / "key.pem").write_bytes(pem)
    claims = {"sub": "7", "level": 7}
    login = {"enabled": True, "private_key_file": "key.pem", "signing_method": "EdDSA"}
    eddy(PROXY, client(jwt=login | {"claims": claims, "headers": {"kid": "one"}})).post("x")
    token = upstream.only_request.headers["Authorization"].removeprefix("Bearer ")
    assert jwt.decode(token, key.public_key(), ["EdDSA"]) == claims
    assert jwt.get_unverified_header(token)["kid"] == "one"

    done = eddy.run(PROXY, client(jwt=login | {"signing_method": "RS256"}))
    assert (done.returncode, "a key for EdDSA, not for RS256" in done.stderr) == (1, True)


@pytest.mark.usefixtures("http_version")
def test_multipart_builds_a_form(eddy, upstream):
    parts = [
        {"content_disposition": 'form-data; name="id"', "body": "${! this.id }"},
        {
            "content_type": "${! this.type }",
            "content_disposition": 'form-data; name="file"; filename="a.txt"',
            "body": "${! this.text }",
        },
    ]
    body = r'{"id":7,"type":"text/plain\r\nX-Forged: 1","text":"hello"}'
    eddy(PROXY, client(multipart=parts)).post(body)
    sent = upstream.only_request
    form = email.message_from_string(f"Content-Type: {sent.headers['Content-Type']}\n\n{sent.text}")
    field, file = form.get_payload()
    assert (field.keys(), field.get_payload()) == (["Content-Disposition"], "7")
    assert (file.get_filename(), file.get_payload(), file["X-Forged"]) == ("a.txt", "hello", None)


@pytest.mark.usefixtures("http_version")
def test_a_dump_shows_bodies_and_hides_credentials(eddy, upstream):
    upstream.answer(Reply(201, "made", {"Set-Cookie": "id=hunter2"}))
    fields = client(
        url=f"{upstream.url}/post?api_key=hunter2",
        headers={"X-Api-Key": "hunter2", "X-Kind": "order"},
        dump_request_log_level="INFO",
    )
    server = eddy(PROXY, fields)
    server.post("asked")
    line = server.await_log("http request")
    assert (line["request_body"], line["status"], line["response_body"]) == ("asked", "201", "made")
    assert "X-Kind: order" in line["request_headers"]
    assert "hunter2" not in server.log


@pytest.mark.parametrize(
    ("field", "status", "said"),
    [
        ("oauth: {enabled: false, consumer_key: ''}", 0, ""),
        ("dump_request_log_level: '', proxy_url: '', multipart: [], jwt: {claims: {}}", 0, ""),
        ("transport: {max_idle_connections: 10}", 0, "has no effect"),
        ("digest_auth: {enabled: true}", 1, "does not support"),
        ("transport: {}, tls: {enable_renegotiation: False}", 0, ""),
        ("tls: {enable_renegotiation: true}", 1, "does not renegotiate"),
    ],
)
def test_what_eddy_lacks_is_accepted_only_switched_off(eddy, field, status, said):
    done = eddy.lint(f"output: {{http_client: {{url: 'http://127.0.0.1:1', {field}}}}}")
    assert done.returncode == status
    assert said in done.stderr if said else done.stderr == ""
