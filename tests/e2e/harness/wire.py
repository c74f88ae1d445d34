"""HTTP/1.1 as bytes. The readers are strict, so every test also checks eddy's framing."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from io import BufferedIOBase
from typing import Any

Body = str | bytes
Fields = Mapping[str, str] | Iterable[tuple[str, str]]

_PIECE = 1 << 18


class Headers:
    """Fields in their order, repeats kept, looked up in any letter case."""

    def __init__(self, fields: Fields = ()) -> None:
        self.fields: list[tuple[str, str]] = list(
            fields.items() if isinstance(fields, Mapping) else fields
        )

    def all(self, name: str) -> list[str]:
        return [value for key, value in self.fields if key.lower() == name.lower()]

    def add_default(self, name: str, value: str) -> None:
        if name not in self:
            self.fields.append((name, value))

    def __contains__(self, name: str) -> bool:
        return bool(self.all(name))

    def __getitem__(self, name: str) -> str:
        values = self.all(name)
        assert len(values) == 1, f"expected one {name} in {self}"
        return values[0]

    def __repr__(self) -> str:
        return repr(self.fields)


@dataclass
class Message:
    headers: Headers
    body: bytes
    trailers: Headers = field(default_factory=Headers, kw_only=True)

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass
class Request(Message):
    method: str
    target: str


@dataclass
class Response(Message):
    status: int


def to_bytes(body: Body) -> bytes:
    return body.encode() if isinstance(body, str) else body


def spelled(fields: Fields, version: str) -> list[tuple[str, str]]:
    """The fields as a caller of that version gets them. HTTP/2 has only lower-case names."""
    given = Headers(fields).fields
    return [(name.lower(), value) for name, value in given] if version == "HTTP/2" else given


def serialize(start_line: str, headers: Headers, body: Body) -> bytes:
    lines = [start_line, *(f"{name}: {value}" for name, value in headers.fields), "", ""]
    return "\r\n".join(lines).encode("latin-1") + to_bytes(body)


def chunk(data: Body) -> bytes:
    """One chunk of a chunked body. An empty one ends the body."""
    return b"%x\r\n%b\r\n" % (len(to_bytes(data)), to_bytes(data))


def read_request(stream: BufferedIOBase) -> Request:
    request = read_request_head(stream)
    request.body = b"".join(read_body(stream, request))
    return request


def read_response(stream: BufferedIOBase, method: str) -> Response:
    response = read_response_head(stream)
    if method != "HEAD" and response.status >= 200 and response.status not in (204, 304):
        response.body = b"".join(read_body(stream, response))
    return response


def read_request_head(stream: BufferedIOBase) -> Request:
    method, target, version = _read_line(stream).split(" ")
    assert version == "HTTP/1.1"
    return Request(_read_headers(stream), b"", method, target)


def read_response_head(stream: BufferedIOBase) -> Response:
    line = _read_line(stream)
    status_line = re.fullmatch(r"HTTP/1\.[01] (\d{3}) .*", line)
    assert status_line, f"not a status line: {line!r}"
    return Response(_read_headers(stream), b"", int(status_line[1]))


def read_body(stream: BufferedIOBase, head: Message) -> Iterator[bytes]:
    """Yields the body as it arrives, and raises ConnectionError if it is cut short."""
    if "Content-Length" in head.headers:
        assert "Transfer-Encoding" not in head.headers
        yield from _read_pieces(stream, int(head.headers["Content-Length"]))
    elif "Transfer-Encoding" in head.headers:
        assert head.headers["Transfer-Encoding"] == "chunked"
        while size := int(_read_line(stream), 16):
            yield from _read_pieces(stream, size)
            assert _read_line(stream) == ""
        head.trailers = _read_headers(stream)
    elif isinstance(head, Response):
        while piece := stream.read1(_PIECE):
            yield piece


def _read_line(stream: BufferedIOBase) -> str:
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise ConnectionError(f"the peer closed the connection after {line!r}")
    assert line.endswith(b"\r\n"), f"bare line feed in {line!r}"
    return line[:-2].decode("latin-1")


def _read_headers(stream: BufferedIOBase) -> Headers:
    headers = Headers()
    while line := _read_line(stream):
        name, value = line.split(":", 1)
        headers.fields.append((name, value.strip()))
    return headers


def _read_pieces(stream: BufferedIOBase, size: int) -> Iterator[bytes]:
    while size:
        piece = stream.read1(min(size, _PIECE))
        if not piece:
            raise ConnectionError(f"the peer closed the connection {size} bytes early")
        size -= len(piece)
        yield piece
