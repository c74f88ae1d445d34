"""Of several failures on one message, the first is the one that counts."""

import pytest

from flows import FAIL, processing
from harness import assert_problem
from pipelines import ECHO

CHECK = {"label": "check", "json_schema": {"schema": '{"required": ["id"]}'}}
BROKEN = {"mapping": "root = this.id + 1"}
CACHES = {"cache_resources": [{"label": "c", "memory": {}}]}


@pytest.mark.parametrize(
    "later",
    [
        BROKEN,
        FAIL,
        {"decompress": {"algorithm": "gzip"}},
        {"cache": {"resource": "c", "operator": "get", "key": "absent"}},
        {"switch": [{"check": "this.id > 1", "processors": [FAIL]}]},
        {"group_by_value": {"value": "${! this.id + 1 }"}},
        {"sleep": {"duration": "${! this.id + 1 }"}},
        {"for_each": [BROKEN]},
    ],
)
def test_the_caller_gets_the_first_failure(eddy, later):
    refused = eddy(ECHO, processing(CHECK, later, **CACHES)).post("{}")
    assert assert_problem(refused, 400)["detail"] == "(root) id is required"


def test_a_check_that_fails_in_an_output_does_not_hide_it(eddy):
    output = {"switch": {"cases": [{"check": "this.id > 1", "output": {"sync_response": {}}}]}}
    refused = eddy(ECHO, processing(CHECK, output=output)).post("{}")
    assert "id is required" in assert_problem(refused, 400)["detail"]


def test_a_later_failure_does_not_blame_the_caller_for_the_pipelines(eddy):
    assert_problem(eddy(ECHO, processing(BROKEN, CHECK)).post("{}"), 500)


def test_catch_reads_the_first_failure_and_may_fail_anew(eddy):
    report = {"catch": [{"mapping": "root = [error_source_label(), error()]"}]}
    proxy = eddy(ECHO, processing(CHECK, BROKEN, report))
    assert proxy.post("{}").json() == ["check", "(root) id is required"]
    proxy = eddy(ECHO, processing(CHECK, {"catch": [FAIL, BROKEN]}))
    assert "no good" in assert_problem(proxy.post("{}"), 400)["detail"]


def test_without_the_refusal_of_flagged_messages_the_last_failure_counts_as_in_bento(eddy):
    steps = processing(CHECK, FAIL, {"catch": [{"mapping": "root = error()"}]})
    assert "no good" in eddy(ECHO, steps | {"error_handling.strategy": "none"}).post("{}").text
