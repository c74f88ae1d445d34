"""Callers, and their ledger of what was acknowledged."""

import itertools
import json
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from http.client import HTTPConnection, HTTPException

from harness.system import HOST

# A caller's pause after a failure, and once the route has had its share of this round.
_REST = 0.1
_NO_ANSWER = 0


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
        self._callers = [
            threading.Thread(target=self._call_until_stopped, args=[port], daemon=True)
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
        connection = self._connect(self._ports[0])
        try:
            return self._call(connection)
        finally:
            connection.close()

    def _connect(self, port: int) -> HTTPConnection:
        return HTTPConnection(HOST, port, timeout=10)

    def _call_until_stopped(self, port: int) -> None:
        connection = self._connect(port)
        while not self._stopped.is_set():
            if self._call(connection) is None or self.lacks() <= 0:
                self._stopped.wait(_REST)
        connection.close()

    def _call(self, connection: HTTPConnection) -> int | None:
        with self._lock:
            number = next(self._numbers)
        request = json.dumps({"n": number, "padding": self.padding}).encode()
        try:
            connection.request("POST", self._path, request)
            response = connection.getresponse()
            status, body = response.status, response.read()
        except (OSError, HTTPException):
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
