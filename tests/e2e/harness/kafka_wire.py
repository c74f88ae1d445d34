"""The few requests of Kafka's protocol that kcat cannot make as tests need them."""

import socket
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from harness.system import HOST, PATIENCE
from harness.wire import Body, to_bytes

PRODUCE, FETCH, OFFSET_FETCH, FIND_COORDINATOR = 0, 1, 9, 10
DELETE_RECORDS, INIT_PRODUCER_ID, ADD_PARTITIONS_TO_TXN, END_TXN = 21, 22, 24, 26
CREATE_PARTITIONS = 37


@dataclass(frozen=True)
class NewRecord:
    """Its headers may repeat and hold any bytes. None is null."""

    value: Body | None
    key: Body | None = None
    headers: Sequence[tuple[str, Body | None]] = ()


def call(bootstrap: str, api: int, version: int, body: bytes) -> bytes:
    """Returns the response without its header."""
    request = struct.pack(">hhih", api, version, 0, 0) + body
    port = int(bootstrap.split(":")[1])
    with socket.create_connection((HOST, port), PATIENCE) as peer, peer.makefile("rb") as reply:
        peer.sendall(struct.pack(">i", len(request)) + request)
        size, _ = struct.unpack(">ii", reply.read(8))
        return reply.read(size - 4)


def string(text: str) -> bytes:
    return struct.pack(">h", len(text)) + text.encode()


def only_topic(topic: str) -> bytes:
    return struct.pack(">i", 1) + string(topic)


def record_batch(records: Sequence[NewRecord], time_ms: int, producer: bytes = b"") -> bytes:
    """With the ID and epoch of a `producer`, it is the first batch of a transaction."""
    checked = struct.pack(">hiqq", 0x10 if producer else 0, len(records) - 1, time_ms, time_ms)
    checked += producer + struct.pack(">i", 0) if producer else struct.pack(">qhi", -1, -1, -1)
    checked += struct.pack(">i", len(records))
    checked += b"".join(_sized(_record(one, index)) for index, one in enumerate(records))
    return struct.pack(">qiibI", 0, len(checked) + 9, -1, 2, _crc32c(checked)) + checked


def _record(record: NewRecord, index: int) -> bytes:
    headers = b"".join(_sized(name) + _sized(value) for name, value in record.headers)
    content = _sized(record.key) + _sized(record.value) + _varint(len(record.headers)) + headers
    return b"\0\0" + _varint(index) + content


def _sized(data: Body | None) -> bytes:
    return _varint(-1) if data is None else _varint(len(to_bytes(data))) + to_bytes(data)


def _varint(number: int) -> bytes:
    rest, encoded = (number << 1) ^ (number >> 63), bytearray()
    while rest > 0x7F:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*encoded, rest])


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def _crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ _CRC_TABLE[(crc ^ byte) & 0xFF]
    return crc ^ 0xFFFFFFFF
