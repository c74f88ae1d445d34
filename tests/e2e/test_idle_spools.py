"""A route's spool has no actors, and no Kafka producer, until it has an entry."""

import json

import pytest

from harness import Reply, eventually, free_port
from journals import await_empty, await_metric, crash, journal, stop, stranded
from route_configs import routed


def spooling(name, output):
    archive = {"label": f"{name}_spool", "spool": {"output": output}}
    return {"path": f"/{name}", "output": {"sync_response": {}}, "archive": archive}


def to_kafka(name, **fields):
    return spooling(name, {"kafka": {"addresses": ["${KAFKA}"], "topic": name} | fields})


def to_upstream(name):
    return spooling(name, {"http_client": {"url": "${UPSTREAM}/" + name}})


def await_bodies(kafka, topic, wanted):
    def bodies():
        return [json.loads(one)["request"]["body"] for one in kafka.values(topic)]

    eventually(lambda: sorted(bodies()) == wanted, f"the records of {topic}")


@pytest.fixture
def topics(mock_kafka):
    for name in "abc":
        mock_kafka.create_topic(name)
    return routed(*map(to_kafka, "abc"))


@pytest.mark.parametrize("threads", [1, 4])
def test_a_producer_starts_with_its_first_record_and_fails_none(eddy, mock_kafka, topics, threads):
    proxy = eddy(topics, threads=threads)
    await_metric(proxy, "eddy_kafka_connected", 1)
    series = proxy.metrics().samples
    assert (len(series["eddy_kafka_connected"]), len(series["eddy_journal_bytes"])) == (1, 3)

    assert [proxy.post(body, "/c").status for body in "xyz"] == [200] * 3
    await_bodies(mock_kafka, "c", ["x", "y", "z"])
    await_empty(proxy)
    assert (proxy.metrics()("eddy_kafka_connected"), proxy.metrics()("output_error")) == (2, 0)
    stop(proxy)


@pytest.mark.parametrize("end", [stop, crash])
def test_an_earlier_backlog_drains_without_a_request(eddy, mock_kafka, topics, end):
    mock_kafka.down()
    proxy = eddy(topics)
    assert [proxy.post(name, f"/{name}").status for name in "ac"] == [200, 200]
    assert proxy.is_ready()
    end(proxy)
    assert len(stranded(eddy, "--all")) == 2

    mock_kafka.up()
    proxy = eddy(topics)
    for name in "ac":
        await_bodies(mock_kafka, name, [name])
    await_empty(proxy)


def test_kills_during_an_outage_do_not_count_against_a_first_record(eddy, mock_kafka, topics):
    def attempts():
        return stranded(eddy, "--all")[0]["attempts"]

    mock_kafka.down()
    before = 0
    for kills in range(3):
        proxy = eddy(topics)
        if kills == 0:
            assert proxy.post("x", "/c").status == 200
        # Any other cause would come only after the record had waited for metadata.
        assert proxy.await_log("output failed")["error"] == "Kafka cannot be reached"
        eventually(lambda earlier=before: attempts() > earlier, "the journal to note the failure")
        crash(proxy)
        before = attempts()

    mock_kafka.up()
    proxy = eddy(topics)
    await_bodies(mock_kafka, "c", ["x"])
    await_empty(proxy)


def test_a_reload_hands_a_backlog_to_a_route_that_gets_no_request(eddy, mock_kafka, topics):
    nowhere = [f"127.0.0.1:{free_port()}"]
    proxy = eddy(routed(*[to_kafka(name, addresses=nowhere) for name in "ab"]))
    assert proxy.post("x", "/b").status == 200
    eddy.write(topics)
    assert proxy.reload() is None
    await_bodies(mock_kafka, "b", ["x"])
    await_empty(proxy)
    stop(proxy)


def test_a_retried_entry_wakes_an_idle_spool(eddy, upstream):
    config = routed(*map(to_upstream, "ab"))
    upstream.answer(Reply(400))
    proxy = eddy(config)
    assert proxy.post("x", "/b").status == 200
    await_metric(proxy, "eddy_journal_set_aside_entries", 1)
    stop(proxy)

    upstream.answer(Reply())
    proxy = eddy(config)
    await_metric(proxy, "eddy_journal_set_aside_entries", 1)
    journal(eddy, "retry", "--all")
    upstream.await_requests(2)
    assert [one.target for one in upstream.requests] == ["/b", "/b"]


@pytest.mark.parametrize(
    "tls", [{"root_cas_file": "missing.pem"}, {"root_cas": "-----BEGIN CERTIFICATE-----"}]
)
def test_a_producer_that_cannot_start_stops_the_start(eddy, mock_kafka, tls):
    done = eddy.run(routed(to_kafka("a"), to_kafka("b", tls={"enabled": True} | tls)))
    assert (done.returncode, "routes.1.archive.spool.output" in done.stderr) == (1, True)


def test_a_producer_that_cannot_start_fails_only_the_reload(eddy, mock_kafka):
    proxy = eddy(routed(to_kafka("a")))
    eddy.write(routed(to_kafka("a"), to_kafka("b", tls={"root_cas": "junk"})))
    assert all(proxy.reload() for _ in range(10))
    assert proxy.is_ready()


def test_a_producer_that_creates_its_topic_starts_with_the_pipeline(eddy, mock_kafka, topics):
    creates = {"custom_topic_creation": {"enabled": True}}
    proxy = eddy(routed(to_kafka("a", **creates), to_kafka("b", **creates)))
    await_metric(proxy, "eddy_kafka_connected", 2)
