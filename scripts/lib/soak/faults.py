"""What goes wrong. A fault returns once it has put back whatever it took away."""

import json
import random
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from harness import Connection, assert_problem, request_bytes
from harness.http2 import Http2Caller, Stream
from harness.system import HOST
from soak.deployment import HOSTED, Deployment
from soak.traffic import UPGRADE, document

Fault = Callable[[Deployment, random.Random], None]

_ROUTES = ["proxy", "mapping", "tls", "h2c", "copy", "spool", "tap", "workers", "caches", "sql"]
_MALFORMED = [
    b"\x00\x01 nonsense\r\n\r\n",
    request_bytes(b"", "/to/proxy", {"Content-Length": "-1"}),
    request_bytes(b"zz\r\n", "/to/sql", {"Transfer-Encoding": "chunked"}),
    request_bytes(b'{"n": ', "/to/mapping"),
    request_bytes(b"not gzip", "/to/mapping", {"Content-Encoding": "gzip"}),
    request_bytes(b"--a", "/to/multipart", {"Content-Type": "multipart/form-data; boundary=a"}),
]
_OVERSIZED = [
    request_bytes(b"", "/to/proxy", {"X-Long": "x" * 40_000}),
    request_bytes(b"", "/to/mapping", {"Content-Length": "20000000"}),
    request_bytes(bytes(1_100_000), "/to/copy"),
]


def _linger(chance: random.Random) -> None:
    """Long enough for requests to time out."""
    time.sleep(chance.uniform(2.5, 5))


def _gateway_ports(deployed: Deployment, times: int) -> list[int]:
    return [deployed.processes[name].port for name in deployed.tls_ports] * times


def _upstream_refuses(deployed: Deployment, chance: random.Random) -> None:
    for upstream in deployed.upstreams:
        upstream.stop()
    _linger(chance)
    for upstream in deployed.upstreams:
        upstream.start()


def _upstream_resets(deployed: Deployment, chance: random.Random) -> None:
    for upstream in deployed.upstreams:
        upstream.resetting = True
    _linger(chance)
    for upstream in deployed.upstreams:
        upstream.resetting = False


def _upstream_hangs(deployed: Deployment, chance: random.Random) -> None:
    for upstream in deployed.upstreams:
        upstream.hold()
    _linger(chance)
    for upstream in deployed.upstreams:
        upstream.release()


def _kafka_down(deployed: Deployment, chance: random.Random) -> None:
    deployed.kafka.down()
    _linger(chance)
    deployed.kafka.up()


def _kafka_frozen(deployed: Deployment, chance: random.Random) -> None:
    deployed.kafka.delay(4)
    _linger(chance)
    deployed.kafka.delay(0)


def _callers_leave_requests(deployed: Deployment, chance: random.Random) -> None:
    """Within the header, within the body, or before the answer."""
    for port in _gateway_ports(deployed, 50):
        body = json.dumps(document(chance.randrange(1000))).ljust(chance.choice([0, 100_000]))
        request = request_bytes(body, f"/to/{chance.choice(_ROUTES)}")
        with Connection(port) as caller, suppress(ConnectionError):
            caller.send(request[: chance.choice([20, -5, None])])
            time.sleep(chance.uniform(0, 0.005))
            chance.choice([caller.hang_up, caller.close])()
    for port in list(deployed.tls_ports.values()) * 10:
        with socket.create_connection((HOST, port)) as handshake:
            handshake.sendall(b"\x16\x03\x01\x02\x00\x01")


def _callers_leave_responses(deployed: Deployment, chance: random.Random) -> None:
    downloads = [request_bytes(b"", f"/to/{to}", method="GET") for to in ("proxy", "tap", "tls")]
    for port in _gateway_ports(deployed, 10):
        with Connection(port) as caller:
            caller.send(chance.choice([*downloads, UPGRADE])).head()
            time.sleep(chance.uniform(0, 0.05))
            caller.hang_up()


def _callers_leave_streams(deployed: Deployment, chance: random.Random) -> None:
    """They reset some of their streams, in the request or the response, and leave the rest open."""
    for port in _gateway_ports(deployed, 3):
        with Http2Caller(port) as caller:
            download = caller.request("GET", "/to/proxy")
            download.reads = False
            download.head()
            for _ in range(50):
                stream = caller.begin(target=f"/to/{chance.choice(_ROUTES)}")
                stream.send(json.dumps(document(chance.randrange(20))), end=chance.random() < 0.5)
                if stream.reset_code is None and not stream.ended and chance.random() < 0.8:
                    stream.reset()


def _callers_dribble(deployed: Deployment, chance: random.Random) -> None:
    """They never finish, and never leave, so eddy has to end each connection."""
    with ExitStack() as stack:
        callers = [stack.enter_context(Connection(port)) for port in _gateway_ports(deployed, 20)]
        for caller in callers:
            request = request_bytes(bytes(1000), f"/to/{chance.choice(_ROUTES)}")
            caller.send(request[: chance.choice([10, -900])])
        stalled = [
            shared.begin(target=f"/to/{to}", headers={"Content-Length": "1000"}).send(b"x")
            for port in _gateway_ports(deployed, 1)
            for shared in [stack.enter_context(Http2Caller(port))]
            for to in _ROUTES
        ]
        for _ in range(5):
            time.sleep(0.2)
            for caller in filter(Connection.is_waiting, callers):
                caller.send(b"x")
        for answer in [*map(Connection.response, callers), *map(Stream.response, stalled)]:
            assert_problem(answer, 408, 503, 504)


def _refused(requests: list[bytes], times: int, *statuses: int) -> Fault:
    def strike(deployed: Deployment, _: random.Random) -> None:
        for port in _gateway_ports(deployed, times):
            for request in requests:
                with Connection(port) as caller:
                    assert_problem(caller.send(request).response(), *statuses)

    return strike


def _good_reloads(deployed: Deployment, _: random.Random) -> None:
    for name in ["worker-reloaded", *["gateway-reloaded"] * 5]:
        error = deployed.processes[name].reload()
        assert error is None, f"{name} refused a good config: {error}"


def _bad_reloads(deployed: Deployment, _: random.Random) -> None:
    """One config cannot be parsed, one has an unknown field, and one is built and never ready."""
    for name, output in [
        ("gateway-reloaded", "["),
        ("gateway-reloaded", "{unknown: {}}"),
        ("worker-reloaded", '{kafka: {addresses: ["${REFUSING}"], topic: none}}'),
    ]:
        file = deployed.config_of(name)
        good = file.read_text()
        file.write_text(good[: good.index("\noutput:")] + f"\noutput: {output}")
        assert deployed.processes[name].reload(), f"{name} accepted the output {output}"
        file.write_text(good)


def _publish(deployed: Deployment, chance: random.Random) -> None:
    for _ in range(3):
        deployed.publish("changing", HOSTED.replace("${UPSTREAM}", "${UPSTREAM}/next"))
        deployed.administer("POST", "changing/rollback")
        deployed.administer("PUT", "changing", HOSTED + "unknown: 1")
        deployed.administer("POST", "changing/test", "{}", status=422)
        passing = f"passing-{chance.getrandbits(64):x}"
        deployed.publish(passing, HOSTED)
        deployed.administer("DELETE", passing)


FAULTS: dict[str, Fault] = {
    "upstream-refuses": _upstream_refuses,
    "upstream-resets": _upstream_resets,
    "upstream-hangs": _upstream_hangs,
    "kafka-down": _kafka_down,
    "kafka-frozen": _kafka_frozen,
    "callers-leave-requests": _callers_leave_requests,
    "callers-leave-responses": _callers_leave_responses,
    "callers-leave-streams": _callers_leave_streams,
    "callers-dribble": _callers_dribble,
    "malformed-requests": _refused(_MALFORMED, 10, 400),
    "oversized-requests": _refused(_OVERSIZED, 3, 413, 431),
    "good-reloads": _good_reloads,
    "bad-reloads": _bad_reloads,
    "publish": _publish,
}
