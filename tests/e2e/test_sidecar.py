"""`configs/sidecar.yaml` against Kafka: its records hold no secret, and are true to the request."""

import base64
import gzip
import json

import pytest

from flows import call, processing
from harness import ROOT, Reply, eventually, free_port
from harness.forms import FORM, form
from journals import stop, stored_bytes
from pipelines import ARCHIVE, PROXY_WITH_ARCHIVE

SIDECAR = ROOT / "configs/sidecar.yaml"
JSON = {"Content-Type": "application/json"}
URLENCODED = {"Content-Type": "application/x-www-form-urlencoded"}


class Archived:
    """Sends requests through the sidecar, and finds the record of each."""

    def __init__(self, eddy, kafka, settings):
        port = free_port()
        self.proxy = eddy(SIDECAR, settings, ADDRESS=f"127.0.0.1:{port}")
        self.front, self.kafka = self.proxy.client(port), kafka

    def __call__(self, body="", target="/", headers=()):
        wanted = self.front.post(body, target, headers).headers["X-Request-Id"]

        def found():
            return [one for one in map(json.loads, self.kafka.values()) if one["id"] == wanted]

        return eventually(found, "the record")[0]


@pytest.fixture
def sidecar(eddy, upstream, kafka):
    upstream.handler = lambda _: Reply(body="ok")
    return lambda settings=None: Archived(eddy, kafka, settings)


def body_of(side):
    return base64.b64decode(side["body"]) if "body_encoding" in side else side["body"].encode()


def test_credentials_in_requests_are_masked(eddy, sidecar, upstream, kafka):
    archived = sidecar()
    for headers, body, path in [
        (URLENCODED, b"name=Jos\xe9&password=@", "password"),
        (URLENCODED, b"user%5Bpassword%5D=@&a=1", "user[password]"),
        (JSON, b'{"user": {"new_password": "@"}}', "user.new_password"),
        ({}, b'{"client_secret": "@"}', "client_secret"),
        (FORM, form(name="ada", password="@"), "password"),
        ({"Content-Type": "text/xml"}, b"<a><w:Password>@</w:Password></a>", "a.Password"),
    ]:
        sent = body.replace(b"@", b"hunter2")
        record = archived(sent, headers=headers)
        assert upstream.requests[-1].body == sent
        assert body_of(record["request"]) == body.replace(b"@", b"***")
        assert (record["request"]["body_size"], record["redacted"]) == (
            len(sent),
            [f"request.body.{path}"],
        )
        assert "body_truncated" not in record["request"]
    record = archived('{"Password":["hunter2"],"password":123456}', headers=JSON)
    assert record["request"]["body"] == '{"Password":"***","password":"***"}'
    assert b"hunter2" not in stored_bytes(eddy) + "".join(kafka.values()).encode()


def test_credentials_in_answers_and_heads_are_masked(sidecar, upstream):
    location = "https://app/cb?code=@&state=1#access_token=@"
    answer = '{"refresh_token":"@","token_type":"Bearer"}'
    upstream.handler = lambda _: Reply(
        302,
        gzip.compress(answer.replace("@", "hunter2").encode()),
        JSON | {"Location": location.replace("@", "hunter2"), "Content-Encoding": "gzip"},
    )
    headers = dict.fromkeys(["Authorization", "X-Session-Id", "X-Amzn-Oidc-Data"], "hunter2")
    target = "/f;jsessionid=@/a?sig=@&a=1&X-Amz-Signature=@&next=%2Fb%3Ftoken%3D@"
    record = sidecar()("", target.replace("@", "hunter2"), headers)
    assert "hunter2" not in json.dumps(record)
    assert record["request"]["target"] == target.replace("@", "***")
    assert record["request"]["query"] == "a=1"
    assert record["request"]["headers"]["X-Session-Id"] == "***"
    assert record["response"]["headers"]["Location"] == location.replace("@", "***")
    assert record["response"]["body"] == answer.replace("@", "***")
    assert record["redacted"] == [
        "request.headers.Authorization",
        "request.headers.X-Amzn-Oidc-Data",
        "request.headers.X-Session-Id",
        "request.target.X-Amz-Signature",
        "request.target.jsessionid",
        "request.target.next.token",
        "request.target.sig",
        "response.body.refresh_token",
        "response.headers.Location",
    ]


def test_the_request_is_recorded_as_it_was_sent(sidecar):
    archived = sidecar({"public_names": ["design_token"]})
    query = "page_token=p2&max_tokens=5&token_type=a&limit=5&design_token=d"
    record = archived("", f"/items?{query}")
    assert (record["request"]["query"], record["redacted"]) == (query, [])
    assert (record["version"], record["client_ip"]) == (2, "127.0.0.1")
    assert (record["request"]["scheme"], record["request"]["protocol"]) == ("http", "HTTP/1.1")
    for target in ["/files/a%2Fb", "/cars;color=red//x", "/a?", "/a?b&&c=%zz;d=1+2"]:
        assert archived("", target)["request"]["target"] == target


def test_a_decoded_body_agrees_with_its_headers(sidecar):
    request = sidecar()(gzip.compress(b"tea"), headers={"Content-Encoding": "gzip"})["request"]
    assert (request["body"], request["body_wire_encoding"]) == ("tea", "gzip")
    assert "Content-Encoding" not in request["headers"]


def test_a_relayed_error_has_an_id_to_quote(sidecar, upstream):
    archived = sidecar()
    upstream.handler = lambda _: Reply(500)
    assert archived()["response"]["status"] == 500
    upstream.handler = lambda _: Reply(500, "", {"X-Request-Id": "theirs"})
    assert archived.front.post().headers.all("X-Request-Id") == ["theirs"]


def test_what_cannot_be_redacted_is_left_out_and_marked(sidecar, upstream):
    archived = sidecar()
    for headers in [JSON, {"Content-Encoding": "secret"}]:
        record = archived("{password: hunter2}", headers=headers)
        assert upstream.requests[-1].text == "{password: hunter2}"
        assert (record["request"]["body"], record["request"]["body_truncated"]) == ("", True)
        assert record["redacted"] == ["request.body"]


@pytest.mark.parametrize("padding", [0, 300_000])
def test_a_body_is_masked_before_it_is_cut(sidecar, padding):
    more = {"fields": ["ssn"], "patterns": [r"\d{16}"]}
    archived = sidecar({"output.tap.max_body": 38, "output.tap.redact": more})
    body = json.dumps({"token": "x" * 99, "ssn": 1, "n": "4" * 16, "rest": " " * padding})
    request = archived(body, headers=JSON)["request"]
    assert request["body"] == '{"token": "***", "ssn": "***", "n": "*'
    assert (request["body_size"], request["body_truncated"]) == (len(body), True)


def test_more_fields_are_hidden_everywhere_and_credentials_stay_masked(sidecar):
    archived = sidecar({"output.tap.redact": {"fields": ["ssn"], "action": "remove"}})
    request = archived('{"ssn":1,"pwd":2}', "/?ssn=1&token=2&a=3", {"Ssn": "1"})["request"]
    assert (request["body"], request["target"]) == ('{"pwd":"***"}', "/?token=***&a=3")
    assert (request["query"], "Ssn" in request["headers"]) == ("a=3", False)


def test_bodies_can_be_kept_whole(sidecar):
    archived = sidecar({"output.tap.redact.credentials": False})
    request = archived("{password: 1}", "/?token=2", JSON)["request"]
    assert (request["body"], request["target"]) == ("{password: 1}", "/?token=***")


def test_what_the_pipeline_removed_is_masked_in_the_target(sidecar):
    edit = {"mapping": "meta email = deleted()\nmeta limit = @limit.number(10)"}
    archived = sidecar({"input.http_server.path": "/r/{token}/", "pipeline.processors": [edit]})
    record = archived("", "/r/h%75nter2/x?email=ada&limit=5")
    assert record["request"]["target"] == "/r/***/x?email=***&limit=5"
    assert (record["request"]["path"], record["request"]["query"]) == ("/r/-/x", "limit=5")
    assert record["redacted"] == ["request.target.email", "request.target.token"]


def test_a_backlog_outlives_the_archives_own_mask(eddy, upstream, mock_kafka):
    mock_kafka.down()
    mask = {"output.tap.archive.processors": [{"mutation": "root.request.body = null"}]}
    mask["output.tap.archive.spool.output.kafka.key"] = "${! this.id }"
    earlier = Archived(eddy, mock_kafka, mask)
    assert earlier.front.post("tea").status == 200
    stop(earlier.proxy)
    mock_kafka.up()
    Archived(eddy, mock_kafka, None)
    (stored,) = eventually(mock_kafka.records, "the record")
    record = json.loads(stored.value)
    assert (record["request"]["body"], record["id"]) == (None, stored.key.decode())


def test_a_proxys_copy_has_no_credential_among_its_headers(eddy, upstream, kafka):
    secret = dict.fromkeys(["X-Session-Id", "X-Amzn-Oidc-Data", "X-Amz-Signature"], "hunter2")
    secret |= {"Referer": "https://a/?code=hunter2", "X-Who": "eyJhbGciOiJub25lIn0.e30.hunter2"}
    eddy(PROXY_WITH_ARCHIVE).post("tea", headers=secret | {"X-Page-Token": "p2"})
    headers = kafka.only_record().headers
    assert ("hunter2" in str(headers), headers["X-Page-Token"]) == (False, "p2")


def test_an_extracted_url_with_a_credential_is_no_header_of_a_record(eddy, upstream, kafka):
    upstream.answer(Reply(201, "", {"Location": "/a?sig=hunter2", "Link": "/a?page=2"}))
    lookup = call(upstream, extract_headers={"include_prefixes": ["l"]})
    eddy(ARCHIVE, processing(lookup)).post("tea")
    headers = kafka.only_record().headers
    assert ("hunter2" in str(headers), headers["link"]) == (False, "/a?page=2")
