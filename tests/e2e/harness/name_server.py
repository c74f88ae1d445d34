"""A DNS server on 127.0.0.1, for which every name that it knows has the same `addresses`."""

import socket
import struct
import threading

from harness.system import HOST

_A, _NO_SUCH_NAME = 1, 3


class NameServer:
    """Answers for the `known` names, never for those that start with `slow`, and denies others."""

    def __init__(self) -> None:
        self.known: set[str] = set()
        self.addresses = [HOST]
        self.asked: set[str] = set()
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind((HOST, 0))
        self.address = f"{HOST}:{self._socket.getsockname()[1]}"
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._socket.sendto(b"", self._socket.getsockname())
        self._thread.join()
        self._socket.close()

    def _serve(self) -> None:
        while True:
            query, sender = self._socket.recvfrom(512)
            if not query:
                return
            labels, end = [], 12
            while size := query[end]:
                labels.append(query[end + 1 : end + 1 + size].decode())
                end += 1 + size
            name = ".".join(labels).lower()
            self.asked.add(name)
            if not name.startswith("slow"):
                self._socket.sendto(self._answer(query[: end + 5], name in self.known), sender)

    def _answer(self, query: bytes, known: bool) -> bytes:
        found = self.addresses if known and struct.unpack(">H", query[-4:-2])[0] == _A else []
        flags = 0x8180 | (0 if known else _NO_SUCH_NAME)
        head = query[:2] + struct.pack(">HHHHH", flags, 1, len(found), 0, 0)
        record = struct.pack(">HHHIH", 0xC00C, _A, 1, 60, 4)
        return head + query[12:] + b"".join(record + socket.inet_aton(one) for one in found)
