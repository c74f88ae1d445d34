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
