"""One end of a connection, a caller's or an upstream's."""

import random
import select
import socket
import struct
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from typing import Self

from harness.wire import Message, chunk, read_body

MB = 1_000_000
_NOISE = random.Random(0).randbytes(MB)


class Peer:
    def __init__(self, connection: socket.socket, stream: BufferedIOBase) -> None:
        self.socket = connection
        self._stream = stream
        self._pieces: Iterator[bytes] = iter(())
        self._unread = bytearray()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, data: bytes) -> Self:
        self.socket.sendall(data)
        return self

    def send_noise(self, megabytes: int, chunked: bool) -> tuple[int, int]:
        """Sends a whole body, and returns the size and checksum that `body_summary` should give."""
        checksum = 0
        for index in range(megabytes):
            block = _NOISE[index:] + _NOISE[:index]
            checksum = zlib.crc32(block, checksum)
            self.send(chunk(block) if chunked else block)
        if chunked:
            self.send(chunk(b""))
        return megabytes * MB, checksum

    def send_until_blocked(self, at_most: int) -> int:
        """Sends zeros until the other end takes no more, and returns how many."""
        poller = select.poll()
        poller.register(self.socket, select.POLLOUT)
        sent = 0
        while sent < at_most and poller.poll(300):
            sent += self.socket.send(bytes(min(1 << 16, at_most - sent)))
        return sent

    def read(self, size: int) -> bytes:
        """The next bytes, whatever their framing."""
        return self._stream.read(size)

    def body(self, size: int | None = None) -> bytes:
        """The next `size` bytes of the body, or all the rest. A cut raises ConnectionError."""
        while (size is None or len(self._unread) < size) and (piece := next(self._pieces, b"")):
            self._unread += piece
        taken = bytes(self._unread[:size])
        del self._unread[:size]
        return taken

    def body_summary(self) -> tuple[int, int]:
        """The size and checksum of a body too large to keep."""
        size = checksum = 0
        for piece in self._pieces:
            size += len(piece)
            checksum = zlib.crc32(piece, checksum)
        return size, checksum

    def is_waiting(self) -> bool:
        """Whether the other end has neither written nor closed. Ask before reading anything."""
        poller = select.poll()
        poller.register(self.socket, select.POLLIN)
        return not poller.poll(0)

    def rest(self) -> bytes:
        """Waits for the other end to close the connection, and returns what it sent until then."""
        return self._stream.read()

    def is_dropped(self) -> bool:
        """Waits for a close or a reset, and tells whether nothing came before it."""
        try:
            return self.read(1) == b""
        except ConnectionResetError:
            return True

    def half_close(self) -> None:
        self.socket.shutdown(socket.SHUT_WR)

    def hang_up(self) -> None:
        """Resets the connection. A server cannot tell a plain close from a half-close."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def close(self) -> None:
        self._stream.close()
        self.socket.close()

    def _follow(self, head: Message) -> None:
        self._pieces = read_body(self._stream, head)
        self._unread.clear()
