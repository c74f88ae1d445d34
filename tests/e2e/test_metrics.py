"""/metrics, the access log and trace headers. The harness checks the format of every scrape."""

import json
from datetime import datetime

import pytest

from gateways import CHUNKED, GATEWAY, await_rest, client, get, server
from harness import HANG_UP, Reply, assert_problem, chunk, eventually, free_port, in_parallel, stays
from harness.metrics import Metrics
from pipelines import ARCHIVE, ECHO, PROXY, mapped

REQUESTS = "eddy_http_requests_total"
LATENCY = "eddy_http_request_duration_seconds"
TRACE = {
    "traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
    "tracestate": "vendor=1",
}


def await_metric(proxy, expected, name, **labels):
    """A request is counted just after its response has left."""
    eventually(lambda: proxy.metrics()(name, **labels) >= expected, f"{name} {labels}")
    now = proxy.metrics()
    assert now(name, **labels) == expected
    return now


def access_lines(proxy, count):
    def lines():
        return [json.loads(line) for line in proxy.log.split("\n")[:-1] if line.startswith("{")]

    eventually(lambda: len(lines()) >= count, f"{count} lines of access log")
    return lines()


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.usefixtures("http_version")
def test_requests_are_counted_by_status_across_shards(eddy, upstream, threads):
    upstream.handler = lambda request: Reply(int(request.text))
    proxy = eddy(PROXY, threads=threads)
    in_parallel(8, lambda _: [proxy.post(status) for status in ["200"] * 9 + ["418"]])
    proxy.get("/post")
    proxy.get("/elsewhere")
    proxy.connect().send(b"not HTTP\r\n\r\n").response()
    now = await_metric(proxy, 83, f"{LATENCY}_count")
    counts = {status: now(REQUESTS, status=status) for status in (200, 418, 405, 404, 400)}
    assert counts == {200: 72, 418: 8, 405: 1, 404: 1, 400: 1}
    assert now(REQUESTS) == 83, "the service endpoints are not counted"
    assert now("input_received") == 80


@pytest.mark.usefixtures("http_version")
def test_a_timeout_and_a_hang_up_are_counted_and_timed(eddy, upstream):
    upstream.hold()
    proxy = eddy(GATEWAY, server(timeout="1s"))
    assert_problem(proxy.post(), 504)
    now = await_metric(proxy, 1, f"{LATENCY}_count")
    assert now(REQUESTS, status=504) == 1
    assert 1 <= now(f"{LATENCY}_sum") < 60
    buckets = now.samples[f"{LATENCY}_bucket"].items()
    assert {count for labels, count in buckets if float(dict(labels)["le"]) < 1} == {0}

    leaver = proxy.begin()
    upstream.await_requests(2)
    leaver.hang_up()
    await_metric(proxy, 1, REQUESTS, status=499)


@pytest.mark.usefixtures("http_version")
def test_each_component_is_counted_under_its_label_and_path(eddy, upstream):
    upstream.answer(Reply(), HANG_UP)
    labels = {"input.label": "door", "pipeline.processors.0.label": "sift", "output.label": "api"}
    proxy = eddy(mapped("root = if this.keep { this } else { deleted() }", PROXY), labels)
    bodies = ['{"keep": true}', '{"keep": false}', '{"keep": true}', "not JSON"]
    assert [proxy.post(body).status for body in bodies] == [200, 200, 502, 400]
    now = await_metric(proxy, 4, REQUESTS, label="door")
    assert now("input_received", label="door", path="root.input") == 4
    sift = {"label": "sift", "path": "root.pipeline.processors.0"}
    assert [now(f"processor_{what}", **sift) for what in ("received", "sent", "error")] == [4, 3, 1]
    assert now("eddy_processor_duration_seconds_count", **sift) == 4
    api = {"label": "api", "path": "root.output"}
    assert [now(f"output_{what}", **api) for what in ("sent", "error")] == [1, 2]
    assert now("eddy_output_duration_seconds_count", **api) >= 2


@pytest.mark.usefixtures("http_version")
def test_callers_cannot_add_series(eddy, upstream):
    proxy = eddy(GATEWAY)
    proxy.get("/")
    before = await_metric(proxy, 1, REQUESTS)
    for number in range(10):
        proxy.request(f"VERB{number}", f'/{number}"?q={number}', headers={"Host": f"h{number}"})
    after = await_metric(proxy, 11, REQUESTS)
    assert {name: set(series) for name, series in after.samples.items()} == {
        name: set(series) for name, series in before.samples.items()
    }


@pytest.mark.usefixtures("http_version")
def test_the_pool_is_visible(eddy, upstream):
    upstream.hold()
    proxy = eddy(GATEWAY, threads=1)
    callers = [proxy.begin("12345") for _ in range(3)]
    upstream.await_requests(3)
    now = proxy.metrics()
    assert now("eddy_upstream_requests_in_flight") == 3
    assert now("eddy_upstream_connections_idle") == 0
    assert now("eddy_buffered_bytes") == 15
    assert now("eddy_http_connections") >= 4

    upstream.release()
    assert [caller.response().status for caller in callers] == [200] * 3
    upstream.answer(HANG_UP, Reply())
    assert proxy.get("/").status == 200
    proxy.disconnect()
    await_rest(proxy)
    now = proxy.metrics()
    assert now("eddy_upstream_retries_total") == 1
    assert now("eddy_upstream_connections_opened_total") == len(upstream.used_connections) == 4
    assert now("eddy_upstream_connections_idle") == 3


@pytest.mark.usefixtures("http_version")
def test_the_kafka_queue_is_visible(eddy, mock_kafka):
    proxy = eddy(ARCHIVE, server(timeout="1m"))
    assert proxy.post().status == 200
    assert proxy.metrics()("eddy_kafka_connected") == 1
    mock_kafka.delay(1)
    callers = [proxy.begin() for _ in range(3)]
    eventually(lambda: proxy.metrics()("eddy_kafka_queued_records") > 0, "queued records")
    mock_kafka.delay(0)
    assert [caller.response().status for caller in callers] == [200] * 3
    eventually(lambda: proxy.metrics()("eddy_kafka_queued_records") == 0, "an empty queue")
    mock_kafka.down()
    eventually(lambda: proxy.metrics()("eddy_kafka_connected") == 0, "the loss to show")


def test_scrapes_under_load_are_well_formed_and_never_go_back(eddy):
    proxy = eddy(ECHO)

    def work(index):
        with proxy.connect() as caller:
            if index:
                return [caller.post().status for _ in range(300)]
            return [proxy.metrics()(REQUESTS) for _ in range(30)]

    totals, *_ = in_parallel(4, work)
    assert totals == sorted(totals)
    await_metric(proxy, 900, REQUESTS, status=200)


@pytest.mark.usefixtures("http_version")
def test_metrics_may_have_an_address_of_their_own(eddy, upstream):
    port = free_port()
    proxy = eddy(GATEWAY, {"metrics.address": f"127.0.0.1:{port}"})
    assert proxy.get("/metrics").text == "up:"
    private = proxy.client(port)
    eventually(lambda: Metrics(private.get("/metrics"))(REQUESTS) == 1, "the request's count")
    assert_problem(private.post(), 404)
    assert upstream.only_request.target == "/metrics"


def test_metrics_can_be_turned_off(eddy):
    assert_problem(eddy(ECHO, {"metrics.none": {}}).get("/metrics"), 404)


@pytest.mark.usefixtures("http_version")
def test_there_is_no_access_log_unless_asked_for(eddy, upstream):
    proxy = eddy(GATEWAY)
    proxy.get("/wanted")
    assert stays(lambda: "/wanted" not in proxy.log)


@pytest.mark.usefixtures("http_version")
def test_the_access_log_has_a_line_a_request_and_no_secret(eddy, upstream):
    upstream.answer(Reply(201, "hunter2"))
    proxy = eddy(GATEWAY, {"logger.access_log": True, "input.label": "door"})
    secrets = {"Authorization": "Bearer hunter2", "Cookie": "a=hunter2"}
    proxy.post("hunter2", "/orders?token=hunter2", secrets | TRACE)
    (line,) = access_lines(proxy, 1)
    assert datetime.fromisoformat(line.pop("time")).tzinfo
    assert line.pop("duration_ms") > line.pop("upstream_ms") > 0
    assert line == {
        "upstream": upstream.only_request.headers["Host"],
        "upstream_attempts": 1,
        "trace_id": TRACE["traceparent"].split("-")[1],
        "request_id": upstream.only_request.headers["X-Request-Id"],
        "route": "door",
        "method": "POST",
        "host": "127.0.0.1",
        "path": "/orders",
        "bytes_received": 7,
        "bytes_sent": 7,
        "status": 201,
        "remote_ip": "127.0.0.1",
        "traceparent": TRACE["traceparent"],
    }
    assert "hunter2" not in proxy.log


@pytest.mark.usefixtures("http_version")
def test_the_access_log_holds_refusals_and_stays_json_whatever_is_sent(eddy):
    proxy = eddy(ECHO, {"logger.access_log": True})
    responses = [
        proxy.get("/%22%0A%5C%FF", {"traceparent": '\xff"'}),
        proxy.get("/post"),
        proxy.connect().send(b"\xff\r\n\r\n").response(),
    ]
    logged = {line["request_id"]: line["status"] for line in access_lines(proxy, 3)}
    assert logged == {response.headers["X-Request-Id"]: response.status for response in responses}
    assert (eddy.folder / f"{proxy.port}.stderr").read_text(encoding="utf-8") == proxy.log


@pytest.mark.usefixtures("http_version")
def test_access_lines_from_several_shards_stay_whole(eddy):
    proxy = eddy(ECHO, {"logger.access_log": True}, threads=4)
    in_parallel(8, lambda _: [proxy.post() for _ in range(50)])
    assert len({line["request_id"] for line in access_lines(proxy, 400)}) == 400


def test_a_stream_is_logged_when_it_ends(eddy, upstream):
    upstream.take_over()
    proxy = eddy(GATEWAY, {"logger.access_log": True})
    caller = proxy.connect().send(get("/events"))
    call = upstream.next_call().send_head(CHUNKED)
    assert caller.head().status == 200
    assert stays(lambda: "/events" not in proxy.log)
    call.send(chunk(""))
    assert access_lines(proxy, 1)[0]["duration_ms"] >= 300


@pytest.mark.parametrize("forwards", [True, False])
@pytest.mark.usefixtures("http_version")
def test_trace_headers_are_passed_on(eddy, upstream, forwards):
    proxy = eddy(mapped('root = "rewritten"', GATEWAY), client(forward_request=forwards))
    proxy.post(headers=TRACE)
    assert {name: upstream.only_request.headers[name] for name in TRACE} == TRACE
