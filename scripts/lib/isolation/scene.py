"""What a fault works with: one eddy under a memory cap, servers, and the healthy tenant."""

import io
import json
import random
import socket
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, redirect_stdout, suppress
from pathlib import Path

from harness import BINARY, Eddy, Launcher, Upstream, eventually, free_port, peak_memory
from harness.http2 import Http2Caller
from harness.mock_kafka import MockKafka
from harness.name_server import NameServer
from harness.system import HOST, memory_cap, queued_in_sockets
from isolation.tenant import Tenant, expect

MEMORY_CAP = 1 << 30

# Paths of the outputs in tenants.yaml, for `Scene.start`.
CALLS = "output.switch.cases.0.output"
EVENTS = "output.switch.cases.1.output.spool.output"
TROUBLED = "output.switch.cases.2.output"

CONFIG = Path(__file__).parent / "tenants.yaml"


class Scene:
    eddy: Eddy

    def __init__(self, folder: Path, cleanup: ExitStack, requests: int, seed: int) -> None:
        self.folder, self._cleanup = folder, cleanup
        self.chance = random.Random(seed)
        self.service = self.server()
        self.tenant = Tenant(self.service, requests)
        self.launcher = Launcher(folder, {"SERVICE": self.service.url})
        self.peak_memory = 0
        self._command: list[str] = []
        self._started: list[Eddy] = []
        cleanup.callback(self._shut_down)

    def start(
        self, settings: Mapping[str, object] | None = None, prefix: Sequence[str] = ()
    ) -> None:
        """Runs tenants.yaml, with `settings` in place of its own."""
        self._command = [*prefix, *memory_cap(MEMORY_CAP), str(BINARY), "run", "--threads", "2"]
        for path, value in (settings or {}).items():
            self._command += [
                "-s",
                f"{path}={value if isinstance(value, str) else json.dumps(value)}",
            ]
        self.restart()

    def restart(self, wait: bool = True) -> None:
        port = free_port()
        command = [*self._command, "-s", f"http.address={HOST}:{port}", str(CONFIG)]
        self.adopt(self.launcher.spawn(command, port))
        if wait:
            self.eddy.await_listening()

    def adopt(self, eddy: Eddy) -> None:
        self.eddy = eddy
        self._started.append(eddy)

    def kill(self) -> None:
        self.eddy.process.kill()
        self.eddy.wait()

    def observe(self, seconds: float = 1, each_second: Callable[[], None] = lambda: None) -> None:
        """Runs the healthy tenant beside the fault, for at least `seconds`."""
        try:
            self.tenant.run(self.eddy.port, seconds, each_second)
        finally:
            self.expect_within_cap()

    def expect_within_cap(self) -> None:
        status = self.eddy.process.poll()
        expect(status is None, f"eddy exited with status {status}")
        pid = self.eddy.process.pid
        self.peak_memory = max(self.peak_memory, peak_memory(pid) + queued_in_sockets(pid))
        expect(self.peak_memory <= MEMORY_CAP, f"eddy took {self.peak_memory >> 20} MiB")

    def post_events(self, events: Iterable[object]) -> None:
        """Puts the troubled tenant's events into the spool that the healthy tenant uses."""
        with self.eddy.connect() as caller:
            for event in events:
                status = caller.post(json.dumps(event), "/event").status
                expect(status == 200, f"an event got {status}")

    def send_events_to(self, kafka: MockKafka) -> None:
        """Starts eddy with Kafka behind the spool. Healthy events go to partition 0."""
        fields = {
            "addresses": [kafka.bootstrap],
            "topic": f'${{! this.topic | "{kafka.topic}" }}',
            "partitioner": "manual",
            "partition": "${! this.partition | 0 }",
        }
        self.start({EVENTS: {"kafka": fields}})
        self.tenant.delivered_events = lambda: {
            json.loads(record.value).get("n") for record in kafka.records(partition=0)
        }

    def journal(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        with redirect_stdout(io.StringIO()):
            return self.launcher.command("journal", *arguments)

    def listed(self) -> list[dict[str, object]]:
        """The entries that `eddy journal list` shows."""
        return [json.loads(line) for line in self.journal("list", "--json").stdout.splitlines()]

    def set_aside(self) -> int:
        return sum(entry["state"] == "set_aside" for entry in self.listed())

    def await_listed(self, count: int) -> None:
        eventually(lambda: len(self.listed()) == count, f"the journal to list {count} entries")

    def await_readiness(self, ready: bool, timeout: float) -> None:
        what = f"/ready to {'succeed' if ready else 'fail'}"
        eventually(lambda: self.eddy.is_ready() == ready, what, timeout)

    def server(self) -> Upstream:
        return self._cleanup.enter_context(closing(Upstream()))

    def kafka(self, brokers: int = 1) -> MockKafka:
        cluster = self._cleanup.enter_context(closing(MockKafka(brokers)))
        cluster.use_topic("events")
        return cluster

    def name_server(self) -> NameServer:
        return self._cleanup.enter_context(closing(NameServer()))

    def hung_server(self) -> str:
        """Returns the URL of a server that accepts connections, and never reads or answers."""
        listener = self._cleanup.enter_context(socket.create_server((HOST, 0), backlog=4096))
        return f"http://{HOST}:{listener.getsockname()[1]}"

    def callers(self, count: int, sent: bytes, timeout: float = 5) -> list[socket.socket]:
        """Opens connections that send as much of `sent` as eddy takes, and read nothing."""
        connections = []
        for _ in range(count):
            connection = self._cleanup.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.settimeout(timeout)
            # eddy may refuse or cut any of them.
            with suppress(OSError):
                connection.connect((HOST, self.eddy.port))
                connection.sendall(sent)
            connections.append(connection)
        return connections

    def http2_caller(self) -> Http2Caller:
        """Returns a connection that has eddy's settings, and so knows its windows."""
        caller = self._cleanup.enter_context(Http2Caller(self.eddy.port))
        caller.until(lambda: caller.has_settings)
        return caller

    def _shut_down(self) -> None:
        for eddy in self._started:
            eddy.process.kill()
            eddy.wait()
        # The launcher prints each log, which stays in the folder anyway.
        with redirect_stdout(io.StringIO()):
            self.launcher.close()


Fault = Callable[[Scene], None]
