"""Runs a case's program on its cores, and accounts for what it uses."""

import gzip
import io
import json
import re
import shutil
import socket
import ssl
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import BinaryIO

from cases import Case
from errors import BenchmarkError
from harness import Authority, Client, cpu_seconds, eventually, free_port, peak_memory
from harness.http2 import Stream
from harness.metrics import Metrics
from harness.system import HOST, PATIENCE
from tokens import public_key
from workloads import DATA, GRPC_REPLY, MAPPING, PAGE

_CHUNKED = re.compile(rb"(?im)^transfer-encoding: *chunked")
_DEFAULTS = {
    "MAPPING": json.dumps(MAPPING),
    "DATA": DATA,
    "LISTEN_OPTIONS": "",
    "UPSTREAM_OPTIONS": "",
    "SCHEME": "http",
    "DIRECTIVES": "",
    # Bento's heap is small, so collecting less often than Go's default of 100 saves CPU.
    "GOGC": 400,
}


@dataclass(frozen=True)
class Server:
    """Every program here is one process."""

    pid: int
    port: int
    folder: Path
    tls: ssl.SSLContext | None

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.pid)

    def peak_memory(self) -> int:
        return peak_memory(self.pid)

    def resident_memory(self) -> int:
        # Unlike `status`, this counts pages exactly.
        rollup = Path(f"/proc/{self.pid}/smaps_rollup").read_text()
        return int(re.findall(r"Rss:\s*(\d+)", rollup)[0]) * 1024

    def journal_depth(self) -> int:
        return int(Metrics(Client(self.port).get("/metrics"))("eddy_journal_entries"))

    def connect(self) -> socket.socket:
        peer = socket.create_connection((HOST, self.port), PATIENCE)
        return self.tls.wrap_socket(peer, server_hostname=HOST) if self.tls else peer

    def exchange(self, request: bytes) -> bytes:
        with self.connect() as peer:
            return exchange(peer, request)


def exchange(peer: socket.socket, request: bytes) -> bytes:
    """Returns the bytes of the reply, which must carry a Content-Length or be chunked."""
    with peer.makefile("rb") as reply:
        peer.sendall(request)
        head = b""
        while (line := reply.readline()).strip():
            head += line
        if _CHUNKED.search(head):
            return head + line + b"".join(framed for framed, _ in _chunks(reply))
        length = re.search(rb"(?im)^content-length: *(\d+)", head)
        if not length:
            raise BenchmarkError(f"no Content-Length in {head!r}")
        return head + line + reply.read(int(length[1]))


def _chunks(source: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Yields each chunk as it was sent, and its content."""
    while True:
        line = source.readline()
        content = source.read(int(line, 16))
        yield line + content + source.readline(), content
        if not content:
            return


def body_of(reply: bytes) -> bytes:
    head, _, body = reply.partition(b"\r\n\r\n")
    if not _CHUNKED.search(head):
        return body
    return b"".join(content for _, content in _chunks(io.BytesIO(body)))


def check_reply(case: Case, reply: bytes) -> None:
    head, body = reply.partition(b"\r\n\r\n")[0], body_of(reply)
    if case.workload.headers.get("Accept-Encoding") == "gzip":
        if not re.search(rb"(?im)^content-encoding: *gzip", head):
            raise BenchmarkError(f"{case.name} did not compress its reply: {head!r}")
        body = gzip.decompress(body)
    expected = case.expected_reply(case.workload.body)
    if not head.startswith(b"HTTP/1.1 200 ") or case.read_reply(body) != expected:
        raise BenchmarkError(f"{case.name} gave a wrong reply: {reply!r}")


def check_stream(case: Case, stream: Stream) -> None:
    reply = stream.response()
    if case.workload.is_grpc:
        found = (reply.headers.all("Content-Type"), reply.body, stream.trailers.all("grpc-status"))
        right = found == (["application/grpc"], GRPC_REPLY, ["0"])
    else:
        right = reply.status == 200 and reply.json() == case.expected_reply(case.workload.body)
    if not right:
        raise BenchmarkError(f"{case.name} gave a wrong reply: {reply}, {stream.trailers.fields}")


def room_for(connections: int) -> dict[str, int]:
    """Limits for the peers' configs. Callers of the last slice may not all have gone yet."""
    callers = connections + 256
    return {"MAX_CALLERS": callers, "MAX_SOCKETS": 3 * callers}


@contextmanager
def serve(case: Case, cores: Collection[int], variables: Mapping[str, object]) -> Iterator[Server]:
    """Fills in the config's `${NAME}`s, and yields once the server can take requests."""
    with tempfile.TemporaryDirectory(prefix="eddy-bench-") as name:
        folder, port = Path(name), free_port()
        tls = _issue_certificate(folder) if case.workload.tls else None
        if case.workload.tokens:
            (folder / "issuer.pem").write_bytes(public_key())
        (folder / "page.json").write_bytes(PAGE)
        values = {**_DEFAULTS, **variables, **case.variables}
        values |= {"CASE": case.name, "PORT": port, "FOLDER": folder, "THREADS": case.threads}
        if case.config:
            config = values["CONFIG"] = folder / Path(case.config).name
            config.write_text(case.config_template().safe_substitute(values))
        command = ["taskset", "--cpu-list", ",".join(map(str, cores))] if cores else []
        command += [Template(part).safe_substitute(values) for part in case.program.command]
        log = folder / "log"
        with log.open("wb") as output:
            process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        client = Client(port, tls)

        def ready() -> bool:
            if process.poll() is not None:
                raise BenchmarkError(f"{case.name} exited:\n{log.read_text()}")
            if not client.is_listening():
                return False
            return not case.program.has_ready_path or client.get("/ready").status == 200

        try:
            eventually(ready, f"{case.name} to start")
            yield Server(process.pid, port, folder, tls)
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


def _issue_certificate(folder: Path) -> ssl.SSLContext:
    """Writes cert.pem and key.pem, and returns a context that trusts them."""
    authority = Authority(folder, "bench-ca")
    identity = authority.issue()
    shutil.copy(identity.cert, folder / "cert.pem")
    shutil.copy(identity.key, folder / "key.pem")
    # HAProxy looks for the key under this name.
    shutil.copy(identity.key, folder / "cert.pem.key")
    return authority.client_context()
