"""SIGHUP replaces the pipeline without failing a request, or leaves it as it is."""

import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateways import CHUNKED, GATEWAY, get, length
from harness import (
    BINARY,
    assert_problem,
    chunk,
    eventually,
    free_port,
    peak_memory,
    request_bytes,
    stays,
)
from pipelines import ARCHIVE, ECHO, PROXY, PROXY_WITH_ARCHIVE, mapped


def edition(name, pipeline=ECHO):
    return mapped(f'root = "{name}:" + content().string()', pipeline)


def listening_on(port, name):
    return edition(name, ECHO.replace("{}", f'{{address: "127.0.0.1:{port}"}}', 1))


def generation(proxy):
    return proxy.get("/version").json()["config_generation"]


def test_a_reload_takes_effect_on_open_connections_too(eddy):
    proxy = eddy(edition("old"))
    caller = proxy.connect()
    assert (caller.post().text, generation(proxy)) == ("old:", 1)
    eddy.write(edition("new"))
    assert proxy.reload() is None
    assert (caller.post().text, proxy.post().text, generation(proxy)) == ("new:", "new:", 2)
    proxy.await_log_line("reloaded")
    eventually(lambda: proxy.metrics()("eddy_http_requests_total") == 3, "the count to go on")


def test_reloads_under_load_fail_no_request_and_lose_no_record(eddy, upstream, mock_kafka):
    proxy = eddy(edition(0, PROXY_WITH_ARCHIVE), {"input.http_server.timeout": "1m"})
    done = threading.Event()

    def call(index):
        # Half of them keep a connection, and half make a new one each time.
        caller, answered = proxy.connect() if index % 2 else proxy, []
        while not done.is_set() and len(answered) < 5000:
            body = f"{index}-{len(answered)}"
            response = caller.post(body)
            assert (response.status, response.text.split(":")[-1]) == (200, body)
            answered.append(response.text.removeprefix("up:"))
        return answered

    with ThreadPoolExecutor(6) as pool:
        calling = [pool.submit(call, index) for index in range(6)]
        try:
            for number in range(1, 7):
                upstream.await_requests(len(upstream.requests) + 30)
                eddy.write(edition(number, PROXY_WITH_ARCHIVE))
                assert proxy.reload() is None
            upstream.await_requests(len(upstream.requests) + 30)
        finally:
            done.set()
            answered = sorted(body for one in calling for body in one.result())
    assert {body[0] for body in answered} == set("0123456")
    assert sorted(upstream.bodies) == mock_kafka.values() == answered


def test_what_is_under_way_ends_on_the_old_pipeline(eddy, upstream, second_upstream):
    upstream.take_over()
    proxy = eddy(GATEWAY)
    waiting = proxy.connect().send(get())
    unanswered = upstream.next_call()
    streaming = proxy.connect().send(get())
    stream = upstream.next_call().send_head(CHUNKED)
    uploading = proxy.connect().send(request_bytes(chunk("a"), headers=CHUNKED))
    upload = upstream.next_call()

    eddy.write(GATEWAY.replace("UPSTREAM", "SECOND_UPSTREAM"))
    assert proxy.reload() is None
    assert proxy.post("new").text == "up:new"
    unanswered.send_head(length(3)).send(b"old")
    stream.send(chunk("old") + chunk(""))
    uploading.send(chunk("b") + chunk(""))
    assert upload.body() == b"ab"
    upload.send_head(length(3)).send(b"old")
    assert [caller.response().text for caller in (waiting, streaming, uploading)] == ["old"] * 3
    assert all(call.is_dropped() for call in (unanswered, stream, upload)), "the old pool stays"


def test_an_input_may_move_to_another_address(eddy):
    old, new = free_port(), free_port()
    proxy = eddy(listening_on(old, "old"))
    unfinished = proxy.client(old).connect()
    unfinished.send(request_bytes(headers={"Expect": "100-continue", **length(2)}))
    assert unfinished.response().status == 100
    eddy.write(listening_on(new, "new"))
    assert proxy.reload() is None
    assert proxy.client(new).post().text == "new:"
    assert not proxy.client(old).is_listening()
    assert unfinished.send(b"hi").response().text == "old:hi"
    assert unfinished.rest() == b""

    eddy.write(listening_on(old, "back"))
    assert proxy.reload() is None
    assert proxy.client(old).post().text == "back:"


def test_a_reload_may_turn_tls_on_and_then_no_plain_request_is_served(eddy, authority):
    port, identity = free_port(), authority.issue()
    proxy = eddy(listening_on(port, "plain"))
    earlier = proxy.client(port).connect()
    assert earlier.post().text == "plain:"
    files = (
        f"cert_file: {identity.cert}, key_file: {identity.key}, client_ca_file: {authority.cert}"
    )
    eddy.write(listening_on(port, "secure").replace("{address", f"{{{files}, address"))
    assert proxy.reload() is None
    context = authority.client_context(authority.issue("ada"))
    assert proxy.client(port, context).post().text == "secure:"
    # A connection from before has shown no certificate, so the new pipeline is not for it.
    try:
        answer = earlier.post().text
    except ConnectionError:
        answer = "closed"
    assert answer != "secure:"


BAD = {
    "not YAML": ("input: [", "pipeline.yaml:"),
    "unknown field": (ECHO.replace("{}", "{pth: /a}", 1), "pth"),
    "bad mapping": (mapped("root = ("), "pipeline.yaml:"),
    "missing certificate": (
        ECHO.replace("{}", "{address: '127.0.0.1:0', cert_file: absent.pem, key_file: k.pem}", 1),
        "absent.pem",
    ),
    "no file": (None, "pipeline.yaml"),
    "empty file": ("", "pipeline.yaml"),
}


@pytest.mark.parametrize(("text", "logged"), BAD.values(), ids=BAD)
def test_a_bad_file_leaves_the_old_pipeline_serving_and_says_so(eddy, text, logged):
    proxy = eddy(edition("old"))
    (eddy.folder / "pipeline.yaml").unlink()
    if text is not None:
        eddy.write(text)
    assert proxy.reload()
    assert (proxy.post().text, generation(proxy), proxy.is_ready()) == ("old:", 1, True)
    assert proxy.await_log("reload failed")["level"] == "error"
    proxy.await_log_line(logged)

    eddy.write(edition("new"))
    assert proxy.reload() is None
    assert (proxy.post().text, generation(proxy)) == ("new:", 2)


def test_a_taken_address_fails_the_reload_and_frees_the_others(eddy):
    proxy = eddy(edition("old"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        spare, port = free_port(), taken.getsockname()[1]
        eddy.write(listening_on(spare, "new") + f"    metrics: {{address: '127.0.0.1:{port}'}}\n")
        assert proxy.reload()
    assert str(port) in proxy.await_log_line("reload failed")
    assert proxy.post().text == "old:"
    assert not proxy.client(spare).is_listening()


def test_a_working_pipeline_is_not_replaced_by_one_that_cannot_connect(eddy, mock_kafka):
    proxy = eddy(edition("old"))
    mock_kafka.down()
    eddy.write(ARCHIVE)
    assert proxy.reload()
    assert proxy.post().text == "old:"


def test_new_limits_apply_and_the_budget_spans_both_pipelines(eddy, upstream):
    budget = "    limits: {max_buffered_bytes: 100KB}\n"
    upstream.hold()
    proxy = eddy(PROXY + budget, {"input.http_server.timeout": "1m"})
    held = proxy.begin(bytes(60_000))
    upstream.await_requests(1)
    eddy.write(ECHO + budget.replace("}", ", max_header_bytes: 1KB}"))
    assert proxy.reload() is None
    assert_problem(proxy.post(headers={"X-Big": "a" * 2000}), 431)
    assert proxy.metrics()("eddy_buffered_bytes") == 60_000
    assert_problem(proxy.post(bytes(60_000)), 503)
    upstream.release()
    assert held.response().status == 200


def test_many_reloads_leave_nothing_behind(eddy, upstream, mock_kafka):
    proxy = eddy(PROXY_WITH_ARCHIVE)

    def use():
        assert [proxy.post().status for _ in range(2)] == [200, 200]
        return proxy.descriptor_count(), proxy.thread_count()

    assert proxy.reload() is None
    descriptors, threads = use()
    for _ in range(10):
        assert proxy.reload() is None
        use()
    eventually(lambda: proxy.descriptor_count() <= descriptors, "the descriptors to be closed")
    eventually(lambda: proxy.thread_count() <= threads, "the threads to end")


@pytest.mark.measures_memory
def test_memory_stays_flat_over_many_reloads(eddy):
    names = ", ".join(f"{letter}{'x' * 250_000}" for letter in "abcd")
    proxy = eddy(f"{ECHO}    credential_names: [{names}]\n")

    def peak_after(reloads):
        for _ in range(reloads):
            assert proxy.reload() is None
        return peak_memory(proxy.process.pid)

    settled = peak_after(30)
    assert peak_after(100) - settled < 50e6


def test_a_request_whose_head_spans_reloads_gets_the_new_limits(eddy):
    proxy = eddy(edition("old"), {"limits.header_timeout": "1m"})
    request = request_bytes("a" * 2000)
    # The answer to the first shows that eddy has read the start of the second.
    caller = proxy.connect().send(request + request[:10])
    assert caller.response().status == 200
    eddy.write(edition("new") + "    limits: {max_body_bytes: 1KB}\n")
    assert [proxy.reload() for _ in range(3)] == [None] * 3
    assert_problem(caller.send(request[10:]).response(), 413)


@pytest.fixture
def stalled_url():
    """A server whose queue is full, so that connecting to it hangs."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener:
        host, port = listener.getsockname()
        with socket.create_connection((host, port)):
            yield f"http://{host}:{port}"


def test_the_old_pipelines_health_checks_stop_while_one_still_connects(eddy, upstream, stalled_url):
    checks = f"""upstreams: ["${{UPSTREAM}}", "{stalled_url}"]
        health_check: {{interval: 10ms, timeout: 1m}}
        url:"""
    proxy = eddy(GATEWAY.replace("url:", checks))
    upstream.await_requests(2)
    eddy.write(GATEWAY)
    assert proxy.reload() is None

    def quiet():
        count = len(upstream.requests)
        return stays(lambda: len(upstream.requests) == count)

    eventually(quiet, "the checks to stop")


def test_a_burst_of_signals_ends_on_the_last_file_and_sigterm_still_works(eddy):
    proxy = eddy(edition(0))
    for number in range(1, 21):
        (eddy.folder / eddy.write(edition(number), "next.yaml")).rename(
            eddy.folder / "pipeline.yaml"
        )
        proxy.process.send_signal(signal.SIGHUP)
    eventually(lambda: proxy.post().text == "20:", "the last file to serve")
    proxy.process.send_signal(signal.SIGHUP)
    proxy.terminate()
    assert proxy.wait() == 0


def test_a_signal_during_the_first_read_of_the_config_is_kept_for_later(eddy):
    port, config = free_port(), eddy.folder / "pipeline.yaml"
    old = (eddy.folder / eddy.write(edition("old"), "old.yaml")).read_text()
    os.mkfifo(config)
    command = [str(BINARY), "run", "-s", f"http.address=127.0.0.1:{port}", config.name]
    proxy = eddy.spawn(command, port)
    # Opening waits until eddy reads.
    with config.open("w") as first_read:
        first_read.write(old)
        first_read.flush()
        (eddy.folder / eddy.write(edition("new"), "new.yaml")).rename(config)
        proxy.process.send_signal(signal.SIGHUP)
    proxy.await_listening()
    eventually(lambda: proxy.post().text == "new:", "the new file to serve")


def test_stdin_loses_no_line_across_a_reload(eddy):
    def config(name):
        return edition(name, "    input: {stdin: {}}\n")

    proxy = eddy(config("old"))
    proxy.feed("one\ntw")
    eventually(lambda: proxy.stdout == "old:one\n", "the first line")
    eddy.write(config("new"))
    assert proxy.reload() is None
    proxy.await_log_line("reloaded")
    proxy.feed("o\nthree\n")
    proxy.end_input()
    assert proxy.wait() == 0
    assert [line[4:] for line in proxy.stdout.split()] == ["one", "two", "three"]
