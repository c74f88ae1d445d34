"""HTTP/2 frame by frame, as a caller and as an upstream. A test drives both from its own thread."""

import socket
import ssl
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Self

import h2.config
import h2.connection
import h2.events
import h2.settings

from harness.system import HOST, PATIENCE
from harness.wire import Body, Fields, Headers, Request, Response, to_bytes


class Stream:
    """One stream, with what has arrived on it."""

    def __init__(self, peer: "Http2Peer", number: int) -> None:
        self.peer = peer
        self.number = number
        self.headers: Headers | None = None
        self.informational: list[Headers] = []
        self.body = bytearray()
        self.trailers = Headers()
        self.ended = False
        self.reset_code: int | None = None
        # Set it to False to leave the window closed once it is used up.
        self.reads = True

    def send_head(self, fields: Fields, end: bool = False) -> Self:
        encoded = [(n.lower().encode(), v.encode("latin-1")) for n, v in Headers(fields).fields]
        self.peer.h2.send_headers(self.number, encoded, end_stream=end)
        self.peer.flush()
        return self

    def send(self, body: Body, end: bool = False) -> Self:
        """Sends as the window allows. Stops early if the stream is reset."""
        rest = memoryview(to_bytes(body))
        while self.reset_code is None:
            room = min(self.window(), self.peer.h2.max_outbound_frame_size)
            if rest and room <= 0:
                self.peer.until(lambda: self.reset_code is not None or self.window() > 0)
                continue
            piece, rest = rest[:room], rest[room:]
            self.peer.h2.send_data(self.number, bytes(piece), end_stream=end and not rest)
            self.peer.flush()
            if not rest:
                break
        return self

    def window(self) -> int:
        return int(self.peer.h2.local_flow_control_window(self.number))

    def reset(self, code: int = 8) -> None:
        self.peer.h2.reset_stream(self.number, code)
        self.peer.flush()

    def reply(self, status: int = 200, body: Body = b"", headers: Fields = ()) -> None:
        self.send_head([(":status", str(status)), *Headers(headers).fields]).send(body, end=True)

    def head(self) -> Headers:
        self.peer.until(lambda: self.headers is not None or self.reset_code is not None)
        if self.headers is None:
            raise ConnectionError(f"the stream was reset with {self.reset_code}")
        return self.headers

    def finish(self) -> Self:
        """Waits for the end of the peer's message, and raises ConnectionError if it is reset."""
        self.peer.until(lambda: self.ended or self.reset_code is not None)
        if not self.ended:
            raise ConnectionError(f"the stream was reset with {self.reset_code}")
        return self

    def await_reset(self) -> int | None:
        self.peer.until(lambda: self.reset_code is not None)
        return self.reset_code

    def response(self) -> Response:
        head = self.finish().head()
        return Response(_regular(head), bytes(self.body), int(head[":status"]))

    def request(self) -> Request:
        head = self.finish().head()
        return Request(_regular(head), bytes(self.body), head[":method"], head[":path"])


class Http2Peer:
    """One end of a connection. It sends whatever it is given, valid or not."""

    def __init__(self, connection: socket.socket, is_client: bool) -> None:
        connection.settimeout(PATIENCE)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = connection
        self.h2 = h2.connection.H2Connection(
            h2.config.H2Configuration(
                is_client, validate_outbound_headers=False, normalize_outbound_headers=False
            )
        )
        self.streams: dict[int, Stream] = {}
        self.goaways: list[tuple[int, int]] = []
        self.has_settings = False
        self._new: deque[Stream] = deque()
        self._unparsed = b""
        self.h2.initiate_connection()
        self.h2.increment_flow_control_window(1 << 30)
        self.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def flush(self) -> None:
        self.socket.sendall(self.h2.data_to_send())

    def send_frame(self, kind: int, flags: int, stream: int, payload: bytes) -> None:
        head = len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4)
        self.socket.sendall(head + payload)

    def go_away(self, last_stream: int) -> None:
        self.send_frame(7, 0, 0, last_stream.to_bytes(4) + bytes(4))

    def until(self, condition: Callable[[], object]) -> None:
        """Reads until `condition` holds. Raises ConnectionError if the connection ends first."""
        while not condition():
            data = self.socket.recv(1 << 18)
            if not data:
                raise ConnectionError(f"the peer closed the connection, after {self.goaways}")
            for event in self.h2.receive_data(self._without_goaways(data)):
                self._note(event)
            with suppress(BrokenPipeError):
                self.flush()

    def await_close(self) -> None:
        with suppress(ConnectionError):
            self.until(lambda: False)

    def next_request(self) -> Stream:
        self.until(lambda: self._new)
        return self._new.popleft()

    def whole_requests(self) -> Iterator[Stream]:
        """Yields each stream once its request has ended, and then forgets it."""

        def over() -> list[Stream]:
            return [one for one in self.streams.values() if one.ended or one.reset_code is not None]

        self.socket.settimeout(None)
        while True:
            self.until(over)
            self._new.clear()
            for stream in over():
                if stream.reset_code is None:
                    yield stream
                del self.streams[stream.number]

    def _without_goaways(self, data: bytes) -> bytes:
        """The library would refuse every frame after a GOAWAY, even of streams that may finish."""
        if not self.h2.config.client_side:
            return data
        data, kept, at = self._unparsed + data, [], 0
        while len(data) >= (end := at + 9 + int.from_bytes(data[at : at + 3])):
            frame, at = data[at:end], end
            if frame[3] == 7:
                self.goaways.append((int.from_bytes(frame[9:13]), int.from_bytes(frame[13:17])))
            else:
                kept.append(frame)
        self._unparsed = data[at:]
        return b"".join(kept)

    def _note(self, event: Any) -> None:
        self.has_settings |= isinstance(event, h2.events.RemoteSettingsChanged)
        if isinstance(event, h2.events.RequestReceived):
            self._new.append(
                self.streams.setdefault(event.stream_id, Stream(self, event.stream_id))
            )
        stream = self.streams.get(getattr(event, "stream_id", 0))
        if stream is None:
            return
        match event:
            case h2.events.RequestReceived() | h2.events.ResponseReceived():
                stream.headers = _decoded(event.headers)
            case h2.events.InformationalResponseReceived():
                stream.informational.append(_decoded(event.headers))
            case h2.events.TrailersReceived():
                stream.trailers = _decoded(event.headers)
            case h2.events.DataReceived():
                stream.body += event.data
                if stream.reads:
                    self.h2.acknowledge_received_data(event.flow_controlled_length, stream.number)
            case h2.events.StreamEnded():
                stream.ended = True
            case h2.events.StreamReset():
                stream.reset_code = int(event.error_code)


class Http2Caller(Http2Peer):
    def __init__(self, port: int, tls: ssl.SSLContext | None = None) -> None:
        connection = socket.create_connection((HOST, port), timeout=PATIENCE)
        if tls:
            tls.set_alpn_protocols(["h2", "http/1.1"])
            connection = tls.wrap_socket(connection, server_hostname=HOST)
            assert connection.selected_alpn_protocol() == "h2"
        super().__init__(connection, is_client=True)

    def open(self, fields: Fields, end: bool = False) -> Stream:
        """Starts a stream with exactly these fields."""
        stream = Stream(self, self.h2.get_next_available_stream_id())
        self.streams[stream.number] = stream
        return stream.send_head(fields, end)

    def begin(
        self, method: str = "POST", target: str = "/post", headers: Fields = (), end: bool = False
    ) -> Stream:
        given = Headers(headers)
        given.add_default("Host", HOST)
        pseudo = {
            ":method": method,
            ":scheme": "http",
            ":authority": given["Host"],
            ":path": target,
        }
        rest = [(name, value) for name, value in given.fields if name.lower() != "host"]
        return self.open([*pseudo.items(), *rest], end)

    def request(
        self, method: str = "POST", target: str = "/post", body: Body = b"", headers: Fields = ()
    ) -> Stream:
        """Sends a whole request, without waiting for the response."""
        fields = Headers(headers)
        if body or method == "POST":
            fields.add_default("Content-Length", str(len(to_bytes(body))))
        stream = self.begin(method, target, fields.fields, end=not body)
        return stream.send(body, end=True) if body else stream

    def take(self, stream: Stream) -> Response:
        """Waits for the response and forgets the stream, so that a long run does not grow."""
        try:
            return stream.response()
        finally:
            del self.streams[stream.number]


class Http2Upstream:
    """Listens for eddy's connections. The test plays the server."""

    def __init__(self) -> None:
        self.listener = socket.create_server((HOST, 0))
        self.listener.settimeout(PATIENCE)
        self.port = self.listener.getsockname()[1]
        self.url = f"h2c://{HOST}:{self.port}"
        self._peers: list[Http2Peer] = []

    def accept(self, tls: ssl.SSLContext | None = None, max_streams: int = 100) -> Http2Peer:
        connection, _ = self.listener.accept()
        if tls:
            tls.set_alpn_protocols(["h2"])
            connection = tls.wrap_socket(connection, server_side=True)
        peer = Http2Peer(connection, is_client=False)
        peer.h2.update_settings({h2.settings.SettingCodes.MAX_CONCURRENT_STREAMS: max_streams})
        peer.flush()
        self._peers.append(peer)
        return peer

    def close(self) -> None:
        self.listener.close()
        for peer in self._peers:
            peer.socket.close()


def _decoded(fields: list[tuple[bytes, bytes]]) -> Headers:
    return Headers((name.decode(), value.decode("latin-1")) for name, value in fields)


def _regular(head: Headers) -> Headers:
    return Headers((name, value) for name, value in head.fields if not name.startswith(":"))
