"""`eddy list`: names, and the JSON Schema for editors."""

import json
import os
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

from harness import BINARY, ROOT


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(subprocess.check_output([BINARY, "list", "--format", "json-schema"]))
    return jsonschema.Draft7Validator(schema)


def refused(validator, paths):
    assert paths
    errors = {path.name: validator.iter_errors(yaml.safe_load(path.read_text())) for path in paths}
    best = {name: jsonschema.exceptions.best_match(found) for name, found in errors.items()}
    return {name: error.message[:200] for name, error in best.items() if error}


def test_names_of_some_kinds(eddy):
    done = eddy.command("list", "rate-limits", "processors")
    processors, limits = done.stdout.split("\n\n")
    assert limits == "Rate limits:\n  - local\n  - redis\n"
    assert {"Processors:", "  - mapping", "  - resource"} <= set(processors.splitlines())


def test_names_as_json(eddy):
    names = json.loads(eddy.command("list", "--format", "json").stdout)
    assert "http_server" in names["inputs"]
    assert "uuid_v4" in names["bloblang-functions"]
    assert "uppercase" in set(names["bloblang-methods"]) - set(names["bloblang-functions"])


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["processor"], '"processors"'),
        (["--format", "cue"], "json-schema"),
        (["--format", "json-schema", "inputs"], "no kinds"),
    ],
)
def test_bad_usage_is_explained(eddy, arguments, advice):
    done = eddy.command("list", *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert advice in done.stderr


def test_the_references_describe_resource_and_bloblang(eddy):
    reference = eddy.command("list").stdout
    assert [
        k for k in ("input", "processor", "output") if f"### resource {k}" not in reference
    ] == []
    assert "uuid_v4" in eddy.command("list", "--format", "bloblang").stdout


def test_the_schema_is_one(validator):
    validator.check_schema(validator.schema)


def test_the_schema_accepts_the_examples(validator):
    examples = [*(ROOT / "configs").rglob("*.yaml"), *(ROOT / "tests/e2e").rglob("*.yaml")]
    assert refused(validator, examples) == {}


@pytest.mark.skipif("EDDY_SHARED_DIR" not in os.environ, reason="needs EDDY_SHARED_DIR")
def test_the_schema_accepts_the_corpus(validator):
    corpus = Path(os.environ["EDDY_SHARED_DIR"], "corpus")
    assert refused(validator, list(corpus.glob("*.yaml"))) == {}


RIGHT = [
    "input: {http_server: {timeout: '${T:5s}', allowed_verbs: ['${V:GET}']}}",
    "input: {generate: {count: '${N:1}', interval: 1m30s, mapping: root = 1}}",
    "{http: {enabled: '${ON:true}'}, logger: {format: '${F:json}'}}",
    "limits: {max_body_bytes: 1MiB}",
    "{name: job, type: pipeline, labels: {a: b}, logger: {}, config: {output: {drop: {}}}}",
    "{output: {resource: out}, output_resources: [{label: out, drop: {}, processors: []}]}",
    "output: {drop: }",
    "output: {type: drop}",
    "tracer: {none: {}}",
    "pipeline: {processors: []}\n"
    "tests: [{name: a, input_batch: [{content: 1}], output_batches: [[{json_equals: 1}]]}]",
]
WRONG = [
    "inptu: {stdin: {}}",
    "input: {http_server: {timeout: 5}}",
    "input: {http_server: {timeout: 5 s}}",
    "input: {http_server: {allowed_verbs: []}}",
    "input: {http_server: {allowed_verbs: POST}}",
    "input: {generate: {count: many, mapping: root = 1}}",
    "output: {}",
    "output: {aws_s3: {}}",
    "output: {drop: {}, stdout: {}}",
    "output: {http_client: {}}",
    "output: {http_client: }",
    "output: {broker: {pattern: fanout, outputs: [{drop: {}}]}}",
    "output: {broker: {outputs: [{dorp: {}}]}}",
    "pipeline: {processors: [{mapping: [a]}]}",
    "pipeline: {processors: [{mapping: root = 1, processors: []}]}",
    "limits: {max_parts: 0}",
    "metrics: {statsd: {}}",
    "{type: pipeline, config: {output: {nope: {}}}}",
    "{type: batch, config: {}}",
    "tests: [{input_batch: [{content: a}]}]",
]


@pytest.mark.parametrize(
    ("text", "valid"), [(text, True) for text in RIGHT] + [(text, False) for text in WRONG]
)
def test_the_schema_agrees_with_lint(eddy, validator, text, valid):
    assert validator.is_valid(yaml.safe_load(text)) == valid
    assert (eddy.lint(text).returncode == 0) == valid
