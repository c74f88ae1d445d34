"""`eddy test`."""

import socket
import textwrap

import pytest
import yaml

from harness import ROOT

UPPERCASE = "pipeline: {processors: [{mapping: root = content().uppercase()}]}\n"
PASS_THROUGH = "pipeline: {processors: []}\n"


def case(given="a", expected="A", **fields):
    """A test of one message. Text stands for `content` and `content_equals`."""
    given = {"content": given} if isinstance(given, str) else given
    expected = {"content_equals": expected} if isinstance(expected, str) else expected
    return {"name": "it", "input_batch": [given], "output_batches": [[expected]], **fields}


def write(eddy, config, *cases, name="pipeline.yaml"):
    path = eddy.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(config) + (yaml.dump({"tests": list(cases)}) if cases else ""))
    return name


def assert_passes(eddy, config, *cases, flags=(), **variables):
    done = eddy.command("test", *flags, write(eddy, config, *cases), **variables)
    assert (done.stdout, done.returncode) == ("Test 'pipeline.yaml' succeeded\n", 0)


def failure(eddy, config, *cases, flags=()):
    done = eddy.command("test", *flags, write(eddy, config, *cases))
    heading = "Test 'pipeline.yaml' failed\n\nFailures:\n\n--- pipeline.yaml ---\n\n"
    assert (done.stdout[: len(heading)], done.returncode) == (heading, 1)
    return done.stdout.removeprefix(heading)


def test_a_failure_names_the_test_and_its_line(eddy):
    config = f"""\
        {UPPERCASE}
        tests:
          - name: right
            input_batch: [{{content: a}}]
            output_batches: [[{{content_equals: A}}]]
          - name: wrong
            input_batch: [{{content: a}}]
            output_batches: [[{{content_equals: b}}]]
    """
    assert failure(eddy, config) == (
        "wrong [line 7]:\n"
        "batch 0 message 0: content_equals: content mismatch\n"
        "  expected: b\n"
        "  received: A\n"
    )


BODY = '{"id": 1, "tags": ["a", "b"], "user": {"name": "Ada"}}'
DOCUMENT = yaml.safe_load(BODY)
MESSAGE = {"content": BODY, "metadata": {"n": 5, "kind": "x", "nested": {"a": [True]}}}


@pytest.fixture
def files(eddy):
    for name, text in {"same": BODY, "part": '{"id": 1.0}', "other": '{"id": 2}'}.items():
        (eddy.folder / name).write_text(text)


@pytest.mark.usefixtures("files")
def test_conditions_that_hold(eddy):
    conditions = {
        "bloblang": 'this.id == 1 && @kind == "x"',
        "content_equals": BODY,
        "content_matches": '"A[a-z]+"',
        "metadata_equals": {"n": 5, "nested": {"a": [True]}},
        "json_equals": DOCUMENT,
        "json_contains": {"tags": ["a"], "user": {}},
        "file_equals": "same",
        "file_json_equals": "./same",
        "file_json_contains": "part",
    }
    assert_passes(
        eddy,
        PASS_THROUGH,
        case(MESSAGE, conditions),
        case({"file_content": "same"}, {"json_equals": BODY}),
        case({"json_content": {"b": "1", "a": [1.5, None, True]}}, '{"a":[1.5,null,true],"b":"1"}'),
        case({"json_content": None}, {"json_equals": None}),
        case({}, ""),
    )


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("condition", "explanation"),
    [
        ({"bloblang": "this.id == 2"}, "bloblang expression was false"),
        ({"bloblang": "this.id"}, "bloblang expression was 1"),
        ({"bloblang": 'throw("no")'}, "no"),
        ({"content_equals": None}, 'expected: ""'),
        ({"content_equals": BODY + "\n"}, '}}\\n"\n  received: {"id"'),
        ({"content_matches": "^Ada"}, "pattern: ^Ada"),
        ({"metadata_equals": {"n": "5"}}, 'expected: "5"\n  received: 5'),
        ({"metadata_equals": {"m": 5}}, "'m' expected but not found"),
        ({"json_equals": None}, "root: expected null"),
        ({"json_equals": "{"}, "what is expected is not JSON"),
        ({"json_contains": {"tags": ["b"]}}, 'root.tags.0: expected "b", received "a"'),
        ({"file_equals": "other"}, 'expected: {"id": 2}'),
        ({"file_equals": "absent"}, "cannot read absent"),
        ({"file_json_equals": "part"}, 'root.user: unexpected {"name":"Ada"}'),
        ({"file_json_contains": "other"}, "root.id: expected 2, received 1"),
    ],
)
def test_a_condition_that_does_not_hold_is_explained(eddy, condition, explanation):
    report = failure(eddy, PASS_THROUGH, case(MESSAGE, condition))
    assert f"batch 0 message 0: {next(iter(condition))}: " in report
    assert explanation in report


def test_json_differs_by_path(eddy):
    expected = {"id": "1", "tags": ["a"], "user": {"name": "Ada", "e-mail": None}}
    assert failure(eddy, PASS_THROUGH, case(MESSAGE, {"json_equals": expected})).endswith(
        "JSON content mismatch\n"
        '  root.id: expected "1", received 1\n'
        '  root.tags.1: unexpected "b"\n'
        '  root.user."e-mail": missing, expected null\n'
    )


def test_text_differs_by_line(eddy):
    assert failure(eddy, PASS_THROUGH, case("1\n2\n3\nfour \n5", "1\n2\n3\nfour\n5")).endswith(
        '  from line 4 (- expected, + received):\n    2\n    3\n  - four\n  + "four "\n'
    )


def test_a_long_line_is_shown_where_it_differs(eddy):
    report = failure(eddy, PASS_THROUGH, case("x" * 5000 + "A", "x" * 5000 + "B"))
    assert "xB\n  received: ...x" in report
    assert len(report) < 400


@pytest.mark.parametrize(
    ("batches", "explanation"),
    [
        ([], "wrong batch count, expected 0, got 1\nbatch 0 message 0: unexpected message: A"),
        ([[{}], [{}]], "wrong batch count, expected 2, got 1"),
        ([[{}, {}]], "batch 0 message counts, expected 2, got 1"),
    ],
)
def test_batches_and_messages_are_counted(eddy, batches, explanation):
    assert explanation in failure(eddy, UPPERCASE, case(output_batches=batches))


def test_a_processors_error_is_shown_with_a_failure_and_can_be_expected(eddy):
    config = """pipeline: {processors: [{mapping: 'root = throw("broken")'}]}\n"""
    assert "broken" in failure(eddy, config, case())
    assert_passes(eddy, config, case("a", {"bloblang": 'error().contains("broken")'}))


def test_batches_share_state_and_tests_do_not(eddy):
    config = """
        cache_resources: [{label: seen, memory: {}}]
        pipeline:
          processors:
            - dedupe: {cache: seen, key: '${! content() }'}
            - split: {size: 1}
    """
    test = {
        "name": "once",
        "input_batches": [[{"content": "a"}, {"content": "b"}], [{"content": "a"}]],
        "output_batches": [[{"content_equals": "a"}], [{"content_equals": "b"}]],
    }
    assert_passes(eddy, config, test, dict(test, name="again"))


STEPS = """
    input:
      stdin: {}
      processors: [{mapping: root = content() + " input"}]
    pipeline:
      processors:
        - mapping: root = content() + " first"
        - try: [{label: nested, mapping: root = content() + " nested"}]
        - resource: outer
    processor_resources:
      - {label: outer, try: [{resource: inner}]}
      - {label: inner, mapping: root = content() + " inner"}
"""


def test_targets(eddy):
    write(eddy, UPPERCASE, name="other/config.yaml")
    (eddy.folder / "other/lib.blobl").write_text('map shout { root = this + "!" }')
    (eddy.folder / "other/main.blobl").write_text(
        'import "lib.blobl"\nroot = content().string().apply("shout")'
    )
    results = {
        "/input/processors": "a input",
        "/pipeline/processors/0": "a first",
        "nested": "a nested",
        "outer": "a inner",
        "/processor_resources": "a inner inner",
        "other/config.yaml#/pipeline/processors": "A",
    }
    assert_passes(
        eddy,
        STEPS,
        case("a", "a first nested inner"),
        case("a", "a!", target_mapping="other/main.blobl"),
        *(case("a", result, target_processors=target) for target, result in results.items()),
    )


def test_mocks_replace_by_pointer_and_by_label(eddy):
    mocks = {
        "/pipeline/processors/0": {"mapping": 'root = "one"'},
        "inner": {"mapping": 'root = content() + " two"'},
        "/pipeline/processors/-": {"mapping": 'root = content() + " three"'},
    }
    assert_passes(eddy, STEPS, case("a", "one nested two three", mocks=mocks))


@pytest.mark.parametrize(
    ("fields", "explanation"),
    [
        ({"target_processors": "nestde"}, 'did you mean "nested"?'),
        ({"target_processors": "/pipeline/processors/3"}, 'pipeline.processors has no "3"'),
        ({"mocks": {"absent": {"mapping": "root = 1"}}}, 'unknown label "absent"'),
        ({"mocks": {"nested": {"maping": "root = 1"}}}, 'did you mean "mapping"?'),
        ({"output_batches": [[{"content_equal": "a"}]]}, 'did you mean "content_equals"?'),
        ({"output_batches": [[{"content_matches": "("}]]}, "content_matches"),
        ({"input_batch": []}, "input_batch"),
        ({"input_batch": [{"content": "a", "json_content": 1}]}, "give one of"),
    ],
)
def test_a_mistake_in_a_test_fails_it_and_lint(eddy, fields, explanation):
    assert explanation in failure(eddy, STEPS, case(**fields))
    done = eddy.command("lint", "pipeline.yaml")
    assert done.returncode == 1
    assert done.stderr.startswith("pipeline.yaml:")
    assert explanation in done.stderr


def test_a_mistake_anywhere_in_the_config_fails_its_tests(eddy):
    report = failure(eddy, UPPERCASE + "output: {stduot: {}}\n", case())
    assert report.startswith("Lint: pipeline.yaml:2:10: ")


def test_each_test_has_its_environment_and_its_messages_are_not_expanded(eddy):
    config = """
        pipeline:
          processors:
            - mapping: root = "%s ${A} %s".format(content().string(), env("B").or("unset"))
        output: {reject: "${NEVER_SET}"}
    """
    assert_passes(
        eddy,
        config,
        case("${A:x}", "${A:x} 1 2", environment={"A": 1, "B": "2"}),
        case("${NOPE}", "${NOPE} outer unset"),
        A="outer",
    )


def test_a_config_with_tests_runs(eddy):
    name = write(eddy, UPPERCASE, case("${NOPE}"))
    assert eddy.run(eddy.folder / name, stdin="a\n").stdout == "A\n"


def test_tests_in_a_job_and_resources_from_other_files(eddy):
    write(
        eddy,
        "processor_resources: [{label: up, mapping: root = content().uppercase()}]",
        name="r.yml",
    )
    job = "name: job\ntype: pipeline\nconfig: {pipeline: {processors: [{resource: up}]}}\n"
    as_written = case(target_processors="/config/pipeline/processors")
    assert_passes(eddy, job, case(), as_written, flags=("-r", "*.yml"))


def test_paths(eddy):
    write(eddy, UPPERCASE, case(), name="top.yaml")
    write(eddy, UPPERCASE, name="a/new.yaml")
    write(eddy, "", case(), name="a/new_bento_test.yaml")
    write(eddy, UPPERCASE, name="a/b/old.yml")
    write(eddy, "", case(), name="a/b/old_benthos_test.yml")
    write(eddy, UPPERCASE, name="a/untested.yaml")
    write(eddy, "{{ not: [yaml", name="a/template.yaml")
    write(eddy, UPPERCASE, case("a", "wrong"), name=".hidden/skipped.yaml")

    def tested(*paths):
        done = eddy.command("test", *paths)
        assert done.returncode == 0, done.stdout
        return [line.split("'")[1] for line in done.stdout.splitlines()]

    assert tested("./...") == tested() == ["a/b/old.yml", "a/new.yaml", "top.yaml"]
    assert tested("a/...") == ["a/b/old.yml", "a/new.yaml"]
    assert tested("a") == tested("a/new.yaml", "./a/new_bento_test.yaml") == ["a/new.yaml"]
    assert tested("**/*.yaml") == ["a/new.yaml", "top.yaml"]


def test_tests_both_in_a_config_and_beside_it_run(eddy):
    write(eddy, "", case("a", "beside"), name="pipeline_bento_test.yaml")
    report = failure(eddy, UPPERCASE, case("a", "inside"))
    assert "expected: inside" in report
    assert "it [pipeline_bento_test.yaml, line " in report


def test_no_tests_and_no_file_are_failures(eddy):
    done = eddy.command("test", write(eddy, UPPERCASE))
    assert (done.returncode, done.stdout) == (1, "No tests were found\n")
    done = eddy.command("test", write(eddy, UPPERCASE, case()), "absent.yaml")
    assert done.returncode == 1
    assert "absent.yaml" in done.stderr


def test_broken_yaml_with_tests_in_it_is_not_skipped(eddy):
    assert "invalid YAML" in failure(eddy, "pipeline: ]\n", case())


def test_nothing_listens_or_is_stored_and_an_unmocked_call_is_made(eddy, upstream):
    (eddy.folder / "tmp").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        config = f"""
            http: {{address: "127.0.0.1:{taken.getsockname()[1]}"}}
            input: {{http_server: {{}}}}
            pipeline: {{processors: [{{http: {{url: "${{UPSTREAM}}"}}}}]}}
            output: {{file: {{path: out.txt}}}}
        """
        assert_passes(eddy, config, case("a", "up:a"), TMPDIR=eddy.folder / "tmp")
    assert sorted(path.name for path in eddy.folder.rglob("*")) == ["pipeline.yaml", "tmp"]


def test_a_test_that_does_not_end_fails_alone(eddy):
    config = "pipeline: {processors: [{sleep: {duration: '${! content() }'}}]}\n"
    report = failure(eddy, config, case("1h", name="slow"), flags=("--timeout", "50ms"))
    assert "--timeout" in report


def test_logs_are_shown_when_asked_for(eddy):
    name = write(eddy, "pipeline: {processors: [{log: {message: hello}}]}\n", case("a", "a"))
    assert eddy.command("test", name).stderr == ""
    assert "hello" in eddy.command("test", "--log", "info", name).stderr


def test_the_manuals_example_passes(eddy):
    example = (ROOT / "docs/testing.md").read_text().split("```yaml\n")[1].split("```")[0]
    assert_passes(eddy, example)
