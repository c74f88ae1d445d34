"""Does what a page says, with nothing changed but its addresses."""

import os
import re
import signal
import subprocess
import textwrap
from collections import defaultdict
from contextlib import suppress

import pytest

from harness import BINARY, ROOT, free_port
from harness.system import HOST, PATIENCE

# What a fragment stands under, by how it begins.
SURROUNDINGS = {
    "- ": "pipeline:\n processors:\n",
    "auth:": "input:\n http_server:\n",
}
ENDS = {"input": "input: {http_server: {}}\n", "output": "output: {sync_response: {}}\n"}
ELSEWHERE = {
    "10.0.0.1:9000": f"{HOST}:9000",
    "10.0.0.2:9000": f"{HOST}:9001",
    "https://crm.example.com": f"http://{HOST}:9000",
    "https://orders.internal": f"https://{HOST}:9000",
    "issuer: https://idp.example.com\n": f"issuer: http://{HOST}:9001\n",
}


def has(config, key):
    return re.search(rf"^{key}:", config, re.MULTILINE)


class Reader:
    """The manual's services, on 9000 and 9001, are the upstreams, and its broker is the mock."""

    def __init__(self, eddy, upstream, second_upstream, kafka):
        self.eddy = eddy
        self.ports = defaultdict(free_port, {9000: upstream.port, 9001: second_upstream.port})
        self.ports[9092] = int(kafka.bootstrap.split(":")[1])
        (eddy.folder / "bin").mkdir()
        (eddy.folder / "bin/eddy").symlink_to(BINARY)
        self.variables = {
            "PATH": f"{eddy.folder / 'bin'}:{os.environ['PATH']}",
            "no_proxy": "*",
            "EDDY_BIN": str(BINARY),
            "EDDY_THREADS": "2",
            "EDDY_DATA_DIR": "eddy-data",
            "EDDY_DEMO_PORT": str(self.ports[4195]),
            "EDDY_ADMIN": f"{HOST}:{self.ports[4190]}",
            "WORKER_PORT": str(self.ports[4196]),
        }

    def localize(self, text):
        for name, local in ELSEWHERE.items():
            text = text.replace(name, local)
        address = r"(?:0\.0\.0\.0|127\.0\.0\.1|localhost):(\d+)"
        text = re.sub(address, lambda found: f"{HOST}:{self.ports[int(found[1])]}", text)
        hosts = re.findall(r"(?:url: \W?|curl .*)https?://([\w.-]+)", text)
        assert set(hosts) <= {HOST}, "add it to ELSEWHERE"
        return text

    def start(self, block, settings=None, **variables):
        """Runs a config, which must lint without a warning. A missing end is an HTTP caller."""
        for start, above in SURROUNDINGS.items():
            if block.startswith(start):
                block = above + textwrap.indent(block, "  ")
        ends = {} if has(block, "routes") else ENDS
        config = self.localize(block) + "".join(v for k, v in ends.items() if not has(block, k))
        linted = self.eddy.command("lint", self.eddy.write(config), **variables)
        assert (linted.returncode, linted.stderr) == (0, ""), linted.stderr
        return self.eddy(config, settings, **variables)

    def front(self, block):
        """Runs a config, and returns a client of its port 8080."""
        return self.start(block).client(self.ports[8080])

    def save(self, name, config):
        """Saves a config for `eddy run`, which would otherwise listen on every interface."""
        listener = "" if has(config, "http") else f"http: {{address: '{HOST}:4195'}}\n"
        (self.eddy.folder / name).parent.mkdir(exist_ok=True)
        self.eddy.write(self.localize(listener + config), name)

    def copy(self, *examples):
        for name in examples:
            self.save(name, (ROOT / name).read_text())

    def serve(self, block):
        """Runs commands in a terminal that the last of them keeps."""
        *before, last = self._script(block).splitlines()
        command = ["bash", "-ec", "\n".join([*before, f"exec {last}"])]
        server = self.eddy.spawn(command, self.ports[4195], **self.variables)
        server.await_listening()
        server.await_ready()
        return server

    def shell(self, *blocks):
        """Runs commands in one terminal. All must succeed, and print any JSON in their comments."""
        script = self._script("".join(blocks))
        stop_jobs = "for job in $(jobs -p); do kill $job; wait $job; done"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("EDDY_")}
        with subprocess.Popen(
            ["bash", "-eo", "pipefail", "-c", f"trap '{stop_jobs}' EXIT\n{script}"],
            cwd=self.eddy.folder,
            env=inherited | self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as terminal:
            try:
                printed, _ = terminal.communicate(timeout=4 * PATIENCE)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(terminal.pid, signal.SIGKILL)
        assert terminal.returncode == 0, printed
        for promised in re.findall(r" # (\{.*\})$", script, re.MULTILINE):
            assert promised in printed, printed
        return printed

    def replay(self, console):
        """Runs a `$ ` line, which must print the lines below it."""
        command, shown = console.removeprefix("$ ").split("\n", 1)
        printed = self.shell(command)
        assert printed.strip() == shown.strip(), printed

    def _script(self, block):
        # The mock stands in for this broker, which `scripts/test --kafka` starts for other tests.
        block = block.replace("scripts/kafka start\n", "")
        return self.localize(block).replace("scripts/", f"{ROOT}/scripts/")


@pytest.fixture
def reader(eddy, upstream, second_upstream, mock_kafka):
    return Reader(eddy, upstream, second_upstream, mock_kafka)
