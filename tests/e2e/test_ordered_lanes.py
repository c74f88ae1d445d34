"""A stored message that has an order holds up only the partition or input that it came from."""

import json

import pytest

from harness import Reply, eventually
from journals import await_empty, await_metric, crash, journal, stop, stranded

CLIENT = {"http_client": {"url": "${UPSTREAM}", "retries": 0}}
PARTITIONS = {"kafka": {"addresses": ["${KAFKA}"], "topics": ["${TOPIC}:0-1"]}}
BACKLOGS = {
    "spool": {"output": {"spool": {"output": CLIENT}}},
    "sqlite": {"buffer": {"sqlite": {"path": "eddy-data/journal.db"}}, "output": CLIENT},
    "memory": {"buffer": {"memory": {}}, "output": CLIENT},
}
BATCHED = {"http_client": CLIENT["http_client"] | {"batching": {"count": 10, "period": "50ms"}}}
BACKLOGS["spool and batching"] = {"output": {"spool": {"output": BATCHED}}}
BACKLOGS["batching alone"] = {"output": BATCHED}
SPOOLED = json.dumps({"input": PARTITIONS} | BACKLOGS["spool"])

# More than a backlog's window.
HELD = [f"held {n}" for n in range(1100)]
FLOWING = [f"flowing {n}" for n in range(50)]


def accepted(upstream, word):
    return [body for body in upstream.bodies if body.startswith(word)]


def await_all(upstream, bodies):
    eventually(lambda: bodies[-1] in upstream.bodies, repr(bodies[-1]), timeout=60)
    assert accepted(upstream, bodies[0].split()[0]) == bodies


def stall_first_partition(eddy, upstream, kafka, config):
    upstream.handler = lambda request: Reply(500 if request.text == "bad" else 200)
    kafka.produce("bad", *HELD)
    proxy = eddy(config)
    eventually(lambda: upstream.bodies.count("bad") >= 2, "a retry")
    eventually(lambda: proxy.metrics()("input_received") > 1000, "the partition")
    kafka.produce(*FLOWING, partition=1)
    await_all(upstream, FLOWING)
    assert accepted(upstream, "held") == []
    return proxy


@pytest.mark.parametrize("backlog", BACKLOGS.values(), ids=BACKLOGS)
def test_a_failing_record_holds_only_its_partition(eddy, upstream, mock_kafka, backlog):
    stall_first_partition(eddy, upstream, mock_kafka, json.dumps({"input": PARTITIONS} | backlog))
    upstream.answer(Reply())
    await_all(upstream, HELD)
    assert accepted(upstream, "flowing") == FLOWING


@pytest.mark.parametrize("backlog", ["spool", "spool and batching"])
def test_dropping_the_failing_entry_frees_its_partition(eddy, upstream, mock_kafka, backlog):
    config = json.dumps({"input": PARTITIONS} | BACKLOGS[backlog])
    proxy = stall_first_partition(eddy, upstream, mock_kafka, config)
    eventually(lambda: len(stranded(eddy)) == 1, "only the bad entry to be listed")
    assert "dropped: 1" in journal(eddy, "drop", "--all", "--state", "retrying")
    await_all(upstream, HELD)
    await_empty(proxy)


@pytest.mark.parametrize("end", [stop, crash])
def test_a_partitions_order_outlasts_a_restart(eddy, upstream, mock_kafka, end):
    proxy = stall_first_partition(eddy, upstream, mock_kafka, SPOOLED)
    await_metric(proxy, "eddy_journal_entries", len(HELD) + 1)
    end(proxy)
    later = [f"later {n}" for n in range(20)]
    mock_kafka.produce(*later, partition=1)
    proxy = eddy(SPOOLED.replace(":0-1", ":1"))
    await_all(upstream, later)
    assert accepted(upstream, "held") == []
    upstream.answer(Reply())
    await_all(upstream, HELD)


def test_a_record_that_hangs_holds_only_its_partition(eddy, upstream, mock_kafka):
    upstream.hold("bad")
    mock_kafka.produce("bad", *HELD[:200])
    eddy(SPOOLED, {"output.spool.output.http_client.timeout": "10m"})
    upstream.await_requests(1)
    mock_kafka.produce(*FLOWING, partition=1)
    await_all(upstream, FLOWING)
    upstream.release()
    await_all(upstream, HELD[:200])


def test_a_failing_partition_that_fills_the_memory_holds_no_other(eddy, upstream, mock_kafka):
    upstream.handler = lambda request: Reply(500 if request.text == "bad" else 200)
    large = [f"held {n} " + "x" * 40_000 for n in range(15)]
    mock_kafka.produce("bad", *large)
    limits = {"max_buffered_bytes": "1MiB", "max_body_bytes": "256KiB"}
    eddy(json.dumps({"input": PARTITIONS, "output": CLIENT, "limits": limits}))
    eventually(lambda: upstream.bodies.count("bad") >= 2, "a retry")
    mock_kafka.produce(*FLOWING, partition=1)
    await_all(upstream, FLOWING)
    upstream.answer(Reply())
    await_all(upstream, large)


def test_a_failing_line_holds_only_its_input(eddy, upstream):
    upstream.handler = lambda request: Reply(500 if request.text == "bad" else 200)
    (eddy.folder / "first.txt").write_text("\n".join(["bad", *HELD]))
    inputs = [{"file": {"paths": ["first.txt"]}}, {"stdin": {}}]
    proxy = eddy(json.dumps({"input": {"broker": {"inputs": inputs}}} | BACKLOGS["spool"]))
    await_metric(proxy, "eddy_journal_entries", len(HELD) + 1)
    proxy.feed("\n".join(FLOWING) + "\n")
    await_all(upstream, FLOWING)
    assert accepted(upstream, "held") == []

    # The inputs end while entries are still skipped.
    proxy.end_input()
    upstream.answer(Reply())
    assert proxy.wait() == 0
    assert accepted(upstream, "held") == HELD


def test_callers_messages_gain_no_order_in_a_second_journal(eddy, upstream):
    upstream.handler = lambda request: Reply(500 if request.text == "bad" else 200)
    buffer = BACKLOGS["sqlite"]["buffer"]
    proxy = eddy(json.dumps({"input": {"http_server": {}}, "buffer": buffer} | BACKLOGS["spool"]))
    assert [proxy.post(body).status for body in ("bad", "good")] == [200, 200]
    eventually(lambda: "good" in upstream.bodies, "the later message")
