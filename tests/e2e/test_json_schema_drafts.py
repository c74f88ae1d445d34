"""The drafts of JSON Schema, and its formats."""

import json
import os
from pathlib import Path

import pytest

from test_json_schema import CHECKED, save, verdicts

DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
DRAFT_2019 = {"$schema": "https://json-schema.org/draft/2019-09/schema"}
DRAFT_2020 = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
CLOSED = {"unevaluatedProperties": False}


def misjudged(eddy, table):
    """Each row is a schema, documents that match it and documents that do not."""
    cases = [(schema, one, True) for schema, good, _ in table for one in good]
    cases += [(schema, one, False) for schema, _, bad in table for one in bad]
    reasons = verdicts(eddy, [case[:2] for case in cases])
    return [
        (case, reason)
        for case, reason in zip(cases, reasons, strict=True)
        if (reason == "") != case[2] or "invalid JSON schema" in reason
    ]


def has(name):
    return {"properties": {name: {"type": "integer"}}, "required": [name]}


def test_the_public_suite_of_2020_12(eddy):
    suite = Path(os.environ.get("EDDY_SHARED_DIR", "/absent")) / "json-schema/draft2020-12.jsonl"
    if not suite.exists():
        pytest.skip("EDDY_SHARED_DIR has no JSON Schema test suite")
    groups = [json.loads(line) for line in suite.read_text().splitlines()]
    table = [
        (
            group["schema"],
            [one["data"] for one in group["tests"] if one["valid"]],
            [one["data"] for one in group["tests"] if not one["valid"]],
        )
        # That file expects `format` to assert nothing.
        for group in groups
        if group["file"] != "format.json"
    ]
    wrong = misjudged(eddy, table)
    assert len(wrong) <= sum(len(good + bad) for _, good, bad in table) // 100
    # The meta-schema is on the network.
    assert [case for case, _ in wrong if case[0].get("$ref") != DRAFT_2020["$schema"]] == []


@pytest.mark.parametrize("draft", [DRAFT_2019, DRAFT_2020, {}])
def test_the_newer_keywords_apply_unless_an_older_draft_is_named(eddy, draft):
    defs = {"$defs": {"n": {"$anchor": "n", "type": "integer"}, "a": has("a")}}
    table = [
        ({"dependentRequired": {"a": ["b"]}}, [{"b": 1}, {"a": 1, "b": 1}], [{"a": 1}]),
        ({"dependentSchemas": {"a": has("b")}}, [{"b": "x"}], [{"a": 1, "b": "x"}]),
        ({"prefixItems": [{"type": "string"}], "items": False}, [["a"]], [[1], ["a", "b"]]),
        ({"contains": {"const": 1}, "minContains": 2}, [[1, 0, 1]], [[1, 0]]),
        ({"contains": {"const": 1}, "minContains": 0, "maxContains": 1}, [[], [1]], [[1, 1]]),
        ({**defs, "$ref": "#n", "minimum": 3}, [3], [2, "3"]),
        ({**defs, "$ref": "#/$defs/a", **CLOSED}, [{"a": 1}], [{"a": 1, "b": 1}]),
        ({"anyOf": [has("a"), has("b")], **CLOSED}, [{"a": 1, "b": 1}], [{"a": 1, "b": "x"}]),
        ({"if": has("a"), "then": has("b"), **CLOSED}, [{"a": 1, "b": 1}], [{"b": 1}]),
        ({"not": {"not": has("a")}, **CLOSED}, [], [{"a": 1}]),
        ({"allOf": [{"prefixItems": [True]}], "unevaluatedItems": False}, [[1]], [[1, 2]]),
    ]
    assert misjudged(eddy, [({**draft, **rules}, good, bad) for rules, good, bad in table]) == []


def test_each_draft_keeps_its_own_meaning(eddy):
    beside = {"definitions": {"any": {}}, "$ref": "#/definitions/any", "minimum": 3}
    contained = {"contains": {"const": 1}, "unevaluatedItems": False}
    table = [
        ({**DRAFT_7, **beside}, [2], []),
        ({**DRAFT_7, **CLOSED}, [{"a": 1}], []),
        ({**DRAFT_2020, "items": {**DRAFT_7, "$id": "old", **beside}}, [[2]], []),
        ({**DRAFT_2019, "items": [True], "additionalItems": False}, [[1]], [[1, 2]]),
        ({**DRAFT_2019, **contained}, [], [[1]]),
        ({**DRAFT_2020, **contained}, [[1]], [[1, 2]]),
    ]
    assert misjudged(eddy, table) == []


@pytest.mark.parametrize(
    ("draft", "anchor", "reference"),
    [
        (DRAFT_2019, {"$recursiveAnchor": True}, {"$recursiveRef": "#"}),
        (DRAFT_2020, {"$dynamicAnchor": "node"}, {"$dynamicRef": "#node"}),
    ],
)
def test_an_outer_schema_extends_a_recursive_one(eddy, draft, anchor, reference):
    tree = {"$id": "tree", **anchor, "properties": {"kids": {"items": reference}}}
    strict = {"$id": "strict", **anchor, "$ref": "tree", **CLOSED}
    defs = {**draft, "$defs": {"tree": tree, "strict": strict}}
    sound, odd = {}, {"odd": 1}
    for _ in range(50):
        sound, odd = {"kids": [sound]}, {"kids": [odd]}
    table = [
        ({**defs, "$ref": "tree"}, [sound, odd], []),
        ({**defs, "allOf": [{"$ref": "tree"}, {"$ref": "strict"}]}, [sound], [odd]),
    ]
    assert misjudged(eddy, table) == []


def test_unevaluated_keywords_do_not_multiply_the_work(eddy):
    kids = {"properties": {"kids": {"items": {"$ref": "#"}}}}
    tree = {}
    for _ in range(60):
        tree = {"kids": [tree]}
    steps = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}
    doubling = {"$defs": {**steps, "d60": {}}, "$ref": "#/$defs/d0", **CLOSED}
    shared, stopped = verdicts(eddy, [({"anyOf": [kids, kids], **CLOSED}, tree), (doubling, {})])
    assert (shared, "too many steps" in stopped) == ("", True)


@pytest.mark.parametrize(
    "name", ["http://json-schema.org/draft-03/schema#", "https://example.com/draft-07/schema", 7]
)
def test_an_unknown_draft_is_a_config_error(eddy, name):
    save(eddy, {"$schema": name})
    done = eddy.lint(CHECKED)
    assert (done.returncode, "names none of the drafts" in done.stdout + done.stderr) == (1, True)


def test_patterns_mean_what_they_do_in_javascript(eddy):
    table = [
        ({"pattern": r"^\p{Letter}\p{Script=Greek}\u{1F600}$"}, ["éπ😀"], ["1π😀", "aa😀"]),
        ({"pattern": r"^\S+$"}, ["ab"], ["a\u00a0b", "a\vb"]),
        ({"pattern": r"^[\s,]\cJ$"}, ["\u2003\n"], ["a\n"]),
    ]
    assert misjudged(eddy, table) == []


def test_formats_follow_their_rfcs(eddy):
    formats = {
        "time": (["12:00:00Z", "15:59:60.5-08:00"], ["12:00:00", "12:00:60Z", "24:00:00Z"]),
        "date-time": (["2024-01-02t03:04:05z"], ["2024-01-02", "03:04:05Z", "2024-01-02T03:04:05"]),
        "duration": (["P1Y2M3DT4H", "P2W", "PT0S"], ["P", "PT1D", "P1Y2W", "1h"]),
        "uri": (
            ["https://u:p@a.example:1/x%20y?a=b#c", "mailto:a@b", "http://[v1.x]/"],
            ["https://a.example/x y", "http://a/é", "http://a/<b>", "http://[zz]/", "a:b#c#d"],
        ),
        "uri-reference": (["", "../a?b", "//host", "#a"], ["a b", "1a:b", "\\a", "/[a]"]),
        "iri": (["http://é.example/ü?\ue000"], ["http://a/é b", "/é", "http://a/\ue000"]),
        "iri-reference": (["é/ü"], ["é ü"]),
        "uri-template": (["/a/{b}{?c,d*}{e:3}"], ["{}", "{a b}", "{a:0}", "a b"]),
        "email": (
            ['"a b"@example.com', "a@[IPv6:::1]"],
            ["Ada <a@example.com>", "a@b=c", "é@example.com", "a@[1.2.3.400]", "a" * 65 + "@b"],
        ),
        "idn-email": (["é@bücher.example"], ["é", "é@-a"]),
        "hostname": (["xn--bcher-kva.example"], ["xn--X", "a_b", "é", "a." * 127 + "a"]),
        "idn-hostname": (["bücher.example", "l·l"], ["", "a b", "-é", "a·b", "☃.example"]),
        "regex": ([r"^\u00e9+$"], ["(", "(?i)a", r"a\z"]),
    }
    table = [({"format": name}, good, bad) for name, (good, bad) in formats.items()]
    assert misjudged(eddy, table) == []


def test_lint_and_the_start_warn_of_what_checks_nothing(eddy):
    formats = {name: {"format": name} for name in ("datetime", "date", "int64", "binary")}
    save(eddy, DRAFT_7 | CLOSED | {"properties": formats})
    linted = eddy.lint(CHECKED)
    proxy = eddy(CHECKED)
    assert linted.returncode == 0
    assert proxy.post('{"datetime": "x", "other": 1}').status == 200
    for said in (linted.stdout + linted.stderr, proxy.log):
        assert "the keyword unevaluatedProperties checks nothing" in said
        assert "the format datetime is not known" in said
        assert said.count("checks nothing") == 2

    save(eddy, DRAFT_2020 | CLOSED)
    linted = eddy.lint(CHECKED)
    assert "checks nothing" not in linted.stdout + linted.stderr
