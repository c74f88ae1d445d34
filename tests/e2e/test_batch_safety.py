"""What keeps work on a batch from hiding a failure, or from outgrowing its limits."""

import json

import pytest

from flows import PARTS, batch, call, processing, through
from harness import assert_problem
from pipelines import ECHO, PROXY

REDACT = {"mapping": 'root = if this.bad == true { throw("no good") } else { this.id }'}
ITEMS = ({"id": 1}, {"id": 2, "bad": True, "card": "4111"})
ONLY_FIRST = {"mapping": "root = if batch_index() > 0 { deleted() }"}
UNARCHIVE = {"unarchive": {"format": "json_array"}}


@pytest.mark.parametrize(
    "reading",
    [
        {"mapping": "root = json().from_all()"},
        {"mapping": 'root = content().from(-1).catch("")'},
        {"mutation": "meta all = metadata().from(1)"},
        {"insert_part": {"index": 0, "content": "${! content().from(1) }"}},
    ],
)
def test_what_is_made_of_a_flagged_message_is_flagged(eddy, reading):
    proxy = eddy(ECHO, processing(REDACT, reading, ONLY_FIRST))
    assert "no good" in assert_problem(proxy.post(batch(*ITEMS), headers=PARTS), 400)["detail"]


def test_a_request_made_of_a_flagged_message_reaches_no_service(eddy, upstream):
    asking = {"branch": {"request_map": "root = json().from_all()", "processors": [call(upstream)]}}
    proxy = eddy(ECHO, processing(REDACT, asking, ONLY_FIRST))
    assert_problem(proxy.post(batch(*ITEMS), headers=PARTS), 400)
    assert upstream.requests == []


def test_a_mapping_may_leave_flagged_messages_out(eddy):
    sound = {"mapping": "root = (if !errored() { json() } else { null }).from_all()"}
    assert through(eddy, [REDACT, sound, ONLY_FIRST], *ITEMS) == ["[1,null]"]


@pytest.mark.parametrize(
    "checking",
    [
        {"group_by": [{"check": "this.secret", "processors": [REDACT]}]},
        {"while": {"check": "this.secret", "processors": [REDACT]}},
    ],
)
def test_a_failed_check_flags_unless_flags_are_ignored(eddy, checking):
    assert_problem(eddy(ECHO, processing(checking)).post("not json"), 400)
    lenient = processing(checking) | {"error_handling.strategy": "none"}
    assert eddy(ECHO, lenient).post("not json").text == "not json"


def test_work_on_a_batch_ends_with_the_timeout(eddy, upstream):
    slow = {"mapping": "root = range(0, 200000 + this).map_each(n -> n + 1).sum()"}
    proxy = eddy(PROXY, processing(UNARCHIVE, slow) | {"input.http_server.timeout": "200ms"})
    assert_problem(proxy.post(json.dumps([0] * 20_000)), 504)
    proxy.terminate()
    assert proxy.wait() == 0
    assert upstream.requests == []


@pytest.mark.parametrize(
    "growing",
    [
        [{"mapping": 'root = @t + "x"'}],
        [{"mapping": "root.t = @t"}],
        [{"branch": {"request_map": "root = @t", "processors": [{"noop": {}}]}}],
        [{"branch": {"processors": [{"noop": {}}], "result_map": "root = @t"}}],
        [{"for_each": [{"mapping": "root = @t"}]}, {"archive": {"format": "lines"}}],
    ],
)
def test_a_batch_cannot_outgrow_the_memory_limit(eddy, growing):
    spread = {"mapping": "meta t = this.t\nroot = this.items"}
    limits = {"limits.max_buffered_bytes": 1 << 20, "limits.max_body_bytes": 1 << 20}
    proxy = eddy(ECHO, processing(spread, UNARCHIVE, *growing) | limits)
    refused = proxy.post(json.dumps({"t": "x" * 20_000, "items": [0] * 100}))
    assert "limits.max_buffered_bytes" in assert_problem(refused, 413)["detail"]
    assert proxy.post(json.dumps({"t": "x" * 20_000, "items": [0] * 3})).status == 200


@pytest.mark.parametrize(
    ("mapping", "body"),
    [
        (r'root = content().re_replace_all("\\w+@\\w+|\\w", "*")', "a" * 50_000),
        ('root = range(0, 500).map_each(n -> "a".re_match("%s%d".format(this, n)))', '"a{900}"'),
    ],
    ids=["searching", "compiling"],
)
def test_regular_expressions_take_steps(eddy, mapping, body):
    proxy = eddy(ECHO, processing({"mapping": mapping}) | {"limits.max_mapping_steps": 200_000})
    assert_problem(proxy.post(body), 500)
    proxy.await_log("limits.max_mapping_steps")


def test_a_mutation_tells_broken_json_from_plain_text(eddy):
    proxy = eddy(ECHO, processing({"mutation": "root.seen = true"}))
    plain = {"Content-Type": "text/plain"}
    for broken in (' \r\n{"a":', '\ufeff{"a":', '[{"a":1},', '[ "a"', "[1,2"):
        assert_problem(proxy.post(broken.encode(), headers=plain), 400)
    for text in ("[INFO] started", "[2024-05-01 10:00:00,123] started", "[1] done"):
        assert proxy.post(text, headers=plain).json() == {"seen": True}


def test_count_refuses_new_names_when_it_is_full(eddy):
    counting = {"mapping": "root = count(content().string())"}
    proxy = eddy(ECHO, processing(counting) | {"limits.max_value_bytes": 10_000})
    assert proxy.post("a" * 6000).json() == 1
    assert_problem(proxy.post("b" * 6000), 500)
    assert proxy.post("a" * 6000).json() == 2
