"""Which response a caller gets when all goes well."""

import gzip

import pytest

from harness import assert_problem, stays
from pipelines import ECHO, PROXY, mapped, under

RESPONSE = "input.http_server.sync_response"

CAPTURE_THEN_SEND = """
    input:
      http_server: {}
    pipeline:
      processors:
        - mapping: root.id = uuid_v4()
        - sync_response: {}
        - mapping: root = this.id
    output:
      http_client:
        url: ${UPSTREAM}
"""


def assert_empty_200(response):
    assert (response.status, response.body) == (200, b"")
    assert "Content-Type" not in response.headers


@pytest.mark.usefixtures("http_version")
def test_without_a_response_the_caller_gets_an_empty_200(eddy):
    config = """
        input:
          http_server:
            sync_response: {status: "201"}
        output:
          drop: {}
    """
    assert_empty_200(eddy(config).post("hello"))


@pytest.mark.usefixtures("http_version")
def test_an_upstream_answer_is_not_a_response_unless_it_is_propagated(eddy, upstream):
    assert_empty_200(eddy(PROXY, {"output.http_client.propagate_response": False}).post("hello"))
    assert upstream.bodies == ["hello"]


@pytest.mark.usefixtures("http_version")
def test_a_deleted_message_gets_an_empty_200_and_reaches_no_output(eddy, upstream):
    assert_empty_200(eddy(mapped("root = deleted()", PROXY)).post("hello"))
    assert upstream.requests == []


@pytest.mark.usefixtures("http_version")
def test_a_captured_response_outlives_the_deletion_of_its_message(eddy, upstream):
    proxy = eddy(CAPTURE_THEN_SEND, {"pipeline.processors.2.mapping": "root = deleted()"})
    assert list(proxy.post().json()) == ["id"]
    assert upstream.requests == []


def test_a_captured_response_waits_for_the_output(eddy, upstream):
    upstream.hold()
    caller = eddy(CAPTURE_THEN_SEND).begin()
    upstream.await_requests(1)
    assert stays(caller.is_waiting)
    upstream.release()
    assert caller.response().json() == {"id": upstream.only_request.text}


@pytest.mark.usefixtures("http_version")
def test_a_captured_response_is_discarded_when_the_output_fails(eddy, upstream):
    upstream.stop()
    assert_problem(
        eddy(CAPTURE_THEN_SEND, {"output.http_client.retries": 0}, ready=False).post(), 502
    )


@pytest.mark.usefixtures("http_version")
def test_of_several_responses_the_last_counts(eddy):
    proxy = eddy("""
        input:
          http_server: {}
        pipeline:
          processors:
            - sync_response: {}
            - mapping: root = "second"
            - sync_response: {}
            - mapping: root = "last"
        output:
          sync_response: {}
    """)
    assert proxy.post("first").text == "last"


@pytest.mark.parametrize(
    ("mapping", "content_type"),
    [
        ('meta only = "metadata"', "application/vnd.order+json; v=2"),
        ("root.b = this.a", "application/json"),
        ("root = content().uppercase()", "application/octet-stream"),
    ],
)
@pytest.mark.usefixtures("http_version")
def test_the_content_type_follows_the_body(eddy, mapping, content_type):
    headers = {"Content-Type": "application/vnd.order+json; v=2"}
    response = eddy(mapped(mapping)).post('{"a":1}', headers=headers)
    assert response.headers["Content-Type"] == content_type


@pytest.mark.usefixtures("http_version")
def test_a_body_of_no_declared_type_is_an_octet_stream(eddy):
    assert eddy(ECHO).post("hello").headers["Content-Type"] == "application/octet-stream"


@pytest.mark.usefixtures("http_version")
def test_gzip_is_decoded_for_a_processor_that_reads_the_body(eddy):
    body = gzip.compress(b'{"a":"plain"}')
    response = eddy(mapped("root = this.a")).post(body, headers={"Content-Encoding": "gzip"})
    assert response.text == "plain"
    assert "Content-Encoding" not in response.headers


@pytest.mark.usefixtures("http_version")
def test_gzip_is_left_alone_when_nothing_reads_the_body(eddy):
    body = gzip.compress(b"packed")
    response = eddy(mapped('meta a = "b"')).post(body, headers={"Content-Encoding": "gzip"})
    assert (response.body, response.headers["Content-Encoding"]) == (body, "gzip")


@pytest.mark.parametrize(
    "body", [b"not gzip", gzip.compress(b"a" * 99)[:-9]], ids=["not gzip", "cut short"]
)
@pytest.mark.usefixtures("http_version")
def test_broken_gzip_is_the_callers_fault(eddy, body):
    proxy = eddy(mapped("root = content().uppercase()"))
    assert_problem(proxy.post(body, headers={"Content-Encoding": "gzip"}), 400)


@pytest.mark.usefixtures("http_version")
def test_status_and_headers_are_interpolated(eddy):
    headers = {"Content-Type": "text/csv", "Location": "/orders/${! this.id }"}
    proxy = eddy(ECHO, under(RESPONSE, status="${! this.status }", headers=headers))
    response = proxy.post('{"status":201,"id":7}', headers={"Content-Type": "application/json"})
    assert response.status == 201
    assert response.headers["Content-Type"] == "text/csv"
    assert response.headers["Location"] == "/orders/7"


@pytest.mark.parametrize("status", [204, 304])
def test_a_status_that_has_no_body_drops_it(eddy, status):
    caller = eddy(ECHO, {f"{RESPONSE}.status": status}).connect()
    assert [caller.post("dropped").status for _ in range(2)] == [status, status]
    caller.half_close()
    assert caller.rest() == b""


@pytest.mark.parametrize("status", ["abc", "99", "100", "1000", ""])
@pytest.mark.usefixtures("http_version")
def test_an_impossible_status_is_a_server_error(eddy, status):
    proxy = eddy(ECHO, {f"{RESPONSE}.status": "${! content() }"})
    assert_problem(proxy.post(status), 500, 502)


@pytest.mark.usefixtures("http_version")
def test_a_header_whose_interpolation_fails_is_left_out(eddy):
    headers = {"X-Broken": "${! this.a }", "X-Fine": "yes"}
    response = eddy(ECHO, under(RESPONSE, headers=headers)).post("not JSON")
    assert (response.status, response.headers["X-Fine"]) == (200, "yes")
    assert "X-Broken" not in response.headers


@pytest.mark.usefixtures("http_version")
def test_a_line_break_in_a_value_cannot_add_a_header(eddy):
    proxy = eddy(ECHO, under(RESPONSE, headers={"X-Echo": "${! content() }"}))
    assert "X-Added" not in proxy.post("a\r\nX-Added: yes").headers


@pytest.mark.usefixtures("http_version")
def test_metadata_headers_pick_keys_by_prefix_and_pattern(eddy):
    mapping = (
        'meta "X-Count" = 5\nmeta "X-Both" = "metadata"\nmeta Trace7 = {"a": 1}\nmeta Other = 1'
    )
    filters = {"include_prefixes": ["X-"], "include_patterns": ["^Trace[0-9]$"]}
    settings = under(RESPONSE, metadata_headers=filters, headers={"X-Both": "config"})
    headers = eddy(mapped(mapping), settings).post().headers
    assert [headers[name] for name in ("X-Count", "X-Both", "Trace7")] == [
        "5",
        "metadata",
        '{"a":1}',
    ]
    assert "Other" not in headers


@pytest.mark.usefixtures("http_version")
def test_metadata_headers_reflect_no_query_value_cookie_or_stale_length(eddy):
    settings = {f"{RESPONSE}.metadata_headers.include_patterns": [".*"]}
    proxy = eddy(mapped('root = "a longer body than was sent"'), settings)
    response = proxy.post("x", "/post?X-Query=1", {"X-Header": "2", "Cookie": "X-Cookie=3"})
    assert response.text == "a longer body than was sent"
    assert response.headers["X-Header"] == "2"
    assert "X-Query" not in response.headers
    assert "X-Cookie" not in response.headers
