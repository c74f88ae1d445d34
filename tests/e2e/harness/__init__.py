"""Drives the eddy binary from outside, through sockets on 127.0.0.1."""

from harness.certificates import Authority
from harness.client import Client, Connection, assert_problem, in_parallel, request_bytes
from harness.eddy import BINARY, ROOT, Eddy, Launcher
from harness.system import cpu_seconds, eventually, free_port, peak_memory, resident_memory, stays
from harness.upstream import HANG_UP, Raw, Reply, Upstream
from harness.wire import chunk, spelled

__all__ = [
    "BINARY",
    "HANG_UP",
    "ROOT",
    "Authority",
    "Client",
    "Connection",
    "Eddy",
    "Launcher",
    "Raw",
    "Reply",
    "Upstream",
    "assert_problem",
    "chunk",
    "cpu_seconds",
    "eventually",
    "free_port",
    "in_parallel",
    "peak_memory",
    "request_bytes",
    "resident_memory",
    "spelled",
    "stays",
]
