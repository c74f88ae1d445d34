"""The `redact` processor in a proxy. The formats' details have unit tests."""

import gzip
import hmac
import json

import pytest

from flows import call, processing
from harness import Reply, assert_problem
from harness.forms import FORM, Part, form, parts_of
from pipelines import ECHO

FORWARD = """
    input:
      http_server: {allowed_verbs: [GET, POST]}
    output:
      http_client: {url: "${UPSTREAM}", forward_request: true, propagate_response: true}
"""
JSON = {"Content-Type": "application/json"}
SSN = {"redact": {"fields": ["ssn"]}}


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", b'{"z": 1.50, "a": {"SSN": "@"}, "n": "Jos\xe9"}'),
        ("application/x-ndjson", b'{"ssn":"@"}\r\n{"a":[{"ssn":"@"}]}\n'),
        ("text/event-stream", b'event: e\ndata: {"ssn":\ndata: "@"}\n\ndata: [DONE]\n\n'),
        ("application/x-www-form-urlencoded", b"n=Jos\xe9&u%5Bssn%5D=@&a=1"),
        ("application/x-www-form-urlencoded", b'{"ssn": "@"}'),
        ("text/xml", b"<?xml version='1.0'?><a ssn='@'><p:ssn>@</p:ssn></a>"),
        (FORM["Content-Type"], form(Part("f", b"\x00\xff", "a.bin"), ssn="@", j='{"ssn":"@"}')),
        ("application/json", b'{"j": "{\\"ssn\\": \\"@\\"}", "u": "/p?ssn=@&a=1"}'),
        ("application/json", b'{"cut": [{"ssn": "@'),
    ],
)
def test_the_upstream_gets_every_byte_but_the_value(eddy, upstream, kind, body):
    proxy = eddy(FORWARD, processing(SSN))
    assert proxy.post(body.replace(b"@", b"078-05"), headers={"Content-Type": kind}).status == 200
    sent = upstream.only_request
    assert (sent.body, sent.headers["Content-Type"]) == (body.replace(b"@", b"***"), kind)


def test_a_compressed_body_is_decoded_only_if_it_changes(eddy, upstream):
    proxy = eddy(FORWARD, processing(SSN))
    bodies = [gzip.compress(b'{"ssn":1}'), gzip.compress(b'{"a":1}')]
    for body in bodies:
        proxy.post(body, headers=JSON | {"Content-Encoding": "gzip"})
    sent = [(one.body, one.headers.all("Content-Encoding")) for one in upstream.requests]
    assert sent == [(b'{"ssn":"***"}', []), (bodies[1], ["gzip"])]


def test_a_request_without_a_body_passes(eddy, upstream):
    assert eddy(FORWARD, processing(SSN)).get("/post", JSON).status == 200


def test_a_large_body_is_redacted_to_its_end(eddy, upstream):
    rows = [{"id": n, "ssn": n} for n in range(20_000)]
    eddy(FORWARD, processing(SSN)).post(json.dumps(rows), headers=JSON)
    assert upstream.only_request.json() == [row | {"ssn": "***"} for row in rows]


@pytest.mark.parametrize("strategy", ["reject", "none"])
@pytest.mark.parametrize(
    ("headers", "cause"),
    [(JSON, "not valid at byte 2"), ({"Content-Encoding": "secret"}, "Content-Encoding")],
)
def test_what_cannot_be_read_goes_no_further(eddy, upstream, strategy, headers, cause):
    proxy = eddy(FORWARD, processing(SSN, **{"error_handling.strategy": strategy}))
    assert cause in assert_problem(proxy.post("{ssn: 078}", headers=headers), 400)["detail"]
    assert (upstream.requests, "078}" in proxy.log) == ([], False)


def test_an_answer_that_cannot_be_read_is_not_the_callers_fault(eddy, upstream):
    upstream.answer(Reply(200, '{"ssn":1}', JSON), Reply(200, "{ssn:1}", JSON))
    proxy = eddy(ECHO, processing(call(upstream), SSN))
    assert proxy.post().text == '{"ssn":"***"}'
    assert_problem(proxy.post(), 502)


@pytest.mark.parametrize(("action", "left"), [("mask", [b"***", b"2"]), ("remove", [b"2"])])
def test_parts_that_were_split_keep_their_names(eddy, upstream, action, left):
    redact = {"redact": {"fields": ["ssn"], "action": action}}
    proxy = eddy(FORWARD, processing({"mapping": "root = content()"}, redact))
    proxy.post(form(ssn="1", a="2"), headers=FORM)
    assert [part.body for part in parts_of(upstream.only_request)] == left


def test_hashes_are_keyed(eddy):
    redact = {"fields": ["ssn"], "patterns": [r"\d{3}"], "action": "hash", "key": "k"}
    answer = eddy(ECHO, processing({"redact": redact})).post('{"ssn":123,"note":"is 123"}')
    digest = hmac.new(b"k", b"123", "sha256").hexdigest()
    assert answer.json() == {"ssn": digest, "note": f"is {digest}"}


def test_credentials_follow_the_configs_names(eddy):
    names = {"credential_names": ["mine"], "public_names": ["design_token"]}
    proxy = eddy(ECHO, processing({"redact": {"credentials": True}}, **names))
    given = {"password": 1, "mine": 2, "design_token": 3, "max_tokens": 4}
    assert proxy.post(json.dumps(given)).json() == given | {"password": "***", "mine": "***"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("{}", "nothing would be hidden"),
        ("{fields: [a], action: hash}", "hash needs a key"),
        ("{fields: [a], key: k}", "no use without action: hash"),
        ("{fields: [a, b..c]}", "entry 2: each step of a path is a whole name"),
        ("{fields: ['card*']}", "entry 1: each step of a path is a whole name"),
        ("{patterns: ['(']}", "entry 1: bad pattern: missing )"),
        (r'{patterns: ["\bx"]}', "single quotes"),
    ],
)
def test_settings_that_would_hide_nothing_are_refused(eddy, settings, cause):
    done = eddy.lint(f"pipeline: {{processors: [{{redact: {settings}}}]}}")
    assert (done.returncode, cause in done.stdout + done.stderr) == (1, True)


def test_underscores_count_only_at_the_ends_of_a_name(eddy):
    steps = [{"redact": {"fields": ["_id", "key", "zip_code"]}}]
    proxy = eddy(json.dumps({"routes": [{"processors": steps, "output": {"sync_response": {}}}]}))
    hidden, kept = ["_id", "ZipCode", "zip__code"], ["id", "_key", "key_", "zip_", "zipcodes", ""]
    answer = proxy.post(json.dumps(dict.fromkeys(hidden + kept, "x"))).json()
    assert answer == dict.fromkeys(hidden, "***") | dict.fromkeys(kept, "x")
