"""A gRPC server whose messages are plain bytes."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

from harness import free_port
from harness.system import HOST, PATIENCE


def channel_to(port):
    return grpc.insecure_channel(f"{HOST}:{port}", [("grpc.enable_http_proxy", 0)])


class Service:
    """Serves one service and the health service. `events` has what its handlers have seen."""

    def __init__(self, name="test.Echo"):
        self.name = name
        self.port = free_port()
        self.address = f"{HOST}:{self.port}"
        self.url = f"h2c://{self.address}"
        self.events = queue.Queue()
        self.calls = 0
        self.serving = True
        self.fails_with = None
        echo = {
            "Unary": grpc.unary_unary_rpc_method_handler(self._unary),
            "Hang": grpc.unary_unary_rpc_method_handler(self._hang),
            "Split": grpc.unary_stream_rpc_method_handler(self._split),
            "Join": grpc.stream_unary_rpc_method_handler(lambda parts, _: b"".join(parts)),
            "Chat": grpc.stream_stream_rpc_method_handler(self._chat),
        }
        health = {"Check": grpc.unary_unary_rpc_method_handler(self._check)}
        handlers = [
            grpc.method_handlers_generic_handler(name, echo),
            grpc.method_handlers_generic_handler("grpc.health.v1.Health", health),
        ]
        self._server = grpc.server(ThreadPoolExecutor(20), handlers)
        self._server.add_insecure_port(self.address)
        self._server.start()

    def close(self):
        self._server.stop(None).wait(PATIENCE)

    def next_event(self):
        return self.events.get(timeout=PATIENCE)

    def _unary(self, request, context):
        self.calls += 1
        if self.fails_with:
            context.abort(self.fails_with, "no, 100% not")
        own = [(key, value) for key, value in context.invocation_metadata() if "note" in key]
        context.send_initial_metadata(own)
        context.set_trailing_metadata(own)
        return request

    def _hang(self, _, context):
        ended = threading.Event()
        context.add_callback(ended.set)
        self.events.put(context.time_remaining())
        self.events.put("cancelled" if ended.wait(PATIENCE) else "never cancelled")
        return b""

    def _split(self, request, context):
        self.calls += 1
        for word in request.split():
            if word == b"pause":
                threading.Event().wait(0.7)
            yield word
        if self.fails_with:
            threading.Event().wait(0.05)
            context.abort(self.fails_with, "late")

    def _chat(self, requests, _):
        for request in requests:
            if request == b"bye":
                return
            yield request.upper()

    def _check(self, request, _):
        own = bytes([0x0A, len(self.name)]) + self.name.encode()
        return b"\x08\x01" if self.serving and request == own else b"\x08\x02"
