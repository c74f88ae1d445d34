"""A scriptable HTTP server that records what it is sent."""

import itertools
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from harness.system import HOST, PATIENCE, eventually, free_port
from harness.wire import Body, Fields, Headers, Request, read_request, serialize, to_bytes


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


class Upstream:
    """Answers `up:` and the request's body, until `answer` or `handler` says otherwise."""

    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.handler: Callable[[Request], Reply | Raw] = lambda r: Reply(body=b"up:" + r.body)
        self.requests: list[Request] = []
        # Those that carried a request, which leaves out eddy's probes.
        self.used_connections: set[socket.socket] = set()
        self._held: Callable[[Request], bool] = lambda _: False
        self._released = threading.Event()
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

    def release(self) -> None:
        self._released.set()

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
                self._connections.append(connection)
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as stream, suppress(OSError):
            while True:
                request = read_request(stream)
                self.used_connections.add(connection)
                self.requests.append(request)
                if self._held(request):
                    self._released.wait(2 * PATIENCE)
                reply = self.handler(request)
                raw = reply.raw() if isinstance(reply, Reply) else reply
                connection.sendall(raw.data)
                if raw.close:
                    return
