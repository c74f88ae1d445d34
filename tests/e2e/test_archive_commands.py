"""`eddy archive search`, `show`, `export` and `stats`."""

import base64
import json
import os
import subprocess

import pytest

from harness import Reply
from recordings import (
    ORDERS,
    VERSION_1,
    archive,
    numbers,
    record,
    recording_proxy,
    save,
    search,
    store,
)

HOSTILE = "\x1b]0;x\x07\x9b2J\r\u202e"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--status 5xx", [1, 3, 5]),
        ("--status 404,none", [2, 4]),
        ("--status 500-502 --status 2XX", [0, 3]),
        ("--path /orders/*", [0, 1, 2, 4]),
        ("--path /orders/? --path */7", [0, 1, 3, 4]),
        ("--method post", [1]),
        ('--where this.request.body.contains("4211")', [1]),
        ("--since 2026-01-01T00:00:02Z --until 2026-01-01T01:00:04+01:00", [2, 3]),
        ("--since 2026-01-01 --limit 2", [0, 1]),
        ("--since 1h", []),
        ("--until 1d12h --status 404", [2]),
    ],
)
def test_filters(eddy, flags, expected):
    assert numbers(search(eddy, store(eddy, ORDERS), *flags.split())) == expected


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("--status 5", "--status: expected"),
        ("--since yesterday", "--since: expected"),
        ("--since 1h --until 2h", "--since must be before --until"),
        ("--path orders", "--path: a pattern starts with"),
        ("--where this.(", "--where:1:"),
    ],
)
def test_a_wrong_filter_is_named(eddy, flags, problem):
    done = eddy.command("archive", "search", save(eddy, ORDERS), *flags.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert problem in done.stderr


def test_the_table(eddy):
    assert archive(eddy, "search", save(eddy, [ORDERS[1], ORDERS[4], VERSION_1])).splitlines() == [
        "TIME                      ID                                STATUS  DURATION  REQUEST",
        f"2026-01-01T00:00:01.000Z  {1:032x}     503     1.5ms  POST /orders/2?x=1",
        f"2026-01-01T00:00:04.000Z  {4:032x}    none     1.5ms  GET /orders/3  (timed out)",
        f"2026-01-01T00:00:09.000Z  {9:032x}     200     2.0ms  GET /a%20b?q=1",
    ]


def test_a_query_that_fails_is_reported(eddy):
    done = eddy.command(
        "archive", "search", save(eddy, ORDERS), "--where", "this.request.body.length() > 0"
    )
    assert f"Left out because --where failed: 1\n  {3:032x}: " in done.stderr


class TestShow:
    def test_a_request_and_its_response(self, eddy):
        answer = {"headers": {"Content-Type": "text/plain"}, "body": "no\r\nstock", "body_size": 99}
        one = ORDERS[1] | {"redacted": ["request.headers.Cookie"]}
        one["response"] = one["response"] | answer | {"body_truncated": True}
        assert archive(eddy, "show", save(eddy, [ORDERS[0], one]), "0001") == (
            f"ID        {1:032x}\n"
            "Time      2026-01-01T00:00:01Z\n"
            "Duration  1.5ms\n"
            "Client    127.0.0.1\n"
            "Hidden    request.headers.Cookie\n"
            "\nPOST /orders/2?x=1 HTTP/1.1\nHost: shop\n\norder 4211\n"
            "\n503 Service Unavailable\nContent-Type: text/plain\n\nno\nstock\n"
            "(not the whole body, which had 99 bytes)\n"
        )

    @pytest.mark.parametrize(("part", "problem"), [("000", "several IDs"), ("4211", "no record")])
    def test_an_id_must_name_one_request(self, eddy, part, problem):
        done = eddy.command("archive", "show", save(eddy, ORDERS), part)
        assert (done.returncode, done.stdout) == (1, "")
        assert problem in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "search",
        "search --json",
        "show",
        "stats",
        "stats --json",
        "export --format har",
        "export --format curl",
    ],
)
def test_archived_text_cannot_steer_a_terminal(eddy, command):
    sides = {"headers": {"X-Note": HOSTILE, HOSTILE: "x"}, "body": HOSTILE}
    one = record(1, "/" + HOSTILE, request=sides | {"method": HOSTILE}, response=sides)
    one |= {"id": "abc" + HOSTILE, "error": HOSTILE, "redacted": ["request." + HOSTILE]}
    name, *flags = command.split()
    printed = archive(eddy, name, save(eddy, [one]), *flags, *(["abc"] if name == "show" else []))
    assert "\\u001b" in printed or "base64 -d" in printed
    assert not set(printed) & set("\x1b\x07\x9b\r\u202e")


class TestCurl:
    @pytest.mark.parametrize(
        "body",
        [
            b"",
            b"@/etc/passwd",
            b"it's $(touch x) `touch x` \\ !!",
            b"a\nb\n",
            b"\0\xff",
            b"x" * 200_000,
        ],
        ids=lambda body: repr(body[:8]),
    )
    def test_the_line_sends_the_same_request_again(self, eddy, upstream, body):
        headers = {
            "Host": f"127.0.0.1:{upstream.port}",
            "X-Note": "';touch x;'\t\"$HOME\"",
            "X-Empty": "",
        }
        target = "/a/%2F/{1,2}[0-9]?q=';touch$IFS'x&b=$(id)"
        recording_proxy(eddy, upstream.url).request("PUT", target, body, headers)
        (line,) = archive(eddy, "export", "traffic", "--format", "curl").splitlines()
        env = os.environ | {"no_proxy": "*"}
        subprocess.run(
            ["sh"], input=line.encode(), cwd=eddy.folder, env=env, check=True, timeout=20
        )
        first, again = upstream.requests
        assert (again.method, again.target, again.body) == ("PUT", target, body)
        assert [again.headers[name] for name in headers] == [
            first.headers[name] for name in headers
        ]
        assert "Content-Type" not in again.headers
        assert not (eddy.folder / "x").exists()

    def test_a_masked_request_is_a_comment(self, eddy, upstream):
        recording_proxy(eddy, upstream.url).get("/", {"Authorization": "Bearer secret"})
        line = archive(eddy, "export", "traffic", "--format", "curl")
        assert line.startswith("# Masked or cut (request.headers.Authorization): curl ")


def test_har_has_what_its_specification_requires(eddy, upstream):
    upstream.answer(Reply(302, b"\x89PNG\xff", {"Content-Type": "image/png", "Location": "/b"}))
    recording_proxy(eddy, upstream.url).post(
        '{"a":1}', "/a?q=x+y", {"Host": "shop", "Content-Type": "application/json"}
    )
    store(eddy, [ORDERS[4], VERSION_1])
    log = json.loads(archive(eddy, "export", "traffic", "--format", "har"))["log"]
    assert (log["version"], log["creator"]["name"]) == ("1.2", "eddy")
    failed, old, entry = log["entries"]
    both = {"httpVersion", "cookies", "headers", "headersSize", "bodySize"}
    for one in log["entries"]:
        assert set(one) >= {"startedDateTime", "time", "request", "response", "cache", "timings"}
        assert set(one["request"]) >= both | {"method", "url", "queryString"}
        assert set(one["response"]) >= both | {"status", "statusText", "content", "redirectURL"}
        assert one["time"] == sum(one["timings"].values())
    assert entry["request"]["url"] == "http://shop/a?q=x+y"
    assert entry["request"]["queryString"] == [{"name": "q", "value": "x y"}]
    assert entry["request"]["postData"] == {"mimeType": "application/json", "text": '{"a":1}'}
    content = {"mimeType": "image/png", "size": 5, "encoding": "base64"}
    assert entry["response"]["content"] == content | {
        "text": base64.b64encode(b"\x89PNG\xff").decode()
    }
    assert (failed["response"]["status"], failed["response"]["_error"]) == (0, "timed out")
    assert old["request"]["url"] == "http://localhost/a%20b?q=1"
    assert json.loads(archive(eddy, "export", "traffic", "--format", "har", "--status", "418"))


class TestStats:
    @staticmethod
    def counts(eddy, paths, *flags):
        name = save(eddy, [record(n, path) for n, path in enumerate(paths)])
        rows = map(json.loads, archive(eddy, "stats", name, "--json", *flags).splitlines())
        return {row["endpoint"].removeprefix("GET "): row["requests"] for row in rows}

    def test_errors_and_percentiles(self, eddy):
        statuses = [500] * 2 + [404] * 5 + [200] * 93
        records = [
            record(n, f"/orders/{n}", status, duration_ms=n + 1)
            for n, status in enumerate(statuses)
        ]
        assert archive(
            eddy, "stats", save(eddy, [*records, record(100, "/", None, error="x")])
        ).splitlines() == [
            "ENDPOINT          REQUESTS   4XX  ERRORS    P50    P90    P99    MAX",
            "GET /orders/{id}       100  5.0%    2.0%   50ms   90ms   99ms  100ms",
            "GET /                    1    0%  100.0%  1.5ms  1.5ms  1.5ms  1.5ms",
            "All                    101  5.0%    3.0%   50ms   90ms   99ms  100ms",
        ]

    def test_ids_of_many_kinds_are_grouped_and_words_are_not(self, eddy):
        ids = [
            "7",
            "3f2b8c1e-9a4d-4e6f-8b1a-2c3d4e5f6a7b",
            "ord_8fK3xQp2",
            "a@b.c",
            "2026-01-31",
            "7.png",
        ]
        words = ["/v2/oauth2/token", "/v1/s3/sha256"]
        found = self.counts(eddy, [f"/v2/orders/{one}/items" for one in ids] + words)
        assert found == {"/v2/orders/{id}/items": 6} | dict.fromkeys(words, 1)

    def test_very_many_different_words_are_ids(self, eddy):
        names = [a + b + c for a in "bcdfghjklmnp" for b in "aeiou" for c in "bcdfghjklmnpqrstvwxz"]
        paths = [f"/users/{name}/posts" for name in names] + ["/users/me"] * 100
        assert self.counts(eddy, sorted(paths, key=len)) == {
            "/users/{id}/posts": 1200,
            "/users/me": 100,
        }

    def test_a_pattern_names_an_id(self, eddy):
        patterns = ["--endpoint", "/users/{name}", "--endpoint", "/users/me"]
        found = self.counts(eddy, ["/users/ada", "/users/bob", "/users/me"], *patterns)
        assert found == {"/users/{name}": 2, "/users/me": 1}
