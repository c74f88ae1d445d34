"""A WebSocket's opening, and its frames of 126 to 65,535 bytes."""

import socket

from errors import BenchmarkError
from harness import request_bytes

_HEADERS = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    # upstream-websocket.nginx.conf has the answer to this key.
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def upgrade(target: str) -> bytes:
    return request_bytes(b"", target, _HEADERS, "GET")


def client_frame(message: bytes) -> bytes:
    """Its mask is zero, so that the upstream has little work."""
    return b"\x82\xfe" + len(message).to_bytes(2) + bytes(4) + message


def echo(peer: socket.socket, target: str, message: bytes) -> bytes:
    """Opens a WebSocket and sends the message. Returns the frame that must come back."""
    expected = b"\x82\x7e" + len(message).to_bytes(2) + message
    with peer.makefile("rb") as replies:
        peer.sendall(upgrade(target))
        status = replies.readline()
        while replies.readline().strip():
            pass
        peer.sendall(client_frame(message))
        if not status.startswith(b"HTTP/1.1 101 ") or replies.read(len(expected)) != expected:
            raise BenchmarkError(f"the message did not come back, after {status!r}")
    return expected
