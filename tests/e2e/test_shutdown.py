"""SIGTERM: fail /ready, drain, stop accepting, finish what was accepted, flush, exit."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Reply, assert_problem, eventually, stays
from hosting import Host, relay
from pipelines import ARCHIVE, ECHO, PROXY, PROXY_WITH_ARCHIVE

PATIENT = {"input.http_server.timeout": "1h", "shutdown_timeout": "1h"}


def await_closed_port(proxy):
    eventually(lambda: not proxy.is_listening(), "eddy to stop accepting")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=lambda stop: stop.name)
def test_idle_connections_do_not_hold_up_the_exit(eddy, stop):
    proxy = eddy(ECHO, {**PATIENT, "limits.idle_timeout": "1h", "limits.header_timeout": "1h"})
    silent, used = proxy.connect(), proxy.connect()
    assert used.post().status == 200
    proxy.process.send_signal(stop)
    assert proxy.wait() == 0
    assert silent.rest() == used.rest() == b""


def test_a_request_in_flight_gets_its_real_answer(eddy, upstream):
    upstream.hold()
    proxy = eddy(PROXY, PATIENT)
    caller = proxy.begin("hello")
    upstream.await_requests(1)
    proxy.terminate()
    await_closed_port(proxy)
    assert stays(caller.is_waiting)

    upstream.release()
    response = caller.response()
    assert (response.text, response.headers["Connection"]) == ("up:hello", "close")
    caller.close()
    assert proxy.wait() == 0


def test_a_request_whose_body_is_still_arriving_is_finished(eddy):
    proxy = eddy(ECHO, PATIENT)
    head = b"POST /post HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n"
    with proxy.connect().send(head) as caller:
        assert caller.response().status == 100
        proxy.terminate()
        await_closed_port(proxy)
        assert caller.send(b"body").response().text == "body"
    assert proxy.wait() == 0


def test_during_drain_delay_ready_fails_and_requests_are_served(eddy):
    proxy = eddy(ECHO, {"drain_delay": "2s"})
    start = time.monotonic()
    proxy.terminate()
    proxy.await_not_ready()
    assert proxy.get("/ping").status == 200
    assert proxy.post("hello").text == "hello"
    assert proxy.wait() == 0
    assert time.monotonic() - start >= 2


def test_under_load_every_accepted_request_is_answered_and_archived(eddy, kafka, upstream):
    def answer_slowly(request):
        time.sleep(0.005)
        return Reply(body=f"up:{request.text}")

    upstream.handler = answer_slowly
    proxy = eddy(PROXY_WITH_ARCHIVE, PATIENT)

    def call_until_turned_away(caller, connection):
        succeeded = []
        with connection:
            for body in (f"{caller}-{turn}" for turn in range(2000)):
                try:
                    response = connection.post(body)
                except ConnectionError:
                    return succeeded
                if response.status != 200:
                    assert_problem(response, 503)
                    return succeeded
                assert response.text == f"up:{body}"
                succeeded.append(body)
        raise AssertionError("eddy went on serving")

    with ThreadPoolExecutor(20) as pool:
        calls = [pool.submit(call_until_turned_away, n, proxy.connect()) for n in range(20)]
        upstream.await_requests(500)
        proxy.terminate()
    succeeded = sorted(body for call in calls for body in call.result())
    assert proxy.wait() == 0
    assert succeeded == sorted(upstream.bodies) == kafka.values()


def test_a_record_whose_caller_has_gone_is_flushed(eddy, mock_kafka):
    proxy = eddy(ARCHIVE, {"input.http_server.timeout": "100ms"})
    mock_kafka.fail_produce(*["NOT_ENOUGH_REPLICAS"] * 3)
    mock_kafka.delay(0.2)
    assert_problem(proxy.post("hello"), 504)
    proxy.terminate()
    assert proxy.wait() == 0
    mock_kafka.delay(0)
    assert mock_kafka.values() == ["hello"]


def test_kafka_being_down_does_not_spoil_an_idle_exit(eddy, mock_kafka):
    mock_kafka.down()
    proxy = eddy(ARCHIVE, PATIENT, ready=False)
    proxy.terminate()
    assert proxy.wait() == 0


def test_abandoning_a_request_is_a_failed_exit(eddy, upstream):
    upstream.hold()
    proxy = eddy(PROXY, {**PATIENT, "shutdown_timeout": "300ms"})
    caller = proxy.begin()
    upstream.await_requests(1)
    proxy.terminate()
    assert proxy.wait() > 0
    assert caller.rest()[:10] in (b"", b"HTTP/1.1 5")


def test_abandoning_a_message_that_is_being_retried_is_a_failed_exit(eddy, upstream):
    upstream.answer(Reply(503))
    config = "{input: {stdin: {}}, output: {http_client: {url: '${UPSTREAM}'}}}"
    proxy = eddy(config, {"shutdown_timeout": "300ms"})
    proxy.feed("stuck\n")
    upstream.await_requests(1)
    proxy.terminate()
    assert proxy.wait() > 0


@pytest.mark.parametrize(
    "source",
    [
        "stdin: {}",
        "generate: {mapping: root = 1, interval: 1h}",
        "generate: {mapping: root = 1, interval: ''}",
    ],
)
def test_an_endless_input_stops(eddy, source):
    proxy = eddy(f"input:\n  {source}\noutput:\n  drop: {{}}", {"shutdown_timeout": "1h"})
    proxy.terminate()
    assert proxy.wait() == 0


def test_shutdown_delay_keeps_the_process_after_its_input_has_ended(eddy):
    start = time.monotonic()
    done = eddy.run("{input: {stdin: {}}, output: {drop: {}}}", {"shutdown_delay": "500ms"})
    assert done.returncode == 0
    assert time.monotonic() - start >= 0.5


def test_unset_shutdown_timeout_follows_the_longest_timeout(eddy, upstream):
    """The cases share one wait, since it has to pass the 20 s that is the least."""
    host = Host(eddy).start()
    host.publish("slow", relay("/post"))
    upstream.hold()
    largest = eddy(relay("/post"), {"output.http_client.timeout": "2562047h47m16s"})
    replaced = eddy(relay("/post"))
    callers = [each.begin("hi") for each in (host.process, largest, replaced)]
    upstream.await_requests(4)
    eddy.write(PROXY)
    assert replaced.reload() is None
    fed = eddy("input: {stdin: {}}", {"output.http_client": {"url": upstream.url, "timeout": "1m"}})
    fed.feed("line\n")
    upstream.await_requests(5)

    servers = host.process, largest, replaced, fed
    for each in servers:
        each.terminate()
    assert stays(lambda: all(each.process.poll() is None for each in servers), seconds=23)
    upstream.release()
    assert [caller.response().text for caller in callers] == ["up:hi"] * 3
    assert [each.wait() for each in servers] == [0] * 4
