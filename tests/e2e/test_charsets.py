"""A body is read in the charset that it declares, and nothing is ever guessed or replaced."""

import base64
import gzip
import hashlib
import hmac
import json

import pytest

from harness import Reply, assert_problem
from harness.forms import FORM, Part, form, parts_of
from pipelines import ECHO, PROXY, mapped

pytestmark = pytest.mark.usefixtures("http_version")

BOM = "\ufeff"
FORWARD = {"output.http_client.forward_request": True}
URLENCODED = "application/x-www-form-urlencoded"


def labelled(media_type, charset="ISO-8859-1"):
    return {"Content-Type": f"{media_type}; charset={charset}"}


def chosen(**queries):
    """A mapping that answers with the query that the request's `?use=` names."""
    cases = "".join(f'  "{name}" => {query}\n' for name, query in queries.items())
    return mapped(f'root = match query("use") {{\n{cases}}}')


def ask(proxy, use, body, headers=None):
    return proxy.request("POST", f"/post?use={use}", body, headers=headers or {})


def test_json_is_read_in_its_charset(eddy):
    proxy = eddy(mapped("root = this"))
    for charset, codec, name in [
        ("ISO-8859-1", "latin-1", "Zoë"),
        ('"windows-1252"', "cp1252", "5 €"),
        ("Shift_JIS", "shift_jis", '表 "a"'),
        ("UTF-16", "utf-16", "😀"),
        ("utf-16be", "utf-16-be", "Zoë"),
        ("utf8", "utf-8", "Zoë"),
        ("ISO-8859-1", "utf-8-sig", "Zoë"),
    ]:
        body = json.dumps({"n": name}, ensure_ascii=False).encode(codec)
        answer = proxy.post(body, headers=labelled("application/json", charset))
        assert answer.json() == {"n": name}
    for codec in ("utf-8-sig", "utf-16", "utf-32"):
        assert proxy.post('{"n":"Zoë"}'.encode(codec)).json() == {"n": "Zoë"}


READERS = {
    "json": "json()",
    "string": '{"t": content().string()}',
    "upper": "content().uppercase()",
    "joined": '"<" + content()',
    "form": "content().parse_form_url_encoded()",
    "csv": "content().parse_csv()",
    "xml": "content().parse_xml()",
    "yaml": "content().parse_yaml()",
}


def test_every_kind_of_text_is_read_in_its_charset_and_without_a_mark(eddy):
    proxy = eddy(chosen(**READERS))
    for use, text, wanted in [
        ("string", "Zoë", '{"t":"Zoë"}'),
        ("upper", "Zoë", "ZOË"),
        ("joined", "Zoë", "<Zoë"),
        ("form", "n=Zoë", '{"n":"Zoë"}'),
        ("csv", "n\nZoë\n", '[{"n":"Zoë"}]'),
        ("xml", "<n>Zoë</n>", '{"n":"Zoë"}'),
        ("yaml", "n: Zoë", '{"n":"Zoë"}'),
    ]:
        assert ask(proxy, use, text.encode("latin-1"), labelled("text/plain")).text == wanted
        assert ask(proxy, use, (BOM + text).encode()).text == wanted
        assert ask(proxy, use, text.encode("utf-16")).text == wanted


def test_the_escapes_of_a_form_are_in_its_charset(eddy):
    proxy = eddy(chosen(**READERS))
    answer = ask(proxy, "form", b"n=Zo%EB+%26+co&%E9=a%3Db&p=1%2B1\r\n", labelled(URLENCODED))
    assert answer.json() == {"n": "Zoë & co", "é": "a=b", "p": "1+1"}


def test_text_that_is_not_utf8_and_declares_nothing_is_refused_with_the_place(eddy):
    proxy = eddy(chosen(**READERS))
    for use, body, place in [
        ("json", b'{\n"n":"Zo\xeb"}', "line 2, column 8"),
        ("json", '{"n":1}'.encode("utf-16-le"), "line 1, column 1"),
        ("string", b"Zo\xeb", "line 1, column 3"),
        ("upper", b"Zo\xeb", "line 1, column 3"),
        ("form", b"a=1&n=Zo%EB", "field 2"),
        ("csv", b"n\nZo\xeb", "line 2"),
        ("xml", b"<n>\nZo\xeb</n>", "line 2, column 3"),
        ("yaml", b"n: Zo\xeb", "line 1, column 6"),
    ]:
        answer = ask(proxy, use, body)
        assert_problem(answer, 400)
        assert "not UTF-8" in answer.text
        assert place in answer.text


@pytest.mark.parametrize(
    ("charset", "words"),
    [("klingon", "not known"), ("utf-7", "not known"), ("windows-1252", "line 1, column 2")],
)
def test_a_charset_that_does_not_fit_is_refused(eddy, charset, words):
    answer = eddy(mapped("root = this")).post(b'"\x81"', headers=labelled("text/json", charset))
    assert_problem(answer, 400)
    assert words in answer.text


def test_a_string_from_elsewhere_that_is_not_utf8_never_becomes_a_document(eddy):
    name = 'query("n")'
    proxy = eddy(
        chosen(
            root=f'{{"a": [{name}]}}',
            key=f"{{({name}): 1}}",
            json=f"[{name}].format_json()",
            xml=f'{{"a": {name}}}.format_xml()',
        )
    )
    for use in ("root", "key", "json", "xml"):
        assert ask(proxy, f"{use}&n=Zo%C3%AB", "").status == 200
        assert "not UTF-8" in (ask(proxy, f"{use}&n=Zo%EB", "").text + proxy.log)
    assert "root.a.0: the text is not UTF-8" in ask(proxy, "root&n=Zo%EB", "").text


def test_a_changed_body_is_labelled_utf8(eddy, upstream):
    config = mapped('root = if query("json") != null { this } else { content().string() }', PROXY)
    proxy = eddy(config, FORWARD)
    proxy.request(
        "POST", "/post?json=1", b'{"n":"Zo\xeb"}', headers=labelled("application/ld+json")
    )
    proxy.post(b"Zo\xeb", headers=labelled("text/plain"))
    proxy.post(b"n=Zo%EB", headers=labelled(URLENCODED))
    assert [(one.body.decode(), one.headers["Content-Type"]) for one in upstream.requests] == [
        ('{"n":"Zoë"}', "application/ld+json; charset=utf-8"),
        ("Zoë", "text/plain; charset=utf-8"),
        ("n=Zo%C3%AB", f"{URLENCODED}; charset=utf-8"),
    ]


@pytest.mark.parametrize("mapping", ["meta n = this.n", "meta n = this.n\nroot = content()"])
def test_a_body_that_is_only_read_arrives_byte_for_byte(eddy, upstream, mapping):
    proxy = eddy(mapped(mapping, PROXY), FORWARD)
    sent = [b'{"n": "Zo\xeb"}', (BOM + '{"n": "Zoë"}').encode()]
    for body in sent:
        assert proxy.post(body, headers=labelled("application/json")).status == 200
    assert [one.body for one in upstream.requests] == sent
    assert upstream.requests[0].headers["Content-Type"] == "application/json; charset=ISO-8859-1"


def test_hashes_and_encodings_are_of_the_bytes_as_sent(eddy):
    mapping = """
        let body = content()
        root.hash = content().hash("sha256").encode("hex")
        root.signed = ("1." + content().string()).hash("hmac_sha256", "k").encode("hex")
        root.formatted = "1.%s".format(content()).hash("hmac_sha256", "k").encode("hex")
        let joined = "1." + $body
        root.through = $joined.hash("hmac_sha256", "k").encode("hex")
        root.kept = $body.encode("base64")
        root.whole = content()
        root.length = content().length()
    """
    proxy = eddy(mapped(mapping))
    for body, charset in [
        (b"Zo\xeb", "latin1"),
        (b"\xef\xbb\xbf{}", "utf-8"),
        (b"\xff\xfe\0", "x"),
    ]:
        signed = hmac.new(b"k", b"1." + body, "sha256").hexdigest()
        encoded = base64.b64encode(body).decode()
        assert proxy.post(body, headers=labelled("text/plain", charset)).json() == {
            "hash": hashlib.sha256(body).hexdigest(),
            "signed": signed,
            "formatted": signed,
            "through": signed,
            "kept": encoded,
            "whole": encoded,
            "length": len(body),
        }


def test_binary_data_passes_through_an_interpolation(eddy, upstream):
    proxy = eddy(PROXY, {"output.http_client.payload": "${! content() }"})
    picture = b"\xff\xfe\x89PNG\xeb\0"
    for headers in ({}, labelled("image/png"), labelled("application/x-thing", "binary")):
        assert proxy.post(picture, headers=headers).status == 200
    assert [one.body for one in upstream.requests] == [picture] * 3


def test_xml_is_read_in_the_encoding_that_it_declares(eddy):
    proxy = eddy(chosen(**READERS, file="content().bytes().parse_xml()"))

    def declaring(encoding):
        return f'<?xml version="1.0" encoding="{encoding}"?><n>Zoë €</n>'

    for body, headers in [
        (declaring("windows-1252").encode("cp1252"), {}),
        (declaring("windows-1252").encode("cp1252"), labelled("text/xml", "windows-1252")),
        (declaring("ISO-8859-1").encode(), labelled("text/xml", "utf-8")),
        (declaring("ISO-8859-15").encode("iso-8859-15"), {}),
        (declaring("UTF-16").encode("utf-16"), {}),
        (declaring("UTF-16").encode("utf-16-be"), {}),
        (declaring("utf-16").encode(), {}),
    ]:
        assert ask(proxy, "xml", body, headers).json() == {"n": "Zoë €"}
        assert ask(proxy, "file", body, headers).json() == {"n": "Zoë €"}
        assert ask(proxy, "string", body, headers).json() == {"t": declaring("UTF-8")}


def test_each_part_has_its_own_charset(eddy, upstream):
    proxy = eddy(mapped("root = content().uppercase()", PROXY), FORWARD)
    parts = [Part("a", b"zo\xeb", None, "text/plain; charset=latin1"), Part("b", "zoë".encode())]
    assert proxy.post(BOM.encode() + form(*parts), headers=FORM).status == 200
    assert parts_of(upstream.only_request) == [
        Part("a", "ZOË".encode(), None, 'text/plain; charset="utf-8"'),
        Part("b", "ZOË".encode()),
    ]


def test_the_answer_of_a_service_is_read_in_its_charset(eddy, upstream):
    steps = [{"http": {"url": upstream.url}}, {"mapping": "root = [this.n]"}]
    proxy = eddy(ECHO, {"pipeline.processors": steps})
    body = b'{"n":"Zo\xeb"}'
    headers = labelled("application/json") | {"Content-Encoding": "gzip"}
    upstream.answer(Reply(body=gzip.compress(body), headers=headers), Reply(body=body))
    assert proxy.post("").json() == ["Zoë"]
    assert proxy.post("").status == 502
    proxy.await_log_line("not UTF-8 at line 1, column 9")


@pytest.mark.parametrize(
    ("format_name", "text"),
    [("lines", '{"n":"Zoë"}\r\n\r\n'), ("csv", "n\nZoë\n"), ("json_documents", '{"n":"Zoë"}')],
)
def test_unarchive_reads_text_in_its_charset(eddy, format_name, text):
    steps = [{"unarchive": {"format": format_name}}, {"mapping": "root = this.n"}]
    proxy = eddy(ECHO, {"pipeline.processors": steps})
    assert proxy.post(text.encode("latin-1"), headers=labelled("text/plain")).text == "Zoë"


def test_a_response_converts_text_that_loses_its_label(eddy):
    def answer(response_type, body, media_type):
        output = {"http_response": {"type": response_type, "source": "upstream_stream"}}
        got = eddy(ECHO, {"output": output}).post(body, headers=labelled(media_type))
        return got.body, got.headers["Content-Type"]

    assert answer("text", b"Zo\xeb", "text/html") == ("Zoë".encode(), "text/plain; charset=utf-8")
    assert answer("text", b"Zo\xeb", "text/csv") == (b"Zo\xeb", "text/csv; charset=ISO-8859-1")
    assert answer("json", b'"Zo\xeb"', "application/json") == ('"Zoë"'.encode(), "application/json")


def test_numbers_and_cut_emojis_pass_a_mapping_unchanged(eddy):
    body = f'[1e400,-1.5E+999999999999,{"9" * 400},1e-400,0.10,"a\\ud83d"]'
    assert eddy(mapped("root = this")).post(body).text == body


LATIN_JSON = b'{"n":"Zo\xeb"}'
COPIED_TYPE = {"Content-Type": '${! header("Content-Type") }'}
COPY_TYPE = 'meta "Content-Type" = header("Content-Type")\n'
UTF8_JSON = ('{"n":"Zoë"}'.encode(), "application/json; charset=utf-8")
GZIP = {"algorithm": "gzip"}


def arrived(one):
    return one.body, one.headers["Content-Type"]


@pytest.mark.parametrize(
    ("mapping", "settings"),
    [
        (COPY_TYPE + "root = this", FORWARD),
        ("root = this", {"output.http_client.headers": COPIED_TYPE}),
        ("root = content()", FORWARD | {"output.http_client.payload": "${! content() }"}),
    ],
)
def test_a_label_that_the_config_copies_follows_the_body(eddy, upstream, mapping, settings):
    proxy = eddy(mapped(mapping, PROXY), settings)
    proxy.post(LATIN_JSON, headers=labelled("application/json"))
    assert arrived(upstream.only_request) == UTF8_JSON


@pytest.mark.parametrize(
    "output",
    [
        {"input.http_server.sync_response.headers": COPIED_TYPE},
        {
            "output": {
                "http_response": {
                    "type": "json",
                    "source": "upstream_stream",
                    "headers": COPIED_TYPE,
                }
            }
        },
    ],
)
def test_so_does_the_label_of_a_response(eddy, output):
    proxy = eddy(mapped("root = this"), output)
    assert arrived(proxy.post(LATIN_JSON, headers=labelled("application/json"))) == UTF8_JSON


def test_a_label_of_the_config_stays_where_it_is_true(eddy):
    proxy = eddy(
        mapped('root = this.decode("hex")'),
        {"input.http_server.sync_response.headers": labelled("text/plain")},
    )
    for body in (b"Zo", b"Zo\xeb"):
        assert arrived(proxy.post(f'"{body.hex()}"')) == (body, "text/plain; charset=ISO-8859-1")


@pytest.mark.parametrize(
    ("query", "body", "charset"),
    [
        ('$raw + "&x=1"', b"n=Zo%C3%AB&x=1", "utf-8"),
        ('$same.replace_all("Zo", "Zoé")', "n=Zoé%C3%AB".encode(), "utf-8"),
        ('$raw.bytes() + "&x=1"', b"n=Zo%EB&x=1", "ISO-8859-1"),
        ("$raw", b"n=Zo%EB", "ISO-8859-1"),
    ],
)
def test_a_variable_is_read_as_content_is(eddy, upstream, query, body, charset):
    proxy = eddy(mapped(f"let raw = content()\nlet same = $raw\nroot = {query}", PROXY), FORWARD)
    proxy.post(b"n=Zo%EB", headers=labelled(URLENCODED))
    assert arrived(upstream.only_request) == (body, f"{URLENCODED}; charset={charset}")


@pytest.mark.parametrize(
    "steps",
    [
        [{"mapping": "let raw = content()\nroot = $raw.parse_json()"}],
        [{"compress": GZIP}, {"decompress": GZIP}, {"mapping": "root = this"}],
        [
            {
                "branch": {
                    "request_map": "root = content()",
                    "processors": [{"mapping": "root.k = this.n"}],
                    "result_map": "root.n = this.k",
                }
            }
        ],
    ],
)
def test_a_charset_lasts_from_step_to_step(eddy, steps):
    proxy = eddy(ECHO, {"pipeline.processors": steps})
    assert proxy.post(LATIN_JSON, headers=labelled("application/json")).json() == {"n": "Zoë"}
    assert proxy.post(LATIN_JSON).status == 400


def test_compressed_text_is_labelled_with_its_own_charset(eddy, upstream):
    steps = [{"decompress": GZIP}, {"mapping": "root = this"}, {"compress": GZIP}]
    proxy = eddy(PROXY, FORWARD | {"pipeline.processors": steps})
    proxy.post(gzip.compress(LATIN_JSON), headers=labelled("application/json"))
    body, label = arrived(upstream.only_request)
    assert (gzip.decompress(body), label) == UTF8_JSON


@pytest.mark.parametrize(
    ("step", "start"),
    [
        ({"mapping": "root = content().slice(2)"}, 2),
        ({"mapping": "root = content().string()"}, 0),
        ({"archive": {"format": "lines"}}, 0),
    ],
)
def test_a_charset_on_binary_data_is_ignored(eddy, step, start):
    proxy = eddy(ECHO, {"pipeline.processors": [step]})
    picture = b"\x89PNG\r\n\x1a\n\xff\x00"
    for media_type in ("octet-stream", "x-protobuf", "gzip", "vnd.ms-excel"):
        answer = proxy.post(picture, headers=labelled(f"application/{media_type}"))
        assert answer.body == picture[start:]


def test_a_response_passes_on_xml_that_declares_entities(eddy):
    output = {"http_response": {"type": "xml", "source": "upstream_stream"}}
    body = '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>'
    assert eddy(ECHO, {"output": output}).post(body).text == body
