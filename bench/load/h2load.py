"""Generates HTTP/2 load with h2load."""

import re
import subprocess

from errors import BenchmarkError
from harness.system import HOST
from traffic import Load, Traffic
from workloads import Workload

# A timed run would leave requests unanswered, and their cost uncounted. So a slice is a number of
# requests, which also gives every server the same share of handshakes.
REQUESTS_A_SECOND = 40_000


def post(traffic: Traffic, workload: Workload, reply: bytes, seconds: float) -> Load:
    """Every reply must be a 200 whose body has the size of `reply`."""
    server, requests = traffic.server, round(seconds * REQUESTS_A_SECOND)
    body, log = server.folder / "h2load-body", server.folder / "h2load-log"
    body.write_bytes(traffic.body)
    log.unlink(missing_ok=True)
    command = ["h2load", f"--requests={requests}", f"--clients={traffic.connections}"]
    command += [f"--max-concurrent-streams={workload.streams}", f"--data={body}"]
    command += [f"--log-file={log}", "--connection-inactivity-timeout=10"]
    # Each server would otherwise choose its own cipher.
    command += ["--tls13-ciphers=TLS_AES_128_GCM_SHA256"]
    command += [f"--header={name}: {value}" for name, value in traffic.fields().items()]
    command += [f"{'https' if server.tls else 'http'}://{HOST}:{server.port}{workload.path}"]
    said = subprocess.check_output(command, text=True, timeout=30 + 10 * seconds)

    # Each line has a request's start, its status and its latency.
    rows = [[*map(int, line.split()[:3])] for line in log.read_text().splitlines()]
    latencies = sorted(latency for _, status, latency in rows if status == 200)
    if len(latencies) != requests or not re.search(r"Application protocol: h2c?\n", said):
        raise BenchmarkError(f"requests failed:\n{said}")
    # h2load reads neither bodies nor trailers, but a failed gRPC call has no message.
    if f"({requests * len(reply)}) data" not in said:
        raise BenchmarkError(f"replies are not all {len(reply)} bytes long:\n{said}")
    elapsed = max(start + latency for start, _, latency in rows) - min(row[0] for row in rows)
    return Load(requests, elapsed, latencies[requests // 2], latencies[requests * 99 // 100])
