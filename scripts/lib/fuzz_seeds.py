"""Writes each fuzz target's first inputs and its dictionary into the given folder."""

import json
import re
import sqlite3
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCKS = re.MULTILINE | re.DOTALL

CHUNKS = 'Transfer-Encoding: chunked\r\n\r\n2;a="b"\r\nhi\r\n0\r\nTrailer: 1\r\n\r\n'
HTTP_WORDS = [
    *("\r\n", "\r\n\t", "HTTP/1.0", "Content-Length: ", "Transfer-Encoding: ", "chunked"),
    *("Connection: ", "close", "Upgrade: ", "Expect: 100-continue", "%2e", "/..", "[::1]"),
]
REQUESTS = [
    'GET /a;v=1/%41?x=1&y=b+c HTTP/1.1\r\nHost: a:1\r\nCookie: k="v"; l=w\r\n\r\nGET',
    "POST http://a/b HTTP/1.0\r\nContent-Length: 2\r\nAuthorization: Bearer x\r\n\r\nhi",
    "OPTIONS * HTTP/1.1\r\nHost: [::1]\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n",
    "PUT / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\n" + CHUNKS,
]
RESPONSES = [
    "HTTP/1.1 200 OK\r\nConnection: x-hop\r\nX-Hop: 1\r\nContent-Length: 2\r\n\r\nhi",
    "HTTP/1.0 404\r\nSet-Cookie: a=b\r\n\r\nto the end",
    "HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\nframe",
    "HTTP/1.1 200 OK\r\n" + CHUNKS,
]
HTTP2_FIELDS = [
    ":method GET|:scheme https|:authority a:443|:path /a?b=%41|host A|cookie a=b|cookie c=d",
    ":method POST|:scheme http|:path /a.B/C|host a|content-type application/grpc|te trailers"
    "|grpc-timeout 1S|content-length 0|expect 100-continue|trailer x",
    ":method OPTIONS|:scheme http|:authority [::1]|:path *",
]
HTTP2_WORDS = ["|:path ", "|:authority ", "|host ", "|cookie ", "|transfer-encoding ", "CONNECT"]
FORMS = [
    'multipart/form-data; boundary="B"\0--B\r\nContent-Disposition: form-data; name="a"; '
    'filename="b\\".txt"\r\nContent-Type: text/csv\r\n\r\n1,2\r\n--B\r\n\r\ntwo\r\n--B--\r\n',
    "multipart/mixed; a=b; boundary=B\0before\n--B \nContent-Encoding: identity\n\none\n--B--",
]
SECRETS = [
    'application/json\0{"o":[{"n":1.5,"ssn":"a\\"b"}],"u":"https://a:b@c/;sid=1?ssn=%22#x"}',
    '\0log {"t":"{\\"ssn\\":[1]}",oops,"ssn":NaN}',
    "application/x-www-form-urlencoded\0u%5Bssn%5D=1&a=%7B%22ssn%22%3A2%7D;token=3",
    "text/xml\0<?xml?><!DOCTYPE a><a ssn='1'><n:ssn><![CDATA[2]]></n:ssn>&#60;<!--c--></a>",
    'text/event-stream; charset=latin1\0id: é\ndata: {"ssn":\ndata: 1}\n\n',
]
AVRO_DATA = [
    '{"type":"record","name":"a.R","fields":[{"name":"n","type":["null","R"],"default":null},'
    '{"name":"m","type":{"type":"map","values":"bytes"}}]}\0\2\0\0\2\2k\2v\0',
    '{"type":"array","items":["float",{"type":"enum","name":"E","symbols":["A"]},'
    '{"type":"fixed","name":"F","size":2}]}\0\6\0abcd\2\0\4xy\0',
]
PROTOBUF_DATA = [
    "\x08\1\x12\2ab\x1a\2\x08\2\x22\2\1\2",
    "\x2a\4\x08\1\x12\0\x32\2\x08\1\x3a\2\x20\1",
]
DOCUMENTS = [
    '{"rows":[' + ",".join(['{"b":-1.5e3,"a":["é\\n",null], "b" :true}'] * 12) + "]}",
    '[{"\\u0061":"\\ud83d\\ude00","a":"\u2028"},[],{},false]',
]
TABLES = [
    'id,name,price\r\n1,"Ada, ""A""\nL",1.50\r\n2,=1+1,\r\n',
    "\ufeffReport\n\nname;amount\nA;1.234,50\n;\nTotal;1.234,50\n",
    "sep=|\ra|b\r007|true\r",
    "a\tb\n1e3\t-0\n",
]
TOKENS = [
    '{"alg":"HS256","typ":"JWT","kid":"k"}\0{"iss":"i","aud":["a"],"exp":4e9,"nbf":1,"iat":1}',
    '{"keys":[{"kty":"RSA","kid":"k","use":"sig","n":"' + "w" * 342 + '","e":"AQAB"},'
    '{"kty":"OKP","crv":"Ed25519","x":"' + "A" * 43 + '"},{"kty":"EC","crv":"P-256","x":"A"}]}',
]
SCHEMAS = [
    '{"$defs":{"n":{"$anchor":"n","multipleOf":0.5}},"properties":{"a":{"$ref":"#n"},'
    '"b":{"items":{"$ref":"#"},"uniqueItems":true}},"unevaluatedProperties":false}'
    '\0{"a":1.5,"b":[{"a":2},{}]}',
    '{"oneOf":[{"format":"email"},{"pattern":"^\\\\d+$"}],"if":{"minLength":2},'
    '"then":{"enum":["a@b.c"]}}\0"a@b.c"',
]
SCHEMA_WORDS = [
    *("$dynamicRef", "$dynamicAnchor", "$id", "allOf", "anyOf", "not", "contains", "prefixItems"),
    *("dependentSchemas", "patternProperties", "propertyNames", "unevaluatedItems", "required"),
    *("const", "type", "maximum", "date-time", "duration", "hostname", "uri", "regex"),
]
MESSAGE_PACKS = [
    b"\x83\xa1a\x93\1\xff\xcb\x3f\xf8\0\0\0\0\0\0\xa1b\xc4\2hi\1\xd6\xff\0\0\0\1",
    b"\xdc\0\3\xc0\xc3\xc7\x0c\xff" + bytes(12),
]
PROXY_HEADERS = [
    b"PROXY TCP4 192.0.2.1 192.0.2.2 1 2\r\nGET",
    b"PROXY TCP6 ::1 ::2 1 2\r\n",
    b"PROXY UNKNOWN\r\n",
    b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c" + bytes(12),
    b"\r\n\r\n\0\r\nQUIT\n\x21\x21\0\x28" + bytes(40),
]
RECORDS = [
    '{"version":2,"id":"a","time":"2026-01-01T12:00:00.5Z","duration_ms":1,"redacted":["request"],'
    '"request":{"method":"POST","path":"/a b","query":"x=1","headers":{"A":"b"},"body":"aGk=",'
    '"body_encoding":"base64"},"response":{"status":200,"grpc_status":5,"body":"hi"}}',
]


def journal_entries() -> list[bytes]:
    """What the stored journals of the tests hold, behind the number that gives their order."""
    entries = []
    for path in sorted((ROOT / "tests/e2e/stored").rglob("journal*.db")):
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as journal:
            entries += [b"\0" + row[0] for row in journal.execute("SELECT content FROM entries")]
    return entries


def text_of(page: str) -> str:
    return (ROOT / "docs" / page).read_text()


def headers_frame(fields: str) -> str:
    """One HEADERS frame of under 128 bytes, with its fields as HPACK's plain literals."""
    pairs = (field.split(" ", 1) for field in fields.split("|"))
    block = "".join(f"\0{len(name):c}{name}{len(value):c}{value}" for name, value in pairs)
    return f"\0\0{len(block):c}\1\5\0\0\0\1{block}"


def mappings() -> list[str]:
    lines = (ROOT / "tests/bloblang/observed.jsonl").read_text().splitlines()
    cases = [json.loads(line) for line in lines]
    examples = re.findall(r"^```\w*\n(.*?)^```", text_of("bloblang-reference.md"), BLOCKS)
    return [
        *(f"{case['mapping']}\0{case.get('input', '')}" for case in cases),
        *examples,
        'a ${! this.b.or("c") } ${! @d }\0{"b": 1}',
    ]


def bloblang_words() -> list[str]:
    names = sorted(set(re.findall(r"\(#(\w+)\)", text_of("bloblang-reference.md"))))
    syntax = ["root = ", "let ", "meta ", "match ", " => ", " -> ", "if ", "else ", "map ", '"""']
    numbers = ["9223372036854775807", "-9223372036854775808", "18446744073709551615", "1e308"]
    return [*syntax, *numbers, *(f".{name}(" for name in names), *(f"{name}()" for name in names)]


def configs() -> list[str]:
    examples = [path.read_text() for path in sorted((ROOT / "configs").rglob("*.yaml"))]
    pages = "".join(page.read_text() for page in sorted((ROOT / "docs").glob("*.md")))
    return examples + re.findall(r"^```yaml\n(.*?)^```", pages, BLOCKS)


def config_words() -> list[str]:
    names = sorted(set(re.findall(r"[`.]([a-z_0-9]+)`", text_of("components.md"))))
    syntax = ["&a ", "*a", "<<: ", "${UNSET}", "${A:b}", "${! this }", "|\n", "---\n", "!!str "]
    return [*syntax, *(f"{name}: " for name in names)]


def write(corpus: Path, seeds: Sequence[str | bytes], words: list[str]) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words)
    corpus.with_suffix(".dict").write_text("".join(f'"{word}"\n' for word in escaped))


def main(folder: Path) -> None:
    write(folder / "request", REQUESTS, HTTP_WORDS)
    write(folder / "response", RESPONSES, HTTP_WORDS)
    frames = [headers_frame(HTTP2_FIELDS[0]), headers_frame(HTTP2_FIELDS[2])]
    write(folder / "http2", HTTP2_FIELDS + frames + RESPONSES, HTTP_WORDS + HTTP2_WORDS)
    write(folder / "bloblang", mappings(), bloblang_words())
    write(folder / "config", configs(), config_words())
    write(folder / "multipart", FORMS, ["\r\n--B\r\n", "boundary=", "Content-Encoding: gzip"])
    write(folder / "redaction", SECRETS + FORMS, ['"ssn":', "ssn=", "<ssn>", "\\u0022", "%26"])
    write(folder / "csv", TABLES, ["\r\n", '""', "\ufeff", "Total", "sep=;", "1,000.5"])
    write(folder / "json", DOCUMENTS, ["\\ud800", "\\udc00", "\ufeff", "null", '"":'])
    write(folder / "avro", AVRO_DATA, ['"double"', '"long"', '"string"', '"boolean"', '"default":'])
    write(folder / "protobuf", PROTOBUF_DATA, ["/All", "/google.protobuf.Duration"])
    write(folder / "jwt", TOKENS, ['"crit":', '"none"', '"x5c":', '"key_ops":', "1e400"])
    write(folder / "schema", SCHEMAS, [f'"{word}"' for word in SCHEMA_WORDS])
    write(folder / "msgpack", MESSAGE_PACKS, ["\0\0\0\0"])
    write(folder / "proxy", PROXY_HEADERS, ["::ffff:", "\r\n"])
    write(folder / "archive", RECORDS, ['"target":', '"body_truncated":true', '"trailers":'])
    write(folder / "journal", journal_entries(), ["\0\0"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
