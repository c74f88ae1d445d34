"""Bloblang through the binary. The language's own cases are unit tests."""

import hashlib
import json

import pytest

from harness import ROOT, assert_problem
from pipelines import ECHO, mapped

DATA = ROOT / "bench/data"


def test_the_benchmarks_order_mapping(eddy):
    body = (DATA / "order.json").read_text()
    order = json.loads(body)
    email = hashlib.sha256(b"sample.customer@example.com").hexdigest()
    assert eddy(mapped((DATA / "order.blobl").read_text())).post(body).json() == {
        "id": order["id"],
        "placed_at": order["placed_at"],
        "customer": order["customer"] | {"email": email},
        "items": [item for item in order["items"] if item["qty"] > 0],
        "total": sum(item["qty"] * item["cents"] for item in order["items"]),
    }


def test_the_grammar_works_together(eddy):
    mapping = """
# A named map, a variable, match, if, a lambda and a fallback.
map person {
  root.name = this.name.trim().uppercase()
  root.group = match this.age { this < 18 => "minor", _ => "adult" }
}
let limit = this.limit | 10
root.people = this.people.filter(p -> p.age < $limit * 5).map_each(p -> p.apply("person"))
root.note = if this.note != null { this.note } else { deleted() }
root.count = this.count.number().catch(-1)
"""
    people = [{"name": " ada ", "age": 36}, {"name": "bo", "age": 7}, {"name": "cy", "age": 80}]
    assert eddy(mapped(mapping)).post(json.dumps({"people": people, "count": "x"})).json() == {
        "people": [{"name": "ADA", "group": "adult"}, {"name": "BO", "group": "minor"}],
        "count": -1,
    }


def test_json_comes_out_with_sorted_keys_and_its_numbers_as_written(eddy):
    body = '{"z": 1.10, "a": [1e3, 18446744073709551617], "s": "<\\u00e9\\u0000>", "z": 2.50}'
    expected = '{"a":[1e3,18446744073709551617],"b":true,"s":"<é\\u0000>","z":2.50}'
    assert eddy(mapped("root = this\nroot.b = true")).post(body).text == expected


@pytest.mark.parametrize(
    ("query", "body", "expected"),
    [
        ("this + 1", "9007199254740992", "9007199254740993"),
        ("this.number()", '"9007199254740993"', "9007199254740993"),
        ("this.sum()", "[9007199254740992,1]", "9007199254740993"),
        ('"%d".format(this)', "42", "42"),
        ('"%.2f".format(this)', "1.5", "1.50"),
    ],
)
def test_numbers_that_bento_gets_wrong_are_right(eddy, query, body, expected):
    assert eddy(mapped(f"root = {query}")).post(body).text == expected


@pytest.mark.parametrize(
    ("query", "body"),
    [("this * this * this", "9223372036854775807"), ("this * this", "1e200"), ("1 / this", "0")],
)
def test_a_result_that_cannot_be_represented_is_an_error(eddy, query, body):
    assert_problem(eddy(mapped(f"root = {query}")).post(body), 500)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("${!this.text}/${! this.n + 1 }", "hi/3"),
        ("${! this.list }", '[1,"a"]'),
        ("${! this.missing }", "null"),
        ('${! {"a": "}"}.a }', "}"),
        ("$${! this.n }", "$2"),
        ("${{! this.n }}", "${! this.n }"),
    ],
)
def test_interpolation(eddy, template, expected):
    proxy = eddy(ECHO, {"input.http_server.sync_response.headers": {"X-Out": template}})
    assert proxy.post('{"text":"hi","n":2,"list":[1,"a"]}').headers["X-Out"] == expected
