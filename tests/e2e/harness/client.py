"""The caller's side."""

import io
import re
import socket
import ssl
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from harness.http2 import Http2Caller
from harness.peer import Peer
from harness.system import HOST, PATIENCE
from harness.wire import (
    Body,
    Fields,
    Headers,
    Message,
    Response,
    read_body,
    read_response,
    read_response_head,
    serialize,
    to_bytes,
)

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


class Connection(Peer):
    """One socket, for tests that care about what happens between requests, or within one."""

    def __init__(self, port: int, tls: ssl.SSLContext | None = None) -> None:
        connection = socket.create_connection((HOST, port), timeout=PATIENCE)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            connection = tls.wrap_socket(
                connection, server_hostname=HOST, suppress_ragged_eofs=False
            )
        super().__init__(connection, connection.makefile("rb"))

    def response(self, method: str = "POST") -> Response:
        return read_response(self._stream, method)

    def head(self) -> Response:
        """Reads a response's head, and leaves its body to `body`."""
        response = read_response_head(self._stream)
        self._follow(response)
        return response

    def post(self, body: Body = b"", target: str = "/post", headers: Fields = ()) -> Response:
        return self.send(request_bytes(body, target, headers)).response()


class Client:
    """Calls one port, on a new connection each time, so that requests spread over the shards."""

    # Whether `request` speaks HTTP/2 on plain connections. The `http_version` fixture sets it.
    speaks_http2 = False

    def __init__(self, port: int, tls: ssl.SSLContext | None = None) -> None:
        self.port = port
        self._tls = tls
        self._connections: list[Connection] = []

    def request(
        self, method: str, target: str = "/post", body: Body = b"", headers: Fields = ()
    ) -> Response:
        if self.speaks_http2 and not self._tls:
            with Http2Caller(self.port) as caller:
                return _over_http2(caller, method, target, body, Headers(headers))
        with Connection(self.port, self._tls) as connection:
            return connection.send(request_bytes(body, target, headers, method)).response(method)

    def get(self, target: str, headers: Fields = ()) -> Response:
        return self.request("GET", target, headers=headers)

    def post(self, body: Body = b"", target: str = "/post", headers: Fields = ()) -> Response:
        return self.request("POST", target, body, headers)

    def connect(self) -> Connection:
        connection = Connection(self.port, self._tls)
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


def _over_http2(
    caller: Http2Caller, method: str, target: str, body: Body, headers: Headers
) -> Response:
    """HTTP/2 has no chunks, so a chunked body becomes one whose length is not declared."""
    if "Transfer-Encoding" not in headers:
        return caller.request(method, target, body, headers.fields).response()
    content = b"".join(read_body(io.BytesIO(to_bytes(body)), Message(headers, b"")))
    rest = [field for field in headers.fields if field[0].lower() != "transfer-encoding"]
    return caller.begin(method, target, rest).send(content, end=True).response()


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
