"""librdkafka's mock broker, driven through ctypes, with fault injection.

It runs on a thread of this process and listens on 127.0.0.1. A partition keeps only its newest
5 MiB, and a retried batch is stored twice even when its producer is idempotent.
"""

import ctypes
import socket
from contextlib import suppress
from ctypes import POINTER, c_char_p, c_int, c_int16, c_int32, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from harness.kafka import Kafka

_ALL_BROKERS = -1
_PRODUCER = 0
_PRODUCE_API, _JOIN_GROUP_API = 0, 11

_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "conf_new": (c_void_p,),
    "conf_set": (c_int, c_void_p, c_char_p, c_char_p, c_char_p, c_size_t),
    "new": (c_void_p, c_int, c_void_p, c_char_p, c_size_t),
    "destroy": (None, c_void_p),
    "err2name": (c_char_p, c_int),
    "mock_cluster_new": (c_void_p, c_void_p, c_int),
    "mock_cluster_destroy": (None, c_void_p),
    "mock_cluster_bootstraps": (c_char_p, c_void_p),
    "mock_topic_create": (c_int, c_void_p, c_char_p, c_int, c_int),
    "mock_topic_set_error": (None, c_void_p, c_char_p, c_int),
    "mock_partition_set_leader": (c_int, c_void_p, c_char_p, c_int32, c_int32),
    "mock_broker_set_down": (c_int, c_void_p, c_int32),
    "mock_broker_set_up": (c_int, c_void_p, c_int32),
    "mock_broker_set_rtt": (c_int, c_void_p, c_int32, c_int),
    "mock_push_request_errors_array": (None, c_void_p, c_int16, c_size_t, POINTER(c_int)),
}


def _load() -> ctypes.CDLL:
    lib = ctypes.CDLL("librdkafka.so.1")
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(lib, "rd_kafka_" + name)
        function.restype, function.argtypes = result, arguments
    return lib


_lib = _load()
_CODES = {_lib.rd_kafka_err2name(code).decode(): code for code in range(-200, 128)}


def librdkafka_version() -> tuple[int, ...]:
    """Major, minor and patch."""
    return tuple(_lib.rd_kafka_version().to_bytes(4, "big")[:3])


def _check(code: int) -> None:
    if code != 0:
        raise RuntimeError(_lib.rd_kafka_err2name(code).decode())


class MockKafka(Kafka):
    """Brokers are numbered from 1, and lead a topic's partitions in turn."""

    # Not a power of two, so that every bit of a key's hash has a say in its partition.
    partitions = 5

    def __init__(self, brokers: int = 1) -> None:
        self.brokers = brokers
        error = ctypes.create_string_buffer(512)
        conf = _lib.rd_kafka_conf_new()
        # The handle only hosts the cluster; silence its notice about having no brokers.
        _lib.rd_kafka_conf_set(conf, b"log_level", b"3", error, len(error))
        self._handle = _lib.rd_kafka_new(_PRODUCER, conf, error, len(error))
        if not self._handle:
            raise RuntimeError(error.value.decode())
        self._cluster = _lib.rd_kafka_mock_cluster_new(self._handle, brokers)
        if not self._cluster:
            _lib.rd_kafka_destroy(self._handle)
            raise RuntimeError("cannot start the mock cluster")
        self.bootstrap = _lib.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()
        self._disable_nagle()

    def close(self) -> None:
        _lib.rd_kafka_mock_cluster_destroy(self._cluster)
        _lib.rd_kafka_destroy(self._handle)

    def create_topic(self, topic: str) -> None:
        _check(_lib.rd_kafka_mock_topic_create(self._cluster, topic.encode(), self.partitions, 1))
        for partition in range(self.partitions):
            self.set_leader(partition, self.first_leader(partition), topic)

    def first_leader(self, partition: int) -> int:
        return partition % self.brokers + 1

    def address_of(self, broker: int) -> str:
        return self.bootstrap.split(",")[broker - 1]

    def set_leader(self, partition: int, broker: int | None, topic: str | None = None) -> None:
        name, leader = (topic or self.topic).encode(), -1 if broker is None else broker
        _check(_lib.rd_kafka_mock_partition_set_leader(self._cluster, name, partition, leader))

    def down(self, broker: int = _ALL_BROKERS) -> None:
        """The broker stays the leader of its partitions."""
        _check(_lib.rd_kafka_mock_broker_set_down(self._cluster, broker))

    def up(self, broker: int = _ALL_BROKERS) -> None:
        _check(_lib.rd_kafka_mock_broker_set_up(self._cluster, broker))
        self._disable_nagle()

    def delay(self, seconds: float, broker: int = _ALL_BROKERS) -> None:
        """Delays every response. Records are stored at once; only the acknowledgement is late."""
        milliseconds = round(seconds * 1000)
        _check(_lib.rd_kafka_mock_broker_set_rtt(self._cluster, broker, milliseconds))

    def fail_produce(self, *errors: str) -> None:
        """Fails one coming Produce request for each RD_KAFKA_RESP_ERR_* name, given unprefixed."""
        self._fail_requests(_PRODUCE_API, errors)

    def fail_join(self, *errors: str) -> None:
        """As `fail_produce`, for requests to join a consumer group."""
        self._fail_requests(_JOIN_GROUP_API, errors)

    def fail_topic(self, topic: str, error: str) -> None:
        """Gives this error to whoever asks about the topic, until it is set to NO_ERROR."""
        _lib.rd_kafka_mock_topic_set_error(self._cluster, topic.encode(), _CODES[error])

    def _fail_requests(self, api: int, errors: tuple[str, ...]) -> None:
        codes = (c_int * len(errors))(*(_CODES[name] for name in errors))
        _lib.rd_kafka_mock_push_request_errors_array(self._cluster, api, len(codes), codes)

    def _disable_nagle(self) -> None:
        """The mock leaves Nagle on, which stalls pipelined replies. Connections inherit this."""
        addresses = [one.split(":") for one in self.bootstrap.split(",")]
        listeners = [(host, int(port)) for host, port in addresses]
        for entry in Path("/proc/self/fd").iterdir():
            with suppress(OSError):
                candidate = socket.socket(fileno=int(entry.name))
                try:
                    if candidate.getsockname() in listeners:
                        candidate.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                finally:
                    candidate.detach()
