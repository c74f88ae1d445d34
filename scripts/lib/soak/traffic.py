"""The well-behaved callers. Each request has a number of its own, which its answer must match."""

import itertools
import json
import random
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from h2.exceptions import ProtocolError

from harness import Connection, assert_problem, chunk, request_bytes
from harness.forms import FORM, Part, form, parts_of
from harness.http2 import Http2Caller
from harness.wire import Fields, Response
from soak.deployment import Deployment

Link = TypeVar("Link", Connection, Http2Caller)

_NUMBERS = itertools.count()
_NOISE = random.Random(0).randbytes(1_000_000)
UPGRADE = request_bytes(
    b"", "/to/tunnel", {"Connection": "Upgrade", "Upgrade": "websocket"}, method="GET"
)


class RefusedError(Exception):
    """One of the errors that a fault excuses."""


def _accepted(response: Response, status: int = 200) -> Response:
    if response.status != status:
        assert_problem(response, 502, 503, 504)
        raise RefusedError
    return response


def document(number: int) -> dict[str, object]:
    return {"n": number, "padding": "x" * (number * 37 % 2000)}


def _echoed(target: str, connection: Connection, number: int) -> None:
    body = json.dumps(document(number))
    assert _accepted(connection.post(body, target)).text == body, "another body"


def _redacted(target: str, headers: Fields, connection: Connection, number: int) -> None:
    answer = connection.post(json.dumps(document(number) | {"card": 4111}), target, headers)
    assert _accepted(answer).json() == document(number), "another document"


def _spooled(connection: Connection, number: int) -> None:
    assert _accepted(connection.post(str(number), "/to/spool")).body == b"", "a body"


def _streamed(connection: Connection, number: int) -> None:
    body = b"%d%b" % (number, _NOISE)
    target = "/to/tap" if number % 8 < 2 else "/to/proxy"
    if number % 2:
        answer = connection.post(body, target)
    else:
        answer = connection.post(chunk(body) + chunk(b""), target, {"Transfer-Encoding": "chunked"})
    assert _accepted(answer).body == body, "another body"


def _multipart(connection: Connection, number: int) -> None:
    answer = connection.post(form(a=f"a{number}", b="b" * 500), "/to/multipart", FORM)
    expected = [Part("a", b"A%d" % number), Part("b", b"B" * 500)]
    assert parts_of(_accepted(answer)) == expected, "other parts"


def _tunnelled(connection: Connection, number: int) -> None:
    """Frames are opaque to eddy, so requests that the upstream can answer stand for them."""
    _accepted(connection.send(UPGRADE).response(), 101)
    for turn in range(3):
        _echoed("/frame", connection, number + turn)


def _summed(connection: Connection, number: int) -> None:
    answer = connection.post(json.dumps([{"n": number}, {"n": 1}]), "/to/sql")
    assert _accepted(answer).json() == [{"total": number + 1}], "another sum"


def _scraped(connection: Connection, _: int) -> None:
    answer = connection.send(request_bytes(b"", "/metrics", method="GET")).response()
    assert b"# TYPE eddy_" in _accepted(answer).body, "no metrics"


def _multiplexed(caller: Http2Caller, number: int) -> None:
    """The streams are open together, so an answer on the wrong one would show."""
    bodies = {to: f"{to} {document(number)}" for to in ("proxy", "h2c", "tls", "tap")}
    streams = {to: caller.request("POST", f"/to/{to}", body) for to, body in bodies.items()}
    for to, stream in streams.items():
        assert _accepted(caller.take(stream)).text == bodies[to], "another body"


def _streamed_over_http2(caller: Http2Caller, number: int) -> None:
    body = b"%d%b" % (number, _NOISE)
    stream = caller.request("POST", "/to/h2c" if number % 2 else "/to/proxy", body)
    answer = _accepted(caller.take(stream)).body
    assert answer == body, f"another body, of {len(answer)} bytes"


def _called_by_grpc(caller: Http2Caller, number: int) -> None:
    message = b"\0\0\0\0\x08" + number.to_bytes(8)
    fields = {"Content-Type": "application/grpc", "TE": "trailers"}
    stream = caller.request("POST", "/to/h2c", message, fields)
    answer = caller.take(stream)
    status = stream.trailers.all("grpc-status") or answer.headers.all("grpc-status")
    # DEADLINE_EXCEEDED and UNAVAILABLE
    if status in (["4"], ["14"]):
        raise RefusedError
    assert (status, answer.body) == (["0"], message), f"another message, with status {status}"


@dataclass(frozen=True)
class Kind(Generic[Link]):
    call: Callable[[Link, int], None]
    # The highest request rate of each caller.
    per_second: float
    calls_per_connection: float = 50
    callers: int = 1


class Caller(threading.Thread):
    def __init__(self, name: str, kind: Kind[Link], connect: Callable[[], Link]) -> None:
        super().__init__(name=name, daemon=True)
        self._kind: Kind[Any] = kind
        self._connect: Callable[[], Connection | Http2Caller] = connect
        self.succeeded = self.failed = 0
        self.wrong: list[str] = []
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()
        self.join()

    def run(self) -> None:
        while not self._stopped.is_set():
            try:
                with self._connect() as connection:
                    self._use(connection)
                continue
            except TimeoutError:
                self.wrong.append("no answer, long after the input's timeout")
            except (OSError, RefusedError):
                self.failed += 1
            except (AssertionError, ValueError, ProtocolError) as cause:
                self.wrong.append(repr(cause)[:300])
            self._stopped.wait(max(0.05, 1 / self._kind.per_second))

    def _use(self, connection: Connection | Http2Caller) -> None:
        calls = 0
        while calls < self._kind.calls_per_connection and not self._stopped.is_set():
            self._kind.call(connection, next(_NUMBERS))
            self.succeeded += 1
            calls += 1
            self._stopped.wait(1 / self._kind.per_second)


GATEWAY_KINDS = {
    "proxy": Kind(partial(_echoed, "/to/proxy"), 50, calls_per_connection=float("inf"), callers=2),
    "tls": Kind(partial(_echoed, "/to/tls"), 15, calls_per_connection=5),
    "mapping": Kind(partial(_redacted, "/to/mapping", ()), 25),
    "stream": Kind(_streamed, 2),
    "multipart": Kind(_multipart, 5),
    "tunnel": Kind(_tunnelled, 5, calls_per_connection=1),
    "copy": Kind(partial(_echoed, "/to/copy"), 20),
    "spool": Kind(_spooled, 10),
    "tap": Kind(partial(_echoed, "/to/tap"), 10),
    # The mock broker makes each of these wait for a fetch to time out.
    "workers": Kind(partial(_echoed, "/to/workers"), 10, callers=6),
    "caches": Kind(partial(_echoed, "/to/caches"), 10),
    "sql": Kind(_summed, 10),
}
HTTP2_KINDS = {
    "h2-streams": Kind(_multiplexed, 5, calls_per_connection=float("inf")),
    "h2-tls": Kind(_multiplexed, 3, calls_per_connection=5),
    "h2-large": Kind(_streamed_over_http2, 2),
    "grpc": Kind(_called_by_grpc, 10),
}


def callers(deployed: Deployment) -> list[Caller]:
    """Each is named `KIND on PROCESS`."""
    made: list[Caller] = []

    def add(name: str, process: str, kind: Kind[Connection], tls: bool = False) -> None:
        connect = partial(Connection, deployed.processes[process].port)
        if tls:
            connect = partial(Connection, deployed.tls_ports[process], deployed.trust)
        made.extend(Caller(f"{name} on {process}", kind, connect) for _ in range(kind.callers))

    for gateway in deployed.tls_ports:
        for name, kind in GATEWAY_KINDS.items():
            add(name, gateway, kind, tls=name == "tls")
        for name, http2_kind in HTTP2_KINDS.items():
            connect = partial(Http2Caller, deployed.processes[gateway].port)
            if name == "h2-tls":
                connect = partial(Http2Caller, deployed.tls_ports[gateway], deployed.http2_trust)
            made.append(Caller(f"{name} on {gateway}", http2_kind, connect))
    for hook in ("lasting", "changing"):
        call = partial(_redacted, f"/hooks/{hook}", deployed.hook_headers)
        add(f"hook-{hook}", "server", Kind(call, 15))
    for process in deployed.processes:
        add("metrics", process, Kind(_scraped, 1))
    return made
