"""Callers, and their ledger of what was acknowledged."""

import itertools
import json
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from http.client import HTTPConnection, HTTPException

from h2.exceptions import ProtocolError

from harness.http2 import Http2Caller
from harness.system import HOST

# A caller's pause after a failure, and once the route has had its share of this round.
_REST = 0.1
_NO_ANSWER = 0

_TIMEOUT = 10


class _Http1:
    """One caller's connection, which it opens again after `close`."""

    def __init__(self, port: int) -> None:
        self._connection = HTTPConnection(HOST, port, timeout=_TIMEOUT)

    def post(self, path: str, body: bytes) -> tuple[int, bytes]:
        self._connection.request("POST", path, body)
        response = self._connection.getresponse()
        return response.status, response.read()

    def close(self) -> None:
        self._connection.close()


class _Http2:
    """The same over HTTP/2."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._caller: Http2Caller | None = None

    def post(self, path: str, body: bytes) -> tuple[int, bytes]:
        if not self._caller or self._caller.goaways:
            self.close()
            self._caller = Http2Caller(self._port)
            self._caller.socket.settimeout(_TIMEOUT)
        response = self._caller.take(self._caller.request("POST", path, body))
        return response.status, response.body

    def close(self) -> None:
        if self._caller:
            self._caller.socket.close()
        self._caller = None


class Route:
    """One way in. Each of its requests has a number of its own, and is sent once."""

    def __init__(
        self,
        name: str,
        ports: Sequence[int],
        answer: Callable[[int], bytes],
        path: str = "/post",
        callers: int = 12,
    ) -> None:
        self.name = name
        self.acknowledged: set[int] = set()
        self.wrong_replies: set[int] = set()
        self.refusals: Counter[int] = Counter()
        # The callers go as fast as they can until this many are acknowledged.
        self.target = 0
        self.padding = ""
        self._ports, self._answer, self._path = ports, answer, path
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._connections = itertools.count(1)
        self._callers = [
            threading.Thread(
                target=self._call_until_stopped, args=[self._connect(port)], daemon=True
            )
            for port in itertools.islice(itertools.cycle(ports), callers)
        ]

    def start(self) -> None:
        for caller in self._callers:
            caller.start()

    def stop(self) -> None:
        self._stopped.set()
        for caller in self._callers:
            if caller.is_alive():
                caller.join()

    def lacks(self) -> int:
        return self.target - len(self.acknowledged)

    def call_once(self) -> int | None:
        """Returns the request's number if it is acknowledged."""
        with closing(self._connect(self._ports[0])) as connection:
            return self._call(connection)

    def _connect(self, port: int) -> _Http1 | _Http2:
        """Every third caller speaks HTTP/2."""
        return _Http1(port) if next(self._connections) % 3 else _Http2(port)

    def _call_until_stopped(self, connection: _Http1 | _Http2) -> None:
        while not self._stopped.is_set():
            if self._call(connection) is None or self.lacks() <= 0:
                self._stopped.wait(_REST)
        connection.close()

    def _call(self, connection: _Http1 | _Http2) -> int | None:
        with self._lock:
            number = next(self._numbers)
        request = json.dumps({"n": number, "padding": self.padding}).encode()
        try:
            status, body = connection.post(self._path, request)
        except (OSError, HTTPException, ProtocolError):
            connection.close()
            status, body = _NO_ANSWER, b""
        with self._lock:
            if status // 100 != 2:
                self.refusals[status] += 1
                return None
            self.acknowledged.add(number)
            if body != self._answer(number):
                self.wrong_replies.add(number)
        return number
