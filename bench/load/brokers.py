"""The Kafka brokers that cases archive to."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cases import Broker
from errors import BenchmarkError
from harness.kafka import Kafka, RealKafka
from harness.mock_kafka import MockKafka

SLOW_ROUND_TRIP_SECONDS = 0.02


@contextmanager
def start(kind: Broker) -> Iterator[Kafka]:
    if kind is Broker.REAL:
        with tempfile.TemporaryDirectory(prefix="eddy-bench-") as folder:
            real = RealKafka(Path(folder))
            try:
                real.up()
                yield real
            finally:
                real.kill()
    else:
        with closing(MockKafka()) as mock:
            if kind is Broker.SLOW:
                mock.delay(SLOW_ROUND_TRIP_SECONDS)
            yield mock


def check_archive(kafka: Kafka, topic: str, answered: int, abandoned: int) -> None:
    """Up to `abandoned` requests were sent and not waited for, so they may have records too."""
    kafka.topic = topic
    stored = kafka.count()
    if not answered <= stored <= answered + abandoned:
        raise BenchmarkError(f"{topic}: Kafka has {stored} records for {answered} answers")
