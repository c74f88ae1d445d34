"""The file input, the scanners that it shares with stdin, and generate's schedules."""

import bz2
import gzip
import json
import os

import pytest

from harness import Reply, eventually, peak_memory
from packing import tar_of

MIB = 1 << 20
DEAD_LETTERS = "eddy-data/dead-letters.jsonl"
CSV = {"scanner": {"csv": {}}}
TABLE = b"a,b\n1,2\n"
ROW = '{"a":"1","b":"2"}'
# "one\ntwo" in Snappy's framing format: the stream's identifier and an uncompressed chunk.
SNAPPY_STREAM = bytes.fromhex("ff060000734e61507059010b000026305022") + b"one\ntwo"


def save(eddy, files):
    for name, content in files.items():
        file = eddy.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


def reading(paths, each="content().string()", output=None, **fields):
    return json.dumps(
        {
            "input": {"file": {"paths": paths, **fields}},
            "pipeline": {"processors": [{"mapping": f"root = [{each}]"}]},
            "output": output or {"stdout": {}},
        }
    )


def printed(done):
    return [item for line in done.stdout.splitlines() for item in json.loads(line)]


def unpacking(algorithm, into):
    return {"scanner": {"decompress": {"algorithm": algorithm, "into": into}}}


SCANS = {
    "lines": ({}, b"\xef\xbb\xbfone\r\n\r\ntwo", ["one", "two"]),
    "empty file": ({"codec": "all-bytes"}, b"", []),
    "to_the_end": ({"scanner": {"to_the_end": None}}, b"a\nb\n", ["a\nb\n"]),
    "csv": (CSV, b'\xef\xbb\xbf\r\n"a",b,\r\n,,\r\n1,2,\r\n \r\n', [ROW]),
    "csv arrays": (
        {"scanner": {"csv": {"parse_header_row": False, "custom_delimiter": ";"}}},
        b"1;2,5\n",
        ['["1","2,5"]'],
    ),
    "json": ({"scanner": {"json_documents": {}}}, b'{\n"a": 1\n}\n[2]', ['{"a":1}', "[2]"]),
    "xml": (
        {"scanner": {"xml_documents": {"operator": "to_json", "cast": True}}},
        b"<a>1</a>\n<a>2</a>",
        ['{"a":1}', '{"a":2}'],
    ),
    "chunker": ({"scanner": {"chunker": {"size": 2}}}, b"abcde", ["ab", "cd", "e"]),
    "re_match": (
        {"scanner": {"re_match": {"pattern": r"(?m)^\d\d:"}}},
        b"10: a\n  b\n11: c",
        ["10: a\n  b\n", "11: c"],
    ),
    "skip_bom": ({"scanner": {"skip_bom": {}}}, b"\xff\xfeab", ["ab"]),
    "bzip2": (unpacking("bzip2", {"csv": {}}), bz2.compress(TABLE), [ROW]),
    "snappy": (unpacking("snappy", {"lines": {}}), SNAPPY_STREAM, ["one", "two"]),
    "gzip/lines": ({"codec": "gzip/lines"}, gzip.compress(b"a\nb") * 2, ["a", "ba", "b"]),
    "gzip/tar": ({"codec": "gzip/tar"}, gzip.compress(tar_of({"a": b"1", "b": b"2"})), ["1", "2"]),
    "skipbom/csv:X": ({"codec": "skipbom/csv:\t"}, b"\xef\xbb\xbfa\tb\n1\t2", [ROW]),
    "delim:X": ({"codec": "delim://"}, b"a//b/c", ["a", "b/c"]),
    "regex:X": ({"codec": "regex:#"}, b"#a#b", ["#a", "#b"]),
}


@pytest.mark.parametrize(("fields", "content", "expected"), SCANS.values(), ids=SCANS)
def test_a_file_and_standard_input_are_cut_alike(eddy, fields, content, expected):
    save(eddy, {"in": content})
    config = reading(["in"], **fields)
    for done in (eddy.run(config), eddy.run(config, {"input": {"stdin": fields}}, stdin=content)):
        assert (done.returncode, printed(done)) == (0, expected)


def test_multipart_makes_a_batch_of_each_paragraph(eddy):
    save(eddy, {"in": b"a\nb\n\n\nc"})
    assert printed(eddy.run(reading(["in"], "batch_size()", codec="lines/multipart"))) == [2, 2, 1]


def test_patterns_give_each_file_once_and_in_order(eddy):
    names = ["in/z.log", "in/a.log", "in/x/y/b.log", "in/c.txt", "in/d.log/e", "odd[1].log"]
    save(eddy, dict.fromkeys(names, b"line"))
    (eddy.folder / "in/x/loop").symlink_to("..")
    done = eddy.run(reading(["in/z.log", "./in/**/*.log", "none/*", "odd[1].log"], "@path"))
    assert printed(done) == ["in/z.log", "in/a.log", "in/x/y/b.log", "odd[1].log"]


def test_the_scanner_may_depend_on_the_name(eddy):
    save(eddy, {"in/a.csv": TABLE, "in/b.tgz": gzip.compress(tar_of({"é": b"x"})), "in/c": b"y"})
    for name in (eddy.folder / "in").iterdir():
        os.utime(name, (0, 86400))
    cases = [
        {"re_match_name": r"\.csv$", **CSV},
        {"re_match_name": r"\.tgz$", **unpacking("gzip", {"tar": {}})},
        {"scanner": {"to_the_end": {}}},
    ]
    times = {"mod_time": "1970-01-02T00:00:00Z", "mod_time_unix": 86400}
    for fields in ({"scanner": {"switch": cases}}, {"codec": "auto"}):
        assert printed(eddy.run(reading(["in/*"], "@", **fields))) == [
            {"path": "in/a.csv", "csv_row": 0, **times},
            {"path": "in/b.tgz", "tar_name": "é", **times},
            {"path": "in/c", **times},
        ]


FAULTS = {
    "long line": ({"max_buffer": 3}, b"ok\n\ntoo long\nx", ["ok"], "line 3: the record is longer"),
    "short row": (CSV, TABLE + b"3\n4,5", [ROW], "line 3: expected 2 fields, got 1"),
    "open quote": (CSV, TABLE + b'"3,4\n5,6', [ROW], "line 3: CSV row 3: field 1 opens a quote"),
    "semicolons": (CSV, b"a;b\n1;2", [], "line 1: the header seems to be separated by"),
    "title": (CSV, b"Orders,\na,b\n1,2", [], "line 2: column 2 has a value but no name"),
    "twin columns": (CSV, b"a,b,a\n1,2,3", [], "line 1: columns 1 and 3 have the same name"),
    "latin-1": (CSV, TABLE + b"\xe9,1", [ROW], "line 3: the text is not UTF-8"),
    "utf-16": ({}, "a\nb".encode("utf-16"), [], "line 1: the text is UTF-16"),
    "other header": (
        {"scanner": {"csv": {"expected_headers": ["b", "a"]}}},
        TABLE,
        [],
        "line 1: expected the header b,a",
    ),
    "json": (
        {"scanner": {"json_documents": {}}},
        b'1\n{"a": }\n3',
        ["1"],
        "the document that starts on line 2",
    ),
    "cut gzip": (
        {"codec": "gzip/lines"},
        gzip.compress(b"a\nb")[:-4],
        ["a"],
        "the gzip data is cut short",
    ),
}


@pytest.mark.parametrize(("fields", "content", "before", "words"), FAULTS.values(), ids=FAULTS)
def test_a_bad_record_is_named_and_its_file_is_kept(eddy, fields, content, before, words):
    save(eddy, {"bad": content})
    done = eddy.run(reading(["bad"], delete_on_finish=True, **fields))
    assert (done.returncode, printed(done)) == (1, before)
    assert f"bad: {words}" in done.stderr
    assert (eddy.folder / "bad").read_bytes() == content


def test_other_files_are_read_after_one_that_fails(eddy):
    save(eddy, {"directory/x": b"", "good": b"a"})
    done = eddy.run(reading(["missing", "directory", "good"]))
    assert (done.returncode, printed(done)) == (1, ["a"])
    assert "missing: there is no such file" in done.stderr
    assert "directory: Is a directory" in done.stderr


def test_continue_on_error_sets_a_bad_row_aside_as_it_was_written(eddy):
    save(eddy, {"in": b'a,b\r\n5",6\r\n7\r\n1,2\r\n'})
    config = reading(["in"], scanner={"csv": {"continue_on_error": True}})
    done = eddy.run(config, {"pipeline.processors": []})
    assert (done.returncode, done.stdout) == (0, ROW + "\n")
    letters = eddy.json_lines(DEAD_LETTERS)
    assert [one["body"] for one in letters] == ['5",6', "7"]
    assert letters[1]["error"] == "in: line 3: expected 2 fields, got 1"


def test_csv_safe_tells_of_a_bad_row_in_metadata(eddy):
    save(eddy, {"in": TABLE + b"3\n"})
    done = eddy.run(reading(["in"], "this, @row_number, @row_text", codec="csv-safe"))
    assert printed(done) == [json.loads(ROW), 2, None, {}, 3, "3"]


def files_left(eddy):
    return sorted(file.name for file in (eddy.folder / "in").iterdir())


def sending(upstream, **fields):
    output = {"http_client": {"url": upstream.url, "retry_period": "10ms"}}
    return reading(["in/*"], output=output, delete_on_finish=True, **fields)


def test_a_file_is_deleted_only_once_all_of_it_is_delivered(eddy, upstream):
    save(eddy, {"in/a": b"1\n2\n", "in/b": b"3", "in/empty": b""})
    upstream.hold()
    upstream.answer(Reply(503), Reply())
    proxy = eddy(sending(upstream), ready=False)
    upstream.await_requests(1)
    eventually(lambda: not (eddy.folder / "in/empty").exists(), "all files to be read")
    assert files_left(eddy) == ["a", "b"]
    upstream.release()
    assert (proxy.wait(), files_left(eddy)) == (0, [])
    assert upstream.bodies == ['["1"]', '["1"]', '["2"]', '["3"]']


def test_a_file_that_grew_meanwhile_is_not_deleted(eddy, upstream):
    save(eddy, {"in/a": b"1\n"})
    upstream.hold()
    proxy = eddy(sending(upstream))
    upstream.await_requests(1)
    save(eddy, {"in/a": b"1\n2\n"})
    upstream.release()
    assert (proxy.wait(), eddy.lines("in/a")) == (0, ["1", "2"])
    proxy.await_log_line("it has changed")


def test_without_replays_a_failure_is_among_the_dead_letters_before_its_file_goes(eddy, upstream):
    save(eddy, {"in/a": b"1\n"})
    upstream.answer(Reply(503))
    assert eddy.run(sending(upstream, auto_replay_nacks=False)).returncode == 0
    assert (len(eddy.lines(DEAD_LETTERS)), files_left(eddy)) == (1, [])


def test_a_huge_file_takes_flat_memory_and_is_kept_when_eddy_stops(eddy, upstream):
    save(eddy, {"in/a": gzip.compress((b"x" * 500_000 + b"\n") * 2) * 2000})
    upstream.hold()
    proxy = eddy(sending(upstream, codec="gzip/lines"), {"limits.max_buffered_bytes": 8 * MIB})
    upstream.await_requests(1)
    upstream.release()
    upstream.await_requests(40)
    assert peak_memory(proxy.process.pid) < 150 * MIB
    proxy.terminate()
    assert (proxy.wait(), files_left(eddy)) == (0, ["a"])


def test_a_named_pipe_is_read_as_it_is_written_and_does_not_hold_up_the_end(eddy):
    os.mkfifo(eddy.folder / "pipe")
    proxy = eddy(reading(["pipe"], "this.a", **CSV))
    with (eddy.folder / "pipe").open("wb", buffering=0) as pipe:
        pipe.write(TABLE)
        assert eventually(lambda: proxy.stdout, "the row") == '["1"]\n'
        proxy.terminate()
        assert proxy.wait() == 0


def test_standard_input_keeps_its_header_and_its_place_across_a_reload(eddy):
    proxy = eddy(json.dumps({"input": {"stdin": CSV}, "output": {"stdout": {}}}))
    proxy.feed(TABLE + b"3,")
    eventually(lambda: proxy.stdout, "the first row")
    assert proxy.reload() is None
    proxy.feed("4\n")
    proxy.end_input()
    assert (proxy.wait(), proxy.stdout.splitlines()) == (0, [ROW, '{"a":"3","b":"4"}'])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"codec": "gzip"}, "expected auto, lines"),
        ({"codec": "chunker:x"}, "a number of bytes"),
        ({"scanner": {"csv": {}, "lines": {}}}, "choose one scanner"),
        ({"scanner": {"skip_bom": {"into": {"re_match": {"pattern": "("}}}}}, "regular expression"),
        ({"scanner": {"avro": {}}}, "not support"),
    ],
)
def test_lint_names_what_is_wrong_with_a_scanner(eddy, fields, words):
    done = eddy.lint(reading(["*"], **fields))
    assert (done.returncode, words in done.stdout + done.stderr) == (1, True)


def test_generate_follows_a_cron_expression(eddy):
    source = {"mapping": "root = timestamp_unix()", "interval": "* * * * * *", "count": 2}
    config = json.dumps({"input": {"generate": source}, "output": {"stdout": {}}})
    first, second = map(int, eddy.run(config).stdout.split())
    assert first < second

    waiting = eddy(config, {"input.generate.interval": "0 0 29 2 *"})
    waiting.terminate()
    assert (waiting.wait(), waiting.stdout) == (0, "")
