"""What `sql_transform` does with text where a query needs numbers."""

import json

import pytest

from test_sql_transform import querying, refusal

COMPUTING = [
    "SELECT sum(amount * 2) AS amount FROM input",
    "SELECT sum(round(amount, 2)) FROM input",
    "SELECT max(amount) FROM input",
    "SELECT who, min(amount) FROM input GROUP BY who",
    "SELECT max(who, 'a', amount) FROM input",
    "SELECT -(amount), who FROM input",
    "SELECT printf('%s: %*.2f', who, 8, amount) FROM input",
    "SELECT pow(2, amount) FROM input",
    "SELECT 1 / nullif(trim(amount), 0) FROM input",
    "SELECT coalesce(amount, 0) + 1 FROM input",
    "SELECT CASE WHEN who = 'a' THEN amount ELSE 1 END * 2 FROM input",
    "SELECT who FROM input WHERE amount",
    "SELECT who FROM input WHERE amount BETWEEN 6 AND 8",
    "SELECT who FROM input WHERE 6 < (amount)",
    "SELECT who FROM input WHERE amount > (SELECT count(*) FROM input)",
    "SELECT n + 1 FROM (SELECT amount AS n FROM input LIMIT 5)",
    "SELECT sum(n * 2) FROM (SELECT amount AS n FROM input UNION ALL SELECT 1)",
    "WITH t(n) AS MATERIALIZED (SELECT DISTINCT amount FROM input) SELECT n / 2 FROM t",
    "SELECT b.amount * 2 FROM input AS a JOIN input AS b USING (who)",
    "SELECT lag(amount) OVER (ORDER BY who) + 1 FROM input",
    "SELECT max(amount) OVER (ORDER BY who) FROM input",
    """WITH RECURSIVE t(a, b, n) AS (SELECT amount, 0, 0 FROM input
       UNION ALL SELECT 0, a, n + 1 FROM t WHERE n < 1) SELECT b * 2 FROM t""",
]
COMPARING = [
    "SELECT who, amount FROM input ORDER BY 2",
    "SELECT who FROM input ORDER BY amount DESC LIMIT 1",
    "SELECT rank() OVER (ORDER BY amount) FROM input",
    "SELECT max(amount) OVER (ROWS 1 PRECEDING) FROM input",
    "SELECT who FROM input WHERE amount > '6'",
    "SELECT who FROM input WHERE amount = 5",
    "SELECT who FROM input WHERE amount IN (5, 6, 7)",
]


def as_csv(*amounts):
    return "who,amount\n" + "".join(f"{w},{n}\n" for w, n in zip("abc", amounts, strict=False))


def as_json(*amounts):
    return json.dumps([{"amount": n, "who": w} for w, n in zip("abc", amounts, strict=False)])


def values(response):
    assert response.status == 200, response.text
    return [next(iter(row.values())) for row in response.json()]


def serving(eddy, queries):
    """Gives a function that posts a body to one of the queries."""
    cases = [
        {"check": f'query("n") == "{n}"', "processors": [{"sql_transform": {"query": query}}]}
        for n, query in enumerate(queries)
    ]
    proxy = eddy(querying("SELECT 1"), {"pipeline.processors": [{"switch": cases}]})
    return lambda query, body: proxy.post(body, f"/post?n={list(queries).index(query)}")


def test_a_stray_value_among_numbers_is_a_400_that_names_its_row(eddy):
    post = serving(eddy, COMPUTING + COMPARING)
    for query in COMPUTING + COMPARING:
        assert post(query, as_csv(10, 5, 7)).status == 200, query
        for body, row in [
            (as_csv(10, "$5", 7), 3),
            (as_json(10, "$5", 7), 2),
            (as_json("10", "$5", "7"), 2),
        ]:
            answer = post(query, body)
            assert answer.status == 400, (query, body)
            assert f'row {row}, column amount: "$5" is not a number' in refusal(answer)


def test_arithmetic_is_refused_however_many_values_are_text(eddy):
    post = serving(eddy, COMPUTING)
    for query in COMPUTING:
        assert post(query, as_csv("$10", "$5", 7)).status == 400, query
        if "max(" not in query and "min(" not in query:
            assert post(query, as_json("$10", "$5")).status == 400, query


def test_a_column_that_the_query_does_not_compute_on_may_hold_anything(eddy):
    wanted = {
        "SELECT amount FROM input": [10, "$5", 7],
        "SELECT amount, length(who) * 2 FROM input ORDER BY who DESC": [7, "$5", 10],
        "SELECT DISTINCT amount FROM input WHERE who NOT IN ('a', 'x', NULL) IS NULL": ["$5", 7],
        "SELECT count(*) + 1 FROM input GROUP BY amount": [2, 2, 2],
        "SELECT count(amount) * 2 FROM input": [6],
        "SELECT who FROM input WHERE amount = '$5'": ["b"],
        "SELECT a.who FROM input AS a JOIN input AS b USING (amount)": ["a", "b", "c"],
        "SELECT sum(amount) FROM input WHERE who <> 'b'": [17],
        "SELECT sum(ltrim(amount, '$') * 2) FROM input": [44],
        "SELECT printf('%s %d%%', amount, 1) FROM input": ["10 1%", "$5 1%", "7 1%"],
        "SELECT CAST(amount AS REAL) + 1 FROM input": [11, 1, 8],
        "SELECT amount FROM input ORDER BY CAST(amount AS TEXT)": ["$5", 10, 7],
        "SELECT max(who), row_number() OVER () + 1 FROM input WHERE who > 'a'": ["c"],
    }
    post = serving(eddy, wanted)
    for query, rows in wanted.items():
        assert values(post(query, as_csv(10, "$5", 7))) == rows, query


@pytest.mark.parametrize("amounts", [("9", "120", "50.0"), (9, "120", "50.0"), ("9", 120, 50)])
def test_numbers_in_json_strings_compare_as_numbers(eddy, amounts):
    wanted = {
        "SELECT who FROM input WHERE amount > 50": ["b"],
        "SELECT who FROM input WHERE amount <= '50'": ["a", "c"],
        "SELECT who FROM input WHERE amount = 50": ["c"],
        "SELECT who FROM input WHERE amount IN (9, 50, 51)": ["a", "c"],
        "SELECT who FROM input WHERE coalesce(amount, 0) > 50": ["b"],
        "SELECT who FROM input WHERE amount > (SELECT avg(amount) FROM input)": ["b"],
        "SELECT who FROM input GROUP BY who HAVING max(amount) > 50": ["b"],
        "SELECT who FROM input ORDER BY amount": ["a", "c", "b"],
        "SELECT who FROM input ORDER BY ifnull(amount, 0) DESC LIMIT 1": ["b"],
        "SELECT max(amount) + 0 FROM input": [120],
        "SELECT max(amount, 60) FROM input": [60, 120, 60],
    }
    post = serving(eddy, wanted)
    for query, rows in wanted.items():
        assert values(post(query, as_json(*amounts))) == rows, query


def test_identifiers_keep_their_spelling(eddy):
    ranged = "SELECT amount FROM input WHERE amount > 5 ORDER BY amount"
    grouped = "SELECT DISTINCT amount FROM input ORDER BY amount"
    untyped = "SELECT amount FROM input WHERE coalesce(amount, 0) > 5"
    post = serving(eddy, [ranged, grouped, untyped])
    assert values(post(ranged, as_json("90210", "9.50", "1"))) == ["9.50", "90210"]
    assert values(post(grouped, as_json("1.10", "1.1"))) == ["1.1", "1.10"]
    for table in (as_csv, as_json):
        assert values(post(ranged, table("120", "007", "02134"))) == ["007", "120", "02134"]
        assert values(post(grouped, table("7", "007", "A1"))) == ["007", "7", "A1"]
        assert '"007"' in refusal(post(untyped, table("120", "007")))


def test_an_empty_string_is_null_where_a_number_is_needed(eddy):
    query = "SELECT amount * 2 FROM input WHERE who = 'b' OR amount > 50"
    proxy = eddy(querying(query))
    assert values(proxy.post(as_json(60, "", ""))) == [120, None]


def test_parameters_and_files_follow_the_same_rules(eddy):
    (eddy.folder / "prices.json").write_text(as_json("9", "120"))
    (eddy.folder / "fees.csv").write_text("who,fee\na,1\nb,free\n")
    tables = {"prices": {"file": "prices.json"}, "fees": {"file": "fees.csv"}}
    query = "SELECT who FROM prices JOIN fees USING (who) WHERE amount > ?"
    assert values(eddy(querying(query, tables=tables, args_mapping="root = [50]")).post()) == ["b"]
    proxy = eddy(querying("SELECT abs(fee) FROM fees", tables=tables))
    assert 'table fees: row 3, column fee: "free"' in refusal(proxy.post())


def test_a_parameter_in_text_is_a_number_where_one_is_needed(eddy):
    query = "SELECT who FROM input GROUP BY who HAVING sum(amount) > ?"
    proxy = eddy(querying(query, args_mapping='root = [query("least")]'))
    assert values(proxy.post(as_csv(9, 120), "/post?least=50")) == ["b"]
    assert "parameter 1" in refusal(proxy.post(as_csv(9, 120), "/post?least=$50"))


def nested(*amounts):
    rows = [{"amount": n, "who": w} for w, n in zip("abc", amounts, strict=False)]
    return json.dumps([{"o": row, "list": [row], "all": [row["amount"]]} for row in rows])


def check_all(eddy, cases):
    """Each case is a query, a body, and the first column's values or a part of the refusal."""
    post = serving(eddy, list(dict.fromkeys(query for query, _, _ in cases)))
    for query, body, wanted in cases:
        answer = post(query, body)
        assert answer.status == (400 if isinstance(wanted, str) else 200), (
            query,
            body,
            answer.text,
        )
        if isinstance(wanted, str):
            assert wanted in refusal(answer), (query, body)
        else:
            assert values(answer) == wanted, (query, body)


def test_text_from_a_function_is_checked(eddy):
    where = "SELECT who FROM input WHERE "
    doubled = "SELECT sum(replace(amount, '$', '') * 2) FROM input"
    printed = "SELECT printf('{}', sum(amount)) FROM input GROUP BY who ORDER BY 1"
    days = as_csv("2024-03-01", "2023-01-09")
    check_all(
        eddy,
        [
            (where + "trim(amount) > 50", as_csv(9, 120), "trim gives text"),
            (where + "CAST(trim(amount) AS REAL) > 50", as_csv(9, 120), ["b"]),
            (where + "trim(coalesce(amount, '')) IN (9, 10, 11)", as_csv(9, 120), "CAST"),
            (where + "substr(amount + 1, 1) > 50", as_csv(9, 120), "CAST"),
            ("SELECT max(trim(amount)) FROM input", as_csv(9, 120), "CAST"),
            ("SELECT who FROM input ORDER BY ltrim(amount, '$')", as_csv("$9", "$120"), "CAST"),
            ("SELECT who FROM input ORDER BY lower(amount)", as_csv("Z", 5, "y"), ["b", "c", "a"]),
            (doubled, as_csv("$5", '"$1,200"'), 'replace gives "1,200"'),
            (doubled, as_csv("$5", "$1200"), [2410]),
            (printed.format("%.2f"), as_csv(9, 120), "printf gives text"),
            (printed.format("%03d"), as_csv(9, 120), ["009", "120"]),
            (where + "ltrim(amount, '$') * 2 > 5 AND who < 'b'", as_csv("$5", "free"), ["a"]),
            (where + "ltrim(amount, '$') * 2 > 5 OR who < 'b'", as_csv("$5", "free"), '"free"'),
            (doubled + " WHERE amount <> 'free'", as_csv("$5", "free"), [10]),
            (doubled + " WHERE amount LIKE '$%'", as_csv("$5", "free"), [10]),
            (
                "SELECT CASE amount WHEN 'free' THEN 0 ELSE substr(amount, 2) * 2 END FROM input",
                as_csv("$5", "free"),
                [10, 0],
            ),
            (where + "strftime('%Y', amount) = 2024", days, "strftime gives text"),
            (where + "strftime('%Y', amount) >= '2024'", days, ["a"]),
            (where + "strftime('%Y', amount) + 0 = 2024", days, ["a"]),
            (
                "SELECT strftime('%m', amount) AS m FROM input GROUP BY m ORDER BY m",
                days,
                ["01", "03"],
            ),
            ("SELECT max(date(amount)) FROM input", days, ["2024-03-01"]),
        ],
    )


@pytest.mark.parametrize(
    ("amount", "tables"),
    [
        ("o->>'amount'", "input"),
        ("json_extract(o, '$.amount')", "input"),
        ("value", 'input, json_each("all")'),
        ("value->>'amount'", "input, json_each(list)"),
        ("value", "input, json_each(o->'$', '$.amount')"),
        ("atom", "input JOIN json_tree(list) ON key = 'amount'"),
        ("n", "(SELECT o->>'amount' AS n FROM input LIMIT 5)"),
    ],
)
def test_values_in_nested_json_are_checked(eddy, amount, tables):
    over = f"SELECT count(*) FROM {tables} WHERE {amount} > 50"
    doubled = f"SELECT sum({amount} * 2) FROM {tables}"
    most = f"SELECT max({amount}) FROM {tables}"
    check_all(
        eddy,
        [
            (over, nested(9, 120), [1]),
            (over, nested("9", "120"), "CAST"),
            (over.replace(f"{amount} >", f"CAST({amount} AS REAL) >"), nested("9", "120"), [1]),
            (f"{over} AND {amount} < 99", nested(60, "$70"), '"$70"'),
            (over.replace("> 50", "= '9'"), nested(9, 120), "AS NUMERIC"),
            (over.replace("> 50", "= CAST('9' AS NUMERIC)"), nested(9, 120), [1]),
            (over.replace("> 50", "= '9'"), nested("9", "120"), [1]),
            (doubled, nested(10, "5"), [30]),
            (doubled, nested(10, "$5"), '"$5"'),
            (most, nested(9, 120), [120]),
            (most, nested("x", "y"), ["y"]),
            (most, nested(10, "5"), "CAST"),
            (most, nested(10, "$5"), '"$5"'),
        ],
    )


def test_a_nested_value_is_checked_only_in_the_rows_that_reach_it(eddy):
    query = "SELECT sum(o->>'amount' * 2) FROM input WHERE o->>'who' = :who"
    proxy = eddy(querying(query, args_mapping='root.who = query("who")'))
    assert values(proxy.post(nested(10, "$5"), "/post?who=a")) == [20]
    assert '"$5"' in refusal(proxy.post(nested(10, "$5"), "/post?who=b"))


def test_numbers_and_booleans_in_other_spellings(eddy):
    most = "SELECT max(amount) FROM input"
    ordered = "SELECT who FROM input ORDER BY amount"
    where = "SELECT who FROM input WHERE "
    check_all(
        eddy,
        [
            (most, as_csv("$5", "$120", "$9"), "CAST(replace("),
            (ordered, as_csv("9%", "120%"), '"9%"'),
            (ordered, as_csv("9 kg", "120 kg"), '"9 kg"'),
            (ordered, as_csv("-$5", "-$7"), '"-$5"'),
            (most, as_csv("$5", "$7.50"), ["$7.50"]),
            (
                "SELECT max(CAST(replace(amount, '$', '') AS REAL)) FROM input",
                as_csv("$5", "$120"),
                [120],
            ),
            (ordered, as_csv("9 Oak Rd", "12 Elm St"), ["b", "a"]),
            (ordered, as_csv("2024-10-01", "2024-09-30"), ["b", "a"]),
            (where + "amount = 5", as_csv("$5", "$7"), '"$5"'),
            (where + "amount = true", as_csv("true", "false"), "lower(x) = 'true'"),
            (where + "amount = 1", as_csv("TRUE", "FALSE"), "lower(x) = 'true'"),
            (where + "lower(amount) = 'true'", as_csv("TRUE", "FALSE"), ["a"]),
            (where + "amount = true", as_json(True, False), ["a"]),
        ],
    )


@pytest.mark.parametrize("table", [as_csv, as_json])
def test_a_word_that_spells_no_number_equals_none_and_sorts_last(eddy, table):
    ordered = "SELECT who FROM input ORDER BY amount"
    check_all(
        eddy,
        [
            (ordered, table("A17", "1002", "999"), ["c", "b", "a"]),
            (ordered, table("A17", 1002, "999"), ["c", "b", "a"]),
            ("SELECT who FROM input WHERE amount = 200", table("200", "404", "timeout"), ["a"]),
            (
                "SELECT who FROM input WHERE amount IN (1, 2, 404)",
                table(200, "404", "timeout"),
                ["b"],
            ),
        ],
    )


def test_a_message_is_judged_by_its_own_columns_and_not_those_of_the_last(eddy):
    proxy = eddy(querying("SELECT max(amount) AS most FROM input"))
    for _ in range(2):
        assert proxy.post('[{"amount":"9","who":"a"},{"amount":"10"}]').json() == [{"most": "10"}]
        assert proxy.post('[{"who":"a","amount":"x"},{"amount":"y"}]').json() == [{"most": "y"}]
        assert "row 2" in refusal(
            proxy.post('[{"who":"a","amount":1},{"amount":"y"},{"amount":2}]')
        )
