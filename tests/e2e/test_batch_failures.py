"""What becomes of each message when a batch, or a run of bad messages, fails."""

import json
import threading

import pytest

from harness import Reply, eventually, in_parallel, stays
from journals import await_empty, await_metric, journal, post_all, stop, stranded

BATCHING = {"count": 3, "period": "100ms"}
CLIENT = {"url": "${UPSTREAM}", "retries": 0}
BATCHED = {
    "on the output": {"http_client": CLIENT | {"batching": BATCHING}},
    "on a broker": {
        "broker": {"batching": BATCHING, "outputs": [{"drop": {}}, {"http_client": CLIENT}]}
    },
}
batched = pytest.mark.parametrize("output", BATCHED.values(), ids=BATCHED)


def spooled(output):
    return json.dumps({"input": {"http_server": {}}, "output": {"spool": {"output": output}}})


@batched
def test_only_the_refused_message_is_a_dead_letter_and_can_be_retried(eddy, upstream, output):
    config = json.dumps({"input": {"stdin": {}}, "output": output})
    upstream.handler = lambda request: Reply(400 if request.text == "b" else 200)
    eddy.run(config, stdin="a\nb\nc\n")
    assert [letter["body"] for letter in eddy.json_lines("eddy-data/dead-letters.jsonl")] == ["b"]

    upstream.answer(Reply())
    journal(eddy, "retry", "--all")
    eddy.run(config)
    assert upstream.bodies == ["a", "b", "c", "b"]
    assert stranded(eddy, "--all") == []


@batched
@pytest.mark.parametrize("position", [0, 1])
def test_a_dropped_entry_leaves_a_batch_that_waits_for_its_destination(
    eddy, upstream, output, position
):
    upstream.stop()
    bodies = ["a", "b", "c"]
    post_all(proxy := eddy(spooled(output)), bodies)
    eventually(lambda: len(stranded(eddy)) == 3, "the batch to fail")
    journal(eddy, "drop", sorted(entry["id"] for entry in stranded(eddy))[position])
    del bodies[position]
    # eddy acts on a command within a second.
    assert stays(lambda: len(stranded(eddy, "--all")) == 2, seconds=2)
    upstream.start()
    upstream.await_requests(2)
    await_empty(proxy)
    assert sorted(upstream.bodies) == bodies


def test_messages_that_always_get_503_do_not_hold_up_those_between_them(eddy, upstream):
    upstream.handler = lambda request: Reply(503 if request.text.startswith("bad") else 200)
    proxy = eddy(spooled({"http_client": CLIENT}))
    post_all(proxy, [f"bad {n}" for n in range(60)])
    upstream.await_requests(5)
    good = [f"good {n}" for n in range(40)]
    post_all(proxy, [*good, *(f"bad {n}" for n in range(60, 80))])
    eventually(lambda: set(good) <= set(upstream.bodies), "the good messages", timeout=60)


@pytest.mark.parametrize("fans_out", [False, True])
def test_a_batch_that_is_taken_apart_keeps_its_place_in_the_order(eddy, upstream, fans_out):
    upstream.handler = lambda request: Reply(400 if "bad" in request.text else 200)
    batching = BATCHING | {"processors": [{"archive": {"format": "lines"}}]}
    output = {"http_client": CLIENT | {"batching": batching}}
    if fans_out:
        output = {
            "broker": {"batching": batching, "outputs": [{"drop": {}}, {"http_client": CLIENT}]}
        }
    lines = [str(n) for n in range(11)]
    config = json.dumps({"input": {"stdin": {}}, "output": output})
    eddy.run(config, stdin="\n".join(["bad", *lines]))
    assert [line for body in upstream.bodies if "bad" not in body for line in body.split()] == lines


@pytest.mark.parametrize("status", [400, 500])
def test_a_brokers_batch_is_not_repeated_to_a_branch_that_has_it(eddy, upstream, status):
    upstream.handler = lambda request: Reply(status if request.text == "b" else 200)
    outputs = [{"file": {"path": "out.txt"}}, {"http_client": CLIENT}]
    proxy = eddy(spooled({"broker": {"batching": BATCHING, "outputs": outputs}}))
    post_all(proxy, ["a", "b", "c"])
    if status == 400:
        await_metric(proxy, "eddy_journal_set_aside_entries", 1)
    else:
        eventually(lambda: upstream.bodies.count("b") >= 5, "retries outside the batch")
    upstream.answer(Reply())
    if status == 400:
        journal(eddy, "retry", "--all")
    eventually(lambda: stranded(eddy, "--all") == [], "an empty journal")
    assert sorted(eddy.lines("out.txt")) == ["a", "b", "c"]
    assert sorted(body for body in upstream.bodies if body != "b") == ["a", "c"]


FILE = {"file": {"path": "out.txt"}}
MERGING = BATCHING | {"processors": [{"archive": {"format": "lines"}}]}
BOTH = [FILE, {"http_client": CLIENT}]
FAN_OUTS = {
    "at once": {"outputs": BOTH},
    "in sequence": {"pattern": "fan_out_sequential", "outputs": BOTH},
    "by a switch": {
        "outputs": [{"switch": {"cases": [{"output": one, "continue": True} for one in BOTH]}}]
    },
}


def refuse_b(upstream, status=400):
    upstream.handler = lambda request: Reply(status if "b" in request.text else 200)


def post_together(proxy, bodies):
    return in_parallel(len(bodies), lambda n: proxy.connect().post(bodies[n]).status)


@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize("broker", FAN_OUTS.values(), ids=FAN_OUTS)
def test_each_caller_in_a_batch_gets_its_own_outcome(eddy, upstream, broker, status):
    refuse_b(upstream, status)
    output = {"broker": broker | {"batching": {"count": 3}}}
    proxy = eddy(json.dumps({"input": {"http_server": {}}, "output": output}))
    assert post_together(proxy, ["a", "b", "c"]) == [200, 502, 200]
    assert sorted(upstream.bodies) == sorted(eddy.lines("out.txt")) == ["a", "b", "c"]


@pytest.mark.parametrize("pattern", ["fan_out", "fan_out_sequential"])
def test_callers_merged_batch_is_taken_apart_for_one_branch(eddy, upstream, pattern):
    refuse_b(upstream)
    output = {"broker": {"pattern": pattern, "outputs": BOTH, "batching": MERGING}}
    proxy = eddy(json.dumps({"input": {"http_server": {}}, "output": output}))
    assert post_together(proxy, ["a", "b", "c"]) == [200, 502, 200]
    assert sorted(eddy.lines("out.txt")) == ["a", "b", "c"]


def test_a_stored_member_of_a_merged_batch_is_retried_for_one_branch(eddy, upstream):
    refuse_b(upstream)
    proxy = eddy(spooled({"broker": {"outputs": BOTH, "batching": MERGING}}))
    post_all(proxy, ["a", "b", "c"])
    await_metric(proxy, "eddy_journal_set_aside_entries", 1)
    upstream.answer(Reply())
    journal(eddy, "retry", "--all")
    eventually(lambda: stranded(eddy, "--all") == [], "an empty journal")
    assert upstream.bodies[-1] == "b"
    assert sorted(eddy.lines("out.txt")) == ["a", "b", "c"]


def test_a_stored_batch_is_retried_only_where_it_failed(eddy, upstream):
    refuse_b(upstream)
    split = {"pipeline": {"processors": [{"unarchive": {"format": "lines"}}]}}
    proxy = eddy(json.dumps(json.loads(spooled({"broker": {"outputs": BOTH}})) | split))
    post_all(proxy, ["a\nb\nc"])
    await_metric(proxy, "eddy_journal_set_aside_entries", 1)
    upstream.answer(Reply())
    journal(eddy, "retry", "--all")
    eventually(lambda: stranded(eddy, "--all") == [], "an empty journal")
    assert (upstream.bodies, eddy.lines("out.txt")) == (["a", "b", "c", "b"], ["a", "b", "c"])


def test_a_kafka_record_that_is_retried_by_hand_goes_only_where_it_failed(eddy, upstream, kafka):
    refuse_b(upstream)
    kafka.produce("a\nb\nc")
    config = {
        "input": {"kafka": {"addresses": ["${KAFKA}"], "topics": ["${TOPIC}:0"]}},
        "pipeline": {"processors": [{"unarchive": {"format": "lines"}}]},
        "output": {"broker": {"outputs": BOTH}},
    }
    await_metric(eddy(json.dumps(config)), "eddy_journal_set_aside_entries", 1)
    upstream.answer(Reply())
    journal(eddy, "retry", "--all")
    eventually(lambda: stranded(eddy, "--all") == [], "an empty journal")
    assert (upstream.bodies, eddy.lines("out.txt")) == (["a", "b", "c", "b"], ["a", "b", "c"])


def test_a_message_that_a_switch_cannot_route_fails_alone(eddy):
    cases = [{"check": 'content() != "b"', "output": FILE}]
    config = {
        "input": {"stdin": {"scanner": {"to_the_end": {}}}},
        "pipeline": {
            "processors": [{"unarchive": {"format": "csv"}}, {"mapping": "root = this.x"}]
        },
        "output": {"switch": {"strict_mode": True, "cases": cases}},
    }
    eddy.run(json.dumps(config), stdin="x\na\nb\nc\n")
    assert eddy.lines("out.txt") == ["a", "c"]
    assert [letter["body"] for letter in eddy.json_lines("eddy-data/dead-letters.jsonl")] == ["b"]


def test_a_retry_output_probes_a_destination_that_is_down(eddy, upstream):
    upstream.answer(Reply(503))
    backoff = {"initial_interval": "20ms", "max_interval": "20ms"}
    proxy = eddy(spooled({"retry": {"backoff": backoff, "output": {"http_client": CLIENT}}}))
    bodies = [str(n) for n in range(200)]
    post_all(proxy, bodies)
    eventually(lambda: set(upstream.bodies) == set(bodies), "a first attempt of each")
    upstream.hold()
    assert stays(lambda: proxy.metrics()("eddy_upstream_requests_in_flight") <= 1, seconds=1)
    upstream.release()
    upstream.answer(Reply())
    await_empty(proxy)
    assert proxy.metrics()("eddy_output_retries_total") >= len(bodies)


PLAIN = {"http_client": CLIENT}
JOINED = {"http_client": CLIENT | {"batch_as_multipart": True}}
LINES = {"stdin": {}}


def batched_input(child, batching):
    return {"broker": {"inputs": [child], "batching": batching}}


def dropping(output):
    return {"drop_on": {"error_patterns": ["answered 400"], "output": output}}


@pytest.mark.parametrize(
    "wrap", [lambda one: one, dropping, lambda one: {"fallback": [one, FILE]}], ids=range(3)
)
@pytest.mark.parametrize(
    ("batching", "output"),
    [
        (None, {"http_client": JOINED["http_client"] | {"batching": BATCHING}}),
        (BATCHING, JOINED),
        (MERGING, PLAIN),
        (BATCHING, {"http_client": CLIENT | {"batching": MERGING}}),
    ],
    ids=["multipart", "input and multipart", "merging input", "two layers"],
)
@pytest.mark.parametrize("callers", [False, True], ids=["an input", "callers"])
def test_good_messages_do_not_share_a_bad_ones_fate(
    eddy, upstream, wrap, batching, output, callers
):
    accepted = []

    def refuse_bad(request):
        if "BAD" in request.text:
            return Reply(400)
        accepted.extend(word for word in request.text.split() if word.startswith("GOOD"))
        return Reply()

    upstream.handler = refuse_bad
    source, bodies = {"http_server": {}} if callers else LINES, ["GOOD1", "BAD", "GOOD2"]
    config = {"input": batched_input(source, batching) if batching else source}
    config = json.dumps(config | {"output": wrap(output)})
    if callers:
        assert post_together(eddy(config), bodies)[::2] == [200, 200]
    else:
        eddy.run(config, stdin="\n".join(bodies))
    assert sorted(accepted) == ["GOOD1", "GOOD2"]
    assert eddy.lines("out.txt") == (["BAD"] if "fallback" in config else [])


@pytest.mark.parametrize(
    "wrap", [dropping, lambda one: {"retry": {"output": one}}], ids=["drop_on", "retry"]
)
def test_a_wrapper_keeps_the_order_of_batches(eddy, upstream, wrap):
    upstream.answer(Reply(), Reply(503), Reply(503), Reply())
    lines = [str(n) for n in range(9)]
    output = wrap({"http_client": CLIENT | {"batching": BATCHING}})
    eddy.run(json.dumps({"input": LINES, "output": output}), stdin="\n".join(lines))
    assert upstream.bodies == ["0", "1", "1", *lines[1:]]


@pytest.mark.parametrize(
    "output",
    [
        {"retry": {"output": PLAIN}},
        {"retry": {"output": PLAIN, "max_retries": 1}},
        dropping(PLAIN),
        {"fallback": [PLAIN]},
        {"broker": {"pattern": "round_robin", "outputs": [PLAIN]}},
    ],
    ids=range(5),
)
def test_new_messages_wait_for_a_wrapped_destination(eddy, upstream, output):
    upstream.answer(Reply(503, headers={"Retry-After": "1"}))
    proxy = eddy(spooled(output))
    post_all(proxy, [f"early {n}" for n in range(10)])
    eventually(lambda: len(stranded(eddy)) == 10, "the failures")
    post_all(proxy, [f"late {n}" for n in range(50)])
    assert stays(lambda: sum(body.startswith("late") for body in upstream.bodies) < 10, 0.5)
    upstream.answer(Reply())
    await_empty(proxy)


def limited(output):
    gaps = {"initial_interval": "10ms"}
    return {"retry": {"max_retries": 2, "backoff": gaps, "output": output}}


FAN_OUT = {"broker": {"outputs": BOTH}}
STAMPED = {"processors": [{"mutation": "meta at = uuid_v4()"}]}
CASES = [{"output": FILE, "continue": True}, {"output": PLAIN}]
# Outputs that take a fan-out's failure, so that a retry starts above the fan-out.
REPEATING = {
    "limited retry": limited(FAN_OUT),
    "sequential": limited({"broker": {"pattern": "fan_out_sequential", "outputs": BOTH}}),
    "nested": limited({"broker": {"outputs": [{"drop": {}}, FAN_OUT]}}),
    "switch": limited({"switch": {"cases": CASES}}),
    "processors": {"retry": {"output": FAN_OUT | STAMPED}},
    "batching": limited({"broker": {"outputs": BOTH, "batching": BATCHING}}),
    "fallback": {"fallback": [FAN_OUT, PLAIN]},
    "last of a fallback": {"fallback": [PLAIN, FAN_OUT]},
    "drop_on": {"drop_on": {"back_pressure": "1m", "output": FAN_OUT}},
    "round_robin": {"broker": {"pattern": "round_robin", "outputs": [limited(FAN_OUT)]}},
}


@pytest.mark.parametrize("output", REPEATING.values(), ids=REPEATING)
def test_a_retry_from_above_a_fan_out_sends_each_message_only_where_it_is_missing(
    eddy, upstream, output
):
    refuse_b(upstream, 500)
    split = {"pipeline": {"processors": [{"unarchive": {"format": "lines"}}]}}
    proxy = eddy(json.dumps(json.loads(spooled(output)) | split))
    post_all(proxy, ["a\nb\nb\nc"])
    eventually(lambda: upstream.bodies.count("b") >= 8, "retries")
    accepted = []
    upstream.handler = lambda request: accepted.append(request.text) or Reply()
    await_empty(proxy)
    assert accepted.count("b") >= 2
    # As the last output of a fallback, the fan-out gets only what the first output failed.
    falls_back = output is REPEATING["last of a fallback"]
    assert eddy.lines("out.txt") == (["b", "b"] if falls_back else ["a", "b", "b", "c"])


def test_a_merged_batch_is_taken_apart_for_one_branch_of_a_nested_fan_out(eddy, upstream):
    refuse_b(upstream)
    output = {"broker": {"outputs": [{"drop": {}}, FAN_OUT], "batching": MERGING}}
    eddy.run(json.dumps({"input": LINES, "output": output}), stdin="a\nb\nc\n")
    assert upstream.bodies == ["a\nb\nc", "a", "b", "c"]
    assert eddy.lines("out.txt") == ["a", "b", "c"]


def test_each_use_of_one_fan_out_and_each_copy_gets_the_message(eddy, upstream):
    upstream.answer(Reply(500))
    use = {"resource": "both"}
    uses = {"broker": {"pattern": "fan_out_sequential", "copies": 2, "outputs": [use, use]}}
    config = json.loads(spooled(limited(uses))) | {
        "output_resources": [FAN_OUT | {"label": "both"}]
    }
    post_all(proxy := eddy(json.dumps(config)), ["a"])
    upstream.await_requests(2)
    accepted = []
    upstream.handler = lambda request: accepted.append(request.text) or Reply()
    await_empty(proxy)
    assert accepted == ["a"] * 4


@pytest.mark.parametrize(
    "output",
    [
        {"broker": {"outputs": [dropping(FILE), PLAIN]}},
        {"broker": {"outputs": [{"drop_on": {"error": True, "output": FILE}}, PLAIN]}},
        dropping({"broker": {"outputs": BOTH}}),
        {"retry": {"output": {"broker": {"outputs": BOTH}}}},
        *REPEATING.values(),
    ],
    ids=[*range(4), *REPEATING],
)
def test_a_wrapper_does_not_repeat_a_healthy_branch(eddy, upstream, output):
    upstream.answer(Reply(500))
    proxy = eddy(spooled(output))
    post_all(proxy, ["a"])
    upstream.await_requests(2)
    stop(proxy)
    upstream.answer(Reply())
    eddy(spooled(output))
    eventually(lambda: stranded(eddy, "--all") == [], "an empty journal")
    assert eddy.lines("out.txt") == ["a"]


def test_a_dead_letter_of_a_batched_fan_out_returns_to_its_own_branch(eddy, upstream):
    refuse_b(upstream)
    output = {"broker": {"outputs": BOTH, "batching": BATCHING}}
    config = json.dumps({"input": LINES, "output": output})
    eddy.run(config, stdin="a\nb\nc\n")
    upstream.answer(Reply())
    journal(eddy, "retry", "--all")
    eddy.run(config)
    assert (upstream.bodies, eddy.lines("out.txt")) == (["a", "b", "c", "b"], ["a", "b", "c"])


def test_a_dead_letter_keeps_no_other_message_from_a_later_branch(eddy, upstream):
    refuse_b(upstream)
    first = PLAIN | {"processors": [{"mutation": "meta seen = true"}]}
    broker = {"pattern": "fan_out_sequential", "outputs": [first, FILE], "batching": BATCHING}
    eddy.run(json.dumps({"input": LINES, "output": {"broker": broker}}), stdin="a\nb\nc\n")
    assert eddy.lines("out.txt") == ["a", "c"]
    letters = eddy.json_lines("eddy-data/dead-letters.jsonl")
    # The letter is the broker's, since it stands for the later branch too.
    assert [(letter["component"], letter["body"]) for letter in letters] == [("output", "b")]


def test_a_dead_letter_is_written_although_its_batch_is_recalled(eddy, upstream, second_upstream):
    for name in "ab":
        (eddy.folder / name).write_text(name)
    upstream.hold("b")
    refuse_b(upstream)
    second_upstream.answer(Reply(500))
    failing = {"http_client": CLIENT | {"url": "${SECOND_UPSTREAM}"}}
    inputs = [{"file": {"paths": [name]}} for name in "ab"]
    output = {"broker": {"outputs": [PLAIN, failing], "batching": {"count": 2}}}
    proxy = eddy(json.dumps({"input": {"broker": {"inputs": inputs}}, "output": output}))
    second_upstream.await_requests(3)
    assert stays(lambda: len(second_upstream.requests) == 3)
    second_upstream.answer(Reply())
    upstream.release()
    assert proxy.wait() == 0
    assert [letter["body"] for letter in eddy.json_lines("eddy-data/dead-letters.jsonl")] == ["b"]
    assert set(second_upstream.bodies[3:]) == {"a", "b"}


def test_a_recalled_batch_makes_a_dead_letter_only_in_the_branch_that_refused(
    eddy, upstream, second_upstream
):
    waiting = threading.Event()

    def joined(request):
        if request.text != "3\n4":
            return Reply()
        waiting.wait(10)
        return Reply(400)

    def single(request):
        if request.text == "2" and not waiting.is_set():
            waiting.set()
            return Reply(503, headers={"Retry-After": "1"})
        return Reply(400 if request.text == "1" else 200)

    upstream.handler, second_upstream.handler = joined, single
    joining = {"count": 2, "period": "50ms", "processors": [{"archive": {"format": "lines"}}]}
    outputs = [
        {"http_client": CLIENT | {"batching": joining}},
        {"http_client": {"url": "${SECOND_UPSTREAM}", "retries": 0}},
    ]
    output = {"broker": {"outputs": outputs, "batching": {"count": 2}}}
    eddy.run(json.dumps({"input": {"stdin": {}}, "output": output}), stdin="1\n2\n3\n4\n")
    letters = eddy.json_lines("eddy-data/dead-letters.jsonl")
    assert [(one["body"], one["component"]) for one in letters] == [
        ("1", "output.broker.outputs.1")
    ]
