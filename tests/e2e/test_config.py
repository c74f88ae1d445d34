"""Reading a config, and saying what is wrong with one."""

import re

import pytest

from pipelines import ECHO, mapped

KAFKA = "{addresses: ['127.0.0.1:1'], topic: t, %s}"
URL = "http://127.0.0.1:1/"


def findings(done):
    """The (line, column, text) of each finding. Every line of the output must be one."""
    matches = [
        re.fullmatch(r"pipeline\.yaml:(\d+):(\d+): (.+)", s) for s in done.stderr.splitlines()
    ]
    assert all(matches), done.stderr
    return [(int(match[1]), int(match[2]), match[3]) for match in matches]


def only_error(done):
    assert (done.returncode, done.stdout) == (1, "")
    (finding,) = findings(done)
    assert "warning: " not in finding[2]
    return finding


def config(input="http_server: {}", output="drop: {}", rest=""):
    """The input is on line 2, the output on line 4 and the rest from line 5."""
    return f"input:\n  {input}\noutput:\n  {output}\n{rest}"


MISSPELT = """
    input:
      http_server:
        timeuot: 1s
    output:
      drop: {}
"""


@pytest.mark.parametrize("command", ["lint", "run"])
def test_a_misspelt_field_gets_its_position_its_path_and_a_suggestion(eddy, command):
    line, column, text = only_error(getattr(eddy, command)(MISSPELT))
    assert (line, column) == (3, 5)
    assert re.fullmatch(r"input\.http_server\S*: .*timeout.*", text)
    assert "timeuot" in text


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        pytest.param(config(output="stduot: {}"), 4, ["stduot", "stdout"], id="component"),
        pytest.param(config(rest="pipline: {}"), 5, ["pipline", "pipeline"], id="top level"),
        pytest.param(config(output="http_client: {}"), 4, ["url"], id="missing field"),
        pytest.param(config(output="{drop: {}, stdout: {}}"), 4, ["drop", "stdout"], id="two"),
        pytest.param(config("http_server: {path: [a]}"), 2, ["path"], id="list for a string"),
        pytest.param(config("http_server: {allowed_verbs: []}"), 2, ["allowed_verbs"], id="empty"),
        pytest.param(config("http_server: {path: /a, path: /b}"), 2, ["path"], id="repeated key"),
        pytest.param(config(output="{label: bad label, drop: {}}"), 4, ["label"], id="label"),
        pytest.param(config(output="reject: '${! content( }'"), 4, ["reject"], id="interpolation"),
        pytest.param(config(rest="limits: {max_body_bytes: -1}"), 5, ["max_body"], id="negative"),
        pytest.param(
            config(output=f"http_client: {{url: '{URL}', retries: abc}}"),
            4,
            ["retries"],
            id="word for a number",
        ),
        pytest.param(
            config(output="broker: {pattern: fanout, outputs: [{drop: {}}]}"),
            4,
            ["pattern", "fan_out"],
            id="option",
        ),
        pytest.param(
            config("{label: twin, http_server: {}}", "{label: twin, drop: {}}"),
            4,
            ["twin"],
            id="repeated label",
        ),
    ],
)
def test_a_mistake_is_located_and_named(eddy, text, line, words):
    found_line, _, message = only_error(eddy.lint(text))
    assert found_line == line
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize(
    ("text", "field"),
    [
        (config("http_server: {ws_path: /post/ws}"), "ws_path"),
        (config("http_server: {ws_welcome_message: hello}"), "ws_welcome_message"),
        (config(output="kafka: " + KAFKA % "inject_tracing_map: meta = this"), "inject_tracing"),
        (config(output=f"http_client: {{url: '{URL}', proxy_url: '{URL}'}}"), "proxy_url"),
        (config(rest="metrics: {statsd: {}}"), "statsd"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_field_that_is_not_implemented_is_an_error_that_names_it(eddy, text, field):
    assert field in only_error(eddy.lint(text))[2]


def test_an_empty_ws_path_is_accepted(eddy):
    done = eddy.lint(config("http_server: {ws_path: ''}"))
    assert (done.returncode, done.stderr) == (0, "")


def test_a_mapping_error_points_into_the_block(eddy):
    line, column, text = only_error(eddy.lint(mapped("root.a = 1\nroot.b = this.b.upercase()")))
    source = eddy.lines("pipeline.yaml")[line - 1]
    assert source[column - 1 :].lstrip(".") == "upercase()"
    assert "uppercase" in text


def test_broken_yaml_is_located(eddy):
    line, _, _ = only_error(eddy.lint("input:\n  stdin: {}\noutput: ]\n"))
    assert line == 3


def test_every_mistake_is_reported_at_once(eddy):
    done = eddy.lint(config("http_server: {pth: /}", "stduot: {}", "loger: {}"))
    assert done.returncode == 1
    assert sorted(line for line, _, _ in findings(done)) == [2, 4, 5]


def test_lint_checks_every_file(eddy):
    bad, good, worse = eddy.write(MISSPELT, "a.yaml"), eddy.write(ECHO, "b.yaml"), "absent.yaml"
    done = eddy.command("lint", bad, worse, good)
    assert done.returncode == 1
    assert [name in done.stderr for name in (bad, worse, good)] == [True, True, False]


def test_an_input_that_overlaps_the_service_endpoints_is_only_a_warning(eddy):
    done = eddy.lint(config("http_server: {path: /}"))
    assert done.returncode == 0
    line, _, text = findings(done)[0]
    assert line == 2
    assert "warning: " in text
    assert "address" in text


@pytest.mark.parametrize("duration", ["5s", "1.5s", ".5s", "1m30s", "100ms", "1us", "1µs", "1d2h"])
def test_durations_are_accepted(eddy, duration):
    assert eddy.lint(config(rest=f"shutdown_timeout: {duration}")).returncode == 0


@pytest.mark.parametrize("duration", ["5", "1w", "5S", "5 s"])
def test_other_durations_are_refused(eddy, duration):
    assert "timeout" in only_error(eddy.lint(config(f"http_server: {{timeout: {duration}}}")))[2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${SET}", "value"),
        ("${SET:default}", "value"),
        ("${UNSET:default}", "default"),
        ("${UNSET:-default}", "default"),
        ("${EMPTY:default}", "default"),
        ("${EMPTY}", ""),
        ("${UNSET:}", ""),
        ("${UNSET:a:b/c}", "a:b/c"),
        ("${{SET}}", "${SET}"),
        ("$SET", "$SET"),
    ],
)
def test_environment_variables(eddy, text, expected):
    proxy = eddy(mapped(f'root = "<{text}>"'), SET="value", EMPTY="")
    assert proxy.post().text == f"<{expected}>"


def test_an_unset_variable_is_an_error_unless_the_check_is_skipped(eddy):
    text = config(output='reject: "no ${UNSET}"')
    line, _, message = only_error(eddy.lint(text))
    assert line == 4
    assert "UNSET" in message
    assert eddy.lint(text, "--skip-env-var-check").returncode == 0


def test_comments_are_not_expanded(eddy):
    done = eddy.lint(config(output="drop: {}  # ${UNSET}", rest="# ${UNSET}"))
    assert (done.returncode, done.stderr) == (0, "")


def test_anchors_and_merge_keys(eddy):
    proxy = eddy("""
        input:
          broker:
            inputs:
              - http_server: &first {path: /a, allowed_verbs: [PUT]}
              - http_server: {<<: *first, path: /b}
        output:
          sync_response: {}
    """)
    assert [proxy.request("PUT", path).status for path in ("/a", "/b")] == [200, 200]


def test_a_job_file_runs_as_it_is(eddy):
    job = """
        name: greeter
        type: pipeline
        config:
          http:
            enabled: false
          input:
            generate: {count: 1, mapping: 'root = "hello"'}
          output:
            stdout: {}
    """
    done = eddy.command("run", eddy.write(job))
    assert (done.returncode, done.stdout) == (0, "hello\n")


def test_any_component_takes_a_label_and_inputs_and_outputs_take_processors(eddy):
    proxy = eddy("""
        input:
          label: front_door
          http_server: {}
          processors:
            - label: first
              mapping: root = content().string() + " input"
        pipeline:
          processors:
            - label: second
              mapping: root = content().string() + " pipeline"
        output:
          label: back_door
          sync_response: {}
          processors:
            - mapping: root = content().string() + " output"
    """)
    assert proxy.post("caller").text == "caller input pipeline output"
