"""A mapping that would not run what was written is a config error."""

import textwrap

import pytest

from pipelines import ECHO


def with_processor(text):
    body = textwrap.indent(textwrap.dedent(text).strip(), " " * 10).lstrip()
    return f"{ECHO}    pipeline:\n      processors:\n        - {body}\n"


@pytest.mark.parametrize(
    "text",
    [
        "mapping: '# nothing'",
        "mutation: |\n  # nothing",
        "bloblang: ' '",
        "mapping: |\n  map unused {\n    root = this\n  }",
        "switch: [{check: '# this.a', processors: []}]",
        "branch: {processors: [noop: {}], result_map: '# root.a = this'}",
    ],
)
def test_no_statement(eddy, text):
    done = eddy.lint(with_processor(text))
    assert done.returncode == 1
    assert "has no statement" in done.stderr


@pytest.mark.parametrize("name", ["mapping", "mutation", "bloblang"])
def test_an_empty_processor(eddy, name):
    assert "must not be empty" in eddy.lint(with_processor(f"{name}: |")).stderr


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("mapping: >\n  # redact\n  root = this.without('ssn')", 9),
        ("mapping: >-\n  root = this # all of it\n  root.ssn = deleted()", 9),
        ("mutation: >\n  root.a = 1\n\n  # one\n  # two\n  root.ssn = deleted()", 12),
        ("mapping: 'root = this # all of it\n  root.ssn = deleted()'", 8),
    ],
)
def test_a_line_that_is_folded_into_a_comment(eddy, text, line):
    done = eddy.lint(with_processor(text))
    assert done.returncode == 1
    assert done.stderr.startswith(f"pipeline.yaml:{line}:")
    assert "joins this line to the comment above it" in done.stderr


@pytest.mark.parametrize(
    "text",
    [
        'mapping: >\n  root = "#" +\n  "a" # the end',
        'mapping: >\n  # one\n  # two\n\n  root = "#a"',
        'mapping: |\n  # one\n  root = "#a" # two',
        'mapping: "# one\\nroot = \\"#a\\""',
        "switch: [{check: '', processors: [mapping: 'root = \"#a\"']}]",
    ],
)
def test_comments_that_hide_nothing(eddy, text):
    assert eddy(with_processor(text)).post("{}").text == "#a"
