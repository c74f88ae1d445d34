"""Generates the load."""

import json
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


class BenchmarkError(Exception):
    """The figures would not mean what they claim."""


@dataclass(frozen=True)
class Load:
    """What wrk saw. Latencies are in microseconds."""

    requests: int
    bytes: int
    microseconds: int
    p50: int
    p99: int
    bad_statuses: int
    broken: int


@dataclass(frozen=True)
class Traffic:
    port: int
    body: Path
    headers: Mapping[str, str]
    connections: int


def post(traffic: Traffic, seconds: int, reply_size: int) -> Load:
    """Posts for that long. Every reply must be a success of `reply_size` bytes in all."""
    command = [
        "wrk",
        "--threads=1",
        f"--connections={traffic.connections}",
        f"--duration={seconds}s",
    ]
    command += ["--timeout=10s", f"--script={Path(__file__).with_name('post.lua')}"]
    command += [f"http://127.0.0.1:{traffic.port}/post", "--", str(traffic.body)]
    command += [part for header in traffic.headers.items() for part in header]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=seconds + 30)
    load = Load(**json.loads(done.stdout.splitlines()[-1]))
    if load.bad_statuses or load.broken or not load.requests:
        raise BenchmarkError(f"requests failed: {load}")
    # wrk lets 3xx pass and reads no bodies, but a different reply would have a different size.
    # Each connection may be part of the way through one when the time is up.
    if not 0 <= load.bytes - load.requests * reply_size <= traffic.connections * reply_size:
        raise BenchmarkError(f"replies are not all {reply_size} bytes long: {load}")
    return load
