"""Runs a case's program on one core, and accounts for what it uses."""

import re
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template

from cases import EDDY, Case
from harness import Client, cpu_seconds, eventually, free_port, peak_memory
from wrk import BenchmarkError


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    folder: Path

    def cpu_seconds(self) -> float:
        return sum(map(cpu_seconds, _family(self.pid)))

    def peak_memory(self) -> int:
        return sum(map(peak_memory, _family(self.pid)))

    def exchange(self, request: bytes) -> bytes:
        """Returns the bytes of the reply, which must carry a Content-Length."""
        address = ("127.0.0.1", self.port)
        with socket.create_connection(address, 10) as peer, peer.makefile("rb") as reply:
            peer.sendall(request)
            head = b""
            while (line := reply.readline()).strip():
                head += line
            length = re.search(rb"(?im)^content-length: *(\d+)", head)
            if not length:
                raise BenchmarkError(f"no Content-Length in {head!r}")
            return head + line + reply.read(int(length[1]))


def _family(pid: int) -> list[int]:
    """A process and its descendants."""
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parent = int(stat.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue  # It has just exited.
        children.setdefault(parent, []).append(int(stat.parent.name))
    family = [pid]
    for member in family:
        family.extend(children.get(member, []))
    return family


@contextmanager
def serve(case: Case, core: int | None, variables: Mapping[str, object]) -> Iterator[Server]:
    """Fills in the config's `${NAME}`s, and yields once the server can take requests."""
    client = Client(free_port())
    values = {**variables, "PORT": client.port}
    with tempfile.TemporaryDirectory(prefix="eddy-bench-") as folder:
        config, log = Path(folder, case.config.name), Path(folder, "log")
        config.write_text(Template(case.config.read_text()).safe_substitute(values))
        pinning = [] if core is None else ["taskset", "--cpu-list", str(core)]
        command = [*pinning, *case.program.command(config)]
        with log.open("wb") as output:
            process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)

        def ready() -> bool:
            if process.poll() is not None:
                raise BenchmarkError(f"{case.name} exited:\n{log.read_text()}")
            if not client.is_listening():
                return False
            return case.program is not EDDY or client.get("/ready").status == 200

        try:
            eventually(ready, f"{case.name} to start")
            yield Server(process.pid, client.port, Path(folder))
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()
