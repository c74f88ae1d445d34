"""What the load generators are told, and what they report."""

import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import websocket
from cases import Case
from harness import request_bytes
from harness.http2 import Http2Caller
from server import Server, check_reply, check_stream, exchange


@dataclass(frozen=True)
class Traffic:
    server: Server
    body: bytes
    headers: Mapping[str, str]
    connections: int
    target: str = "/post"
    # Bearer tokens of one length, which the requests carry in turn.
    tokens: Sequence[str] = ()
    # Whether the body is a WebSocket message.
    websocket: bool = False

    def fields(self) -> dict[str, str]:
        return ({"Content-Type": "application/json"} if self.body else {}) | dict(self.headers)

    def requests(self) -> list[bytes]:
        if self.websocket:
            return [websocket.client_frame(self.body)]
        extras = [{"Authorization": f"Bearer {token}"} for token in self.tokens] or [{}]
        method = "POST" if self.body else "GET"
        return [
            request_bytes(self.body, self.target, self.fields() | extra, method) for extra in extras
        ]

    def request(self) -> bytes:
        return self.requests()[0]

    def ask(self, case: Case, open_until: ExitStack) -> tuple[socket.socket, bytes]:
        """Makes one request on a new connection, and checks the reply.

        Returns the connection and the reply. Of an HTTP/2 reply, that is only the body.
        """
        if not case.workload.streams:
            peer = open_until.enter_context(self.server.connect())
            if self.websocket:
                return peer, websocket.echo(peer, self.target, self.body)
            reply = exchange(peer, self.request())
            check_reply(case, reply)
            return peer, reply
        caller = open_until.enter_context(Http2Caller(self.server.port, self.server.tls))
        stream = caller.request("POST", case.workload.path, self.body, self.fields())
        check_stream(case, stream)
        return caller.socket, bytes(stream.body)


@dataclass(frozen=True)
class Load:
    """Latencies are in microseconds."""

    requests: int
    microseconds: int
    p50: int
    p99: int
    # At most this many more were sent and not waited for.
    abandoned: int = 0
