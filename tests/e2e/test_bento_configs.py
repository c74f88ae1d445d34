"""What configs and command lines written for Bento hold beside their components."""

import json
import re

import pytest

from harness import Reply
from pipelines import ECHO, PROXY, mapped

ONCE = "input: {generate: {count: 1, mapping: 'root = \"a\"'}}\n"
CALL = "output: {http_client: {url: 'http://127.0.0.1:1/', %s}}"
KAFKA = "output: {kafka: {addresses: ['127.0.0.1:1'], topic: t, %s}}"


@pytest.mark.parametrize(
    "text",
    [
        "tracer: {none: {}}",
        "http: {debug_endpoints: false, basic_auth: {enabled: false, realm: restricted}}",
        "http: {cors: {enabled: false, allowed_origins: []}}",
        "logger: {file: {path: '', rotate: false}, log_all_errors: false}",
        "metrics: {prometheus: {use_histogram_timing: false, push_job_name: x}, mapping: ''}",
        "metrics: {type: prometheus, path: /metrics}",
        "error_handling: {strategy: none, log: {enabled: false, sampling_ratio: 1}}",
        "input: {label: '', http_server: {ws_welcome_message: '', rate_limit: ''}}",
        "{input: {type: stdin}, output: {type: file, file: {path: out}}}",
        CALL % "oauth: {enabled: false, consumer_key: ''}, jwt: {claims: {}}, multipart: []",
        CALL % "dump_request_log_level: '', proxy_url: ''",
        KAFKA % "sasl: {mechanism: none, access_token: '', aws: {region: ''}}",
        KAFKA % "custom_topic_creation: {enabled: false, partitions: -1}",
    ],
)
def test_a_field_that_asks_for_nothing_is_accepted(eddy, text):
    done = eddy.lint(text)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("tracer: {jaeger: {}}", "tracer.jaeger"),
        ("tracer: {jaeger: }", "tracer.jaeger"),
        ("http: {basic_auth: {enabled: true}}", "http.basic_auth"),
        ("http: {basic_auth: {enabled: maybe}}", "http.basic_auth"),
        ("logger: {file: {path: eddy.log}}", "logger.file"),
        ("metrics: {prometheus: {push_url: 'http://127.0.0.1:1'}}", "metrics.prometheus.push_url"),
    ],
)
def test_a_field_that_asks_for_what_eddy_lacks_is_an_error(eddy, text, path):
    done = eddy.lint(text)
    assert done.returncode == 1
    assert f" {path}: eddy does not support" in done.stderr


def test_a_field_that_only_adds_diagnostics_is_a_warning(eddy):
    done = eddy.lint("http: {debug_endpoints: true}")
    assert done.returncode == 0
    assert "warning: http.debug_endpoints: has no effect" in done.stderr


WRAPPERS = {
    "input": "input: {%s: {}}",
    "processor": "pipeline: {processors: [{%s: {}}]}",
    "output": "output: {%s: {}}",
    "cache": "cache_resources: [{label: c, %s: {}}]",
    "buffer": "buffer: {%s: {}}",
    "rate limit": "rate_limit_resources: [{label: r, %s: {}}]",
}


@pytest.mark.parametrize(
    ("kind", "name", "nearest"),
    [
        ("input", "redpanda_common", "kafka"),
        ("input", "aws_s3", "file"),
        ("input", "sql_select", "poll"),
        ("input", "socket_server", "http_server"),
        ("processor", "jq", "mapping"),
        ("output", "redpanda_common", "kafka"),
        ("processor", "nats_kv", "cache"),
        ("output", "elasticsearch_v2", "http_client"),
        ("cache", "memcached", "memory"),
        ("cache", "ristretto", "lru"),
        ("buffer", "system_window", "memory"),
    ],
)
def test_a_component_that_eddy_lacks_names_the_nearest_that_it_has(eddy, kind, name, nearest):
    done = eddy.lint(WRAPPERS[kind] % name)
    assert done.returncode == 1
    assert (
        f'does not have the {kind} "{name}"; the nearest that it has is "{nearest}"' in done.stderr
    )
    assert f'{kind} "{nearest}"' not in eddy.lint(WRAPPERS[kind] % nearest).stderr


@pytest.mark.parametrize(
    "text",
    [
        "http: {cert_file: absent, key_file: absent}",
        CALL.replace("http:", "https:") % "tls: {enabled: true, root_cas_file: absent}",
        "input: {http_server: {auth: {jwt: {public_key_file: absent}}}}",
        "pipeline: {processors: [{mapping: 'from \"absent\"'}]}",
        "pipeline: {processors: [{mapping: 'import \"absent\"'}]}",
        "pipeline: {processors: [{json_schema: {schema_path: 'file://absent'}}]}",
    ],
)
def test_a_missing_file_is_a_warning_at_lint_and_an_error_at_start(eddy, text):
    linted = eddy.lint(text)
    assert linted.returncode == 0
    assert re.search("warning: .*(absent|no such file)", linted.stderr)
    started = eddy.run(text)
    assert started.returncode == 1
    assert "absent" in started.stderr


def test_a_file_that_is_there_and_wrong_is_an_error_at_lint(eddy):
    eddy.write("root = (", "broken.blobl")
    assert eddy.lint(mapped('from "broken.blobl"')).returncode == 1


def test_lint_takes_folders_and_patterns(eddy):
    (eddy.folder / "deep/er").mkdir(parents=True)
    eddy.write(ECHO, "deep/good.yaml")
    eddy.write("nope: 1", "deep/er/bad.yml")
    assert eddy.command("lint", "deep", "deep/*.yaml").returncode == 0
    assert eddy.command("lint", "./...").stderr.startswith("deep/er/bad.yml:1:1: ")
    assert eddy.command("lint", "*.json").returncode == 1


def test_json_with_tabs_is_a_config(eddy):
    config = {"input": {"generate": {"count": 1, "mapping": 'root = "a/é😀"'}}}
    assert eddy.run(json.dumps(config, indent="\t").replace("/", "\\/")).stdout == "a/é😀\n"


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        ("```yaml\ninput: {stdin: {}}\n```", "1:1: invalid YAML: a Markdown fence"),
        ("name:\u00a0a\ninput: {stdin: {}}", "1:6: invalid YAML: a no-break space"),
        ("name:\u00a0a\n\n# In.\ninput: {stdin: {}}", "1:6: invalid YAML: a no-break space"),
        ("name:\u00a0a\r\n\r\ninput: {stdin: {}}", "1:6: invalid YAML: a no-break space"),
    ],
)
def test_what_pasting_leaves_behind_is_named(eddy, text, finding):
    assert eddy.lint(text).stderr.startswith(f"pipeline.yaml:{finding}")


def test_a_job_with_a_logger_and_metrics_beside_its_config(eddy):
    proxy = eddy("""
        name: job
        type: pipeline
        config: {input: {http_server: {}}, output: {drop: {}}}
        logger: {format: json}
        metrics: {type: none}
    """)
    assert proxy.get("/metrics").status == 404
    assert json.loads(proxy.await_log_line("{"))["level"] == "info"


def test_cors_of_the_shared_listener_holds_for_its_inputs(eddy):
    origin = "https://app.example.com"
    proxy = eddy(ECHO, {"http.cors": {"enabled": True, "allowed_origins": [origin]}})
    assert proxy.post(headers={"Origin": origin}).headers["Access-Control-Allow-Origin"] == origin


def test_error_patterns_written_for_bento_match(eddy, upstream):
    config = (
        PROXY.split("    output:")[0]
        + """\
    output:
      drop_on:
        error_patterns: [Bad Request, 'response code \\(410\\)']
        output: {http_client: {url: "${UPSTREAM}"}}
    """
    )
    upstream.answer(Reply(400), Reply(410), Reply(404))
    proxy = eddy(config)
    assert [proxy.post().status for _ in range(3)] == [200, 200, 502]


def test_resource_files_join_the_config(eddy):
    eddy.write("processor_resources: [{label: b, mapping: 'root = content() + \"${B}\"'}]", "b.yml")
    eddy.write("output_resources: [{label: out, stdout: {}}]", "out.yml")
    config = ONCE + "pipeline: {processors: [{resource: b}]}\noutput: {resource: out}"
    assert eddy.run(config, flags=("-r", "*.yml"), B="b").stdout == "ab\n"


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("processor_resources:\n  - {label: a, mapping: root = nope()}", "extra.yml:2:32: "),
        ("processor_resources: [{label: a, mapping: '${UNSET}'}]", "extra.yml:1:44: "),
        ("input: {stdin: {}}", "extra.yml:1:1: input: "),
        ("cache_resources: ]", "extra.yml:1:"),
    ],
)
def test_a_mistake_in_a_resource_file_is_located_there(eddy, text, start):
    done = eddy.lint(ECHO, "-r", eddy.write(text, "extra.yml"))
    assert done.returncode == 1
    assert done.stderr.startswith(start)


def test_env_files(eddy):
    lines = {
        "A=plain": "plain",
        "export B = two words  # a comment": "two words",
        'C="line\\nbreak # kept" # a comment': "line\nbreak # kept",
        "D='raw\\n'": "raw\\n",
        "E=": "",
        "F=http://host/?a=b#c": "http://host/?a=b#c",
        'G="""one\n"two" """': 'one\n"two" ',
        "H= # nothing": "",
        'I="é\nb"': "é\nb",
    }
    text = "\ufeff# a comment\n\n" + "\n".join(lines)
    (eddy.folder / ".env").write_bytes(text.replace("\n", "\r\n").encode())
    config = (
        """input: {generate: {count: 1, mapping: '"ABCDEFGHI".split("").map_each(k -> env(k))'}}"""
    )
    done = eddy.run(config, flags=("-e", ".env"), A="overridden")
    assert json.loads(done.stdout) == list(lines.values())


@pytest.mark.parametrize("line", ["secret", 'B="secret', "B='secret' x"])
def test_a_bad_line_of_an_env_file_is_located_and_not_quoted(eddy, line):
    done = eddy.lint(ECHO, "-e", eddy.write(f"A=1\n{line}", ".env"))
    assert done.returncode == 1
    assert ".env:2: " in done.stderr
    assert "secret" not in done.stderr


def test_the_log_level_flag(eddy):
    assert eddy.run(ONCE).stderr != ""
    assert eddy.run(ONCE, flags=("--log.level", "off")).stderr == ""
