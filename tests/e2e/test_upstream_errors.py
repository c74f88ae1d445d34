"""What a service says about a failure, and who gets to read it."""

import gzip
import json

import pytest

from flows import call, processing
from gateways import CHUNKED, client
from harness import Raw, Reply, assert_problem, chunk
from journals import SPOOL, stop, stranded
from pipelines import ECHO, PROXY

SENDER = PROXY.replace("propagate_response: true", "")
FROM_STDIN = """
    input:
      stdin: {}
    output:
      http_client: {url: "${UPSTREAM}"}
    error_handling:
      dead_letter:
        file: {path: dead.jsonl}
"""
TEXT = "unknown column zz"
SHOW_ERROR = {"catch": [{"mapping": "root = error()"}]}


def test_the_text_is_in_the_dead_letter_and_not_in_the_log(eddy, upstream):
    upstream.answer(Reply(400, f"{TEXT}\n"))
    ended = eddy.run(FROM_STDIN, stdin="a\n")
    assert eddy.json_lines("dead.jsonl")[0]["error"] == f"{upstream.url} answered 400: {TEXT}"
    assert "answered 400" in ended.stderr
    assert TEXT not in ended.stderr


@pytest.mark.usefixtures("http_version")
def test_the_text_is_in_a_journal_entry_that_is_set_aside(eddy, upstream):
    upstream.answer(Reply(400, TEXT))
    proxy = eddy(SPOOL)
    proxy.post("a")
    proxy.await_log_line("moving a message aside")
    stop(proxy)
    assert stranded(eddy)[0]["error"].endswith(TEXT)
    assert TEXT not in proxy.log


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        (Reply(500, TEXT), f"500: {TEXT}"),
        (Reply(400, gzip.compress(TEXT.encode()), {"Content-Encoding": "gzip"}), f"400: {TEXT}"),
        (Reply(400, "é" * 100_000), f"400: {'é' * 1000}..."),
        (Reply(400, b"\xff\xfe\xfd"), "answered 400"),
        (Reply(400), "answered 400"),
    ],
    ids=["plain", "gzip", "long", "binary", "empty"],
)
@pytest.mark.usefixtures("http_version")
def test_error_gives_the_start_of_the_text(eddy, upstream, reply, ending):
    upstream.answer(reply)
    assert eddy(ECHO, processing(call(upstream), SHOW_ERROR)).post().text.endswith(ending)


def test_an_error_page_that_never_ends_is_quoted_as_far_as_it_came(eddy, upstream):
    upstream.take_over()
    caller = eddy(ECHO, processing(call(upstream), SHOW_ERROR)).begin()
    upstream.next_call().send_head(CHUNKED, 400).send(chunk(TEXT))
    assert caller.response().text.endswith(TEXT)


@pytest.mark.usefixtures("http_version")
def test_a_caller_does_not_read_the_text(eddy, upstream):
    upstream.answer(Reply(400, TEXT))
    for proxy in eddy(SENDER), eddy(ECHO, processing(call(upstream))):
        assert TEXT not in json.dumps(assert_problem(proxy.post(), 502))
        proxy.await_log_line("request failed")
        assert TEXT not in proxy.log


@pytest.mark.usefixtures("http_version")
def test_a_drop_on_pattern_matches_with_or_without_the_text(eddy, upstream):
    upstream.answer(Reply(404, "gone"), Reply(400, TEXT), Reply(400, "other"))
    output = {"http_client": {"url": upstream.url}}
    dropping = {"error_patterns": ["answered 404$", TEXT], "output": output}
    proxy = eddy(json.dumps({"input": {"http_server": {}}, "output": {"drop_on": dropping}}))
    assert [proxy.post().status for _ in range(3)] == [200, 200, 502]


def with_oauth2(endpoint):
    secret = {"client_key": "a", "client_secret": "hunter2"}
    return client(oauth2={"enabled": True, "token_url": endpoint.url, **secret})


@pytest.mark.usefixtures("http_version")
def test_a_token_endpoints_codes_are_logged_without_its_text(eddy, upstream, second_upstream):
    second_upstream.answer(
        Reply(400, json.dumps({"error": "invalid_scope", "error_description": "hunter2"})),
        Reply(401, json.dumps({"error": "invalid_client"})),
    )
    proxy = eddy(SENDER, with_oauth2(second_upstream))
    assert_problem(proxy.post(), 502)
    proxy.await_log_line("answered 401: invalid_scope, invalid_client")
    assert "hunter2" not in proxy.log


@pytest.mark.usefixtures("http_version")
def test_a_token_endpoint_may_redirect_within_its_origin(eddy, upstream, second_upstream):
    token = Reply(body=json.dumps({"access_token": "t"}))
    second_upstream.answer(Reply(308, "", {"Location": "/token/"}), token)
    assert eddy(SENDER, with_oauth2(second_upstream)).post().status == 200
    assert upstream.only_request.headers["Authorization"] == "Bearer t"


UNPARSEABLE = [
    (b"HTTP/1.1 200 OK\nContent-Length: 0\n\n", "bare line feed"),
    (b"SSH-2.0-OpenSSH_9.2p1\r\n", "not that of HTTP/1.0 or 1.1"),
    (b"OK\n", "not that of HTTP/1.0 or 1.1"),
    (b'{"ok":true}\n', "not that of HTTP/1.0 or 1.1"),
    (b"HTTP/1.1 200 OK\r\nA B: 1\r\n\r\n", "no valid name"),
    (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n\r\n", "bad chunk"),
]


@pytest.mark.parametrize(("answer", "cause"), UNPARSEABLE)
@pytest.mark.usefixtures("http_version")
def test_a_request_whose_answer_cannot_be_parsed_is_sent_once(eddy, upstream, answer, cause):
    upstream.answer(Raw(answer, close=False))
    proxy = eddy(PROXY, client(verb="GET"))
    assert_problem(proxy.post(), 502)
    proxy.await_log_line(cause)
    assert len(upstream.requests) == 1

    eddy.run(FROM_STDIN, stdin="a\n")
    assert cause in eddy.json_lines("dead.jsonl")[0]["error"]
    assert len(upstream.requests) == 2


@pytest.mark.parametrize(("answer", "sent"), [(b"OK\n", 1), (b"HTT", 2), (b"HTTP/1.1 2", 2)])
@pytest.mark.usefixtures("http_version")
def test_only_what_may_be_the_start_of_http_counts_as_cut_off(eddy, upstream, answer, sent):
    upstream.answer(Raw(answer, close=True))
    proxy = eddy(PROXY, client(verb="GET", retries=1, retry_period="1ms"))
    assert_problem(proxy.post(), 502)
    assert len(upstream.requests) == sent


SECRET = "sk_live/SECRET+1234567890"


@pytest.mark.parametrize(
    "fields",
    [
        {"headers": {"Authorization": f"Bearer {SECRET}"}},
        {"headers": {"X-Api-Key": SECRET}},
        {"headers": {"Cookie": f'a=1; sid="{SECRET}"'}},
        {"url": "/?page=first&api_key=sk_live%2FSECRET%2B1234567890"},
        {"basic_auth": {"enabled": True, "username": "first", "password": SECRET}},
        {"basic_auth": {"enabled": True, "username": SECRET}},
    ],
    ids=["bearer", "key", "cookie", "query", "password", "key as user"],
)
@pytest.mark.usefixtures("http_version")
def test_a_credential_that_was_sent_is_masked_in_the_text(eddy, upstream, fields):
    escaped = SECRET.replace("/", "\\/")
    upstream.answer(Reply(400, f'{{"message":"first {SECRET} is bad, as is {escaped}"}}'))
    fields = {**fields, "url": upstream.url + fields.get("url", "")}
    shown = eddy(ECHO, processing(call(upstream, **fields), SHOW_ERROR)).post().text
    assert shown.endswith('{"message":"first *** is bad, as is ***"}')


def test_a_dead_letter_has_no_credential_by_value_or_by_name(eddy, upstream):
    upstream.answer(Reply(400, json.dumps({"message": f"Invalid {SECRET}", "password": "other"})))
    headers = f'headers: {{Authorization: "Bearer {SECRET}"}}, url:'
    eddy.run(FROM_STDIN.replace("url:", headers), stdin="a\n")
    error = eddy.json_lines("dead.jsonl")[0]["error"]
    assert error.endswith('{"message": "Invalid ***", "password": "***"}')
