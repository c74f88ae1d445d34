"""The command line and the service endpoints."""

import re
import socket

import pytest

from harness import BINARY, ROOT, assert_problem, free_port
from pipelines import ECHO, mapped

ONCE = """
    http:
      address: 127.0.0.1:${PORT:0}
    input:
      generate:
        count: 1
        mapping: root = "once"
    output:
      stdout: {}
"""


@pytest.fixture
def taken_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


def test_version(eddy):
    (version,) = re.findall(r"project\(eddy VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    done = eddy.command("--version")
    assert done.returncode == 0
    assert version in done.stdout


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ([], ["run", "lint", "list"]),
        (["run"], ["-s", "--threads", "--data-dir"]),
        (["lint"], ["--skip-env-var-check"]),
    ],
)
def test_help_names_commands_and_flags(eddy, command, words):
    done = eddy.command(*command, "--help")
    assert done.returncode == 0
    assert [word for word in words if word not in done.stdout] == []


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        (["frobnicate"], "frobnicate"),
        (["run", "--frobnicate", "pipeline.yaml"], "--frobnicate"),
        (["run", "--threads", "many", "pipeline.yaml"], "--threads"),
        (["run", "-s", "no-equals-sign", "pipeline.yaml"], "no-equals-sign"),
        (["run", "-s", "input.generate.cuont=1", "pipeline.yaml"], "cuont"),
        (["run", "missing.yaml"], "missing.yaml"),
        (["pipeline.yaml"], "eddy run pipeline.yaml"),
        (["lint"], "eddy lint pipeline.yaml"),
    ],
)
def test_bad_arguments_are_named(eddy, arguments, culprit):
    eddy.write(ONCE)
    done = eddy.command(*arguments, PORT=free_port())
    assert done.returncode > 0
    assert culprit in done.stderr
    assert done.stdout == ""


def test_list_prints_the_component_reference(eddy):
    done = eddy.command("list")
    assert done.returncode == 0
    assert done.stdout == (ROOT / "docs/components.md").read_text(), "regenerate with `eddy list`"


def test_dash_c_runs_a_config(eddy):
    done = eddy.command("-c", eddy.write(ONCE), PORT=free_port())
    assert (done.returncode, done.stdout) == (0, "once\n")


def test_dash_c_names_the_config_to_lint(eddy):
    assert eddy.command("-c", eddy.write(ECHO), "lint").returncode == 0
    done = eddy.command("-c", eddy.write(ECHO.replace("{}", "{pth: /a}", 1)), "lint")
    assert done.returncode == 1
    assert "pth" in done.stderr


def test_dash_c_names_the_only_config_to_test(eddy):
    tests = "    tests: [{name: it, input_batch: [{content: a}], output_batches: [[{}]]}]\n"
    eddy.write(mapped("root = deleted()") + tests, "failing.yaml")
    done = eddy.command("-c", eddy.write(mapped("root = content()") + tests), "test")
    assert (done.returncode, done.stdout) == (0, "Test 'pipeline.yaml' succeeded\n")


def test_set_replaces_fields_and_list_items_and_adds_missing_ones(eddy):
    settings = {"input.http_server.path": "/new", "pipeline.processors.0.mapping": 'root = "set"'}
    proxy = eddy(mapped('root = "written"'), settings)
    assert proxy.post(target="/new").text == "set"


def test_threads_come_from_the_flag_or_else_the_environment(eddy):
    def thread_count(*flags, **variables):
        port = free_port()
        command = [str(BINARY), "run", *flags, "-s", f"http.address=127.0.0.1:{port}"]
        proxy = eddy.spawn([*command, eddy.write(ECHO)], port, **variables)
        proxy.await_listening()
        proxy.await_ready()
        return proxy.thread_count()

    one = thread_count("--threads", "1")
    assert thread_count("--threads", "4") == one + 3
    assert thread_count(EDDY_THREADS=4) == one + 3
    assert thread_count("--threads", "1", EDDY_THREADS=4) == one


def test_the_data_folder_is_not_created_until_something_is_stored(eddy):
    assert eddy.run(ONCE).returncode == 0
    assert not (eddy.folder / "eddy-data").exists()


def test_a_taken_service_port_exits_1(eddy, taken_address):
    done = eddy.run(ECHO, {"http.address": taken_address})
    assert done.returncode == 1
    assert taken_address in done.stderr


def test_a_taken_input_port_exits_1(eddy, taken_address):
    done = eddy.run(ECHO, {"input.http_server.address": taken_address})
    assert done.returncode == 1
    assert taken_address in done.stderr


def test_the_service_listener_can_be_turned_off(eddy, taken_address):
    done = eddy.run(ONCE, {"http.enabled": False, "http.address": taken_address})
    assert (done.returncode, done.stdout) == (0, "once\n")


def test_ping_and_ready(eddy):
    proxy = eddy(ECHO)
    ping, ready = proxy.get("/ping"), proxy.get("/ready")
    assert (ping.status, ping.text) == (200, "pong")
    assert (ready.status, ready.text) == (200, "OK")


def test_service_endpoints_win_over_an_input_on_the_root_path(eddy):
    settings = {"input.http_server.path": "/", "input.http_server.allowed_verbs": ["GET"]}
    proxy = eddy(mapped('root = "pipeline"'), settings)
    texts = [proxy.get(path).text for path in ("/ping", "/ready", "/", "/readyz")]
    assert texts == ["pong", "OK", "pipeline", "pipeline"]


def test_there_is_no_websocket_endpoint(eddy):
    assert_problem(eddy(ECHO).get("/post/ws"), 404)
