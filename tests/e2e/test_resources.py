"""`resource`, and the lists of processors, outputs and inputs that it refers to."""

import json

import pytest

from flows import append, processing
from harness import assert_problem, in_parallel
from pipelines import ECHO

STDIN_TO_DROP = {"input": {"stdin": {}}, "output": {"drop": {}}}


def use(label):
    return {"resource": label}


def test_all_references_to_a_processor_share_its_state(eddy):
    counting = {"label": "count", "mapping": "root = this.append(counter())"}
    steps = processing(use("count"), {"try": [use("count")]}, processor_resources=[counting])
    proxy = eddy(ECHO, steps, threads=3)
    assert [proxy.post("[]").json() for _ in range(3)] == [[1, 2], [3, 4], [5, 6]]
    assert proxy.metrics()("processor_received", label="count") == 6


def test_a_resource_may_refer_to_a_later_one_and_to_a_cache(eddy):
    lookup = {"resource": "table", "operator": "get", "key": "${! content() }"}
    settings = processing(
        use("outer"),
        processor_resources=[
            {"label": "outer", "processors": [use("inner"), append("!")]},
            {"label": "inner", "cache": lookup},
        ],
        cache_resources=[{"label": "table", "memory": {"init_values": {"no": "Norway"}}}],
    )
    assert eddy(ECHO, settings).post("no").text == "Norway!"


def test_a_resource_can_set_the_response_and_blame_the_caller(eddy):
    checked = [{"mapping": "root = this.n"}, {"sync_response": {}}]
    resources = [{"label": "reply", "try": checked}]
    proxy = eddy(ECHO, processing(use("reply"), processor_resources=resources, output={"drop": {}}))
    assert proxy.post('{"n":1}').text == "1"
    assert_problem(proxy.post("{"), 400)


def test_all_references_to_an_output_reach_the_same_one(eddy):
    archive = {"label": "archive", "file": {"path": "all.txt"}, "processors": [append(".")]}
    branches = [use("archive") | {"processors": [append(mark)]} for mark in "ab"]
    proxy = eddy(ECHO, {"output": {"broker": {"outputs": branches}}, "output_resources": [archive]})
    assert in_parallel(5, lambda n: proxy.post(str(n)).status) == [200] * 5
    assert sorted(eddy.lines("all.txt")) == [f"{n}{mark}." for n in range(5) for mark in "ab"]


def test_an_output_resource_relays_its_answer(eddy, upstream):
    service = {"label": "up", "http_client": {"url": upstream.url, "propagate_response": True}}
    assert eddy(ECHO, {"output": use("up"), "output_resources": [service]}).post("a").text == "up:a"


def test_an_input_resource_runs_its_own_processors_first(eddy):
    web = {"label": "web", "http_server": {}, "processors": [append("1")]}
    settings = {"input": use("web") | {"processors": [append("2")]}, "input_resources": [web]}
    assert eddy(ECHO, settings).post("a").text == "a12"


def test_an_input_that_nothing_refers_to_is_not_read(eddy):
    inputs = [
        {"label": label, "generate": {"mapping": f'root = "{label}"', "count": 2, "interval": ""}}
        for label in ("idle", "used")
    ]
    config = {"input": use("used"), "output": {"stdout": {}}, "input_resources": inputs}
    assert eddy.run(json.dumps(config)).stdout.split() == ["used", "used"]


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ({"pipeline": {"processors": [use("a")]}}, "declare it under processor_resources"),
        ({"input": use("a")}, "declare it under input_resources"),
        (
            {"output": use("archve"), "output_resources": [{"label": "archive", "drop": {}}]},
            "archive",
        ),
        (
            {"output": use("a"), "processor_resources": [{"label": "a", "noop": {}}]},
            "declare it under output_resources",
        ),
        ({"processor_resources": [{"noop": {}}]}, "needs a label"),
        ({"processor_resources": [{"label": "a", "noop": {}}] * 2}, "label"),
        ({"processor_resources": [{"label": "a", "try": [use("a")]}]}, "leads back to itself"),
        (
            {
                "output_resources": [
                    {"label": "a", "fallback": [use("b")]},
                    {"label": "b", "retry": {"output": use("a")}},
                ]
            },
            "leads back to itself",
        ),
        (
            {"input_resources": [{"label": "a", "broker": {"inputs": [use("a")]}}]},
            "leads back to itself",
        ),
    ],
)
def test_lint_names_a_reference_that_leads_nowhere(eddy, config, complaint):
    linted = eddy.lint(json.dumps(STDIN_TO_DROP | config))
    assert linted.returncode == 1
    assert complaint in linted.stdout + linted.stderr
