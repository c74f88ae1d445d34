"""`eddy serve`, and `eddy pipeline` pointed at it."""

import json
import subprocess

from harness import BINARY, eventually, free_port
from harness.system import HOST

INSTANCE = {"syncariid": "acme"}


def echo(path, word="one", extra=""):
    """A pipeline that answers with a word."""
    return f"""
        input: {{http_server: {{path: {path}}}}}
        pipeline: {{processors: [{{mapping: 'root = "{word}"'}}]}}
        output: {{sync_response: {{}}}}
        {extra}
    """


def relay(path, url="${UPSTREAM}", extra=""):
    """A pipeline whose callers wait for an upstream."""
    return f"""
        input: {{http_server: {{path: {path}, timeout: 60s}}}}
        output: {{http_client: {{url: "{url}", propagate_response: true}}}}
        {extra}
    """


def early(mark="v1", url="${UPSTREAM}", label="answer"):
    """A realtime pipeline that answers first, and then marks the message and sends it on."""
    return f"""
        realtime: true
        input: {{webhook: {{instance_id: acme}}}}
        pipeline:
          processors:
            - label: clean
              mapping: root = this.without("password")
            - label: {label}
              respond_to_webhook: {{status: 202, type: json, source: upstream_stream}}
            - label: mark
              mapping: 'root = this.merge({{"by": "{mark}"}})'
        output: {{http_client: {{url: "{url}"}}}}
    """


class Host:
    """A server with one data directory, which outlasts its restarts."""

    def __init__(self, launcher):
        self.launcher = launcher
        self.data = launcher.folder / "data"
        self.process = None
        self.secret = ""

    def start(self, *flags, prefix=(), **variables):
        self.port, self.admin_port = free_port(), free_port()
        command = [*prefix, str(BINARY), "serve", "--threads", "2", "--data-dir", str(self.data)]
        command += ["--address", f"{HOST}:{self.port}", "--admin", f"{HOST}:{self.admin_port}"]
        self.process = self.launcher.spawn([*command, *flags], self.port, **variables)
        self.process.await_listening()
        self.process.await_ready()
        return self

    def stop(self):
        self.process.disconnect()
        self.process.terminate()
        assert self.process.wait() == 0

    def kill(self):
        self.process.process.kill()
        self.process.wait()

    def attempt(self, *arguments, **variables) -> subprocess.CompletedProcess[str]:
        usual = {"EDDY_ADMIN": f"{HOST}:{self.admin_port}", "EDDY_DATA_DIR": self.data}
        return self.launcher.command("pipeline", *arguments, **(usual | variables))

    def __call__(self, *arguments):
        """Runs `eddy pipeline`, which must succeed, and returns what it printed."""
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def refusal(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode == 1, done.stdout + done.stderr
        return done.stderr

    def put(self, name, config):
        return self("put", name, self.launcher.write(config, f"{name}.yaml"))

    def test(self, name, *flags, payload='{"test": true}'):
        (self.launcher.folder / "payload.json").write_text(payload)
        key = ["--api-key", self.secret] if self.secret else []
        return self.attempt("test", name, "--payload", "payload.json", *key, *flags)

    def prepare(self, name, config, *flags):
        self.put(name, config)
        done = self.test(name, *flags)
        assert done.returncode == 0, done.stdout + done.stderr

    def publish(self, name, config, *flags):
        self.prepare(name, config, *flags)
        return self("publish", name)

    def pipelines(self):
        return {row["name"]: row for row in json.loads(self("list", "--json"))["pipelines"]}

    def await_state(self, name, state):
        eventually(lambda: self.pipelines()[name]["state"] == state, f"{name} to be {state}")
        return self.pipelines()[name]

    def add_user(self):
        done = self.launcher.command("users", "add", "caller", "--json", EDDY_DATA_DIR=self.data)
        login = json.loads(done.stdout)
        self.secret = login["client_secret"]
        return login

    def post(self, path, body="{}", headers=()):
        return self.process.post(body, path, headers)

    def hook(self, name, document):
        headers = {"X-Api-Key": self.secret, **INSTANCE}
        return self.post(f"/hooks/{name}", json.dumps(document), headers)

    def admin(self):
        """A client of the admin API, and the header that it needs."""
        token = (self.data / "admin.token").read_text().strip()
        return self.process.client(self.admin_port), {"Authorization": f"Bearer {token}"}
