"""The processors archive, unarchive, compress and decompress."""

import gzip
import json

import pytest

from harness import assert_problem, peak_memory
from packing import files_in_tar, files_in_zip, tar_of, zip_of

MIB = 1 << 20
FILES = {"a.txt": b"one", "dossier/été.txt": b"two", "long/" * 30 + "empty": b""}
SPLIT_ARRAY = {"unarchive": {"format": "json_array"}}
JOIN_ARRAY = {"archive": {"format": "json_array"}}


def through(*processors, **limits):
    return json.dumps(
        {
            "input": {"http_server": {"timeout": "1m"}},
            "pipeline": {"processors": processors},
            "output": {"sync_response": {}},
            "limits": limits,
        }
    )


def listing(format_name, each="content().string()", **limits):
    """Answers with an array that has `each` of every part."""
    return through(
        {"unarchive": {"format": format_name}},
        {"mapping": f"root = [{each}]"},
        JOIN_ARRAY,
        {"mapping": "root = this.flatten()"},
        **limits,
    )


@pytest.mark.parametrize(
    ("format_name", "body", "parts"),
    [
        ("lines", "\ufeffa\r\n\r\nb\r\n", ["a", "", "b"]),
        ("json_array", '[{"a": 1.10}, "x", null]', ['{"a":1.10}', '"x"', "null"]),
        ("json_documents", '{"a":\n1}{}\n[2] 3', ['{"a":1}', "{}", "[2]", "3"]),
        ("csv", "\ufeffa,b,\r\n1,2,\r\n,,\r\n3,4,\r\n", ['{"a":"1","b":"2"}', '{"a":"3","b":"4"}']),
        ("csv:\t", "a\tb\n1,5\t2", ['{"a":"1,5","b":"2"}']),
        ("xml_documents_to_json", "<a>1</a><b/>", ['{"a":"1"}', '{"b":""}']),
        ("xml_documents_to_json:cast", "<a>1</a>", ['{"a":1}']),
        ("binary", b"\0\0\0\2\0\0\0\1a\0\0\0\0", ["a", ""]),
    ],
)
@pytest.mark.usefixtures("http_version")
def test_unarchive(eddy, format_name, body, parts):
    assert eddy(listing(format_name)).post(body).json() == parts


@pytest.mark.usefixtures("http_version")
def test_the_parts_of_a_map_know_their_key_and_keep_the_metadata(eddy):
    proxy = eddy(listing("json_map", "@archive_key, this, @Tenant"))
    answer = proxy.post('{"b": [2], "a": 1}', headers={"Tenant": "t"})
    assert answer.json() == ["a", 1, "t", "b", [2], "t"]


@pytest.mark.parametrize(("format_name", "pack"), [("tar", tar_of), ("zip", zip_of)])
@pytest.mark.usefixtures("http_version")
def test_unarchive_gives_each_file_with_its_name(eddy, format_name, pack):
    proxy = eddy(listing(format_name, "@archive_filename, content().string()"))
    expected = [text for name, content in FILES.items() for text in (name, content.decode())]
    assert proxy.post(pack({"dossier/": b"", **FILES})).json() == expected
    assert proxy.post(pack({})).status == 200


@pytest.mark.parametrize(
    ("format_name", "body", "words"),
    [
        ("json_array", "{}", "expected a JSON array"),
        ("json_documents", '{}\n{"a": }', "line 2"),
        ("csv", "a,b\n1,2\n3\n", "line 3: expected 2 fields, got 1"),
        ("csv", "a;b\n1;2\n", "separated by"),
        ("tar", tar_of({"a": b"1", "b": bytes(5000)})[:3000], "entry 2"),
        ("zip", zip_of(FILES)[:-30], "not a zip archive"),
        ("binary", b"\xff\xff\xff\xff", "do not match"),
    ],
    ids=["object", "json", "short row", "semicolons", "tar", "zip", "binary"],
)
@pytest.mark.usefixtures("http_version")
def test_what_cannot_be_taken_apart_is_refused_whole(eddy, upstream, format_name, body, words):
    output = {"http_client": {"url": upstream.url}}
    refused = eddy(through({"unarchive": {"format": format_name}}), {"output": output}).post(body)
    assert_problem(refused, 400)
    assert words in refused.text
    assert upstream.bodies == []


@pytest.mark.parametrize(
    ("step", "body", "limit"),
    [
        ({"decompress": {"algorithm": "gzip"}}, gzip.compress(bytes(MIB)) * 900, "max_body_bytes"),
        ({"unarchive": {"format": "zip"}}, zip_of({"a": bytes(2 * MIB)}), "max_body_bytes"),
        (
            {"unarchive": {"format": "zip"}},
            zip_of(dict.fromkeys("abc", bytes(MIB))),
            "max_body_bytes",
        ),
        ({"unarchive": {"format": "lines"}}, b"\n" * MIB, "max_buffered_bytes"),
        ({"unarchive": {"format": "csv"}}, b"h" * 100_000 + b"\n1" * 100_000, "max_buffered_bytes"),
    ],
    ids=["gzip", "one file", "many files", "many lines", "long header"],
)
@pytest.mark.usefixtures("http_version")
def test_a_small_body_cannot_fill_the_memory(eddy, step, body, limit):
    proxy = eddy(through(step, max_body_bytes=MIB, max_buffered_bytes=8 * MIB))
    before = peak_memory(proxy.process.pid)
    refused = proxy.post(body)
    assert_problem(refused, 413)
    assert limit in refused.text
    assert peak_memory(proxy.process.pid) - before < 64 * MIB


@pytest.mark.usefixtures("http_version")
def test_the_memory_of_the_parts_is_given_back(eddy):
    proxy = eddy(through(SPLIT_ARRAY, JOIN_ARRAY, max_buffered_bytes=2 * MIB))
    for _ in range(10):
        assert proxy.post(json.dumps([1] * 2000)).json() == [1] * 2000


@pytest.mark.parametrize(
    ("format_name", "joined"),
    [("lines", b"1\n[2]"), ("concatenate", b"1[2]"), ("binary", b"\0\0\0\2\0\0\0\x011\0\0\0\3[2]")],
)
@pytest.mark.usefixtures("http_version")
def test_archive(eddy, format_name, joined):
    proxy = eddy(through(SPLIT_ARRAY, {"archive": {"format": format_name}}))
    assert proxy.post("[1, [2]]").body == joined


@pytest.mark.parametrize(("format_name", "unpack"), [("tar", files_in_tar), ("zip", files_in_zip)])
@pytest.mark.usefixtures("http_version")
def test_other_programs_read_an_archive_and_stay_in_their_directory(eddy, format_name, unpack):
    proxy = eddy(
        through(
            {"unarchive": {"format": "json_map"}},
            {"mapping": "root = this"},
            {"archive": {"format": format_name, "path": "${! @archive_key }"}},
        )
    )
    assert unpack(proxy.post(json.dumps({k: v.decode() for k, v in FILES.items()})).body) == FILES
    assert unpack(proxy.post('{"": "x", "/abs": "y"}').body) == {"0": b"x", "abs": b"y"}
    for path in ("../up", "a/../../up", "..\\up", "a\0b", "a/"):
        assert_problem(proxy.post(json.dumps({path: "x"})), 400)


@pytest.mark.usefixtures("http_version")
def test_a_flag_on_any_message_is_on_the_archive(eddy):
    check = {"mapping": 'root = if this == 2 { throw("two") } else { this }'}
    refused = eddy(through(SPLIT_ARRAY, check, JOIN_ARRAY)).post("[1, 2, 3]")
    assert_problem(refused, 400)
    assert "two" in refused.text


def test_messages_that_cannot_be_joined_are_all_kept(eddy):
    steps = [{"unarchive": {"format": "lines"}}, JOIN_ARRAY]
    config = through(*steps)
    done = eddy.run(config, {"input": {"stdin": {"codec": "all-bytes"}}}, stdin="1\nnot JSON\n3")
    letters = eddy.json_lines("eddy-data/dead-letters.jsonl")
    assert (done.returncode, [one["body"] for one in letters]) == (0, ["1", "not JSON", "3"])


def test_a_batching_policy_archives_and_compresses(eddy, upstream):
    steps = [JOIN_ARRAY, {"compress": {"algorithm": "gzip", "level": 9}}]
    output = {"http_client": {"url": upstream.url, "batching": {"count": 3, "processors": steps}}}
    done = eddy.run(json.dumps({"input": {"stdin": {}}, "output": output}), stdin="1\n2\n3\n4\n")
    assert done.returncode == 0
    assert [gzip.decompress(one.body) for one in upstream.requests] == [b"[1,2,3]", b"[4]"]


@pytest.mark.parametrize("algorithm", ["pgzip", "zlib", "flate", "snappy", "lz4", "zstd", "bzip2"])
@pytest.mark.usefixtures("http_version")
def test_decompress_undoes_compress(eddy, algorithm):
    settings = {"algorithm": algorithm}
    proxy = eddy(through({"compress": settings}, {"decompress": settings}))
    for body in ("a", " ".join(map(str, range(50_000)))):
        assert proxy.post(body).text == body


@pytest.mark.usefixtures("http_version")
def test_decompress_undoes_a_declared_encoding_once(eddy, upstream):
    output = {"http_client": {"url": upstream.url}}
    proxy = eddy(through({"decompress": {"algorithm": "gzip"}}), {"output": output})
    headers = {"Content-Encoding": "gzip", "Content-Type": "text/csv"}
    assert proxy.post(gzip.compress(b"a,b"), headers=headers).status == 200
    [sent] = upstream.requests
    assert (sent.body, sent.headers["Content-Type"]) == (b"a,b", "text/csv")
    assert "Content-Encoding" not in sent.headers
    assert_problem(proxy.post("not gzip"), 400)
