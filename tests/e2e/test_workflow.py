"""The `workflow` processor."""

import json
import threading

import pytest

from flows import FAIL, call, processing, through
from harness import Reply, assert_problem, eventually
from harness.system import PATIENCE
from pipelines import ECHO


def branch(reads, assigns, *processors):
    steps = list(processors) or [{"mapping": "root = this + 1"}]
    return {
        "request_map": f"root = {reads}",
        "processors": steps,
        "result_map": f"{assigns} = this",
    }


def workflow(branches, **fields):
    return {"workflow": {"branches": branches, **fields}}


def result_of(eddy, step, document, **settings):
    (made,) = through(eddy, [step], document, **settings)
    return json.loads(made)


CHAIN = {"a": branch("this.z.n", "root.a"), "z": branch("this.n", "root.z.n")}
ONE_FAILS = {"bad": branch("this.n", "root.bad", FAIL), "good": branch("this.n", "root.good")}


@pytest.mark.parametrize(
    ("assigns", "reads"),
    [
        ("root.z.n", "this.z.n"),
        ("root.z.n", "z.n"),
        ("root.z.n", 'json("z.n")'),
        ("root.z.n", 'this.get("z.n")'),
        ("root.z.n", "this.z.(m | n)"),
        ("root.z.n", "this.z.(it -> it.n)"),
        ("root.z.n", "match this.z { _ => this.n }"),
        ("root.z.n", "[0].map_each(i -> this.z.n).index(0)"),
        ("root.z.n", "0\nlet held = this.z\nif true { root = $held.n }"),
        ("meta z", "@z"),
        ("meta z", 'meta("z").number()'),
    ],
)
def test_a_branch_waits_for_the_one_that_assigns_what_it_reads(eddy, assigns, reads):
    step = workflow({"a": branch(reads, "root.a"), "z": branch("this.n", assigns)})
    made = result_of(eddy, step, {"n": 1})
    assert (made["a"], made["meta"]) == (3, {"workflow": {"succeeded": ["a", "z"]}})


def test_the_branches_of_a_tier_run_at_the_same_time(eddy, upstream):
    both = threading.Barrier(2, timeout=PATIENCE)
    upstream.handler = lambda _: Reply(body=str(both.wait()))
    step = workflow({name: branch("this", f"root.{name}", call(upstream)) for name in "ab"})
    made = result_of(eddy, step, {})
    assert {made["a"], made["b"]} == {0, 1}


def test_each_message_of_a_batch_has_a_record_of_its_own(eddy):
    step = workflow({"a": branch("this.n | deleted()", "root.a")}, meta_path="ran")
    made = [json.loads(one) for one in through(eddy, [step], {"n": 1}, {}, {"n": "x"})]
    assert made[:2] == [{"n": 1, "a": 2, "ran": {"succeeded": ["a"]}}, {"ran": {"skipped": ["a"]}}]
    assert list(made[2]["ran"]) == ["failed"]


@pytest.mark.parametrize("field", ["request_map", "processors", "result_map"])
def test_a_failed_branch_is_recorded_and_stops_no_other(eddy, field):
    broken = branch("this.n", "root.bad") | {
        field: [FAIL] if field == "processors" else FAIL["mapping"]
    }
    made = result_of(eddy, workflow(ONE_FAILS | {"bad": broken}), {"n": 1})
    record = made.pop("meta")["workflow"]
    assert (made, record["succeeded"]) == ({"n": 1, "good": 2}, ["good"])
    assert "no good" in record["failed"]["bad"]


def test_without_a_record_a_failed_branch_fails_the_message(eddy):
    proxy = eddy(ECHO, processing(workflow(ONE_FAILS, meta_path="")))
    refused = proxy.post('{"n":1}')
    assert_problem(refused, 400)
    assert "the branch bad failed" in refused.text


def test_without_a_record_an_outage_is_temporary(eddy, upstream):
    upstream.answer(Reply(503), Reply(body="7"))
    step = workflow({"a": branch("this", "root.a", call(upstream))}, meta_path="")
    done = eddy.run(json.dumps({"pipeline": {"processors": [step]}}), stdin="{}\n")
    assert done.stdout == '{"a":7}\n'


def test_an_errored_message_takes_no_branch(eddy, upstream):
    step = workflow({"a": branch("this", "root.a", call(upstream))})
    assert_problem(eddy(ECHO, processing(FAIL, step)).post("{}"), 400)
    assert upstream.requests == []


@pytest.mark.parametrize("body", ["text", "[1]", '{"meta":1}'])
def test_a_document_with_no_place_for_the_record_is_refused(eddy, body):
    assert_problem(eddy(ECHO, processing(workflow({}))).post(body), 400)


@pytest.mark.parametrize("earlier", [{"succeeded": ["z"]}, {"skipped": ["z"]}, {"apply": ["a"]}])
def test_an_earlier_record_skips_branches(eddy, earlier):
    document = {"n": 1, "z": {"n": 10}, "meta": {"workflow": earlier}}
    config = json.dumps({"pipeline": {"processors": [workflow(CHAIN)]}})
    made = json.loads(eddy.run(config, stdin=json.dumps(document)).stdout)
    record = {"succeeded": ["a"], "skipped": ["z"], "previous": earlier}
    assert (made["a"], made["meta"]["workflow"]) == (11, record)
    assert result_of(eddy, workflow(CHAIN, trust_callers=True), document) == made


@pytest.mark.parametrize("buffer", ["none", "memory", "sqlite"])
def test_a_caller_cannot_skip_a_branch(eddy, upstream, buffer):
    config = {
        "input": {"http_server": {}},
        "buffer": {buffer: {}},
        "pipeline": {"processors": [{"mapping": "root = this"}, workflow(CHAIN)]},
        "output": {"http_client": {"url": upstream.url, "max_in_flight": 1}},
    }
    forged = {"n": 1, "z": {"n": 10}, "meta": {"workflow": {"succeeded": ["z"]}}}
    assert eddy(json.dumps(config)).post(json.dumps(forged)).status == 200
    (sent,) = eventually(lambda: upstream.bodies, "the message")
    assert json.loads(sent)["a"] == 3


@pytest.mark.parametrize("fields", [{"branch_resources": ["z"]}, {"order": [["z"], ["a"]]}])
def test_a_branch_may_be_a_resource(eddy, fields):
    step = workflow({"a": CHAIN["a"]}, **fields)
    resources = [{"label": "z", "branch": CHAIN["z"]}]
    assert result_of(eddy, step, {"n": 1}, processor_resources=resources)["a"] == 3


def test_a_caller_cannot_supply_a_key_that_a_resource_sets(eddy):
    resources = [{"label": "z", "branch": branch("deleted()", "meta role")}]
    steps = processing(workflow({}, branch_resources=["z"]), {"mapping": 'root = @role | "none"'})
    proxy = eddy(ECHO, steps | {"processor_resources": resources})
    assert proxy.post("{}", "/post?role=admin").text == "none"


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        (workflow(CHAIN | {"z": branch("this.a", "root.z")}), "wait for each other's results"),
        (workflow(CHAIN, order=[["a"]]), '"z" is missing from order'),
        (workflow(CHAIN, order=[["a", "z"], ["a"]]), '"a" is twice in order'),
        (workflow(CHAIN, order=[["a", "z", "y"]]), '"y" is neither in branches'),
        (workflow(CHAIN, branch_resources=["y"]), '"y" is neither in branches'),
        (workflow(CHAIN, branch_resources=["a"]), '"a" names two branches'),
    ],
)
def test_lint_names_what_is_wrong_with_the_order(eddy, step, problem):
    done = eddy.lint(json.dumps({"pipeline": {"processors": [step]}}))
    assert (done.returncode, problem in done.stderr) == (1, True)
