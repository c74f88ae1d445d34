"""The service behind every pipeline. It notes each request in a file before it answers."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.system import HOST


def answer_to(number: int) -> bytes:
    return b"answer to %d" % number


def requests_noted(file: Path, route: str) -> list[int]:
    entries = (line.split() for line in file.read_text().split("\n")[:-1])
    return [int(number) for path, number in entries if path == f"/{route}"]


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request: object, client_address: object) -> None:
        """Callers are killed in mid-request all the time."""


def _serve(port: int, file: Path) -> None:
    notes = file.open("ab", buffering=0)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            number = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["n"]
            notes.write(f"{self.path} {number}\n".encode())
            body = answer_to(number)
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))

    _Server((HOST, port), Handler).serve_forever()


if __name__ == "__main__":
    _serve(int(sys.argv[1]), Path(sys.argv[2]))
