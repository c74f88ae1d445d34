"""Each stated limit under a cap on memory: just below it, far past it, and in its costliest shape.

Limits have their defaults, apart from those of stores, which are too large to fill in every run.
"""

import bz2
import gzip
import io
import json
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

import pytest

from harness import (
    Reply,
    assert_problem,
    chunk,
    eventually,
    in_parallel,
    peak_memory,
    request_bytes,
)
from harness.forms import FORM, Part, form
from harness.system import memory_cap
from hosting import Host, echo
from pipelines import ARCHIVE, ECHO

pytestmark = pytest.mark.measures_memory

KIB, MIB = 1 << 10, 1 << 20
BODY = 16 * MIB
# What one body may cost at most. deploy/kubernetes gives a container twice that.
CONTAINER = 512
GZIP = {"Content-Encoding": "gzip"}
ONE_BY_ONE = {"http_client": {"url": "${UPSTREAM}", "max_in_flight": 1, "timeout": "1m"}}
ORDER = b'{"id":123456,"sku":"AB-1234","qty":2,"note":"leave at the door"}'


@pytest.fixture
def within(eddy, record_property):
    """`within(MEBIBYTES, CONFIG)` starts eddy under a cap, and checks its peak after the test."""
    started = []

    def start(mebibytes, config, settings=None):
        started.append((eddy(config, settings, prefix=memory_cap(mebibytes * MIB)), mebibytes))
        return started[-1][0]

    yield start
    for proxy, mebibytes in started:
        assert proxy.process.poll() is None, "eddy ran into its memory cap"
        assert proxy.get("/ping").status == 200
        peak = peak_memory(proxy.process.pid) // MIB
        record_property("peak_mebibytes", peak)
        assert peak < mebibytes


def serving(*steps, **sections):
    """A step that is text is a mapping."""
    processors = [{"mapping": step} if isinstance(step, str) else step for step in steps]
    usual = {"input": {"http_server": {"timeout": "1m"}}, "output": {"sync_response": {}}}
    return json.dumps({**usual, "pipeline": {"processors": processors}, **sections})


def sql(query):
    return {"sql_transform": {"query": query, "timeout": "1m"}}


def assert_names(proxy, response, status, limit):
    """A 5xx body gives no cause, so there the name is in the log."""
    problem = assert_problem(response, status)
    if status < 500:
        assert limit in problem["detail"]
    elif limit not in response.text:
        proxy.await_log_line(limit)


def listed(item, count):
    return b"[" + (item + b",") * (count - 1) + item + b"]"


def nested(depth):
    return b"[" * depth + b"]" * depth


@cache
def gzipped_mebibyte():
    return gzip.compress(bytes(MIB))


def one_row(width):
    return ",".join(f"c{n}" for n in range(width)) + "\n" + ",".join("1" * width)


def sparse_rows(count):
    """Each has 2000 cells in a table, though only the first has any as JSON."""
    return json.dumps([{f"c{n}": 1 for n in range(2000)}] + [{}] * (count - 1))


def zipped(mebibytes):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("zeros", bytes(mebibytes * MIB))
    return out.getvalue()


@dataclass
class Limit:
    """`body(below)` gives `answer`, and `body(past)` is refused with `status` and `name`."""

    name: str
    status: int
    mebibytes: int
    steps: list
    below: int
    past: int
    answer: object
    body: Callable[[int], bytes | str] = str
    headers: dict = field(default_factory=dict)


LENGTH = "root = content().length()"
COUNT = "root = if batch_index() == 0 { batch_size() } else { deleted() }"
# It holds the message until the upstream answers.
WAIT = {
    "branch": {
        "request_map": 'root = ""',
        "processors": [{"http": {"url": "${UPSTREAM}", "timeout": "1m"}}],
    }
}
DESCEND = """map down { root = if this > 1 { (this - 1).apply("down") + 1 } else { 1 } }
root = this.apply("down")"""
SQUARE = "let n = range(0, this)\nroot = $n.map_each(a -> $n.sum()).length()"
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n, input WHERE i < value) "
DISTINCT_ROWS = NUMBERS + "SELECT count(DISTINCT hex(zeroblob(5000)) || i) AS n FROM n"
KILOBYTE_ROWS = NUMBERS + "SELECT hex(zeroblob(500)) AS a FROM n"


def decompressing(algorithm):
    """Makes as many compressed mebibytes as the body says, one after the other."""
    make = f'root = "a".repeat({MIB}).compress("{algorithm}").repeat(this)'
    steps = [make, {"decompress": {"algorithm": algorithm}}, LENGTH]
    return Limit("max_body_bytes", 413, 160, steps, 16, 1600, BODY)


# fmt: off
LIMITS = {
    "gzip body": Limit("max_body_bytes", 413, 160, [LENGTH], 16, 1600, BODY,
                       lambda n: gzipped_mebibyte() * n, GZIP),
    **{f"decompress {name}": decompressing(name) for name in ("gzip", "zstd", "lz4")},
    "decompress bzip2": Limit("max_body_bytes", 413, 160,
                              [{"decompress": {"algorithm": "bzip2"}}, LENGTH], 16, 16_000, BODY,
                              lambda n: bz2.compress(bytes(MIB)) * n),
    "zip": Limit("max_body_bytes", 413, 160, [{"unarchive": {"format": "zip"}}, LENGTH],
                 16, 160, BODY, zipped),
    "lines": Limit("max_buffered_bytes", 413, 448, [{"unarchive": {"format": "lines"}}, COUNT],
                   400_000, BODY, 400_000, lambda n: b"\n" * n),
    "parts": Limit("max_parts", 413, 96, [COUNT], 1000, 200_000, 1000,
                   lambda n: form(*[Part("a", b"")] * n), FORM),
    "JSON depth": Limit("max_json_depth", 400, 96, ["root = this.length()"], 512, BODY // 2, 1,
                        nested),
    "YAML depth": Limit("max_json_depth", 400, 96, ["root = content().parse_yaml().length()"],
                        512, BODY // 2, 1, nested),
    "XML depth": Limit("max_json_depth", 400, 256, ["root = content().parse_xml().length()"],
                       500, 2_000_000, 1, lambda n: b"<a>" * n + b"</a>" * n),
    "maps": Limit("max_mapping_depth", 500, 48, [DESCEND], 256, 256_000, 256),
    "steps": Limit("max_mapping_steps", 500, 48, [SQUARE], 8500, 270_000, 8500),
    "long string": Limit("max_value_bytes", 500, 192, ['root = "a".repeat(this).length()'],
                         63 * MIB, 64_000 * MIB, 63 * MIB),
    "long range": Limit("max_value_bytes", 500, 192, ["root = range(0, this).length()"],
                        2_750_000, 2_750_000_000, 2_750_000),
    "decompress method": Limit("max_value_bytes", 500, 320,
                               ['root = content().decompress("gzip").length()'],
                               63, 6400, 63 * MIB, lambda n: gzipped_mebibyte() * n),
    "SQL memory": Limit("max_memory", 500, 320, [sql(DISTINCT_ROWS), "root = this.0.n"],
                        7000, 1_000_000, 7000, lambda n: f"[{n}]"),
    "SQL tables": Limit("max_memory", 413, 384, [sql("SELECT count(*) AS n FROM input")],
                        40_000, 400_000, [{"n": 40_000}], sparse_rows),
    "SQL result": Limit("max_body_bytes", 500, 192, [sql(KILOBYTE_ROWS), "root = this.length()"],
                        16_500, 16_000_000, 16_500, lambda n: f"[{n}]"),
    "SQL columns": Limit("2000 columns", 400, 96, [sql("SELECT c0 FROM input")],
                         2000, 200_000, [{"c0": 1}], one_row),
}
# fmt: on


@pytest.mark.parametrize("limit", LIMITS.values(), ids=LIMITS)
def test_just_below_a_limit_succeeds_and_far_past_it_is_refused(within, limit):
    proxy = within(limit.mebibytes, serving(*limit.steps))

    def post(size):
        return proxy.post(limit.body(size), headers=limit.headers)

    assert post(limit.below).json() == limit.answer
    assert_names(proxy, post(limit.past), limit.status, limit.name)
    assert post(1).status == 200


def test_a_later_failure_does_not_hide_the_limit(within):
    proxy = within(160, serving({"decompress": {"algorithm": "gzip"}}, "root = this.id"))
    assert proxy.post(gzip.compress(ORDER)).json() == 123456
    assert_names(proxy, proxy.post(gzipped_mebibyte() * 1600), 413, "max_body_bytes")


def send_until_answered(proxy, start, piece):
    """Offers a request of a gibibyte."""
    caller = proxy.connect().send(start)
    with suppress(ConnectionError):
        for _ in range(1024 * MIB // len(piece)):
            if not caller.send(piece).is_waiting():
                break
    return caller.response()


def test_a_header(within):
    proxy = within(48, ECHO)
    assert proxy.post("hi", headers={"X": "a" * (32 * KIB - 100)}).text == "hi"
    endless = send_until_answered(proxy, b"POST /post HTTP/1.1\r\n", b"X: a\r\n" * 10_000)
    assert_names(proxy, endless, 431, "max_header_bytes")


@pytest.mark.parametrize(
    ("framing", "frame"),
    [({"Content-Length": str(1024 * MIB)}, bytes), ({"Transfer-Encoding": "chunked"}, chunk)],
    ids=["length", "chunked"],
)
def test_a_body(within, framing, frame):
    proxy = within(160, serving(LENGTH))
    assert proxy.post(bytes(BODY)).json() == BODY
    endless = send_until_answered(proxy, request_bytes(headers=framing), frame(bytes(MIB)))
    assert_names(proxy, endless, 413, "max_body_bytes")


def test_an_upstream_answer(within, upstream):
    proxy = within(160, serving({"http": {"url": upstream.url, "timeout": "1m"}}, LENGTH))
    upstream.answer(*(Reply(body=gzipped_mebibyte() * n, headers=GZIP) for n in (16, 1600)))
    assert proxy.post().json() == BODY
    assert_names(proxy, proxy.post(), 502, "max_body_bytes")


def test_all_bodies_together(within, upstream):
    proxy = within(384, serving("meta size = content().length()", WAIT, "root = @size"))
    upstream.hold()
    body = bytes(BODY - MIB)
    admitted = [proxy.begin(body) for _ in range(17)]
    upstream.await_requests(17)
    head = request_bytes(headers={"Content-Length": str(len(body)), "Expect": "100-continue"})
    for _ in range(170):
        assert_names(proxy, proxy.connect().send(head).response(), 503, "max_buffered_bytes")
    upstream.release()
    assert [caller.response().json() for caller in admitted] == [len(body)] * 17


def test_a_kafka_record(within, mock_kafka):
    proxy = within(96, ARCHIVE, {"input.http_server.timeout": "1m"})
    assert proxy.post("a" * 999_000).status == 200
    assert_names(proxy, proxy.post(bytes(BODY)), 413, "max_msg_bytes")
    assert mock_kafka.values() == ["a" * 999_000]


@pytest.mark.parametrize(
    ("scanner", "least"),
    [("lines", '"a"'), ("to_the_end", '"a"'), ("json_documents", '"a"'), ("csv", '{"h":"a"}')],
)
def test_a_record_in_a_file(eddy, upstream, scanner, least):
    start = gzip.compress(b'h\n"' if scanner == "csv" else b'"')
    letters, end = gzip.compress(b"a" * MIB), gzip.compress(b'a"')
    for name, mebibytes in {"1.gz": 15, "2.gz": 1600, "3.gz": 0}.items():
        (eddy.folder / name).write_bytes(start + letters * mebibytes + end)
    unpacked = {"decompress": {"algorithm": "gzip", "into": {scanner: {}}}}
    files = {"file": {"paths": ["*.gz"], "scanner": unpacked}}
    # Until the last record is answered, eddy is there to be measured.
    upstream.hold(str(len(least)))
    config = serving(LENGTH, input=files, output=ONE_BY_ONE)
    proxy = eddy(config, prefix=memory_cap(192 * MIB), ready=False)
    upstream.await_requests(2)
    assert upstream.bodies == [str(len(least) + 15 * MIB), str(len(least))]
    assert "2.gz" in proxy.await_log_line("max_body_bytes")
    assert peak_memory(proxy.process.pid) < 192 * MIB
    upstream.release()
    assert proxy.wait() == 1


def test_a_file_that_a_mapping_reads(eddy, within):
    for name, size in {"below": BODY, "past": 1000 * BODY}.items():
        with (eddy.folder / name).open("wb") as sparse:
            sparse.truncate(size)
    proxy = within(160, serving("root = file(content().string()).length()"))
    assert_names(proxy, proxy.post("past"), 500, "larger than 16 MiB")
    assert proxy.post("below").json() == BODY


def test_a_tap_cuts_a_body_that_expands(eddy, within, upstream):
    upstream.answer(Reply())
    tap = {"output": {"http_client": {"url": upstream.url}}, "archive": {"file": {"path": "tap"}}}
    proxy = within(64, serving(output={"tap": tap}))
    assert proxy.post(gzip.compress(b"a" * 256 * KIB), headers=GZIP).status == 200
    assert proxy.post(gzip.compress(b"a" * MIB) * 1000, headers=GZIP).status == 200
    seen = [record["request"] for record in eddy.json_lines("tap")]
    assert [one["body"] for one in seen] == ["a" * 256 * KIB] * 2
    assert [one.get("body_truncated", False) for one in seen] == [False, True]


def padded(config, size):
    return config + "\n#" + "a" * (size - len(config) - 3)


def with_data(yaml):
    """A config that holds any YAML, as the input of a unit test."""
    return f"{serving()[:-1]}, tests: [{{name: t, input_batch: [{{json_content: {yaml}}}]}}]}}"


def doubling(times):
    return "[&n0 1" + "".join(f", &n{n + 1} [*n{n}, *n{n}]" for n in range(times)) + "]"


CONFIG_LIMITS = {
    "size": (lambda size: padded(serving(), size), 4 * MIB, 40 * MIB, "larger than 4MiB"),
    "aliases": (lambda n: with_data(doubling(n)), 14, 40, "aliases expanded"),
    "values": (lambda n: with_data([0] * n), 190_000, 1_390_000, "200000 values"),
    "depth": (lambda n: with_data(nested(n).decode()), 120, 2_000_000, "128 levels"),
}


@pytest.mark.parametrize(
    ("config", "below", "past", "words"), CONFIG_LIMITS.values(), ids=CONFIG_LIMITS
)
def test_a_config(eddy, within, config, below, past, words):
    proxy = within(256, config(below))
    eddy.write(config(past))
    assert proxy.reload()
    proxy.await_log_line(words)
    assert proxy.post("still here").text == "still here"


def test_a_config_sent_to_the_admin_api(eddy):
    host = Host(eddy).start(prefix=memory_cap(96 * MIB))
    admin, token = host.admin()
    target = "/v1/pipelines/large"
    assert admin.request("PUT", target, padded(echo("/a"), 4 * MIB), token).status == 200
    head = request_bytes(b"", target, {**token, "Content-Length": str(1024 * MIB)}, "PUT")
    assert_names(host.process, send_until_answered(admin, head, bytes(MIB)), 413, "larger than")
    assert admin.post(b"", f"{target}/validate", token).status == 200
    assert peak_memory(host.process.process.pid) < 96 * MIB


STORE = 32


def caching(kind):
    write = {
        "resource": "c",
        "operator": "set",
        "key": "${! counter() }",
        "value": "${! content() }",
    }
    resources = [{"label": "c", kind: {"max_bytes": STORE * MIB}}]
    return serving({"cache": write}, 'root = ""', cache_resources=resources)


FULL_STORES = {
    "max_bytes": caching("memory"),
    "buffer.memory.limit": serving(buffer={"memory": {"limit": STORE * MIB}}, output=ONE_BY_ONE),
    "max_journal_bytes": serving(
        output={"spool": {"output": ONE_BY_ONE}}, limits={"max_journal_bytes": STORE * MIB}
    ),
}


@pytest.mark.parametrize("limit", FULL_STORES)
def test_a_store_refuses_once_it_is_full(within, upstream, limit):
    upstream.hold()
    upstream.answer(Reply())
    proxy = within(STORE + 128, FULL_STORES[limit])
    answers = [proxy.post(bytes(MIB)) for _ in range(10 * STORE)]
    statuses = [answer.status for answer in answers]
    assert statuses[: STORE - 1] == [200] * (STORE - 1)
    assert set(statuses[STORE:]) == {503}
    assert_names(proxy, answers[-1], 503, limit)


FORGETFUL_STORES = {
    "lru": caching("lru"),
    "mirror": serving(output={"mirror": {"output": ONE_BY_ONE, "timeout": "1m"}}),
}


@pytest.mark.parametrize("config", FORGETFUL_STORES.values(), ids=FORGETFUL_STORES)
def test_a_store_that_may_forget_stays_within_its_size(within, upstream, config):
    upstream.hold()
    upstream.answer(Reply())
    proxy = within(STORE + 128, config)
    assert {proxy.post(bytes(MIB)).status for _ in range(10 * STORE)} == {200}


def filled(item):
    """The longest JSON array that is a body, and its length."""
    count = (BODY - 1) // (len(item) + 1)
    return listed(item, count), count


def repeated(start, item, end=b""):
    count = (BODY - len(start + end)) // len(item)
    return start + item * count + end, count


def parsing(method):
    return [f"root = content().{method}.length()"]


ITEMS = ["root = this.length()"]
ROWS = [sql("SELECT count(*) AS n FROM input"), "root = this.0.n"]
# Each is within every limit on one body, and takes many times its size once it is parsed.
COSTLY_SHAPES = {
    "JSON zeros": (ITEMS, lambda: filled(b"0")),
    "JSON empty objects": (ITEMS, lambda: filled(b"{}")),
    "JSON nested arrays": (ITEMS, lambda: filled(nested(100))),
    "parse_json": (parsing("parse_json()"), lambda: filled(nested(100))),
    "parse_yaml": (parsing("parse_yaml()"), lambda: filled(b"[[]]")),
    "parse_xml": (parsing("parse_xml().r.a"), lambda: repeated(b"<r>", b'<a b=""/>', b"</r>")),
    "parse_csv": (parsing("parse_csv()"), lambda: repeated(b"a\n", b"1\n")),
    "parse_msgpack": (
        parsing("parse_msgpack()"),
        lambda: repeated(b"\xdd" + (BODY - 5).to_bytes(4, "big"), b"\x90"),
    ),
    "built arrays": (
        ["root = range(0, this).map_each(i -> [[[[[[[[i]]]]]]]]).length()"],
        lambda: ("1500000", 1_500_000),
    ),
    "CSV of empty cells": (parsing("parse_csv(false).0"), lambda: (b"," * (BODY - 1) + b"a", BODY)),
    "SQL JSON lines": (ROWS, lambda: repeated(b"", b'{"a":[[[[[[[[]]]]]]]]}\n')),
}


@pytest.mark.parametrize(("steps", "make"), COSTLY_SHAPES.values(), ids=COSTLY_SHAPES)
def test_one_costly_body_fits_a_container_or_is_refused(within, steps, make):
    proxy = within(CONTAINER, serving(*steps))
    body, count = make()
    response = proxy.post(body)
    if response.status == 200:
        assert response.json() == count
    else:
        assert_problem(response, 413, 500)
        proxy.await_log_line("limits.max_")


@pytest.mark.parametrize("steps", [ITEMS, ROWS], ids=["mapping", "SQL"])
def test_the_largest_ordinary_document_is_not_refused(within, steps):
    body, count = filled(ORDER)
    assert within(192, serving(*steps)).post(body).json() == count


def test_parsed_documents_that_wait_count_against_the_budget(within, upstream):
    config = serving("meta count = this.length()", WAIT, "root = @count")
    proxy = within(640, config, {"limits.max_buffered_bytes": "128MiB"})
    upstream.hold()
    body, count = listed(b"0", MIB), MIB
    callers = [proxy.begin(body) for _ in range(40)]
    eventually(
        lambda: sum(caller.is_waiting() for caller in callers) <= len(upstream.requests),
        "each caller to be held or refused",
    )
    upstream.release()
    answers = [caller.response() for caller in callers]
    assert {answer.json() for answer in answers if answer.status == 200} == {count}
    assert {answer.status for answer in answers} <= {200, 503}


def test_many_callers_whose_bodies_expand(within):
    proxy = within(CONTAINER, serving(LENGTH))
    body = gzipped_mebibyte() * 160
    assert set(in_parallel(32, lambda _: proxy.post(body, headers=GZIP).status)) == {413}
