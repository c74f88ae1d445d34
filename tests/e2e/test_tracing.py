"""Spans, as a collector gets them, and the trace context that eddy passes on."""

import time
from contextlib import closing

import pytest

from collector import Collector, outline
from grpc_service import Service, channel_to
from harness import Reply, eventually, free_port, in_parallel
from harness.kafka import NewRecord
from harness.system import PATIENCE
from hosting import Host

TRACE = "0af7651916cd43dd8448eb211c80319c"
CALLER = "b7ad6b7169203331"
SAMPLED = {"traceparent": f"00-{TRACE}-{CALLER}-01", "tracestate": "vendor=a"}
PROXY = "routes: [{path: /post, proxy: '${UPSTREAM}'}]"
ECHO = "input: {http_server: {}}\noutput: {sync_response: {}}"


@pytest.fixture
def collector():
    with closing(Collector()) as server:
        yield server


def of_kind(spans, kind):
    return [one for one in spans if one.kind == kind]


def dropped(proxy, reason):
    return proxy.metrics()("eddy_spans_dropped_total", reason=reason)


def test_spans_nest_as_the_config_does(collector, eddy, upstream):
    config = """
        input: {http_server: {path: "/orders/{id}"}}
        pipeline:
          processors:
            - try: [{label: check, mapping: 'root = throw("no " + content().string())'}]
            - catch: [{mapping: 'root = tracing_id()'}]
        output:
          broker:
            outputs: [{http_client: {url: "${UPSTREAM}/hook"}}, {drop: {}}]
    """
    upstream.answer(Reply())
    proxy = eddy(config, **collector.variables, OTEL_SERVICE_NAME="shop")
    assert proxy.post("x", "/orders/7", SAMPLED).status == 200

    spans = collector.await_spans(9)
    outputs = ("broker", [("http_client", ["POST"]), "drop"])
    steps = [("try", ["check"]), ("catch", ["mapping"]), outputs]
    assert outline(spans, CALLER) == [("POST /orders/{id}", steps)]
    assert {(one.trace, one.state) for one in spans} == {(TRACE, "vendor=a")}
    assert {one.name for one in spans if one.error is not None} == {"try", "check"}
    (server,), (client,) = of_kind(spans, "server"), of_kind(spans, "client")
    assert server.resource["service.name"] == "shop"
    assert server.attributes["url.path"] == "/orders/7"
    assert server.attributes["http.response.status_code"] == 200
    assert client.attributes["server.port"] == upstream.port
    assert server.start <= client.start < client.end <= server.end
    assert abs(server.start / 1e9 - time.time()) < 600
    sent = upstream.only_request
    assert sent.headers.all("traceparent") == [client.traceparent]
    assert sent.headers.all("tracestate") == ["vendor=a"]
    assert sent.text == TRACE
    assert collector.requests[0].target == "/v1/traces"


def test_each_attempt_is_a_span(collector, eddy, upstream):
    upstream.answer(Reply(503), Reply())
    output = "{http_client: {url: '${UPSTREAM}', verb: PUT, retries: 1, retry_period: 1ms}}"
    proxy = eddy(f"input: {{http_server: {{}}}}\noutput: {output}", **collector.variables)
    assert proxy.post("x").status == 200
    first, second = of_kind(collector.await_spans(4), "client")
    assert first.attributes["error.type"] == "503"
    assert (second.error, second.attributes["http.request.resend_count"]) == (None, 1)
    sent = [one.headers["traceparent"] for one in upstream.requests]
    assert sent == [first.traceparent, second.traceparent]


def test_only_a_5xx_fails_the_servers_span(collector, eddy):
    proxy = eddy(
        PROXY, **collector.variables, UPSTREAM=f"http://127.0.0.1:{free_port()}", ready=False
    )
    assert proxy.get("/missing").status == 404
    assert proxy.post("x").status >= 502
    proxy.terminate()
    assert proxy.wait() == 0
    errors = {one.name: one.error for one in of_kind(collector.spans(), "server")}
    assert errors.pop("GET") is None
    assert errors.pop("POST /post")
    assert not errors


def test_no_credential_reaches_a_span(collector, eddy, upstream):
    config = """
        input: {http_server: {path: "/in/{token}"}}
        pipeline: {processors: [{mapping: 'root = this.a.number()'}, {catch: []}]}
        output: {http_client: {url: "http://user:hush-1@127.0.0.1:${PORT_2}/hush-2?key=hush-3"}}
    """
    proxy = eddy(config, **collector.variables, PORT_2=upstream.port)
    headers = {"Authorization": "Bearer hush-4", "Cookie": "a=hush-5"}
    assert proxy.post('{"a": "hush-6"}', "/in/hush-7?q=hush-8", headers).status == 200
    assert "hush" not in repr(collector.await_spans(5))


def test_without_a_tracer_the_callers_context_passes(collector, eddy, upstream):
    proxy = eddy(PROXY + "\ntracer: {none: {}}", **collector.variables)
    proxy.post("x", headers=SAMPLED)
    proxy.post("x")
    sent = [one.headers.all("traceparent") for one in upstream.requests]
    assert sent == [[SAMPLED["traceparent"]], []]


def test_the_callers_decision_holds_unless_it_is_malformed(collector, eddy, upstream):
    proxy = eddy(PROXY, **collector.variables)
    proxy.post("x", headers={"traceparent": f"00-{TRACE}-{CALLER}-00"})
    malformed = [
        f"00-{'0' * 32}-{CALLER}-01",
        f"ff-{TRACE}-{CALLER}-01",
        f"00-{TRACE}-{CALLER}-01-",
    ]
    for text in [*malformed, SAMPLED["traceparent"].upper(), "x"]:
        proxy.post("x", headers={"traceparent": text, "tracestate": "a=b"})
    spans = collector.await_spans(15)
    unsampled, *restarted = (one.headers for one in upstream.requests)
    assert unsampled["traceparent"].split("-")[1::2] == [TRACE, "00"]
    assert len({one.trace for one in spans} - {TRACE}) == 5
    assert not any(one.all("tracestate") for one in restarted)


def test_bentos_tracer_samples_by_ratio(collector, eddy, upstream):
    tracer = f"""
tracer:
  open_telemetry_collector:
    http: [{{address: "127.0.0.1:{collector.port}"}}]
    grpc: []
    tags: {{service.name: tagged}}
    sampling: {{enabled: true, ratio: 0.25}}
"""
    proxy = eddy(PROXY + tracer, OTEL_BSP_SCHEDULE_DELAY=3600000)
    for _ in range(200):
        proxy.post("x")
    # Both versions of the config send what they hold as they end.
    assert proxy.reload() is None
    proxy.post("x", headers={"traceparent": f"00-{'1' * 16}{'0' * 16}-{CALLER}-00"})
    proxy.terminate()
    assert proxy.wait() == 0
    sent = [one.headers["traceparent"] for one in upstream.requests]
    sampled = {one for one in sent if one.endswith("-01")}
    assert 15 < len(sampled) < 95
    assert sent[-1] in sampled
    assert {one.traceparent for one in of_kind(collector.spans(), "client")} == sampled
    assert collector.spans()[0].resource["service.name"] == "tagged"


def test_the_configs_own_traceparent_stays(collector, eddy, upstream):
    output = "{http_client: {url: '${UPSTREAM}', headers: {traceparent: mine}}}"
    eddy(f"input: {{http_server: {{}}}}\noutput: {output}", **collector.variables).post("x")
    assert upstream.only_request.headers.all("traceparent") == ["mine"]


def test_a_grpc_call_continues_its_trace(collector, eddy):
    with closing(Service()) as service:
        proxy = eddy(
            f"routes: [{{proxy: 'h2c://127.0.0.1:{service.port}'}}]", **collector.variables
        )
        with channel_to(proxy.port) as channel:
            call = channel.unary_unary("/test.Echo/Unary")
            assert call(b"x", metadata=list(SAMPLED.items()), timeout=PATIENCE) == b"x"
        server, _, client = collector.await_spans(3)
        assert (server.name, server.parent) == ("test.Echo/Unary", CALLER)
        assert server.attributes["rpc.grpc.status_code"] == 0
        assert client.trace == TRACE


def test_a_trace_crosses_kafka(collector, eddy, upstream, mock_kafka):
    worker = """
        input: {kafka: {addresses: ["${KAFKA}"], topics: ["test:0"]}}
        output: {http_client: {url: "${UPSTREAM}"}}
    """
    front = """
        input: {http_server: {}}
        output: {kafka: {addresses: ["${KAFKA}"], topic: test, partitioner: manual, partition: "0"}}
    """
    assert eddy(front, **collector.variables).post("x", headers=SAMPLED).status == 200
    eddy(worker, **collector.variables)
    spans = collector.await_spans(5)
    consumed = ("process test", [("http_client", ["POST"])])
    assert outline(spans, CALLER) == [("POST /post", [("send test", [consumed])])]
    assert of_kind(spans, "consumer")[0].attributes["messaging.kafka.offset"] == 0
    assert (
        mock_kafka.records()[0].headers["traceparent"] == of_kind(spans, "producer")[0].traceparent
    )
    assert upstream.only_request.headers["tracestate"] == "vendor=a"

    mock_kafka.produce(NewRecord("y", headers=[("traceparent", "bad")]), partition=0)
    assert collector.await_spans(8)[-1].trace != TRACE


@pytest.mark.parametrize("buffer", ["memory: {}", "sqlite: {path: buffer.db}"])
def test_a_trace_crosses_a_buffer(collector, eddy, upstream, buffer):
    config = f"""
        input: {{http_server: {{}}}}
        buffer: {{{buffer}}}
        output: {{http_client: {{url: "${{UPSTREAM}}"}}}}
    """
    assert eddy(config, **collector.variables).post("x").status == 200
    spans = collector.await_spans(5)
    (server,), (read,) = of_kind(spans, "server"), of_kind(spans, "consumer")
    assert (read.trace, read.parent) == (server.trace, server.id)
    assert outline(spans, read.id) == [("http_client", ["POST"])]
    assert server.trace in upstream.only_request.headers["traceparent"]


def test_each_request_of_a_batch_has_its_own_trace(collector, eddy, upstream):
    config = """
        input: {http_server: {}}
        output: {http_client: {url: "${UPSTREAM}", batching: {count: 3, period: 1h}}}
    """
    proxy = eddy(config, **collector.variables)
    parents = [f"00-{n + 1:032x}-{CALLER}-0{n % 2}" for n in range(3)]
    in_parallel(3, lambda n: proxy.post(str(n), headers={"traceparent": parents[n]}))
    proxy.terminate()
    assert proxy.wait() == 0
    assert {one.trace for one in collector.spans()} == {f"{2:032x}"}
    assert len(of_kind(collector.spans(), "client")) == 1
    assert "batching" in {one.name for one in collector.spans()}
    for one in upstream.requests:
        assert (
            one.headers["traceparent"].split("-")[1::2] == parents[int(one.text)].split("-")[1::2]
        )


def test_a_long_loop_leaves_room_for_the_output(collector, eddy):
    loop = "[{unarchive: {format: lines}}, {for_each: [{noop: {}}]}, {archive: {format: lines}}]"
    proxy = eddy(f"{ECHO}\npipeline: {{processors: {loop}}}", **collector.variables)
    assert proxy.post("\n".join("x" * 1000)).status == 200
    spans = collector.await_spans(801)
    assert spans[0].attributes["eddy.dropped_spans"] == 204
    assert spans[-1].name == "sync_response"


def test_a_hung_collector_costs_only_spans(collector, eddy):
    collector.hold()
    patient = {"OTEL_BSP_MAX_QUEUE_SIZE": 4, "OTEL_EXPORTER_OTLP_TIMEOUT": 3600000}
    proxy = eddy(ECHO, **collector.variables, **patient)
    assert [proxy.post("x").status for _ in range(20)] == [200] * 20
    eventually(lambda: dropped(proxy, "queue_full") >= 32, "dropped spans")
    proxy.terminate()
    assert proxy.wait() == 0


def test_a_dead_collector_costs_only_spans(eddy):
    proxy = eddy(
        ECHO,
        OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{free_port()}",
        OTEL_BSP_SCHEDULE_DELAY=10,
        OTEL_BSP_EXPORT_TIMEOUT=10,
    )
    assert proxy.post("x").status == 200
    eventually(lambda: dropped(proxy, "export_failed") == 2, "dropped spans")
    proxy.await_log("cannot export spans")


def test_only_temporary_refusals_are_retried(collector, eddy):
    one_rejected = b"\x0a\x02\x08\x01"
    collector.answer(Reply(503), Reply(body=one_rejected), Reply(500))
    proxy = eddy(
        ECHO,
        **collector.variables,
        OTEL_EXPORTER_OTLP_COMPRESSION="gzip",
        OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20abc",
    )
    proxy.post("x")
    eventually(lambda: dropped(proxy, "rejected") == 1, "a partial success")
    proxy.post("x")
    eventually(lambda: dropped(proxy, "rejected") == 3, "a refusal")
    assert proxy.metrics()("eddy_spans_exported_total") == 1
    assert len(collector.await_spans(6)) == 2 * len(collector.requests)
    assert collector.requests[0].headers["Authorization"] == "Bearer abc"
    assert collector.requests[0].headers["Content-Encoding"] == "gzip"


def test_a_variable_that_eddy_cannot_use_is_a_warning(collector, eddy):
    proxy = eddy(ECHO, **collector.variables, OTEL_EXPORTER_OTLP_PROTOCOL="grpc")
    assert proxy.post("x").status == 200
    assert "OTEL_EXPORTER_OTLP_PROTOCOL: tracing is off" in proxy.log


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ("http: [{address: 'http://a:1'}]", "expected host:port"),
        ("grpc: [{address: 'a:4317'}]", "use open_telemetry_collector.http"),
        ("sampling: {enabled: true}", "is needed when sampling is enabled"),
    ],
)
def test_lint_names_a_tracers_problem(eddy, fields, problem):
    done = eddy.lint(f"{ECHO}\ntracer: {{open_telemetry_collector: {{{fields}}}}}")
    assert done.returncode == 1
    assert problem in done.stdout + done.stderr


def test_serve_traces_neither_test_runs_nor_its_admin_api(collector, eddy):
    host = Host(eddy).start(**collector.variables)
    host.publish("a", ECHO.replace("{}", "{path: /a}", 1))
    assert host.test("a").returncode == 0
    host.post("/a", "x")
    assert collector.await_spans(2)[0].attributes["eddy.pipeline"] == "a"


def test_a_collector_may_speak_https(collector, eddy, authority):
    collector.use_tls(authority.issue().server_context())
    variables = collector.variables | {
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"https://127.0.0.1:{collector.port}/own",
        "OTEL_EXPORTER_OTLP_CERTIFICATE": authority.cert,
    }
    eddy(ECHO, **variables).post("x")
    collector.await_spans(2)
    assert collector.only_request.target == "/own"
