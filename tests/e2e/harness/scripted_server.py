"""A real server that one of the project's scripts starts and stops."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.eddy import ROOT
from harness.system import free_port


class ScriptedServer:
    """Runs scripts/NAME on a free port. `settings` are its other EDDY_NAME_* variables."""

    def __init__(self, name: str, folder: Path, **settings: str) -> None:
        self.port = free_port()
        self._command = ROOT / "scripts" / name
        own = {"port": str(self.port), "dir": str(folder), **settings}
        self._env = os.environ | {f"EDDY_{name}_{key}".upper(): own[key] for key in own}
        self._pid_file = folder / "pid"
        self._running = False

    def up(self) -> None:
        if not self._running:
            subprocess.run([self._command, "start"], env=self._env, check=True)
            self._running = True

    def down(self) -> None:
        subprocess.run([self._command, "stop"], env=self._env, check=True)
        self._running = False

    def kill(self) -> None:
        """As `down`, but with no chance to shut down."""
        if self._running:
            self.send_signal(signal.SIGKILL)
        self.down()

    def send_signal(self, number: signal.Signals) -> None:
        """Signals the server, and then the processes that it has started."""
        pid = int(self._pid_file.read_text())
        children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
        os.kill(pid, number)
        for child in children:
            with suppress(ProcessLookupError):
                os.kill(int(child), number)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.send_signal(signal.SIGCONT)
