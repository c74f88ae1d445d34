"""The pipelines in configs/, with only their addresses changed, and scripts/run."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BINARY, ROOT, Reply, eventually, free_port

CONFIGS = ROOT / "configs"
DOCUMENTED = [
    "route_back.yaml",
    "fan_out.yaml",
    "partial_response.yaml",
    "propagate_response.yaml",
    "proxy_with_archive.yaml",
]


def post_and_read(proxy, kafka, topic):
    """Returns the response to `foo bar`, and the records that it added to the topic."""
    before = kafka.records(topic)
    response = proxy.post("foo bar")
    added = [(r.key, r.value) for r in kafka.records(topic) if r not in before]
    return (response.status, response.text), added


def test_route_back(eddy):
    response = eddy(CONFIGS / "route_back.yaml").post("foo bar")
    assert (response.status, response.text) == (200, "FOO BAR")


def test_fan_out(eddy, kafka):
    kafka.create_topic("foo_topic")
    settings = {"output.broker.outputs.0.kafka.addresses.0": kafka.bootstrap}
    answer, records = post_and_read(eddy(CONFIGS / "fan_out.yaml", settings), kafka, "foo_topic")
    assert answer == (200, "FOO BAR")
    assert records == [(None, b"foo bar")]


def test_partial_response(eddy, kafka):
    kafka.create_topic("foo_topic")
    proxy = eddy(CONFIGS / "partial_response.yaml", {"output.kafka.addresses.0": kafka.bootstrap})
    answer, records = post_and_read(proxy, kafka, "foo_topic")
    assert answer == (200, "foo bar baz")
    assert records == [(None, b"FOO BAR BAZ")]


def test_propagate_response(eddy, upstream):
    settings = {"output.http_client.url": f"{upstream.url}/post"}
    response = eddy(CONFIGS / "propagate_response.yaml", settings).post("foo bar")
    assert (response.status, response.text) == (200, "up:foo bar")
    assert upstream.bodies == ["foo bar"]


def test_proxy_with_archive(eddy, kafka, upstream):
    kafka.create_topic("request_archive")
    upstream.answer(Reply(201, "stored"))
    settings = {
        "output.broker.outputs.0.kafka.addresses.0": kafka.bootstrap,
        "output.broker.outputs.1.http_client.url": f"{upstream.url}/post",
    }
    proxy = eddy(CONFIGS / "proxy_with_archive.yaml", settings)
    answer, records = post_and_read(proxy, kafka, "request_archive")
    assert answer == (201, "stored")
    assert records == [(None, b"foo bar")]
    assert upstream.bodies == ["foo bar"]


@pytest.mark.parametrize("config", sorted(CONFIGS.glob("*.yaml")), ids=lambda path: path.name)
def test_example_lints_without_a_warning(eddy, config):
    done = eddy.command("lint", config, API_KEY="any")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.skipif("EDDY_SHARED_DIR" not in os.environ, reason="needs EDDY_SHARED_DIR")
@pytest.mark.parametrize("name", DOCUMENTED)
def test_example_is_exactly_as_documented(name):
    guide = Path(os.environ["EDDY_SHARED_DIR"], "reference/synchronous-responses.txt").read_text()
    listing = re.escape(f"pipeline.yaml\n{(CONFIGS / name).read_text()}")
    assert re.search(listing + r"\n[A-Z]", guide)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=lambda stop: stop.name)
def test_demo_serves_its_curl_line_and_stops_both_processes(eddy, stop):
    port = free_port()
    # A script cannot trap a signal that it inherits as ignored, as in a background job.
    command = ["env", "--default-signal=INT", str(ROOT / "scripts/run")]
    demo = eddy.spawn(command, port, EDDY_BIN=BINARY, EDDY_DEMO_PORT=port, EDDY_DATA_DIR="data")
    (curl,) = eventually(lambda: re.findall(r"curl .*\n", demo.stdout), "a curl line")

    env = {**os.environ, "no_proxy": "*"}
    answer = subprocess.check_output(curl, shell=True, env=env, text=True, timeout=20)
    assert answer.startswith("HTTP/1.1 200")
    assert answer.endswith('{"greeting":"Hello, Ada!"}')
    (search,) = re.findall(r".* archive search .*", demo.stdout)
    found = subprocess.check_output(search + " --json", shell=True, text=True, timeout=20)
    assert json.loads(found)["request"]["body"] == '{"name":"Ada"}'

    children = subprocess.check_output(["pgrep", "-P", str(demo.process.pid)], text=True).split()
    assert len(children) == 2
    demo.process.send_signal(stop)
    assert demo.wait() == 0
    assert [pid for pid in children if Path("/proc", pid).exists()] == []


def test_run_script_becomes_eddy_so_that_signals_reach_it(eddy):
    port = free_port()
    config = eddy.write((CONFIGS / "route_back.yaml").read_text(), "relative.yaml")
    command = [str(ROOT / "scripts/run"), "-s", f"http.address=127.0.0.1:{port}", config]
    proxy = eddy.spawn(command, port, EDDY_BIN=BINARY)
    proxy.await_listening()
    assert proxy.post("foo").text == "FOO"
    assert Path(f"/proc/{proxy.process.pid}/exe").samefile(BINARY)
