"""What a fault works with: one eddy under a memory cap, servers, and the healthy tenant."""

import io
import random
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, redirect_stdout, suppress
from pathlib import Path

from harness import Eddy, Launcher, Upstream, eventually, peak_memory
from harness.mock_kafka import MockKafka
from harness.system import HOST, memory_cap
from isolation.tenant import Tenant, expect

MEMORY_CAP = 1 << 30

# Paths of the outputs in tenants.yaml, for `Scene.start`.
EVENTS = "output.switch.cases.1.output.spool.output"
TROUBLED = "output.switch.cases.2.output"

_CONFIG = Path(__file__).parent / "tenants.yaml"


class Scene:
    eddy: Eddy

    def __init__(self, folder: Path, cleanup: ExitStack, requests: int, seed: int) -> None:
        self.folder, self._cleanup = folder, cleanup
        self.chance = random.Random(seed)
        self.service = self.server()
        self.tenant = Tenant(self.service, requests)
        self.launcher = Launcher(folder, {"SERVICE": self.service.url})
        self.peak_memory = 0
        self._launch: Callable[[], Eddy]
        self._started: list[Eddy] = []
        cleanup.callback(self._shut_down)

    def start(
        self, settings: Mapping[str, object] | None = None, prefix: Sequence[str] = ()
    ) -> None:
        prefix = [*prefix, *memory_cap(MEMORY_CAP)]
        self._launch = lambda: self.launcher(_CONFIG, settings, prefix=prefix, ready=False)
        self.restart()

    def restart(self) -> None:
        self.adopt(self._launch())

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
            self.expect_running()
            self.peak_memory = max(self.peak_memory, peak_memory(self.eddy.process.pid))
        expect(self.peak_memory <= MEMORY_CAP, f"eddy took {self.peak_memory >> 20} MiB")

    def expect_running(self) -> None:
        status = self.eddy.process.poll()
        expect(status is None, f"eddy exited with status {status}")

    def await_readiness(self, ready: bool, timeout: float) -> None:
        what = f"/ready to {'succeed' if ready else 'fail'}"
        eventually(lambda: self.eddy.is_ready() == ready, what, timeout)

    def server(self) -> Upstream:
        return self._cleanup.enter_context(closing(Upstream()))

    def kafka(self, brokers: int = 1) -> MockKafka:
        return self._cleanup.enter_context(closing(MockKafka(brokers)))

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

    def _shut_down(self) -> None:
        for eddy in self._started:
            eddy.process.kill()
            eddy.wait()
        # The launcher prints each log, which stays in the folder anyway.
        with redirect_stdout(io.StringIO()):
            self.launcher.close()


Fault = Callable[[Scene], None]
