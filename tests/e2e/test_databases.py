"""`sql_select`, `sql_insert` and `sql_raw`, on SQLite and on a real PostgreSQL."""

import json
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from harness import ROOT, eventually, free_port, stays
from harness.client import Client
from harness.postgres import Postgres

pytestmark = pytest.mark.xdist_group("databases")


@pytest.fixture(scope="module")
def postgres_server():
    if not os.environ.get("EDDY_REAL_SERVERS"):
        pytest.skip("needs scripts/test --servers")
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    postgres_server.up()
    postgres_server.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return postgres_server


class Sqlite:
    def __init__(self, file):
        self.dsn = str(file)

    def sql(self, statement, *arguments):
        with closing(sqlite3.connect(self.dsn, timeout=30)) as connection, connection:
            return connection.execute(statement, arguments).fetchall()


@pytest.fixture
def sqlite(tmp_path):
    return Sqlite(tmp_path / "test.db")


@pytest.fixture(params=["sqlite", "postgres"])
def db(request):
    """Either database, with an empty table `t`."""
    database = request.getfixturevalue(request.param)
    database.sql("CREATE TABLE t (id bigint PRIMARY KEY, note text CHECK (note <> 'forbidden'))")
    return database


def component(name, db, **fields):
    driver = "sqlite" if isinstance(db, Sqlite) else "postgres"
    return {name: {"driver": driver, "dsn": db.dsn, **fields}}


def insert(db, **fields):
    usual = {"table": "t", "columns": ["id", "note"], "args_mapping": "root = [this.id, this.note]"}
    return component("sql_insert", db, **usual | fields)


def select(db, **fields):
    usual = {"table": "t", "columns": ["*"], "where": "id = ?", "args_mapping": "root = [this.id]"}
    return component("sql_select", db, **usual | fields)


def raw(db, query, **fields):
    return component("sql_raw", db, query=query, **fields)


def responding(*processors, **top):
    """A route that responds with the processors' result, or with their error."""
    steps = [*processors, {"catch": [{"mapping": "root.error = error()"}]}]
    route = {"input": {"http_server": {"timeout": "30s"}}, "output": {"sync_response": {}}}
    return json.dumps(route | {"pipeline": {"processors": steps}} | top)


def storing(output, source=None, processors=()):
    source = source or {"http_server": {"timeout": "30s"}}
    return json.dumps({"input": source, "pipeline": {"processors": processors}, "output": output})


def ask(proxy, **document):
    return json.loads(proxy.post(json.dumps(document)).text, parse_float=Decimal)


def post_all(proxy, documents, callers=16):
    def post(document):
        client = Client(proxy.port)
        try:
            return client.post(json.dumps(document))
        finally:
            client.disconnect()

    with ThreadPoolExecutor(callers) as pool:
        return list(pool.map(post, documents))


def lines(documents):
    return "".join(json.dumps(one) + "\n" for one in documents)


def ids(db):
    return [row[0] for row in db.sql("SELECT id FROM t ORDER BY id")]


STDIN = {"stdin": {}}


def test_a_value_stays_a_value(eddy, db):
    note = "x'); DROP TABLE t; -- $1 ? é"
    proxy = eddy(responding(insert(db), select(db)))
    assert ask(proxy, id=2**63 - 1, note=note) == [{"id": 2**63 - 1, "note": note}]
    assert ask(proxy, id=1, note=None) == [{"id": 1, "note": None}]
    assert ask(proxy, id=2, note="") == [{"id": 2, "note": ""}]
    assert db.sql("SELECT note FROM t ORDER BY id") == [(None,), ("",), (note,)]


def test_select_takes_a_prefix_and_a_suffix_and_keeps_repeated_columns(eddy, db):
    db.sql("INSERT INTO t VALUES (1, 'why?'), (2, 'why?'), (3, 'no')")
    query = select(
        db,
        prefix="WITH u AS (SELECT * FROM t)",
        table="u",
        columns=["id", "id"],
        where="note = 'why?' AND id >= ?",
        suffix="ORDER BY 1 DESC",
    )
    proxy = eddy(responding(query))
    assert [list(row.values()) for row in ask(proxy, id=1)] == [[2, 2], [1, 1]]
    assert ask(proxy, id=3) == []


def test_exec_only_keeps_the_message(eddy, db):
    query = "INSERT INTO t VALUES ($1, 'a') RETURNING id"
    proxy = eddy(responding(raw(db, query, args_mapping="root = [this.id]", exec_only=True)))
    assert ask(proxy, id=4) == {"id": 4}
    assert ids(db) == [4]


def test_concurrent_callers_each_get_their_own_rows_or_error(eddy, db):
    query = "INSERT INTO t VALUES ($1, $2) RETURNING id"
    proxy = eddy(responding(raw(db, query, args_mapping="root = [this.id, this.note]")))
    sent = [{"id": n, "note": "forbidden" if n % 5 == 0 else "fine"} for n in range(100)]
    for n, response in enumerate(post_all(proxy, sent)):
        assert (
            "constraint" in response.json()["error"]
            if n % 5 == 0
            else response.json() == [{"id": n}]
        )
    assert ids(db) == [n for n in range(100) if n % 5]


@pytest.mark.parametrize(
    ("mapping", "reason"),
    [
        ("root = [this.id, this.note]", "argument 2: text cannot hold a NUL character"),
        ("root = [this.id]", "args_mapping gave 1 values, and the statement takes 2"),
        ("root = this.id", "args_mapping must give an array"),
    ],
)
def test_bad_arguments_are_explained(eddy, db, mapping, reason):
    proxy = eddy(responding(insert(db, args_mapping=mapping)))
    assert reason in ask(proxy, id=1, note="a\0b")["error"]
    assert ids(db) == []


def test_an_errored_message_is_not_stored(eddy, db):
    proxy = eddy(responding({"mapping": 'root = throw("not redacted")'}, insert(db)))
    assert "not redacted" in ask(proxy, id=1, note="card")["error"]
    assert ids(db) == []


def test_a_result_beyond_the_limit_fails_alone(eddy, db):
    query = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
               SELECT i FROM n"""
    config = responding(
        raw(db, query, args_mapping="root = [this.rows]"), limits={"max_body_bytes": 10_000}
    )
    proxy = eddy(config)
    assert "larger than limits.max_body_bytes" in ask(proxy, rows=100_000)["error"]
    assert ask(proxy, rows=2) == [{"i": 1}, {"i": 2}]


def test_a_slow_statement_is_stopped(eddy, db):
    query = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
               SELECT max(i) AS top FROM n"""
    proxy = eddy(responding(raw(db, query, args_mapping="root = [this.rows]", timeout="500ms")))
    assert "timeout" in ask(proxy, rows=2_000_000_000)["error"]
    assert ask(proxy, rows=2) == [{"top": 2}]


def test_a_statement_that_opens_a_transaction_is_not_acknowledged(eddy, db):
    proxy = eddy(responding(raw(db, "BEGIN")))
    for _ in range(2):
        assert "left a transaction open" in ask(proxy)["error"]


def test_bad_rows_are_set_aside_alone(eddy, db):
    sent = [{"id": n, "note": "forbidden" if n in (3, 77) else "fine"} for n in range(200)]
    sent.insert(150, {"id": 5, "note": "again"})
    sent.insert(160, {"id": 999, "note": "a\0b"})
    config = storing(insert(db, batching={"count": 30, "period": "20ms"}), STDIN)
    done = eddy.run(config, {"error_handling.dead_letter.file.path": "dead"}, stdin=lines(sent))
    assert ids(db) == [n for n in range(200) if n not in (3, 77)]
    assert db.sql("SELECT note FROM t WHERE id = 5") == [("fine",)]
    dead = [json.loads(letter["body"])["id"] for letter in eddy.json_lines("dead")]
    assert sorted(dead) == [3, 5, 77, 999]
    assert "again" not in done.stderr


def test_a_caller_is_refused_alone_and_its_rows_are_atomic(eddy, db):
    proxy = eddy(storing(insert(db), processors=[{"unarchive": {"format": "json_array"}}]))
    notes = ["forbidden" if n % 4 == 0 else "fine" for n in range(40)]
    sent = [[{"id": n, "note": "first"}, {"id": 100 + n, "note": notes[n]}] for n in range(40)]
    statuses = [response.status for response in post_all(proxy, sent)]
    assert statuses == [200 if note == "fine" else 502 for note in notes]
    assert proxy.post(json.dumps([{"id": 200, "note": "a\0b"}])).status == 400
    assert ids(db) == [base + n for base in (0, 100) for n in range(40) if n % 4]


def test_rows_wait_for_a_missing_table_and_keep_their_order(eddy, db):
    db.sql("DROP TABLE t")
    query = "INSERT INTO t VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET note = t.note || $1"
    proxy = eddy(storing(raw(db, query, args_mapping='root = ["%v,".format(this)]'), STDIN))
    proxy.feed(lines(range(50)))
    error = proxy.await_log("output failed")["error"]
    assert "no such table" in error or "does not exist" in error
    db.sql("CREATE TABLE t (id bigint PRIMARY KEY, note text)")
    proxy.feed(lines(range(50, 100)))
    proxy.end_input()
    assert proxy.wait() == 0
    assert db.sql("SELECT note FROM t") == [("".join(f"{n}," for n in range(100)),)]


def test_init_files_and_then_init_statement_run_once_for_each_config(eddy, db, tmp_path):
    (tmp_path / "1.sql").write_text("CREATE TABLE u (n int); INSERT INTO u VALUES (1);")
    (tmp_path / "2.sql").write_text("UPDATE u SET n = n + 2")
    fields = {"init_files": ["*.sql"], "init_statement": "UPDATE u SET n = n * 10"}
    proxy = eddy(responding(raw(db, "SELECT n FROM u", **fields)))
    assert {response.text for response in post_all(proxy, [{}] * 32)} == {'[{"n":30}]'}
    assert proxy.reload() is None
    assert ask(proxy) == [{"n": 320}]


def test_sqlite_types_survive_both_ways(eddy, sqlite):
    sqlite.sql("CREATE TABLE v (b BOOLEAN, r REAL, n TEXT, x BLOB, at TIMESTAMP, doc JSON)")
    mapping = """
        root = [true, this.r, this.n, "00ff".decode("hex"),
                "2024-02-29T12:00:00.5Z".ts_parse("2006-01-02T15:04:05Z07:00"), this.doc]"""
    query = "INSERT INTO v VALUES (?, ?, ?, ?, ?, ?) RETURNING 1"
    proxy = eddy(
        responding(raw(sqlite, query, args_mapping=mapping), raw(sqlite, "SELECT * FROM v"))
    )
    at = "2024-02-29T12:00:00.5Z"
    assert ask(proxy, r=0.25, n=2**70, doc={"a": [1]}) == [
        {"b": True, "r": 0.25, "n": str(2**70), "x": "AP8=", "at": at, "doc": {"a": [1]}}
    ]
    assert sqlite.sql("SELECT * FROM v") == [(1, 0.25, str(2**70), b"\0\xff", at, '{"a":[1]}')]


def test_a_whole_number_fits_an_integer_however_it_is_written(eddy, postgres):
    proxy = eddy(responding(raw(postgres, "SELECT $1::int AS n", args_mapping="root = [this]")))
    assert [proxy.post(text).json() for text in ("2.0", "-1e3")] == [[{"n": 2}], [{"n": -1000}]]
    for text in "2.5", "1.00000000000000000001":
        assert "invalid input syntax for type integer" in proxy.post(text).text


def test_postgres_types_survive_both_ways(eddy, postgres):
    postgres.sql("""
        CREATE DOMAIN digest AS bytea;
        CREATE TABLE v (b bool, n numeric, f float8, x digest, at timestamptz, plain timestamp,
                        doc jsonb, list jsonb, words text[], grid int8[], docs jsonb[], day date)
    """)
    mapping = """
        let at = "2024-02-29T12:00:00.000001+05:30".ts_parse("2006-01-02T15:04:05Z07:00")
        root = [false, this.n, 0.1, "005cff".decode("hex"), $at, $at, this.doc, this.words,
                this.words, [[1, null], [-9223372036854775807, 4]], [this.doc, "s"], "2024-02-29"]
    """
    columns = ["b", "n", "f", "x", "at", "plain", "doc", "list", "words", "grid", "docs", "day"]
    proxy = eddy(
        responding(
            insert(postgres, table="v", columns=columns, args_mapping=mapping),
            raw(postgres, "SELECT * FROM v"),
        )
    )
    number = "12345678901234567890.123456789012345678900"
    doc, words = {"a": [1, None, 'q"\\']}, ["", "NULL", None, 'a "b", {c}\\']
    grid = [[1, None], [-(2**63) + 1, 4]]
    body = f'{{"n": {number}, "doc": {json.dumps(doc)}, "words": {json.dumps(words)}}}'
    [row] = json.loads(proxy.post(body).text, parse_float=Decimal)
    at = "2024-02-29T06:30:00.000001Z"
    nested = [doc, words, words, grid, [doc, "s"]]
    expected = [False, Decimal(number), Decimal("0.1"), "AFz/", at, at, *nested, "2024-02-29"]
    assert row == dict(zip(columns, expected, strict=True))

    [stored] = postgres.sql("SELECT * FROM v")
    moment = datetime(2024, 2, 29, 6, 30, 0, 1)
    assert stored[:3] == (False, Decimal(number), 0.1)
    assert bytes(stored[3]) == b"\0\\\xff"
    assert stored[4:] == (moment.replace(tzinfo=UTC), moment, *nested, moment.date())


def test_postgres_values_that_json_lacks_become_text(eddy, postgres):
    query = """SELECT 'NaN'::float8 AS a, '-Infinity'::numeric AS b, 'infinity'::timestamp AS c,
                      '[0:1]={7,8}'::int[] AS d, '{}'::text[] AS e, 1e300::float8 AS f"""
    [row] = eddy(responding(raw(postgres, query))).post("").json()
    assert list(row.values()) == ["NaN", "-Infinity", "infinity", [7, 8], [], 1e300]


def test_one_row_beyond_the_limit_fails_alone(eddy, postgres):
    query = "SELECT repeat(repeat('x', 1000), $1) AS text"
    step = raw(postgres, query, args_mapping="root = [this.kb]")
    proxy = eddy(responding(step, limits={"max_body_bytes": 10_000}))
    assert ask(proxy, kb=0) == [{"text": ""}]
    assert "larger than limits.max_body_bytes" in ask(proxy, kb=5000)["error"]
    assert ask(proxy, kb=1) == [{"text": "x" * 1000}]


def test_copy_is_refused(eddy, postgres):
    proxy = eddy(responding(raw(postgres, "COPY (SELECT 1) TO STDOUT")))
    assert "COPY to or from the client is not supported" in ask(proxy)["error"]


def test_the_log_quotes_no_value_and_no_password(eddy, postgres):
    postgres.sql("CREATE TABLE t (id int, note text)")
    proxy = eddy(storing(insert(postgres)))
    assert proxy.post('{"id": "card-4242"}').status == 502
    proxy.await_log("22P02: a value is invalid")
    assert "card-4242" not in proxy.log

    wrong = insert(postgres, dsn=postgres.dsn.replace(postgres.PASSWORD, "battery-staple"))
    refused = eddy(storing(wrong), ready=False)
    assert "password authentication failed" in refused.await_log("the database is down")["error"]
    assert refused.metrics()("eddy_service_down", service="database") == 1
    assert (refused.is_ready(), refused.post("{}").status) == (False, 503)
    assert "battery-staple" not in refused.log


def test_tls_is_the_default_and_can_verify_the_server(eddy, postgres):
    query = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    verified = f"?sslmode=verify-full&sslrootcert={postgres.certificate}"
    for options, secured in (("", True), (verified, True), ("?sslmode=disable", False)):
        proxy = eddy(responding(raw(postgres, query, dsn=postgres.dsn + options)))
        assert ask(proxy) == [{"ssl": secured}]


def test_waiting_writes_share_a_commit_and_are_acknowledged_after_it(eddy, postgres):
    postgres.sql("CREATE TABLE t (id int, note text)")
    proxy = eddy(storing(insert(postgres), STDIN))
    with closing(postgres.connect()) as other, other.cursor() as cursor:
        cursor.execute("LOCK TABLE t")
        proxy.feed(lines({"id": n} for n in range(500)))
        eventually(lambda: proxy.metrics()("input_received") == 500, "every row to be read")
        assert stays(lambda: proxy.metrics()("output_sent") == 0)
    eventually(lambda: proxy.metrics()("output_sent") == 500, "every row to be acknowledged")
    [(rows, commits)] = postgres.sql("SELECT count(*), count(DISTINCT xmin::text) FROM t")
    assert rows == 500
    assert commits < 50


def test_a_row_that_fails_at_the_commit_is_set_aside_alone(eddy, postgres):
    postgres.sql("CREATE TABLE t (id int UNIQUE DEFERRABLE INITIALLY DEFERRED, note text)")
    sent = lines({"id": n} for n in (1, 2, 1, 3))
    config = storing(insert(postgres, batching={"count": 4}), STDIN)
    eddy.run(config, {"error_handling.dead_letter.file.path": "dead"}, stdin=sent)
    assert ids(postgres) == [1, 2, 3]
    assert len(eddy.lines("dead")) == 1


def test_slow_queries_use_the_pool_and_no_more(eddy, postgres):
    query = raw(postgres, "SELECT pg_backend_pid() AS pid, pg_sleep(0.2)", conn_max_open=3)
    responses = post_all(eddy(responding(query)), [{}] * 18)
    assert 1 < len({response.json()[0]["pid"] for response in responses}) <= 3


def test_a_server_that_refuses_more_connections_fails_no_query(eddy, postgres):
    postgres.sql("CREATE ROLE modest LOGIN CONNECTION LIMIT 2 PASSWORD %s", postgres.PASSWORD)
    dsn = postgres.dsn.replace("//eddy:", "//modest:")
    proxy = eddy(responding(raw(postgres, "SELECT 1 AS n FROM pg_sleep(0.1)", dsn=dsn)))
    assert ask(proxy) == [{"n": 1}]
    assert {response.text for response in post_all(proxy, [{}] * 24)} == {'[{"n":1}]'}
    assert "too many connections" in proxy.await_log("cannot open another connection")["error"]


def test_an_old_connection_is_replaced(eddy, postgres):
    proxy = eddy(responding(raw(postgres, "SELECT pg_backend_pid()", conn_max_life_time="100ms")))
    first = ask(proxy)[0]["pg_backend_pid"]
    eventually(lambda: ask(proxy)[0]["pg_backend_pid"] != first, "another connection")


def test_a_changed_table_fails_no_row(eddy, postgres):
    postgres.sql("CREATE TABLE t (id int, note text)")
    proxy = eddy(responding(insert(postgres, conn_max_open=1), select(postgres, conn_max_open=1)))
    assert ask(proxy, id=1) == [{"id": 1, "note": None}]
    postgres.sql("ALTER TABLE t ALTER id TYPE bigint, ADD more int")
    assert ask(proxy, id=2**40) == [{"id": 2**40, "note": None, "more": None}]


def test_nothing_acknowledged_is_lost_when_the_server_is_killed(eddy, postgres):
    postgres.sql("CREATE TABLE t (id int, note text)")
    proxy = eddy(storing(insert(postgres)))
    with ThreadPoolExecutor(1) as background:
        load = background.submit(post_all, proxy, [{"id": n} for n in range(1500)], 8)
        eventually(lambda: proxy.metrics()("output_sent") > 50, "some rows")
        postgres.kill()
        proxy.await_not_ready()
        assert proxy.post('{"id": -1}').status == 503
        postgres.up()
        statuses = [response.status for response in load.result()]
    assert set(statuses) <= {200, 502, 503}
    proxy.await_ready()
    proxy.await_log("the database is up")
    assert proxy.post('{"id": -2}').status == 200
    assert {n for n, status in enumerate(statuses) if status == 200} | {-2} <= set(ids(postgres))


def test_a_restart_sets_nothing_aside_and_keeps_the_order(eddy, postgres):
    postgres.sql("CREATE TABLE t (id int UNIQUE, note text, place serial)")
    lookup = raw(postgres, "SELECT $1::int AS id", args_mapping="root = [this]")
    output = insert(postgres, suffix="ON CONFLICT DO NOTHING")
    proxy = eddy(storing(output, STDIN, [lookup, {"mapping": "root = this.index(0)"}]))
    proxy.feed(lines(range(200)))
    eventually(lambda: ids(postgres), "some rows")
    postgres.down()
    proxy.feed(lines(range(200, 400)))
    proxy.await_not_ready()
    postgres.up()
    proxy.end_input()
    assert proxy.wait() == 0
    assert postgres.sql("SELECT id FROM t ORDER BY place") == [(n,) for n in range(400)]


def test_a_frozen_server_blocks_no_shard_and_service_resumes(eddy, postgres):
    postgres.sql("CREATE TABLE t (id int, note text)")
    proxy = eddy(storing(insert(postgres, timeout="1s")), threads=1)
    assert proxy.post('{"id": 1}').status == 200
    with ThreadPoolExecutor(1) as background, postgres.frozen():
        load = background.submit(post_all, proxy, [{"id": n} for n in range(2, 10)])
        proxy.await_not_ready()
        assert proxy.get("/ping").status == 200
        assert {response.status for response in load.result()} <= {503, 504}
    assert "stopped responding" in proxy.await_log("the database is down")["error"]
    proxy.await_ready()
    assert proxy.post('{"id": 10}').status == 200
    assert {1, 10} <= set(ids(postgres))


def test_a_frozen_server_does_not_hold_up_a_shutdown(eddy, postgres):
    postgres.sql("CREATE TABLE t (id int, note text)")
    proxy = eddy(storing(insert(postgres, timeout="10m")), {"shutdown_timeout": "1s"})
    assert proxy.post('{"id": 1}').status == 200
    with ThreadPoolExecutor(1) as background, postgres.frozen():
        load = background.submit(post_all, proxy, [{"id": 2}])
        eventually(lambda: proxy.metrics()("input_received") == 2, "the request to arrive")
        proxy.terminate()
        assert load.result()[0].status == 503
        # It exits with 0 if a ping has failed the request first.
        assert proxy.wait() in (0, 1)


def test_the_example_enriches_and_stores_an_order(eddy, postgres):
    proxy = eddy(ROOT / "configs/enrich_from_postgres.yaml", DATABASE_URL=postgres.dsn)
    customer = {"name": "Ada", "tier": "gold"}
    for _ in range(2):
        response = proxy.post('{"id":1,"customer_id":7,"total":19.90}', "/orders")
        assert response.json()["customer"] == customer
    assert proxy.post('{"id":2,"customer_id":8}', "/orders").status == 400
    assert postgres.sql("SELECT id, total::text, customer FROM orders") == [(1, "19.90", customer)]


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"driver": "mysql"}, "postgres, sqlite"),
        ({"unsafe_dynamic_query": True}, "values are only ever parameters"),
        ({"iam_enabled": True}, "does not support this Bento field"),
        ({"dsn": "postgres://u:hunter2%zz@127.0.0.1/d"}, "expected a URL or key=value pairs"),
        ({"dsn": "postgres://u:a@hunter2@127.0.0.1/d"}, "percent-encode"),
        ({"dsn": "postgres://u:hunter2/a@127.0.0.1/d"}, "percent-encode"),
        ({"driver": "sqlite", "dsn": "file:a.db?_pragma=foreign_keys(1)"}, "in init_statement"),
    ],
)
def test_lint_refuses_what_is_not_supported(eddy, fields, problem):
    usual = {"driver": "postgres", "dsn": "host=127.0.0.1", "query": "SELECT 1"}
    done = eddy.lint(storing({"sql_raw": usual | fields}))
    assert done.returncode == 1
    assert problem in done.stderr
    assert "hunter2" not in done.stderr


def test_libpq_is_loaded_only_for_postgres(eddy, sqlite):
    def loads_libpq(**fields):
        proxy = eddy(responding(raw(sqlite, "SELECT 1", **fields)))
        return "libpq.so" in Path(f"/proc/{proxy.process.pid}/maps").read_text()

    assert not loads_libpq()
    assert loads_libpq(driver="postgres", dsn=f"host=127.0.0.1 port={free_port()}")


def test_lint_accepts_bentos_defaults(eddy, sqlite):
    defaults = {
        "init_verify_conn": False,
        "iam_enabled": False,
        "azure": {"entra_enabled": False},
        "region": "",
        "endpoint": "",
        "credentials": {"profile": ""},
        "conn_max_idle": 2,
        "max_in_flight": 64,
    }
    done = eddy.lint(storing(insert(sqlite, **defaults)))
    assert (done.returncode, done.stderr) == (0, "")
