"""What tests ask of a Kafka cluster, mock or real. Records are read back with kcat."""

import json
import os
import socket
import struct
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.certificates import Authority
from harness.eddy import ROOT
from harness.system import HOST, PATIENCE, eventually, free_port

_CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]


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

    def records(self, topic: str | None = None) -> list[Record]:
        """In order within each partition."""
        to_end = ["-o", "beginning", "-e", "-X", "fetch.wait.max.ms=10"]
        output = self._kcat("-C", "-J", "-t", topic or self.topic, *to_end)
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
        topic, limit = self.topic.encode(), 1 << 20
        fetch = struct.pack(">hhih", 1, 10, 0, 0)
        fetch += struct.pack(">iiiibii", -1, 0, 0, limit, 0, 0, -1)
        fetch += struct.pack(">ih", 1, len(topic)) + topic
        fetch += struct.pack(">iiiqqii", 1, partition, -1, 0, -1, limit, 0)
        port = int(self.bootstrap.split(":")[1])
        with socket.create_connection((HOST, port), PATIENCE) as peer, peer.makefile("rb") as reply:
            peer.sendall(struct.pack(">i", len(fetch)) + fetch)
            reply.read(4 + 4 + 10 + 4 + 2 + len(topic) + 4)  # Up to the one partition.
            error, size = struct.unpack(">4xh28xi", reply.read(38))
            assert (error, size > 0) == (0, True), f"no batch in partition {partition}"
            attributes, producer_id = struct.unpack(">21xh20xq", reply.read(51))
        return Batch(_CODECS[attributes & 7], producer_id >= 0)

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


class RealKafka(Kafka):
    """Apache Kafka, run by scripts/kafka. Beside `bootstrap` it has the secured `listeners`."""

    partitions = 4
    user = "eddy"
    password = "local-secret"

    def __init__(self, folder: Path, version: str = "") -> None:
        port = free_port()
        self.bootstrap = f"{HOST}:{port}"
        ports = {kind: free_port() for kind in ("SSL", "MUTUAL_SSL", "SASL_SSL", "SASL_PLAINTEXT")}
        self.listeners = {kind: f"{HOST}:{port}" for kind, port in ports.items()}
        self.authority = Authority(folder, "kafka-ca")
        identity = self.authority.issue("broker", f"IP:{HOST}")
        keystore = folder / "keystore.pem"
        keystore.write_text(identity.key.read_text() + identity.cert.read_text())
        self._env = {
            **os.environ,
            "EDDY_KAFKA_VERSION": version,
            "EDDY_KAFKA_PORT": str(port),
            "EDDY_KAFKA_DIR": str(folder),
            "EDDY_KAFKA_LISTENERS": " ".join(f"{kind}:{port}" for kind, port in ports.items()),
            "EDDY_KAFKA_KEYSTORE": str(keystore),
            "EDDY_KAFKA_CLIENT_CA": str(self.authority.cert),
            "EDDY_KAFKA_PASSWORD": self.password,
        }
        self._running = False

    def up(self) -> None:
        if not self._running:
            self._script("start")
            self._running = True

    def down(self) -> None:
        self._script("stop")
        self._running = False

    def create_topic(self, topic: str) -> None:
        def led_partitions() -> int:
            # Asking about a topic is what creates it.
            (found,) = json.loads(self._kcat("-L", "-J", "-t", topic))["topics"]
            return sum(partition["leader"] >= 0 for partition in found["partitions"])

        eventually(lambda: led_partitions() == self.partitions, f"topic {topic}")

    def _script(self, command: str) -> None:
        subprocess.run([ROOT / "scripts/kafka", command], env=self._env, check=True)
