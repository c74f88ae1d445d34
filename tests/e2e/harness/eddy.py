"""Starts and stops the binary."""

import json
import os
import shlex
import signal
import ssl
import subprocess
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from harness.client import Client
from harness.metrics import Metrics
from harness.system import HOST, PATIENCE, eventually, free_port
from harness.wire import Body, to_bytes

ROOT = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("EDDY_BIN", ROOT / "build/release/eddy")).absolute()

Config = str | Path
Settings = Mapping[str, object]


class Eddy(Client):
    """A running process, and a client of its `http.address`."""

    def __init__(self, command: list[str], port: int, folder: Path, env: Mapping[str, str]) -> None:
        super().__init__(port)
        self._stdout, self._stderr = folder / f"{port}.stdout", folder / f"{port}.stderr"
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                command, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr
            )
        self._exit_expected = False
        self._clients: list[Client] = []

    @property
    def stdout(self) -> str:
        return self._stdout.read_text()

    @property
    def log(self) -> str:
        return self._stderr.read_text(errors="replace")

    def await_log(self, text: str) -> dict[str, str]:
        """Waits for a logfmt line that holds `text`, and returns its fields."""
        line = self.await_log_line(text)
        return dict(pair.split("=", 1) for pair in shlex.split(line))

    def await_log_line(self, text: str) -> str:
        def matches() -> list[str]:
            return [line for line in self.log.split("\n")[:-1] if text in line]

        return eventually(matches, f"{text!r} in the log")[0]

    def thread_count(self) -> int:
        return len(list(Path(f"/proc/{self.process.pid}/task").iterdir()))

    def descriptor_count(self) -> int:
        # TSan opens two pipes to a symbolizer at its first report, even a suppressed one.
        sanitizer_pipes = 2 * self._child_names().count("llvm-symbolizer")
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir())) - sanitizer_pipes

    def _child_names(self) -> list[str]:
        names = []
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                for child in (thread / "children").read_text().split():
                    names.append(Path(f"/proc/{child}/comm").read_text().strip())
        return names

    def client(self, port: int, tls: ssl.SSLContext | None = None) -> Client:
        """A client of another of its addresses."""
        self._clients.append(Client(port, tls))
        return self._clients[-1]

    def metrics(self) -> Metrics:
        return Metrics(self.get("/metrics"))

    def reload(self) -> str | None:
        """Sends SIGHUP, waits for the outcome, and returns the error if there is one."""

        def outcomes() -> float:
            now = self.metrics()
            return now("eddy_config_generation") + now("eddy_config_reload_failures_total")

        before = outcomes()
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: outcomes() > before, "the reload to end")
        error: str | None = self.get("/version").json()["last_reload_error"]
        return error

    def is_ready(self) -> bool:
        status = self.get("/ready").status
        assert status in (200, 503)
        return status == 200

    def await_ready(self) -> None:
        eventually(self.is_ready, "/ready to succeed", timeout=2 * PATIENCE)

    def await_not_ready(self) -> None:
        eventually(lambda: not self.is_ready(), "/ready to fail")

    def await_listening(self) -> None:
        def listening() -> bool:
            assert self.process.poll() is None, f"eddy exited:\n{self.log}"
            return self.is_listening()

        eventually(listening, "eddy to listen")
        assert self.get("/ping").status == 200

    def feed(self, data: Body) -> None:
        assert self.process.stdin
        self.process.stdin.write(to_bytes(data))
        self.process.stdin.flush()

    def end_input(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def terminate(self) -> None:
        self.process.send_signal(signal.SIGTERM)

    def wait(self) -> int:
        """Returns the exit status, which the test is then responsible for checking."""
        self._exit_expected = True
        return self.process.wait(2 * PATIENCE)

    def close(self) -> None:
        """Fails unless the process outlived the test and then shuts down cleanly."""
        try:
            for client in (self, *self._clients):
                client.disconnect()
            if not self._exit_expected:
                assert self.process.poll() is None, "eddy exited during the test"
                self.terminate()
                assert self.wait() == 0, "eddy did not shut down cleanly"
        finally:
            self.process.kill()
            self.process.wait()
            self.end_input()
            print(*self.log.splitlines()[-40:], sep="\n")


class Launcher:
    """Runs eddy in a folder of its own, on a free port and two shards.

    A config is YAML text or a file. `settings` become `-s` flags, and keyword arguments become
    environment variables for the config's `${NAME}`s.
    """

    def __init__(self, folder: Path, variables: Mapping[str, str]) -> None:
        self.folder = folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("EDDY_")}
        self._env = {**inherited, **variables}
        self._cleanup = ExitStack()

    def __call__(
        self,
        config: Config,
        settings: Settings | None = None,
        *,
        threads: int = 2,
        ready: bool = True,
        prefix: Sequence[str] = (),
        **variables: object,
    ) -> Eddy:
        """Starts a pipeline and waits for `/ready`, or with `ready=False` only for `/ping`.

        `prefix` is a wrapper command that execs eddy, such as `memory_cap(...)`.
        """
        port = free_port()
        command = [*prefix, *self._run_command(config, settings, threads, port)]
        eddy = self.spawn(command, port, **variables)
        eddy.await_listening()
        if ready:
            eddy.await_ready()
        return eddy

    def start(self, config: Config) -> Eddy:
        """Starts a pipeline and waits for nothing, since it may crash at once."""
        port = free_port()
        return self.spawn(self._run_command(config, None, 2, port), port)

    def run(
        self,
        config: Config,
        settings: Settings | None = None,
        *,
        threads: int = 2,
        stdin: Body = "",
        flags: tuple[str, ...] = (),
        **variables: object,
    ) -> subprocess.CompletedProcess[str]:
        """Runs a pipeline that ends by itself."""
        *command, file = self._run_command(config, settings, threads, free_port())
        return self._complete([*command, *flags, file], stdin, variables)

    def command(self, *arguments: object, **variables: object) -> subprocess.CompletedProcess[str]:
        return self._complete([str(BINARY), *map(str, arguments)], "", variables)

    def lint(self, config: Config, *flags: str) -> subprocess.CompletedProcess[str]:
        return self.command("lint", *flags, self.write(config))

    def spawn(self, command: list[str], port: int, **variables: object) -> Eddy:
        """Starts any command that is to serve on `port`."""
        eddy = Eddy(command, port, self.folder, self._environment(variables))
        self._cleanup.callback(eddy.close)
        return eddy

    def write(self, config: Config, name: str = "pipeline.yaml") -> str:
        """Saves the text without its indentation or leading blank lines, and returns its name."""
        if isinstance(config, Path):
            return str(config)
        (self.folder / name).write_text(textwrap.dedent(config).strip() + "\n")
        return name

    def lines(self, name: str) -> list[str]:
        """What eddy has written to a file, if anything."""
        file = self.folder / name
        return file.read_text().splitlines() if file.exists() else []

    def json_lines(self, name: str) -> list[Any]:
        return [json.loads(line) for line in self.lines(name)]

    def close(self) -> None:
        self._cleanup.close()

    def _run_command(
        self, config: Config, settings: Settings | None, threads: int, port: int
    ) -> list[str]:
        command = [str(BINARY), "run", "--threads", str(threads)]
        for path, value in {"http.address": f"{HOST}:{port}", **(settings or {})}.items():
            command += ["-s", f"{path}={value if isinstance(value, str) else json.dumps(value)}"]
        return [*command, self.write(config)]

    def _environment(self, variables: Settings) -> dict[str, str]:
        return {**self._env, **{name: str(value) for name, value in variables.items()}}

    def _complete(
        self, command: list[str], stdin: Body, variables: Settings
    ) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self._environment(variables),
            input=to_bytes(stdin),
            capture_output=True,
            timeout=2 * PATIENCE,
        )
        stdout, stderr = done.stdout.decode(), done.stderr.decode(errors="replace")
        print(stderr)
        return subprocess.CompletedProcess(command, done.returncode, stdout, stderr)
