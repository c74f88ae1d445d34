"""Whatever waits in the journal can be seen and removed, whether or not eddy runs."""

import pytest

from harness import Reply, assert_problem, eventually
from hosting import Host, early
from journals import SPOOL, await_empty, await_metric, journal, post_all, stop, stranded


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
