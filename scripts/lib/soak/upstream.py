"""The service behind every pipeline: an echo that can be told to break off."""

import socket
import struct
from contextlib import suppress

from h2.exceptions import ProtocolError

from harness import Raw, Reply, Upstream
from harness.http2 import Http2Peer, Stream
from harness.system import HOST, PATIENCE
from harness.wire import Request

# Larger than the socket buffers between the upstream and the caller.
_DOWNLOAD = Reply(body=bytes(12_000_000)).raw()
_SWITCHED = b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"


class Echo(Upstream):
    def __init__(self) -> None:
        super().__init__()
        self.resetting = False
        self.handler = self._echo

    def _echo(self, request: Request) -> Reply | Raw:
        # The harness keeps these for tests to look at.
        self.requests.clear()
        used, self.used_connections = self.used_connections, set()
        if "Upgrade" in request.headers:
            return Raw(_SWITCHED, close=False)
        if request.method == "GET":
            return _DOWNLOAD
        types = [("Content-Type", one) for one in request.headers.all("Content-Type")]
        reply = Reply(body=request.body, headers=types)
        if not self.resetting:
            return reply
        for connection in list(used):
            with suppress(OSError):
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        return Raw(reply.raw().data[: -len(request.body) // 2])


class Http2Echo(Echo):
    """The same over h2c. It ends each response with gRPC's OK."""

    def __init__(self) -> None:
        super().__init__()
        self.url = f"h2c://{HOST}:{self.port}"

    def _serve(self, connection: socket.socket) -> None:
        with connection, suppress(OSError, ProtocolError):
            for stream in Http2Peer(connection, is_client=False).whole_requests():
                self._answer(stream)

    def _answer(self, stream: Stream) -> None:
        request = stream.request()
        if self._held(request):
            self._released.wait(2 * PATIENCE)
        types = [("Content-Type", one) for one in request.headers.all("Content-Type")]
        stream.send_head([(":status", "200"), *types])
        # The fault may end while the body is sent, and half a body must not end well.
        resetting = self.resetting
        stream.send(request.body[: len(request.body) // 2] if resetting else request.body)
        if stream.reset_code is not None:
            return
        if resetting:
            stream.reset()
        else:
            stream.send_head({"grpc-status": "0"}, end=True)
