"""What tests ask of a Kafka cluster, mock or real. Records are read back with kcat."""

import json
import struct
import subprocess
import time
import uuid
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import kafka_wire as wire
from harness.certificates import Authority
from harness.kafka_wire import NewRecord
from harness.scripted_server import ScriptedServer
from harness.system import HOST, PATIENCE, eventually, free_port
from harness.wire import Body

_CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]
_NO_LEADER_YET = (3, 5, 6)


@dataclass(frozen=True)
class Record:
    partition: int
    offset: int
    key: bytes | None
    value: bytes
    headers: dict[str, str]


@dataclass(frozen=True)
class Batch:
    """How a producer sent some records, which consumers do not show."""

    codec: str
    idempotent: bool


class Kafka(ABC):
    """A cluster of one broker. Methods read `topic` unless they are given another."""

    bootstrap: str
    partitions: int
    topic: str

    @abstractmethod
    def down(self) -> None:
        """Drops connections and refuses new ones. The port and the records are kept."""

    @abstractmethod
    def up(self) -> None: ...

    @abstractmethod
    def create_topic(self, topic: str) -> None: ...

    def use_topic(self, topic: str) -> None:
        self.create_topic(topic)
        self.topic = topic

    def records(self, topic: str | None = None, partition: int | None = None) -> list[Record]:
        """In order within each partition."""
        to_end = ["-o", "beginning", "-e", "-X", "fetch.wait.max.ms=10"]
        only = [] if partition is None else ["-p", str(partition), "-X", "log_level=2"]
        output = self._kcat("-C", "-J", "-t", topic or self.topic, *only, *to_end)
        return [_record(json.loads(line)) for line in output.split("\n") if line]

    def values(self, topic: str | None = None) -> list[str]:
        """Sorted, since partitions have no order among them."""
        return sorted(record.value.decode() for record in self.records(topic))

    def only_record(self) -> Record:
        records = self.records()
        assert len(records) == 1, records
        return records[0]

    def count(self) -> int:
        """How many records the topic ever stored, including those it has since discarded."""
        ends = [f"-t{self.topic}:{partition}:-1" for partition in range(self.partitions)]
        return sum(int(line.split()[-1]) for line in self._kcat("-Q", *ends).splitlines())

    def first_batch(self, partition: int) -> Batch:
        """Reads a record batch's header with a Fetch request, version 10."""
        limit, topic = 1 << 20, wire.only_topic(self.topic)
        fetch = struct.pack(">iiiibii", -1, 0, 0, limit, 0, 0, -1) + topic
        fetch += struct.pack(">iiiqqii", 1, partition, -1, 0, -1, limit, 0)
        answer = wire.call(self.bootstrap, wire.FETCH, 10, fetch)[10 + len(topic) + 4 :]
        error, size = struct.unpack_from(">4xh28xi", answer)
        assert (error, size > 0) == (0, True), f"no batch in partition {partition}"
        attributes, producer_id = struct.unpack_from(">21xh20xq", answer, 38)
        return Batch(_CODECS[attributes & 7], producer_id >= 0)

    def produce(
        self,
        *records: NewRecord | Body,
        partition: int = 0,
        topic: str | None = None,
        at: float | None = None,
    ) -> None:
        """Writes one batch. `at` is its timestamp, in seconds."""
        whole = [one if isinstance(one, NewRecord) else NewRecord(one) for one in records]
        batch = wire.record_batch(whole, int((at or time.time()) * 1000))
        named = wire.only_topic(topic or self.topic)
        request = struct.pack(">hhi", -1, -1, int(PATIENCE * 1000)) + named
        request += struct.pack(">iii", 1, partition, len(batch)) + batch

        def stored() -> bool:
            answer = wire.call(self.bootstrap, wire.PRODUCE, 3, request)
            (error,) = struct.unpack_from(">8xh", answer, len(named))
            assert error in (0, *_NO_LEADER_YET), f"Produce failed with error {error}"
            return bool(error == 0)

        eventually(stored, "the partition to have a leader")

    def committed(self, group: str, partition: int = 0) -> int | None:
        """The group's next offset in `topic`."""
        named = wire.only_topic(self.topic)
        request = wire.string(group) + named + struct.pack(">ii", 1, partition)
        answer = wire.call(self.bootstrap, wire.OFFSET_FETCH, 1, request)
        (offset,) = struct.unpack_from(">8xq", answer, len(named))
        return offset if offset >= 0 else None

    def _kcat(self, *arguments: str) -> str:
        command = ["kcat", "-q", "-b", self.bootstrap, *arguments]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=2 * PATIENCE)
        # kcat copies bytes into its JSON as they are; Latin-1 lets us have them back.
        return done.stdout.decode("latin-1")


def _record(fields: dict[str, Any]) -> Record:
    flat = fields.get("headers", [])
    headers = dict(zip(flat[::2], flat[1::2], strict=True))
    assert 2 * len(headers) == len(flat), f"repeated header in {flat}"
    key = None if fields["key"] is None else fields["key"].encode("latin-1")
    value = (fields["payload"] or "").encode("latin-1")
    return Record(fields["partition"], fields["offset"], key, value, headers)


class RealKafka(ScriptedServer, Kafka):
    """Apache Kafka, run by scripts/kafka. Beside `bootstrap` it has the secured `listeners`."""

    partitions = 4
    user = "eddy"
    password = "local-secret"

    def __init__(self, folder: Path, version: str = "") -> None:
        ports = {kind: free_port() for kind in ("SSL", "MUTUAL_SSL", "SASL_SSL", "SASL_PLAINTEXT")}
        self.listeners = {kind: f"{HOST}:{port}" for kind, port in ports.items()}
        self.authority = Authority(folder, "kafka-ca")
        identity = self.authority.issue("broker", f"IP:{HOST}")
        keystore = folder / "keystore.pem"
        keystore.write_text(identity.key.read_text() + identity.cert.read_text())
        super().__init__(
            "kafka",
            folder,
            version=version,
            listeners=" ".join(f"{kind}:{port}" for kind, port in ports.items()),
            keystore=str(keystore),
            client_ca=str(self.authority.cert),
            password=self.password,
        )
        self.bootstrap = f"{HOST}:{self.port}"

    def create_topic(self, topic: str) -> None:
        # Asking about a topic is what creates it.
        eventually(lambda: self._led_partitions(topic) == self.partitions, f"topic {topic}")

    def add_partitions(self, total: int) -> None:
        request = wire.only_topic(self.topic) + struct.pack(">iii?", total, -1, 10_000, False)
        self._until_done(wire.CREATE_PARTITIONS, 0, request, 4 + len(wire.only_topic(self.topic)))

        eventually(lambda: self._led_partitions(self.topic) == total, "the new partitions")

    def discard_before(self, offset: int) -> None:
        """Does to partition 0 what retention would."""
        named = wire.only_topic(self.topic)
        request = named + struct.pack(">iiqi", 1, 0, offset, 10_000)
        self._until_done(wire.DELETE_RECORDS, 0, request, 4 + len(named) + 16)

    def transact(self, *values: Body, commit: bool = True) -> None:
        """Writes a transaction to partition 0. Its marker takes one more offset."""
        name, named = wire.string(uuid.uuid4().hex), wire.only_topic(self.topic)
        first = named + struct.pack(">ii", 1, 0)
        self._until_done(wire.FIND_COORDINATOR, 1, name + b"\1", 4)
        producer = self._until_done(wire.INIT_PRODUCER_ID, 0, name + struct.pack(">i", 60_000), 4)[
            6:
        ]
        self._until_done(wire.ADD_PARTITIONS_TO_TXN, 0, name + producer + first, 4 + len(first))
        records = [NewRecord(value) for value in values]
        batch = wire.record_batch(records, time.time_ns() // 1_000_000, producer)
        request = name + struct.pack(">hi", -1, 10_000) + first + struct.pack(">i", len(batch))
        self._until_done(wire.PRODUCE, 3, request + batch, len(first))
        self._until_done(wire.END_TXN, 0, name + producer + struct.pack("?", commit), 4)

    def _led_partitions(self, topic: str) -> int:
        (found,) = json.loads(self._kcat("-L", "-J", "-t", topic))["topics"]
        return sum(partition["leader"] >= 0 for partition in found["partitions"])

    def _until_done(self, api: int, version: int, request: bytes, error_at: int) -> bytes:
        """Repeats a request until the error code in its answer is 0, as coordinators start late."""

        def attempt() -> bytes:
            answer = wire.call(self.bootstrap, api, version, request)
            return answer if answer[error_at : error_at + 2] == b"\0\0" else b""

        return eventually(attempt, f"request {api} to succeed", timeout=3 * PATIENCE)
