"""Fills a spool while Kafka is down, and watches eddy's memory while the backlog drains."""

import argparse
import json
import time
from contextlib import closing

import machine
import wrk
from cases import Case
from errors import BenchmarkError
from harness.mock_kafka import MockKafka
from programs import EDDY
from server import Server, serve
from traffic import Traffic
from workloads import ORDER

BACKLOG = Case("backlog", EDDY, "eddy-backlog.yaml")
LONGEST_SECONDS = 900
STEPS = 5


def disk_mb(server: Server) -> float:
    return sum(file.stat().st_size for file in (server.folder / "eddy-data").iterdir()) / 1e6


def show(server: Server, phase: str, start: float) -> None:
    row = {
        "phase": phase,
        "seconds": round(time.monotonic() - start, 1),
        "entries": server.journal_depth(),
        "resident MB": round(server.resident_memory() / 1e6, 1),
        "disk MB": round(disk_mb(server)),
    }
    print(json.dumps(row), flush=True)


def check_time(start: float) -> None:
    if time.monotonic() - start > LONGEST_SECONDS:
        raise BenchmarkError(f"not done after {LONGEST_SECONDS} s")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench --backlog", description=__doc__)
    parser.add_argument("--entries", type=int, default=1_000_000)
    wanted = parser.parse_args().entries
    with closing(MockKafka()) as kafka:
        kafka.use_topic("archive")
        kafka.down()
        with serve(BACKLOG, (), {"KAFKA": kafka.bootstrap}) as server:
            traffic = Traffic(server, ORDER, {}, 256)
            reply = server.exchange(traffic.request())
            start = time.monotonic()
            while server.journal_depth() < wanted:
                wrk.post(traffic, reply, 2)
                check_time(start)
            time.sleep(1)
            stored = server.journal_depth()
            show(server, "filled", start)

            kafka.up()
            start = time.monotonic()
            for step in reversed(range(STEPS)):
                while server.journal_depth() > stored * step // STEPS:
                    time.sleep(0.1)
                    check_time(start)
                show(server, "draining", start)
            time.sleep(10)
            show(server, "drained", start)
            if kafka.count() < stored:
                raise BenchmarkError(f"Kafka has {kafka.count()} of {stored} records")
            print(f"Peak {server.peak_memory() / 1e6:.1f} MB. {machine.hardware()}.")


if __name__ == "__main__":
    main()
