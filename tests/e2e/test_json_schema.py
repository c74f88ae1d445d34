"""The json_schema processor and method."""

import json
import random

import pytest

from harness import Reply, assert_problem

CHECKED = """
    input:
      http_server: {timeout: 1m}
    pipeline:
      processors:
        - json_schema: {schema_path: "file://./schemas/order.json"}
    output:
      sync_response: {}
"""

ORDER = {
    "type": "object",
    "required": ["id", "items"],
    "additionalProperties": False,
    "properties": {
        "id": {"type": "string", "pattern": "^[a-z]+$"},
        "items": {"type": "array", "items": {"$ref": "parts/item.json#/definitions/item"}},
    },
}
ITEM = {"definitions": {"item": {"properties": {"qty": {"type": "integer", "minimum": 1}}}}}


def save(eddy, schema, name="order.json"):
    file = eddy.folder / "schemas" / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\ufeff" + json.dumps(schema))


def verdicts(eddy, cases):
    """For each schema and document, the reason that it fails or an empty string."""
    mapping = 'root = [this.1.json_schema(this.0.format_json()).(ok -> "").catch(e -> e)]'
    config = {
        "input": {"stdin": {}},
        "pipeline": {"processors": [{"mapping": mapping}]},
        "output": {"stdout": {}},
    }
    done = eddy.run(json.dumps(config), stdin="".join(json.dumps(c) + "\n" for c in cases))
    return [json.loads(line)[0] for line in done.stdout.splitlines()]


def test_a_mismatch_is_a_400_that_names_each_problem_and_reaches_no_output(eddy, upstream):
    save(eddy, ORDER)
    save(eddy, ITEM, "parts/item.json")
    proxy = eddy(CHECKED, {"output": {"http_client": {"url": upstream.url}}})
    good = '{ "id": "%s", "items": [{"qty": 2.0}] }' % ("a" * 200_000)
    assert proxy.post(good).status == 200

    refused = proxy.post('{"items": [{"qty": 1}, {"qty": 0}], "hunter2": 1}')
    assert_problem(refused, 400)
    assert refused.json()["detail"].splitlines() == [
        "(root) id is required",
        "(root) additional property hunter2 is not allowed",
        "items.1.qty must be greater than or equal to 1",
    ]
    assert_problem(proxy.post("not JSON"), 400)
    assert upstream.bodies == [good]
    assert "hunter2" not in proxy.log


def test_the_method_blames_the_caller_too(eddy):
    step = {"mapping": 'root = this.json_schema("""{"required": ["id"]}""")'}
    refused = eddy(CHECKED, {"pipeline.processors": [step]}).post("{}")
    assert_problem(refused, 400)
    assert "id is required" in refused.text


def test_a_services_bad_answer_is_not_the_callers_fault(eddy, upstream):
    upstream.answer(Reply(body="{}"))
    steps = [{"http": {"url": upstream.url}}, {"json_schema": {"schema": '{"required": ["id"]}'}}]
    assert eddy(CHECKED, {"pipeline.processors": steps}).post('{"id": 1}').status == 502


def test_a_missing_file_warns_at_lint_and_stops_the_start(eddy):
    linted = eddy.lint(CHECKED)
    assert (linted.returncode, "no such file" in linted.stdout + linted.stderr) == (0, True)
    started = eddy.run(CHECKED)
    assert (started.returncode, "schemas/order.json" in started.stderr) == (1, True)


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"properties": {"a": {"minimum": "1"}}}, "#/properties/a/minimum: must be a number"),
        ({"pattern": "(?=a)"}, "RE2"),
        ({"$ref": "#/definitions/gone"}, "nothing at #/definitions/gone"),
        ({"anyOf": [{"$ref": "#"}]}, "leads back to itself"),
    ],
)
def test_lint_names_what_is_wrong_in_a_schema(eddy, schema, words):
    save(eddy, schema)
    done = eddy.lint(CHECKED)
    assert (done.returncode, words in done.stdout + done.stderr) == (1, True)


def test_nothing_is_fetched(eddy, upstream):
    save(eddy, {"$ref": upstream.url})
    for settings in ({}, {"pipeline.processors.0.json_schema.schema_path": upstream.url}):
        done = eddy.run(CHECKED, settings)
        assert (done.returncode, "save it as a file" in done.stderr) == (1, True)
    assert upstream.bodies == []


def test_a_mapping_reads_no_file_for_a_schema(eddy):
    save(eddy, {})
    [reason] = verdicts(eddy, [({"$ref": f"file://{eddy.folder}/schemas/order.json"}, 1)])
    assert "$ref names nothing in this schema" in reason


def test_keywords_at_their_edges(eddy):
    draft_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
    table = [
        ({"multipleOf": 0.01}, [19.99, 1e300, 0], [19.999]),
        ({"maximum": 2**63}, [2**63], [2**63 + 1]),
        ({**draft_4, "minimum": 1, "exclusiveMinimum": True, "const": 0}, [2], [1]),
        ({"maxLength": 1}, ["😀"], ["ab"]),
        ({"pattern": "^\\u00e9$"}, ["é"], ["e"]),
        ({"uniqueItems": True}, [list(range(20_000)), [0, False]], [[{"a": 1}, {"a": 1.0}]]),
        ({"items": {"$ref": "#n"}, "$defs": {"x": {"$id": "#n", "type": "null"}}}, [[None]], [[1]]),
        ({"format": "date-time"}, ["2024-02-29T10:00:00.5+01:00"], ["2023-02-29T10:00:00Z"]),
        ({"format": "email"}, ["a.b+c@example.com"], ["a@", "a b@example.com", "a..b@c"]),
        ({"format": "uri"}, ["urn:a:b", "http://[::1]:80/a?b"], ["/a", "http://a b/", "a:%zz"]),
        ({"format": "ipv4"}, ["127.0.0.1"], ["127.0.0.256", "::1"]),
        ({"format": "uuid"}, ["123E4567-e89b-12d3-a456-426614174000"], ["123"]),
        ({"format": "made-up"}, ["anything"], []),
    ]
    cases = [(schema, one) for schema, good, bad in table for one in good + bad]
    expected = [
        passes for _, good, bad in table for passes in [True] * len(good) + [False] * len(bad)
    ]
    assert [reason == "" for reason in verdicts(eddy, cases)] == expected


def test_alternatives_that_share_a_recursive_part_do_not_multiply_the_work(eddy):
    def kind(name):
        return {"properties": {"args": {"items": {"$ref": "#"}}, "op": {"const": name}}}

    tree = {"op": "or"}
    for _ in range(100):
        tree = {"args": [tree], "op": "or"}
    assert verdicts(eddy, [({"oneOf": [kind("and"), kind("or")]}, tree)]) == [""]


def test_a_schema_that_doubles_at_each_step_is_stopped(eddy):
    steps = {f"d{n}": {"allOf": [{"$ref": f"#/definitions/d{n + 1}"}] * 2} for n in range(60)}
    schema = {"definitions": {**steps, "d60": {}}, "$ref": "#/definitions/d0"}
    assert "too many steps" in verdicts(eddy, [(schema, 1)])[0]


def test_it_agrees_with_another_validator(eddy):
    reference = pytest.importorskip("jsonschema")
    rng = random.Random(7)
    scalars = [None, "", "a", "ab", 2, 3, 4.5, -2]

    def some(make, least=0):
        return [make() for _ in range(rng.randint(least, 3))]

    def document(depth=2):
        def inner():
            return document(depth - 1)

        if depth == 0 or rng.random() < 0.4:
            return rng.choice(scalars)
        return some(inner) if rng.random() < 0.5 else {rng.choice("abc"): v for v in some(inner)}

    def schema(depth=3):
        def inner():
            return schema(depth - 1)

        if depth == 0:
            return rng.random() < 0.7
        counts = [a + b for a in ("min", "max") for b in ("Length", "Items", "Properties")]
        bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]
        nested = [
            "not",
            "if",
            "then",
            "else",
            "contains",
            "items",
            "additionalProperties",
            "propertyNames",
        ]
        keywords = {
            **dict.fromkeys(counts + bounds, lambda: rng.randint(1, 3)),
            **dict.fromkeys(nested, inner),
            **dict.fromkeys(["allOf", "anyOf", "oneOf"], lambda: some(inner, 1)),
            "type": lambda: rng.sample(
                ["null", "integer", "number", "string", "array", "object"], 3
            ),
            "enum": lambda: some(document, 1),
            "const": document,
            "uniqueItems": lambda: True,
            "required": lambda: [rng.choice("abc")],
            "properties": lambda: {"a": inner(), "b": {"$ref": "#"}},
            "patternProperties": lambda: {"[bc]": inner()},
            "dependencies": lambda: {"a": ["b"], "c": inner()},
        }
        return {name: keywords[name]() for name in rng.sample(sorted(keywords), 3)}

    cases = [(schema(), document()) for _ in range(1000)]
    for (rules, given), reason in zip(cases, verdicts(eddy, cases), strict=True):
        assert (reason == "") == reference.Draft7Validator(rules).is_valid(given), (rules, given)
