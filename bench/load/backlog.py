"""Fills a spool while Kafka is down, and watches eddy's memory while the backlog drains."""

import argparse
import json
import re
import time
from contextlib import closing
from pathlib import Path

import report
import wrk
from cases import EDDY, HERE, ORDER, Case
from harness import request_bytes
from harness.mock_kafka import MockKafka
from measure import journal_depth
from server import Server, serve

BACKLOG = Case("backlog", EDDY, HERE / "eddy-backlog.yaml")
LONGEST_SECONDS = 900
STEPS = 5


def resident_mb(server: Server) -> float:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024 / 1e6


def disk_mb(server: Server) -> float:
    return sum(file.stat().st_size for file in (server.folder / "eddy-data").iterdir()) / 1e6


def show(server: Server, phase: str, start: float) -> None:
    row = {
        "phase": phase,
        "seconds": round(time.monotonic() - start, 1),
        "entries": journal_depth(server),
        "resident MB": round(resident_mb(server), 1),
        "disk MB": round(disk_mb(server)),
    }
    print(json.dumps(row), flush=True)


def check_time(start: float) -> None:
    if time.monotonic() - start > LONGEST_SECONDS:
        raise wrk.BenchmarkError(f"not done after {LONGEST_SECONDS} s")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench --backlog", description=__doc__)
    parser.add_argument("--entries", type=int, default=1_000_000)
    wanted = parser.parse_args().entries
    with closing(MockKafka()) as kafka:
        kafka.use_topic("archive")
        kafka.down()
        with serve(BACKLOG, None, {"KAFKA": kafka.bootstrap}) as server:
            reply_size = len(server.exchange(request_bytes(ORDER.read_bytes())))
            start = time.monotonic()
            while journal_depth(server) < wanted:
                wrk.post(wrk.Traffic(server.port, ORDER, {}, 256), 2, reply_size)
                check_time(start)
            time.sleep(1)
            stored = journal_depth(server)
            show(server, "filled", start)

            kafka.up()
            start = time.monotonic()
            for step in reversed(range(STEPS)):
                while journal_depth(server) > stored * step // STEPS:
                    time.sleep(0.1)
                    check_time(start)
                show(server, "draining", start)
            time.sleep(10)
            show(server, "drained", start)
            if kafka.count() < stored:
                raise wrk.BenchmarkError(f"Kafka has {kafka.count()} of {stored} records")
            print(f"Peak {server.peak_memory() / 1e6:.1f} MB. {report.hardware()}.")


if __name__ == "__main__":
    main()
