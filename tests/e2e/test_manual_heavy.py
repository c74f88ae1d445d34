"""The manual's commands that need root, a container, a build or minutes: as much as is cheap."""

import os
import re
import shlex
import subprocess
import sys
from itertools import pairwise

import yaml

import manual_reader
import test_deploy
from harness import BINARY, ROOT
from manual import SECTIONS, covers

start_service = test_deploy.start_service
reader = manual_reader.reader


def commands(block):
    return [shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines()]


def values(command, flag):
    return [value for name, value in pairwise(command) if name == flag]


def accepted_by(program, arguments):
    """Returns a Python program's help. It checks the values before --help, and starts nothing."""
    env = os.environ | {"PYTHONPATH": f"{ROOT}/scripts/lib:{ROOT}/tests/e2e"}
    command = [sys.executable, *program, *arguments, "--help"]
    return subprocess.check_output(command, env=env, text=True)


def assert_is_the_scripts_build(folder):
    common = (ROOT / "scripts/lib/common.sh").read_text()
    assert f"\nBUILD=$ROOT/{os.path.normpath(folder)}\n" in common


@covers("install.md#the-debian-package", "block")
def test_apt_is_given_what_the_script_makes(block):
    (script,), (*_, package) = commands(block)
    folder, name = os.path.split(package)
    assert folder.startswith("./"), "apt would take it for a package's name"
    assert_is_the_scripts_build(folder)
    assert name.replace("*", "VERSION_ARCH") in (ROOT / script).read_text()


@covers("install.md#the-service", "block")
def test_the_service_has_that_name_user_and_data_directory(block):
    enable, reload, logs, journal = commands(block)
    (name,) = {enable[-1], reload[-1], logs[-1]}
    lines = (ROOT / f"deploy/packaging/{name}.service").read_text().splitlines()
    assert {"WantedBy", "ExecReload"} <= {line.split("=")[0] for line in lines}
    assert f"User={values(journal, '-u')[0]}" in lines
    assert f"Environment=EDDY_DATA_DIR={values(journal, '--data-dir')[0]}" in lines


@covers("install.md#without-a-package", "block")
def test_cmake_is_given_what_the_scripts_build(block):
    (command,) = commands(block)
    assert_is_the_scripts_build(*values(command, "--install"))
    known = subprocess.run(command[:2], capture_output=True, text=True).stderr
    assert all(flag in known for flag in command if flag.startswith("--"))


@covers("install.md#docker", "block")
def test_the_container_is_given_what_the_image_expects(reader, block):
    build, run = commands(block)
    version = reader.eddy.command("--version").stdout.split()
    assert values(build, "-t") == [run[-1]] == [":".join(version)]
    dockerfile = (ROOT / values(build, "-f")[0]).read_text()
    (_, data), (config, mounted, _) = (volume.split(":") for volume in values(run, "-v"))
    assert f"\nVOLUME {data}\n" in dockerfile
    assert f'\nCMD ["run", "{mounted}"]\n' in dockerfile
    text = (ROOT / config.removeprefix("$PWD/")).read_text()
    assert test_deploy.stop_seconds(yaml.safe_load(text)) <= int(*values(run, "--stop-timeout"))
    (published,) = values(run, "-p")
    assert "address:" not in text, "it is to listen on the default, which is checked next"
    default = f'| `http.address` | string | `"0.0.0.0:{published.split(":")[-1]}"` |'
    assert default in reader.eddy.command("list").stdout
    assert reader.start(text).post("tea").text == "TEA"


@covers("install.md#compose", "block")
def test_composes_services_answer_its_curl_lines(reader, start_service, mock_kafka, block):
    up, calls = block.split("\n", 1)
    assert ROOT / values(up.split(), "-f")[0] == test_deploy.DEPLOY / "compose.yaml"
    for topic in ("quote_requests", "quote_replies"):
        mock_kafka.create_topic(topic)
    start_service("service", 9000)
    worker, _ = start_service("worker", 4196)
    for name in ("sidecar", "front"):
        published = int(test_deploy.COMPOSE[name]["ports"][0].split(":")[1])
        reader.ports[published] = start_service(name, 4195)[1].port
    test_deploy.await_partitions(worker)
    assert "750" in reader.shell(calls)


def test_the_manifests_and_their_topics_are_all_listed():
    section = SECTIONS["install.md#kubernetes"]
    manifests = {file.name: file.read_text() for file in ROOT.glob("deploy/kubernetes/*")}
    assert set(section.column("In `deploy/kubernetes/`")) == set(manifests)
    topics = re.findall(r"topics?: \[?(\w+)", "".join(manifests.values()))
    assert set(section.column("Topics to create")) == set(topics)


@covers("scaling.md#the-chaos-check", "block")
def test_the_chaos_check_accepts_its_arguments(block):
    for _, *arguments in commands(block):
        usage = accepted_by(["-m", "chaos"], arguments)
    kinds = re.search(r"--kinds KIND.*?of (.*?)--buffer", usage.split("options:")[1], re.DOTALL)[1]
    listed = SECTIONS["scaling.md#the-chaos-check"].column("Kind")
    assert set("".join(kinds.split()).split(",")) == set(listed)


def test_the_benchmark_knows_its_cases():
    (command,) = (
        span for span in SECTIONS["performance.md#the-journal"].spans if "--cases" in span
    )
    usage = accepted_by([ROOT / "bench/load/main.py"], command.split()[1:])
    assert set(SECTIONS["performance.md#method"].column("Case")) <= set(usage.split())


def test_the_sql_benchmark_runs_on_a_few_rows(eddy):
    (command,) = (span for span in SECTIONS["performance.md#parts"].spans if ".py" in span)
    env = os.environ | {"EDDY_BIN": str(BINARY), "TMPDIR": str(eddy.folder)}
    small = f"{command} --rows 10 --rounds 1"
    printed = subprocess.check_output(small, shell=True, cwd=ROOT, env=env, text=True, timeout=120)
    assert "group" in printed.lower()
