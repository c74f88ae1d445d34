"""Bloblang's methods for documents, compression and HTML."""

import base64
import bz2
import gzip
import json
import xml.etree.ElementTree as ET
import zlib

import pytest

from harness import assert_problem, peak_memory

MIB = 1 << 20


def answering(mapping):
    return json.dumps(
        {
            "input": {"http_server": {"timeout": "1m"}},
            "pipeline": {"processors": [{"mapping": mapping}]},
            "output": {"sync_response": {}},
        }
    )


def results(eddy, query, values):
    """What the query makes of each value, or `{"failed": reason}`."""
    config = {
        "input": {"stdin": {}},
        "pipeline": {"processors": [{"mapping": f'root = [{query}.catch(e -> {{"failed": e}})]'}]},
        "output": {"stdout": {}},
    }
    done = eddy.run(json.dumps(config), stdin="".join(json.dumps(v) + "\n" for v in values))
    assert done.returncode == 0
    return [json.loads(line)[0] for line in done.stdout.split("\n")[:-1]]


def check(eddy, query, cases):
    assert results(eddy, query, [given for given, _ in cases]) == [made for _, made in cases]


def check_failures(eddy, query, cases):
    for (_, words), got in zip(cases, results(eddy, query, [c[0] for c in cases]), strict=True):
        assert words in got["failed"]


def test_parse_csv(eddy):
    rows = [{"a": "1", "b": 'x,"y"\nz'}]
    check(
        eddy,
        "this.parse_csv()",
        [
            ('a,b\n1,"x,""y""\nz"\n', rows),
            ('\ufeffa,b\r\n\r\n1,"x,""y""\r\nz"', rows),
            ("a,b\r007,\r", [{"a": "007", "b": ""}]),
            ("a,b,\n,,\n1,2,\n", [{"a": "1", "b": "2"}]),
            ("a,b\n", []),
        ],
    )
    check_failures(
        eddy,
        "this.parse_csv()",
        [
            ("a,b\n1,2\n\n3", "line 4: expected 2 fields, got 1"),
            ('a,b\n1,5"', "field 2 has a quote"),
            ('a,b\n"1,2', "field 1 opens a quote"),
            ("a;b\n1;2", 'seems to be separated by ";"'),
            ("a\tb\n1,5\t2", 'seems to be separated by "\\t"'),
            ("Report,\na,b\n1,2", "a title above the header"),
            ("a,a\n1,2", "have the same name"),
            ("", "no rows"),
        ],
    )
    check(eddy, 'this.parse_csv(delimiter: ",")', [("a;b\n1;2", [{"a;b": "1;2"}])])
    check(eddy, 'this.parse_csv(false, ";", true)', [('5";"a"b"', [['5"', 'a"b']])])


def test_parse_xml(eddy):
    check(
        eddy,
        "this.parse_xml(cast: true)",
        [
            (
                '<?xml version="1.0"?><s:a xmlns:s="u" n=7><!-- c -->'
                '<b>1.5</b><b/><c k="v"> T </c></s:a>',
                {"a": {"-s": "u", "-n": 7, "b": [1.5, ""], "c": {"-k": "v", "#text": True}}},
            ),
            ("<a>x &amp; <![CDATA[<y>]]> &#233;</a>", {"a": "x & <y> é"}),
            ("<a>12345678901234567890123</a>", {"a": 12345678901234567890123}),
            ("<a>NaN</a>", {"a": "NaN"}),
            ('<!DOCTYPE a SYSTEM "a.dtd"><a>x</a>', {"a": "x"}),
        ],
    )
    check_failures(
        eddy,
        "this.parse_xml()",
        [
            ("<a>\n<b></a>", "line 2"),
            ("plain text", "invalid XML"),
            ('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "declares entities"),
            ('<!DOCTYPE a [<!ENTITY e SYSTEM "pipeline.yaml">]><a>&e;</a>', "declares entities"),
            ("<a>" * 100_000 + "</a>" * 100_000, "limits.max_json_depth"),
        ],
    )


def test_xml_names_that_would_collide_keep_their_prefixes(eddy):
    check(
        eddy,
        "this.parse_xml().r",
        [
            (
                "<r><a:id>1</a:id><b:id>2</b:id><a:id>3</a:id><id>4</id><a:n>5</a:n></r>",
                {"a:id": ["1", "3"], "b:id": "2", "id": "4", "n": "5"},
            ),
            ('<r a:k="1" b:k="2" a:n="3"/>', {"-a:k": "1", "-b:k": "2", "-n": "3"}),
            ('<r xmlns:id="u" id="1"/>', {"-xmlns:id": "u", "-id": "1"}),
            (
                '<r xmlns:a="u" xmlns:b="u"><a:id>1</a:id><b:id>2</b:id></r>',
                {"-a": "u", "-b": "u", "id": ["1", "2"]},
            ),
        ],
    )
    check_failures(eddy, "this.parse_xml()", [('<r k="1" k="2"/>', "an attribute twice")])


def test_a_yaml_document_may_be_one_block_scalar(eddy):
    check(
        eddy,
        "this.parse_yaml()",
        [
            ("--- >\none\ntwo\n", "one two\n"),
            ("# c\n--- !!str |-\r\none\r\n# two\r\n  three\r\n...\r\n", "one\n# two\n  three"),
            ("|+\n\none\n\n---", "\none\n\n"),
            (">\n  one\n  two", "one two"),
            ("|\none", "one"),
            ("--- |\n---", ""),
            ("a: |\nb: 1", {"a": "", "b": 1}),
        ],
    )
    check_failures(eddy, "this.parse_yaml()", [(">\n  one\ntwo", "line 3"), ("[1]\n[2]", "line 2")])


def test_format_xml(eddy):
    check(
        eddy,
        'this.format_xml(" ").string()',
        [
            (
                {"a": {"-k": 1, "b": [1, {"c": None}]}},
                '<a k="1">\n <b>1</b>\n <b>\n  <c/>\n </b>\n</a>',
            ),
            ({"a": "x", "b": []}, "<doc>\n <a>x</a>\n <b/>\n</doc>"),
            ({"a": {"-k": "v", "#text": "t"}}, '<a k="v">t</a>'),
        ],
    )


def test_format_xml_is_well_formed_whatever_the_keys_and_values(eddy):
    text = '</a><b c="d">&\r\n'
    document = {"1 <x>": text, "-a b": text, "-a_b": 2, "": "\x00", "😀": 1}
    [written] = results(eddy, "this.format_xml().string()", [document])
    root = ET.fromstring(written)
    assert sorted(root.attrib.values()) == ["2", text]
    assert [child.text for child in root] == ["_x0000_", text, "1"]


def test_parse_yaml(eddy):
    check(
        eddy,
        "this.parse_yaml()",
        [
            (
                "[1_000, 0x1F, 0o17, -.5, 1e3, '1', yes, ~, !!str 2, !!binary aGk=, 1.2.3]",
                [1000, 31, 15, -0.5, 1000, "1", "yes", None, "2", "hi", "1.2.3"],
            ),
            (
                "a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}",
                {"a": {"p": 1, "q": 2}, "b": {"p": 1, "q": 3}},
            ),
            ("\ufeff200: |\r\n  ok\r\n---\r\n# end", {"200": "ok\n"}),
            ("2001-12-14", "2001-12-14T00:00:00Z"),
            ("# nothing", None),
        ],
    )
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    check_failures(
        eddy,
        "this.parse_yaml()",
        [
            ("a: 1\nb: [", "line 3"),
            ("a: 1\na: 2", "a key twice"),
            ("a: 1\n---\na: 2", "line 3: a second document"),
            ("a: 1\n...\n---\n---\n''", "a second document"),
            ("&x [*x]", "alias"),
            (".inf", "infinite"),
            (bomb, "aliases expand too far"),
            ("[" * 100_000, "limits.max_json_depth"),
        ],
    )


def test_nothing_may_follow_a_document(eddy):
    check(eddy, "this.parse_json()", [("{} \r\n", {})])
    check_failures(eddy, "this.parse_json()", [("{}\n{}", "more follows"), ("1 x", "more follows")])
    check_failures(eddy, 'this.decode("hex").parse_msgpack()', [("0102", "more follows")])


def test_format_yaml(eddy):
    document = {
        "k10": [{"a": [1], "b": "x\ny\n"}, [], ["no", "1.5", "a: b", ""]],
        "k2": {"t": "\t", "e": {}},
    }
    expected = (
        'k2:\n    e: {}\n    t: "\\t"\n'
        "k10:\n    - a:\n        - 1\n      b: |\n        x\n        y\n    - []\n"
        '    - - "no"\n      - "1.5"\n      - \'a: b\'\n      - ""\n'
    )
    check(eddy, "this.format_yaml().string()", [(document, expected)])


def test_msgpack(eddy):
    cases = [
        ({"a": [None, True]}, "81a16192c0c3"),
        ([127, 128, -32, -33, -128, -129], "967fcc80e0d0dfd080d1ff7f"),
        ([2**64 - 1, -(2**40)], "92cfffffffffffffffffd3ffffff0000000000"),
        (1.5, "cb3ff8000000000000"),
        ("x" * 32, "d920" + "78" * 32),
    ]
    check(eddy, 'this.format_msgpack().encode("hex")', cases)
    read = 'this.decode("hex").parse_msgpack()'
    foreign = [
        ("ca3fc00000", 1.5),
        ("8101c4026869", {"1": "aGk="}),
        ("d6ff00000001", "1970-01-01T00:00:01Z"),
    ]
    check(eddy, read, [(packed, value) for value, packed in cases] + foreign)
    check_failures(
        eddy,
        read,
        [("ddffffffff", "cut short"), ("c1", "unknown type"), ("91" * 100_000, "max_json_depth")],
    )


def test_strip_html(eddy):
    check(
        eddy,
        'this.strip_html(["b", "a", "script"])',
        [
            ('<P title="a>b">1 < 2 <B onclick=x>&eacute;</b><!-- <b> -->', "1 &lt; 2 <b>é</b>"),
            ("<script>a('<b>')</script><style>p{}</style><a href=x>it's</a>", "it&#39;s"),
            ("<<i>script>&lt;i&gt;&am<i>p;<b x='", "&lt;script&gt;&lt;i&gt;&amp;amp;"),
            ("<div>" * 50_000 + "deep", "deep"),
        ],
    )


def test_unescape_html(eddy):
    given = "&lt;&check;&notit; &copy 1 &#x1F600;&#128;&#0;&#99999999999; &nope; &#; a&b &"
    check(
        eddy, "this.unescape_html()", [(given, "<✓¬it; © 1 😀€&#0;&#99999999999; &nope; &#; a&b &")]
    )


def test_other_programs_read_what_is_compressed(eddy):
    readers = {
        "gzip": gzip.decompress,
        "pgzip": gzip.decompress,
        "zlib": zlib.decompress,
        "flate": lambda data: zlib.decompress(data, -15),
        "bzip2": bz2.decompress,
    }
    cases = [
        (name, text, level) for name in readers for text in ("", "é" * 999) for level in (-2, 0, 9)
    ]
    made = results(eddy, "this.1.compress(this.0, this.2)", cases)
    for (name, text, _), packed in zip(cases, made, strict=True):
        assert readers[name](base64.b64decode(packed)).decode() == text


ALGORITHMS = ["gzip", "zlib", "flate", "snappy", "lz4", "zstd", "bzip2"]


def test_every_algorithm_reads_its_own_and_notices_a_missing_end(eddy):
    texts = ["", "a", " ".join(map(str, range(30_000)))]
    cases = [((name, text), text) for name in ALGORITHMS for text in texts]
    check(eddy, "this.1.compress(this.0).decompress(this.0).string()", cases)
    cut = '"abcdefgh".repeat(99).compress(this).slice(0, -1).decompress(this)'
    check_failures(eddy, cut, [(name, f"the {name} data is") for name in ALGORITHMS])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ('compress("rar")', "expected one of gzip"),
        ('compress("gzip", 10)', "from -2 to 9"),
        ('parse_csv(delimiter: "ab")', "one character"),
        ('json_schema("""{"type": "text"}""")', "type names no JSON type"),
    ],
)
def test_lint_finds_a_bad_argument(eddy, call, words):
    done = eddy.lint(answering(f"root = this.{call}"))
    assert (done.returncode, words in done.stdout + done.stderr) == (1, True)


def test_a_body_that_keeps_expanding_is_stopped_at_the_limit(eddy):
    proxy = eddy(answering('root = content().decompress("gzip")'), {"limits.max_value_bytes": MIB})
    assert proxy.post(gzip.compress(bytes(MIB)) * 1000).status == 500
    proxy.await_log_line("limits.max_value_bytes")
    assert peak_memory(proxy.process.pid) < 150 * MIB


def test_decompress_also_serves_a_caller_that_declares_its_encoding(eddy):
    proxy = eddy(answering('root = content().decompress("gzip")'))
    for headers in ({}, {"Content-Encoding": "gzip"}):
        assert proxy.post(gzip.compress(b"hello"), headers=headers).text == "hello"


@pytest.mark.parametrize(
    "call", ["parse_csv()", "parse_xml()", "parse_yaml()", "parse_msgpack()", 'decompress("lz4")']
)
def test_a_body_that_cannot_be_read_is_the_callers_fault(eddy, call):
    proxy = eddy(answering(f"root = content().{call}"))
    assert_problem(proxy.post(b'\xc1"secret'), 400)
    assert "secret" not in proxy.log
