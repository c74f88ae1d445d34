"""Whatever waits in the journal can be seen and removed, whether or not eddy runs."""

import json

import pytest

from harness import Reply, assert_problem, eventually
from hosting import Host, early
from journals import (
    SPOOL,
    await_empty,
    await_metric,
    journal,
    post_all,
    stop,
    stored_bytes,
    stranded,
)


@pytest.mark.parametrize("running", [True, False])
def test_a_waiting_entry_is_listed_shown_and_dropped(eddy, upstream, running):
    upstream.stop()
    post_all(proxy := eddy(SPOOL), ["a", "b", "c"])
    if not running:
        stop(proxy)
    _, second, _ = sorted(entry["id"] for entry in stranded(eddy, "--all"))
    assert '"body":"b"' in journal(eddy, "show", second)
    assert "dropped: 0" in journal(eddy, "drop", "--all")
    journal(eddy, "drop", second)
    if not running:
        proxy = eddy(SPOOL)
    await_metric(proxy, "eddy_journal_entries", 2)
    upstream.start()
    upstream.await_requests(2)
    await_empty(proxy)
    assert upstream.bodies == ["a", "c"]


@pytest.mark.parametrize(
    "rest", ["output: {spool: {output: KAFKA}}", "buffer: {sqlite: {}}\noutput: KAFKA"]
)
def test_what_kafka_will_never_take_is_not_stored(eddy, mock_kafka, rest):
    kafka = '{kafka: {addresses: ["${KAFKA}"], topic: "${TOPIC}"}}'
    mock_kafka.down()
    proxy = eddy("input: {http_server: {}}\n" + rest.replace("KAFKA", kafka))
    assert_problem(proxy.post("x" * 2_000_000), 413)
    post_all(proxy, ["small"])
    assert len(stranded(eddy, "--all")) == 1


@pytest.mark.parametrize("running", [True, False])
def test_entries_that_back_off_are_listed_and_dropped(eddy, upstream, running):
    config = SPOOL.replace(", max_in_flight: 1", "")
    upstream.handler = lambda request: Reply(500 if request.text == "bad" else 200)
    post_all(proxy := eddy(config), ["good"] + ["bad", "good"] * 8)
    await_metric(proxy, "eddy_journal_entries", 8)
    eventually(lambda: len(stranded(eddy)) == 8, "every entry's error")
    if not running:
        stop(proxy)
    for entry in stranded(eddy):
        assert (entry["state"], "500" in entry["error"]) == ("retrying", True)
        assert entry["attempts"] >= 1
    assert "dropped: 8" in journal(eddy, "drop", "--all", "--state", "retrying")
    if running:
        await_empty(proxy)
        stop(proxy)
    assert stranded(eddy, "--all") == []


def test_a_rollback_leaves_no_entry_unlisted(eddy, upstream):
    host = Host(eddy)
    host.add_user()
    host.start()
    host.publish("leads", early("v1"))
    host.publish("leads", early("v2", label="other"))
    upstream.answer(Reply(400))
    assert host.hook("leads", {"n": 1}).status == 202
    eventually(lambda: stranded(eddy, "--data-dir", host.data), "the entry to be set aside")
    upstream.answer(Reply())
    host("rollback", "leads")

    await_metric(host.process, "eddy_journal_unclaimed_entries", 1)
    refused = eddy.command("journal", "retry", "--all", "--data-dir", host.data)
    assert (refused.returncode, "--to" in refused.stderr) == (1, True)
    journal(eddy, "retry", "--all", "--to", "answer", "--data-dir", host.data)
    eventually(lambda: '{"by":"v1","n":1}' in upstream.bodies, "the entry")


FAN_OUT = """
    input:
      stdin: {}
    pipeline:
      processors:
        - mapping: |
            root = "<" + content()
            meta tag = "kept"
    output:
      broker:
        outputs:
          - processors: [{mapping: 'root = content() + ">"'}]
            http_client: {url: "${UPSTREAM}", headers: {X-Keys: '${! @.keys().join(" ") }'}}
          - http_client: {url: "${SECOND_UPSTREAM}"}
"""


def test_a_dead_letter_is_sent_again_only_to_the_output_that_refused_it(
    eddy, upstream, second_upstream
):
    upstream.answer(Reply(422))
    proxy = eddy(FAN_OUT)
    proxy.feed("a\nb\n")
    eventually(lambda: len(eddy.lines("eddy-data/dead-letters.jsonl")) == 2, "the dead letters")
    first, second = stranded(eddy)
    assert (first["state"], "422" in first["error"]) == ("dead_letter", True)
    assert '"body":"<b>"' in journal(eddy, "show", second["id"])
    journal(eddy, "drop", first["id"])
    assert stranded(eddy) == [second]

    journal(eddy, "retry", second["id"])
    await_metric(proxy, "eddy_journal_set_aside_entries", 1)
    assert [entry["component"] for entry in stranded(eddy)] == ["dead_letters"]
    upstream.answer(Reply())
    journal(eddy, "retry", "--all")
    upstream.await_requests(4)
    await_empty(proxy)
    assert upstream.bodies == ["<a>", "<b>", "<b>", "<b>"]
    assert upstream.requests[-1].headers["X-Keys"] == "tag"
    assert second_upstream.bodies == ["<a", "<b"]
    assert stranded(eddy) == []


REDACT = """
    pipeline:
      processors:
        - mapping: root.n = this.n + 1
        - mapping: root = this.n.MEND()
"""


def test_a_dead_letter_does_not_skip_the_processor_that_failed(eddy):
    assert eddy.run(REDACT.replace("MEND", "uppercase"), stdin='{"n":1}').stdout == ""
    journal(eddy, "retry", "--all")
    assert eddy.run(REDACT.replace("MEND", "string")).stdout == "2\n"
    assert stranded(eddy, "--all") == []


def test_a_dead_letter_of_release_0_1_needs_a_component(eddy):
    letter = {
        "version": 1,
        "time": "2026-01-01T00:00:00.000Z",
        "request_id": "0" * 32,
        "pipeline": "pipeline",
        "component": "output",
        "error": "failed",
        "metadata": {},
        "body": '{"n":1}',
    }
    (eddy.folder / "eddy-data").mkdir()
    (eddy.folder / "eddy-data/dead-letters.jsonl").write_text(json.dumps(letter) + '\n{"cut')
    refused = eddy.command("journal", "retry", "--all")
    assert (refused.returncode, "--to" in refused.stderr) == (1, True)
    journal(eddy, "retry", "--all", "--to", "input")
    assert eddy.run(REDACT.replace("MEND", "string")).stdout == "2\n"


def test_the_messages_of_a_split_store_a_large_header_once(eddy, upstream):
    config = """
        input:
          http_server: {}
        pipeline:
          processors:
            - unarchive: {format: lines}
            - mapping: meta row = batch_index()
        output:
          spool:
            output:
              processors: [{mapping: 'root = @row + metadata("X-Large").length()'}]
              stdout: {}
    """
    proxy = eddy(config)
    assert proxy.post("r\n" * 300, headers={"X-Large": "x" * 20_000}).status == 200
    assert len(stored_bytes(eddy)) < 1_000_000
    eventually(lambda: proxy.stdout.split() == [str(20_000 + n) for n in range(300)], "the rows")
