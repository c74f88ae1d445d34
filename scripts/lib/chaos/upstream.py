"""The service behind every pipeline. It notes each request in a file before it answers."""

import json
import socket
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.http2 import Http2Peer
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

    def note_and_answer(path: str, request: bytes) -> bytes:
        number = json.loads(request)["n"]
        notes.write(f"{path} {number}\n".encode())
        return answer_to(number)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def handle(self) -> None:
            # HTTP/2's preface starts with PRI.
            if self.connection.recv(3, socket.MSG_PEEK | socket.MSG_WAITALL) != b"PRI":
                super().handle()
                return
            for stream in Http2Peer(self.connection, is_client=False).whole_requests():
                request = stream.request()
                if request.method == "POST":
                    stream.reply(200, note_and_answer(request.target, request.body))
                else:
                    stream.reply(501)

        def do_POST(self) -> None:
            body = note_and_answer(self.path, self.rfile.read(int(self.headers["Content-Length"])))
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))

    _Server((HOST, port), Handler).serve_forever()


if __name__ == "__main__":
    _serve(int(sys.argv[1]), Path(sys.argv[2]))
