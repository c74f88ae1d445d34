"""Simulates more concurrent callers than a thread for each would allow."""

import asyncio
import resource
import socket
import threading
from collections import Counter
from contextlib import suppress

from harness.system import HOST, PATIENCE


class Crowd:
    """Sends one request from each caller. Like curl, a caller stops sending once it is answered."""

    def __init__(self, port: int, callers: int, request: bytes) -> None:
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self._outcomes: list[int | str] = []
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._call_all(port, callers, request)], daemon=True
        )
        self._thread.start()

    @property
    def outcomes(self) -> Counter[int | str]:
        """The statuses so far, and the names of the errors of those who got none."""
        return Counter(self._outcomes.copy())

    def wait(self) -> Counter[int | str]:
        self._thread.join()
        return self.outcomes

    async def _call_all(self, port: int, callers: int, request: bytes) -> None:
        await asyncio.gather(*(self._call(port, request) for _ in range(callers)))

    async def _call(self, port: int, request: bytes) -> None:
        loop = asyncio.get_running_loop()

        async def send() -> None:
            with suppress(OSError):
                await loop.sock_sendall(connection, request)

        with socket.socket() as connection:
            connection.setblocking(False)
            # A small send buffer stops the kernel from buffering gigabytes of bodies.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 16)
            try:
                async with asyncio.timeout(3 * PATIENCE):
                    await loop.sock_connect(connection, (HOST, port))
                    async with asyncio.TaskGroup() as tasks:
                        sending = tasks.create_task(send())
                        head = await loop.sock_recv(connection, 4096)
                        sending.cancel()
                self._outcomes.append(int(head[9:12]) if head else "closed")
            except* OSError as failures:
                self._outcomes.append(type(failures.exceptions[0]).__name__)
