"""Generates load with wrk."""

import json
import subprocess
from pathlib import Path

from errors import BenchmarkError
from harness.system import HOST
from traffic import Load, Traffic


def post(traffic: Traffic, reply: bytes, seconds: float) -> Load:
    """Posts for that long. Every reply must be a success of the same size as `reply`."""
    server = traffic.server
    body = server.folder / "wrk-body"
    body.write_bytes(traffic.body)
    command = ["wrk", "--threads=1", f"--connections={traffic.connections}"]
    command += [f"--duration={round(seconds)}s", "--timeout=10s"]
    command += [f"--script={Path(__file__).with_name('post.lua')}"]
    command += [f"http://{HOST}:{server.port}/post", "--", str(body)]
    command += [part for header in traffic.headers.items() for part in header]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=seconds + 30)
    seen = json.loads(done.stdout.splitlines()[-1])
    if seen["bad_statuses"] or seen["broken"] or not seen["requests"]:
        raise BenchmarkError(f"requests failed: {seen}")
    # wrk lets 3xx pass and reads no bodies, but a different reply would have a different size.
    # Each connection may be part of the way through one when the time is up.
    # A compressed reply's size varies a little with the pieces in which it reached the server.
    slack = seen["bytes"] // 100 if "Accept-Encoding" in traffic.headers else 0
    extra = seen["bytes"] - seen["requests"] * len(reply)
    if not -slack <= extra <= traffic.connections * len(reply) + slack:
        raise BenchmarkError(f"replies are not all {len(reply)} bytes long: {seen}")
    return Load(
        seen["requests"], seen["microseconds"], seen["p50"], seen["p99"], traffic.connections
    )
