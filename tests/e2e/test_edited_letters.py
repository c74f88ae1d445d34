"""A dead letter that is sent again after an edit reaches its own component, or none."""

import json

import pytest

from harness import Reply
from journals import journal, stranded

REDACT = {"mapping": 'root = this.without("card")'}
PUBLIC = {"file": {"path": "public"}, "processors": [REDACT]}
EXTRA = {"file": {"path": "extra"}}
ORDER = '{"card":1,"n":"x"}'


def client(**fields):
    return {"http_client": {"url": "${UPSTREAM}", "retries": 0} | fields}


def fan_out(*outputs):
    return json.dumps({"output": {"broker": {"outputs": outputs}}})


def processing(*steps):
    return json.dumps({"pipeline": {"processors": steps}})


def refuse_then_retry(eddy, upstream, before, after):
    upstream.answer(Reply(400))
    eddy.run(before, stdin=ORDER)
    upstream.answer(Reply())
    journal(eddy, "retry", "--all")
    eddy.run(after)


@pytest.mark.parametrize(
    "edited",
    [
        [EXTRA, PUBLIC, client()],
        [client(), PUBLIC],
        [client()],
        [PUBLIC, client(timeout="9s")],
        [PUBLIC, client(timeout="9s") | {"label": "new"}],
    ],
    ids=["inserted", "swapped", "removed", "mended", "labelled"],
)
def test_an_output_is_found(eddy, upstream, edited):
    refuse_then_retry(eddy, upstream, fan_out(PUBLIC, client()), fan_out(*edited))
    assert (upstream.bodies, eddy.lines("public")) == ([ORDER] * 2, ['{"n":"x"}'])
    assert stranded(eddy, "--all") == []


def test_an_output_that_has_moved_and_changed_must_be_named(eddy, upstream):
    edited = fan_out(client(timeout="9s"), PUBLIC)
    refuse_then_retry(eddy, upstream, fan_out(PUBLIC, client()), edited)
    (entry,) = stranded(eddy)
    assert "retry with --to" in entry["error"]
    journal(eddy, "retry", "--all", "--to", "output.broker.outputs.0")
    eddy.run(edited)
    assert (upstream.bodies, eddy.lines("public")) == ([ORDER] * 2, ['{"n":"x"}'])


def test_a_processor_that_has_moved_and_changed_is_not_skipped(eddy):
    def redact(method):
        return {"mapping": f"root.n = this.n.{method}()"}

    last = {"mapping": "root = this"}
    eddy.run(processing({"noop": {}}, redact("number"), last), stdin=ORDER)
    journal(eddy, "retry", "--all")
    assert eddy.run(processing(redact("string"), last)).stdout == ""
    assert len(stranded(eddy)) == 1


def test_a_twin_does_not_stand_in(eddy, upstream):
    upstream.answer(Reply(400), Reply())
    eddy.run(fan_out(client(), client()), stdin=ORDER)
    journal(eddy, "retry", "--all")
    eddy.run(fan_out(EXTRA, EXTRA, client()))
    assert (len(upstream.requests), len(stranded(eddy))) == (2, 1)


def test_the_log_names_the_message_of_a_batch_that_is_set_aside(eddy, upstream):
    upstream.handler = lambda request: Reply(400 if request.text == "2" else 200)
    output = {"broker": {"outputs": [client(), EXTRA], "batching": {"count": 3}}}
    done = eddy.run(json.dumps({"output": output}), stdin="1\n2\n3\n")
    (letter,) = eddy.json_lines("eddy-data/dead-letters.jsonl")
    (line,) = [line for line in done.stderr.splitlines() if "to the dead letters" in line]
    assert letter["request_id"] in line
