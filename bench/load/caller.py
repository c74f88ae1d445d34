"""Generates load with tools/caller."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from subprocess import PIPE

import websocket
from errors import BenchmarkError
from programs import TOOLS
from traffic import Load, Traffic


@contextmanager
def connect(
    traffic: Traffic, reply: bytes, any_order: bool
) -> Iterator[Callable[[float, int], Load]]:
    """Yields a function that posts for some seconds at some rate, or flat out at a rate of 0."""
    server = traffic.server
    request_file, reply_file = server.folder / "request", server.folder / "reply"
    requests = traffic.requests()
    request_file.write_bytes(b"".join(requests))
    reply_file.write_bytes(reply)
    command = [TOOLS / "caller", "tls" if server.tls else "tcp", server.port]
    command += [traffic.connections, request_file, len(requests), reply_file]
    command += ["any" if any_order else "same"]
    if traffic.websocket:
        command += [server.folder / "upgrade"]
        (server.folder / "upgrade").write_bytes(websocket.upgrade(traffic.target))
    with subprocess.Popen(list(map(str, command)), bufsize=0, stdin=PIPE, stdout=PIPE) as process:

        def post(seconds: float, rate: int) -> Load:
            assert process.stdin
            assert process.stdout
            process.stdin.write(f"{seconds} {rate}\n".encode())
            if not (line := process.stdout.readline()):
                raise BenchmarkError("requests failed")
            return Load(**json.loads(line))

        try:
            yield post
        finally:
            process.kill()
