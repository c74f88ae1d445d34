"""A later delivery of a stored message goes where it is missing, and nowhere else."""

import json

import pytest

from harness import Reply, eventually
from journals import await_empty, await_metric, journal, post_all, stop, stranded

CLIENT = {"http_client": {"url": "${UPSTREAM}", "retries": 0}}
PAIRS = {"count": 2, "period": "100ms"}
SPLIT = [{"unarchive": {"format": "lines"}}]


def to_file(name):
    return {"file": {"path": name}}


def fan_out(*outputs, **fields):
    return {"broker": {"outputs": outputs} | fields}


def in_sequence(*outputs):
    return fan_out(*outputs, pattern="fan_out_sequential")


def retried(output):
    return {"retry": {"output": output}}


BOTH = fan_out(to_file("a"), CLIENT)
SHAPES = {
    "retry": retried(CLIENT),
    "retry of a fan-out": retried(BOTH),
    "retry in a fan-out": fan_out(to_file("a"), retried(CLIENT)),
    "drop_on": {"drop_on": {"error_patterns": ["none such"], "output": BOTH}},
    "round_robin": fan_out(BOTH, pattern="round_robin"),
    "batching": fan_out(to_file("a"), CLIENT, batching={"count": 2}),
    "a processor": BOTH | {"processors": [{"mapping": "root = content()"}]},
    "made equal": retried(CLIENT | {"processors": [{"mapping": 'root = "m"'}]}),
}


def spooled(output, split_first=True):
    spool = {"spool": {"output": output}, "processors": SPLIT}
    if not split_first:
        spool = {"spool": {"output": output | {"processors": SPLIT + output.get("processors", [])}}}
    return json.dumps({"input": {"http_server": {}}, "output": spool})


def from_stdin(output, **sections):
    return json.dumps({"input": {"stdin": {}}, "output": output} | sections)


def heal_and_retry(eddy, proxy, upstream):
    """Returns what the upstream accepts from then on."""
    await_metric(proxy, "eddy_journal_set_aside_entries", 1)
    accepted = []
    upstream.handler = lambda request: accepted.append(request.text) or Reply()
    journal(eddy, "retry", "--all")
    eventually(lambda: stranded(eddy, "--all") == [], "an empty journal")
    return accepted


@pytest.mark.parametrize("split_first", [True, False])
@pytest.mark.parametrize("output", SHAPES.values(), ids=SHAPES)
def test_the_second_of_two_equal_messages_is_not_taken_for_the_first(
    eddy, upstream, output, split_first
):
    upstream.answer(Reply(), Reply(400))
    post_all(proxy := eddy(spooled(output, split_first)), ["m\nm"])
    assert heal_and_retry(eddy, proxy, upstream) == ["m"]
    if "file" in json.dumps(output):
        assert eddy.lines("a") == ["m", "m"]


def test_only_the_failed_message_falls_back_after_a_mapping(eddy, upstream):
    upstream.handler = lambda request: Reply(500 if request.text == "B" else 200)
    first = CLIENT | {"processors": [{"mapping": "root = content().uppercase()"}]}
    post_all(proxy := eddy(spooled({"fallback": [first, to_file("a")]})), ["a\nb\nc"])
    await_empty(proxy)
    assert (upstream.bodies, eddy.lines("a")) == (["A", "B", "C"], ["b"])


def test_a_mapping_that_reads_the_batch_gets_all_of_it_again(eddy, upstream):
    upstream.answer(Reply(), Reply(500), Reply())
    numbered = {"mapping": 'root = "%d of %d".format(batch_index(), batch_size())'}
    post_all(proxy := eddy(spooled(retried(CLIENT | {"processors": [numbered]}))), ["a\nb"])
    await_empty(proxy)
    assert upstream.bodies == ["0 of 2", "1 of 2"] * 2


def test_a_service_that_fails_during_a_retry_causes_no_repeat(eddy, upstream, second_upstream):
    def echo(request):
        return Reply(body=request.text)

    upstream.handler = lambda request: Reply(400 if request.text == "2" else 200)
    second_upstream.handler = echo
    enriched = BOTH | {"processors": [{"http": {"url": "${SECOND_UPSTREAM}", "retries": 0}}]}
    post_all(proxy := eddy(spooled(fan_out({"drop": {}}, enriched))), ["1\n2"])
    upstream.await_requests(2)
    second_upstream.handler = lambda request: (
        Reply(500) if len(second_upstream.requests) == 4 else echo(request)
    )
    assert heal_and_retry(eddy, proxy, upstream) == ["2"]
    assert eddy.lines("a") == ["1", "2"]


@pytest.mark.parametrize(
    "middle",
    [
        in_sequence(CLIENT, to_file("b")),
        fan_out(to_file("b"), CLIENT),
        fan_out(to_file("b"), retried(CLIENT)),
    ],
    ids=range(3),
)
def test_a_dead_letter_goes_on_to_the_later_branches_of_a_sequence(eddy, upstream, middle):
    config = from_stdin(in_sequence(to_file("a"), middle, to_file("c")))
    upstream.answer(Reply(400))
    eddy.run(config, stdin="m\n")
    assert eddy.lines("c") == []
    upstream.answer(Reply())
    journal(eddy, "retry", "--all")
    eddy.run(config)
    assert upstream.bodies == ["m", "m"]
    assert [eddy.lines(name) for name in "abc"] == [["m"]] * 3


@pytest.mark.parametrize(
    "first",
    [
        CLIENT | {"processors": [{"mapping": "root = content().uppercase()"}]},
        fan_out(CLIENT, batching={"count": 1, "processors": [{"archive": {"format": "tar"}}]}),
        {"switch": {"cases": [{"output": CLIENT}, {"output": {"drop": {}}}]}},
    ],
    ids=["processors", "batching", "switch"],
)
def test_a_later_branch_is_not_forgotten_if_a_letter_cannot_go_on(eddy, upstream, first):
    config = from_stdin(in_sequence(to_file("a"), first, to_file("b")))
    upstream.answer(Reply(400))
    eddy.run(config, stdin="m\n")
    assert eddy.lines("b") == []
    upstream.answer(Reply())
    journal(eddy, "retry", "--all")
    eddy.run(config)
    assert [eddy.lines(name) for name in "ab"] == [["m"]] * 2


def test_a_sequence_makes_one_dead_letter_however_many_branches_fail(eddy, upstream):
    def to(path):
        return {"http_client": {"url": "${UPSTREAM}/" + path, "retries": 0}}

    config = from_stdin(in_sequence(fan_out(to("a"), to("b")), to_file("c")))
    upstream.answer(Reply(400))
    eddy.run(config, stdin="m\n")
    assert len(stranded(eddy)) == 1
    for refusing, later in ("/b", []), (None, ["m"]):
        upstream.handler = lambda request, bad=refusing: Reply(
            400 if request.target == bad else 200
        )
        journal(eddy, "retry", "--all")
        eddy.run(config)
        assert eddy.lines("c") == later
    assert sorted(request.target for request in upstream.requests) == ["/a"] * 2 + ["/b"] * 3


def test_an_error_response_stops_a_sequence_that_nobody_waits_for(eddy, upstream):
    answering = {"http_client": CLIENT["http_client"] | {"propagate_response": True}}
    upstream.answer(Reply(400))
    eddy.run(from_stdin(in_sequence(answering, to_file("b"))), stdin="m\n")
    assert (len(stranded(eddy)), eddy.lines("b")) == (1, [])


LIMITED = {"retry": {"max_retries": 1, "output": BOTH}}
RECOVERING = {
    "retry": LIMITED,
    "fallback": {"fallback": [BOTH, {"reject": "no"}]},
    "split": {"retry": {"max_retries": 1, "output": BOTH | {"processors": [{"split": {}}]}}},
    "batching": {
        "retry": {"max_retries": 1, "output": fan_out(to_file("a"), CLIENT, batching=PAIRS)}
    },
    "in a sequence": in_sequence({"drop": {}}, LIMITED, {"drop": {}}),
}


@pytest.mark.parametrize("output", RECOVERING.values(), ids=RECOVERING)
def test_a_dead_letter_from_above_a_fan_out_skips_the_branches_that_have_it(eddy, upstream, output):
    upstream.answer(Reply(400))
    eddy.run(from_stdin(output), stdin="m\n")
    for reply in Reply(400), Reply():
        upstream.answer(reply)
        journal(eddy, "retry", "--all")
        eddy.run(from_stdin(output))
    assert (upstream.bodies, eddy.lines("a")) == (["m"] * 3, ["m"])
    assert stranded(eddy, "--all") == []


def test_a_dead_letter_skips_no_branch_that_has_taken_anothers_place(eddy, upstream):
    upstream.answer(Reply(400))
    eddy.run(from_stdin(LIMITED), stdin="m\n")
    upstream.answer(Reply())
    journal(eddy, "retry", "--all")
    eddy.run(from_stdin({"retry": {"max_retries": 1, "output": fan_out(CLIENT, to_file("b"))}}))
    assert (upstream.bodies, eddy.lines("b")) == (["m", "m"], ["m"])


def test_a_dead_letter_that_is_sent_elsewhere_has_no_digest_of_the_config(eddy, upstream):
    upstream.answer(Reply(400))
    eddy.run(from_stdin(LIMITED, error_handling={"dead_letter": to_file("letters")}), stdin="m\n")
    (letter,) = map(json.loads, eddy.lines("letters"))
    assert letter["body"] == "m"
    assert {"delivered_to", "fingerprint"} & set(letter) == set()


def test_a_dead_letter_from_behind_a_memory_buffer_can_be_sent_again(eddy, upstream):
    config = json.dumps({"input": {"http_server": {}}, "buffer": {"memory": {}}, "output": CLIENT})
    upstream.answer(Reply(400), Reply())
    post_all(proxy := eddy(config), ["m"])
    upstream.await_requests(1)
    stop(proxy)
    journal(eddy, "retry", "--all")
    eddy(config)
    upstream.await_requests(2)
    assert upstream.bodies == ["m", "m"]


@pytest.mark.parametrize("beside", [[], [to_file("a")]], ids=["alone", "in a fan-out"])
def test_a_message_that_left_an_archived_batch_is_not_sent_again(eddy, upstream, beside):
    upstream.handler = lambda request: Reply(400 if "3" in request.text else 200)
    archived = fan_out(CLIENT, batching=PAIRS | {"processors": [{"archive": {"format": "lines"}}]})
    output = fan_out(*beside, archived) | {"processors": [{"split": {}}]}
    post_all(proxy := eddy(spooled(output)), ["1\n2\n3\n4"])
    assert heal_and_retry(eddy, proxy, upstream) == ["3"]


def test_split_messages_in_one_batch_are_each_remembered(eddy, upstream):
    upstream.handler = lambda request: Reply(400 if request.text == "3" else 200)
    output = fan_out(to_file("a"), CLIENT, batching=PAIRS) | {"processors": [{"split": {}}]}
    post_all(proxy := eddy(spooled(output)), ["1\n2\n3\n4"])
    await_metric(proxy, "eddy_journal_set_aside_entries", 1)
    stop(proxy)
    upstream.answer(Reply())
    journal(eddy, "retry", "--all")
    eddy(spooled(output))
    eventually(lambda: stranded(eddy, "--all") == [], "an empty journal")
    assert (sorted(upstream.bodies), sorted(eddy.lines("a"))) == (list("12334"), list("1234"))


@pytest.mark.parametrize("pattern", ["round_robin", "greedy"])
def test_a_pool_that_has_a_message_does_not_get_it_again(eddy, upstream, pattern):
    upstream.answer(Reply(400))
    pool = fan_out(to_file("a"), to_file("b"), pattern=pattern)
    post_all(proxy := eddy(spooled(fan_out(pool, CLIENT))), ["m"])
    assert heal_and_retry(eddy, proxy, upstream) == ["m"]
    assert eddy.lines("a") + eddy.lines("b") == ["m"]


SHARED = {"resource": "shared"}
TWICE = {
    "a resource": fan_out(SHARED, SHARED),
    "copies": fan_out(SHARED, copies=2),
    "copies in sequence": fan_out(SHARED, copies=2, pattern="fan_out_sequential"),
    "nested": fan_out(fan_out({"drop": {}}, SHARED), SHARED),
}


@pytest.mark.parametrize("output", TWICE.values(), ids=TWICE)
def test_the_second_copy_for_one_output_is_not_taken_for_the_first(eddy, upstream, output):
    archived = PAIRS | {"processors": [{"archive": {"format": "lines"}}]}
    shared = fan_out(to_file("a"), CLIENT, batching=archived) | {"label": "shared"}
    # A sequence stops at a failure, so there the first copy must succeed.
    statuses = (200, 400) if "pattern" in output["broker"] else (400, 200)
    upstream.answer(*map(Reply, statuses))
    proxy = eddy(json.dumps(json.loads(spooled(output)) | {"output_resources": [shared]}))
    post_all(proxy, ["1\n2"])
    assert heal_and_retry(eddy, proxy, upstream) == ["1\n2"]
    assert eddy.lines("a") == list("1212")


def from_lines(steps, output):
    lines = {"stdin": {}, "processors": [{"unarchive": {"format": "json_array"}}]}
    return json.dumps({"input": lines, "pipeline": {"processors": steps}, "output": output})


@pytest.mark.parametrize(
    "output", [to_file("a"), fan_out(to_file("a"), to_file("b"))], ids=range(2)
)
def test_a_services_failure_repeats_no_batch_of_a_split(eddy, upstream, output):
    upstream.answer(Reply(body="1"), Reply(500), Reply(body="2"))
    steps = [{"http": {"url": "${UPSTREAM}", "retries": 0}}, {"split": {}}]
    eddy.run(from_lines(steps, output), stdin="[1,2]\n")
    assert eddy.lines("a") == ["1", "2"]


THROW = [{"mapping": 'root = if this == 2 { throw("no") } else { this }'}]
MERGING = {"count": 2, "processors": [{"archive": {"format": "lines"}}]}


@pytest.mark.parametrize(
    ("steps", "output"),
    [
        (THROW, fan_out(to_file("a"), to_file("b"))),
        (THROW, {"fallback": [to_file("a"), to_file("b")]}),
        (THROW, fan_out(to_file("a"), batching=MERGING)),
        ([], retried(to_file("a") | {"processors": THROW})),
    ],
    ids=["fan_out", "fallback", "batching", "within retry"],
)
def test_an_errored_message_is_one_dead_letter_and_takes_no_other_along(eddy, steps, output):
    eddy.run(from_lines(steps, output), stdin="[1,2,3]\n")
    assert eddy.lines("a") == ["1", "3"]
    assert [letter["body"] for letter in eddy.json_lines("eddy-data/dead-letters.jsonl")] == ["2"]
