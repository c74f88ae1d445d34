"""One running case, and a slice of load on it."""

import json
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack

import caller
import h2load
import wrk
from cases import Case, Method
from errors import BenchmarkError
from harness import BINARY, eventually, request_bytes
from results import Sample
from server import Server
from tokens import signed_tokens
from traffic import Load, Traffic

USERS_RELOAD_SECONDS = 1.5


class Contender:
    def __init__(
        self, case: Case, server: Server, connections: int, method: Method, stack: ExitStack
    ) -> None:
        self.case, self.server = case, server
        self.answered = self.abandoned = 0
        headers = {**case.workload.headers, **(_sign_in(server) if case.needs_token else {})}
        load = case.workload
        tokens = signed_tokens(load.tokens)
        self.traffic = Traffic(
            server, load.body, headers, connections, load.path, tokens, load.websocket
        )
        self.reply = reply = self.check()
        self._post: Callable[[float, int], Load]
        if method is Method.WRK:
            self._post = lambda seconds, _: wrk.post(self.traffic, reply, seconds)
        elif method is Method.H2LOAD:
            self._post = lambda seconds, _: h2load.post(self.traffic, case.workload, reply, seconds)
        else:
            self._post = stack.enter_context(
                caller.connect(self.traffic, reply, case.reply_in_any_order)
            )

    def check(self) -> bytes:
        """Makes one request, and returns the reply if it is right."""
        with ExitStack() as connection:
            _, reply = self.traffic.ask(self.case, connection)
        self.answered += 1
        return reply

    def measure(self, seconds: float, rate: int = 0) -> Sample:
        cpu_before = self.server.cpu_seconds()
        try:
            load = self._post(seconds, rate)
        except BenchmarkError as error:
            log = (self.server.folder / "log").read_text().splitlines()[-5:]
            raise BenchmarkError("\n".join([f"{self.case.name}: {error}", *log])) from None
        elapsed = load.microseconds / 1e6 + self.drain()
        cpu = self.server.cpu_seconds() - cpu_before
        self.answered += load.requests
        self.abandoned += load.abandoned
        return Sample(
            requests_a_second=load.requests / elapsed,
            cpu_us_a_request=cpu / load.requests * 1e6,
            p50_ms=load.p50 / 1e3,
            p99_ms=load.p99 / 1e3,
        )

    def drain(self) -> float:
        """A spool's work is not done until Kafka has it all. Returns how long that took."""
        if not self.case.spools:
            return 0
        start = time.monotonic()
        eventually(lambda: self.server.journal_depth() == 0, "the journal to drain", timeout=600)
        return time.monotonic() - start


def _sign_in(server: Server) -> dict[str, str]:
    """The headers of a new API user."""
    command = [str(BINARY), "users", "add", "bench", "--json"]
    user = json.loads(subprocess.check_output(command, cwd=server.folder))
    form = "grant_type=client_credentials&client_id={client_id}&client_secret={client_secret}"
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    request = request_bytes(form.format(**user), "/api/v1/oauth/token", headers)
    time.sleep(USERS_RELOAD_SECONDS)
    granted = json.loads(server.exchange(request).partition(b"\r\n\r\n")[2])
    return {"Authorization": f"Bearer {granted['access_token']}", "syncariid": "bench"}
