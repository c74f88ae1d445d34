"""WebSocket upgrades become tunnels. The frames are opaque to eddy, so any bytes stand for them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from footprint import PROCESS_BYTES
from gateways import GATEWAY, await_rest, client, get, limits, secure_gateway, server
from harness import Raw, Reply, assert_problem, peak_memory, stays
from harness.peer import MB
from pipelines import mapped

SWITCH = {"Connection": "Upgrade", "Upgrade": "websocket"}
OFFER = {
    "Connection": "keep-alive, Upgrade",
    "Upgrade": "WebSocket",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
    "Sec-WebSocket-Version": "13",
}
ACCEPT = {**SWITCH, "Sec-WebSocket-Accept": "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="}
SWITCHED = b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"


def open_tunnel(front, upstream):
    upstream.take_over("/ws")
    caller = front.connect().send(get("/ws", OFFER))
    call = upstream.next_call().send(SWITCHED)
    assert caller.response().status == 101
    return caller, call


def assert_open(caller, call):
    caller.send(b"\x00ping")
    assert call.read(5) == b"\x00ping"
    call.send(b"\xffpong")
    assert caller.read(5) == b"\xffpong"


def test_the_handshake_passes_both_ways(eddy, upstream):
    upstream.take_over()
    caller = eddy(mapped('meta "X-User" = "ada"', GATEWAY)).connect().send(get("/ws?a=1", OFFER))
    call = upstream.next_call().send_head(ACCEPT, 101)
    sent = call.request.headers
    assert (call.request.target, sent["X-User"]) == ("/ws?a=1", "ada")
    assert {name: sent[name] for name in OFFER} == OFFER | {"Connection": "Upgrade"}
    response = caller.response()
    assert {name: response.headers[name] for name in ACCEPT} == ACCEPT
    assert "Content-Length" not in response.headers
    assert "Transfer-Encoding" not in response.headers
    assert_open(caller, call)
    call.close()


def test_bytes_sent_along_with_the_handshake_are_kept_for_the_tunnel(eddy, upstream):
    upstream.take_over()
    caller = eddy(GATEWAY).connect().send(get("/ws", OFFER) + b"eager")
    call = upstream.next_call()
    assert stays(call.is_waiting)
    call.send(SWITCHED + b"welcome")
    assert (caller.response().status, caller.read(7), call.read(5)) == (101, b"welcome", b"eager")
    call.close()


def test_a_refused_upgrade_opens_no_way_past_the_pipeline(eddy, upstream):
    upstream.answer(Reply(403, "no"), Reply(body="next"))
    caller = eddy(GATEWAY).connect().send(get("/ws", OFFER) + get("/a/../admin"))
    assert caller.response().text == "no"
    assert_problem(caller.response(), 400)
    assert upstream.only_request.target == "/ws"


@pytest.mark.parametrize("protocol", ["h2c", "websocket, h2c"])
def test_no_other_protocol_is_offered_upstream(eddy, upstream, protocol):
    headers = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": protocol, "HTTP2-Settings": "A"}
    assert eddy(GATEWAY).get("/", headers).status == 200
    assert "h2c" not in repr(upstream.only_request.headers)
    assert "HTTP2-Settings" not in upstream.only_request.headers


def test_a_switch_that_nobody_asked_for_gets_502(eddy, upstream):
    upstream.answer(Raw(SWITCHED, close=False))
    assert_problem(eddy(GATEWAY).get("/"), 502)


def test_a_switch_to_another_protocol_than_was_asked_for_gets_502(eddy, upstream):
    upstream.answer(Raw(SWITCHED.replace(b"websocket", b"h2c"), close=False))
    assert_problem(eddy(GATEWAY).get("/ws", OFFER), 502)


def test_http_1_0_cannot_upgrade(eddy, upstream):
    request = get("/ws", OFFER).replace(b"HTTP/1.1", b"HTTP/1.0")
    assert eddy(GATEWAY).connect().send(request).response().status == 200
    assert "Upgrade" not in upstream.only_request.headers


def test_a_tunnel_works_with_tls_on_both_sides(eddy, upstream, authority):
    upstream.use_tls(authority.issue().server_context())
    trust = {"enabled": True, "root_cas_file": str(authority.cert)}
    proxy, port = secure_gateway(eddy, authority.issue(), client(url=upstream.url, tls=trust))
    caller, call = open_tunnel(proxy.client(port, authority.client_context()), upstream)
    assert_open(caller, call)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(call.send, bytes(5 * MB))
        assert caller.read(5 * MB) == bytes(5 * MB)
    caller.close()
    assert call.is_dropped()
    call.close()
    await_rest(proxy)


def test_a_blocked_direction_holds_back_its_sender_and_not_the_other_one(eddy, upstream):
    proxy = eddy(GATEWAY)
    caller, call = open_tunnel(proxy, upstream)
    taken = caller.send_until_blocked(200 * MB)
    assert taken < 80 * MB
    assert peak_memory(proxy.process.pid) < PROCESS_BYTES
    call.send(b"still here")
    assert caller.read(10) == b"still here"
    assert call.read(taken) == bytes(taken)
    call.close()


@pytest.mark.parametrize("first", ["caller", "upstream"])
def test_a_half_close_is_passed_on_and_leaves_the_other_direction_open(eddy, upstream, first):
    proxy = eddy(GATEWAY)
    one, other = open_tunnel(proxy, upstream)[:: 1 if first == "caller" else -1]
    one.send(b"bye").half_close()
    assert other.rest() == b"bye"
    other.send(b"farewell").close()
    assert one.rest() == b"farewell"
    await_rest(proxy)


@pytest.mark.parametrize("first", ["caller", "upstream"])
def test_a_reset_at_one_end_closes_the_other(eddy, upstream, first):
    proxy = eddy(GATEWAY)
    one, other = open_tunnel(proxy, upstream)[:: 1 if first == "caller" else -1]
    one.hang_up()
    assert other.is_dropped()
    await_rest(proxy)
    assert proxy.post("next").text == "up:next"


def test_only_silence_in_both_directions_ends_a_tunnel(eddy, upstream):
    settings = server(timeout="1s") | limits(stream_timeout="1s", idle_timeout="1s")
    caller, call = open_tunnel(eddy(GATEWAY, settings), upstream)
    for _ in range(14):
        assert stays(caller.is_waiting, seconds=0.1)
        call.send(b"a")
        assert caller.read(1) == b"a"
    assert caller.is_dropped()
    assert call.is_dropped()


def test_a_tunnel_outlives_a_reload(eddy, upstream):
    proxy = eddy(GATEWAY)
    caller, call = open_tunnel(proxy, upstream)
    assert proxy.reload() is None
    assert_open(caller, call)
    call.close()
