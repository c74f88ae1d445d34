"""The processes under test."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from harness.eddy import BINARY
from harness.kafka import RealKafka
from harness.system import HOST, free_port

# How long anything may take to recover before the run fails.
PATIENCE = 120.0

PIPELINES = Path(__file__).parent / "pipelines"


class BrokenError(Exception):
    """Something crashed, or did not recover."""


class Process:
    """A server that keeps its port, its folder and its log when it is started again."""

    def __init__(self, folder: Path, port: int, command: list[str], env: Mapping[str, str]) -> None:
        folder.mkdir()
        self.folder, self.port = folder, port
        self._command, self._env = command, env
        self._running: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with (self.folder / "log").open("ab") as log:
            # In a session of its own, so that Ctrl-C ends the run in order.
            self._running = subprocess.Popen(
                self._command,
                cwd=self.folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def kill(self) -> None:
        if self._running:
            self._running.kill()
            self._running.wait()
            self._running = None

    def stop(self) -> None:
        """Asks it to shut down, which must succeed."""
        assert self._running
        self._running.terminate()
        if status := self._running.wait(PATIENCE):
            raise BrokenError(f"{self.folder.name} shut down with status {status}")
        self._running = None

    def check(self) -> None:
        if self._running and (status := self._running.poll()) is not None:
            raise BrokenError(f"{self.folder.name} exited by itself, with status {status}")

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


class Deployment:
    def __init__(self, folder: Path, buffer: str) -> None:
        (folder / "kafka").mkdir()
        self.kafka = RealKafka(folder / "kafka")
        self.buffer_kind = buffer
        self.upstream_notes = folder / "upstream/requests"
        port = free_port()
        command = [sys.executable, "-m", "chaos.upstream", str(port), str(self.upstream_notes)]
        self.upstream = Process(folder / "upstream", port, command, os.environ)
        self._all = [self.upstream]
        env = {name: text for name, text in os.environ.items() if not name.startswith("EDDY_")}
        env |= {
            "KAFKA": self.kafka.bootstrap,
            "UPSTREAM": f"http://{HOST}:{port}",
            "H2C_UPSTREAM": f"h2c://{HOST}:{port}",
            "BUFFER": buffer,
        }

        def eddy(pipeline: str, suffix: str = "") -> Process:
            port = free_port()
            command = [str(BINARY), "run", "--threads", "2", "-s", f"http.address={HOST}:{port}"]
            command.append(str(PIPELINES / f"{pipeline}.yaml"))
            self._all.append(Process(folder / (pipeline + suffix), port, command, env))
            return self._all[-1]

        self.sidecar = eddy("sidecar")
        self.buffer = eddy("buffer")
        self.consumer = eddy("consumer")
        self.fronts = [eddy("front", "-1"), eddy("front", "-2")]
        self.workers = [eddy("worker", "-1"), eddy("worker", "-2")]

    def start(self) -> None:
        self.kafka.up()
        for topic in ("archive", "buffered", "requests", "replies"):
            self.kafka.create_topic(topic)
        self.bring_up(*self._all)

    def bring_up(self, *processes: Process) -> None:
        for process in processes:
            process.start()
        for process in processes:
            self.wait_until(process.is_listening, f"{process.folder.name} to listen")

    def wait_until(self, condition: Callable[[], bool], what: str, gap: float = 0.01) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            for process in self._all:
                process.check()
            if time.monotonic() > deadline:
                raise BrokenError(f"waited {PATIENCE:g} s for {what}")
            time.sleep(gap)

    @contextmanager
    def broker_frozen(self) -> Iterator[None]:
        self.kafka.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.kafka.send_signal(signal.SIGCONT)

    def shut_down(self) -> None:
        for process in self._all:
            if process is not self.upstream:
                process.stop()

    def close(self) -> None:
        for process in self._all:
            process.kill()
        self.kafka.kill()
