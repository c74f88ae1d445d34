"""The caller's side."""

import re
import select
import socket
import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

from harness.system import HOST, PATIENCE
from harness.wire import Body, Fields, Headers, Response, read_response, serialize, to_bytes

T = TypeVar("T")


def request_bytes(
    body: Body = b"", target: str = "/post", headers: Fields = (), method: str = "POST"
) -> bytes:
    """A well-formed request, unless `headers` make it otherwise."""
    fields = Headers(headers)
    fields.add_default("Host", HOST)
    if "Transfer-Encoding" not in fields and (body or method == "POST"):
        fields.add_default("Content-Length", str(len(to_bytes(body))))
    return serialize(f"{method} {target} HTTP/1.1", fields, body)


class Connection:
    """One socket, for tests that care about what happens between requests, or within one."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection((HOST, port), timeout=PATIENCE)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = self._socket.makefile("rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, data: bytes) -> Self:
        self._socket.sendall(data)
        return self

    def response(self, method: str = "POST") -> Response:
        return read_response(self._stream, method)

    def post(self, body: Body = b"", target: str = "/post", headers: Fields = ()) -> Response:
        return self.send(request_bytes(body, target, headers)).response()

    def is_waiting(self) -> bool:
        """Whether the server has neither written nor closed. Ask before reading anything."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return not poller.poll(0)

    def rest(self) -> bytes:
        """Waits for the server to close the connection, and returns what it sent until then."""
        return self._stream.read()

    def half_close(self) -> None:
        self._socket.shutdown(socket.SHUT_WR)

    def hang_up(self) -> None:
        """Resets the connection. A server cannot tell a plain close from a half-close."""
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def close(self) -> None:
        self._stream.close()
        self._socket.close()


class Client:
    """Calls one port, on a new connection each time, so that requests spread over the shards."""

    def __init__(self, port: int) -> None:
        self.port = port
        self._connections: list[Connection] = []

    def request(
        self, method: str, target: str = "/post", body: Body = b"", headers: Fields = ()
    ) -> Response:
        with Connection(self.port) as connection:
            return connection.send(request_bytes(body, target, headers, method)).response(method)

    def get(self, target: str, headers: Fields = ()) -> Response:
        return self.request("GET", target, headers=headers)

    def post(self, body: Body = b"", target: str = "/post", headers: Fields = ()) -> Response:
        return self.request("POST", target, body, headers)

    def connect(self) -> Connection:
        connection = Connection(self.port)
        self._connections.append(connection)
        return connection

    def begin(self, body: Body = b"") -> Connection:
        """Posts without waiting for the response."""
        return self.connect().send(request_bytes(body))

    def is_listening(self) -> bool:
        try:
            Connection(self.port).close()
        except ConnectionError:
            return False
        return True

    def disconnect(self) -> None:
        while self._connections:
            self._connections.pop().close()


def in_parallel(callers: int, call: Callable[[int], T]) -> list[T]:
    """Runs `call(0)`, `call(1)` and so on, each in a thread of its own."""
    with ThreadPoolExecutor(callers) as pool:
        return list(pool.map(call, range(callers)))


def assert_problem(response: Response, status: int, *other_statuses: int) -> dict[str, Any]:
    """Checks that `response` is one of eddy's own errors, and returns its body."""
    assert response.status in (status, *other_statuses), response
    assert response.headers["Content-Type"] == "application/problem+json"
    problem: dict[str, Any] = response.json()
    assert problem["status"] == response.status
    assert problem["title"]
    assert problem["request_id"] == response.headers["X-Request-Id"] != ""
    if response.status < 500:
        assert problem["detail"]
    else:
        assert not re.search(r"127\.0\.0\.1|localhost", response.text), "names an internal host"
    if response.status == 503:
        assert response.headers["Retry-After"].isdigit()
    return problem
