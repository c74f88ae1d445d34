"""The `sql_transform` processor."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import pytest

from harness import assert_problem, in_parallel
from pipelines import ECHO
from responding import ECHO_TEXT, lint_error, responding

ALL = "SELECT * FROM input"
TOTALS = "SELECT who, sum(cents) AS total FROM input GROUP BY who"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
CSV = {"Content-Type": "text/csv"}


def querying(query, *before, **fields):
    steps = [*before, {"sql_transform": {"query": query, **fields}}]
    return f"{ECHO}    pipeline: {json.dumps({'processors': steps})}\n"


def refusal(response):
    return assert_problem(response, 400)["detail"]


def test_every_format_gives_the_same_rows(eddy):
    proxy = eddy(querying(TOTALS))
    for body, content_type in [
        ('{"who":"ada","cents":3}', "application/json"),
        ('[{"who":"ada","cents":1},{"WHO":"ada","cents":2,"more":[]}]', ""),
        (
            '\ufeff{"who":"ada","cents":1}\r\n\r\n{"who":"ada","cents":2}\r\n',
            "application/x-ndjson",
        ),
        ('{"who":"ada","cents":1}\n{"who":"ada","cents":2}', ""),
        ("who,cents\nada,1\nada,2", "text/csv"),
        ("who,cents\nada,1\nada,2", "application/x-www-form-urlencoded"),
        ("who\tcents\nada\t3".encode("utf-16"), "text/tab-separated-values; charset=UTF-16"),
    ]:
        response = proxy.post(body, headers={"Content-Type": content_type})
        assert response.text == '[{"who":"ada","total":3}]', body
        assert response.headers["Content-Type"] == "application/json"
    for nothing in ("", "[]", "who,cents\n"):
        assert proxy.post(nothing).json() == []


def test_input_format_overrides_the_content_type(eddy):
    proxy = eddy(querying(ALL, input_format="csv"))
    assert proxy.post("[a]\n1", headers={"Content-Type": "application/json"}).json() == [{"[a]": 1}]


def test_json_values_come_back_as_they_went_in(eddy):
    rows = [
        {"b": True, "i": 2**63 - 1, "n": None, "o": {"k": [1]}, "r": 0.1, "s": "007", "x": 1},
        {"b": False, "i": -1, "n": None, "o": [], "r": 2, "s": 'é"\n', "x": "1"},
    ]
    proxy = eddy(querying(ALL))
    assert proxy.post(json.dumps(rows)).text == json.dumps(
        rows, separators=(",", ":"), ensure_ascii=False
    )
    assert proxy.post("[1, 2]").json() == [{"value": 1}, {"value": 2}]
    assert proxy.post('{"id": 123456789012345678901}').json() == [{"id": "123456789012345678901"}]


def test_csv_cells_get_their_types(eddy):
    proxy = eddy(querying("SELECT v FROM input"))
    for cells, wanted in [
        ("1|-2|0||N/A", [1, -2, 0, None, None]),
        ("1.5|2|1.2E+03|.5|1.234", [1.5, 2, 1200, 0.5, 1.234]),
        ("007|120", ["007", "120"]),
        ("+4915112345|12E3|12345678901234567890", ["+4915112345", "12E3", "12345678901234567890"]),
        ('"1,234.50"|"2,000"|"3"', [1234.5, 2000, 3]),
        ('"1.234,5"|2.000|"1\u00a0000,25"', [1234.5, 2000, 1000.25]),
        ("10.100.200.100|2024-01-02|NA", ["10.100.200.100", "2024-01-02", "NA"]),
        ("1.10|1.2.3|2.0.1", ["1.10", "1.2.3", "2.0.1"]),
        ("12|12a|14", [12, "12a", 14]),
    ]:
        body = "k,v\n" + "".join(f"k,{cell}\n" for cell in cells.split("|"))
        assert [row["v"] for row in proxy.post(body).json()] == wanted


SAVED = [
    "\ufeffwho,cents\r\nada,1.5\r\nbob,2\r\n",
    "who,cents\rada,1.5\rbob,2\r",
    "who;cents\nada;1,5\nbob;2\n",
    "sep=;\nwho;cents\nada;1,50\nbob;2\n",
    "who\tcents\nada\t1.5\nbob\t2\n",
    "who|cents\nada|1.5\nbob|2\n",
    '"who","cents"\n"ada","1.5"\n"bob","2"\n',
    " WHO , Cents \n ada , 1.5 \nbob, 2\n",
    'Orders, by "person"\n\nwho,cents\nada,1.5\nbob,2\n',
    "Orders;\nExported;2024-01-02\n;\nwho;cents\nada;1,5\nbob;2\n",
    "\n\nwho,cents\n\nada,1.5\n,\nbob,2\n,\n\n",
    ",who,cents,,\n,ada,1.5,,\n,bob,2\n",
    "who,cents\nada,1.5\nwho,cents\nbob,2\n",
]


def test_csv_as_spreadsheets_save_it(eddy):
    proxy = eddy(querying("SELECT who, cents FROM input"))
    for body in SAVED:
        wanted = [{"who": "ada", "cents": 1.5}, {"who": "bob", "cents": 2}]
        assert proxy.post(body, headers=CSV).json() == wanted, body


def test_headers_that_are_blank_repeated_or_odd(eddy):
    proxy = eddy(querying(ALL))
    assert proxy.post('a,,A,"x"");--"\n1,2,3,4').json() == [
        {"a": 1, "column_2": 2, "A_2": 3, 'x");--': 4}
    ]
    assert proxy.post("Title,,\n\na,b,c\n1,2,3").json() == [{"a": 1, "b": 2, "c": 3}]
    assert proxy.post("note\nhello\na;b").json() == [{"note": "hello"}, {"note": "a;b"}]
    proxy = eddy(querying("SELECT unit_price FROM input"))
    assert proxy.post("Unit Price\n3").json() == [{"unit_price": 3}]


def test_bad_data_gets_a_400_that_names_the_row_and_stays_out_of_the_log(eddy):
    proxy = eddy(querying(TOTALS))
    for body, wanted in [
        ("who,cents\nada,1\nbob,2,3", "row 3 has 3 fields"),
        ("who,cents\n\nada,1\nbob\nada,2", "row 4 has 1 fields"),
        ('who,cents\nada,1\n"bob,2', "row 3: field 1 opens a quote"),
        (b"who,cents\nada,1\nb\xf6b,2", "row 3 is not UTF-8"),
        ("who,cents\nada,1\nbob,secret", 'row 3, column cents: "secret" is not a number'),
        ('[{"who":"a","cents":1},{"who":"b","cents":"$2"}]', 'row 2, column cents: "$2"'),
        ("who;cents\nada;1\nbob;1.234", "row 3, column cents: 1.234 is ambiguous"),
        ('who,cents\nada,"1,234"', "row 2, column cents: 1,234 is ambiguous"),
        ("who;cents\nada;1.5\nbob;2,5", "row 3, column cents: 2,5 is ambiguous"),
        ("who,cents,Cents\nada,1,2", "row 1 has more than one column named Cents"),
        ("who,secret\nada,1", "no such column: cents; the data has who, secret"),
        ('{"who":"a","cents":1}\n\n{"who":', "row 3 is not valid JSON"),
        ('[{"who":"a","cents":1}, 2]', "row 2 is not an object"),
        ('[{"who":"a",\n"cents":}]', "line 2"),
    ]:
        assert wanted in refusal(proxy.post(body))
    assert "secret" not in proxy.log


def test_the_rest_of_the_file_or_the_config_settles_an_ambiguous_number(eddy):
    assert eddy(querying(TOTALS)).post("who;cents;kg\na;1.234;0,5").json()[0]["total"] == 1234
    settings = {"separator": ";", "decimal_separator": ",", "header_row": 2, "charset": "cp1252"}
    proxy = eddy(querying(TOTALS, csv=settings))
    body = "who;cents\nwho;cents\nJörg;1,234".encode("cp1252")
    assert proxy.post(body).json() == [{"who": "Jörg", "total": 1.234}]
    assert "does not fit" in refusal(proxy.post("title\nwho;cents\na;1.5"))


def test_a_word_in_a_column_that_the_query_computes_with_is_a_400(eddy):
    query = """
        WITH clean AS (SELECT CAST(ltrim(fee, '$') AS REAL) AS fee, * FROM input)
        SELECT c.qty * "unit price" + fee AS due -- day - 1
        FROM clean AS c WHERE kg >= 1 AND day > '2024 - who' AND CAST(who AS REAL) + 1"""
    proxy = eddy(querying(query))
    rows = "who,day,fee,qty,Unit Price,kg\nada,2025-01-02,$1,2,3,4\n"
    assert proxy.post(rows).json() == [{"due": 7}]
    for cells, wanted in [
        ("(7),3,4", 'qty: "(7)"'),
        ("2,#DIV/0!,4", 'unit price: "#DIV/0!"'),
        ("2,3,4 kg", 'kg: "4 kg"'),
    ]:
        assert f"row 3, column {wanted}" in refusal(proxy.post(f"{rows}bob,x,$1,{cells}"))


def test_a_total_row_is_never_counted_by_accident(eddy):
    query, rows = "SELECT sum(cents) AS n FROM input", "who,cents\nada,1\nbob,2\nTotal:,"
    proxy = eddy(querying(query))
    assert "row 4 is a total" in refusal(proxy.post(rows + "3"))
    assert proxy.post(rows + "7").json() == [{"n": 10}]
    for rule, wanted in [("skip", 3), ("keep", 6)]:
        proxy = eddy(querying(query, csv={"total_row": rule}))
        assert proxy.post(rows + "3").json() == [{"n": wanted}]


def test_arguments_are_bound_and_never_spliced(eddy):
    query = "SELECT id FROM input WHERE who = ? OR id = ?"
    proxy = eddy(querying(query, args_mapping='root = [header("Who"), header("Id")]'))
    rows = "id,who\n1,ada\n2,' OR 1 --\n3,bob"
    assert proxy.post(rows, headers={"Who": "' OR 1 --", "Id": "3"}).json() == [
        {"id": 2},
        {"id": 3},
    ]
    proxy = eddy(querying("SELECT :a AS a, :b AS b", args_mapping="root = this"))
    assert proxy.post('{"b": 1.5, "a": null}').json() == [{"a": None, "b": 1.5}]
    assert_problem(proxy.post('{"a": 1}'), 500)
    assert_problem(proxy.post("[1]"), 500)


def test_tables_join_files_and_earlier_outputs(eddy):
    (eddy.folder / "prices.csv").write_text("\ufeffPrices;\nSKU;Unit Price\n007;1,5\n120;2\n")
    query = """
        SELECT o.sku, count * unit_price * (1 - input.off) AS due
        FROM orders AS o JOIN prices USING (sku), input ORDER BY 1"""
    steps = ({"label": "lines", "mapping": "root = this.lines"}, {"mapping": "root.off = 0.5"})
    tables = {"prices": {"file": "prices.csv"}, "orders": {"producer": "lines"}}
    proxy = eddy(querying(query, *steps, tables=tables))

    def order(n):
        return proxy.post(json.dumps({"lines": [{"sku": "007", "count": n}]})).json()

    assert in_parallel(8, order) == [[{"sku": "007", "due": n * 0.75}] for n in range(8)]
    assert proxy.post('{"lines": []}').json() == []


def test_the_request_can_be_a_table(eddy):
    query = "SELECT sent.n AS was, input.n AS now FROM sent, input"
    step = {"mapping": "root.n = this.n + 1"}
    joining = {"sql_transform": {"query": query, "tables": {"sent": {"producer": "door"}}}}
    proxy = eddy(responding(step, joining, **ECHO_TEXT))
    assert proxy.post('{"n": 1}').json() == [{"was": 1, "now": 2}]


def test_no_table_is_read_across_a_batching_policy_or_a_mirror(eddy):
    labelled = {"label": "first", "mapping": "root.n = this.n"}
    tables = {"kept": {"producer": "first"}}
    joining = {"sql_transform": {"query": "SELECT n FROM kept", "tables": tables}}

    def config(before, after):
        broker = {"outputs": [{"stdout": {}}], "batching": {"count": 2, "processors": after}}
        steps = {"processors": before}
        return json.dumps({"input": {"stdin": {}}, "pipeline": steps, "output": {"broker": broker}})

    assert "other side of a batching policy" in lint_error(eddy, config([labelled], [joining]))
    mirror = {"mirror": {"output": {"drop": {}, "processors": [joining]}}}
    mirrored = json.loads(responding(labelled)) | {"output": mirror}
    assert "or a mirror" in lint_error(eddy, json.dumps(mirrored))
    done = eddy.run(config([labelled, joining], []), stdin='{"n":1}\n{"n":2}\n')
    assert done.stdout.split() == ['[{"n":1}]', '[{"n":2}]']


def test_optional_and_json_columns(eddy):
    query = "SELECT note, json_group_array(e.value) AS tags FROM input, json_each(input.tags) AS e"
    proxy = eddy(querying(query, optional_columns=["note"], json_columns=["tags"]))
    assert proxy.post('{"tags": ["a", 1]}').json() == [{"note": None, "tags": ["a", 1]}]


def test_csv_output_is_safe_in_a_spreadsheet(eddy):
    proxy = eddy(querying(ALL, output_format="csv"))
    texts = ["=1+1", "+1", "-a", "@a", 'a,"b"\nc']
    response = proxy.post(json.dumps([{"=h": text, "n": -1.5} for text in texts]))
    assert response.headers["Content-Type"] == "text/csv; charset=utf-8"
    cells = ["'=1+1", "'+1", "'-a", "'@a", 'a,"b"\nc']
    rows = list(csv.reader(io.StringIO(response.text, newline="")))
    assert rows == [["'=h", "n"], *([cell, "-1.5"] for cell in cells)]


def test_xml_output_is_well_formed(eddy):
    proxy = eddy(querying("SELECT a, a, count(*), NULL AS n FROM input", output_format="xml"))
    (row,) = ElementTree.fromstring(proxy.post('{"a": "<&\\u0001"}').body)
    wanted = [("a", "<&_x0001_"), ("a_2", "<&_x0001_"), ("count___", "1"), ("n", None)]
    assert [(cell.tag, cell.text) for cell in row] == wanted


def test_the_functions_that_eddy_replaces_agree_with_sqlite(eddy):
    # SQLite's versions disagree on the type of replace(1001, '', 'x'), so that one is made text.
    query = """
        WITH t(n, s) AS (VALUES (1, 'héllo'), (NULL, ''), (2, NULL), (-4, 'lll'), (0.5, 1001))
        SELECT sum(n) OVER w, avg(n) OVER w, total(n) OVER w, typeof(sum(n) OVER w),
               instr(s, 'l'), instr(s, ''), instr(s, 0), instr(CAST(s AS BLOB), x'6c'),
               replace(s, 'll', 'é'), replace(s, '', 'x') || '', replace(s, 'l', ''),
               replace(s, 0, NULL)
        FROM t WINDOW w AS (ROWS 1 PRECEDING)"""
    with closing(sqlite3.connect(":memory:")) as db:
        wanted = db.execute(query).fetchall()
    assert [tuple(row.values()) for row in eddy(querying(query)).post().json()] == wanted


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("SELEC 1", "syntax error"),
        ("SELECT a FROM inptu", "no such table: inptu"),
        ("SELECT a, b, summ(c) FROM input", "no such function: summ"),
        ("SELECT i.a FROM input AS i JOIN prices AS p ON p.nme = i.b", "no such column: p.nme"),
        ("SELECT a FROM input WHERE sum(b) > 1", "misuse of aggregate"),
        ("SELECT 1; SELECT 2", "more than one statement"),
        ("-- nothing", "no SELECT"),
        ("SELECT ?", "no args_mapping"),
        ("SELECT '${! this.a }'", "not interpolated"),
        ("DELETE FROM input", "only read"),
        ("ATTACH 'other.db' AS other", "only read"),
        ("VACUUM INTO 'other.db'", "only read"),
        ("PRAGMA temp_store = FILE", "only read"),
        ("SELECT load_extension('other')", "not authorized"),
    ],
)
def test_lint_catches_bad_sql(eddy, query, complaint):
    (eddy.folder / "prices.csv").write_text("name\na\n")
    assert complaint in lint_error(eddy, querying(query, tables={"prices": {"file": "prices.csv"}}))
    assert not (eddy.folder / "other.db").exists()


@pytest.mark.parametrize(
    "query",
    [
        'SELECT "a.b", [c d], main.input.e FROM input; -- done',
        "SELECT * FROM input UNION SELECT 1, 2 ORDER BY 2",
        "SELECT x.a, y.b FROM input AS x JOIN input AS y USING (id)",
    ],
)
def test_lint_passes_what_some_data_makes_valid(eddy, query):
    assert eddy.lint(querying(query)).returncode == 0


@pytest.mark.parametrize(
    ("tables", "complaint"),
    [
        ({"t": {"producer": "nobody"}}, "not the label of a component upstream"),
        ({"t": {}}, "either file or producer"),
        ({"Input": {"producer": "a"}}, "is taken"),
    ],
)
def test_lint_checks_tables(eddy, tables, complaint):
    assert complaint in lint_error(eddy, querying(ALL, tables=tables))


def test_a_missing_file_stops_the_start_and_hides_no_bad_sql(eddy):
    tables = {"t": {"file": "absent.csv"}}
    done = eddy.run(querying(ALL, tables=tables))
    assert (done.returncode, "cannot read absent.csv" in done.stderr) == (1, True)
    assert "no such function" in lint_error(eddy, querying("SELECT f(a) FROM t", tables=tables))


def test_a_query_that_never_ends_times_out(eddy):
    proxy = eddy(querying(ENDLESS + "SELECT count(*) FROM n", timeout="100ms"))
    assert_problem(proxy.post(), 504)


def test_a_running_query_holds_up_no_shard_and_stops_when_its_caller_leaves(eddy):
    config = querying(ENDLESS + "SELECT count(*) FROM n", {"log": {"message": "go"}}, timeout="1h")
    proxy = eddy(config, {"input.http_server.timeout": "1h"}, threads=1)
    caller = proxy.begin()
    proxy.await_log_line("go")
    assert proxy.get("/ping").status == 200
    caller.hang_up()
    proxy.await_log_line("processor failed")


@pytest.mark.parametrize(
    ("query", "limit"),
    [
        (ENDLESS + "SELECT i, zeroblob(1000) || i FROM n ORDER BY 2", "max_memory"),
        (ENDLESS + "SELECT i FROM n", "limits.max_body_bytes"),
        ("SELECT length(randomblob(1000000))", "limits.max_body_bytes"),
    ],
)
def test_a_query_is_bounded_in_memory(eddy, query, limit):
    proxy = eddy(querying(query, max_memory="4MiB"), {"limits.max_body_bytes": "100KB"})
    assert_problem(proxy.post(), 500)
    proxy.await_log_line(limit)


def test_a_table_past_max_memory_is_a_413(eddy):
    proxy = eddy(querying("SELECT count(*) AS n FROM input", max_memory="1MiB"))
    assert (
        "max_memory" in assert_problem(proxy.post("a\n" + ("x" * 999 + "\n") * 2000), 413)["detail"]
    )
    assert proxy.post("a\nx").json() == [{"n": 1}]
