"""Waiting, ports and process accounting."""

import itertools
import os
import random
import re
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

HOST = "127.0.0.1"
# How long anything may take before it counts as stuck. Only a failing test waits this long.
PATIENCE = 20.0

# Below the kernel's range for outgoing connections, which could take a port before its server does.
# For the same reason, each pytest-xdist worker has ports of its own.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_OWN_PORTS = range(20000 + _WORKER, 32000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
_PORTS = itertools.cycle(random.sample(_OWN_PORTS, len(_OWN_PORTS)))


def free_port() -> int:
    for port in itertools.islice(_PORTS, 1000):
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
            return port
    raise RuntimeError("no free port")


def eventually(
    condition: Callable[[], T], what: str, timeout: float = PATIENCE, interval: float = 0.01
) -> T:
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}")
        time.sleep(interval)
    return result


def stays(condition: Callable[[], object], seconds: float = 0.3) -> bool:
    """Whether `condition` holds throughout: the way to show that something does not happen."""
    deadline = time.monotonic() + seconds
    while condition():
        if time.monotonic() > deadline:
            return True
        time.sleep(0.01)
    return False


def cpu_seconds(pid: int) -> float:
    """User and system time of all the process's threads, finer than the ticks in /proc."""
    cpu_clock = (~pid << 3) | 2  # What clock_getcpuclockid(3) gives on Linux.
    return time.clock_gettime(cpu_clock)


def is_sanitized(program: Path) -> bool:
    """Whether it was built by the `asan` or the `tsan` preset."""
    return program.resolve().parent.name in ("asan", "tsan")


def memory_cap(resident: int) -> list[str]:
    """A prefix for a command that should stay within `resident` bytes, and aborts far past them.

    Linux has no rlimit on resident memory. RLIMIT_DATA comes nearest, but also counts what is
    never touched: 8 MiB of stack for each thread, a mimalloc segment of 32 MiB for each that
    allocates, and the spare half of a vector. `peak_memory` gives the exact figure.
    """
    stacks_and_segments = 256 << 20
    writable = 2 * resident + stacks_and_segments
    return ["prlimit", f"--data={writable}", f"--stack={8 << 20}:", "--core=0"]


def peak_memory(pid: int) -> int:
    """The most bytes the process has had resident, or 0 if a sanitizer's own would drown them."""
    if is_sanitized(Path(f"/proc/{pid}/exe")):
        return 0
    return _status_bytes(pid, "VmHWM")


def resident_memory(pid: int) -> int:
    """The bytes that the process has resident now. For tests marked `measures_memory`."""
    return _status_bytes(pid, "VmRSS")


def queued_in_sockets(pid: int) -> int:
    """The bytes that the kernel holds now in the queues of the process's IPv4 TCP sockets."""
    own = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            own.add(str(descriptor.readlink()))
    rows = (line.split() for line in Path(f"/proc/{pid}/net/tcp").read_text().splitlines()[1:])
    queues = (row[4].split(":") for row in rows if f"socket:[{row[9]}]" in own)
    return sum(int(sending, 16) + int(receiving, 16) for sending, receiving in queues)


def _status_bytes(pid: int, field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024
