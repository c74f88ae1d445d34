"""The caches, the `cache` and `cached` processors, and the cache functions."""

import sqlite3
from contextlib import closing

import pytest

from flows import FAIL, call, processing
from harness import Reply, assert_problem, eventually, in_parallel
from pipelines import ECHO, PROXY

KINDS = ["memory", "lru", "sqlite"]
KEY = '${! query("key") }'


def cache(kind, **fields):
    return {"cache_resources": [{"label": "c", kind: fields}]}


def operating(operator, **fields):
    return {"cache": {"resource": "c", "operator": operator, "key": KEY, **fields}}


def store(kind, **fields):
    """A pipeline that does to the cache whatever `?do=` says."""
    stored = {"value": "${! content() }", "ttl": '${! query("ttl").or("") }'}
    cases = [
        {"check": f'query("do") == "{name}"', "processors": [operating(name, **stored)]}
        for name in ("set", "add", "get", "exists", "delete")
    ]
    caught = {"catch": [{"mapping": 'root = "error: " + error()'}]}
    return processing({"switch": cases}, caught, **cache(kind, **fields))


def do(proxy, operator, key, body="", ttl=""):
    response = proxy.post(body, f"/post?do={operator}&key={key}&ttl={ttl}")
    assert response.status == 200
    return response.text


def has(proxy, key):
    return {"true": True, "false": False}[do(proxy, "exists", key)]


def rows(file):
    with closing(sqlite3.connect(file)) as database:
        return database.execute("SELECT pipeline, label, key FROM cache_items").fetchall()


@pytest.mark.parametrize("kind", KINDS)
def test_every_operator_works_across_shards(eddy, kind):
    proxy = eddy(ECHO, store(kind), threads=3)
    assert do(proxy, "get", "k") == "error: operator failed for key 'k': key does not exist"
    assert do(proxy, "add", "k", "first") == "first"
    assert do(proxy, "add", "k", "second") == "error: key already exists: k"
    assert do(proxy, "get", "k") == "first"
    do(proxy, "set", "k", "a\0b")
    assert do(proxy, "get", "k") == "a\0b"
    do(proxy, "set", "", "")
    assert do(proxy, "get", "", "replaced") == ""
    assert has(proxy, "k")
    do(proxy, "delete", "k")
    assert not has(proxy, "k")
    assert do(proxy, "set", "k", ttl="soon").startswith("error: ttl: expected a duration")


@pytest.mark.parametrize("kind", ["memory", "sqlite"])
def test_items_expire_and_can_then_be_added_again(eddy, kind):
    proxy = eddy(ECHO, store(kind, default_ttl="20ms"))
    do(proxy, "set", "lasting", ttl="1h")
    do(proxy, "set", "brief")
    eventually(lambda: not has(proxy, "brief"), "the item to expire")
    assert do(proxy, "add", "brief", "again", ttl="1h") == "again"
    assert do(proxy, "get", "brief") == "again"
    assert has(proxy, "lasting")


def test_initial_values_do_not_expire(eddy):
    proxy = eddy(ECHO, store("memory", default_ttl="0s", shards=4, init_values={"a": 1, "b": "x"}))
    assert [do(proxy, "get", key) for key in "ab"] == ["1", "x"]


def test_without_compaction_nothing_expires(eddy):
    proxy = eddy(ECHO, store("memory", default_ttl="0s", compaction_interval=""))
    do(proxy, "set", "k")
    assert has(proxy, "k")


def test_a_full_memory_cache_refuses_writes_and_loses_nothing(eddy):
    proxy = eddy(ECHO, store("memory", max_bytes="2KiB"))
    large = "x" * 1500
    do(proxy, "set", "expired", large, ttl="0s")
    assert do(proxy, "set", "a", large) == large
    assert do(proxy, "set", "a", large) == large
    assert "max_bytes" in do(proxy, "set", "b", large)
    assert do(proxy, "get", "a") == large


@pytest.mark.parametrize(
    ("algorithm", "survives_a_scan"), [("standard", False), ("arc", True), ("two_queues", True)]
)
def test_lru_keeps_to_its_cap(eddy, algorithm, survives_a_scan):
    proxy = eddy(ECHO, store("lru", cap=4, algorithm=algorithm, init_values={"a": "", "b": ""}))
    for key in "cd":
        do(proxy, "set", key)
    assert has(proxy, "a")
    do(proxy, "set", "e")
    assert not has(proxy, "b")
    for key in "fghij":
        do(proxy, "set", key)
    assert has(proxy, "a") == survives_a_scan
    for key in "bcdefabkflm":
        do(proxy, "set", key)
    assert sum(has(proxy, key) for key in "abcdefghijklm") == 4


@pytest.mark.parametrize("algorithm", ["standard", "arc", "two_queues"])
def test_lru_keeps_to_its_bytes(eddy, algorithm):
    proxy = eddy(ECHO, store("lru", max_bytes=25_000, algorithm=algorithm))
    for key in "abcc":
        do(proxy, "set", key, "x" * 10_000)
    assert "max_bytes" in do(proxy, "set", "d", "x" * 30_000)
    assert [key for key in "abcd" if has(proxy, key)] == ["b", "c"]


def test_sqlite_survives_a_kill_and_keeps_pipelines_apart(eddy):
    first = eddy(ECHO, store("sqlite") | {"name": "one"})
    in_parallel(20, lambda n: do(first, "set", n, f"v{n}"))
    first.process.kill()
    first.wait()
    again = eddy(ECHO, store("sqlite") | {"name": "one"})
    assert [do(again, "get", n) for n in range(20)] == [f"v{n}" for n in range(20)]
    assert not has(eddy(ECHO, store("sqlite") | {"name": "two"}), 0)
    assert (eddy.folder / "eddy-data/cache.db").stat().st_mode & 0o077 == 0


def test_sqlite_clears_out_what_has_expired(eddy):
    proxy = eddy(ECHO, store("sqlite", path="own/file.db"))
    do(proxy, "set", "brief", ttl="1ms")
    eventually(lambda: not has(proxy, "brief"), "the item to expire")
    do(proxy, "set", "lasting")
    assert rows(eddy.folder / "own/file.db") == [("pipeline", "c", b"lasting")]


def test_sqlite_refuses_a_later_format_and_a_foreign_file(eddy):
    with closing(sqlite3.connect(eddy.folder / "later.db")) as database:
        database.execute("PRAGMA user_version = 99")
    (eddy.folder / "notes.txt").write_text("not a database, and long enough to show it")
    for path, complaint in {"later.db": "version 99", "notes.txt": "not a database"}.items():
        done = eddy.run(ECHO, cache("sqlite", path=path))
        assert done.returncode == 1
        assert complaint in done.stderr


def test_a_flagged_message_is_not_stored(eddy):
    failing = {"switch": [{"check": 'content() == "bad"', "processors": [FAIL]}]}
    steps = [failing, operating("add"), operating("set"), {"catch": []}, operating("exists")]
    proxy = eddy(ECHO, processing(*steps, **cache("memory")))
    assert proxy.post("bad", "/post?key=k").json() is False
    assert proxy.post("good", "/post?key=k").json() is True


def test_an_added_key_can_be_read_and_deleted_before_it_is_acknowledged(eddy):
    lock = [operating("add", value="held"), operating("get"), operating("delete")]
    proxy = eddy(ECHO, processing(*lock, **cache("memory")))
    assert [proxy.post("", "/post?key=k").text for _ in range(2)] == ["held", "held"]


def caching(*processors, kind="memory", **fields):
    cached = {"cache": "c", "key": KEY, "processors": list(processors), **fields}
    return processing({"cached": cached}, **cache(kind))


@pytest.mark.parametrize("kind", KINDS)
def test_cached_asks_once_for_each_key(eddy, upstream, kind):
    upstream.handler = lambda request: Reply(200, request.body, {"Content-Type": "text/csv"})
    proxy = eddy(ECHO, caching(call(upstream), kind=kind))
    answers = [proxy.post(body, f"/post?key={key}") for key, body in ("a1", "a2", "b3", "a4")]
    assert [one.text for one in answers] == ["1", "1", "3", "1"]
    assert {one.headers["Content-Type"] for one in answers} == {"text/csv"}
    assert upstream.bodies == ["1", "3"]


def test_cached_stores_no_failure_and_nothing_that_it_should_skip(eddy, upstream):
    upstream.answer(Reply(500), Reply(body="skip"), Reply(body="keep"), Reply(body="late"))
    proxy = eddy(ECHO, caching(call(upstream), skip_on='content() == "skip"'))
    assert_problem(proxy.post("", "/post?key=k"), 502)
    assert [proxy.post("", "/post?key=k").text for _ in range(3)] == ["skip", "keep", "keep"]


def test_cached_shares_nothing_between_messages_without_a_key(eddy, upstream):
    proxy = eddy(ECHO, caching(call(upstream)))
    assert [proxy.post(body).text for body in "ab"] == ["up:a", "up:b"]


def test_cached_passes_no_metadata_from_one_caller_to_the_next(eddy):
    settings = caching({"mapping": "meta inner = @Authorization"}, kind="sqlite")
    settings["pipeline.processors"].append({"mapping": "root = [@inner, @Authorization]"})
    proxy = eddy(ECHO, settings)
    assert proxy.post("", "/post?key=k", {"Authorization": "hush"}).json() == ["hush", "hush"]
    assert proxy.post("", "/post?key=k").json() == [None, None]
    assert not any(b"hush" in file.read_bytes() for file in (eddy.folder / "eddy-data").iterdir())


def test_cached_results_expire(eddy):
    proxy = eddy(ECHO, caching({"mapping": "root = counter()"}, ttl="20ms"))
    eventually(lambda: proxy.post("", "/post?key=k").json() == 2, "the result to be made again")


def test_cached_refuses_what_it_did_not_store(eddy):
    settings = caching({"noop": {}}) | cache("memory", init_values={"k": "foreign"})
    proxy = eddy(ECHO, settings)
    assert_problem(proxy.post("", "/post?key=k"), 500)
    proxy.await_log("did not store")


@pytest.mark.parametrize("kind", KINDS)
def test_mappings_use_caches(eddy, kind):
    mapping = """
        root.first = cache_add("near", this.key, "x").catch(e -> e)
        root.before = cache_get("c", this.key).string().catch(e -> e)
        let done = if this.value == null { cache_delete("c", this.key) } else {
            cache_set(resource: "c", key: this.key, value: this.value) }
    """
    caches = [{"label": "near", "memory": {}}, {"label": "c", kind: {}}]
    proxy = eddy(ECHO, processing({"mapping": mapping}, cache_resources=caches))
    missing, taken = "key does not exist", "key already exists"
    assert proxy.post('{"key":"k","value":"v"}').json() == {"first": None, "before": missing}
    assert proxy.post('{"key":"k"}').json() == {"first": taken, "before": "v"}
    assert proxy.post('{"key":"k"}').json()["before"] == missing


def test_a_field_that_cannot_wait_for_the_disk_says_so(eddy, upstream):
    header = {"output.http_client.headers": {"X-A": '${! cache_get("c", "k").catch("") }'}}
    proxy = eddy(PROXY, cache("sqlite") | header)
    assert_problem(proxy.post(), 500)
    proxy.await_log("is on disk or on a server and cannot be used in this field")


def test_checks_and_keys_may_read_from_the_disk(eddy):
    stored = {"mapping": 'let done = cache_set("c", "k", content())\nmeta n = counter()'}
    copied = operating("set", key="copy", value='${! cache_get("c", "k") }')
    reply = {"mapping": 'root = [cache_get("c", "copy").string(), @n]'}
    cases = [{"check": 'cache_get("c", "k") == content()', "processors": [copied, reply]}]
    proxy = eddy(ECHO, processing(stored, {"switch": cases}, **cache("sqlite")))
    assert [proxy.post(body).json() for body in "ab"] == [["a", 1], ["b", 2]]


def test_a_mapping_names_a_cache_that_is_not_there(eddy):
    proxy = eddy(ECHO, processing({"mapping": 'root = cache_get("nope", "k")'}))
    assert_problem(proxy.post(), 500)
    proxy.await_log("no such cache")
