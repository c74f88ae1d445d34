"""A multipart request is a batch for whatever reads it, and one body for whatever does not."""

import gzip

import pytest

from gateways import GATEWAY, client, limits
from harness import Reply, assert_problem
from harness.forms import FORM, Part, form, parts_of
from pipelines import ECHO, PROXY, PROXY_WITH_ARCHIVE, mapped

pytestmark = pytest.mark.usefixtures("http_version")

PARTS = [
    Part("title", b"hello"),
    Part("photo", b"\x00\xff\r\n--edgeless\r\n--\r\n\n", "a; b.png", "image/png"),
    Part("empty", b""),
    Part("title", b"again\r\n"),
    Part("unchosen", b"", "", "application/octet-stream"),
]
DESCRIBE = """
    root = [
        @http_server_part_name,
        @http_server_part_filename,
        @http_server_part_content_type,
        content().length(),
        @"X-Shared",
    ]
"""


def test_each_part_is_a_message_with_its_name_file_name_and_type(eddy):
    config = mapped(DESCRIBE, ECHO.replace("sync_response: {}", "file: {path: parts.jsonl}"))
    assert eddy(config).post(form(*PARTS), headers=FORM | {"X-Shared": "1"}).status == 200
    assert eddy.json_lines("parts.jsonl") == [
        [part.name, part.filename, part.content_type, len(part.body), "1"] for part in PARTS
    ]


def test_no_caller_can_forge_a_parts_keys(eddy):
    proxy = eddy(mapped(DESCRIBE))
    response = proxy.post(form(a="1"), "/post?http_server_part_filename=forged", FORM)
    assert response.json() == ["a", None, None, 1, None]


@pytest.mark.parametrize(
    "config", [GATEWAY, PROXY, mapped('meta "X-A" = "1"', GATEWAY)], ids=["forward", "url", "meta"]
)
@pytest.mark.parametrize("size", [5, 2_000_000])
def test_a_body_that_is_only_forwarded_stays_whole(eddy, upstream, config, size):
    body = b"preamble\r\n" + form(*PARTS, large=b"a" * size) + b"epilogue"
    proxy = eddy(config, limits(max_parts=2, max_body_bytes=100_000))
    assert proxy.post(body, headers=FORM).status == 200
    assert upstream.only_request.body == body
    assert upstream.only_request.headers["Content-Type"] == FORM["Content-Type"]


@pytest.mark.parametrize(
    ("config", "settings"),
    [(GATEWAY, {}), (PROXY, client(batch_as_multipart=True))],
    ids=["forward_request", "batch_as_multipart"],
)
def test_parts_are_rejoined_after_a_mapping(eddy, upstream, config, settings):
    mapping = 'root = if @http_server_part_name == "card" { "****" } else { content() }'
    proxy = eddy(mapped(mapping, config), settings)
    assert proxy.post(form(*PARTS, card="4111"), headers=FORM).status == 200
    assert parts_of(upstream.only_request) == [*PARTS, Part("card", b"****")]


def test_a_form_stays_a_form_when_all_parts_but_one_are_deleted(eddy, upstream):
    mapping = 'root = if @http_server_part_name == "card" { deleted() } else { content() }'
    eddy(mapped(mapping, GATEWAY)).post(form(card="4111", name="ada"), headers=FORM)
    assert parts_of(upstream.only_request) == [Part("name", b"ada")]


def test_a_mapping_that_reads_only_a_parts_name_still_sees_parts(eddy, upstream):
    mapping = 'root = if @http_server_part_name == "card" { deleted() }'
    eddy(mapped(mapping, GATEWAY)).post(form(card="4111", name="ada"), headers=FORM)
    assert parts_of(upstream.only_request) == [Part("name", b"ada")]


def test_a_gzipped_form_is_split_and_rejoined_plain(eddy, upstream):
    proxy = eddy(mapped("root = content().uppercase()", GATEWAY))
    proxy.post(gzip.compress(form(a="x", b="y")), headers=FORM | {"Content-Encoding": "gzip"})
    assert parts_of(upstream.only_request) == [Part("a", b"X"), Part("b", b"Y")]
    assert "Content-Encoding" not in upstream.only_request.headers


def test_one_failed_part_keeps_the_whole_form_back(eddy, upstream):
    proxy = eddy(mapped("root = this", GATEWAY))
    assert_problem(proxy.post(form(a="{}", b="not JSON"), headers=FORM), 400)
    assert upstream.requests == []


def test_several_messages_make_a_multipart_response(eddy):
    response = eddy(mapped("root = content()")).post(form(*PARTS), headers=FORM)
    assert parts_of(response) == PARTS


def test_parts_sent_singly_get_their_answers_in_one_response(eddy, upstream):
    response = eddy(mapped("root = content()", PROXY)).post(form(a="1", b="2"), headers=FORM)
    assert upstream.bodies == ["1", "2"]
    assert [part.body for part in parts_of(response)] == [b"up:1", b"up:2"]


def test_an_upstreams_multipart_answer_is_relayed_as_it_is(eddy, upstream):
    kind = {"Content-Type": "multipart/byteranges; boundary=edge"}
    upstream.answer(Reply(206, form(*PARTS), kind))
    response = eddy(GATEWAY).get("/")
    assert (response.body, response.headers["Content-Type"]) == (form(*PARTS), kind["Content-Type"])


def test_any_multipart_type_and_a_quoted_boundary_are_understood(eddy):
    body = b"ignored\r\n--a b\r\n\r\none\r\n--a b  \r\nX-A: 1\r\n\r\ntwo\r\n--a b--\r\nignored"
    headers = {"Content-Type": 'Multipart/Mixed; charset=utf-8; Boundary="a b"'}
    response = eddy(mapped("root = content()")).post(body, headers=headers)
    assert [part.body for part in parts_of(response)] == [b"one", b"two"]


def test_a_malformed_form_gets_400_and_too_many_parts_413(eddy, upstream):
    proxy = eddy(mapped("root = content()", GATEWAY), limits(max_parts=2))
    for body in [b"", b"no boundary", form(a="1")[:-10], b"--edge\r\nno colon\r\n\r\n\r\n--edge--"]:
        assert_problem(proxy.post(body, headers=FORM), 400)
    assert_problem(proxy.post(form(a="1"), headers={"Content-Type": "multipart/form-data"}), 400)
    problem = assert_problem(proxy.post(form(a="1", b="2", c="3"), headers=FORM), 413)
    assert "max_parts" in problem["detail"]
    assert upstream.requests == []
    assert proxy.post(form(a="1", b="2"), headers=FORM).status == 200


@pytest.mark.parametrize(
    ("body", "status"),
    [(form(file=bytes(2_000_000)), 413), (b"no boundary", 400)],
    ids=["large", "broken"],
)
def test_a_form_that_the_archive_will_refuse_is_not_proxied(
    eddy, mock_kafka, upstream, body, status
):
    assert_problem(eddy(PROXY_WITH_ARCHIVE).post(body, headers=FORM), status)
    assert upstream.requests == []


def test_a_mapped_body_keeps_its_subtype_and_its_parts_headers(eddy, upstream):
    related = {"Content-Type": 'multipart/related; boundary=edge; start="<root>"'}
    body = "--edge\r\nContent-ID: <root>\r\n\r\nhello\r\n--edge--\r\n"
    eddy(mapped("root = content().uppercase()", GATEWAY)).post(body, headers=related)
    sent = upstream.only_request
    assert sent.headers["Content-Type"].startswith("multipart/related;")
    assert sent.headers["Content-Type"].endswith('start="<root>"')
    assert b"Content-ID: <root>" in sent.body
    assert [part.body for part in parts_of(sent)] == [b"HELLO"]


def test_try_forwards_a_form_as_one_request(eddy, upstream):
    call = {"http": {"url": upstream.url, "forward_request": True}}
    steps = [{"try": [{"mapping": "root = content().uppercase()"}, call]}]
    eddy(ECHO, {"pipeline.processors": steps}).post(form(a="one", b="two"), headers=FORM)
    assert [part.body for part in parts_of(upstream.only_request)] == [b"ONE", b"TWO"]
