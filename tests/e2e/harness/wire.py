"""HTTP/1.1 as bytes. The readers are strict, so every test also checks eddy's framing."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from io import BufferedIOBase
from typing import Any

Body = str | bytes
Fields = Mapping[str, str] | Iterable[tuple[str, str]]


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


def serialize(start_line: str, headers: Headers, body: Body) -> bytes:
    lines = [start_line, *(f"{name}: {value}" for name, value in headers.fields), "", ""]
    return "\r\n".join(lines).encode("latin-1") + to_bytes(body)


def read_request(stream: BufferedIOBase) -> Request:
    method, target, version = _read_line(stream).split(" ")
    assert version == "HTTP/1.1"
    headers = _read_headers(stream)
    return Request(headers, _read_framed_body(stream, headers) or b"", method, target)


def read_response(stream: BufferedIOBase, method: str) -> Response:
    line = _read_line(stream)
    status_line = re.fullmatch(r"HTTP/1\.[01] (\d{3}) .*", line)
    assert status_line, f"not a status line: {line!r}"
    status, headers = int(status_line[1]), _read_headers(stream)
    if method == "HEAD" or status < 200 or status in (204, 304):
        return Response(headers, b"", status)
    body = _read_framed_body(stream, headers)
    return Response(headers, stream.read() if body is None else body, status)


def _read_line(stream: BufferedIOBase) -> str:
    line = stream.readline()
    if not line.endswith(b"\n"):
        raise ConnectionError(f"the peer closed the connection after {line!r}")
    assert line.endswith(b"\r\n"), f"bare line feed in {line!r}"
    return line[:-2].decode("latin-1")


def _read_exactly(stream: BufferedIOBase, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise ConnectionError(f"the peer closed the connection after {len(data)} of {size} bytes")
    return data


def _read_headers(stream: BufferedIOBase) -> Headers:
    headers = Headers()
    while line := _read_line(stream):
        name, value = line.split(":", 1)
        headers.fields.append((name, value.strip()))
    return headers


def _read_framed_body(stream: BufferedIOBase, headers: Headers) -> bytes | None:
    if "Content-Length" in headers:
        assert "Transfer-Encoding" not in headers
        return _read_exactly(stream, int(headers["Content-Length"]))
    if "Transfer-Encoding" not in headers:
        return None
    assert headers["Transfer-Encoding"] == "chunked"
    chunks = []
    while size := int(_read_line(stream), 16):
        chunks.append(_read_exactly(stream, size))
        assert _read_line(stream) == ""
    _read_headers(stream)
    return b"".join(chunks)
