"""The processes under test, and what they talk to."""

import io
import json
import shutil
from collections.abc import Callable
from contextlib import ExitStack, closing, redirect_stdout
from pathlib import Path

from chaos.deployment import PATIENCE, PIPELINES, BrokenError
from harness import BINARY, Authority, Client, Eddy, Launcher, eventually, free_port
from harness.mock_kafka import MockKafka
from harness.system import HOST
from soak.upstream import Echo, Http2Echo

_OWN_PIPELINES = Path(__file__).parent / "pipelines"
HOSTED = (_OWN_PIPELINES / "hosted.yaml").read_text()


class Deployment:
    """A reload frees all that a pipeline holds, which would hide a leak within one. So the gateway
    and the worker each have a twin, and only the twins are reloaded."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self._folder, self._cleanup = folder, cleanup
        self.processes: dict[str, Eddy] = {}
        self.tls_ports = {"gateway": free_port(), "gateway-reloaded": free_port()}

        self.kafka = cleanup.enter_context(closing(MockKafka()))
        for topic in ("copies", "exchanges", "requests", "replies"):
            self.kafka.create_topic(topic)
        authority = Authority(folder, "soak")
        identity = authority.issue()
        self.trust = authority.client_context()
        # An HTTP/2 caller sets ALPN on its context, which the others must not offer.
        self.http2_trust = authority.client_context()
        plain, secure, stopped = (cleanup.enter_context(closing(Echo())) for _ in range(3))
        secure.use_tls(identity.server_context())
        stopped.stop()
        h2c = cleanup.enter_context(closing(Http2Echo()))
        self.upstreams = [plain, secure, h2c]
        self._variables = {
            "KAFKA": self.kafka.bootstrap,
            "UPSTREAM": plain.url,
            "TLS_UPSTREAM": secure.url,
            "H2C_UPSTREAM": h2c.url,
            "REFUSING": f"{HOST}:{stopped.port}",
            "AUTHORITY": str(authority.cert),
            "CERT": str(identity.cert),
            "KEY": str(identity.key),
        }

        for name, port in self.tls_ports.items():
            self._run(name, _OWN_PIPELINES / "gateway.yaml", f"{HOST}:{port}")
        for name in ("worker", "worker-reloaded"):
            self._run(name, PIPELINES / "worker.yaml")
        self._serve()

    def config_of(self, name: str) -> Path:
        return self._folder / name / "pipeline.yaml"

    def administer(self, method: str, path: str, body: str = "", status: int = 200) -> None:
        answer = self._admin.request(method, f"/v1/pipelines/{path}", body, self._admin_headers)
        if answer.status != status:
            raise BrokenError(f"{method} {path} got {answer.status}: {answer.text}")

    def publish(self, name: str, config: str) -> None:
        self.administer("PUT", name, config)
        self.administer("POST", f"{name}/test", "{}")
        self.administer("POST", f"{name}/publish")

    def check(self) -> None:
        for name, eddy in self.processes.items():
            if (status := eddy.process.poll()) is not None:
                raise BrokenError(f"{name} exited by itself, with status {status}")

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        def holds() -> bool:
            self.check()
            return condition()

        eventually(holds, what, PATIENCE)

    def _launcher(self, name: str) -> Launcher:
        (self._folder / name).mkdir()
        launcher = Launcher(self._folder / name, self._variables)

        @self._cleanup.callback
        def shut_down() -> None:
            # It prints the log, which stays in the folder anyway.
            with redirect_stdout(io.StringIO()):
                launcher.close()

        return launcher

    def _run(self, name: str, config: Path, tls_address: str = "") -> None:
        launch = self._launcher(name)
        shutil.copy(config, self.config_of(name))
        self.processes[name] = launch(self.config_of(name), TLS_ADDRESS=tls_address)

    def _serve(self) -> None:
        launcher, port = self._launcher("server"), free_port()
        self._admin = Client(free_port())
        user = json.loads(launcher.command("users", "add", "caller", "--json").stdout)
        self.hook_headers = {"X-Api-Key": user["client_secret"], "syncariid": "soak"}
        command = [str(BINARY), "serve", "--threads", "2", "--address", f"{HOST}:{port}"]
        command += ["--admin", f"{HOST}:{self._admin.port}"]
        server = self.processes["server"] = launcher.spawn(command, port)
        server.await_listening()
        server.await_ready()
        token = (launcher.folder / "eddy-data/admin.token").read_text().strip()
        self._admin_headers = {"Authorization": f"Bearer {token}", **self.hook_headers}
        self.publish("lasting", HOSTED)
        self.publish("changing", HOSTED)
