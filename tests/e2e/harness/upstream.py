"""A scriptable HTTP server that records what it is sent."""

import itertools
import queue
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedIOBase
from typing import Self

from harness.peer import Peer
from harness.system import HOST, PATIENCE, eventually, free_port
from harness.wire import (
    Body,
    Fields,
    Headers,
    Request,
    read_body,
    read_request_head,
    serialize,
    to_bytes,
)


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: Body = b""
    headers: Fields = ()

    def raw(self) -> "Raw":
        headers = Headers(self.headers)
        if self.status not in (204, 304):
            headers.add_default("Content-Length", str(len(to_bytes(self.body))))
        return Raw(serialize(f"HTTP/1.1 {self.status} Scripted", headers, self.body), close=False)


@dataclass(frozen=True)
class Raw:
    """Bytes to send in place of a well-formed reply."""

    data: bytes
    close: bool = True


HANG_UP = Raw(b"")


class Call(Peer):
    """The upstream's end of a request whose head has arrived. The test plays the rest by hand."""

    def __init__(self, connection: socket.socket, stream: BufferedIOBase, request: Request) -> None:
        connection.settimeout(PATIENCE)
        super().__init__(connection, stream)
        self.request = request
        self.over = threading.Event()
        self.abandoned = True
        self._follow(request)

    def send_head(self, headers: Fields = (), status: int = 200) -> Self:
        return self.send(serialize(f"HTTP/1.1 {status} Scripted", Headers(headers), b""))

    def finish(self, reply: Reply | None = None) -> None:
        """Hands the connection back to the upstream, for further requests."""
        if reply:
            self.send(reply.raw().data)
        self.socket.settimeout(None)
        self.abandoned = False
        self.over.set()


class Upstream:
    """Answers `up:` and the request's body, until `answer` or `handler` says otherwise."""

    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.handler: Callable[[Request], Reply | Raw] = lambda r: Reply(body=b"up:" + r.body)
        self.requests: list[Request] = []
        # The connections that carried a request. This leaves out eddy's probes.
        self.used_connections: set[socket.socket] = set()
        self._held: Callable[[Request], bool] = lambda _: False
        self.probes = 0
        self._hung = False
        self._released = threading.Event()
        self._taken_over: Callable[[Request], bool] = lambda _: False
        self._calls: queue.Queue[Call] = queue.Queue()
        self._all_calls: list[Call] = []
        self._tls: ssl.SSLContext | None = None
        self._connections: list[socket.socket] = []
        self._acceptor: threading.Thread | None = None
        self._listener = self._bind()
        self.start()

    @property
    def bodies(self) -> list[str]:
        return [request.text for request in self.requests]

    @property
    def only_request(self) -> Request:
        assert len(self.requests) == 1, self.requests
        return self.requests[0]

    def answer(self, *replies: Reply | Raw) -> None:
        """Gives these replies in turn, and the last one from then on."""
        script = itertools.chain(replies, itertools.repeat(replies[-1]))
        self.handler = lambda _: next(script)

    def hold(self, body: str | None = None) -> None:
        """Leaves requests unanswered until `release`: all, or only those with this body."""
        self._released.clear()
        self._held = lambda request: body is None or request.text == body

    def hang(self) -> None:
        """As `hold`, and leaves eddy's probes unanswered too."""
        self.hold()
        self._hung = True

    def release(self) -> None:
        self._hung = False
        self._released.set()

    def take_over(self, target: str | None = None) -> None:
        """Hands requests to `next_call` once their head arrives: all, or those for `target`."""
        self._taken_over = lambda request: target is None or request.target == target

    def has_call(self) -> bool:
        return not self._calls.empty()

    def next_call(self) -> Call:
        return self._calls.get(timeout=PATIENCE)

    def use_tls(self, context: ssl.SSLContext) -> None:
        self._tls = context
        self.url = f"https://{HOST}:{self.port}"

    def await_requests(self, count: int) -> None:
        eventually(lambda: len(self.requests) >= count, f"{count} requests to reach the upstream")

    def start(self) -> None:
        self._listener.listen(1024)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def stop(self) -> None:
        """Drops connections and refuses new ones, but keeps the port for `start`."""
        if self._acceptor:
            self._listener.shutdown(socket.SHUT_RDWR)
            self._acceptor.join()
            self._acceptor = None
            self._listener.close()
            self._listener = self._bind()
        self.drop_connections()

    def drop_connections(self) -> None:
        while self._connections:
            with suppress(OSError):
                self._connections.pop().shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.release()
        self.stop()
        self._listener.close()
        for call in self._all_calls:
            call.over.set()

    def _bind(self) -> socket.socket:
        listener = socket.socket()
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.bind((HOST, self.port))
        return listener

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                if self._tls:
                    connection = self._tls.wrap_socket(
                        connection, server_side=True, do_handshake_on_connect=False
                    )
                self._connections.append(connection)
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as stream, suppress(OSError):
            while True:
                request = read_request_head(stream)
                if request.target == "*" and "eddy probe" in request.headers.all("User-Agent"):
                    self.probes += 1
                    if self._hung:
                        self._released.wait(2 * PATIENCE)
                    connection.sendall(Reply(400, headers={"Connection": "close"}).raw().data)
                    return
                self.used_connections.add(connection)
                if self._taken_over(request):
                    call = Call(connection, stream, request)
                    self._all_calls.append(call)
                    self._calls.put(call)
                    call.over.wait()
                    if call.abandoned:
                        return
                    continue
                request.body = b"".join(read_body(stream, request))
                self.requests.append(request)
                if self._held(request):
                    self._released.wait(2 * PATIENCE)
                reply = self.handler(request)
                raw = reply.raw() if isinstance(reply, Reply) else reply
                connection.sendall(raw.data)
                if raw.close:
                    return
