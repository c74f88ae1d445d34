"""The gateways in configs/, with their addresses changed."""

import pytest

from gateways import CHUNKED, get, length
from harness import ROOT, assert_problem, chunk, free_port, request_bytes, stays


@pytest.fixture
def example(eddy, upstream, second_upstream):
    """Starts one, and returns a client of its callers' port."""

    def start(name, settings=None, **variables):
        port, text = free_port(), (ROOT / "configs" / name).read_text()
        for shipped, used in {8080: port, 9000: upstream.port, 9001: second_upstream.port}.items():
            text = text.replace(f"127.0.0.1:{shipped}", f"127.0.0.1:{used}")
        return eddy(text, settings, **variables).client(port)

    return start


def test_reverse_proxy(example, upstream, second_upstream):
    front = example("reverse_proxy.yaml")
    assert [front.request("PUT", "/ready?a=1", text).text for text in "ab"] == ["up:a", "up:b"]
    assert upstream.only_request.target == second_upstream.only_request.target == "/ready?a=1"


def test_redact_one_route(example, upstream):
    front = example("redact_one_route.yaml")
    order = '{"card": "4111", "item": 7}'
    for target in ("/orders", "/orders/7?a=1", "//orders", "/%6Frders"):
        assert front.post(order, target).text == 'up:{"item":7}'
    assert_problem(front.post(order, "/a/../orders"), 400)
    assert_problem(front.post(order[:-1], "/orders"), 400)
    assert [body for body in upstream.bodies if "4111" in body] == []
    assert front.get("/orders").status == 200
    assert front.post(order, "/other").text == f"up:{order}"

    upstream.take_over()
    front.connect().send(request_bytes("start", "/upload", length(10**9)))
    assert upstream.next_call().body(5) == b"start"


def test_event_stream(example, upstream):
    upstream.take_over()
    front = example("event_stream.yaml", {"input.http_server.timeout": "1s"})
    caller = front.connect().send(get("/events", {"Last-Event-ID": "6"}))
    call = upstream.next_call().send_head({"Content-Type": "text/event-stream", **CHUNKED})
    assert call.request.headers["Last-Event-ID"] == "6"
    assert caller.head().headers["Content-Type"] == "text/event-stream"
    assert stays(caller.is_waiting, seconds=1.2)
    call.send(chunk("data: 7\n\n"))
    assert caller.body(9) == b"data: 7\n\n"


def test_shadow(example, upstream, second_upstream):
    second_upstream.hold()
    front = example("shadow.yaml")
    body = bytes(range(256)) * 40_000
    assert front.request("PUT", "/a?b=1", body).body == b"up:" + body
    second_upstream.await_requests(1)
    for service in (upstream, second_upstream):
        sent = service.only_request
        assert (sent.method, sent.target, sent.body == body) == ("PUT", "/a?b=1", True)
        assert sent.headers["Host"] == f"127.0.0.1:{service.port}"
    second_upstream.stop()
    assert [front.post("hi").text for _ in range(3)] == ["up:hi"] * 3


def test_routed_gateway(example, upstream, second_upstream):
    few = {"routes.0.rate_limit.count": 2, "routes.0.rate_limit.interval": "1h"}
    front = example("routed_gateway.yaml", few, API_KEY="sesame")
    key = {"X-Api-Key": "sesame"}
    for target in ("/api/orders", "//api/orders", "/%61pi/orders", "/api%2Forders"):
        assert_problem(front.get(target), 401)
    assert_problem(front.get("/api/orders", {"X-Api-Key": "guess"}), 401)
    assert [front.post("hi", "/api/orders?a=1", key).status for _ in range(3)] == [200, 200, 429]
    assert [request.target for request in upstream.requests] == ["/orders?a=1"] * 2
    assert "X-Api-Key" not in upstream.requests[0].headers

    assert front.get("/index.html").status == 200
    assert second_upstream.only_request.target == "/index.html"
    assert_problem(front.post("hi", "/index.html"), 405)
