"""A hit of `cached` gives all that the first result had."""

import sqlite3
from contextlib import closing

import pytest

from flows import call
from harness import Reply
from pipelines import ECHO
from test_caches import KINDS, caching

PATH = "/post?key=k"


def then(settings, mapping):
    settings["pipeline.processors"].append({"mapping": mapping})
    return settings


@pytest.mark.parametrize("kind", KINDS)
def test_a_hit_has_the_status_and_the_headers(eddy, upstream, kind):
    upstream.answer(Reply(404, "gone", {"X-Tag": "t"}))
    fetch = call(upstream, successful_on=[404], extract_headers={"include_prefixes": ["x-"]})
    settings = then(caching(fetch, kind=kind), 'root = [@http_status_code, meta("x-tag")]')
    status = {"input.http_server.sync_response.status": "${! @http_status_code | 200 }"}
    proxy = eddy(ECHO, settings | status)
    answers = [proxy.post("", PATH) for _ in range(2)]
    assert [(one.status, one.json()) for one in answers] == [(404, [404, "t"])] * 2
    assert len(upstream.bodies) == 1


def test_a_hit_keeps_the_types_of_values_and_the_callers_own_keys(eddy):
    inner = """
        meta n = counter()
        meta list = [1.5, {"a": null}]
        meta raw = "ff".decode("hex")
        meta at = "2024-01-02T03:04:05.5+02:00".ts_parse("2006-01-02T15:04:05Z07:00")"""
    outer = 'root = [@n, @list, @raw.encode("hex"), @at, @at.type(), @Who]'
    proxy = eddy(ECHO, then(caching({"mapping": inner}), outer))
    stored = [1, [1.5, {"a": None}], "ff", "2024-01-02T03:04:05.5+02:00", "timestamp"]
    for who in ("ada", "bob"):
        assert proxy.post("", PATH, {"Who": who}).json() == [*stored, who]


@pytest.mark.parametrize("nested", [False, True])
def test_a_write_that_changed_nothing_for_the_first_caller_applies_to_the_next(eddy, nested):
    inner = {"mapping": 'meta tier = "low"\nmeta Debug = deleted()'}
    if nested:
        inner = {"cached": {"cache": "c", "key": "inner", "processors": [inner]}}
    settings = then(caching(inner), "root = [@tier, @Debug]")
    settings["pipeline.processors"].insert(0, {"mapping": "meta tier = content().string()"})
    proxy = eddy(ECHO, settings)
    assert proxy.post("low", PATH).json() == ["low", None]
    assert proxy.post("high", PATH, {"Debug": "1"}).json() == ["low", None]


def test_a_hit_clears_the_metadata_if_the_processors_did(eddy):
    proxy = eddy(ECHO, then(caching({"mapping": "meta = deleted()\nmeta a = 1"}), "root = @"))
    assert [proxy.post("", PATH, {name: "1"}).json() for name in ("One", "Two")] == [{"a": 1}] * 2


def test_a_hit_sets_the_response_that_the_processors_set(eddy):
    steps = caching({"mapping": "root = counter()"}, {"sync_response": {}}, {"mapping": "root = 0"})
    proxy = eddy(ECHO, steps | {"output": {"drop": {}}})
    assert [proxy.post("", PATH).text for _ in range(2)] == ["1", "1"]


def test_a_result_with_a_services_credential_is_not_shared(eddy, upstream):
    upstream.answer(*(Reply(200, "", {"Set-Cookie": f"id={n}"}) for n in (1, 2)))
    fetch = call(upstream, extract_headers={"include_prefixes": ["set-cookie"]})
    proxy = eddy(ECHO, then(caching(fetch), 'root = meta("set-cookie")'))
    assert [proxy.post("", PATH).text for _ in range(2)] == ["id=1", "id=2"]


def test_both_stored_formats_are_read(eddy):
    settings = then(
        caching({"mapping": "root = 7\nmeta a = 1"}, kind="sqlite"), "root = [this, @a]"
    )
    proxy = eddy(ECHO, settings)
    assert proxy.post("", PATH).json() == [7, 1]
    with closing(sqlite3.connect(eddy.folder / "eddy-data/cache.db", isolation_level=None)) as db:
        [(stored,)] = db.execute("SELECT content FROM cache_items")
        assert stored == b"eddy-cached 2\n0:16:application/json0:1:70:12:1:a7:1:02:j1"
        db.execute("UPDATE cache_items SET content = ?", [b"eddy-cached 1\n10:text/plain0:2:42"])
    assert proxy.post("", PATH).json() == [42, None]
