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
BATCHING = {"count": 10, "period": "50ms"}
BATCHED = {"http_client": CLIENT["http_client"] | {"batching": BATCHING}}
BACKLOGS["spool and batching"] = {"output": {"spool": {"output": BATCHED}}}
BACKLOGS["batching alone"] = {"output": BATCHED}
FAN_OUT = {"outputs": [{"drop": {}}, CLIENT], "batching": BATCHING}
BACKLOGS["batched fan-out"] = {"output": {"broker": FAN_OUT}}
BACKLOGS["spool and batched fan-out"] = {"output": {"spool": {"output": {"broker": FAN_OUT}}}}
BACKLOGS["batched input and fan-out"] = {
    "input": {"kafka": PARTITIONS["kafka"] | {"batching": BATCHING}},
    "pipeline": {"processors": [{"mutation": "meta seen = true"}]},
    "output": {"broker": {"outputs": FAN_OUT["outputs"]}},
}
BATCHED_PARTITIONS = BACKLOGS["batched input and fan-out"]["input"]
BACKLOGS["batched input and spool"] = {"input": BATCHED_PARTITIONS} | BACKLOGS["spool"]
BACKLOGS["batched input and memory"] = {"input": BATCHED_PARTITIONS} | BACKLOGS["memory"]
BACKLOGS["retry and batching"] = {"output": {"retry": {"output": BATCHED}}}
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


def test_merged_batches_reach_a_healthy_branch_once_and_in_order(eddy, upstream, mock_kafka):
    accepted_lines = []

    def refuse_bad(request):
        if "bad" in request.text and failing:
            return Reply(500)
        accepted_lines.extend(request.text.splitlines())
        return Reply()

    failing = True
    upstream.handler = refuse_bad
    held = ["bad", *HELD[:95]]
    mock_kafka.produce(*held)
    mock_kafka.produce(*FLOWING, partition=1)
    batching = BATCHING | {"processors": [{"archive": {"format": "lines"}}]}
    broker = {"batching": batching, "outputs": [{"file": {"path": "out.txt"}}, CLIENT]}
    eddy(json.dumps({"input": PARTITIONS, "output": {"broker": broker}}))
    eventually(lambda: FLOWING[-1] in accepted_lines, "the other partition")
    assert accepted_lines == FLOWING
    eventually(lambda: len(eddy.lines("out.txt")) >= len(held + FLOWING), "the healthy branch")
    failing = False
    eventually(lambda: held[-1] in accepted_lines, "the held partition")
    assert accepted_lines == FLOWING + held
    written = eddy.lines("out.txt")
    assert [line for line in written if line in held] == held
    assert [line for line in written if line in FLOWING] == FLOWING


@pytest.mark.parametrize("processors", [[], [{"mutation": "meta seen = true"}]])
def test_a_batch_for_a_partition_that_is_down_holds_only_its_lane(eddy, mock_kafka, processors):
    mock_kafka.produce(*HELD)
    mock_kafka.produce(*FLOWING, partition=1)
    mock_kafka.create_topic("copies")
    mock_kafka.set_leader(0, None, "copies")
    copies = {"addresses": ["${KAFKA}"], "topic": "copies"}
    config = {
        "input": {"kafka": PARTITIONS["kafka"] | {"batching": BATCHING, "checkpoint_limit": 5}},
        "pipeline": {"processors": processors},
        "output": {
            "kafka": copies | {"partitioner": "manual", "partition": "${! @kafka_partition }"}
        },
    }
    eddy(json.dumps(config))
    later = [f"later {n}" for n in range(100)]
    mock_kafka.produce(*later, partition=1)

    def copied(partition):
        return [record.value.decode() for record in mock_kafka.records("copies", partition)]

    eventually(lambda: later[-1] in copied(1), "the other partition", timeout=60)
    mock_kafka.set_leader(0, 1, "copies")
    eventually(lambda: HELD[-1] in copied(0), "the held partition", timeout=60)
    assert (copied(0), copied(1)) == (HELD, FLOWING + later)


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
