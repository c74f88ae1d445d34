"""Callers that speak HTTP/2, in front of an upstream that speaks HTTP/1.1."""

import json
import subprocess

import pytest

from gateways import GATEWAY, limits, secure_gateway, server
from harness import Reply, assert_problem, chunk, eventually, peak_memory, stays
from harness.http2 import Http2Caller, Stream
from harness.system import PATIENCE
from pipelines import ECHO, PROXY

PROTOCOL_ERROR, INTERNAL_ERROR, REFUSED_STREAM, CANCEL, ENHANCE_YOUR_CALM = 1, 2, 7, 8, 11
PSEUDO = [(":method", "POST"), (":scheme", "http"), (":authority", "a.test"), (":path", "/post")]


def test_streams_are_answered_in_any_order(eddy, upstream):
    upstream.hold("slow")
    with Http2Caller(eddy(GATEWAY).port) as caller:
        slow = caller.request(body="slow")
        others = [caller.request(body=str(n)) for n in range(50)]
        assert [one.response().text for one in others] == [f"up:{n}" for n in range(50)]
        assert slow.headers is None
        upstream.release()
        assert slow.response().text == "up:slow"


def test_tls_chooses_the_version_by_alpn(eddy, upstream, authority):
    proxy, port = secure_gateway(eddy, authority.issue())
    with Http2Caller(port, authority.client_context()) as caller:
        assert caller.request(body="x" * 500_000).response().text == "up:" + "x" * 500_000
    assert upstream.only_request.headers["X-Forwarded-Proto"] == "https"
    old = authority.client_context()
    old.set_alpn_protocols(["http/1.1"])
    assert proxy.client(port, old).post("hi").text == "up:hi"


def test_a_preface_may_arrive_in_pieces(eddy):
    connection = eddy(ECHO).connect()
    for byte in b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n":
        assert stays(connection.send(bytes([byte])).is_waiting, 0.01) or byte in b"\r\nSM"
    assert connection.read(9)[3] == 4, "a SETTINGS frame"


def test_the_head_is_translated_for_http1(eddy, upstream):
    fields = [("cookie", "a=1"), ("x-many", "1"), ("cookie", "b=2"), ("x-many", "2")]
    with Http2Caller(eddy(GATEWAY).port) as caller:
        upstream.answer(Reply(200, "ok", [("Connection", "X-Hop"), ("X-Hop", "1"), ("X-Up", "1")]))
        response = caller.open([*PSEUDO, ("host", "A.test:80"), *fields], end=True).response()
    sent = upstream.only_request.headers
    assert (sent["Cookie"], sent.all("X-Many")) == ("a=1; b=2", ["1", "2"])
    assert (sent["X-Forwarded-Host"], sent["Via"]) == ("a.test", "2.0 eddy")
    assert {name for name, _ in response.headers.fields} == {"x-up", "date", "content-length"}


@pytest.mark.parametrize(
    "fields",
    [
        [*PSEUDO, ("x-a", "1\r\nX-Smuggled: 1")],
        [*PSEUDO, ("x-a: 1\r\nx-smuggled", "1")],
        [*PSEUDO, ("x-a", "\0")],
        [*PSEUDO, ("x-a", " 1")],
        [*PSEUDO, ("transfer-encoding", "chunked")],
        [*PSEUDO, ("connection", "x-a")],
        [*PSEUDO, ("te", "gzip")],
        [*PSEUDO, ("content-length", "1"), ("content-length", "2")],
        [*PSEUDO, ("content-length", "3")],
        [*PSEUDO, ("content-length", "9")],
        [*PSEUDO[:3], (":path", "/a HTTP/1.1\r\nX-Smuggled: 1")],
        [*PSEUDO[:3], (":path", "/a b")],
        [(":method", "GET /other"), *PSEUDO[1:]],
        [*PSEUDO, (":path", "/other")],
        PSEUDO[:3],
    ],
    ids=lambda fields: ascii(fields[-1]),
)
def test_a_malformed_request_is_reset_and_never_forwarded(eddy, upstream, fields):
    with Http2Caller(eddy(GATEWAY).port) as caller:
        assert caller.open(fields).send("12345", end=True).await_reset() == PROTOCOL_ERROR
        assert caller.request(body="next").response().status == 200
    assert upstream.bodies == ["next"]


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ([*PSEUDO, ("host", "other.test")], 400, "differs from :authority"),
        ([*PSEUDO[:3], (":path", "/a/../b")], 400, ".. segment"),
        ([PSEUDO[0], (":scheme", "ftp"), *PSEUDO[2:]], 400, "scheme"),
        ([*PSEUDO, ("expect", "more")], 417, "100-continue"),
        ([*PSEUDO, *[("x-big", "x" * 1000)] * 40], 431, "max_header_bytes"),
        ([*PSEUDO[:3], (":path", "/" + "x" * 40_000)], 414, "max_header_bytes"),
        ([(":method", "CONNECT"), (":authority", "a.test:443")], 501, ""),
    ],
    ids=lambda one: str(one)[:12],
)
def test_a_bad_request_gets_its_cause(eddy, upstream, fields, status, cause):
    with Http2Caller(eddy(GATEWAY).port) as caller:
        problem = assert_problem(caller.open(fields, end=True).response(), status)
        assert cause in problem.get("detail", "")
        assert caller.request(body="next").response().status == 200
    assert upstream.bodies == ["next"]


def test_a_header_list_that_unpacks_to_megabytes_is_reset(eddy):
    with Http2Caller(eddy(ECHO).port) as caller:
        stream = caller.open([*PSEUDO, *[("x-big", "x" * 3000)] * 3000], end=True)
        assert stream.await_reset() == ENHANCE_YOUR_CALM
        assert caller.request(body="next").response().text == "next"


def test_informational_responses_come_first(eddy, upstream):
    upstream.take_over()
    with Http2Caller(eddy(GATEWAY).port) as caller:
        stream = caller.begin(headers={"Expect": "100-continue", "Content-Length": "2"})
        caller.until(lambda: stream.informational)
        stream.send("hi", end=True)
        call = upstream.next_call()
        assert call.body() == b"hi"
        call.send_head({"Link": "</a.css>"}, 103).finish(Reply(200, "done"))
        assert stream.response().text == "done"
        assert [head[":status"] for head in stream.informational] == ["100", "103"]


def test_a_reset_cancels_only_its_own_request(eddy, upstream):
    upstream.take_over()
    proxy = eddy(GATEWAY)
    with Http2Caller(proxy.port) as caller:
        leaving = caller.request("GET", "/leaving")
        first = upstream.next_call()
        staying = caller.request("GET", "/staying")
        second = upstream.next_call()
        leaving.reset()
        assert first.is_dropped()
        second.finish(Reply(200, "here"))
        assert staying.response().text == "here"
    assert proxy.metrics()("eddy_http_requests_total", status="499") == 1


def test_each_stream_has_its_own_deadline(eddy, upstream):
    upstream.hold("slow")
    with Http2Caller(eddy(PROXY, server(timeout="300ms")).port) as caller:
        assert_problem(caller.request(body="slow").response(), 504)
        assert caller.request(body="fast").response().text == "up:fast"


def test_a_response_that_breaks_off_is_reset(eddy, upstream):
    upstream.take_over()
    with Http2Caller(eddy(GATEWAY).port) as caller:
        stream = caller.request("GET")
        call = upstream.next_call().send_head({"Transfer-Encoding": "chunked"}).send(chunk("half"))
        caller.until(lambda: stream.body == b"half")
        call.hang_up()
        call.over.set()
        assert (stream.await_reset(), stream.ended) == (INTERNAL_ERROR, False)


def test_curl_gets_an_early_response(eddy):
    (eddy.folder / "large").write_bytes(bytes(20_000_000))
    curl = ["curl", "-sS", "--http2-prior-knowledge", "--data-binary", f"@{eddy.folder}/large"]
    answer = subprocess.check_output(
        [*curl, f"127.0.0.1:{eddy(ECHO).port}/missing"], timeout=PATIENCE
    )
    assert json.loads(answer)["status"] == 404


def test_an_early_response_ends_the_upload(eddy):
    with Http2Caller(eddy(ECHO).port) as caller:
        stream = caller.begin(target="/missing").send("x" * 2_000_000)
        assert (stream.response().status, stream.await_reset()) == (404, 0)
        assert caller.request(body="next").response().text == "next"


def test_a_stalled_download_holds_up_no_other_stream(eddy, upstream):
    upstream.take_over("/large")
    with Http2Caller(eddy(GATEWAY).port) as caller:
        stalled = caller.request("GET", "/large")
        stalled.reads = False
        call = upstream.next_call().send_head({"Content-Length": str(200_000_000)})
        assert call.send_until_blocked(200_000_000) < 20_000_000
        assert caller.request(body="x" * 300_000).response().text == "up:" + "x" * 300_000
        stalled.reset()
        assert call.is_dropped()


def test_a_stalled_upload_holds_up_no_other_stream(eddy, upstream):
    upstream.take_over("/large")
    with Http2Caller(eddy(GATEWAY).port) as caller:
        stalled, sent = caller.begin(target="/large"), 0

        def probe():
            assert caller.request(body="x" * 70_000).response().status == 200
            return stalled.window() == 0

        while not stays(probe):
            sent += (room := stalled.window())
            stalled.send(bytes(room))
            assert sent < 20_000_000


@pytest.mark.parametrize("direction", ["up", "down"])
def test_200_mb_pass_in_flat_memory(eddy, upstream, direction):
    upstream.take_over()
    proxy = eddy(GATEWAY)
    before, size = peak_memory(proxy.process.pid), 200_000_000
    curl = ["curl", "-sS", "--http2-prior-knowledge", f"http://127.0.0.1:{proxy.port}/large"]
    if direction == "up":
        with (eddy.folder / "zeros").open("wb") as zeros:
            zeros.truncate(size)
        curl += ["-T", eddy.folder / "zeros"]
    counting = ["-o", "/dev/null", "-w", "%{http_version} %{size_download}"]
    with subprocess.Popen([*curl, *counting], stdout=subprocess.PIPE, text=True) as client:
        call = upstream.next_call()
        if direction == "up":
            assert call.body_summary()[0] == size
            call.finish(Reply())
        else:
            call.send_head({"Content-Length": str(size)}).send_noise(200, chunked=False)
        assert client.communicate(timeout=PATIENCE)[0] == f"2 {size if direction == 'down' else 0}"
    assert peak_memory(proxy.process.pid) - before < 20_000_000


def test_streams_past_the_limit_are_refused(eddy, upstream):
    upstream.hold()
    with Http2Caller(eddy(GATEWAY, limits(max_streams=3)).port) as caller:
        streams = [caller.request(body=str(n)) for n in range(4)]
        assert streams.pop().await_reset() == REFUSED_STREAM
        upstream.release()
        assert [one.response().status for one in streams] == [200] * 3


def test_work_counts_until_the_pipeline_ends_it(eddy, upstream):
    # A copy whose response is ignored goes on when its caller leaves.
    upstream.hold()
    copying = limits(max_streams=2) | {"output.http_client.propagate_response": False}
    with Http2Caller(eddy(GATEWAY, copying).port) as caller:
        for n in range(4):
            stream = caller.request(body=str(n))
            upstream.await_requests(n + 1)
            stream.reset()
        caller.request("GET", "/ping").await_reset()
        assert caller.request(body="more").await_reset() == REFUSED_STREAM
        upstream.release()

        def accepted():
            stream = caller.request(body="later")
            caller.until(lambda: stream.ended or stream.reset_code)
            return stream.ended

        eventually(accepted, "room for a request")
    assert "more" not in upstream.bodies


@pytest.mark.parametrize(
    "frame", [(6, 0, 0, bytes(8)), (4, 0, 0, b""), (0, 0, 1, b"")], ids=["ping", "settings", "data"]
)
def test_a_flood_of_empty_frames_ends_only_its_connection(eddy, frame):
    proxy = eddy(ECHO)
    with Http2Caller(proxy.port) as caller:
        caller.begin()
        caller.h2.local_settings.acknowledge = dict

        def send(count):
            for _ in range(count):
                caller.send_frame(*frame)

        send(500)
        assert caller.request("GET", "/ping").response().status == 200
        send(5000)
        caller.await_close()
        assert [code for _, code in caller.goaways] == [ENHANCE_YOUR_CALM]
    assert proxy.post("fine").text == "fine"


def test_resets_past_the_limit_end_the_connection(eddy):
    with Http2Caller(eddy(ECHO, limits(max_stream_resets=10)).port) as caller:
        for _ in range(100):
            caller.begin().reset()
        caller.await_close()
        assert caller.goaways[0][0] < 199


def test_a_stream_whose_id_was_skipped_ends_the_connection(eddy):
    with Http2Caller(eddy(ECHO).port) as caller:
        Stream(caller, 5).send_head(PSEUDO)
        caller.send_frame(1, 5, 3, b"\x82\x86\x84\x01\x01a")
        caller.await_close()
        assert [code for _, code in caller.goaways] == [PROTOCOL_ERROR]


def test_a_header_block_that_never_ends_closes_the_connection(eddy):
    with Http2Caller(eddy(ECHO, limits(header_timeout="200ms")).port) as caller:
        caller.send_frame(1, 0, 1, b"\x83")
        caller.await_close()
        assert caller.has_settings


def test_an_idle_connection_is_closed_in_good_order(eddy):
    with Http2Caller(eddy(ECHO, limits(idle_timeout="200ms")).port) as caller:
        assert caller.request(body="x").response().status == 200
        caller.await_close()
        assert caller.goaways == [(2**31 - 1, 0), (1, 0)]


def test_a_response_that_is_never_taken_is_reset(eddy):
    with Http2Caller(eddy(ECHO, limits(idle_timeout="500ms")).port) as caller:
        stream = caller.begin()
        stream.reads = False
        assert stream.send("x" * 200_000, end=True).await_reset() == CANCEL


def test_callers_that_never_read_give_way_when_memory_is_short(eddy):
    proxy = eddy(ECHO, limits(max_buffered_bytes="4MiB"))
    with Http2Caller(proxy.port) as caller:
        streams = []
        for _ in range(4):
            streams.append(caller.begin(headers={"Content-Length": "1000000"}))
            streams[-1].reads = False
            streams[-1].send("x" * 1_000_000, end=True).head()
        caller.until(lambda: any(one.reset_code == ENHANCE_YOUR_CALM for one in streams))
    assert proxy.metrics()("eddy_http_connections_shed_total", reason="slow") >= 1


def test_a_shutdown_fails_no_stream(eddy, upstream):
    upstream.hold()
    proxy = eddy(GATEWAY)
    with Http2Caller(proxy.port) as caller:
        first = caller.request(body="first")
        upstream.await_requests(1)
        proxy.terminate()
        caller.until(lambda: len(caller.goaways) == 2)
        upstream.release()
        assert first.response().text == "up:first"
        caller.await_close()
    assert proxy.wait() == 0


def test_the_end_of_a_shutdown_answers_what_is_left(eddy, upstream):
    upstream.hold()
    proxy = eddy(GATEWAY, {"shutdown_timeout": "300ms"})
    with Http2Caller(proxy.port) as caller:
        streams = [caller.request(body=str(n)) for n in range(3)]
        upstream.await_requests(3)
        proxy.terminate()
        assert [one.response().status for one in streams] == [503] * 3
    proxy.wait()


def test_reloads_fail_no_stream(eddy, upstream):
    proxy = eddy(GATEWAY)
    load = ["h2load", "-n", "3000", "-c", "2", "-m", "10", f"http://127.0.0.1:{proxy.port}/a"]
    with subprocess.Popen(load, stdout=subprocess.PIPE, text=True) as client:
        while client.poll() is None:
            assert proxy.reload() is None
        assert "3000 2xx" in client.communicate()[0]


def test_the_archive_names_the_version(eddy, upstream):
    route = {"path": "/", "proxy": "${UPSTREAM}", "archive": {"file": {"path": "records.jsonl"}}}
    with Http2Caller(eddy(json.dumps({"routes": [route]})).port) as caller:
        caller.request(body="hi", headers={"X-Note": "1"}).response()
    (record,) = eddy.json_lines("records.jsonl")
    assert (record["request"]["protocol"], record["request"]["body"]) == ("HTTP/2", "hi")
